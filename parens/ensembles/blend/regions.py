"""A long table is cut into overlapping regions, so that the cost grows only with its length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from parens.data.record import Array, Record
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.blend.views import Coding, View
from parens.learners.discriminant.ridge import squared_distances
from parens.learners.scores import best_class

MOST_ROWS = 5000
ROWS_PER_CENTRE = 800
OVERLAP = 2
CELLS_PER_TILE = 2**20


@dataclass(frozen=True, eq=False)
class Atlas(Record):
    """A query belongs to the nearest of the `centres`, (n_regions, width), in the `view`."""

    coding: Coding
    view: View
    centres: Array

    @classmethod
    def of(cls, train: Train, coding: Coding, view: View) -> "Atlas":
        """Centres on random rows, which gives dense places more regions."""
        n_regions = 1 if train.n_rows <= MOST_ROWS else train.n_rows // ROWS_PER_CENTRE
        rows = train.X[train.keys.argsort()[:n_regions]]
        atlas = cls(coding, view, view(coding, rows))
        distinct = np.unique(atlas.nearest(rows, 1))
        return replace(atlas, centres=atlas.centres[distinct])

    def nearest(self, X: Array, count: int) -> Array:
        """The regions of each row's nearest centres, its own first, (n_rows, at most count)."""
        if len(self.centres) == 1:
            return np.zeros((len(X), 1), np.intp)
        found = np.empty((len(X), count), np.intp)
        for tile in blocks(len(X), CELLS_PER_TILE // max(self.centres.shape)):
            closeness = -squared_distances(self.view(self.coding, X[tile]), self.centres)
            for regions in found[tile].T:
                regions[:] = best_class(closeness)  # of tied centres, the first
                closeness[np.arange(len(regions)), regions] = -np.inf
        return found

    def divide(self, train: Train, sampled: Array) -> Iterator[tuple[Array, Array]]:
        """Each region's training rows, and where among them its own `sampled` rows stand.

        A row also joins the next nearest region, so that a query near a border has rows on all
        sides. A region that is too large keeps its sampled rows, then its own, then others.
        """
        nearest = self.nearest(train.X, OVERLAP)
        is_sampled = np.isin(np.arange(train.n_rows), sampled)
        for region in range(len(self.centres)):
            rows, choice = np.nonzero(nearest == region)
            is_asked = is_sampled[rows] & (choice == 0)
            kept = np.sort(np.lexsort((train.keys[rows], choice, ~is_asked))[:MOST_ROWS])
            yield rows[kept], np.flatnonzero(is_asked[kept])


def subset(train: Train, rows: Array) -> Train:
    """`train.take`, but with no copy of a table that is taken whole."""
    return train if len(rows) == train.n_rows else train.take(rows)
