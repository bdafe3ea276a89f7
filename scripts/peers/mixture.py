"""Mixture discriminant analysis: R's `mda`, and a NumPy baseline for the tables that it refuses.

R runs in one process of its own and keeps the fitted models. `r_clock` counts only its time inside
`mda` and `predict`, without start-up, moving data or dropping columns.
"""

import atexit
import subprocess
from functools import cache
from itertools import count
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from parens.data.record import Array
from scripts.peers.loops import Predict

N_SUBCLASSES, N_ITERATIONS = 3, 5
_slots: WeakValueDictionary[int, Predict] = WeakValueDictionary()  # R's models that are in use
_spent = 0.0


class Refused(Exception):
    """R's mda stopped with an error."""


def r_clock() -> float:
    return _spent


def mda(X: Array, y: Array) -> Predict:
    if X.shape[1] >= len(X):
        raise Refused
    # It refuses constant and collinear columns, such as each nominal column's last indicator.
    kept = np.abs(np.linalg.qr(X - X.mean(axis=0), "r").diagonal()) > 1e-8
    X = X[:, kept]
    # R's k-means stops with an error unless it has more distinct rows than centres.
    distinct = [len(np.unique(X[y == label], axis=0)) for label in np.unique(y)]
    subclasses = np.clip(np.array(distinct) - 1, 1, N_SUBCLASSES)
    slot = next(slot for slot in count(1) if slot not in _slots)
    _ask([slot, *X.shape, len(distinct)], X, y, subclasses)

    def predict(queries: Array) -> Array:
        return _ask([slot, len(queries), kept.sum(), 0], queries[:, kept])

    _slots[slot] = predict
    return predict


@cache
def _r() -> subprocess.Popen[bytes]:
    command = ["Rscript", str(Path(__file__).with_suffix(".R"))]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(process.communicate)
    return process


def _ask(*arrays: Array | list[int]) -> Array:
    global _spent
    r = _r()
    assert r.stdin and r.stdout
    r.stdin.write(b"".join(np.asarray(array, float).tobytes() for array in arrays))
    r.stdin.flush()
    seconds, *labels = r.stdout.readline().split()
    if seconds == b"error":
        raise Refused
    _spent += float(seconds)
    return np.array(labels, int)


def plain_em(X: Array, y: Array) -> Predict:
    """The same EM on standardised columns. On a wide table the covariance is diagonal."""
    by_class = [X[y == label] for label in np.unique(y)]
    shares = [_k_means(rows) for rows in by_class]
    is_wide = X.shape[1] >= len(X)
    scatter = np.einsum("ij,ij->j", X, X) if is_wide else X.T @ X
    owners = np.repeat(np.unique(y), [share.shape[1] for share in shares])
    for iteration in range(N_ITERATIONS + 1):
        sizes = np.concatenate([share.sum(axis=0) for share in shares]) + 1e-12
        sums = np.vstack([share.T @ rows for share, rows in zip(shares, by_class, strict=True)])
        means = sums / sizes[:, None]
        if is_wide:
            slopes = means / ((scatter - (sums * means).sum(axis=0)) / len(X) + 1e-6)
        else:
            covariance = (scatter - sums.T @ means) / len(X) + 1e-6 * np.eye(len(scatter))
            slopes = np.linalg.solve(covariance, means.T).T
        offsets = np.log(sizes) - (slopes * means).sum(axis=1) / 2
        if iteration < N_ITERATIONS:
            shares = [
                _softmax(rows @ slopes[own].T + offsets[own])
                for rows, own in zip(by_class, owners == np.unique(y)[:, None], strict=True)
            ]
    membership = np.eye(y.max() + 1)[owners]
    return lambda queries: (_softmax(queries @ slopes.T + offsets) @ membership).argmax(axis=1)


def _k_means(rows: Array) -> Array:
    """Each row's subclass as indicators, after two passes from the first rows."""
    centres = rows[:N_SUBCLASSES]
    for _ in range(2):
        nearest = (rows @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        shares = np.eye(len(centres))[nearest]
        centres = shares.T @ rows / np.maximum(shares.sum(axis=0), 1)[:, None]
    return shares


def _softmax(scores: Array) -> Array:
    terms = np.exp(scores - scores.max(axis=1, keepdims=True))
    return terms / terms.sum(axis=1, keepdims=True)
