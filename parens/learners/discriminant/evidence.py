"""Bandwidths and noise for a kernel discriminant, from its likelihood as a Gaussian process."""

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.discriminant.ridge import (
    KernelDiscriminant,
    matern,
    squared_distances,
    targets,
)

ROWS_PER_STEP = 320
LEAST_NOISE = 0.01
REACH = 7.0
"""The first stride times the number of steps, in logs."""


def tune(
    train: Train, generator: np.random.Generator, per_column: bool
) -> tuple[KernelDiscriminant, Array]:
    """The discriminant, and the factor, (n_features,), by which to multiply each coordinate.

    Coordinates with the same `train.columns` share a factor. With `per_column`, the columns' log
    squared factors have a unit normal prior about their common level; without it they are equal.

    The ascent is Adam's, each step on a fresh batch of rows. A fixed number of smooth steps bounds
    the cost, and lets no rounding error change the path.
    """
    _, column = np.unique(train.columns, return_inverse=True)
    # Logs of the noise, the group effect, the common level, and each column's departure from it.
    logs = np.zeros(column.max() + 4)
    logs[:3] = np.log([0.2, 0.2, 0.75 / (len(logs) - 3)])
    mean, mean_square = np.zeros((2, len(logs)))

    def settings() -> tuple[KernelDiscriminant, Array]:
        noise, group_effect = np.exp(logs[:2]).tolist()
        factors = np.exp((logs[2] + logs[3:]) / 2)[column]
        return KernelDiscriminant(noise + LEAST_NOISE, group_effect), factors

    n_steps = 20 if per_column else 10
    for step in range(n_steps):
        batch = train.take(np.sort(generator.permutation(train.n_rows)[:ROWS_PER_STEP]))
        discriminant, factors = settings()
        np.multiply(batch.X, factors, out=batch.X)
        slopes = evidence_slopes(discriminant, batch)
        slopes *= (train.n_classes - 1) ** 0.5 * train.n_rows / batch.n_rows
        departures = np.bincount(column, slopes[2:]) - logs[3:]
        gradient = np.r_[slopes[:2], slopes[2:].sum(), departures * per_column]
        mean += 0.4 / (1 - 0.6 ** (step + 1)) * (gradient - mean)
        mean_square += 0.1 / (1 - 0.9 ** (step + 1)) * (gradient**2 - mean_square)
        stride = REACH / n_steps * min(1, 2 - 2 * step / n_steps)
        logs += stride * mean / (np.sqrt(mean_square) + 0.5)
    return settings()


def evidence_slopes(discriminant: KernelDiscriminant, train: Train) -> Array:
    """Slopes of the log likelihood per class, at its best overall variance, (2 + n_features,).

    They are taken along the logs of the noise, the group effect and each squared coordinate.
    """
    from scipy.linalg.blas import dsyrk, dtrmm
    from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

    points, truths = train.X, targets(train)
    kernel, decay = matern(squared_distances(points, points))
    covariance = discriminant.covariance(kernel, train, np.arange(train.n_rows))
    factor, _ = dpotrf(covariance.T, lower=True, overwrite_a=True)
    coefficients, _ = dpotrs(factor, truths, lower=True)
    inverse, _ = dpotri(factor, lower=True, overwrite_c=True)
    variance = np.vdot(coefficients, truths) / train.n_rows + 1e-300  # 0 with a single class
    # The slope along each pair of rows' covariance, and twice that along a row's variance.
    # It is a lower triangle, with zeros above.
    cells = dsyrk(1 / variance, coefficients, -1.0, inverse, lower=True, overwrite_c=True)

    noise = discriminant.noise * (cells.diagonal() / train.weights).sum() / 2
    group = 0.0
    if train.groups is not None:
        within = cells[train.groups[:, None] == train.groups].sum() - cells.trace() / 2
        group = discriminant.group_effect * within
    # A pair's kernel has the slope -decay (x - z)^2 / 2, whose squares gather on the diagonal.
    cells *= decay.T
    cells[np.diag_indices(train.n_rows)] -= (cells.sum(axis=0) + cells.sum(axis=1)) / 2
    pulls = dtrmm(1.0, cells, points.T, side=1, lower=True)
    return np.r_[noise, group, np.einsum("ji,ij->j", pulls, points)]
