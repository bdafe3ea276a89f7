"""Estimates from (z - x)^2 = x^2 - 2zx + z^2, which makes all distances one matrix product."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.weighted.searches import Room, Searches, multiply, n_additions


def term_features(train: Train) -> Array:
    """(n_terms,) the feature behind each term: x^2, then x, then an indicator for each level."""
    metric = Metric.of(train)
    return np.concatenate([metric.numeric, metric.numeric, metric.nominal.repeat(metric.n_levels)])


def n_terms(train: Train) -> int:
    return 2 * len(Metric.of(train).numeric) + int(Metric.of(train).n_levels.sum())


def encode_rows(train: Train, order: Array, n_lanes: int) -> Array:
    """The rows' side of the product, (n_slabs, n_terms + 1, n_lanes): their terms, and a 1.

    The last row fills the last slab up.
    """
    metric, n = Metric.of(train), len(Metric.of(train).numeric)
    slabs = np.empty((-(-len(order) // n_lanes), n_terms(train) + 1, n_lanes), np.float32)
    for tile in blocks(len(slabs), 2**16 // slabs[0].size):
        places = order.take(np.arange(tile.start * n_lanes, tile.stop * n_lanes), mode="clip")
        rows, x = train.X.take(places.reshape(-1, n_lanes), axis=0), slabs[tile, n : 2 * n]
        x[:] = metric.coordinates(rows).mT
        np.square(x, out=slabs[tile, :n])
        if train.has_gaps:
            gaps = np.isnan(x)
            x[gaps], slabs[tile, :n][gaps] = 0, 1
        if len(metric.nominal):
            levels = metric.row_levels(rows.reshape(-1, train.n_features), metric.levels())
            slabs[tile, 2 * n : -1] = levels.reshape(*rows.shape[:2], -1).mT
    slabs[:, -1] = 1
    return slabs


class Products(Searches):
    """asked : (n_queries, n_terms) the queries' side of the product: 1, -2z, and the levels.

    term_weights : (n_members, n_queries or 1, n_terms).
    is_fixed : whether each member has the same weights for several queries.
    """

    def __init__(self, train: Train, queries: Array, weights: Array) -> None:
        super().__init__(train, queries, weights)
        self.is_fixed = weights.shape[1] < len(queries)
        z = self.metric.coordinates(queries)
        levels, seen = self.metric.query_levels(queries, self.metric.levels()), ~np.isnan(z)
        self.asked = np.concatenate([seen, np.where(seen, -2 * z, 0), levels], 1, dtype=np.float32)
        self.term_weights = self.rounded_weights.take(term_features(train), axis=2)
        self.n_used = int(np.count_nonzero(self.term_weights, axis=2).max())
        # An estimate errs by at most (n + 6) half-epsilons of the sum of its terms' sizes, if no
        # term goes through more than n additions. That sum is below 6 (z^2 + d^2), since
        # |x| <= |z| + d. Two errors can swap two rows.
        self.slack = 6.5 * (min(self.n_used + 1, self._most_additions()) + 6) * 2.0**-23
        self.stretch = 1 + self.slack

    def _most_additions(self) -> int:
        return 2 * n_additions(self.asked.shape[1] + 1)  # `own_terms` sums a sum

    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        rows, room = self.encoded_rows(n_lanes), Room()
        for numbers, asked, own_rows in self._sides(rows):
            for tile in blocks(numbers.shape[1], self.per_tile):
                out = room.shaped(len(rows), *numbers[:, tile].shape, n_lanes)
                yield numbers[:, tile], multiply(asked[:, tile], own_rows, out)

    def encoded_rows(self, n_lanes: int) -> Array:
        train, order = self.train, np.arange(self.train.n_rows)
        return train.shared(("slabs", n_lanes), lambda: encode_rows(train, order, n_lanes))

    def _sides(self, rows: Array) -> Iterator[tuple[Array, Array, Array]]:
        if not self.is_fixed:
            numbers = self.numbers.reshape(1, -1)
            yield numbers, self.all_terms.reshape(*numbers.shape, -1), rows[:, None]
            return
        room, widest = Room(), max(len(self.queries), self._own[0].shape[1])
        for members in blocks(len(self.weights), self.per_tile // widest):
            yield self.numbers[members], *self.own_terms(members, rows, room)

    @cached_property
    def all_terms(self) -> Array:
        """The searches' side of the product, (n_members, n_queries, n_terms + 1)."""
        asked = np.empty((*self.numbers.shape, self.asked.shape[1] + 1), np.float32)
        np.multiply(self.term_weights, self.asked, out=asked[..., :-1])
        asked[..., -1] = self.squares.reshape(self.numbers.shape)
        return asked

    def own_terms(self, members: slice, rows: Array, room: Room) -> tuple[Array, Array]:
        """Both sides of the product for members that keep their features, in their own terms alone.

        They are (n_members, n_queries, width) and (n_slabs, n_members, width, n_lanes).
        """
        terms, factors = (each[members] for each in self._own)
        width = 2 + np.count_nonzero(factors[:, :-2].any(axis=0))
        terms, factors = terms[:, -width:], factors[:, -width:]
        own_rows = room.shaped(len(rows), *terms.shape, rows.shape[2])
        rows.take(terms, axis=1, out=own_rows, mode="clip")
        self.constant_sums(members, rows, own_rows[:, :, -2])
        asked = self.asked.take(terms, axis=1, mode="clip")
        asked *= factors
        asked[..., -2], asked[..., -1] = 1, self.squares[self.numbers[members].T]
        return asked.swapaxes(0, 1), own_rows

    @cached_property
    def _own(self) -> tuple[Array, Array]:
        """Each member's varying terms and their weights, then two places for the rows' 1."""
        weights = self.term_weights[:, 0] * ~self.is_constant
        used = weights != 0
        width = int(used.sum(axis=1).max())
        terms = np.full((len(weights), width + 2), used.shape[1])
        terms[:, :width] = used.argsort(axis=1, kind="stable")[:, used.shape[1] - width :]
        cells = terms + np.arange(0, weights.size, weights.shape[1])[:, None]
        return terms, weights.take(cells, mode="clip")

    @cached_property
    def is_constant(self) -> Array:
        """(n_terms,) the terms that are 1 for every query, as those of x^2 are without gaps."""
        return (self.asked == 1).all(axis=0)

    def constant_sums(self, members: slice, rows: Array, out: Array | None = None) -> Array:
        """What those terms add, (n_slabs, n_members, n_lanes)."""
        n = self.is_constant.nonzero()[0].max(initial=0) + 1
        return multiply(self.term_weights[members, 0, :n] * self.is_constant[:n], rows[:, :n], out)
