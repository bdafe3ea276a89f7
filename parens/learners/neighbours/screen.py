"""Distances from one matrix product, which rule out most rows within a rounding bound."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from math import gcd
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric

GROUP = 16  # rows that are ruled out together, by their least distance
ROWS_PER_TILE = 2**14
MOST_INDICATORS = 16  # a column with more levels is cheaper to look up than to multiply
FAR = 1e36  # the squared distance of the rows that pad a tile


class Candidates(NamedTuple):
    """Pairs of a query and a row of the screen, with rounded squared distances; all (n_pairs,)."""

    queries: Array
    rows: Array
    distances: Array


class Asked(NamedTuple):
    """Queries as a screen reads them.

    terms : (n_terms, n_queries) what multiplies the terms of the screen; -2 z for its x.
    slack : (n_queries,) the part of the rounding bound that does not grow with the distance.
    """

    queries: Array
    terms: Array
    slack: Array

    def take(self, chosen: slice) -> "Asked":
        return Asked(self.queries[chosen], self.terms[:, chosen], self.slack[chosen])


class Screen:
    """The encoded `rows` of a Train. Queries with gaps need `for_gaps`, which doubles the width.

    terms : (n_rows and padding, n_terms) x; x^2 if `for_gaps`; the levels; |x|^2 if not; and 1.
    points : x, on a table so wide that a copy among the terms costs more than the product.
    """

    def __init__(self, train: Train, rows: Array, for_gaps: bool, precise: bool = False) -> None:
        self.train, self.rows, self.for_gaps = train, rows, for_gaps
        self.metric = metric = Metric.of(train)
        self.n_numeric = p = len(metric.numeric)
        self.levels = metric.levels(MOST_INDICATORS)
        self.width = width = p * (1 + for_gaps) + len(self.levels[0]) + 2
        is_wide = len(rows) <= min(p // 2, 512) and not (for_gaps or train.has_gaps)
        self.points = metric.coordinates(rows_of(train.X, rows)) if is_wide else None
        self.precise = precise = precise or is_wide  # float32 is too rough for such long sums
        n_padded = len(rows) + -len(rows) % (GROUP if len(rows) < 2048 else 128)
        self.terms = np.zeros((n_padded, width - is_wide * p), float if precise else np.float32)
        self.terms[len(rows) :, -2] = FAR
        for tile in blocks(len(rows), 2**16 // self.terms.shape[1]):
            self._encode(rows_of(train.X, rows[tile]), self.terms[tile])
        # A product errs by at most width * eps / 2 times the sum of its terms' sizes. That sum is
        # below 2 |z|^2 + 2 |x|^2, and so below 6 |z|^2 + 4 d^2. Two such errors separate a tie.
        self.rounding = (width + len(metric.nominal) + 8) * 2.0 ** (-52 if precise else -23)
        self.stretch = 1 + 5 * self.rounding + 2.0**-21  # distances are sorted as float32

    def _encode(self, X: Array, terms: Array) -> None:
        x, p = self.metric.coordinates(X), self.n_numeric
        gaps = np.isnan(x) if self.train.has_gaps else np.zeros((1, 1), bool)
        x = np.where(gaps, 0, x) if gaps.any() else x
        if self.points is None:
            terms[:, :p] = x
        if self.for_gaps:
            terms[:, p : 2 * p] = x * x + gaps
        else:
            terms[:, -2] = np.vecdot(x, x) + gaps.sum(axis=1)
        if n_levels := len(self.levels[0]):
            terms[:, -2 - n_levels : -2] = self.metric.row_levels(X, self.levels)
        terms[:, -1] = 1

    def ask(self, queries: Array) -> Asked:
        z, p = self.metric.coordinates(queries), self.n_numeric
        terms = np.ones((self.terms.shape[1], len(queries)), self.terms.dtype)
        if self.for_gaps:
            seen = ~np.isnan(z)
            terms[p : 2 * p] = seen.T
            z = np.where(seen, z, 0)
        if self.points is None:
            np.multiply(z.T, -2, out=terms[:p])
        if n_levels := len(self.levels[0]):
            terms[-2 - n_levels : -2] = self.metric.query_levels(queries, self.levels).T
        terms[-1] = squares = np.vecdot(z, z)
        return Asked(queries, terms, squares * (7 * self.rounding) + 1e-30)

    def distances(self, asked: Asked, rows: slice) -> Array:
        """Rounded squared distances, (n_rows, n_queries), padding included."""
        terms = self.terms[rows]
        n_terms = terms.shape[1]
        if n_terms < 64:  # BLAS multiplies small matrices without repacking them
            terms = terms.reshape(-1, gcd(len(terms), 128), n_terms)
        distances = terms @ np.ascontiguousarray(asked.terms)
        distances = distances.reshape(-1, len(asked.slack))
        if self.points is not None:
            z = self.metric.coordinates(asked.queries)
            distances[: len(self.points)] -= 2 * (self.points @ z.T)
        for feature, metric, levels, codes in self.lookups:
            table = metric.feature_terms(asked.queries[:, feature, None], levels[:, None, None])
            distances += table[..., 0].astype(distances.dtype).take(codes[rows], axis=0)
        return distances

    @cached_property
    def lookups(self) -> list[tuple[int, Metric, Array, Array]]:
        """For each column of many levels: its place, its metric, its values, and the rows' own."""
        lookups = []
        for feature in self.metric.nominal[self.metric.n_levels > MOST_INDICATORS].tolist():
            column = self.train.select(np.array([feature]))
            levels, codes = np.unique(column.X[self.rows, 0], return_inverse=True)
            lookups.append((feature, Metric(column), levels, np.resize(codes, len(self.terms))))
        return lookups

    def beyond(self, distances: Array, slack: Array) -> Array:
        """A row whose rounded distance exceeds this is truly farther than one at `distances`."""
        return distances * self.stretch + slack

    def best_order(self, queries: Array) -> Array:
        """The order in which to ask these queries."""
        return np.arange(len(queries))

    def usual_candidates(self, k: int) -> int:
        """About how many a query has."""
        return k * (1 + len(self.rows) // ROWS_PER_TILE)

    def candidates(self, asked: Asked, k: int) -> Iterator[Candidates]:
        """Every pair that may be among a query's k nearest, from the distances to all rows."""
        n_rows = len(self.terms)
        n_tiles = max(1, round(n_rows / max(ROWS_PER_TILE, 4 * k)))
        starts = [n_rows * tile // n_tiles // 128 * 128 for tile in range(n_tiles)]
        row_tiles = [slice(*ends) for ends in pairwise([*starts, n_rows])]
        size = max(64, min(self.width, 256), 2**17 // n_rows // 16 * 16)
        for tile in blocks(len(asked.slack), min(size, 2**23 // row_tiles[0].stop)):
            these, limits = asked.take(tile), np.array(np.inf)
            for rows in row_tiles:
                groups = Groups(self.distances(these, rows), k)
                limits = np.minimum(limits, self.beyond(groups.ceiling(), these.slack))
                queries, found, distances = groups.within(limits)
                del groups  # the next tile can then reuse memory that is in the cache
                yield Candidates(queries + tile.start, found + rows.start, distances)


def rows_of(X: Array, rows: Array) -> Array:
    """`X[rows]`, without a copy if they are consecutive."""
    is_run = rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
    return X[rows[0] : rows[-1] + 1] if is_run else X.take(rows, axis=0)


class Groups:
    """Distances (n_rows, n_queries) in interleaved groups of rows, whose minima are searched."""

    def __init__(self, distances: Array, k: int) -> None:
        self.k, self.n_queries = k, distances.shape[1]
        size = min(GROUP, 1 << max(0, (len(distances) // (3 * k)).bit_length() - 1))
        self.distances = distances.reshape(size, -1)
        self.minima = np.minimum.reduce(self.distances).reshape(-1, self.n_queries)

    def ceiling(self) -> Array:
        """(n_queries,) a distance within which k rows lie, since k groups have one."""
        minima, k = self.minima, self.k
        if (merged := len(minima) // (4 * k + 12)) > 1:  # a partition is slower than a minimum
            minima = minima[: len(minima) // merged * merged]
            minima = np.minimum.reduce(minima.reshape(merged, -1)).reshape(-1, self.n_queries)
        minima = minima.T.copy()
        minima.partition(k - 1)
        return minima[:, k - 1]

    def within(self, limits: Array) -> Candidates:
        limits = limits.astype(self.distances.dtype)
        groups = (self.minima <= limits).ravel().nonzero()[0]
        group_rows = groups // self.n_queries
        queries = groups - group_rows * self.n_queries
        distances = self.distances.take(groups, axis=1)
        hits = (distances <= limits[queries]).ravel().nonzero()[0]
        place = hits // max(1, len(groups))
        group = hits - place * len(groups)
        rows = place * len(self.minima) + group_rows[group]
        return Candidates(queries[group], rows, distances.take(hits))
