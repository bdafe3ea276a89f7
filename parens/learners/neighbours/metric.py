"""What "nearest" means: the distance, and the order of tied rows.

A squared distance is a sum of one term per feature, and each term averages 2 over pairs of rows:

    continuous, ordinal   (z - x)^2 in standard units; z^2 + 1 where the row has a gap
    nominal               2 / (1 - sum of squared level shares), times the chance of a mismatch
    a gap in the query    0
"""

import numpy as np

from parens.data.record import Array
from parens.data.table import UNSEEN
from parens.data.train import Train
from parens.learners.scores import TIE

SQUARED_TIE = 2 * TIE
"""Squares of tied distances are this close, relatively."""


class Metric:
    """The distance on one Train. Every method takes prepared queries, or rows of `train.X`.

    numeric, nominal : the positions of the continuous or ordinal features, and of the others.
    mismatch : (n_nominal,) what two different levels add.
    """

    def __init__(self, train: Train) -> None:
        self.n_features, self.has_gaps = train.n_features, train.has_gaps
        self.is_nominal = (train.n_levels > 0) & ~train.ordinal
        self.numeric, self.nominal = (~self.is_nominal).nonzero()[0], self.is_nominal.nonzero()[0]
        self.n_levels = train.n_levels[self.nominal]
        self._says_nothing = train.scale[0] == np.inf
        self._ordinal = train.ordinal[self.numeric].nonzero()[0]
        self.shares, self.mismatch = np.empty((0, 0)), np.empty(0)
        if train.level_shares is not None and train.n_levels.any():
            self.shares = train.level_shares[self.nominal]
            self.mismatch = 2 / np.maximum(1 - np.square(self.shares).sum(axis=1), TIE)
            shares = train.level_shares[train.ordinal]
            ranks = np.arange(shares.shape[1])
            self._mean_rank = shares @ ranks
            variance = (shares * np.square(ranks - self._mean_rank[:, None])).sum(axis=1)
            self._rank_sd = np.sqrt(np.maximum(variance, TIE))

    @staticmethod
    def of(train: Train) -> "Metric":
        return train.shared("neighbour metric", lambda: Metric(train))

    def coordinates(self, X: Array) -> Array:
        """The numeric features in standard units, (..., n_numeric). It may be X itself."""
        if not len(self.nominal) and not len(self._ordinal):
            return X
        points = X.take(self.numeric, axis=-1)
        if len(self._ordinal):
            ranks = points[..., self._ordinal]
            points[..., self._ordinal] = (ranks - self._mean_rank) / self._rank_sd
        return points

    def is_blank(self, queries: Array) -> Array:
        """(n_queries,) which queries are equally far from any row at all. They get the priors."""
        unknown = np.isnan(queries)
        if len(self.nominal):
            unknown |= self.is_nominal & (queries == UNSEEN)
        return unknown.all(axis=1) | self._says_nothing

    def feature_terms(self, queries: Array, rows: Array) -> Array:
        """Each feature's exact term, (..., n_features), for arrays that broadcast to that shape."""
        z, x = self.coordinates(queries), self.coordinates(rows)
        numeric = z - x
        numeric *= numeric
        if self.has_gaps:
            numeric = np.where(np.isnan(x), z * z + 1, numeric)
        if np.isnan(z).any():
            np.fmax(numeric, 0, out=numeric)
        if not len(self.nominal):
            return numeric
        terms = np.empty((*numeric.shape[:-1], self.n_features))
        terms[..., self.numeric] = numeric
        terms[..., self.nominal] = self._nominal_terms(queries, rows)
        return terms

    def _nominal_terms(self, queries: Array, rows: Array) -> Array:
        asked, held = queries.take(self.nominal, axis=-1), rows.take(self.nominal, axis=-1)
        differs = asked != held
        if self.has_gaps:
            share = self.shares[np.arange(len(self.nominal)), np.fmax(asked, 0).astype(np.intp)]
            differs = np.where(np.isnan(held), 1 - share * (asked >= 0), differs)
        return differs * np.where(np.isnan(asked), 0, self.mismatch)

    def levels(self, most: float = np.inf) -> tuple[Array, ...]:
        """For each level of the nominal features with at most so many: its feature and its code."""
        if not len(self.nominal):
            return self.nominal, self.nominal
        n_levels = self.n_levels * (self.n_levels <= most)
        return np.nonzero(np.arange(n_levels.max(initial=0)) < n_levels[:, None])

    def query_levels(self, queries: Array, levels: tuple[Array, ...]) -> Array:
        """(n_queries, n_levels) what a row at each of these levels would add."""
        owner, level = levels
        asked = queries.take(self.nominal[owner], axis=1)
        return ((asked < level) | (asked > level)) * self.mismatch[owner]

    def row_levels(self, X: Array, levels: tuple[Array, ...]) -> Array:
        """(n_rows, n_levels) indicators, with the level shares for a gap."""
        owner, level = levels
        held = X.take(self.nominal[owner], axis=1)
        if not self.has_gaps:
            return held == level
        return np.where(np.isnan(held), self.shares[owner, level], held == level)


def nearest_first(distances: Array, keys: Array, lists: Array | None = None) -> Array:
    """The order, along the last axis, of candidates by squared distance and then by key.

    keys : the candidates' `train.keys`, which broadcast to `distances`. Pad distances with inf.
    lists : for flat arrays that hold several lists end to end, each candidate's list, in order.
    """
    if not distances.size:
        return np.empty(distances.shape, np.intp)
    if lists is None:
        order = distances.argsort(axis=-1)
    else:  # complex numbers sort by their real part first; this is quick if they nearly are sorted
        order = (lists + 1j * distances).argsort(kind="stable")
    length = order.shape[-1]
    ranked = distances.take(order + np.arange(0, order.size, length).reshape(*order.shape[:-1], 1))
    tied = ranked[..., 1:] <= ranked[..., :-1] * (1 + SQUARED_TIE)
    tied &= ranked[..., 1:] < np.inf if lists is None else lists[1:] == lists[:-1]
    if tied.any():
        # Only the runs of tied candidates are sorted again, all of them at once.
        follows = np.zeros(order.shape, bool)
        follows[..., 1:] = tied
        in_run = follows.copy()
        in_run[..., :-1] |= tied
        cells = in_run.ravel().nonzero()[0]
        among, runs = order.take(cells), (~follows.take(cells)).cumsum()
        own_keys = np.broadcast_to(keys, order.shape).flat[cells // length * length + among]
        order.put(cells, among[(runs << 32 | own_keys).argsort(kind="stable")])
    return order
