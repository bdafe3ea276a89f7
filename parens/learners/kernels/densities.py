"""The class densities of a block of members: what is estimated from the counts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks_of
from parens.data.train import Train
from parens.learners.base import Members
from parens.learners.kernels.bandwidths import (
    CELLS_PER_TILE,
    LEAST,
    NO_SPREAD,
    bandwidths,
    moments,
    quartile_range,
)
from parens.learners.kernels.columns import Columns
from parens.learners.scores import class_totals, log_priors

Index: TypeAlias = Array | slice | int

ABSENT = -1e300
"""The log of a count of zero. It is finite, so that differences are never NaN."""

LOG_COUNTS = np.append(ABSENT, np.log(np.arange(1, 256)))


@dataclass(frozen=True, eq=False)
class Densities(Members):
    """One kernel for each drawn row: a Gaussian in each continuous column, and a table over the
    levels of each discrete one. Where the row has a gap, its class's marginal stands in.

    counts : (n_members, n_rows).
    log_shares : (n_members, n_classes) the log of the prior over the number of rows.
    precisions : (n_members, n_classes, n_continuous) 1 / bandwidth^2; 0 drops a constant column.
    gap_means, gap_precisions : the same shape, of the normal marginals.
    gap_levels : (n_members, n_classes, n_levels) log of the smoothed level shares.
    log_factors : (n_members, n_rows) log of the factor that widens each row's Gaussians.

    The last axis is empty in the gap arrays if no row has a gap, and in the factors unless they
    are adaptive.
    """

    counts: Array
    log_shares: Array
    precisions: Array
    gap_means: Array
    gap_precisions: Array
    gap_levels: Array
    log_factors: Array

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.train, self.learner.smoothing)

    @property
    def adaptive(self) -> bool:
        return self.log_factors.size > 0

    @property
    def present(self) -> Array:
        """(n_members, n_classes, 1) the classes that each member drew."""
        return np.isfinite(self.log_shares[..., None])

    @cached_property
    def log_peaks(self) -> Array:
        """Log of 1 / bandwidth, shaped like `precisions`. Kernels are summed without it."""
        return 0.5 * np.log(self.precisions + (self.precisions == 0))

    @cached_property
    def gap_heights(self) -> Array:
        """Log of each normal marginal's peak over the kernel's peak."""
        return 0.5 * np.log(self.gap_precisions + (self.precisions == 0)) - self.log_peaks

    def log_marginals(self, which: tuple[Any, ...], rows: Array) -> Array:
        """The log marginal at each cell of the rows, 0 at gaps, under `which` (member, class)."""
        columns, logs = self.columns, np.empty(rows.shape)
        numbers = columns.numbers(rows)
        away = self.gap_precisions[which] * np.square(numbers - self.gap_means[which])
        logs[..., columns.continuous] = np.fmin(self.gap_heights[which] - away / 2, 0)
        if columns.n_levels:
            shares = columns.indicators(rows) * self.gap_levels[which]
            logs[..., columns.discrete] = np.add.reduceat(shares, columns.starts, axis=-1)
        return logs

    def log_weights(self, members: Index, rows: Index) -> Array:
        """Log of `counts[members, rows]`, less what widening takes from a kernel's height."""
        counts = self.counts[members, rows]
        if counts.dtype == np.uint8:
            logs = LOG_COUNTS.take(counts)
        else:
            logs = np.log(counts, out=np.full(counts.shape, ABSENT), where=counts > 0, dtype=float)
        return logs - self._flattening[members, rows] if self.adaptive else logs

    @cached_property
    def _flattening(self) -> Array:
        """(n_members, n_rows) the log factor, once for each Gaussian that it widens."""
        used = 1.0 * (self.precisions[:, 0] > 0)
        if not self.train.has_gaps:
            return used.sum(axis=1, keepdims=True) * self.log_factors
        return used @ ~np.isnan(self.columns.numbers(self.train.X)).T * self.log_factors

    def total_log_peaks(self, gaps: Array | None) -> Array:
        """(n_members, n_classes, n_queries or 1), over the columns that each query has.

        gaps : (n_queries, n_continuous), or None if the queries have none.
        """
        return self.log_peaks.sum(2, keepdims=True) if gaps is None else self.log_peaks @ ~gaps.T

    def offsets(self, gaps: Array | None) -> Array:
        """What turns log kernel sums into scores, (n_members, n_classes, n_queries or 1)."""
        return self.total_log_peaks(gaps) + self.log_shares[..., None]


def runs(numbers: Array) -> list[tuple[int, slice]]:
    """Each of some sorted whole numbers, with the slice that it fills."""
    first = int(numbers[0])
    edges = pairwise(numbers.searchsorted(np.arange(first, numbers[-1] + 2)).tolist())
    return [(number, slice(*ends)) for number, ends in enumerate(edges, first) if ends[0] < ends[1]]


def estimate(
    train: Train, counts: Array, columns: Columns, rule: str, multiplier: float
) -> dict[str, Array]:
    """The arrays of classical `Densities`."""
    totals = class_totals(train, counts)
    _, mean, spread = moments(columns, counts, slice(0, train.n_rows))
    mean, overall = mean[:, None], spread[:, None]
    size, spread, varies = totals[..., None], overall, overall > NO_SPREAD
    if rule != "overall" or train.has_gaps:
        classes = [moments(columns, counts, rows) for rows in train.class_slices]
        size, class_mean, class_spread = (np.stack(each, 1) for each in zip(*classes, strict=True))
    if rule != "overall":
        spread = np.where(class_spread > NO_SPREAD * overall, class_spread, overall)
    if rule == "silverman":
        X = columns.numbers(train.X)
        ranges = [quartile_range(X[rows], counts[:, rows]) for rows in train.class_slices]
        robust = np.stack(ranges, axis=1) / 1.34
        spread = np.where(robust > NO_SPREAD * overall, np.fmin(robust, spread), spread)
    widths = bandwidths(rule, size, spread, varies.sum(axis=2, keepdims=True))
    variances = np.square(min(multiplier, 1e50) * widths) + 1e-100  # so that no square overflows
    gap_means = gap_precisions = gap_levels = variances[..., :0]
    if train.has_gaps:
        gap_means = np.where(size > 0, class_mean, mean)
        gap_precisions = varies / (np.where(size > 0, class_spread, overall) ** 2 + variances)
        if columns.n_levels:
            gap_levels = np.log(columns.smoothed(_level_shares(train, counts, columns)) + LEAST)
    return {
        "counts": counts,
        "log_shares": log_priors(train, totals) - np.log(totals + LEAST),
        "precisions": varies / variances,
        "gap_means": gap_means,
        "gap_precisions": gap_precisions,
        "gap_levels": gap_levels,
        "log_factors": np.empty((len(counts), 0)),
    }


def _level_shares(train: Train, counts: Array, columns: Columns) -> Array:
    """(n_members, n_classes, n_levels). A class with no observed cell takes all rows' shares."""
    held = np.zeros((len(counts), train.n_classes, columns.n_levels))
    for label, rows in enumerate(train.class_slices):
        for tile in blocks_of(rows, CELLS_PER_TILE // max(len(counts), columns.n_levels)):
            held[:, label] += counts[:, tile].astype(float) @ columns.indicators(train.X[tile])

    def observed(held: Array) -> Array:
        return np.add.reduceat(held, columns.starts, axis=2).repeat(columns.sizes, axis=2)

    for stand_in in (held.sum(axis=1, keepdims=True), 1):
        held = np.where(observed(held) > 0, held, stand_in)
    return held / observed(held)
