"""Nearest neighbours from scikit-learn, its Intel extension or FAISS, on standardised columns."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from parens.data.record import Array
from scripts.peers.loops import Predict
from scripts.peers.peer import Peer

K = 5
Search = Callable[[Array, int], tuple[Array, Array]]


def scikit(library: str, X: Array, y: Array) -> Predict:
    return import_module(library).KNeighborsClassifier(K).fit(X, y).predict


def faiss_index(X: Array) -> Search:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index.search


def faiss_direct(X: Array) -> Search:
    """No index is built, which is quicker for a member that is asked once."""
    import faiss

    return lambda queries, k: faiss.knn(queries, X, k)


def voting(searcher: Callable[[Array], Search], X: Array, y: Array) -> Predict:
    search, n_classes = searcher(X), y.max() + 1
    return lambda queries: plurality(y[search(queries, K)[1]], n_classes)


def plurality(classes: Array, n_classes: int) -> Array:
    """The commonest class in each row of `classes`, (n_queries, k)."""
    cells = classes + np.arange(0, len(classes) * n_classes, n_classes)[:, None]
    votes = np.bincount(cells.ravel(), minlength=len(classes) * n_classes)
    return votes.reshape(-1, n_classes).argmax(axis=1)


def density(searcher: Callable[[Array], Search], X: Array, y: Array) -> Predict:
    """The k-NN density classifier. No library has one: the baseline is a search per class."""
    sizes = np.bincount(y)
    labels = np.flatnonzero(sizes)
    ks = np.minimum(K, sizes[labels])
    searches = [(searcher(X[y == label]), int(k)) for label, k in zip(labels, ks, strict=True)]
    log_ks, half_dimension = np.log(ks)[:, None], X.shape[1] / 2

    def predict(queries: Array) -> Array:
        squares = np.array([search(queries, k)[0][:, -1] for search, k in searches])
        return labels[(log_ks - half_dimension * np.log(np.maximum(squares, 1e-12))).argmax(axis=0)]

    return predict


def forward_selected(X: Array, y: Array) -> Predict:
    """k-NN on the features that scikit-learn's selector adds while 10-fold accuracy rises."""
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.neighbors import KNeighborsClassifier

    selector = SequentialFeatureSelector(KNeighborsClassifier(K), tol=1e-9, cv=10).fit(X, y)
    predict = scikit("sklearn.neighbors", selector.transform(X), y)
    return lambda queries: predict(selector.transform(queries))


SEARCHERS = (faiss_direct, faiss_index)
KNN = [
    *(Peer(partial(voting, searcher), "faiss", "f4") for searcher in SEARCHERS),
    *(
        Peer(partial(scikit, f"{name}.neighbors"), f"{name}.neighbors", "f8")
        for name in ("sklearn", "sklearnex")
    ),
]
DENSITY = [Peer(partial(density, searcher), "faiss", "f4") for searcher in SEARCHERS]
