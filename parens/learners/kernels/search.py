"""Screening a tall table cell by cell, until the cells left over cannot change a vote.

A kernel reaches across many cells, so their bounding boxes say little. Their moments say more.
In bandwidths, let a query be D from a cell's centre, and a row be r from it.

    ceiling: the row is at least a D^2 - a r^2 / (1 - a) away, squared, for any a in [0, 1).
    floor:   the mean kernel is at least the kernel of the mean squared distance.
"""

from math import isqrt

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks, blocks_of
from parens.data.train import Train
from parens.learners.kernels.densities import runs
from parens.learners.kernels.envelopes import Features
from parens.learners.kernels.screen import Bounds, Screen, Sums

ROWS_WORTH_SEARCHING = 2**16
DISTANCES_PER_TILE = 2**16
SLOPES = np.array([0, 0.2, 0.45, 0.7])
"""The values of a that are tried."""

STEP = 20
"""Each pass sums the cells whose ceilings are within this factor of their class's highest."""

NEGLIGIBLE = 1e-5
"""A cell whose ceiling is this share of the best class's sum is never summed."""


def suits(screen: Screen) -> bool:
    """Whether enough rows were drawn, and some columns place them, for cells to be of use."""
    fit = screen.fit
    tall = min(fit.train.n_rows, 4 * len(screen.kernels)) >= ROWS_WORTH_SEARCHING
    return tall and not fit.adaptive and not screen.in_logs and len(whole_columns(fit.train)) > 0


def whole_columns(train: Train) -> Array:
    """The continuous columns without a gap, which place the rows in space."""
    return train.shared(
        whole_columns,
        lambda: np.flatnonzero((train.n_levels == 0) & ~np.isnan(train.X).any(axis=0)),
    )


