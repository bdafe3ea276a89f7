"""Choosing among the settings of a neighbour method, from its training rows alone."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from parens.data.errors import require_whole
from parens.data.folds import stratified_folds
from parens.data.record import Array
from parens.data.repeats import units_of
from parens.data.streams import Stream, Use
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.votes import class_worth
from parens.learners.scores import TIE

DEFAULT_NEIGHBOURS = (1, 3, 5)
STARTING_NEIGHBOURS = 3
N_FOLDS = 3
MOST_VALIDATION_ROWS = 500
POINTS_PER_TILE = 2**20
SOFTNESS = 0.05
"""A lead of this share of the vote counts as about three quarters right."""


def candidates(name: str, given: Any) -> tuple[int, ...]:
    """One whole number or several, checked, in increasing order and without repeats."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for value in values:
        require_whole(name, value)
    return tuple(sorted(set(map(int, values))))


def choose(
    train: Train,
    stream: Stream,
    shares_of: Callable[[Train, Array], Array] | None,
    *settings: tuple[Sequence[int], int],
) -> tuple[int, ...]:
    """The place of each setting's best candidate. Of tied ones, those nearest the start win.

    settings : each one's candidates, and its untuned starting point.
    shares_of : the shares of the vote (*n_candidates, n_queries, n_classes) of a fit to some rows.
        With None, all candidates are tied.
    """
    if all(len(values) == 1 for values, _ in settings):
        return (0,) * len(settings)
    ratios = (np.abs(np.log(np.divide(values, start))) for values, start in settings)
    remoteness = reduce(np.add.outer, ratios)
    loss = np.zeros(remoteness.shape)
    if shares_of is not None:
        splits = train.shared(("inner splits", stream), lambda: _splits(train, stream))
        for inner, rows, weights in splits:
            for tile in blocks(len(rows), POINTS_PER_TILE // (loss.size * train.n_classes)):
                shares = shares_of(inner, train.X[rows[tile]])
                loss += _soft_errors(shares, train.y[rows[tile]]) @ weights[tile]
    best = np.where(loss <= loss.min() + TIE, remoteness, np.inf).argmin()
    return tuple(map(int, np.unravel_index(best, loss.shape)))


def _soft_errors(shares: Array, truth: Array) -> Array:
    """Near 1 for a clear error and near 0 for a clear win. A close vote, being luck, is between."""
    is_true = truth[:, None] == np.arange(shares.shape[-1])
    lead = (shares * is_true).sum(axis=-1) - (shares * ~is_true).max(axis=-1)
    return 1 / (1 + np.exp(lead / SOFTNESS))


def inner_folds(train: Train, n_folds: int, stream: Stream) -> Array:
    """(n_rows,) stratified folds that keep each group, or else all identical rows, together."""
    if train.groups is not None:
        return stratified_folds(train.y, train.groups, n_folds, stream)
    firsts, unit = _first_rows(units_of(train))
    return stratified_folds(train.y[firsts], None, n_folds, stream)[unit]


def _splits(train: Train, stream: Stream) -> list[tuple[Train, Array, Array]]:
    """For each fold, the rows outside it, a sample of those inside, and what each of these weighs.

    Identical rows of one class are sampled as one row, which has the weight of them all.
    """
    folds = inner_folds(train, N_FOLDS, stream.child(Use.TUNING))
    alike = units_of(train) if train.groups is None else np.arange(train.n_rows)
    firsts, original = _first_rows(alike * train.n_classes + train.y)
    weights = np.bincount(original, train.weights)
    worth = class_worth(train, np.bincount(train.y, train.weights, train.n_classes))
    if worth is not None:
        weights *= worth[train.y[firsts]]
    by_key, splits, room = train.keys[firsts].argsort(), [], MOST_VALIDATION_ROWS
    for fold in range(N_FOLDS):
        sample, others = by_key[folds[firsts[by_key]] == fold][:room], np.flatnonzero(folds != fold)
        if len(sample) and len(others):
            splits.append((train.take(others), firsts[sample], weights[sample]))
            room -= len(sample)
    return splits


def _first_rows(values: Array) -> tuple[Array, Array]:
    """The rows in which a value first appears, in increasing order, and each row's among them."""
    _, firsts, value = np.unique(values, return_index=True, return_inverse=True)
    return np.unique(firsts[value], return_inverse=True)
