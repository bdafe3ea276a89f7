"""Estimates for many members of few queries: each query's terms, times the members' weights."""

from collections.abc import Iterator

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.weighted.searches import (
    Room,
    Searches,
    multiply,
    n_additions,
)


class Differences(Searches):
    def __init__(self, train: Train, queries: Array, weights: Array) -> None:
        super().__init__(train, queries, weights)
        # In units of 2^-24, rounding z and x moves a term t by at most 2 z^2 + 8 t, and the weight
        # and each addition move the sum by itself. Two such errors can swap two rows.
        self.stretch = 1 + (n_additions(train.n_features) + 16) * 2.0**-23
        self.slack = 3 * 2.0**-23

    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        train, room, n_slabs = self.train, Room(), -(-self.train.n_rows // n_lanes)
        rows = train.shared(("float32 rows", n_lanes), lambda: _padded(train.X, n_slabs * n_lanes))
        weights = self.rounded_weights.swapaxes(0, 1)
        size = self.per_tile
        for tile in blocks(len(self.queries), size // max(weights.shape[1], 2 * train.n_features)):
            terms = self.metric.feature_terms(self.queries[tile, None].astype(np.float32), rows)
            terms = np.ascontiguousarray(terms.mT, np.float32)
            slabs = terms.reshape(*terms.shape[:2], n_slabs, n_lanes).transpose(2, 0, 1, 3)
            for members in blocks(weights.shape[1], size):
                numbers = self.numbers[members, tile].T
                own = weights[tile if len(weights) > 1 else slice(1), members]
                yield numbers, multiply(own, slabs, room.shaped(n_slabs, *numbers.shape, n_lanes))


def _padded(X: Array, n_rows: int) -> Array:
    rows = np.zeros((n_rows, X.shape[1]), np.float32, order="F")
    rows[: len(X)] = X
    return rows
