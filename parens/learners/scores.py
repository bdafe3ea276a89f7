"""From class scores to priors, posteriors and labels."""

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train

TIE = 1e-9
"""Scores this close are tied, and so are distances that are this close relatively."""


def class_max(values: Array) -> Array:
    """The greatest along the last axis, which is kept. NumPy is slow along a short one."""
    if values.shape[-1] > 32:
        return values.max(axis=-1, keepdims=True)
    by_class = values.reshape(-1, values.shape[-1]).T.copy()
    return np.maximum.reduce(by_class).reshape(*values.shape[:-1], 1)


def class_sum(values: Array) -> Array:
    """The sum along the last axis, which is kept."""
    return np.einsum("...j->...", values)[..., None]


def best_class(scores: Array) -> Array:
    """The winner along the last axis. Classes are numbered in tie order, so the first tied wins."""
    return (scores >= class_max(scores) - TIE).argmax(axis=-1)


def posteriors(log_scores: Array) -> Array:
    """Normalise log scores along the last axis."""
    shares = np.exp(log_scores - class_max(log_scores))
    shares /= class_sum(shares)
    return shares


def class_totals(train: Train, counts: Array) -> Array:
    """Each member's number of rows in each class, (n_members, n_classes)."""
    starts = train.class_starts
    filled = starts[:-1] < starts[1:]
    totals = np.zeros((len(counts), train.n_classes))
    for block in blocks(len(counts), 2**18 // train.n_rows):  # reduceat copies its input as floats
        totals[block, filled] = np.add.reduceat(counts[block], starts[:-1][filled], 1, float)
    return totals


def log_priors(train: Train, totals: Array) -> Array:
    """Log priors from class totals, (n_members, n_classes); -inf for a class that is absent."""
    shares = totals if train.priors is None else train.priors * (totals > 0)
    with np.errstate(divide="ignore"):
        return np.log(shares / shares.sum(axis=1, keepdims=True))
