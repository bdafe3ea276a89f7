"""Mixed columns as the coordinates of a Gaussian."""

import numpy as np

from parens.data.record import Array
from parens.data.train import Train

CELLS_KEPT = 2**22  # 32 MB; beyond that, what could have been kept is computed again
RIDGE = 1e-6
DISCRETE_RIDGE = 0.02
"""A subclass often holds a single level, and would otherwise rule out every other one."""


class Encoding:
    """Nominal columns become indicators, and ordinal and binary ones standardised ranks.

    It looks at the columns' types alone, so no row outside a member's sample can affect it.

    source : (width,) the column behind each coordinate.
    ridge : (width,) what is added to each coordinate's variance.
    """

    def __init__(self, train: Train) -> None:
        expands = (train.n_levels > 2) & ~train.ordinal
        self.source = np.repeat(np.arange(train.n_features), np.where(expands, train.n_levels, 1))
        self.width = len(self.source)
        n_levels = train.n_levels[self.source]
        self.ridge = np.where(n_levels > 0, DISCRETE_RIDGE, RIDGE)
        self._discrete = np.flatnonzero(n_levels)
        source, n_levels = self.source[self._discrete, None], n_levels[self._discrete, None]
        self._is_indicator = expands[source]
        self._level = self._discrete[:, None] - self.source.searchsorted(source)
        self._middle = (n_levels - 1) / 2
        self._sd = np.sqrt(np.maximum(n_levels**2 - 1, 1) / 12)  # of equally likely ranks

    @staticmethod
    def of(train: Train) -> "Encoding":
        return train.shared(Encoding, lambda: Encoding(train))

    def __call__(self, X: Array) -> Array:
        """Coordinates, (n_rows, width), perhaps X itself. Gaps and unseen levels are NaN."""
        if not len(self._discrete):
            return X
        points = X.T[self.source]  # whole columns are faster to work on
        codes = points[self._discrete]
        ranks = (codes - self._middle) / self._sd
        values = np.where(self._is_indicator, codes == self._level, ranks)
        points[self._discrete] = np.where(codes >= 0, values, np.nan)
        return points.T


def encoded_rows(train: Train, rows: Array) -> Array:
    """A copy of these training rows, (*rows.shape, depth): the coordinates with 0 for a gap, then
    a 1, then, if the table has gaps, a flag for each coordinate's gap."""
    if train.n_rows * Encoding.of(train).width * (1 + train.has_gaps) > CELLS_KEPT // 2:
        return _with_flags(train, train.X.take(rows.ravel(), axis=0)).reshape(*rows.shape, -1)
    # Every round of boosting asks again.
    return train.shared(encoded_rows, lambda: _with_flags(train, train.X)).take(rows, axis=0)


def _with_flags(train: Train, X: Array) -> Array:
    coordinates = Encoding.of(train)(X)
    width = coordinates.shape[1]
    points = np.empty((len(X), width * (1 + train.has_gaps) + 1))
    points[:, :width], points[:, width] = coordinates, 1
    if train.has_gaps:
        points[:, width + 1 :] = gaps = np.isnan(points[:, :width])
        points[:, :width][gaps] = 0
    return points


def filled(points: Array, fills: Array) -> Array:
    """`encoded_rows` up to the 1, with their gaps filled in. `fills` broadcasts to (..., width)."""
    width = fills.shape[-1]
    whole = points[..., : width + 1].copy()
    whole[..., :width] += points[..., width + 1 :] * fills
    return whole
