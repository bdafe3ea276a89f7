"""Per-fold preparation: everything here is learnt from the training rows alone."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from parens.data.record import Array, Record
from parens.data.streams import Stream, Use
from parens.data.table import UNSEEN, Table
from parens.data.tiles import blocks
from parens.data.train import Train

FARTHEST = 1e12
"""Queries are clipped to this many standard deviations, so that their squares stay finite."""


@dataclass(frozen=True, eq=False)
class Preparation(Record):
    """The way from a user's rows to prepared queries, and from prepared classes back.

    columns, centre, scale, ordinal : (n_kept,) for the columns that vary in the training rows.
    classes : the table's code for each prepared class. Classes with no training row are absent.
    """

    columns: Array
    centre: Array
    scale: Array
    ordinal: Array
    classes: Array
    n_table_classes: int

    def queries(self, X: Array) -> Array:
        queries = np.empty((len(X), len(self.columns)))
        for tile in blocks(len(X), 2**15 // X.shape[1]):  # every pass but the first is in the cache
            kept = X[tile] if X.shape == queries.shape else X[tile].take(self.columns, axis=1)
            with np.errstate(over="ignore"):
                scaled = np.subtract(kept, self.centre, out=queries[tile])
                scaled /= self.scale
            scaled.clip(-FARTHEST, FARTHEST, out=scaled)
        if np.count_nonzero(self.ordinal):
            # An unseen level has no place in the order.
            queries[(queries == UNSEEN) & self.ordinal] = np.nan
        return queries

    def per_table_class(self, values: Array) -> Array:
        """Spread (n_queries, n_prepared_classes) over the table's classes; absent ones get 0."""
        spread = np.zeros((len(values), self.n_table_classes))
        spread[:, self.classes] = values
        return spread


def prepare(
    table: Table, stream: Stream, rows: Array | None = None
) -> tuple[Preparation, Train, Array]:
    """Prepare `rows` of the table (default: all). Also returns each training row's table row."""
    rows = np.arange(table.n_rows) if rows is None else rows
    if table.weights is not None:
        rows = rows[table.weights[rows] > 0]
    rows = stream.child(Use.ROW_KEYS).generator().permutation(rows)
    weights = np.ones(len(rows)) if table.weights is None else _as_copies(table.weights[rows])
    classes, y = _classes_in_tie_order(table.y[rows], weights, table.n_classes)
    keys = y.argsort(kind="stable")
    rows, weights = rows[keys], weights[keys]

    n_levels = table.schema.n_levels
    X, columns, centres, scale = _standardise(table.X.take(rows, axis=0), weights, n_levels > 0)
    train = Train(
        X=X,
        y=y[keys].astype(np.intp),
        keys=keys,
        weights=weights,
        groups=None if table.groups is None else table.groups[rows],
        n_classes=len(classes),
        priors=None
        if table.priors is None
        else table.priors[classes] / table.priors[classes].sum(),
        n_levels=n_levels[columns],
        ordinal=table.schema.ordinal[columns],
        scale=scale,
        columns=columns,
        level_shares=_level_shares(X, weights, n_levels[columns]),
        n_table_features=table.n_features,
        centres=centres,
        classes=classes,
    )
    centre = centres[columns]
    return Preparation(columns, centre, scale, train.ordinal, classes, table.n_classes), train, rows


def _as_copies(weights: Array) -> Array:
    """Weights that average under one copy, such as shares of 1, are scaled to average one."""
    return weights / min(weights.mean(), 1.0)


def _classes_in_tie_order(y: Array, weights: Array, n_classes: int) -> tuple[Array, Array]:
    """Larger classes first; equal ones as they first appear among the shuffled rows."""
    sizes = np.bincount(y, weights, n_classes)
    first_row = np.full(n_classes, len(y))
    np.minimum.at(first_row, y, np.arange(len(y)))
    classes = np.lexsort((first_row, -sizes))[: np.count_nonzero(sizes)]
    number = np.zeros(n_classes, np.min_scalar_type(n_classes))  # narrow integers sort fastest
    number[classes] = np.arange(len(classes))
    return classes, number[y]


def _level_shares(X: Array, weights: Array, n_levels: Array) -> Array | None:
    if not len(discrete := n_levels.nonzero()[0]):
        return None
    shares = np.zeros((len(n_levels), n_levels.max()))
    for feature in discrete:
        codes = np.fmax(X[:, feature] + 1, 0).astype(np.intp)  # gaps fall in bin 0
        totals = np.bincount(codes, weights, shares.shape[1] + 1)[1:]
        shares[feature] = totals / totals.sum()
    return shares


def _down_columns(extreme: np.ufunc, X: Array) -> Array:
    """Each column's least or greatest value. NumPy pays by the row, so 32 are laid side by side."""
    whole = len(X) // 32 * 32
    if whole >= 256:
        folded = extreme.reduce(X[:whole].reshape(-1, 32 * X.shape[1]))
        X = np.concatenate([folded.reshape(32, -1), X[whole:]])
    return extreme.reduce(X)


def _standardise(X: Array, weights: Array, discrete: Array) -> tuple[Array, Array, Array, Array]:
    """Drop constant columns and standardise continuous ones, overwriting X.

    Returns the new X, the columns kept, every column's centre, and the scales of those kept.
    """
    centres, sd = _moments(X, weights)
    columns = sd.nonzero()[0]
    if not len(columns):
        # Learners need a column. This one says nothing, so they answer with the priors.
        return np.zeros((len(X), 1)), np.zeros(1, np.intp), centres, np.full(1, np.inf)
    if len(columns) < X.shape[1]:
        X = X.take(columns, axis=1)
    coded = columns[discrete[columns]]
    centres[coded], sd[coded] = 0.0, 1.0
    scale = sd[columns]
    X -= centres[columns]
    X /= scale
    return X, columns, centres, scale


def _moments(X: Array, weights: Array) -> tuple[Array, Array]:
    """Each column's mean and sd over its observed cells. A constant or empty column has sd 0."""
    low, high = _down_columns(np.fmin, X) / 2, _down_columns(np.fmax, X) / 2
    middle, half_range = high + low, high - low
    middle[np.isnan(middle)] = 0
    # Values that differ only in their last bits, like 0.1 + 0.2 and 0.3, are equal.
    varies = half_range > 2 * np.spacing(np.fmax(-low, high))
    # Within [-1, 1], no offset cancels digits and no square overflows.
    unit = X - middle
    unit /= np.where(varies, half_range, np.inf)
    total = weights.sum()
    mean = weights @ unit / total
    if has_gaps := isnan(mean.sum()):
        observed = ~np.isnan(unit)
        np.fmax(unit, -2, out=unit)  # so that a gap times 0 is 0, which is faster than masking
        unit *= observed
        total = np.where(varies, np.einsum("i,ij->j", weights, observed), 1)
        mean = weights @ unit / total
    unit -= mean
    if has_gaps:
        unit *= observed
    half_range[~varies] = 0
    sd = np.sqrt(weights @ np.square(unit, out=unit) / total)
    return middle + mean * half_range, sd * half_range
