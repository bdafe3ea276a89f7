"""Tables that are awkward for a search: ties, repeats, many levels and extreme scales."""

from dataclasses import replace

import numpy as np

from parens.data.table import Column, Schema, Table
from tests.tables import blobs, mixed


def nominal(n_rows, n_levels, gaps=0.0):
    rng = np.random.default_rng(0)
    X = rng.integers(n_levels, size=(n_rows, len(n_levels))).astype(float)
    y = (X[:, 0].astype(int) + (rng.random(n_rows) < 0.3)) % 3
    X[rng.random(X.shape) < gaps] = np.nan
    columns = [
        Column(f"x{i}", "nominal", tuple(map(str, range(n)))) for i, n in enumerate(n_levels)
    ]
    return Table(X, y, Schema(tuple(columns), ("a", "b", "c")))


def grid(n_rows, n_features=3, step=0.7):
    """Rounded values, whose equal distances differ in their last bits."""
    table = blobs(n_rows, n_features)
    return replace(table, X=np.round(table.X / step) * 0.1 + 100)


def specks(n_rows):
    """Clusters far tighter than float32 can resolve."""
    table = blobs(n_rows, 4)
    return replace(table, X=1e-5 * table.X + np.arange(n_rows)[:, None] % 2)


def lone_row(n_rows):
    table = blobs(n_rows, 3, 2)
    return Table.of_numbers(table.X, np.r_[2, table.y[1:]])


TABLES = {
    "numeric": blobs,
    "mixed": mixed,
    "gappy": lambda n_rows: mixed(n_rows, gaps=0.6),
    "grid": grid,
    "line": lambda n_rows: blobs(n_rows, 1),
    "wide": lambda n_rows: blobs(n_rows, 70 if n_rows > 150 else 300),
    "specks": specks,
    "repeats": lambda n_rows: nominal(n_rows, [3, 2]),
    "many levels": lambda n_rows: nominal(n_rows, [3, 40, 4, 25], gaps=0.1),
    "many classes": lambda n_rows: blobs(n_rows, 3, n_rows // 6),
    "lone row": lone_row,
    "constant": lambda n_rows: replace(blobs(n_rows), X=np.ones((n_rows, 4))),
    "priors": lambda n_rows: replace(mixed(n_rows), priors=np.array([0.7, 0.2, 0.1])),
}
