"""Forward selection: add the feature that lowers the held-out error most, while one does."""

from functools import partial
from typing import Protocol

import numpy as np

from parens.data.record import Array
from parens.data.streams import Stream, Use
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.inner_choice import inner_folds
from parens.learners.base import Learner
from parens.learners.neighbours import NearestNeighbours
from parens.learners.neighbours.metric import Metric
from parens.learners.neighbours.screen import FAR
from parens.learners.neighbours.validation import Validation, lowest_keys
from parens.learners.scores import TIE, best_class, log_priors

MOST_ROWS = 4096
MOST_HELD_OUT = 1000
N_FOLDS = 10
USUAL_STEPS = 6


class Judge(Protocol):
    validation: Validation

    def labels(self, feature: int) -> Array:
        """The held-out rows' labels, (n_held_out,), from the chosen features and this one."""

    def choose(self, feature: int) -> None: ...


def forward_selection(learner: Learner, train: Train) -> Array:
    """At least one feature, in increasing order; all of them if no row can be held out."""
    learner = train.shared(("tuned", learner), lambda: learner.tuned(train))
    if train.n_rows > MOST_ROWS:
        train = train.take(lowest_keys(train, np.arange(train.n_rows), MOST_ROWS))
    validation = Validation(train, MOST_HELD_OUT)
    if not len(validation.rows):
        return np.arange(train.n_features)
    judge: Judge
    if isinstance(learner, NearestNeighbours):
        judge = NeighbourJudge(int(learner.n_neighbors), validation)
    else:
        judge = FoldJudge(learner, validation)
    # A sample may leave a feature without a single value, or with only one.
    left = np.flatnonzero(np.fmax.reduce(train.X) > np.fmin.reduce(train.X)).tolist()
    chosen, error = [], np.inf
    while left:
        errors = np.array([validation.errors(judge.labels(feature)) for feature in left])
        if errors.min() > error - TIE:
            break
        best = int((errors <= errors.min() + TIE).argmax())
        error = errors[best]
        chosen.append(left.pop(best))
        judge.choose(chosen[-1])
    return np.sort(chosen)


def forward_cost(learner: Learner, n_rows: int, n_features: int) -> float:
    n_rows, n_held_out = min(n_rows, MOST_ROWS), min(n_rows, MOST_HELD_OUT)
    if isinstance(learner, NearestNeighbours):
        candidate = 2e-4 + 2e-9 * n_rows * n_held_out
    else:
        fit, query = learner.cost(n_rows, USUAL_STEPS, N_FOLDS)
        candidate = 5e-4 + fit + n_held_out * query
    return USUAL_STEPS * n_features * candidate


class NeighbourJudge:
    """Leave-one-out k-NN. A candidate adds one term to the distances of the chosen features."""

    def __init__(self, k: int, validation: Validation) -> None:
        self.k, self.validation, self.train = k, validation, validation.train
        self.by_key = self.train.keys.argsort()  # argmin then breaks ties by key
        own = validation.units[validation.rows, None] == validation.units[self.by_key]
        self.distances = np.where(own, FAR, 0)
        self.blank = np.ones(len(own), bool)
        self.by_priors = best_class(log_priors(self.train, validation.totals))

    def labels(self, feature: int) -> Array:
        metric, queries, rows = self._column(feature)
        lists_of = partial(self._nearest, metric, queries, rows)
        labels = self.validation.majority(
            self.validation.along(lists_of, self.k, len(rows)), self.k
        )
        return np.where(self.blank & metric.is_blank(queries), self.by_priors, labels)

    def _nearest(self, metric: Metric, queries: Array, rows: Array, depth: int) -> Array:
        lists = np.empty((depth, len(queries)), np.intp)
        for tile in blocks(len(queries), 2**16 // len(rows)):
            distances = metric.feature_terms(queries[tile, None], rows)[..., 0]
            distances += self.distances[tile]
            # Rounding makes ties of distances that differ only in their last bits.
            _smallest(distances.astype(np.float32), lists[:, tile])
        return self.by_key[lists]

    def choose(self, feature: int) -> None:
        metric, queries, rows = self._column(feature)
        self.distances += metric.feature_terms(queries[:, None], rows)[..., 0]
        self.blank &= metric.is_blank(queries)

    def _column(self, feature: int) -> tuple[Metric, Array, Array]:
        column = self.train.select(np.array([feature]))
        return Metric(column), column.X[self.validation.rows], column.X[self.by_key]


def _smallest(values: Array, out: Array) -> None:
    """Where each row's smallest values are, (depth, n_rows), in order. It overwrites them."""
    each = np.arange(len(values))
    for places in out:
        places[:] = values.argmin(axis=1)
        values[each, places] = np.inf


class FoldJudge:
    """Any learner, by cross-validation on the same folds. A fold's fit is one member of a block."""

    def __init__(self, learner: Learner, validation: Validation) -> None:
        self.learner, self.validation, self.train = learner, validation, validation.train
        stream = Stream(int(self.train.keys[0])).child(Use.TUNING)
        folds = inner_folds(self.train, N_FOLDS, stream)
        used, self.folds = np.unique(folds[validation.rows], return_inverse=True)
        self.counts = self.train.weights * (folds != used[:, None])
        self.seeds = stream.seeds(range(len(used)))
        self.chosen: list[int] = []

    def labels(self, feature: int) -> Array:
        train = self.train.select(np.sort([*self.chosen, feature]))
        members = self.learner.fit(train, self.counts, self.seeds)
        # Members share so much that asking all ten is no slower than asking each for its own fold.
        labels = members.labels(train.X[self.validation.rows])
        return labels[self.folds, np.arange(len(self.folds))]

    def choose(self, feature: int) -> None:
        self.chosen.append(feature)
