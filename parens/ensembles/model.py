"""A fitted classifier in the user's units and classes, and fitting and asking it on a pool."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from parens.data.preparation import Preparation, prepare
from parens.data.record import Array, Record
from parens.data.streams import Stream
from parens.data.table import Schema, Table
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.base import Ballot, Method, Part
from parens.ensembles.staging import staged_labels
from parens.ensembles.voting import favour_winner
from parens.learners.scores import best_class
from parens.parallel.tasks import Collector, Context, Pool, Task

ONE_PROCESS = Pool()
SECONDS_PER_BLOCK = 0.25


@dataclass(frozen=True, eq=False)
class Model(Record):
    """A method fitted to a table. Its `X` arguments are coded like that table's."""

    method: Method
    schema: Schema
    preparation: Preparation
    parts: tuple[Part, ...]
    n_rows: int

    def predict(self, X: Array, pool: Pool = ONE_PROCESS) -> Array:
        """The table's class code for each row, (n_queries,)."""
        return self.preparation.classes[self._by_block(self._labels, X, pool)]

    def probabilities(self, X: Array, pool: Pool = ONE_PROCESS) -> Array:
        """(n_queries, n_classes), whose argmax is the prediction."""
        return self._by_block(self._probabilities, X, pool)

    def staged_predictions(self, X: Array, pool: Pool = ONE_PROCESS) -> Array:
        """The prediction after each member of a bagged or boosted model, (n_members, n_queries)."""
        return self._by_block(self._staged, X, pool).T

    def feature_weights(self, X: Array, pool: Pool = ONE_PROCESS) -> Array:
        """(n_queries, n_features) of a method that weights features; 0 for a constant column."""
        return self._by_block(self._feature_weights, X, pool)

    def _by_block(self, answer: Callable[[Array], Array], X: Array, pool: Pool) -> Array:
        """Apply `answer` to blocks of prepared queries, and join the results."""
        seconds = self.method.cost(self.n_rows, X.shape[1]).query * len(self.parts)
        widest = max(64, X.shape[1], len(self.schema.classes))
        size = min(max(int(SECONDS_PER_BLOCK / seconds), 1024), 2**21 // widest)
        if len(X) <= size:
            return answer(self.preparation.queries(X))
        tasks = [Task((rows.start, rows.stop), seconds * size) for rows in blocks(len(X), size)]
        joiner = _Joiner(len(X))
        pool.run(partial(_answer_block, answer, self.preparation, X), tasks, joiner)
        return joiner.whole

    def _labels(self, queries: Array) -> Array:
        if len(self.parts) == 1:
            return self.parts[0].labels(queries)
        return best_class(total_points([part.ballot(queries) for part in self.parts]))

    def _probabilities(self, queries: Array) -> Array:
        _, probabilities = decide(self.method, [part.ballot(queries) for part in self.parts])
        return self.preparation.per_table_class(probabilities)

    def _staged(self, queries: Array) -> Array:
        classes = self.preparation.classes.astype(np.min_scalar_type(len(self.schema.classes)))
        staged = [
            staged_labels([part.itemised_ballot(queries[rows]) for part in self.parts])
            for rows in blocks(len(queries), 2**15 // len(classes))
        ]
        return np.concatenate([classes[labels].T for labels in staged])

    def _feature_weights(self, queries: Array) -> Array:
        weights = np.zeros((len(queries), len(self.schema.columns)))
        weights[:, self.preparation.columns] = self.parts[0].ballot(queries).feature_weights
        return weights


class _Joiner(Collector):
    """Copies each block's answer into place as it comes, so that no row's is held twice."""

    def __init__(self, n_queries: int) -> None:
        super().__init__()
        self._n_queries = n_queries
        self.whole: Array = np.empty(0)

    def finished(self, task: Task, result: Array) -> None:
        if not len(self.whole):
            self.whole = np.empty((self._n_queries, *result.shape[1:]), result.dtype)
        self.whole[slice(*task.key)] = result


def _answer_block(
    answer: Callable[[Array], Array],
    preparation: Preparation,
    X: Array,
    task: Task,
    context: Context,
) -> Array:
    return answer(preparation.queries(X[slice(*task.key)]))


def total_points(ballots: list[Ballot]) -> Array:
    return sum((ballot.points for ballot in ballots[1:]), ballots[0].points)


def decide(method: Method, ballots: list[Ballot]) -> tuple[Array, Array]:
    """Labels and probabilities, over the prepared classes, from every part's ballot in order."""
    points = total_points(ballots)
    labels = best_class(points)
    return labels, favour_winner(method.shares(points), labels)


def fit_model(method: Method, table: Table, stream: Stream, pool: Pool = ONE_PROCESS) -> Model:
    preparation, train, _ = prepare(table, stream)
    cost = method.cost(train.n_rows, train.n_features)
    tasks = [
        Task((part,), 0.0, part, cost.fit, method.uses_team, chain=(part,), n_steps=method.n_steps)
        for part in range(method.n_parts(train.n_rows))
    ]
    parts = pool.map(partial(_fit_part, method, train, stream), tasks)
    return Model(method, table.schema, preparation, tuple(p.on(train) for p in parts), train.n_rows)


def _fit_part(method: Method, train: Train, stream: Stream, task: Task, context: Context) -> Part:
    return method.fit_part(train, stream, task.key[0], context)
