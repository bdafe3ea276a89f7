"""ADAMENN: the vote of the nearest rows, under feature weights fitted to each query."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from parens.data.errors import require_flag
from parens.data.record import Array
from parens.data.streams import Stream
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.base import Ballot, Method, Part
from parens.ensembles.inner_choice import (
    DEFAULT_NEIGHBOURS,
    MOST_VALIDATION_ROWS,
    STARTING_NEIGHBOURS,
    candidates,
    choose,
)
from parens.ensembles.neighbour_votes import member_labels, member_points, member_shares
from parens.ensembles.voting import mean_posterior
from parens.learners.base import Cost
from parens.learners.relevance import Relevance, depth_for
from parens.learners.weighted import nearest_rows
from parens.learners.weighted.products import n_terms
from parens.parallel.tasks import Context

CELLS_PER_TILE = 2**19


@dataclass(frozen=True)
class Adamenn(Method):
    """Domeniconi, Peng and Gunopulos (2002). With a sharpness of 0 it is plain k-NN.

    n_neighbors : one number, or several to choose from; none stands for 1, 3 and 5.
    k0, k1, k2, n_kept, sharpness, n_passes : see `Relevance`.
    grid : whether ballots also hold the labels for each of `n_neighbors`.
    choose : if False, take the candidate closest to 3 without a search.
    """

    n_neighbors: int | tuple[int, ...] = 3
    k0: int | None = None
    k1: int = 1
    k2: int | None = None
    n_kept: int | None = None
    sharpness: float = 5.0
    n_passes: int = 1
    grid: bool = False
    choose: bool = True

    def __post_init__(self) -> None:
        require_flag("grid", self.grid)
        require_flag("choose", self.choose)
        _ = self.ks, self.relevance  # both check their settings

    @cached_property
    def ks(self) -> tuple[int, ...]:
        return candidates("The number of neighbours", self.n_neighbors) or DEFAULT_NEIGHBOURS

    @cached_property
    def relevance(self) -> Relevance:
        return Relevance(self.k0, self.k1, self.k2, self.n_kept, self.sharpness, self.n_passes)

    def fit_part(self, train: Train, stream: Stream, part: int, context: Context) -> "AdamennFit":
        ks, relevance = self.ks, self.relevance
        shares_of = partial(_votes, relevance, ks) if self.choose else None
        (best,) = choose(train, stream, shares_of, (ks, STARTING_NEIGHBOURS))
        return AdamennFit(train, relevance, ks[best], ks if self.grid else ())

    def cost(self, n_rows: int, n_features: int) -> Cost:
        search = 2e-6 + 1e-10 * n_rows * (10 + n_features)
        sizes = self.relevance.sizes(n_rows)
        per_row = (search + 1e-8 * sizes.k2 * (5 + n_features)) * (self.sharpness > 0)
        # A fold's queries share the rows' first pass, and touch about ten rows each.
        query = 2 * search + per_row * (10 + sizes.k0 * (self.n_passes - 1))
        searches = self.choose and len(self.ks) > 1
        return Cost(3e-4 + searches * min(n_rows, MOST_VALIDATION_ROWS) * query / 3, query)

    def shares(self, points: Array) -> Array:
        return mean_posterior(points)

    def variants(self, n_features: int) -> list[dict[str, Any]]:
        return [{"n_neighbors": k} for k in self.ks] if self.grid else []


@dataclass(frozen=True, eq=False)
class AdamennFit(Part):
    """The training rows, the chosen k, and the values of k whose labels are wanted besides."""

    train: Train
    relevance: Relevance
    n_neighbors: int
    grid: tuple[int, ...] = ()

    def ballot(self, queries: Array) -> Ballot:
        train, ks = self.train, self.grid or (self.n_neighbors,)
        points, weights = np.empty((len(queries), train.n_classes)), np.empty(queries.shape)
        variants = np.empty((len(self.grid), len(queries)), np.min_scalar_type(train.n_classes))
        for tile in blocks(len(queries), CELLS_PER_TILE // max(n_terms(train), ks[-1])):
            weights[tile], rows = _weights_and_rows(self.relevance, ks, train, queries[tile])
            points[tile] = member_shares(train, rows, self.n_neighbors)
            for index, k in enumerate(self.grid):
                variants[index, tile] = member_labels(train, rows, k)
        return Ballot(points, variants=variants if self.grid else None, feature_weights=weights)

    def facts(self) -> dict[str, Any]:
        return {"n_neighbors": self.n_neighbors}

    def on(self, train: Train) -> Self:
        return replace(self, train=train)


def _weights_and_rows(
    relevance: Relevance, ks: tuple[int, ...], train: Train, queries: Array
) -> tuple[Array, Array]:
    """Feature weights (n_queries, n_features), and the nearest rows (depth, n_queries)."""
    weights, depth = relevance.weights(train, queries), depth_for(train, max(ks))
    return weights, nearest_rows(train, queries, depth, weights if relevance.sharpness else None)


def _votes(relevance: Relevance, ks: tuple[int, ...], train: Train, queries: Array) -> Array:
    """One vote for each k's label, (n_ks, n_queries, n_classes)."""
    _, rows = _weights_and_rows(relevance, ks, train, queries)
    return member_points(np.stack([member_shares(train, rows, k) for k in ks]), "simple")
