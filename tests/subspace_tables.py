"""Tables that are hard for a search in weighted features, each with rows to spare as queries."""

from dataclasses import replace

import numpy as np

from parens.data.table import UNSEEN, Table
from tests.tables import blobs, mixed, train_and_queries


def _coarse():
    table = blobs(150, 5)
    return replace(table, X=np.round(table.X) / 10 + 3)


def _mixed():
    table = mixed(gaps=0.25)
    table.X[:9], table.X[-1], table.X[-2, 4] = np.nan, np.nan, UNSEEN
    return table


def _far():
    table = blobs(80, 4)
    table.X[0, 0], table.X[-1, 1], table.X[-2] = 1e5, 1e9, 1e3
    return table


def _weighted(choices):
    table = _mixed()
    return replace(table, weights=np.random.default_rng(0).choice(choices, table.n_rows))


TABLES = {
    "numeric": lambda: blobs(140, 7),
    "coarse": _coarse,
    "mixed": _mixed,
    "far": _far,
    "copies": lambda: _weighted([1.0, 2.0, 3.0]),
    "fractions": lambda: _weighted([0.3, 1.0, 2.5]),
    "priors": lambda: replace(_mixed(), priors=np.array([0.6, 0.3, 0.1])),
    "wide": lambda: blobs(26, 70, 2),
    "tiny": lambda: blobs(11, 3),
    "constant": lambda: Table.of_numbers(np.ones((20, 3)), np.arange(20) % 3),
}


def hard_case(name):
    """Training rows and eight queries."""
    return train_and_queries(TABLES[name](), 8)


def as_copies(train):
    """The same rows in the same order of ties, each repeated as often as it weighs."""
    copied = train.take(np.repeat(np.arange(train.n_rows), train.weights.astype(int)))
    keys = copied.keys.argsort(kind="stable").argsort()
    return replace(copied, weights=np.ones(copied.n_rows), keys=keys)
