"""One set of kernels that lies above, or below, those of every member in a block.

Members differ in their counts, and only a little in their bandwidths. So the kernels at the widest
and at the narrowest bandwidths, computed once and weighted by each member's counts, bracket every
member's sum.
"""

from functools import cached_property, reduce
from operator import iadd

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.kernels.densities import Densities

ROUNDING = 2.0**-24
LONGEST_SUM = 512
"""Rounding grows with the length of a sum, so a wider product is added up in parts."""

SPARE_ROW = 0
"""Of `Features.values`. Before each product, it is given the queries' squares for that group."""

LOG2_E = float(np.log2(np.e))


class Features:
    """The queries' side of the product that gives log kernels, in bits.

    values : (width, n_queries) float32.
    squares : (n_continuous, n_queries) with zeros at gaps.
    error : the most that rounding changes a product, as a share of its terms' absolute sum.
    """

    def __init__(self, fit: Densities, queries: Array) -> None:
        columns = fit.columns
        self.queries, self.gaps = queries, columns.gaps(queries)
        x = columns.numbers(queries).T
        if self.gaps is not None:
            x = np.where(self.gaps.T, 0, x)
        self.squares = np.square(x, order="C") * LOG2_E
        parts = [np.ones((2, len(queries))), x]
        if fit.train.has_gaps:
            parts.append(x * x)
        if columns.n_levels:
            parts.append(columns.indicators(queries).T)
        if self.gaps is not None:
            parts.append(self.gaps.T)
        self.values = np.empty((sum(map(len, parts)), len(queries)), np.float32)
        np.concatenate(parts, out=self.values)
        self.values *= LOG2_E
        width = len(self.values)
        self.error = (min(width, LONGEST_SUM) + width // LONGEST_SUM + 8) * ROUNDING


def product(coefficients: Array, values: Array) -> Array:
    """Log kernels in bits, (n_kernels, n_queries)."""
    if len(values) <= LONGEST_SUM:
        return coefficients @ values
    parts = blocks(len(values), LONGEST_SUM)
    return reduce(iadd, (coefficients[:, part] @ values[part] for part in parts))


class Envelope:
    """The upper (`side` 1) or lower (`side` -1) envelope of the members' kernels.

    Side 0 leaves each member its own kernels. Arrays by class then run over members, then classes.

    most_narrowing : the most by which an adaptive factor scales a squared distance.
    most_rise : the most by which it raises a log kernel's peak.
    most_lift : a bound on what the queries' gaps give back of the peaks that it lowers.
    """

    def __init__(self, fit: Densities, side: int) -> None:
        self.fit, self.side = fit, side
        self.precisions = self._extreme(fit.precisions, -1)
        self.most_narrowing, self.most_lift, self.most_rise = 1.0, 0.0, 0.0
        if fit.adaptive:
            least, n_columns = float(fit.log_factors.min()), self.precisions.shape[1]
            self.most_narrowing, self.most_rise = float(np.exp(-2 * least)), -n_columns * least
            self.most_lift = 2 * n_columns * float(fit.log_factors.max())

    def _extreme(self, values: Array, way: int) -> Array:
        """Over the members, of values that raise (`way` 1) or lower (`way` -1) a kernel."""
        if not self.side:
            return values.reshape(self.fit.log_shares.size, values.shape[2])
        return values.max(axis=0) if way == self.side else values.min(axis=0)

    @cached_property
    def marginals(self) -> tuple[Array, Array, Array]:
        """Mean, precision and log height of a Gaussian beyond all members' marginals."""
        fit, precisions = self.fit, self._extreme(self.fit.gap_precisions, -1)
        if not self.side:
            return self._extreme(fit.gap_means, 1), precisions, self._extreme(fit.gap_heights, 1)
        means = fit.gap_means.mean(axis=0)
        # Parabolas of unequal curvature differ by a bounded amount, wherever their peaks are.
        precisions = precisions * (1 - self.side / 16)
        excess = fit.gap_precisions - precisions
        pull = precisions * fit.gap_precisions / np.where(excess == 0, 1, excess)
        heights = fit.gap_heights + pull * np.square(fit.gap_means - means) / 2
        return means, precisions, self._extreme(heights, 1)

    def cancelled(self, squares: Array, gaps: Array | None, error: float) -> Array:
        """A bound on all that cancels in a product, (n_classes, n_queries), from the queries'
        squares in bandwidths. It holds for rows that are close to the query."""
        if gaps is not None:
            squares = squares + self._largest_constants @ gaps.T
        return 6 * error * self.most_narrowing * squares

    @cached_property
    def _largest_constants(self) -> Array:
        """(n_classes, n_continuous) the most that a column adds to a row's constant, unsigned."""
        train, columns = self.fit.train, self.fit.columns
        ends = train.shared(Envelope, lambda: [np.fmin.reduce(train.X), np.fmax.reduce(train.X)])
        constants = self.precisions * columns.numbers(np.nan_to_num(np.square(ends)).max(axis=0))
        return constants + np.abs(self.marginals[2]) if train.has_gaps else constants

    def coefficients(self, rows: Array, groups: Array, heights: Array, features: Features) -> Array:
        """The rows' side of the product, (n_rows, width) float32, for kernels of these log heights.

        `groups` index the arrays by class. Unless training rows have gaps, a query's squares enter
        as one number for each group, in the features' spare row. Squares are shrunk by the error of
        the product, so that their cancellation can only raise a kernel.
        """
        fit, half = self.fit, 0.5 - features.error
        centres = fit.columns.numbers(fit.train.X.take(rows, axis=0))
        precisions = self.precisions.take(groups, axis=0)
        narrowing, lifts = self._adaptation(rows, groups) if fit.adaptive else (1.0, 0.0)
        if fit.adaptive:
            precisions *= narrowing
        if fit.train.has_gaps:
            gaps = np.flatnonzero(np.isnan(centres))
            row, column = np.divmod(gaps, centres.shape[1])
            cells = groups[row] * centres.shape[1] + column
            means, gap_precisions, gap_heights = (each.take(cells) for each in self.marginals)
            margins, lifts = features.error * np.abs(gap_heights), np.zeros(centres.shape) + lifts
            centres.put(gaps, means)
            precisions.put(gaps, gap_precisions)
            lifts.put(gaps, margins - gap_heights)
            heights = heights + np.bincount(row, margins + gap_heights, len(rows))
        parts = [-half * precisions] if fit.train.has_gaps else []
        pulls = np.multiply(precisions, centres, out=precisions)
        if fit.columns.n_levels:
            parts.append(self._log_levels(rows, groups))
        if features.gaps is not None:  # a query's gap takes back its column's part of the constant
            parts.append(lifts + (1 - half) * pulls * centres)
        table = np.empty((len(rows), len(features.values)), np.float32)
        table[:, :1] = 0 if fit.train.has_gaps else -half * narrowing
        table[:, 1] = heights - half * np.vecdot(pulls, centres)
        np.concatenate([pulls, *parts], axis=1, out=table[:, 2:])
        return table

    def _adaptation(self, rows: Array, groups: Array) -> tuple[Array, Array]:
        """1 / factor^2, (n_rows, 1), and the log factor in each column that it widens."""
        fit, used = self.fit, self.fit.precisions[:, 0] > 0
        if self.side:
            log_factors = fit.log_factors.take(rows, axis=1)
            log_factors[fit.counts.take(rows, axis=1) == 0] = -self.side * np.inf
            lifts = extreme = self._extreme(log_factors, 1)[:, None]
            if not used.all():
                lifts = self._extreme(extreme * np.stack([[used.all(0)], [used.any(0)]]), 1)
        else:
            members = groups // fit.train.n_classes
            extreme = fit.log_factors.take(members * fit.train.n_rows + rows)[:, None]
            lifts = extreme if used.all() else extreme * used[members]
        return np.exp(-2 * extreme), lifts

    def _log_levels(self, rows: Array, groups: Array) -> Array:
        columns = self.fit.columns
        rest = columns.expand(rows)[:, columns.gaussian_width :]
        log_kernels, gaps = rest[:, : columns.n_levels], rest[:, columns.n_levels :]
        if columns.has_gaps:
            log_shares = self._extreme(self.fit.gap_levels, 1).take(groups, axis=0)
            return log_kernels + gaps.take(columns.owner, axis=1) * log_shares
        return log_kernels