def cells(train: Train) -> list[Array]:
    """Each class's rows, grouped by the nearest of some seeds from its shuffled first rows.

    Unlike the leaves of a k-d tree, such cells seldom straddle two clusters.
    """
    size = isqrt(train.n_rows)  # balances the cost of the bounds against that of the sums
    found = []
    for span in train.class_slices:
        points = train.X[span].take(whole_columns(train), axis=1).astype(np.float32)
        seeds = _spread_out(points[: 1 + 32 * len(points) // size], 1 + len(points) // size)
        nearest = np.empty(len(points), np.uint16)
        for tile in blocks(len(points), DISTANCES_PER_TILE // max(1, len(seeds))):
            nearest[tile] = (points[tile] @ seeds.T - np.vecdot(seeds, seeds) / 2).argmax(axis=1)
        order = span.start + nearest.argsort(kind="stable")
        for rows in np.split(order, np.bincount(nearest).cumsum()):
            found += [rows[block] for block in blocks(len(rows), 4 * size)]
    return found


def _spread_out(points: Array, n_seeds: int) -> Array:
    """Every other seed is the point farthest from those before, so no cluster goes without."""
    seeds, apart = points[:n_seeds].copy(), np.full(len(points), np.inf)
    for index, seed in enumerate(seeds):
        if index % 2:
            seed[:] = points[apart.argmax()]
        np.minimum(apart, np.einsum("ij,ij->i", points - seed, points - seed), out=apart)
    return seeds


class Search:
    """The cells that hold drawn rows, in class order, and their log bounds as lines in D^2.

    centres : (n_cells, n_whole_columns) in the widest bandwidths of their class.
    heights, slopes : (n_lines, n_cells, 1) of the ceilings and, last, the floor.
    """

    def __init__(self, screen: Screen) -> None:
        self.screen, fit, train = screen, screen.fit, screen.fit.train
        drawn, every_cell = fit.counts.max(axis=0) > 0, train.shared(cells, lambda: cells(train))
        self.rows = [rows[drawn[rows]] for rows in every_cell if drawn[rows].any()]
        self.counts = [fit.counts.take(rows, axis=1) for rows in self.rows]  # slow to gather again
        labels = train.y[[rows[0] for rows in self.rows]]
        self.spans, self.columns = runs(labels), whole_columns(train)
        widest, narrowest = (screen.envelopes[side].precisions for side in (0, -1))
        self.scales = np.sqrt(widest[:, fit.columns.continuous.searchsorted(self.columns)])
        with np.errstate(all="ignore"):
            # Any other column can only lower a kernel, which leaves the ceilings but no floors.
            ratios = np.fmax.reduce(narrowest / widest, axis=1, initial=1)
            ratios += np.inf if len(self.columns) < train.n_features else 0
            summaries = [self._summary(cell, j, ratios[j]) for cell, j in enumerate(labels)]
            self.centres, heights, slopes = map(np.array, zip(*summaries, strict=True))
            self.heights = (heights.T[..., None] + screen.shift).astype(np.float32)
            self.slopes = slopes.T[..., None].astype(np.float32)

    def _summary(self, cell: int, label: int, ratio: float) -> tuple[Array, Array, Array]:
        """A cell's centre, and the heights and slopes of its lines.

        ratio : the most by which a member's squared distances exceed the widest kernel's.
        """
        points = self.screen.fit.train.X.take(self.rows[cell], axis=0).take(self.columns, axis=1)
        points *= self.scales[label]
        centre = points.mean(axis=0)
        points -= centre
        squares = np.einsum("ij,ij->i", points, points)
        exponents = np.multiply.outer(squares, SLOPES / (1 - SLOPES) / 2)
        largest = exponents[squares.argmax()]
        growth = np.exp((exponents - largest).clip(-100.0, 0.0))
        sums = self.counts[cell].astype(float) @ np.column_stack([growth, squares, points])
        ceilings = np.log(sums[:, : len(SLOPES)].max(axis=0)) + largest
        means = sums[:, len(SLOPES) :] / sums[:, :1]
        drift = np.linalg.norm(means[:, 1:], axis=1).max()  # of a member's centre; 2 D <= 1 + D^2
        floor = np.log(sums[:, 0].min()) - ratio * (means[:, 0].max() + drift) / 2
        return centre, np.append(ceilings, floor), np.append(SLOPES, ratio * (1 + drift)) / 2

    def bounds(self, features: Features) -> Bounds:
        """As `Screen.bounds`. Each pass sums more cells, for the queries still in doubt."""
        sums, asked = Sums(self.screen, features), np.arange(len(features.queries))
        found = Bounds(np.empty_like(sums.values[0]), np.empty_like(sums.values[0, :, :1]))
        offsets = self.screen.fit.offsets(None).max(axis=0)
        worth = np.exp((offsets - offsets.max()).clip(-600, 0))  # of each class's kernels
        (ceilings, floors), first = self._cell_bounds(features.queries), True
        while True:
            so_far = sums.values.take(asked, axis=3)[[0, -1]]
            so_far[0] += self._by_class(np.add, ceilings)
            np.fmax(so_far[1], floors[:, asked], out=so_far[1])
            found.ceilings[..., asked], found.floors[..., asked] = now = sums.bounds(so_far, asked)
            highest = self._by_class(np.maximum, ceilings)
            negligible = NEGLIGIBLE * (so_far[1].max(axis=0) * worth).max(axis=0) / worth
            wanted = now.rivals().any(axis=0) & (highest > negligible)
            limits, going = np.maximum(highest / STEP, negligible), wanted.any(axis=0)
            if not going.any():
                return found
            if first:  # the likeliest cell alone, for a better floor
                limits, wanted = highest, highest * worth == (highest * worth).max(axis=0)
            asked, ceilings = asked[going], ceilings.compress(going, axis=1)
            self._sum(sums, asked, ceilings, np.where(wanted, limits, np.inf)[:, going], not first)
            first = False

    def _sum(
        self, sums: Sums, asked: Array, ceilings: Array, limits: Array, look_first: bool
    ) -> None:
        """Move into the sums every cell whose ceiling reaches its class's limit.

        ceilings : (n_cells, n_asked); limits : (n_classes, n_asked).
        look_first : whether a closer ceiling may spare the cell, which far cells nearly always are.
        """
        for label, span in self.spans:
            limit = limits[label].astype(np.float32)
            for cell in span.start + np.flatnonzero((ceilings[span] >= limit).any(axis=1)):
                rows, counts, ceiling = self.rows[cell], self.counts[cell], ceilings[cell]
                panel = self.screen.panel((Search, cell), rows, sums.features, counts)
                chosen = (ceiling >= limit).nonzero()[0]
                if look_first:
                    ceiling[chosen] = np.fmin(sums.ceiling(panel, asked[chosen]), ceiling[chosen])
                    chosen = chosen[ceiling[chosen] >= limit[chosen]]
                sums.add(panel, {label: asked[chosen]})
                ceiling[chosen] = 0

    def _by_class(self, combine: np.ufunc, ceilings: Array) -> Array:
        combined = np.zeros((self.screen.fit.train.n_classes, ceilings.shape[1]), np.float32)
        for label, span in self.spans:
            combine.reduce(ceilings[span], out=combined[label])
        return combined

    def _cell_bounds(self, queries: Array) -> tuple[Array, Array]:
        """The most that each cell adds, (n_cells, n_queries), and the least that each class's best
        cell does, (n_classes, n_queries)."""
        from scipy.spatial.distance import cdist

        ceilings = np.empty((len(self.rows), len(queries)), np.float32)
        floors = np.full((self.screen.fit.train.n_classes, len(queries)), -np.inf, np.float32)
        for label, span in self.spans:
            points = queries[:, self.columns] * self.scales[label]
            for tile in blocks_of(span, DISTANCES_PER_TILE // 4 // len(queries)):
                squares = cdist(self.centres[tile], points, "sqeuclidean").astype(np.float32)
                lines = self.heights[:, tile] - self.slopes[:, tile] * squares
                lines[0] = self.heights[0, tile]  # at a query's gap, only a = 0 holds
                np.fmin.reduce(lines[:-1], out=ceilings[tile])
                np.fmax(floors[label], np.fmax.reduce(lines[-1]), out=floors[label])
        ceilings.clip(np.float32(-80), np.float32(np.inf), out=ceilings)  # clear of underflow
        return np.exp(ceilings, out=ceilings), np.exp(floors)
