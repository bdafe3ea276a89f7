"""Fitted kernel classifiers.

Labels come from ever dearer steps, each for what is still in doubt: float32 bounds that all members
share, float32 bounds at each member's own bandwidths, and sums in float64.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from weakref import proxy

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.kernels import exact, search, tiny
from parens.learners.kernels.densities import Densities
from parens.learners.kernels.envelopes import Features
from parens.learners.kernels.screen import CELLS_PER_PANEL, Bounds, Screen
from parens.learners.scores import best_class

SCORES_PER_TILE = 2**21
FEATURES_PER_TILE = 2**22
TERMS_PER_SET_UP = 2000
"""A member's own screen takes as long to set up, for each class, as this many float64 terms."""


@dataclass(frozen=True, eq=False)
class KernelMembers(Densities):
    """The Bayes rule on each member's densities."""

    def log_scores(self, queries: Array) -> Array:
        return exact.log_scores(self, queries, self.present.repeat(len(queries), axis=2)).mT

    def labels(self, queries: Array) -> Array:
        labels = np.empty((len(self), len(queries)), np.intp)
        for tile in blocks(len(queries), self._tile_size):
            labels[:, tile] = self._labels(Features(self, queries[tile]))
        return labels

    def training_labels(self, rows: slice) -> Array:
        if tiny.suits(self):
            return tiny.training_labels(self, rows)
        queries = self.train.X[rows]
        if not 0 < len(queries) <= self._tile_size:
            return self.labels(queries)
        key = Features, rows.start, rows.stop, rows.step
        return self._labels(self.train.shared(key, lambda: Features(self, queries)))

    def _labels(self, features: Features) -> Array:
        bounds = self._bounds(features)
        contenders = bounds.contenders()
        labels = contenders.argmax(axis=1)
        if np.count_nonzero(contenders) > labels.size:
            rivals = bounds.rivals()
            asked = np.flatnonzero(rivals.any(axis=(0, 1)))
            rivals = rivals[..., asked] & self.present
            best = best_class(exact.log_scores(self, features.queries[asked], rivals).mT)
            labels[:, asked] = np.where(rivals.any(axis=1), best, labels[:, asked])
        return labels

    @np.errstate(all="ignore")  # an overflow or a NaN only leaves a query in doubt
    def _bounds(self, features: Features) -> Bounds:
        bounds = self._first_screen.bounds(features)
        if len(self) > 1:
            rivals = bounds.rivals()
            for block in self._worth_screening(rivals):
                own = Screen(self[block]).bounds(features, rivals[block])
                np.copyto(bounds.ceilings[block], own.ceilings, where=rivals[block])
                np.fmax(bounds.floors[block], own.floors, out=bounds.floors[block])
        return bounds

    def _worth_screening(self, rivals: Array) -> list[slice]:
        """The blocks of members whose own screen would cost less than their rivals in float64."""
        n_cases, n_columns = np.count_nonzero(rivals, axis=2), self.train.n_features
        per_case = np.diff(self.train.class_starts) * (1 + n_columns / 50) + 4 * n_columns
        n_cells = (n_columns + 2) * np.count_nonzero(self.counts) / len(self)
        savings = n_cases @ per_case - TERMS_PER_SET_UP * (n_cases > 0).sum(axis=1) - n_cells
        some = blocks(len(self), int(CELLS_PER_PANEL / n_cells)) if savings.max() > 0 else []
        return [block for block in some if savings[block].sum() > 20 * TERMS_PER_SET_UP]

    @cached_property
    def _first_screen(self) -> Screen | search.Search:
        # A cycle of references would keep large arrays alive.
        screen = Screen(proxy(self), shared=len(self) > 1)
        return search.Search(screen) if search.suits(screen) else screen

    @property
    def _tile_size(self) -> int:
        width = self.columns.width + isqrt(self.train.n_rows) // 2  # for a search's cells
        return min(SCORES_PER_TILE // self.log_shares.size, FEATURES_PER_TILE // width)
