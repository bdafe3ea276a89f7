"""The vote among the k nearest rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.base import Members
from parens.learners.neighbours.base import CountedMembers, NeighbourLearner
from parens.learners.neighbours.metric import nearest_first
from parens.learners.neighbours.queries import Queries
from parens.learners.neighbours.search import Search
from parens.learners.neighbours.validation import Validation
from parens.learners.neighbours.votes import vote
from parens.learners.neighbours.walk import Walk
from parens.learners.team import ALONE, Team

MOST_VOTERS = 64  # to list one by one
MOST_RANKED_ROWS = 640  # whose ranks from each other are kept, so that no sample needs a search
ROW_BITS = MOST_RANKED_ROWS.bit_length()


@dataclass(frozen=True)
class NearestNeighbours(NeighbourLearner):
    """The class of most of the k nearest rows. A row with three copies can be three of them."""

    def fit(self, train: Train, counts: Array, seeds: Array, team: Team = ALONE) -> Members:
        return NeighbourMembers(self, train, counts)

    def held_out_labels(self, validation: Validation, ks: list[int]) -> Array:
        walk = validation.walk(slice(None), max(ks))
        return np.stack([validation.majority(walk, k) for k in ks])


@dataclass(frozen=True, eq=False)
class NeighbourMembers(CountedMembers):
    def informed_scores(self, queries: Queries) -> Array:
        votes = np.empty((len(self), len(queries.X), self.train.n_classes))
        for walk in self.walks(queries, slice(None), self._needs):
            shares = walk.votes(self.train, self.k, self.worth(walk.members))
            votes[walk.members, walk.queries] = shares.swapaxes(0, 1)
        with np.errstate(divide="ignore"):
            return np.log(votes, out=votes)

    def informed_labels(self, queries: Queries) -> Array:
        train, k = self.train, self.k
        is_ranked = queries.come_again and train.n_rows <= MOST_RANKED_ROWS and k <= MOST_VOTERS
        if is_ranked and (copies := self.copies()) is not None:
            kept = train.shared((_nearness, queries), lambda: _nearness(train, queries, k))
            voters = _nearest_classes(kept.take(copies, axis=0), k, train.n_classes)
            return vote(voters, train.n_classes, self.worth())[None]
        labels = np.empty((len(self), len(queries.X)), np.min_scalar_type(self.train.n_classes))
        for walk in self.walks(queries, slice(None), self._needs):
            labels[walk.members, walk.queries] = self._winners(walk).T
        return labels

    @cached_property
    def _needs(self) -> Array:
        """(n_members,) k, or all copies if there are fewer."""
        return np.minimum(self.counts.sum(axis=1), float(self.k))

    def _winners(self, walk: Walk) -> Array:
        """(n_queries, n_members)"""
        train, k, worth = self.train, self.k, self.worth(walk.members)
        if walk.passed.dtype.kind == "f" or k > MOST_VOTERS or self._needs.min() < k:
            return walk.votes(train, k, worth).argmax(axis=2)
        voters = np.arange(1, k + 1, dtype=np.uint8).reshape(k, 1, 1, 1)
        narrow = np.min_scalar_type(train.n_classes)  # narrow integers are compared fastest
        if walk.passed.shape[2] == 1:  # fewer voters than rows, so their classes are found last
            classes = train.y.take(walk.reaching(voters, walk.rows)).astype(narrow)
        else:
            classes = walk.reaching(voters, train.y.take(walk.rows).astype(narrow))
        return vote(classes, train.n_classes, worth)


def _nearness(train: Train, queries: Queries, k: int) -> Array:
    """(n_rows, n_queries) integers that are higher for a nearer row, and whose remainder by the
    number of classes is its class. There is room between them for k copies of a row."""
    step = k * train.n_classes
    places = (step * np.arange(train.n_rows)[::-1]).astype(np.min_scalar_type(step * train.n_rows))
    ranks = np.empty((len(queries.X), train.n_rows), places.dtype)
    for tile, distances in Search.of(train).all_distances(queries.X):
        starts = np.arange(tile.start, tile.stop)[:, None] * train.n_rows
        ranks.ravel()[starts + _ranking(distances, train.keys)] = places
    return (ranks + train.y.astype(ranks.dtype)).T.copy()


def _nearest_classes(nearness: Array, k: int, n_classes: int) -> Array:
    """The classes, (k, n_queries), of the nearest copies, from their rows of `_nearness`.

    A row's copies are adjacent, and at most k. The array is overwritten.
    """
    if len(nearness) <= max(k, 100):  # one call, where calls cost more than comparisons
        nearness.sort(axis=0)
        return nearness[: -k - 1 : -1] % n_classes
    # Copies are made to differ, so that each pass takes out one.
    nearness += (np.arange(len(nearness), dtype=nearness.dtype) % k * n_classes)[:, None]
    found = np.empty((k, nearness.shape[1]), nearness.dtype)
    step = found[0] = np.maximum.reduce(nearness)
    for place in range(1, k):
        nearness -= step  # the nearest drops to 0, and the others wrap round in their order
        step = np.maximum.reduce(nearness)
        found[place] = found[place - 1] + step
    return found % n_classes


def _ranking(distances: Array, keys: Array) -> Array:
    """`nearest_first`, several times faster: a rounded distance and its row are sorted as one
    32-bit number, and only the rows that rounding could swap are sorted exactly."""
    step = (distances.max(axis=1, keepdims=True) + 1) / (2 ** (31 - ROW_BITS) - 1)
    packed = (distances * (1 / step)).astype(np.int32)
    packed <<= ROW_BITS
    packed |= np.arange(len(keys), dtype=np.int32)
    packed.sort()
    order = packed & (2**ROW_BITS - 1)
    close = np.zeros(packed.size + 1, bool)  # whether each is close to the one before
    np.less(np.diff(packed.ravel()), 2 << ROW_BITS, out=close[1:-1])
    close[:: len(keys)] = False
    cells = (close[:-1] | close[1:]).nonzero()[0]
    queries, rows = cells // len(keys), order.take(cells)
    order.put(cells, rows[nearest_first(distances[queries, rows], keys[rows], queries)])
    return order
