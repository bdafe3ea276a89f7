"""Integrating a query's gaps out of Gaussian densities.

With precision P, gaps g and zeros in their place in x, the log density of the observed coordinates
is the log density at x plus (v' inv(P_gg) v - log det P_gg) / 2 and a constant, for
v = (P mean - P x)_g. So the work grows with the number of gaps, and not with the width.
"""

from functools import cached_property

import numpy as np

from parens.data.record import Array

CELLS_PER_TILE = 2**18


class Queries:
    """Encoded queries, (n_queries, width), arranged for scoring.

    points : (width + 1, n_queries) with 0 for a gap, and a last row of ones.
    gaps : (width, n_queries).
    """

    def __init__(self, coordinates: Array) -> None:
        self.points = np.ones((coordinates.shape[1] + 1, len(coordinates)))
        self.points[:-1] = coordinates.T
        self.gaps = np.isnan(self.points[:-1])
        self.has_gaps = self.gaps.any()
        if self.has_gaps:
            np.putmask(self.points[:-1], self.gaps, 0)

    @cached_property
    def by_gaps(self) -> tuple[Array, Array, Array, Array]:
        """With the queries in order of most gaps first: each one's place in that order, their
        coordinates (n, width), their numbers of gaps, and where those are (most, n)."""
        n_gaps = self.gaps.sum(axis=0)
        order = np.argsort(-n_gaps, kind="stable")
        places = np.argsort(~self.gaps[:, order], axis=0, kind="stable")[: n_gaps.max()]
        return order.argsort(), self.points[:-1].T[order], n_gaps[order], places.copy()


def gap_terms(precisions: Array, slopes: Array, queries: Queries) -> Array:
    """That addition, (n_members, n_groups, n_subclasses, n_queries).

    precisions : (width, width, n_members * n_groups).
    slopes : (n_members, n_groups, n_subclasses, width), P mean.
    """
    width, _, n_gaussians = precisions.shape
    shape = slopes.shape[:3]
    slopes = slopes.reshape(n_gaussians, -1, width).transpose(1, 2, 0).copy()
    ranks, points, n_gaps, places = queries.by_gaps
    terms = np.zeros((len(slopes), queries.gaps.shape[1], n_gaussians))
    tile, n_gappy = slice(0, 0), int(np.count_nonzero(n_gaps))
    while tile.stop < n_gappy:
        most = int(n_gaps[tile.stop])  # every query in a tile is padded to this
        size = CELLS_PER_TILE // (n_gaussians * (most * (most + len(slopes)) + width))
        tile = slice(tile.stop, min(tile.stop + max(1, size), n_gappy))
        _factorise(
            precisions, slopes, points[tile], n_gaps[tile], places[:most, tile], terms[:, tile]
        )
    return (0.5 * terms).take(ranks, axis=1).transpose(2, 0, 1).reshape(*shape, -1)


def _factorise(
    precisions: Array, slopes: Array, points: Array, n_gaps: Array, places: Array, terms: Array
) -> None:
    """Cholesky's method on P_gg bordered by v, one gap at a time for all queries and Gaussians.

    LAPACK would spend longer on being called than on these tiny matrices. The queries that still
    have a gap left are always the first few. Twice the addition is added to `terms`.
    """
    n_queries, width = points.shape
    most, entries = len(places), precisions.reshape(width * width, -1)
    pulls = (points @ precisions.reshape(width, -1)).reshape(n_queries * width, -1)
    pulls = pulls.take(places + np.arange(0, n_queries * width, width), axis=0)
    factor = np.empty((most, most + len(slopes), n_queries, entries.shape[1]))
    for step, n_left in enumerate((-n_gaps).searchsorted(-np.arange(most)).tolist()):
        here, column = places[step, :n_left], factor[step, step:, :n_left]
        inner, border = column[: most - step], column[most - step :]
        inner[:] = entries.take(here * width + places[step:, :n_left], axis=0)
        np.subtract(slopes.take(here, axis=1), pulls[step, :n_left], out=border)
        if step:
            done = factor[:step, step:, :n_left]
            column -= np.einsum("kiqg,kqg->iqg", done, done[:, 0])
        log_pivot = np.log(column[0])
        column *= 1 / np.sqrt(column[0])
        squares = np.square(border)
        squares -= log_pivot
        terms[:, :n_left] += squares
