"""The settings of a feature-sampling ensemble, and the choice of those left open."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from math import sqrt
from typing import Any

import numpy as np

from parens.data.errors import (
    InputError,
    require_choice,
    require_flag,
    require_share,
    require_whole,
)
from parens.data.record import Array
from parens.data.streams import Stream, Use, uniforms
from parens.data.train import Train
from parens.ensembles.adamenn import Adamenn
from parens.ensembles.base import Method
from parens.ensembles.inner_choice import (
    DEFAULT_NEIGHBOURS,
    MOST_VALIDATION_ROWS,
    STARTING_NEIGHBOURS,
    candidates,
    choose,
)
from parens.ensembles.subspace.draws import SAMPLINGS, FeatureSampler
from parens.ensembles.subspace.jury import SubspaceJury
from parens.ensembles.voting import VOTES, mean_posterior, vote_shares
from parens.learners.base import Cost
from parens.parallel.tasks import Context

MOST_DEFAULT_COUNTS = 6
MOST_GIVEN_COUNTS = 8
MOST_VALIDATION_MEMBERS = 25


@dataclass(frozen=True)
class Subspace(Method):
    """Nearest-neighbour members that each measure distance in a sample of the features.

    sampling : "random" draws uniformly; "weight" draws by the query's `relevance` and weighs the
        distance by it; "weight-c" also lets the query's weights set the count, by `fraction`;
        "mixture" has a `share` of weight members, and random ones.
    n_features, n_neighbors : one value is fixed, several are searched, and none means the defaults.
    replace : whether a feature can be drawn twice, and then counts twice.
    per_query : whether random members draw anew for each query.
    grid : whether ballots also hold the labels of every count, k and vote.
    choose : if False, take the candidates closest to the untuned starting point, without a search.
    """

    sampling: str = "random"
    n_members: int = 200
    n_features: tuple[int, ...] = ()
    n_neighbors: tuple[int, ...] = ()
    vote: str = "simple"
    replace: bool = False
    per_query: bool = False
    fraction: float = 0.8
    share: float = 0.5
    relevance: Adamenn = field(default_factory=Adamenn)
    grid: bool = False
    choose: bool = True

    def __post_init__(self) -> None:
        require_choice("The sampling", self.sampling, SAMPLINGS)
        require_whole("The number of members", self.n_members)
        require_choice("The vote", self.vote, VOTES)
        require_share("The fraction", self.fraction)
        require_share("The share", self.share)
        for name in ("replace", "per_query", "grid", "choose"):
            require_flag(name, getattr(self, name))
        for name, meaning in (("n_features", "features"), ("n_neighbors", "neighbours")):
            given = candidates(f"The number of {meaning}", getattr(self, name))
            object.__setattr__(self, name, given)
        if self.sampling == "weight-c" and self.n_features:
            raise InputError(
                "With weight-c sampling, each row's weights set the number of features. "
                "Leave that number out and set the fraction, or choose weight sampling."
            )

    @property
    def ks(self) -> tuple[int, ...]:
        return self.n_neighbors or DEFAULT_NEIGHBOURS

    def counts(self, n_features: int) -> tuple[int | None, ...]:
        """The candidate numbers of features for a table of this width."""
        if self.sampling == "weight-c":
            return (None,)
        return self.n_features or default_counts(n_features)

    def _searched_counts(self, n_features: int) -> tuple[int | None, ...]:
        """Of a long list, a few in about equal ratios. The grid still scores them all."""
        given = self.n_features
        if len(given) <= MOST_GIVEN_COUNTS or not self.choose:
            return self.counts(n_features)
        ideal = np.geomspace(given[0], given[-1], MOST_GIVEN_COUNTS)
        nearest = np.abs(np.log(given)[:, None] - np.log(ideal)).argmin(axis=0)
        return tuple(given[index] for index in np.unique(nearest))

    def fit_part(self, train: Train, stream: Stream, part: int, context: Context) -> SubspaceJury:
        width = max(train.n_table_features, train.n_features)
        self._require_width(width)
        seeds = stream.child(Use.FEATURES).seeds(range(self.n_members))
        numbers, sampler = uniforms(seeds, train.n_features), self._sampler()
        counts, ks = self._searched_counts(train.n_features), self.ks
        few = SubspaceJury(train, sampler, numbers[:MOST_VALIDATION_MEMBERS], 1, 1, self.vote)
        shares_of = partial(few.grid_shares, counts=counts, ks=ks) if self.choose else None
        start = starting_count(train.n_features)
        settings = ([count or start for count in counts], start), (ks, STARTING_NEIGHBOURS)
        best = choose(train, stream, shares_of, *settings)
        count, k = counts[best[0]], ks[best[1]]
        grid = (self.counts(width), ks) if self.grid else ((), ())
        count = count and min(count, train.n_features)
        return SubspaceJury(train, sampler, numbers, count, k, self.vote, *grid)

    def cost(self, n_rows: int, n_features: int) -> Cost:
        counts = [count or n_features // 2 for count in self.counts(n_features)]
        own_draws = self.sampling != "random" or self.per_query
        width = 2 * n_features if own_draws else sum(counts) / len(counts)
        search = 4e-7 + 2e-11 * n_rows * (15 + min(width, 300))
        relevance = self.relevance.cost(n_rows, n_features).query * (self.sampling != "random")
        query = relevance + self.n_members * search * (len(counts) if self.grid else 1)
        inner = relevance / 3 + MOST_VALIDATION_MEMBERS * search * min(
            len(counts), MOST_GIVEN_COUNTS
        )
        searches = self.choose and len(counts) * len(self.ks) > 1
        return Cost(5e-4 + searches * min(n_rows, MOST_VALIDATION_ROWS) * inner, query)

    def shares(self, points: Array) -> Array:
        return mean_posterior(points) if self.vote == "count" else vote_shares(points)

    def variants(self, n_features: int) -> list[dict[str, Any]]:
        self._require_width(n_features)
        cells = product(self.counts(n_features), self.ks, VOTES) if self.grid else []
        return [{"n_features": count, "n_neighbors": k, "vote": vote} for count, k, vote in cells]

    def _require_width(self, n_features: int) -> None:
        if self.n_features and self.n_features[-1] > n_features:
            raise InputError(
                f"The number of features is {self.n_features[-1]}, but the table has only "
                f"{n_features}. Give a number from 1 to {n_features}."
            )

    def _sampler(self) -> FeatureSampler:
        share = {"random": 0.0, "mixture": self.share}.get(self.sampling, 1.0)
        fraction = self.fraction if self.sampling == "weight-c" else None
        relevance = self.relevance.relevance
        return FeatureSampler(share, fraction, self.replace, self.per_query, relevance)


def starting_count(n_features: int) -> int:
    return min(n_features, max(3, round(sqrt(n_features))))


def default_counts(n_features: int) -> tuple[int, ...]:
    """Counts in equal ratios, from a little under the width's square root up to the width."""
    counts = np.geomspace(0.75 * sqrt(n_features), n_features, MOST_DEFAULT_COUNTS)
    return tuple(sorted({round(count) for count in counts.tolist()}))


def baselines(subspace: Subspace) -> tuple[Method, Method]:
    """Plain k-NN and ADAMENN, with k chosen from the ensemble's candidates."""
    adamenn = replace(
        subspace.relevance, n_neighbors=subspace.ks, grid=subspace.grid, choose=subspace.choose
    )
    return replace(adamenn, sharpness=0.0), adamenn
