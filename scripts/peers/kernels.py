"""The kernel classifiers from SciPy's `cdist` and `logsumexp`, with the overall bandwidth."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from parens.data.record import Array
from parens.data.tiles import blocks
from scripts.peers.loops import Predict

PAIRS_PER_TILE = 2**17  # faster than one large matrix, which leaves the cache


def fit(X: Array, y: Array, adaptive: bool = False) -> Predict:
    varying = np.ptp(X, axis=0) > 0
    X = X[:, varying]
    spread, n_features, n_classes = X.std(axis=0, ddof=1), X.shape[1], y.max() + 1
    classes = []
    for label in np.unique(y):
        rows = X[y == label]
        width = spread * (4 / ((n_features + 2) * len(rows))) ** (1 / (n_features + 4))
        rows = rows / width
        slopes, offsets = -0.5, None
        if adaptive:
            log_pilot = log_kernel_sums(rows, rows, slopes, offsets)
            log_factors = (log_pilot.mean() - log_pilot) / 2
            slopes, offsets = -0.5 * np.exp(-2 * log_factors), n_features * log_factors
        classes.append((label, width, np.log(width).sum(), (rows, slopes, offsets)))

    def predict(queries: Array) -> Array:
        queries = queries[:, varying]
        scores = np.full((len(queries), n_classes), -np.inf)
        for label, width, log_volume, kernels in classes:
            # The prior's number of rows cancels the density's.
            scores[:, label] = log_kernel_sums(queries / width, *kernels) - log_volume
        return scores.argmax(axis=1)

    return predict


def log_kernel_sums(
    queries: Array, rows: Array, slopes: Array | float, offsets: Array | None
) -> Array:
    sums = np.empty(len(queries))
    for tile in blocks(len(queries), PAIRS_PER_TILE // len(rows)):
        terms = cdist(queries[tile], rows, "sqeuclidean")
        terms *= slopes
        if offsets is not None:
            terms -= offsets
        sums[tile] = logsumexp(terms, axis=1)
    return sums
