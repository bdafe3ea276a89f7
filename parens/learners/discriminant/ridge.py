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
    decay = np.exp(-distances)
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
        units, scores = units_of(train), targets(train)
        is_asked, is_large = np.isin(units, units[asked]), np.bincount(units)[units] > LARGEST_UNIT
        for unit in np.unique(units[is_asked & is_large]):
            rest, own = train.take(np.flatnonzero(units != unit)), units == unit
            scores[own] = self.scores(self.fit(rest, asked[:0])[0], rest, train.X[own])

        # With the held rows last, their block of the inverse needs only the factor's last bands.
        is_held = is_asked & ~is_large
        order, first = np.argsort(is_held, kind="stable"), np.count_nonzero(~is_held)
        edges = np.r_[0:first:ROWS_PER_BAND, first : train.n_rows : ROWS_PER_BAND, train.n_rows]
        factor = factorise([self._band(train, order, slice(*ends)) for ends in pairwise(edges)])
        coefficients, held = solve(factor, targets(train)[order])[order.argsort()], order[first:]
        if len(held):
            inverse = invert(factor[edges.searchsorted(first) :])
            scores[held] -= _residuals(inverse, coefficients[held], units[held])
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

    def _band(self, train: Train, order: Array, places: slice) -> Band:
        """Part of the covariance of the rows in this order."""
        own, rest = train.X[order[places]], order[places.start :]
        kernel = np.empty((len(rest), len(own)))
        for tile in blocks(len(rest), ROWS_PER_BAND):
            kernel[tile] = matern(squared_distances(train.X[rest[tile]], own))[0]
        return Band(places, *np.hsplit(self.covariance(kernel, train, rest).T, [len(own)]))


def _residuals(inverse: list[Band], coefficients: Array, units: Array) -> Array:
    """Each unit's residuals when it is held out: its coefficients over its block of inv(C).

    That block holds the products of the unit's rows in the `inverse` of the factor.
    """
    diagonal = [sum(np.einsum("ij,ij->i", part, part) for part in band[1:]) for band in inverse]
    residuals = coefficients / np.concatenate(diagonal)[:, None]
    lines = [line for band in inverse for line in zip(band.square, band.right, strict=True)]
    for unit in np.flatnonzero(np.bincount(units) > 1):
        rows = np.flatnonzero(units == unit)
        root = np.zeros((len(rows), len(units)))
        for padded, row in zip(root, rows, strict=True):
            line = np.concatenate(lines[row])
            padded[-len(line) :] = line
        residuals[rows] = np.linalg.solve(root @ root.T, coefficients[rows])
    return residuals
