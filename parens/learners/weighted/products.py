"""Estimates from (z - x)^2 = x^2 - 2zx + z^2, which makes all distances one matrix product."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.weighted.estimates import Estimates, multiply, n_additions
from parens.learners.weighted.searches import Searches

ROW_SUM, QUERY_SUM = -2, -1
"""A member's last two terms: all that depends on the row alone, and on the query alone."""


class Batch(NamedTuple):
    """The two sides of some products, each of which answers `numbers.shape[1]` searches."""

    numbers: Array  # (n_products, n_searches)
    asked: Array  # (n_products, n_searches, width)
    rows: Array  # (n_slabs, n_products, width, n_lanes)


def n_terms(train: Train) -> int:
    """A numeric feature has the terms x^2 and x, and a nominal one those of its later levels."""
    return 2 * len(Metric.of(train).numeric) + len(_later_levels(train)[0])


def _later_levels(train: Train) -> tuple[Array, ...]:
    """The levels that have an indicator. What a feature's first level adds is in `squares`."""

    def listed() -> tuple[Array, ...]:
        owners, codes = Metric.of(train).levels()
        return owners[codes > 0], codes[codes > 0]

    return train.shared("later levels", listed)


def encode_rows(train: Train, order: Array, n_lanes: int) -> Array:
    """(n_slabs, n_terms + 1, n_lanes) the rows' terms, and a 1. The last row fills its slab up."""
    metric, n = Metric.of(train), len(Metric.of(train).numeric)
    slabs = np.ones((-(-len(order) // n_lanes), n_terms(train) + 1, n_lanes), np.float32)
    for tile in blocks(len(slabs), 2**16 // slabs[0].size):
        places = order.take(np.arange(tile.start * n_lanes, tile.stop * n_lanes), mode="clip")
        rows, x = train.X.take(places.reshape(-1, n_lanes), axis=0), slabs[tile, n : 2 * n]
        x[:] = metric.coordinates(rows).mT
        np.square(x, out=slabs[tile, :n])
        if train.has_gaps:
            gaps = np.isnan(x)
            x[gaps], slabs[tile, :n][gaps] = 0, 1
        if len(metric.nominal):
            levels = metric.row_levels(rows.reshape(-1, train.n_features), _later_levels(train))
            slabs[tile, 2 * n : -1] = levels.reshape(*rows.shape[:2], -1).mT
    return slabs


class Products(Estimates):
    """asked : (n_queries, n_terms) the queries' side of the product: 1, -2z, and the levels.

    term_weights : (n_members, n_queries or 1, n_terms).
    is_constant : (n_terms,) those that are 1 for every query, as those of x^2 are without gaps.
    """

    def __init__(self, searches: Searches) -> None:
        metric = Metric.of(searches.train)
        z, levels = metric.coordinates(searches.queries), _later_levels(searches.train)
        beyond_first = metric.query_levels(searches.queries, levels)
        beyond_first -= metric.query_levels(searches.queries, (levels[0], 0 * levels[1]))
        self.asked = np.concatenate([~np.isnan(z), -2 * z, beyond_first], axis=1, dtype=np.float32)
        self.asked[np.isnan(self.asked)] = 0
        self.is_constant = (self.asked == 1).all(axis=0)
        features = np.concatenate([metric.numeric, metric.numeric, metric.nominal[levels[0]]])
        self.term_weights = searches.weights.astype(np.float32, copy=False).take(features, axis=2)
        # An estimate errs by at most (n + 6) half-epsilons of the sum of its terms' sizes, if no
        # term goes through more than n additions. That sum is below 6 (z^2 + d^2), since
        # |x| <= |z| + d. Two errors can swap two rows.
        n_used = int(np.count_nonzero(self.term_weights, axis=2).max())
        rounding = 6.5 * (min(n_used + 1, self.most_additions()) + 6) * 2.0**-23
        super().__init__(searches, rounding, rounding)

    def most_additions(self) -> int:
        return 2 * n_additions(self.asked.shape[1] + 1)  # the constant terms' sum is summed again

    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        rows = self.all_rows(n_lanes)
        if self.searches.is_fixed:
            together = self.per_tile // max(len(self.queries), self._own[0].shape[1])
            batches = self.in_own_terms(rows, together)
        else:
            batches = self.in_all_terms(rows)
        for numbers, asked, own_rows in batches:
            for tile in blocks(numbers.shape[1], self.per_tile):
                yield numbers[:, tile], multiply(asked[:, tile], own_rows)

    def all_rows(self, n_lanes: int) -> Array:
        train, order = self.train, np.arange(self.train.n_rows)
        return train.shared(("slabs", n_lanes), lambda: encode_rows(train, order, n_lanes))

    def in_all_terms(self, rows: Array) -> Iterator[Batch]:
        """Every search in one product."""
        numbers = self.numbers.reshape(1, -1)
        yield Batch(numbers, self.all_terms.reshape(*numbers.shape, -1), rows[:, None])

    def in_own_terms(self, rows: Array, together: int) -> Iterator[Batch]:
        """A narrower product for each member whose features are fixed, so many `together`."""
        for members in blocks(len(self.numbers), together):
            terms, weights = (each[members] for each in self._own)
            width = 2 + np.count_nonzero(weights[:, :ROW_SUM].any(axis=0))
            own_rows = rows.take(terms[:, -width:], axis=1)
            own_rows[:, :, ROW_SUM] = self.constant_sums(members, rows)
            # The last two terms lie past the queries' end, and are filled in below.
            asked = self.asked.take(terms[:, -width:], axis=1, mode="clip")
            asked *= weights[:, -width:]
            asked[..., ROW_SUM], asked[..., QUERY_SUM] = 1, self.squares[self.numbers[members].T]
            yield Batch(self.numbers[members], asked.swapaxes(0, 1), own_rows)

    @cached_property
    def all_terms(self) -> Array:
        """The searches' side of the product, (n_members, n_queries, n_terms + 1)."""
        asked = np.empty((*self.numbers.shape, self.asked.shape[1] + 1), np.float32)
        np.multiply(self.term_weights, self.asked, out=asked[..., :-1])
        asked[..., -1] = self.squares.reshape(self.numbers.shape)
        return asked

    @cached_property
    def _own(self) -> tuple[Array, Array]:
        """Each member's varying terms and their weights, then the rows' 1 for the two sums."""
        weights = self.term_weights[:, 0] * ~self.is_constant
        used = weights != 0
        width = int(used.sum(axis=1).max())
        terms = np.full((len(weights), width + 2), used.shape[1])
        terms[:, :width] = used.argsort(axis=1, kind="stable")[:, used.shape[1] - width :]
        cells = terms + np.arange(0, weights.size, weights.shape[1])[:, None]
        return terms, weights.take(cells, mode="clip")

    def constant_sums(self, members: slice, rows: Array) -> Array:
        """What the constant terms add for fixed members, (n_slabs, n_members, n_lanes)."""
        n = self.is_constant.nonzero()[0].max(initial=0) + 1
        return multiply(self.term_weights[members, 0, :n] * self.is_constant[:n], rows[:, :n])
