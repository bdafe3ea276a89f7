"""Ridge regression of the class indicators on kernels, and its exact held-out predictions.

Every Train and query here holds plain coordinates: continuous, without gaps, and already divided by
the bandwidths.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from parens.data.record import Array, Record
from parens.data.repeats import units_of
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.discriminant.cholesky import Band, factorise, invert, solve

QUERIES_PER_TILE = 64
ROWS_PER_BAND = 256
LARGEST_UNIT = 640
"""A larger unit's block of the inverse would take too much memory, so it gets a fit of its own."""


def squared_distances(queries: Array, rows: Array) -> Array:
    """(n_queries, n_rows), between points near the origin."""
    squares = queries @ rows.T
    squares -= np.vecdot(rows, rows) / 2
    squares -= np.vecdot(queries, queries)[:, None] / 2
    squares *= -2
    return squares


def matern(squares: Array) -> tuple[Array, Array]:
    """The kernel (1 + r) exp(-r), and exp(-r), from squared distances, which are overwritten."""
    distances = np.sqrt(np.abs(squares, out=squares), out=squares)
    decay = -distances
    np.exp(decay, out=decay)
    distances += 1
    distances *= decay
    return distances, decay


def indicators(train: Train) -> Array:
    """(n_rows, n_classes) whether each row is of each class."""
    return train.y[:, None] == np.arange(train.n_classes)


def targets(train: Train) -> Array:
    """What is regressed, (n_rows, n_classes). Each row sums to 0."""
    return indicators(train) - 1 / train.n_classes


@dataclass(frozen=True)
class KernelDiscriminant(Record):
    """Variances, relative to the kernel's: of a row's noise, and of what a group has in common."""

    noise: float
    group_effect: float = 0.0

    def fit(self, train: Train, asked: Array) -> tuple[Array, Array]:
        """The rows' coefficients, (n_rows, n_classes), and the scores of the rows `asked`,
        (n_asked, n_classes), each from a fit without that row's unit."""
        n_rows, units = train.n_rows, units_of(train)
        is_asked, is_large = np.isin(units, units[asked]), np.bincount(units)[units] > LARGEST_UNIT
        # With the held rows last, their block of the inverse needs only the factor's last bands.
        turns = np.where(is_asked & ~is_large, n_rows + units, np.arange(n_rows))
        coefficients, scores = self._fit_in_turn(train, turns)
        for unit in np.unique(units[is_asked & is_large]):
            rest, own = train.take(np.flatnonzero(units != unit)), units == unit
            scores[own] = self.scores(self.fit(rest, asked[:0])[0], rest, train.X[own])
        return coefficients, scores[asked]

    def scores(self, coefficients: Array, train: Train, queries: Array) -> Array:
        """Estimates of the targets, (n_queries, n_classes)."""
        scores = np.empty((len(queries), train.n_classes))
        for tile in blocks(len(queries), QUERIES_PER_TILE):
            scores[tile] = matern(squared_distances(queries[tile], train.X))[0] @ coefficients
        return scores + coefficients.sum(axis=0)

    def covariance(self, kernel: Array, train: Train, rows: Array) -> Array:
        """Add the intercept, group effect and noise to a kernel between these rows and the first
        few of them, in place."""
        columns = rows[: kernel.shape[1]]
        kernel += 1
        if train.groups is not None:
            same_group = train.groups[rows, None] == train.groups[columns]
            np.add(kernel, self.group_effect, out=kernel, where=same_group)
        kernel[np.diag_indices(len(columns))] += self.noise / train.weights[columns]
        return kernel

    def _fit_in_turn(self, train: Train, turns: Array) -> tuple[Array, Array]:
        """Coefficients and scores. Rows of equal `turns` from n_rows up are held out together."""
        order = turns.argsort(kind="stable")
        turns = turns[order]
        # No band parts a unit, or holds both kinds of row.
        edges = np.union1d(turns.searchsorted([*turns[::ROWS_PER_BAND], len(turns)]), len(turns))
        factor = factorise([self._band(train, order, slice(*ends)) for ends in pairwise(edges)])
        coefficients = solve(factor, targets(train)[order])[order.argsort()]
        scores = targets(train)
        for band in invert([band for band in factor if turns[band.rows.start] >= len(turns)]):
            rows = order[band.rows]
            scores[rows] -= _residuals(band, coefficients[rows], turns[band.rows])
        return coefficients, scores

    def _band(self, train: Train, order: Array, places: slice) -> Band:
        """Part of the covariance of the rows in this order."""
        own, rest = train.X[order[places]], order[places.start :]
        kernel = np.empty((len(rest), len(own)))
        for tile in blocks(len(rest), ROWS_PER_BAND):
            kernel[tile] = matern(squared_distances(train.X[rest[tile]], own))[0]
        return Band(places, *np.hsplit(self.covariance(kernel, train, rest).T, [len(own)]))


def _residuals(inverse: Band, coefficients: Array, units: Array) -> Array:
    """Each unit's residuals when it is held out: its coefficients over its block of inv(C).

    That block holds the products of the unit's rows, which are adjacent, in the factor's inverse.
    """
    parts = inverse.square, inverse.right
    residuals = (coefficients.T / sum(np.einsum("ij,ij->i", part, part) for part in parts)).T
    _, starts, sizes = np.unique(units, return_index=True, return_counts=True)
    for rows in map(slice, starts[sizes > 1], (starts + sizes)[sizes > 1]):
        block = sum(part[rows] @ part[rows].T for part in parts)
        residuals[rows] = np.linalg.solve(block, coefficients[rows])
    return residuals
