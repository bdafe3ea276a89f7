"""Mixtures and nearest neighbours as rules of the blend.

A rule works on plain coordinates. Its `fit(train, asked)` returns what it learnt, and held-out
scores for the rows `asked`. Its `scores(learnt, train, queries)` answers new rows. Scores are
(n_queries, n_classes), and span about 1. `KernelDiscriminant` is a rule too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from parens.data.folds import stratified_folds
from parens.data.record import Array, Record
from parens.data.repeats import units_of
from parens.data.streams import Stream
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.blend.regions import subset
from parens.ensembles.voting import mean_posterior
from parens.learners.base import Members
from parens.learners.discriminant.ridge import indicators, squared_distances
from parens.learners.mixture import GaussianMixture
from parens.learners.scores import TIE, posteriors

N_FOLDS = 10
LEAST_SHARE = 0.02
QUERIES_PER_TILE = 128


def softened_log(shares: Array) -> Array:
    """Logs from -1 to about 0. The floor keeps an overconfident rule from vetoing a class."""
    return np.log(shares + LEAST_SHARE) / -np.log(LEAST_SHARE)


@dataclass(frozen=True)
class MixtureRule(Record):
    """A mixture is so cheap that its held-out scores come from cross-validation."""

    learner: GaussianMixture
    stream: Stream

    def fit(self, train: Train, asked: Array) -> tuple[Members, Array]:
        folds = stratified_folds(train.y, train.groups, N_FOLDS, self.stream)
        scores = np.zeros((len(asked), train.n_classes))
        for fold in np.unique(folds[asked]):
            counts, own = train.weights * (folds != fold), folds[asked] == fold
            if counts.any():  # a lone group leaves nothing to learn from
                scores[own] = self.scores(self._member(train, counts), train, train.X[asked[own]])
        no_rows = train.take(np.arange(0))
        return replace(self._member(train, train.weights), train=no_rows), scores

    def scores(self, learnt: Members, train: Train, queries: Array) -> Array:
        return softened_log(posteriors(learnt.log_scores(queries)[0]))

    def _member(self, train: Train, counts: Array) -> Members:
        return self.learner.fit(train, counts[None], self.stream.seeds(range(1)))


@dataclass(frozen=True, eq=False)
class SubspaceRule(Record):
    """A vote of the nearest row in each of the `subspaces`, (n_members, width) booleans.

    In a few discrete or sparse columns hundreds of rows may be nearest. They share the vote, so
    this compares every distance, where the neighbour learners' search would rank them.
    """

    subspaces: Array

    def fit(self, train: Train, asked: Array) -> tuple[None, Array]:
        units = units_of(train)
        return None, self._vote(train, subset(train, asked).X, units[asked, None] == units)

    def scores(self, learnt: None, train: Train, queries: Array) -> Array:
        return self._vote(train, queries, np.broadcast_to(False, (len(queries), train.n_rows)))

    def _vote(self, train: Train, queries: Array, barred: Array) -> Array:
        """barred : (n_queries, n_rows) the rows that may not vote."""
        copies = indicators(train) * train.weights[:, None]
        votes = np.zeros((len(queries), train.n_classes))
        for subspace, may_win in self._screened(train, queries, barred):
            is_clear = may_win.sum(axis=1) == 1
            votes += may_win & is_clear[:, None]
            if is_clear.all():
                continue
            unclear, points, rows = (
                np.flatnonzero(~is_clear),
                queries[:, subspace],
                train.X[:, subspace],
            )
            for tile in blocks(len(unclear), QUERIES_PER_TILE):
                squares = squared_distances(points[unclear[tile]], rows)
                np.copyto(squares, np.inf, where=barred[unclear[tile]])
                is_nearest = squares <= squares.min(axis=1, keepdims=True) + TIE
                votes[unclear[tile]] += mean_posterior(is_nearest @ copies)
        return softened_log(mean_posterior(votes))

    def _screened(
        self, train: Train, queries: Array, barred: Array
    ) -> Iterator[tuple[Array, Array]]:
        """Each subspace, and the classes, (n_queries, n_classes), that may hold a nearest row.

        Mostly there is just one, and float32 is enough to show it.
        """
        columns, tiles = (
            train.X.T.astype(np.float32, order="C"),
            blocks(len(queries), QUERIES_PER_TILE),
        )
        barred_places = [np.flatnonzero(barred[tile]).astype(np.uint32) for tile in tiles]
        present, starts = np.unique(train.y, return_index=True)
        least = np.full((train.n_classes, len(queries)), np.inf).T
        for subspace in self.subspaces:
            points, rows = queries[:, subspace], columns[subspace]
            left = np.column_stack([-2 * points, np.ones(len(points))]).astype(np.float32)
            right = np.vstack([rows, np.einsum("ij,ij->j", rows, rows)])
            for tile, places in zip(tiles, barred_places, strict=True):
                squares = left[tile] @ right  # less the query's own squared length
                squares.put(places, np.inf)
                least[tile, present] = np.minimum.reduceat(squares, starts, axis=1)
            rounding = (
                (len(right) + 3) * 2.0**-23 * (np.vecdot(points, points) + 3 * right[-1].max())
            )
            yield subspace, least <= (least.min(axis=1) + rounding + TIE)[:, None]
