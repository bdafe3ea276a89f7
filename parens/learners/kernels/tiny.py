"""A tiny table of numbers, on which the number of NumPy calls is all that counts.

Kernels come straight from the rows' squared differences, which all rounds of boosting share.
"""

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.kernels.densities import Densities
from parens.learners.kernels.exact import LEAST_EXPONENT
from parens.learners.scores import best_class

MOST_CELLS = 3 * 2**18


def suits(fit: Densities) -> bool:
    n_rows, n_features = fit.train.X.shape
    few_cells = len(fit) * n_rows**2 * (n_features + 8) <= MOST_CELLS
    return few_cells and not fit.columns.has_gaps and not fit.columns.n_levels


def training_labels(fit: Densities, rows: slice) -> Array:
    """(n_members, n_queries)."""
    terms = _log_kernels(fit, rows)
    if fit.adaptive:
        terms *= np.exp(-2 * fit.log_factors[..., None])
    log_weights = fit.log_weights(slice(None), slice(None))
    terms += log_weights[..., None] + fit.offsets(None).take(fit.train.y, axis=1)
    terms -= np.maximum.reduce(terms, axis=1, keepdims=True)
    return best_class(_class_sums(fit.train, terms).mT)


def pilot(fit: Densities) -> Array:
    """The classical kernel sum of each row's class at that row, (n_members, n_rows)."""
    terms = _log_kernels(fit, slice(None)) + fit.log_weights(slice(None), slice(None))[..., None]
    return _class_sums(fit.train, terms)[:, fit.train.y, np.arange(fit.train.n_rows)]


def _log_kernels(fit: Densities, rows: slice) -> Array:
    """Of the classical estimate at these training rows, (n_members, n_rows, n_queries)."""
    X, key = fit.train.X, (_log_kernels, *rows.indices(fit.train.n_rows))
    halves = fit.train.shared(key, lambda: np.square(X[:, :, None] - X[rows].T, order="C") / -2)
    return (fit.precisions.take(fit.train.y, axis=1)[:, :, None] @ halves)[:, :, 0]


def _class_sums(train: Train, terms: Array) -> Array:
    """(n_members, n_classes, n_queries), overwriting the log kernels."""
    in_class = train.shared(_class_sums, lambda: np.eye(train.n_classes)[:, train.y])
    return in_class @ np.exp(np.maximum(terms, LEAST_EXPONENT, out=terms), out=terms)
