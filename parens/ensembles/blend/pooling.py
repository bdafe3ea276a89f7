"""Log-linear pooling: probabilities are the softmax of a weighted sum of the components' scores."""

from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.learners.scores import posteriors

USUAL_TOTAL = 4.0
LEAST_WEIGHT = 1e-6
# The precisions of normal priors.
EVEN_WEIGHTS, NEAR_USUAL_TOTAL, SMALL_OFFSETS = 1.0, 0.01, 10.0


class Pooling(NamedTuple):
    """weights : (n_components,) positive. offsets : (n_classes,). loss : the penalised log loss."""

    weights: Array
    offsets: Array
    loss: float


def pool(scores: Array, y: Array, row_weights: Array) -> Pooling:
    """The best pooling of held-out scores, (n_components, n_rows, n_classes).

    The priors keep the weights of a small table nearly equal, and leave their total, which
    calibrates the probabilities, almost free. The problem is convex.
    """
    from scipy.optimize import minimize

    n_components, n_rows, n_classes = scores.shape
    # With the rows last, sums over a few classes are much faster.
    flat, truths = scores.mT.reshape(n_components, -1), (y, np.arange(n_rows))

    def loss_and_slopes(values: Array) -> tuple[float, Array]:
        weights, offsets = values[:n_components], values[n_components:]
        errors = posteriors((weights @ flat).reshape(n_classes, n_rows).T + offsets).T
        loss = -float(row_weights @ np.log(errors[truths] + 1e-300))
        errors[truths] -= 1
        errors *= row_weights
        uneven, excess = weights - weights.mean(), weights.sum() - USUAL_TOTAL
        loss += (EVEN_WEIGHTS * uneven @ uneven + NEAR_USUAL_TOTAL * excess**2) / 2
        loss += SMALL_OFFSETS * offsets @ offsets / 2
        along_weights = flat @ errors.ravel() + EVEN_WEIGHTS * uneven + NEAR_USUAL_TOTAL * excess
        return loss, np.concatenate([along_weights, errors.sum(axis=1) + SMALL_OFFSETS * offsets])

    start = np.r_[np.full(n_components, USUAL_TOTAL / n_components), np.zeros(n_classes)]
    bounds = [(LEAST_WEIGHT, np.inf)] * n_components + [(-np.inf, np.inf)] * n_classes
    options = {"ftol": 1e-15, "gtol": 1e-7, "maxcor": 30}
    best = minimize(loss_and_slopes, start, jac=True, bounds=bounds, options=options)
    return Pooling(best.x[:n_components], best.x[n_components:], best.fun)
