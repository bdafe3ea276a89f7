"""A k-d tree for each member that keeps a few numeric features of a tall table, at weight 1."""

from collections import Counter
from typing import Any

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.neighbours.metric import SQUARED_TIE, Metric
from parens.learners.weighted.searches import Searches

LEAST_ROWS = 512  # doubled for each feature
MOST_FEATURES = 3
ROWS_PER_QUERY = 8  # a tree is built once its member has been asked enough to have paid for it
MOST_ROWS_IN_TREES = 2**20
MOST_SHARE_UNSURE = 0.25


def by_trees(searches: Searches) -> tuple[Array, Array] | None:
    """The nearest rows (depth, n_members, n_queries), and the searches that met a tie or a gap.

    Those must be made another way. This is None if they are many, or if trees would not pay.
    """
    train, queries, weights, depth, _ = searches
    if not _suit_trees(searches):
        return None
    subspaces = [tuple(own.nonzero()[1].tolist()) for own in weights]
    n_asked: Counter[tuple[int, ...]] = train.shared("queries by subspace", Counter)
    n_asked.update(dict.fromkeys(subspaces, len(queries)))
    have_paid = min(n_asked[each] for each in subspaces) * ROWS_PER_QUERY >= train.n_rows
    if not have_paid or len(n_asked) * train.n_rows > MOST_ROWS_IN_TREES:
        return None
    points = Metric.of(train).coordinates(queries)
    unsure, points = weights[:, 0] @ np.isnan(points).T > 0, np.nan_to_num(points)
    found = np.empty((depth, *unsure.shape), np.intp)
    for member, features in enumerate(subspaces):
        distances, rows = _tree(train, features).query(points[:, features], depth + 1)
        found[:, member], distances = rows.T[:depth], distances.T.copy()
        unsure[member] |= (distances[1:] <= distances[:-1] * (1 + SQUARED_TIE)).any(axis=0)
        if np.count_nonzero(unsure[member]) > MOST_SHARE_UNSURE * len(queries):
            return None
    return found, np.flatnonzero(unsure)


def _suit_trees(searches: Searches) -> bool:
    train, _, weights, depth, _ = searches
    if not searches.is_fixed or train.has_gaps or len(Metric.of(train).nominal):
        return False
    width = int(np.count_nonzero(weights, axis=2).max())
    is_tall = width <= MOST_FEATURES and train.n_rows > max(LEAST_ROWS << width, depth)
    return is_tall and bool(np.isin(weights, (0, 1)).all())


def _tree(train: Train, features: tuple[int, ...]) -> Any:
    from scipy.spatial import KDTree

    def build() -> Any:
        points = Metric.of(train).coordinates(train.X)[:, features]
        return KDTree(points, leafsize=24, compact_nodes=False, balanced_tree=False)

    return train.shared(("tree", features), build)
