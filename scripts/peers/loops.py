"""Ensembles as plain loops that refit every member, and yield its vote and its predictor."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from parens.data.record import Array

Predict = Callable[[Array], Array]
Fit = Callable[[Array, Array], Predict]
Member = tuple[float, Predict]
Loop = Callable[[Fit, Array, Array, int, Array | None], Iterator[Member]]
"""Takes the learner, X, y, the number of members, and the queries if they are known already."""


def vote(members: Iterable[Member], n_classes: int, queries: Array) -> Array:
    points, each = np.zeros((len(queries), n_classes)), np.arange(len(queries))
    for weight, predict in members:
        points[each, predict(queries)] += weight
    return points.argmax(axis=1)


def bag(fit: Fit, X: Array, y: Array, n_members: int, known: Array | None) -> Iterator[Member]:
    generator = np.random.default_rng(0)
    for _ in range(n_members):
        rows = generator.integers(len(y), size=len(y))
        yield 1, fit(X[rows], y[rows])


def boost(fit: Fit, X: Array, y: Array, n_members: int, known: Array | None) -> Iterator[Member]:
    """AdaBoost.M1 by resampling, with restarts. If no round is kept, the last stands alone."""
    generator = np.random.default_rng(0)
    weights = uniform = np.full(len(y), 1 / len(y))
    asked = X if known is None else np.concatenate([X, known])  # one call answers both
    any_kept = False
    for index in range(n_members):
        rows = generator.choice(len(y), size=len(y), p=weights)
        predict = fit(X[rows], y[rows])
        labels = predict(asked)
        if known is not None:
            predict = partial(_answered, labels[len(y) :])
        wrong = labels[: len(y)] != y
        error = weights[wrong].sum()
        if 0 < error < 0.5:
            yield np.log((1 - error) / error), predict
            weights, any_kept = weights / np.where(wrong, error, 1 - error), True
            weights /= weights.sum()
        elif any_kept or index < n_members - 1:
            weights = uniform
        else:
            yield 1, predict


def random_subspaces(
    fit: Fit, X: Array, y: Array, n_members: int, known: Array | None
) -> Iterator[Member]:
    """Each member sees a random half of the features."""
    generator = np.random.default_rng(0)
    for _ in range(n_members):
        features = generator.permutation(X.shape[1])[: max(1, X.shape[1] // 2)]
        yield 1, partial(_on_features, fit(X.take(features, axis=1), y), features)


def _answered(labels: Array, queries: Array) -> Array:
    return labels


def _on_features(predict: Predict, features: Array, queries: Array) -> Array:
    return predict(queries.take(features, axis=1))
