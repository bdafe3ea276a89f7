"""The settings of a Gaussian-mixture classifier, and its EM loop."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from parens.data.errors import require_choice, require_share, require_whole
from parens.data.record import Array
from parens.data.settings import option
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.base import Cost, Learner, Members, whole_or_auto
from parens.learners.mixture.encoding import Encoding
from parens.learners.mixture.gaussians import Maximiser, exponentiate, linear_scores
from parens.learners.mixture.members import Mixtures
from parens.learners.mixture.samples import Samples
from parens.learners.mixture.start import k_means
from parens.learners.mixture.tuning import affordable, best_settings
from parens.learners.scores import log_priors
from parens.learners.team import ALONE, Team

STARTS = ("standardised", "unscaled")
COVARIANCES = ("shared", "class", "diagonal", "auto")
CELLS_PER_BLOCK = 2**19


@dataclass(frozen=True)
class GaussianMixture(Learner):
    """Each class is a mixture of Gaussians. One subclass and one covariance make it LDA."""

    keeps_rows: ClassVar[bool] = False
    uses_team: ClassVar[bool] = True

    n_subclasses: int | str = option(
        3, "--subclasses", "Gaussians in each class, or auto", whole_or_auto
    )
    start: str = option(
        "standardised", "--start", "the columns that k-means sees: standardised or unscaled"
    )
    n_iterations: int = option(5, "--iterations", "EM steps after the k-means start", int)
    covariance: str = option(
        "shared", "--covariance", "shared, class (one for each), diagonal (and shared) or auto"
    )
    shrinkage: float = option(
        0.0,
        "--shrinkage",
        "from 0 to 1: moves class covariances towards shared, or shared towards diagonal",
        float,
    )

    def __post_init__(self) -> None:
        if self.n_subclasses != "auto":
            require_whole("The number of subclasses", self.n_subclasses)
        require_choice("The start", self.start, STARTS)
        require_whole("The number of iterations", self.n_iterations, least=0)
        require_choice("The covariance", self.covariance, COVARIANCES)
        require_share("The shrinkage", self.shrinkage)

    def tuned(self, train: Train) -> "GaussianMixture":
        covariance = affordable(self.covariance, train)
        learner = self if covariance == self.covariance else replace(self, covariance=covariance)
        if "auto" in (learner.n_subclasses, learner.covariance):
            return best_settings(learner, train)
        return learner

    def fit(self, train: Train, counts: Array, seeds: Array, team: Team = ALONE) -> Members:
        width = Encoding.of(train).width
        per_member = train.n_classes * int(self.n_subclasses) * width
        if self.covariance != "diagonal":
            per_member += width * width * (train.n_classes if self.covariance == "class" else 1)
        arrays: list[Array] = []
        for block in blocks(len(counts), CELLS_PER_BLOCK // per_member):
            samples = Samples(train, counts[block], team)
            maximise = self.maximiser(samples)
            sums = self.run_em(samples, maximise, seeds[block])
            found = log_priors(train, samples.sizes), *maximise(sums)
            # Joining the blocks at the end would hold a large model twice.
            arrays = arrays or [np.empty((len(counts), *each.shape[1:])) for each in found]
            for array, each in zip(arrays, found, strict=True):
                array[block] = each
        return Mixtures(self, train, *arrays)

    def maximiser(self, samples: Samples) -> Maximiser:
        if self.covariance == "diagonal":
            scatter = samples.squares()
        else:
            scatter = samples.scatter(per_class=self.covariance == "class")
        return Maximiser(scatter, samples.sizes, self.shrinkage, samples.encoding.ridge)

    def run_em(self, samples: Samples, maximise: Maximiser, seeds: Array) -> Array:
        """Each subclass's sum of [x, 1] after the last E step."""
        sums = k_means(samples, seeds, int(self.n_subclasses), self.start == "unscaled")
        for _ in range(self.n_iterations if self.n_subclasses != 1 else 0):
            # A class's subclasses share a covariance, so their log odds are linear in x.
            sums = samples.subclass_sums(linear_scores(*maximise(sums)), exponentiate)
        return sums

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        per_row = 1e-9 * n_members * (100 + 4 * n_features)
        return Cost(fit=5e-4 + per_row * n_rows, query=per_row / 2)
