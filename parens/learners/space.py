"""Rows ordered in space and cut into leaves, so that a far leaf can be skipped whole."""

from dataclasses import dataclass

import numpy as np

from parens.data.record import Array

ROWS_TO_JUDGE_SPREAD = 64


def _divide(points: Array, leaf_size: int) -> tuple[Array, Array, Array]:
    """The order, and the dimension and value of the cut that each leaf starts at.

    A cell's first part is a power of two of leaves, so aligned runs of 2, 4, ... leaves are cells.
    """
    order, n_leaves = np.arange(len(points)), -(-len(points) // leaf_size)
    dimensions, cuts = np.zeros(n_leaves, np.intp), np.zeros(n_leaves)
    cells = [(0, n_leaves)]
    while cells:
        first, last = cells.pop()
        if last - first <= 1:
            continue
        cell = order[first * leaf_size : last * leaf_size]
        sample = points[cell[:: max(1, len(cell) // ROWS_TO_JUDGE_SPREAD)]]
        sample.sort(axis=0)
        half = len(sample) // 2
        # The spread about the median, since a cut there does not part outliers from the rest.
        widest = (sample[-half:] - sample[:half]).sum(axis=0).argmax()
        middle = first + (1 << (last - first - 1).bit_length() - 1)
        n_lower = (middle - first) * leaf_size
        cell[:] = cell[points[:, widest][cell].argpartition(n_lower)]
        dimensions[middle], cuts[middle] = widest, points[cell[n_lower], widest]
        cells += [(first, middle), (middle, last)]
    return order, dimensions, cuts


@dataclass(frozen=True, eq=False)
class Leaves:
    """Leaf i holds the points `order[i * size : (i + 1) * size]`; only the last may be short.

    low, high : (n_dimensions, n_leaves) the corners of the leaves' bounding boxes.
    dimensions, cuts : (n_leaves,) the cut of the k-d tree that each leaf starts at.
    """

    order: Array
    size: int
    low: Array
    high: Array
    dimensions: Array
    cuts: Array

    @classmethod
    def of(cls, points: Array, size: int) -> "Leaves":
        """Leaves of `size` from points (n_points, n_dimensions) without gaps."""
        order, dimensions, cuts = _divide(points, size)
        starts = np.arange(0, len(points), size)
        low, high = np.empty((2, points.shape[1], len(starts)), points.dtype)
        for dimension, values in enumerate(points.T):
            ordered = values[order]
            low[dimension] = np.minimum.reduceat(ordered, starts)
            high[dimension] = np.maximum.reduceat(ordered, starts)
        return cls(order, size, low, high, dimensions, cuts)

    def __len__(self) -> int:
        return self.low.shape[1]

    def merged(self, n_leaves: int) -> "Leaves":
        """Larger leaves, each made of `n_leaves` of these, which is a power of two."""
        starts = np.arange(0, len(self), n_leaves)
        low = np.minimum.reduceat(self.low, starts, axis=1)
        high = np.maximum.reduceat(self.high, starts, axis=1)
        dimensions, cuts = self.dimensions[starts], self.cuts[starts]
        return Leaves(self.order, self.size * n_leaves, low, high, dimensions, cuts)

    def homes(self, points: Array) -> Array:
        """The leaf whose cell holds each point, (n_points,)."""
        homes, each = np.zeros(len(points), np.intp), np.arange(len(points))
        for level in reversed(range((len(self) - 1).bit_length())):
            upper = np.minimum(homes + (1 << level), len(self) - 1)
            above = points[each, self.dimensions[upper]] >= self.cuts[upper]
            homes += (above & (homes + (1 << level) < len(self))) << level
        return homes

    def least_distances(self, low: Array, high: Array, among: Array | slice = slice(None)) -> Array:
        """Squared distances from boxes to leaves `among`, (n_boxes, n_among), at their closest.

        low, high : (n_boxes, n_dimensions); pass points as both. A NaN drops its dimension.
        """
        boxes, leaves = (low.T, high.T), (self.low[:, among], self.high[:, among])
        if len(low) > leaves[0].shape[1]:  # NumPy is fastest with the longer axis last
            return _box_distances(*leaves, *boxes).T
        return _box_distances(*boxes, *leaves)


def _box_distances(low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
    """(n_boxes, n_others), from corners that are (n_dimensions, n_boxes or n_others)."""
    apart = other_low[:, None] - high[:, :, None]
    np.maximum(apart, low[:, :, None] - other_high[:, None], out=apart)
    np.fmax(apart, np.zeros(apart.shape[2], apart.dtype), out=apart)  # a scalar 0 is slower
    return np.einsum("dbl,dbl->bl", apart, apart)
