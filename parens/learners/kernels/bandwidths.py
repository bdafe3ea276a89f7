"""Each member's moments and bandwidths, from its counts."""

from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks, blocks_of
from parens.learners.kernels.columns import Columns

RULES = ("overall", "classical", "scott", "silverman")
NO_SPREAD = 1e-9
"""A spread this small, beside that of all the rows, is rounding error."""

CELLS_PER_TILE = 2**18
LEAST = 1e-300


class Moments(NamedTuple):
    """Of the observed cells of each column: their number, mean and standard deviation."""

    size: Array
    mean: Array
    spread: Array


def moments(columns: Columns, counts: Array, rows: slice) -> Moments:
    """Of these rows, each (n_members, n_continuous or 1), from counts (n_members, n_rows)."""
    n_columns, sums = len(columns.continuous), np.zeros((len(counts), columns.width))
    for tile in blocks_of(rows, max(256, CELLS_PER_TILE // max(sums.shape))):
        sums += counts[:, tile].astype(float) @ columns.expand(tile)
    first, second = sums[:, :n_columns], sums[:, n_columns : 2 * n_columns]
    size = sums[:, 2 * n_columns : columns.gaussian_width]
    mean = first / (size + LEAST)
    squares = second - first * mean
    # Where most digits cancelled, sum again about the member's own mean.
    members, places = (squares < 1e-4 * second).nonzero()
    for block in blocks(len(members), CELLS_PER_TILE // (1 + rows.stop - rows.start)):
        member, place = members[block], places[block]
        deviations = columns.X[rows, columns.continuous[place]] - mean[member, place]
        squares[member, place] = np.nansum(counts[member, rows].T * deviations**2, axis=0)
    # Below two rows, which fractional counts allow, n - 1 would pass through zero.
    return Moments(size, mean, np.sqrt(squares / np.maximum(size - 1, size / 2 + LEAST)))


def quartile_range(X: Array, counts: Array) -> Array:
    """The interquartile range of the copies of the rows X, (n_members, n_columns).

    A quartile is the mean of the sorted copies over a window one copy wide. For whole counts
    that is the usual linear interpolation.
    """
    ranges = np.zeros((len(counts), X.shape[1]))
    for columns in blocks(X.shape[1] if len(X) else 0, 2**14 // max(len(X), 1)):
        order = np.argsort(X[:, columns].T, axis=1)
        values = np.take_along_axis(X[:, columns].T, order, axis=1)
        steps, observed = np.nan_to_num(np.diff(values)), ~np.isnan(values)
        for block in blocks(len(counts), CELLS_PER_TILE // order.size):
            below = np.cumsum(counts[block][:, order] * observed, axis=2, dtype=float)
            below, span = below[..., :-1], np.maximum(below[..., -1:] - 1, 0)
            inside = (below - span / 4).clip(0, 1) - (below - 3 * span / 4).clip(0, 1)
            ranges[block, columns] = (inside * steps).sum(axis=2)
    return ranges


def bandwidths(rule: str, size: Array, spread: Array, n_features: Array) -> Array:
    """The rule's bandwidth for `size` rows with this spread, in `n_features` dimensions."""
    size = np.maximum(size, 1)
    if rule == "silverman":
        return 0.9 * spread * size**-0.2
    if rule != "scott":
        size = size * ((n_features + 2) / 4)
    return spread * size ** (-1 / (n_features + 4))
