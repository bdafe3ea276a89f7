"""Mixed columns with gaps as plain coordinates, in several styles."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from parens.data.record import Array, Record
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.scores import TIE

MOST_LEVELS = 256
MOST_STEPS = 8
STEPS_IN_ALL = 1024
CELLS_PER_TILE = 2**20


@dataclass(frozen=True, eq=False)
class Coding(Record):
    """What the training rows say about each column, whatever the style.

    ordered : (n_ordered,) the continuous and ordinal columns.
    knots, ranks, starts : each one's distinct values and their mid-ranks, end to end, and where
        each begins, (n_ordered + 1,).
    nominal, levels : (n_indicators,) the column and the level behind each indicator.
    gappy : the columns with gaps in the training rows, where a gap may say something.
    """

    ordered: Array
    knots: Array
    ranks: Array
    starts: Array
    nominal: Array
    levels: Array
    gappy: Array

    @classmethod
    def of(cls, train: Train) -> "Coding":
        is_nominal = (train.n_levels > 0) & ~train.ordinal
        ordered = np.flatnonzero(~is_nominal)
        ladders = [
            _mid_ranks(train.X.T[ordered[tile]], train.weights)
            for tile in blocks(max(1, len(ordered)), CELLS_PER_TILE // 4 // train.n_rows)
        ]
        knots, ranks, sizes = map(np.concatenate, zip(*ladders, strict=True))
        starts = np.r_[0, sizes.cumsum()]
        shuffled = train.keys.argsort()
        pairs = [
            (column, level)
            for column in np.flatnonzero(is_nominal)
            for level in _common_levels(train.X[shuffled, column])
        ]
        nominal, levels = np.array(pairs, np.intp).reshape(-1, 2).T
        gappy = np.flatnonzero(np.isnan(train.X).any(axis=0))
        return cls(ordered, knots, ranks, starts, nominal, levels, gappy)

    def points(self, X: Array, style: str) -> Array:
        """Raw coordinates, (n_rows, width): ordered columns, levels, then gaps. A gap is NaN."""
        edge, n_levels = len(self.ordered) * self.depth(style), len(self.levels)
        points = np.empty((len(X), edge + n_levels + len(self.gappy)))
        for tile in blocks(len(X), CELLS_PER_TILE // max(X.shape[1], n_levels)):
            ordered, levels, gaps = np.split(points[tile], [edge, edge + n_levels], axis=1)
            self._style(X[tile].take(self.ordered, axis=1), style, ordered)
            codes = X[tile].take(self.nominal, axis=1)
            levels[:] = np.where(codes >= 0, codes == self.levels, np.nan)
            gaps[:] = np.isnan(X[tile].take(self.gappy, axis=1))
        return points

    def depth(self, style: str) -> int:
        """The number of coordinates for each ordered column."""
        n_steps = min(max(2, STEPS_IN_ALL // max(1, len(self.ordered))), MOST_STEPS)
        return n_steps if style == "steps" else 1

    def _style(self, values: Array, style: str, out: Array) -> None:
        """Write the ordered columns as "values", "normal" scores or "steps".

        Steps are ramps end to end, along the mean of span and rank. Their squared distance grows as
        the plain difference does, so a kernel on them can follow a threshold in one column.
        """
        from scipy.special import ndtri

        if style == "values":
            out[:] = self._spans(values)
        elif style == "normal":
            ndtri(self._ranks(values).clip(TIE, 1 - TIE), out=out)
        else:
            depth = self.depth(style)
            places = (self._spans(values) + self._ranks(values)) * (depth / 2)
            for step in range(depth):
                out[:, step::depth] = (places - step).clip(0, 1)

    def _spans(self, values: Array) -> Array:
        """From 0 to 1 along each column's range."""
        low, high = self.knots[self.starts[:-1]], self.knots[self.starts[1:] - 1]
        return ((values - low) / np.maximum(high - low, TIE)).clip(-1, 2)

    def _ranks(self, values: Array) -> Array:
        """From 0 to 1 along each column's rows."""
        columns = values.T.copy()
        for column, (start, stop) in zip(columns, pairwise(self.starts.tolist()), strict=True):
            column[:] = np.interp(column, self.knots[start:stop], self.ranks[start:stop])
        return columns.T


def _mid_ranks(columns: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For columns, (n_columns, n_rows): their distinct values and the share of the rows below each
    one's middle, both end to end, and how many each column has."""
    order = columns.argsort(axis=1)
    values = np.take_along_axis(columns, order, axis=1)
    is_seen = ~np.isnan(values)
    weights = weights[order] * is_seen
    up_to = weights.cumsum(axis=1)
    is_first = np.diff(values, prepend=-np.inf) > TIE
    is_last = is_seen & ~(np.diff(values, append=np.inf) <= TIE)
    below, through = (up_to - weights) / up_to[:, -1:], up_to / up_to[:, -1:]
    return values[is_first], (below[is_first] + through[is_last]) / 2, is_first.sum(axis=1)


def _common_levels(codes: Array) -> Array:
    """The commonest levels. Of equally common ones, those that appear first."""
    levels, firsts, sizes = np.unique(codes[codes >= 0], return_index=True, return_counts=True)
    return levels[np.lexsort((firsts, -sizes))[:MOST_LEVELS]]


@dataclass(frozen=True, eq=False)
class View(Record):
    """The way from prepared rows to centred coordinates, in which a gap stands at the centre.

    columns, centre, factors : (width,) each coordinate's prepared column, mean and multiplier.
    axes : (width, width) a last change of basis, if any.
    """

    style: str
    columns: Array
    centre: Array
    factors: Array
    axes: Array | None = None

    @classmethod
    def of(cls, style: str, coding: Coding, train: Train) -> tuple["View", Train]:
        """The view in which each ordered column has variance 1 over these rows, and them in it."""
        points, depth = coding.points(train.X, style), coding.depth(style)
        gaps = np.isnan(points)
        points[gaps] = 0
        seen = np.maximum(np.einsum("i,ij->j", train.weights, ~gaps), TIE)
        centre = train.weights @ points / seen
        points -= centre
        points[gaps] = 0
        variances = np.einsum("i,ij,ij->j", train.weights, points, points) / seen
        spreads = np.sqrt(variances[: len(coding.ordered) * depth].reshape(-1, depth).sum(axis=1))
        factors = np.r_[
            np.repeat(1 / np.where(spreads > TIE, spreads, np.inf), depth),
            np.full(len(coding.nominal), 2**0.5),
            np.ones(len(coding.gappy)),
        ]
        points *= factors
        columns = np.r_[np.repeat(coding.ordered, depth), coding.nominal, coding.gappy]
        view = cls(style, columns, centre, factors)
        return view, view._as_train(train, points)

    def __call__(self, coding: Coding, X: Array) -> Array:
        """(n_rows, width)"""
        points = coding.points(X, self.style)
        points -= self.centre
        points *= self.factors
        points[np.isnan(points)] = 0
        return points if self.axes is None else points @ self.axes

    def train(self, coding: Coding, train: Train) -> Train:
        """`train` with the coordinates as its columns."""
        return self._as_train(train, self(coding, train.X))

    def _as_train(self, train: Train, points: Array) -> Train:
        width = len(self.columns)
        return replace(
            train,
            X=points,
            n_levels=np.zeros(width, np.intp),
            ordinal=np.zeros(width, bool),
            scale=np.ones(width),
            columns=self.columns,
            level_shares=None,
        )
