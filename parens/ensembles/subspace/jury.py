"""A fitted feature-sampling ensemble: the training rows, and the numbers that its members drew."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, Self

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.base import Ballot, Part
from parens.ensembles.neighbour_votes import (
    grid_points,
    member_labels,
    member_points,
    member_shares,
)
from parens.ensembles.subspace.draws import FeatureSampler
from parens.ensembles.voting import VOTES, tally
from parens.learners.relevance import depth_for, has_copies
from parens.learners.scores import best_class
from parens.learners.weighted import Searches, distinct, nearest_weighted
from parens.learners.weighted.products import n_terms

CELLS_PER_TILE = 2**20
LEAST_DISTANCES_TO_ADJOURN = 2**19
"""With fewer to come, another round of calls costs more than skipping decided queries saves."""
FEATURES_PER_DISTANCE = 25  # each so many cost about as much again


@dataclass(frozen=True, eq=False)
class SubspaceJury(Part):
    """numbers : (n_members, n_features) uniform in (0, 1).

    n_features : each member's count, or None if each query has its own.
    grid_features, grid_neighbors : the cells of a ballot's `variants`, if it is to have any.
    """

    train: Train
    sampler: FeatureSampler
    numbers: Array
    n_features: int | None
    n_neighbors: int
    rule: str
    grid_features: tuple[int | None, ...] = ()
    grid_neighbors: tuple[int, ...] = ()

    def ballot(self, queries: Array) -> Ballot:
        return self._ballot(queries, itemised=False)

    def itemised_ballot(self, queries: Array) -> Ballot:
        return self._ballot(queries, itemised=self.rule != "simple")

    def labels(self, queries: Array) -> Array:
        if self.rule != "simple":
            return super().labels(queries)
        labels, chances = np.empty(len(queries), np.intp), self.sampler.chances(self.train, queries)
        for tile in self._tiles(len(queries), 1, self.n_neighbors):
            labels[tile] = self._verdicts(queries[tile], chances[tile])
        return labels

    def grid_shares(
        self, train: Train, queries: Array, counts: Sequence[int | None], ks: Sequence[int]
    ) -> Array:
        """Shares of the vote (n_counts, n_ks, n_queries, n_classes), given other training rows."""
        jury, chances = self.on(train), self.sampler.chances(train, queries)
        points = np.empty((len(counts), len(ks), len(queries), train.n_classes))
        for tile in jury._tiles(len(queries), len(counts), ks[-1]):
            rows = jury._rows(queries[tile], chances[tile], counts, ks)
            points[:, :, tile] = grid_points(train, rows, ks, [self.rule])[:, :, 0]
        return points / len(self.numbers)

    def facts(self) -> dict[str, Any]:
        counted = {} if self.n_features is None else {"n_features": self.n_features}
        return {**counted, "n_neighbors": self.n_neighbors}

    def on(self, train: Train) -> Self:
        return replace(self, train=train)

    def _ballot(self, queries: Array, itemised: bool) -> Ballot:
        train, k, n_queries = self.train, self.n_neighbors, len(queries)
        counts, ks = (self.n_features, *self.grid_features), self.grid_neighbors or (k,)
        chances, narrow = self.sampler.chances(train, queries), np.min_scalar_type(train.n_classes)
        points = np.empty((n_queries, train.n_classes))
        labels = np.empty((len(self.numbers), n_queries), narrow)
        variants = np.empty((len(self.grid_features) * len(ks) * len(VOTES), n_queries), narrow)
        items = np.empty((len(self.numbers) * itemised, *points.shape))
        for tile in self._tiles(n_queries, len(counts), ks[-1]):
            rows = self._rows(queries[tile], chances[tile], counts, ks)
            labels[:, tile] = member_labels(train, rows[:, 0], k)
            if self.rule == "simple":
                points[tile] = tally(labels[:, tile], train.n_classes)
            else:
                given = member_points(member_shares(train, rows[:, 0], k), self.rule)
                points[tile], items[:, tile] = given.sum(axis=0), given[: len(items)]
            if self.grid_features:
                cells = best_class(grid_points(train, rows[:, 1:], ks, VOTES))
                variants[:, tile] = cells.reshape(len(variants), -1)
        return Ballot(
            points,
            labels,
            variants=variants if self.grid_features else None,
            feature_weights=chances if self.sampler.share else None,
            member_points=items if itemised else None,
        )

    def _verdicts(self, queries: Array, chances: Array) -> Array:
        """The simple vote's winners. A query leaves once the members to come cannot overturn it."""
        train, k = self.train, self.n_neighbors
        points, undecided = np.zeros((len(queries), train.n_classes)), np.arange(len(queries))
        # Nothing is decided until more than half of the members have been heard.
        waiting, size = self._alike_first, ceil(0.55 * len(self.numbers))
        work = train.n_rows * (1 + train.n_features // FEATURES_PER_DISTANCE)
        while len(undecided):
            if (len(waiting) - size) * len(undecided) * work < LEAST_DISTANCES_TO_ADJOURN:
                size = len(waiting)
            members, waiting, size = waiting[:size], waiting[size:], ceil(0.1 * len(self.numbers))
            asked = queries[undecided], chances[undecided]
            rows = self._rows(*asked, [self.n_features], [k], members)
            points[undecided] += tally(member_labels(train, rows[:, 0], k), train.n_classes)
            if not len(waiting):
                break
            leading = np.sort(points[undecided], axis=1)[:, -2:]
            undecided = undecided[leading[:, -1] - leading[:, 0] <= len(waiting)]
        return best_class(points)

    def _weights(self, queries: Array, chances: Array, members: Array, counts: list[int]) -> Array:
        if self.sampler.is_fixed and counts == [self.n_features]:
            return self._fixed_weights[:, members]
        return self.sampler.draw(self.train, queries, chances, self.numbers, members, counts)

    @cached_property
    def _fixed_weights(self) -> Array:
        no_queries, counts = self.train.X[:0], [self.n_features or self.train.n_features]
        return self.sampler.uniform(self.train, no_queries, self.numbers, np.array([counts]))

    @cached_property
    def _alike_first(self) -> Array:
        """The members, led by those that drew the same features, as one search serves them all."""
        if not self.sampler.is_fixed:
            return np.arange(len(self.numbers))
        original = distinct(self._fixed_weights[0])[1]
        return np.lexsort((original, -np.bincount(original)[original]))

    def _tiles(self, n_queries: int, n_counts: int, k: int) -> list[slice]:
        train, width = self.train, n_terms(self.train)
        per_member = n_counts * max(depth_for(train, k), train.n_classes // 2)
        if not self.sampler.is_fixed:
            per_member = max(per_member, width)
        return blocks(n_queries, CELLS_PER_TILE // max(len(self.numbers) * per_member, width // 3))

    def _rows(
        self,
        queries: Array,
        chances: Array,
        counts: Sequence[int | None],
        ks: Sequence[int],
        members: Array | None = None,
    ) -> Array:
        """The nearest rows, (depth, n_counts, n_members, n_queries), for counts in any order."""
        train, depth = self.train, depth_for(self.train, ks[-1])
        members = np.arange(len(self.numbers)) if members is None else members
        is_one_vote = self.rule == "simple" and not self.grid_features and len(ks) == 1
        by_majority = is_one_vote and train.priors is None and not has_copies(train)
        dissent = (depth - 1) // 2 if by_majority else 0
        capped = [min(count or train.n_features, train.n_features) for count in counts]
        sizes = sorted(set(capped))
        rows = np.empty((depth, len(sizes), len(members), len(queries)), np.int32)
        n_weights = len(members) * (train.n_features if self.sampler.is_fixed else queries.size)
        for tile in blocks(len(sizes), CELLS_PER_TILE // n_weights):
            weights = self._weights(queries, chances, members, sizes[tile])
            flat = weights.reshape(-1, *weights.shape[2:])
            found = nearest_weighted(Searches(train, queries, flat, depth, dissent))
            rows[:, tile] = found.reshape(rows[:, tile].shape)
        return rows.take([sizes.index(count) for count in capped], axis=1)
