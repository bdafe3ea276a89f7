"""A batch of searches under feature weights, and their exact distances."""

from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.table import UNSEEN
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric, nearest_first

NOWHERE = -1
"""Stands for every neighbour of a search that has no known feature to go by."""
TERMS_PER_TILE = 2**15
GRAIN = 2**22
"""Distances that differ only below this bit are tied, and those 8 grains apart are not."""


class Searches(NamedTuple):
    """A search for `depth` rows by each member for each query, numbered in that order.

    weights : (n_members, n_queries, n_features), or (n_members, 1, n_features) for all alike.
    dissent : if at most this many of the rows that could be among the nearest are outside one
        class, any row of that class may stand for them all. Below 0, the rows themselves count.
    """

    train: Train
    queries: Array
    weights: Array
    depth: int
    dissent: int = -1

    @property
    def is_fixed(self) -> bool:
        """Whether each member has the same weights for several queries."""
        return self.weights.shape[1] < len(self.queries)

    def of_queries(self, block: slice | Array) -> "Searches":
        weights = self.weights if self.is_fixed else self.weights[:, block]
        return self._replace(queries=self.queries[block], weights=weights)

    def blank(self) -> Array:
        """(n_members, n_queries) the searches that weigh no known feature."""
        if (known := known_features(self.train, self.queries)).all():
            return np.zeros((len(self.weights), len(self.queries)), bool)
        return weighted_sums(self.weights, known) == 0

    def distances(self, numbers: Array, rows: Array) -> Array:
        """The squared distances of these searches to these rows, all (n_pairs,)."""
        train, distances = self.train, np.empty(len(rows))
        member, query = np.divmod(numbers, len(self.queries))
        weights, own = (
            self.weights.reshape(-1, train.n_features),
            member if self.is_fixed else numbers,
        )
        for tile in blocks(len(rows), TERMS_PER_TILE // train.n_features):
            pairs = self.queries.take(query[tile], axis=0), train.X.take(rows[tile], axis=0)
            terms = Metric.of(train).feature_terms(*pairs)
            np.einsum("ij,ij->i", terms, weights.take(own[tile], axis=0), out=distances[tile])
        return distances

    def exact_order(self, numbers: Array, rows: Array) -> Array:
        """The order that puts each search's rows nearest first. The numbers are in order."""
        return nearest_first(self.distances(numbers, rows), self.train.keys[rows], numbers)


def known_features(train: Train, queries: Array) -> Array:
    """(n_queries, n_features) the cells that bring a query nearer to some rows than to others."""
    unseen = Metric.of(train).is_nominal & (queries == UNSEEN)
    return ~(np.isnan(queries) | unseen | np.isinf(train.scale))


def weighted_sums(weights: Array, values: Array) -> Array:
    """(n_members, n_queries), from weights (n_members, n_queries or 1, n) and (n_queries, n)."""
    if weights.shape[1] == 1:
        return weights[:, 0] @ values.T
    return np.einsum("mqd,qd->mq", weights, values)


def first_in_order(distances: Array, count: int) -> Array:
    """Where the `count` least are along the last axis, least first, and tied ones as they stand."""
    # Positive floats sort as their bits do, and their last bits can carry their places.
    places = np.arange(distances.shape[-1])
    keys = np.bitwise_and(distances.view(np.int64), -GRAIN, order="C")
    keys |= places
    keys.sort()
    order, steps = keys[..., :count] & (GRAIN - 1), np.diff(keys.ravel())
    steps -= len(places)  # which leaves those within a grain below 0
    if len(near_ties := (steps.view(np.uint64) < 8 * GRAIN).nonzero()[0]):
        lists = np.unravel_index(np.unique(near_ties // len(places)), distances.shape[:-1])
        order[lists] = nearest_first(distances[lists], places)[:, :count]
    return order
