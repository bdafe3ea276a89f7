"""Mixtures and nearest neighbours as rules of the blend.

A rule works on plain coordinates. Its `fit(train, asked)` returns what it learnt, and held-out
scores for the rows `asked`. Its `scores(learnt, train, queries)` answers new rows. Scores are
(n_queries, n_classes), and span about 1. `KernelDiscriminant` is a rule too.
"""

from dataclasses import dataclass, replace

import numpy as np

from parens.data.folds import stratified_folds
from parens.data.record import Array, Record
from parens.data.repeats import units_of
from parens.data.streams import Stream
from parens.data.tiles import blocks
from parens.data.train import Train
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
        return None, self._scores(train, train.X, asked, units[asked, None] == units)

    def scores(self, learnt: None, train: Train, queries: Array) -> Array:
        return self._scores(train, queries, np.arange(len(queries)), None)

    def _scores(self, train: Train, points: Array, asked: Array, barred: Array | None) -> Array:
        """For the `points` that are `asked`. barred : (n_asked, n_rows) who may not vote."""
        screen, votes = _Screen(train, len(asked), barred), np.zeros((len(asked), train.n_classes))
        copies = indicators(train) * train.weights[:, None]
        for subspace in self.subspaces:
            queries = points[:, subspace][asked]
            shares = screen.may_be_nearest(subspace, queries)
            unclear = np.flatnonzero(shares.sum(axis=1) > 1)
            rows = train.X[:, subspace] if len(unclear) else train.X
            for tile in blocks(len(unclear), QUERIES_PER_TILE):
                squares = squared_distances(queries[unclear[tile]], rows)
                if barred is not None:
                    np.copyto(squares, np.inf, where=barred[unclear[tile]])
                is_nearest = squares <= squares.min(axis=1, keepdims=True) + TIE
                shares[unclear[tile]] = mean_posterior(is_nearest @ copies)
            votes += shares
        return softened_log(mean_posterior(votes))


class _Screen:
    """Most queries have one class that is clearly nearest, and float32 is enough to show it."""

    def __init__(self, train: Train, n_queries: int, barred: Array | None) -> None:
        self._train, self._columns = train, train.X.T.astype(np.float32, order="C")
        self._tiles = [
            (tile, () if barred is None else np.flatnonzero(barred[tile]).astype(np.uint32))
            for tile in blocks(n_queries, QUERIES_PER_TILE)
        ]
        self._present = np.unique(train.y)

    def may_be_nearest(self, subspace: Array, queries: Array) -> Array:
        """(n_queries, n_classes) 1 for a class that may have a nearest row, and otherwise 0."""
        columns, starts = self._columns[subspace], self._train.class_starts[self._present]
        lengths = np.einsum("ij,ij->j", columns, columns)
        left = np.column_stack([-2 * queries, np.ones(len(queries))]).astype(np.float32)
        right = np.vstack([columns, lengths])
        least = np.full((len(queries), self._train.n_classes), np.nan)
        for tile, barred in self._tiles:
            squares = left[tile] @ right  # less the query's own squared length
            squares.put(barred, np.inf)
            least[tile, self._present] = np.minimum.reduceat(squares, starts, axis=1)
        rounding = (len(right) + 3) * 2.0**-23 * (np.vecdot(queries, queries) + 3 * lengths.max())
        return 1.0 * (least <= (np.nanmin(least, axis=1) + rounding + TIE)[:, None])
