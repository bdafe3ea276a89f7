"""The Bayes rule on product-kernel densities (Silverman 1986), as Acuña bags and boosts it."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import ClassVar

from parens.data.errors import require_choice, require_positive, require_share
from parens.data.record import Array
from parens.data.settings import option
from parens.data.train import Train
from parens.learners.base import Cost, Learner
from parens.learners.kernels import pilot, tuning
from parens.learners.kernels.bandwidths import RULES
from parens.learners.kernels.columns import Columns
from parens.learners.kernels.densities import estimate
from parens.learners.kernels.members import KernelMembers
from parens.learners.kernels.search import ROWS_WORTH_SEARCHING
from parens.learners.team import ALONE, Team

CRITERIA = ("error", "log-loss")


@dataclass(frozen=True)
class KernelDensity(Learner):
    """One bandwidth for each class and continuous column."""

    bandwidth: str = option(
        "overall", "--bandwidth", "bandwidth rule: overall, classical, scott, silverman or cv"
    )
    multiplier: float = option(1.0, "--multiplier", "factor on every bandwidth", float)
    smoothing: float = option(
        0.1, "--smoothing", "smoothing of discrete columns, above 0 and up to 1 (uniform)", float
    )
    criterion: str = option(
        "error", "--criterion", "what --bandwidth cv minimises: error or log-loss"
    )

    def __post_init__(self) -> None:
        require_choice("The bandwidth", self.bandwidth, (*RULES, "cv"))
        require_positive("The multiplier", self.multiplier)
        require_positive("The smoothing", self.smoothing)
        require_share("The smoothing", self.smoothing)
        require_choice("The criterion", self.criterion, CRITERIA)

    def fit(self, train: Train, counts: Array, seeds: Array, team: Team = ALONE) -> KernelMembers:
        return self.classical(train, counts)

    def classical(self, train: Train, counts: Array) -> KernelMembers:
        """Members without adaptive factors."""
        columns = Columns.of(train, self.smoothing)
        arrays = estimate(train, counts, columns, self.bandwidth, self.multiplier)
        return KernelMembers(self, train, **arrays)

    def tuned(self, train: Train) -> "KernelDensity":
        return tuning.choose(self, train) if self.bandwidth == "cv" else self

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        fit = 3e-4 + n_rows * 1e-8 * (n_features + n_members)
        if self.bandwidth == "cv":
            fit += tuning.seconds(n_rows, n_features)
        summed: float = n_rows
        if n_rows >= ROWS_WORTH_SEARCHING and n_features <= 10:
            summed = 2 * sqrt(n_rows)  # if the rows are clustered
        per_row = _seconds_per_term(n_features) * min(n_members, 2) + 5e-11 * n_members
        # Envelopes settle few of the votes on a small table.
        doubtful = 2 * min(n_rows, 500) * (n_members - 1) * _seconds_per_term(n_features)
        return Cost(fit, summed * per_row + doubtful)

    def scoring_cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        fit, _ = self.cost(n_rows, n_features, n_members)
        return Cost(fit, 3 * n_members * n_rows * _seconds_per_term(n_features))


@dataclass(frozen=True)
class AdaptiveKernelDensity(KernelDensity):
    """Each row's kernel is widened where its class is sparse, and narrowed where it is dense."""

    uses_team: ClassVar[bool] = True

    def fit(self, train: Train, counts: Array, seeds: Array, team: Team = ALONE) -> KernelMembers:
        classical = self.classical(train, counts)
        return replace(classical, log_factors=pilot.log_factors(classical, team))

    def members_per_block(self, n_rows: int) -> int:
        """The pilots of a tall table share nothing, so they are better spread over ranks."""
        return min(64, max(1, 2**20 // n_rows))

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        fit, query = super().cost(n_rows, n_features, n_members)
        all_rows = n_rows * _seconds_per_term(n_features)
        pilots = n_members * all_rows * (n_rows / 12 + 20 * n_features)
        return Cost(fit + pilots, query + all_rows * (1 + n_members / 5))


def _seconds_per_term(n_features: int) -> float:
    return 2.5e-11 * (20 + n_features)
