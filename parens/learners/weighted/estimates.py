"""Squared distances in float32, with a bound on their rounding."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.neighbours.metric import Metric
from parens.learners.weighted.searches import Searches, weighted_sums

DISTANCES_PER_TILE = 2**19
LEAST_SEARCHES_PER_TILE = 32
TERMS_PER_SUM = 256


class Estimates(ABC):
    """numbers : (n_members, n_queries) each search's place in the flat arrays.

    blank, squares : (n_searches,) whether it has no known feature, and its squared distance
        from a row at the origin and at each nominal feature's first level.
    per_tile : how many searches' estimates to hold at once.
    stretch, slack : the rounding that grows with an estimate, and with `squares`.
    """

    def __init__(self, searches: Searches, stretch: float, slack: float) -> None:
        self.searches, self.stretch, self.slack = searches, 1 + stretch, slack
        self.train, self.queries, self.metric = *searches[:2], Metric.of(searches.train)
        self.weights = searches.weights.astype(np.float32, copy=False)
        self.numbers = np.arange(len(self.weights) * len(self.queries)).reshape(
            len(self.weights), -1
        )
        squares = np.fmax(self.metric.coordinates(self.queries) ** 2, 0)
        if len(nominal := self.metric.nominal):
            firsts = self.metric.query_levels(self.queries, (np.arange(len(nominal)), 0 * nominal))
            squares = np.hstack([squares, firsts])[:, np.r_[self.metric.numeric, nominal].argsort()]
        self.squares = weighted_sums(searches.weights, squares).astype(np.float32).ravel()
        self.blank = searches.blank().ravel()
        least = min(LEAST_SEARCHES_PER_TILE, 2**22 // self.train.n_rows)
        self.per_tile = max(DISTANCES_PER_TILE // max(self.train.n_rows, 32), least, 1)

    @abstractmethod
    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        """The numbers of some searches, and their estimates for all rows.

        Those come in slabs, (n_slabs, *numbers.shape, n_lanes), with row r in slab r // n_lanes.
        """

    def beyond(self, numbers: Array, estimates: Array) -> Array:
        """A row whose estimate exceeds this is truly farther than one at `estimates`."""
        return estimates * self.stretch + self.squares[numbers] * self.slack + 1e-36  # underflow


class Differences(Estimates):
    """Each query's own terms, times the members' weights. It suits many members and few queries."""

    def __init__(self, searches: Searches) -> None:
        # In units of 2^-24, rounding z and x moves a term t by at most 2 z^2 + 8 t, and the weight
        # and each addition move the sum by itself. Two such errors can swap two rows.
        stretch = (n_additions(searches.train.n_features) + 16) * 2.0**-23
        super().__init__(searches, stretch, 3 * 2.0**-23)

    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        train, weights = self.train, self.weights.swapaxes(0, 1)
        shape = -(-train.n_rows // n_lanes) * n_lanes, train.n_features
        rows = train.shared(("padded", shape), lambda: np.resize(train.X, shape).astype("f4", "F"))
        per_query = max(len(self.weights), 2 * train.n_features)
        for tile in blocks(len(self.queries), self.per_tile // per_query):
            terms = self.metric.feature_terms(self.queries[tile, None].astype(np.float32), rows)
            terms = np.ascontiguousarray(terms.mT, np.float32)
            slabs = terms.reshape(*terms.shape[:2], -1, n_lanes).transpose(2, 0, 1, 3)
            for members in blocks(len(self.weights), self.per_tile):
                own = weights[:, members] if self.searches.is_fixed else weights[tile, members]
                yield self.numbers[members, tile].T, multiply(own, slabs)


def multiply(asked: Array, rows: Array) -> Array:
    """The matrix product. Long sums are taken in parts, so that their rounding stays small."""
    total = np.matmul(asked[..., :TERMS_PER_SUM], rows[..., :TERMS_PER_SUM, :], order="C")
    for start in range(TERMS_PER_SUM, asked.shape[-1], TERMS_PER_SUM):
        part = slice(start, start + TERMS_PER_SUM)
        total += asked[..., part] @ rows[..., part, :]
    return total


def n_additions(n_terms: int) -> int:
    """The most additions that a term goes through in `multiply`."""
    return min(n_terms, TERMS_PER_SUM) + n_terms // TERMS_PER_SUM
