"""How much each feature matters near a query (Domeniconi, Peng and Gunopulos 2002)."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from parens.data.errors import InputError, require_positive, require_whole
from parens.data.record import Array, Record
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.scores import TIE, posteriors
from parens.learners.weighted import NOWHERE, nearest_rows
from parens.learners.weighted.searches import first_in_order, known_features

MOST_ROWS = 800
"""Default neighbourhoods grow with the table up to this size, which bounds the cost per row."""
LEAST_WEIGHT = 1e-30
"""Keeps every feature drawable, and every weight within float32."""
TERMS_PER_TILE = 2**16
ROWS_PER_TILE = 2**17


class Sizes(NamedTuple):
    """The four neighbourhoods of `Relevance` on one Train, in copies of rows."""

    k0: int
    k1: int
    k2: int
    n_kept: int


@dataclass(frozen=True)
class Relevance(Record):
    """Settings of the feature weights. A size of None follows the number of training rows.

    k0 : rows near the query, over which relevance is averaged.
    k1 : rows near each of those, z, that estimate the posterior at z.
    k2, n_kept : of k2 rows near z, the n_kept closest in one feature give that feature's estimate.
    sharpness : how steeply weight falls with the gap between the two estimates; 0 weighs equally.
    n_passes : each further pass finds all those rows again under the last weights.
    """

    k0: int | None = None
    k1: int = 1
    k2: int | None = None
    n_kept: int | None = None
    sharpness: float = 5.0
    n_passes: int = 1

    def __post_init__(self) -> None:
        require_whole("k1", self.k1)
        require_whole("The number of passes", self.n_passes)
        for name in ("k0", "k2", "n_kept"):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name))
        if self.sharpness != 0:
            require_positive("The sharpness", self.sharpness)
        for name, size in (("k1", self.k1), ("n_kept", self.n_kept)):
            if size and self.k2 and size > self.k2:
                raise InputError(
                    f"{name} is {size}, but those rows are taken from k2, which is {self.k2}. "
                    f"Lower {name} or raise k2."
                )

    def sizes(self, n_copies: float) -> Sizes:
        n_rows, most = min(n_copies, MOST_ROWS), ceil(n_copies - TIE)
        k2 = min(self.k2 or max(round(0.3 * n_rows), 20, self.k1, self.n_kept or 0), most)
        k0 = min(self.k0 or max(round(0.1 * n_rows), 5), most)
        return Sizes(k0, min(self.k1, k2), k2, min(self.n_kept or max(round(k2 / 5), 5), k2))

    def weights(self, train: Train, queries: Array) -> Array:
        """(n_queries, n_features), each row summing to 1. A query's gaps get no weight."""
        known = known_features(train, queries)
        usable = np.flatnonzero(known.any(axis=1))
        known |= ~known.any(axis=1, keepdims=True)
        weights = known / known.sum(axis=1, keepdims=True)
        if self.sharpness == 0:
            return weights
        sizes = self.sizes(train.weights.sum())
        depth = depth_for(train, sizes.k0)
        for tile in blocks(len(usable), 8 * ROWS_PER_TILE // (depth * train.n_features)):
            rows = usable[tile]
            weights[rows] = self._weights(train, queries[rows], known[rows], sizes)
        return weights

    def _weights(self, train: Train, queries: Array, known: Array, sizes: Sizes) -> Array:
        near = _nearest(train, queries, sizes.k0, None)
        gaps = _cached_gaps(train, near, sizes)
        for passes_left in reversed(range(self.n_passes)):
            shares = first_copies(train.weights[near], sizes.k0)
            mean_gap = np.einsum("qk,qkd->qd", shares / shares.sum(axis=1, keepdims=True), gaps)
            weights = posteriors(np.where(known, -self.sharpness * mean_gap, -np.inf))
            weights = np.maximum(weights, LEAST_WEIGHT) * known
            if passes_left:
                near = _nearest(train, queries, sizes.k0, weights)
                gaps = np.array([*map(partial(_gaps, train, sizes), near, weights[:, None])])
        return weights


def has_copies(train: Train) -> bool:
    return train.shared("has copies", lambda: bool((train.weights != 1).any()))


def depth_for(train: Train, n_copies: int) -> int:
    """How many rows are sure to hold this many copies, if the table does."""
    if has_copies(train):
        fewest = train.shared("fewest copies", lambda: np.sort(train.weights).cumsum())
        n_copies = int(fewest.searchsorted(n_copies - TIE)) + 1
    return min(n_copies, train.n_rows)


def first_copies(copies: Array, total: Array | int) -> Array:
    """How many of each row's copies, along the last axis, are among the first `total`."""
    room = np.minimum(total - copies.cumsum(axis=-1) + copies, copies)
    return room * (room > TIE)


def _nearest(train: Train, queries: Array, n_copies: int, weights: Array | None) -> Array:
    """The rows that hold each query's nearest copies, (n_queries, depth)."""
    rows = nearest_rows(train, queries, depth_for(train, n_copies), weights).T
    # Any rows will do for a training row of gaps, since it then favours no feature.
    return np.where(rows == NOWHERE, np.arange(rows.shape[1]), rows)


def _cached_gaps(train: Train, rows: Array, sizes: Sizes) -> Array:
    """Under equal weights a row's gaps are the same for any query, so each is worked out once."""
    gaps, places = train.shared(
        ("chi-squared gaps", sizes[1:]),
        lambda: (np.empty(train.X.shape), np.full(train.n_rows, -1, np.int32)),
    )
    missing = np.unique(rows[places[rows] < 0])
    free = places.max() + 1 + np.arange(len(missing))  # so a few queries touch little memory
    gaps[free] = _gaps(train, sizes, missing)
    places[missing] = free
    return gaps[places[rows]]


def _gaps(train: Train, sizes: Sizes, centres: Array, weights: Array | None = None) -> Array:
    """How badly each feature alone predicts the posterior at these rows, (n_rows, n_features)."""
    gaps = np.empty((len(centres), train.n_features))
    depth = depth_for(train, sizes.k2)
    per_tile = TERMS_PER_TILE // (max(depth, train.n_classes) * train.n_features)
    for block in blocks(len(centres), ROWS_PER_TILE // depth):
        near = _nearest(train, train.X[centres[block]], sizes.k2, weights)
        near = _centre_first(centres[block], near)
        for tile in blocks(len(near), per_tile):
            gaps[block][tile] = _gaps_among(train, near[tile], sizes)
    return gaps


def _centre_first(centres: Array, near: Array) -> Array:
    """Each list, led by its centre, which rows at distance 0 may have pushed back or out."""
    others = near != centres[:, None]
    others[:, -1] &= ~others.all(axis=1)
    return np.column_stack([centres, near[others].reshape(len(near), -1)])


def _gaps_among(train: Train, near: Array, sizes: Sizes) -> Array:
    """The chi-squared gaps of the rows near[:, 0], from their neighbourhoods (n_centres, depth)."""
    classes, rows = train.y[near], train.X.take(near.T, axis=0)
    copies = first_copies(train.weights[near], sizes.k2) if has_copies(train) else None
    shares = partial(_class_shares, train.n_classes, classes, copies)
    terms = Metric.of(train).feature_terms(rows[0], rows).transpose(1, 2, 0)
    nearest = np.arange(len(rows))[None, None]
    closest = first_in_order(terms, sizes.n_kept if copies is None else len(rows))
    posterior, alone = shares(nearest, sizes.k1), shares(closest, sizes.n_kept)
    if train.has_gaps:  # a feature that the centre lacks singles out none of its neighbours
        alone = np.where(np.isnan(rows[0]), shares(nearest, sizes.k2), alone)
    return (np.square(posterior - alone) / np.maximum(alone, 1 / sizes.n_kept)).sum(axis=0)


def _class_shares(
    n_classes: int, classes: Array, copies: Array | None, orders: Array, total: int
) -> Array:
    """(n_classes, n_centres, n_orders) among the first `total` copies, in each order of neighbours.

    classes, copies : (n_centres, depth), or None for one copy each.
    orders : (n_centres or 1, n_orders, length) places along that depth.
    """
    starts = np.arange(0, classes.size, classes.shape[1])[:, None, None]
    places = starts + (orders[..., :total] if copies is None else orders)
    lists = np.arange(places[..., 0].size).reshape(*places.shape[:2], 1)
    cells = (classes * lists.size).take(places) + lists
    taken = None if copies is None else first_copies(copies.take(places), total).ravel()
    counts = np.bincount(cells.ravel(), taken, n_classes * lists.size)
    counts = counts.reshape(n_classes, *places.shape[:2])
    return counts / counts.sum(axis=0)
