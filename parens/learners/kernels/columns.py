"""The continuous and the discrete columns of a table, and the kernels of the discrete ones."""

from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.train import Train

CELLS_KEPT = 2**21


class Columns:
    """How the columns of one Train are read. The levels of all discrete columns share one axis."""

    def __init__(self, train: Train, smoothing: float) -> None:
        self.X, self.has_gaps, self.smoothing = train.X, train.has_gaps, smoothing
        self.continuous = (train.n_levels == 0).nonzero()[0]
        self.discrete = train.n_levels.nonzero()[0]
        self.sizes, self.ordinal = train.n_levels[self.discrete], train.ordinal[self.discrete]
        self.n_levels, n_continuous = sum(self.sizes.tolist()), len(self.continuous)
        self.gaussian_width = 3 * n_continuous if self.has_gaps else 2 * n_continuous + 1
        self.width = self.gaussian_width + self.n_levels + self.has_gaps * train.n_features
        self._kept = self._expanded(self.X) if train.n_rows * self.width <= CELLS_KEPT else None

    @staticmethod
    def of(train: Train, smoothing: float) -> "Columns":
        return train.shared((Columns, smoothing), lambda: Columns(train, smoothing))

    def numbers(self, rows: Array) -> Array:
        """The continuous columns of prepared rows."""
        return rows.take(self.continuous, axis=-1) if self.n_levels else rows

    def expand(self, rows: Array | slice, centre: Array | None = None) -> Array:
        """All that a kernel or a moment is linear in, for these training rows, (n_rows, width).

        First comes the Gaussian part: the first, second and zeroth powers of the continuous
        columns, with zeros at gaps. Then come the `log_kernels`, and flags for the gaps. A table
        without gaps has no flags, and one column of zeroth powers.
        """
        if self._kept is None or centre is not None:
            return self._expanded(self.X[rows], centre)
        return self._kept[rows]

    def _expanded(self, X: Array, centre: Array | None = None) -> Array:
        table, n_continuous = np.empty((len(X), self.width)), len(self.continuous)
        numbers = self.numbers(X) if centre is None else self.numbers(X) - centre
        observed: Array | int = 1
        if self.has_gaps:
            observed = ~np.isnan(numbers)
            numbers = np.where(observed, numbers, 0)
            table[:, -X.shape[1] :] = np.isnan(X)
        table[:, :n_continuous] = numbers
        np.square(numbers, out=table[:, n_continuous : 2 * n_continuous])
        table[:, 2 * n_continuous : self.gaussian_width] = observed
        if self.n_levels:
            table[:, self.gaussian_width :][:, : self.n_levels] = self.log_kernels(X)
        return table

    def gaps(self, rows: Array) -> Array | None:
        """Where the continuous columns have gaps, or None if nowhere."""
        gaps = np.isnan(self.numbers(rows))
        return gaps if np.count_nonzero(gaps) else None

    @cached_property
    def owner(self) -> Array:
        """(n_levels,) the table's column that each level belongs to."""
        return self.discrete.repeat(self.sizes)

    @cached_property
    def starts(self) -> Array:
        """(n_discrete,) where each column's levels begin."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def codes(self) -> Array:
        """(n_levels,) each level's code in its column."""
        return np.arange(self.n_levels) - self.starts.repeat(self.sizes)

    def indicators(self, rows: Array) -> Array:
        """Which levels the rows hold, (..., n_levels). A gap or an unseen level holds none."""
        return rows.take(self.owner, axis=-1) == self.codes

    def log_kernels(self, rows: Array) -> Array:
        """Log probability of each level under each row's kernels, (..., n_levels); 0 at gaps."""
        reach, log_ratios, log_peaks = self._decay
        held = rows.take(self.owner, axis=-1)
        own = np.fmax(rows.take(self.discrete, axis=-1), 0).astype(np.intp) + self.starts
        steps = np.minimum(np.abs(held - self.codes), reach)
        logs = steps * log_ratios + log_peaks[own].repeat(self.sizes, axis=-1)
        return np.fmin(logs, 0, out=logs)

    def smoothed(self, shares: Array) -> Array:
        """The mean kernel of rows that hold the levels in these shares, (..., n_levels)."""
        smoothed = (1 - self.smoothing) * shares + self.smoothing / self.sizes.repeat(self.sizes)
        for start, size in zip(self.starts[self.ordinal], self.sizes[self.ordinal], strict=True):
            levels = slice(start, start + size)
            smoothed[..., levels] = shares[..., levels] @ self._ordinal_kernel(size)
        return smoothed

    def _ordinal_kernel(self, size: int) -> Array:
        kernel = self.smoothing ** np.abs(np.arange(size) - np.arange(size)[:, None])
        return kernel / kernel.sum(axis=1, keepdims=True)

    @cached_property
    def _decay(self) -> tuple[Array, Array, Array]:
        """Both kinds of kernel fall from a peak by a fixed ratio a step. Nominal levels are all one
        step apart. Returns the most steps, the log ratio and the log peak, each (n_levels,)."""
        sizes, ordinal = self.sizes.repeat(self.sizes), self.ordinal.repeat(self.sizes)
        peaks = 1 - self.smoothing * (sizes - 1) / sizes
        ratios = np.where(ordinal, self.smoothing, self.smoothing / sizes / peaks)
        for start, size in zip(self.starts[self.ordinal], self.sizes[self.ordinal], strict=True):
            peaks[start : start + size] = self._ordinal_kernel(size).diagonal()
        return np.where(ordinal, sizes, 1), np.log(ratios), np.log(peaks)
