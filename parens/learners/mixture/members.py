"""Fitted mixtures, and their answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.base import Members
from parens.learners.mixture.encoding import CELLS_KEPT, Encoding
from parens.learners.mixture.gaussians import diagonal, exponentiate, grouped, linear_scores
from parens.learners.mixture.marginals import Queries, gap_terms
from parens.learners.scores import best_class

SCORES_PER_TILE = 2**16


@dataclass(frozen=True, eq=False)
class Mixtures(Members):
    """Gaussian subclasses, in the coordinates of `Encoding`.

    log_priors : (n_members, n_classes).
    log_shares : (n_members, n_classes, n_subclasses) each subclass's share of its class.
    means : (n_members, n_classes, n_subclasses, width).
    covariances : (n_members, n_classes or 1, width, width), or (n_members, 1, width) if diagonal.
    """

    log_priors: Array
    log_shares: Array
    means: Array
    covariances: Array

    def log_scores(self, queries: Array) -> Array:
        if len(self._blocks) > 1:
            return np.concatenate([self[block].log_scores(queries) for block in self._blocks])
        log_scores = np.empty((*self.log_priors.shape, len(queries)))
        for tile, encoded in self._tiles(queries):
            log_scores[..., tile] = self._class_scores(encoded)
        return log_scores.mT

    def labels(self, queries: Array) -> Array:
        if len(self._blocks) > 1:
            return np.concatenate([self[block].labels(queries) for block in self._blocks])
        return self._labels(self._tiles(queries), len(queries))

    def training_labels(self, rows: slice) -> Array:
        X = self.train.X[rows]
        if len(X) * self.means.shape[-1] > CELLS_KEPT // 2:
            return self.labels(X)
        key = (Queries, rows.indices(self.train.n_rows), self.log_shares.size)
        return self._labels(self.train.shared(key, lambda: list(self._tiles(X))), len(X))

    def _tiles(self, queries: Array) -> Iterator[tuple[slice, Queries]]:
        per_query = max(self.log_shares.size, self.means.shape[-1] // 4)
        for tile in blocks(len(queries), max(64, SCORES_PER_TILE // per_query)):
            yield tile, Queries(Encoding.of(self.train)(queries[tile]))

    def _labels(self, tiles: Iterable[tuple[slice, Queries]], n_queries: int) -> Array:
        labels = np.empty((len(self), n_queries), np.min_scalar_type(self.train.n_classes))
        for tile, encoded in tiles:
            labels[:, tile] = best_class(self._class_scores(encoded).mT)
        return labels

    def _class_scores(self, queries: Queries) -> Array:
        """(n_members, n_classes, n_queries)."""
        scores = self._subclass_scores(queries)
        best = scores.max(axis=2)
        scores -= best[:, :, None]
        return np.log(exponentiate(scores).sum(axis=2)) + best + self.log_priors[..., None]

    def _subclass_scores(self, queries: Queries) -> Array:
        """Log of share times density, (n_members, n_classes, n_subclasses, n_queries)."""
        points = queries.points
        scores = self._coefficients.reshape(-1, len(points)) @ points
        by_group = scores.reshape(*self.covariances.shape[:2], -1, points.shape[1])
        if self.covariances.shape[1] > 1:
            by_group += self._own_terms(points[:-1])[:, :, None]
        if queries.has_gaps:
            by_group += self._gap_terms(queries)
        return scores.reshape(*self.log_shares.shape, -1)

    def _own_terms(self, points: Array) -> Array:
        """What a shared covariance would cancel, (n_members, n_classes, n_queries)."""
        whiteners = self._whiteners.reshape(-1, len(points), len(points))
        squares = np.empty((len(whiteners), points.shape[1]))
        for block in blocks(len(whiteners), SCORES_PER_TILE // points.size):
            white = whiteners[block] @ points
            np.einsum("gdq,gdq->gq", white, white, out=squares[block])
        terms = np.log(diagonal(whiteners)).sum(axis=1, keepdims=True) - 0.5 * squares
        return terms.reshape(*self.log_priors.shape, -1)

    def _gap_terms(self, queries: Queries) -> Array:
        """From densities at points whose gaps hold 0 to the densities of what was observed."""
        slopes = grouped(self._coefficients[..., :-1], self.covariances.shape[1])
        if self.covariances.ndim == 3:
            return 0.5 * slopes * grouped(self.means, 1) @ queries.gaps.astype(float)
        return gap_terms(self._precisions, slopes, queries)

    @cached_property
    def _blocks(self) -> list[slice]:
        """What follows is as large as the model, so a large one derives it a block at a time."""
        return blocks(len(self), CELLS_KEPT // (self.means[0].size + self.covariances[0].size))

    @cached_property
    def _coefficients(self) -> Array:
        return linear_scores(self.log_shares, self.means, self.covariances)

    @cached_property
    def _whiteners(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariances))

    @cached_property
    def _precisions(self) -> Array:
        """(width, width, n_members * n_groups)."""
        whiteners = self._whiteners.reshape(-1, *self.covariances.shape[2:])
        return np.ascontiguousarray((whiteners.mT @ whiteners).transpose(1, 2, 0))
