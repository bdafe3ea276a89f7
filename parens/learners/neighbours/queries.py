"""The rows that members are asked about. Boosting asks about the training rows in every round."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.repeats import distinct_rows
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.neighbours.search import Search
from parens.learners.neighbours.walk import CELLS_PER_TILE, Walk, Walker, likely_depth

FEWEST_TO_MERGE = 512
MOST_LISTED = 2**23  # and one more for each cell of the table


def dimensions_of(queries: Array) -> Array:
    """(n_queries, 1) how many features each query has."""
    gaps = np.flatnonzero(np.isnan(queries)) // queries.shape[1]
    return queries.shape[1] - np.bincount(gaps, minlength=len(queries))[:, None]


class Queries:
    """Where the training rows repeat, so will the queries, and identical ones are asked once.

    places : each query's place among the distinct ones. blank : (n_distinct,)
    X : (n_informed, n_features) the distinct queries that are not blank.
    """

    come_again = False

    def __init__(self, train: Train, X: Array) -> None:
        self.places: Array | slice = slice(None)
        if len(X) >= FEWEST_TO_MERGE and Search.of(train).repeats.usual_copies > 2:
            distinct, self.places = distinct_rows(X, np.arange(len(X)))
            X = X.take(distinct, axis=0)
        self.blank = Metric.of(train).is_blank(X)
        self.X = X[~self.blank] if self.blank.any() else X

    @cached_property
    def dimensions(self) -> Array:
        return dimensions_of(self.X)

    def walks(self, search: Search, counts: Array, needs: Array, depth: int) -> Iterator[Walk]:
        """Every member's walks among the rows of this search, down lists that start so deep."""
        return Walker(search, self.X, counts, needs).together(depth)

    def all_distances(self, train: Train) -> Iterable[tuple[slice, Array]]:
        return Search.of(train).all_distances(self.X)


class TrainingRows(Queries):
    """Queries for one sample after another, which keep what does not depend on the sample."""

    come_again = True

    def __init__(self, train: Train, rows: slice, k: int) -> None:
        super().__init__(train, np.ascontiguousarray(train.X[rows]))
        self._k = k
        self._distances: list[tuple[slice, Array]] = []
        self._lists: dict[Search, list[tuple[slice, Array]]] = {}

    def walks(self, search: Search, counts: Array, needs: Array, depth: int) -> Iterator[Walk]:
        if search not in self._lists:
            self._lists[search] = list(self._tiles(search))
        walker = Walker(search, self.X, counts, needs)
        for tile, lists in self._lists[search]:
            yield walker.down(lists, np.arange(tile.start, tile.stop))
        yield from walker.alone()

    def all_distances(self, train: Train) -> Iterable[tuple[slice, Array]]:
        self._distances = self._distances or list(super().all_distances(train))
        return self._distances

    def _tiles(self, search: Search) -> Iterator[tuple[slice, Array]]:
        train, k = search.train, self._k
        n_lists = train.n_rows * (1 if len(search.rows) == train.n_rows else train.n_classes)
        depth = min(3 * likely_depth(k), max(k, (MOST_LISTED + train.X.size) // n_lists))
        for tile in blocks(len(self.X), CELLS_PER_TILE // depth):
            lists = search.nearest(self.X[tile], depth)
            yield tile, lists.T.astype(np.int32, "C")
