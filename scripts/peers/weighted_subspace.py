"""ADAMENN's search, and Weight sampling. No library offers them, so these are the baselines.

They cover the searches alone: each query's feature weights are given, here as equal ones.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from scripts.peers.loops import Member
from scripts.peers.neighbours import K, plurality

PAIRS_PER_TILE = 2**18


def fit(X: Array, y: Array) -> Callable[..., Array]:
    """With `noise`, (n_features,), a query keeps half of the features, drawn by their weights."""
    row_terms, half, n_classes = np.c_[X**2, -2 * X].T, max(1, X.shape[1] // 2), y.max() + 1

    def predict(queries: Array, noise: Array | None = None) -> Array:
        labels = np.empty(len(queries), int)
        for tile in blocks(len(queries), PAIRS_PER_TILE // max(X.shape)):
            weights = np.full_like(queries[tile], 1 / X.shape[1])
            if noise is not None:
                keys = np.log(weights) + noise
                weights *= keys >= np.partition(keys, -half, axis=1)[:, [-half]]
            distances = np.hstack([weights, weights * queries[tile]]) @ row_terms
            labels[tile] = plurality(y[np.argpartition(distances, K - 1)[:, :K]], n_classes)
        return labels

    return predict


def loop(
    fit: Callable[..., Callable[..., Array]],
    X: Array,
    y: Array,
    n_members: int,
    known: Array | None,
) -> Iterator[Member]:
    predict = fit(X, y)
    for noise in np.random.default_rng(0).gumbel(size=(n_members, X.shape[1])).astype("f4"):
        yield 1, partial(predict, noise=noise)
