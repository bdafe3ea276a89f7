"""The rows that a block of members drew, and the sums over them that k-means and EM need."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.mixture.encoding import CELLS_KEPT, Encoding, encoded_rows, filled
from parens.learners.mixture.gaussians import TINY, diagonal
from parens.learners.scores import class_totals
from parens.learners.team import Team

CELLS_PER_TILE = 2**16
MOST_SHARES = 16


class Tile(NamedTuple):
    """Part of one class, or several small classes padded to one length with counts of 0.

    points : (n_classes, length, depth) from `encoded_rows`. A lone member's are `filled`, once it
        knows with what.
    counts : (n_classes, n_members, length).
    """

    classes: slice
    points: Array
    counts: Array


class Samples:
    """Each member's rows, in which a gap stands for its class's mean in that member's sample.

    sizes : (n_members, n_classes) rows in each class.
    fills : (n_members, n_classes, width) those means, or None if the table has no gaps.
    """

    def __init__(self, train: Train, counts: Array, team: Team) -> None:
        self.train, self.counts, self._team = train, counts, team
        self.encoding = Encoding.of(train)
        self.sizes = class_totals(train, counts)
        self._width = width = self.encoding.width
        self._depth = 2 * width + 1 if train.has_gaps else width + 1
        self._drawn = np.flatnonzero(counts.any(axis=0))
        self._starts = self._drawn.searchsorted(train.class_starts)
        length = max(64, CELLS_PER_TILE // max(3 * len(counts), width + 1))
        self._spans = list(_spans((self._starts[1:] - self._starts[:-1]).tolist(), length))
        self._kept: dict[int, Tile] = {}
        self._room = CELLS_KEPT
        self.fills: Array | None = None
        self._flagged: Array | None = None  # the fills, if the tiles only flag their places
        if train.has_gaps:
            self._fill_gaps()

    def subclass_sums(self, coefficients: Array, weigh: Callable[[Array], Array]) -> Array:
        """Share each row among its class's subclasses, and sum [x, 1] for each of them.

        coefficients : (n_members, n_classes, n_subclasses, width + 1) of linear scores.
        weigh : from scores, less the row's best, to numbers proportional to the shares.
        Returns an array shaped like the coefficients.
        """
        n_members, n_classes, n_subclasses, _ = coefficients.shape
        if self._flagged is not None:
            of_gaps = coefficients[..., :-1] * self._flagged[:, :, None]
            coefficients = np.concatenate([coefficients, of_gaps], axis=-1)
        stacked = coefficients.transpose(1, 2, 0, 3).reshape(n_classes, -1, self._depth)

        def add(tile: Tile, sums: Array) -> None:
            scores = stacked[tile.classes] @ tile.points.mT
            shares = scores.reshape(len(scores), n_subclasses, n_members, -1)
            shares -= np.maximum.reduce(shares, axis=1, keepdims=True)
            weigh(shares)
            shares *= (tile.counts / np.add.reduce(shares, axis=1))[:, None]
            sums[tile.classes] += scores @ tile.points

        sums = self._total(add, stacked.shape)
        sums = sums.reshape(n_classes, n_subclasses, n_members, -1).transpose(2, 0, 1, 3).copy()
        if self._flagged is not None:
            sums[..., : self._width] += sums[..., self._width + 1 :] * self._flagged[:, :, None]
        return sums[..., : self._width + 1]

    def squares(self) -> Array:
        """The diagonal of the pooled `scatter`, (n_members, 1, width)."""
        if self.fills is None:
            squares = self._class_sums(np.square)[..., : self._width]
        else:
            squares = self._seen_squares + self._n_gaps * (self.fills**2 + self._gap_variances)
        return squares.sum(axis=1, keepdims=True)

    def scatter(self, per_class: bool) -> Array:
        """The sum of x x', (n_members, n_classes or 1, width, width)."""
        width, n_members = self._width, len(self.counts)
        by_pairs = self.fills is None and 2 * n_members > width + 8

        def add(tile: Tile, sums: Array) -> None:
            sums = sums[:, tile.classes] if per_class else sums
            (self._add_pairs if by_pairs else self._add_each_member)(tile, sums)

        sums = self._total(add, (n_members, self.train.n_classes if per_class else 1, width, width))
        if by_pairs:
            sums += np.triu(sums, 1).mT
        if self.fills is not None:
            spread = self._n_gaps * self._gap_variances
            diagonal(sums)[:] += spread if per_class else spread.sum(axis=1, keepdims=True)
        return sums

    def _add_pairs(self, tile: Tile, sums: Array) -> None:
        """The upper triangle, from products of coordinates that all members share."""
        n_members, n_groups, width, _ = sums.shape
        points = tile.points[..., :width].reshape(n_groups, -1, width).mT.copy()
        counts = tile.counts.mT.astype(float, order="C").reshape(n_groups, -1, n_members)
        for row in range(width):
            products = points[:, row:] * points[:, row, None]
            sums[..., row, row:] += (products @ counts).transpose(2, 0, 1)

    def _add_each_member(self, tile: Tile, sums: Array) -> None:
        n_members, n_groups, width, _ = sums.shape
        columns = tile.points.mT.copy()
        for block in blocks(n_members, CELLS_PER_TILE // columns.size):
            points = columns[:, :width]
            if self._flagged is not None:
                fills = self._flagged[block, tile.classes, :, None]
                points = points + columns[:, width + 1 :] * fills
            scatters = points * tile.counts[:, block, None].swapaxes(0, 1) @ points.mT
            sums[block] += scatters if n_groups > 1 else scatters.sum(axis=1, keepdims=True)

    def _fill_gaps(self) -> None:
        """A gap takes its class's mean, and still adds the variance within classes."""
        width = self._width
        self._seen_squares = self._class_sums(np.square)[..., :width]
        sums = self._class_sums(np.asarray)
        sums, self._n_gaps = sums[..., :width], sums[..., width + 1 :]
        seen = self.sizes[..., None] - self._n_gaps
        seen[seen <= 1e-9 * self.sizes[..., None]] = 0
        all_seen = seen.sum(axis=1, keepdims=True).clip(TINY)
        overall = sums.sum(axis=1, keepdims=True) / all_seen
        self.fills = np.where(seen > 0, sums / np.where(seen > 0, seen, 1), overall)
        deviations = self._seen_squares - sums * self.fills
        self._gap_variances = deviations.sum(axis=1, keepdims=True) / all_seen
        if len(self.counts) > 1:
            self._flagged = self.fills
        else:  # a lone member's fills go into the tiles, which halves them
            self._depth = width + 1
            self._kept = {index: self._for_use(tile) for index, tile in self._kept.items()}

    def _class_sums(self, function: Callable[[Array], Array]) -> Array:
        def add(tile: Tile, sums: Array) -> None:
            sums[tile.classes] += tile.counts @ function(tile.points)

        shape = (self.train.n_classes, len(self.counts), self._depth)
        return self._total(add, shape).transpose(1, 0, 2)

    def _total(self, add: Callable[[Tile, Array], None], shape: tuple[int, ...]) -> Array:
        """Add up all tiles, in an order that does not depend on the size of the team."""

        def share_total(share: slice) -> Array:
            sums = np.zeros(shape)
            for index in range(share.start, share.stop):
                add(self._kept.get(index) or self._tile(index), sums)
            return sums

        n_tiles = len(self._spans)
        if n_tiles <= 4:  # too little work to be worth a message
            return share_total(slice(0, n_tiles))
        first, *rest = self._team.map(share_total, blocks(n_tiles, 2 + n_tiles // MOST_SHARES))
        return sum(rest, first)

    def _tile(self, index: int) -> Tile:
        classes, part = self._spans[index]
        places = self._starts[classes, None] + np.arange(part.start, part.stop)
        rows = self._drawn.take(places, mode="clip")
        counts = self.counts.take(rows, axis=1)
        counts[:, places >= self._starts[1:][classes, None]] = 0
        tile = self._for_use(Tile(classes, encoded_rows(self.train, rows), counts.swapaxes(0, 1)))
        self._room -= tile.points.size + tile.counts.nbytes // 8
        if self._room >= 0:
            self._kept[index] = tile
        return tile

    def _for_use(self, tile: Tile) -> Tile:
        if self.fills is None or self._flagged is not None:
            return tile
        return tile._replace(points=filled(tile.points, self.fills[0, tile.classes, None]))


def _spans(sizes: list[int], most: int) -> Iterator[tuple[slice, slice]]:
    """Each tile's classes, and its places within them. Little of a tile is padding."""
    first = 0
    for stop in range(1, len(sizes) + 1):
        joined = sizes[first : stop + 1]
        padded = len(joined) * max(joined)
        if stop == len(sizes) or padded > most or padded - sum(joined) > most // 8:
            for part in blocks(max(sizes[first:stop]), most):
                yield slice(first, stop), part
            first = stop
