"""The histogram classifier in plain NumPy. No library offers one, so this is the baseline."""

import numpy as np
from scipy.special import ndtri

from parens.data.record import Array
from scripts.peers.loops import Predict


def fit(X: Array, y: Array) -> Predict:
    n_bins, n_classes = max(2, round(1.5 * len(y) ** (1 / (X.shape[1] + 2)))), y.max() + 1
    edges = ndtri(np.arange(1, n_bins) / n_bins)
    centre = X.mean(axis=0)
    centred = X - centre
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(y))
    spread[spread == 0] = np.inf
    # A cell's key is its bins as the digits of a number, which wraps round to a hash.
    places = 1_000_003 ** np.arange(X.shape[1])
    occupied, cells = np.unique(edges.searchsorted(centred / spread) @ places, return_inverse=True)
    tallies = np.bincount(cells * n_classes + y, minlength=len(occupied) * n_classes)
    labels, commonest = tallies.reshape(-1, n_classes).argmax(axis=1), np.bincount(y).argmax()

    def predict(queries: Array) -> Array:
        keys = edges.searchsorted((queries - centre) / spread) @ places
        found = occupied[:-1].searchsorted(keys)
        return np.where(occupied[found] == keys, labels[found], commonest)

    return predict
