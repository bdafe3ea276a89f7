"""A batch of searches: their exact distances, and how far an estimate may be from those."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import prod

import numpy as np

from parens.data.record import Array
from parens.data.table import UNSEEN
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric

NOWHERE = -1
"""Stands for every neighbour of a search that has no known feature to go by."""
DISTANCES_PER_TILE = 2**19
LEAST_SEARCHES_PER_TILE = 32
TERMS_PER_TILE = 2**15
TERMS_PER_SUM = 256


class Searches(ABC):
    """One search for each member and query.

    weights : (n_members, n_queries, n_features), or (n_members, 1, n_features) for all alike.
    numbers : (n_members, n_queries) each search's place in the flat arrays.
    blank, squares : (n_searches,) whether it has no known feature, and its weighted z^2.
    per_tile : how many searches' estimates to hold at once.
    stretch, slack : the rounding that grows with an estimate, and with `squares`.
    """

    stretch: float
    slack: float

    def __init__(self, train: Train, queries: Array, weights: Array) -> None:
        self.train, self.queries, self.weights = train, queries, weights
        self.metric = metric = Metric.of(train)
        self.numbers = np.arange(len(weights) * len(queries)).reshape(len(weights), -1)
        least = min(LEAST_SEARCHES_PER_TILE, 2**23 // train.n_rows)
        self.per_tile = max(DISTANCES_PER_TILE // max(train.n_rows, 32), least, 1)
        self.blank = are_blank(train, queries, weights).ravel()
        self.rounded_weights = weights.astype(np.float32, copy=False)
        squares = np.zeros(queries.shape, np.float32)
        squares[:, metric.numeric] = np.fmax(np.square(metric.coordinates(queries)), 0)
        self.squares = _weighted_sums(self.rounded_weights, squares).ravel()

    @abstractmethod
    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        """The numbers of some searches, and their estimated squared distances to all rows.

        Those come in slabs, (n_slabs, *numbers.shape, n_lanes), with row r in slab r // n_lanes.
        """

    def beyond(self, numbers: Array, estimates: Array) -> Array:
        """A row whose estimate exceeds this is truly farther than one at `estimates`."""
        return estimates * self.stretch + self.squares[numbers] * self.slack + 1e-36  # underflow


def exact_distances(
    train: Train, queries: Array, weights: Array, numbers: Array, rows: Array
) -> Array:
    """The squared distances of these searches to these rows, all (n_pairs,)."""
    member, query = np.divmod(numbers, len(queries))
    own, weights = (
        numbers if weights.shape[1] > 1 else member,
        weights.reshape(-1, train.n_features),
    )
    distances = np.empty(len(rows))
    for tile in blocks(len(rows), TERMS_PER_TILE // train.n_features):
        pairs = queries.take(query[tile], axis=0), train.X.take(rows[tile], axis=0)
        terms = Metric.of(train).feature_terms(*pairs)
        np.einsum("ij,ij->i", terms, weights.take(own[tile], axis=0), out=distances[tile])
    return distances


def known_features(train: Train, queries: Array) -> Array:
    """(n_queries, n_features) the cells that bring a query nearer to some rows than to others."""
    unknown = np.isnan(queries) | np.isinf(train.scale)
    if len(Metric.of(train).nominal):
        unknown |= Metric.of(train).is_nominal & (queries == UNSEEN)
    return ~unknown


def are_blank(train: Train, queries: Array, weights: Array) -> Array:
    """(n_members, n_queries) the searches that weigh no known feature."""
    if (known := known_features(train, queries)).all():
        return np.zeros((len(weights), len(queries)), bool)
    return _weighted_sums(weights, known) == 0


def _weighted_sums(weights: Array, values: Array) -> Array:
    """(n_members, n_queries), from weights (n_members, n_queries or 1, n) and (n_queries, n)."""
    if weights.shape[1] == 1:
        return multiply(weights[:, 0], values.T)
    return multiply(weights.swapaxes(0, 1), values[..., None])[..., 0].T


def multiply(asked: Array, rows: Array, out: Array | None = None) -> Array:
    """The matrix product. Long sums are taken in parts, so that their rounding stays small."""
    out = np.matmul(asked[..., :TERMS_PER_SUM], rows[..., :TERMS_PER_SUM, :], out=out)
    for start in range(TERMS_PER_SUM, asked.shape[-1], TERMS_PER_SUM):
        part = slice(start, start + TERMS_PER_SUM)
        out += asked[..., part] @ rows[..., part, :]
    return out


def n_additions(n_terms: int) -> int:
    """The most additions that a term goes through in `multiply`."""
    return min(n_terms, TERMS_PER_SUM) + n_terms // TERMS_PER_SUM


class Room:
    """Memory that tiles take in turn, since fresh pages cost more than the arithmetic in them."""

    def __init__(self) -> None:
        self._cells = np.empty(0, np.float32)

    def shaped(self, *shape: int) -> Array:
        if (size := prod(shape)) > len(self._cells):
            cells = np.empty(size + 16, np.float32)
            # Starting on a cache line, no vector straddles two.
            self._cells = cells[-cells.ctypes.data % 64 // 4 :]
        return self._cells[:size].reshape(shape)
