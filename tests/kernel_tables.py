"""Tables that are awkward for kernel densities."""

from dataclasses import replace

import numpy as np

from parens.data.table import Table
from tests.tables import blobs, mixed


def degenerate():
    """Columns that are constant in a class or a sample, or collinear, and a class of one row."""
    table = blobs(90, 6)
    X, y = table.X.copy(), table.y.copy()
    X[y == 0, 0] = 0.3
    X[:, 1] = np.arange(90) == 5
    X[:, 2] = -2 * X[:, 3]
    X[7, 4] = 1e6
    X[-1, 5] = 1e3
    y[0] = 3
    return Table.of_numbers(X, y)


def only_discrete():
    table = mixed()
    schema = replace(table.schema, columns=table.schema.columns[3:])
    return replace(table, X=table.X[:, 3:], schema=schema)


def unobserved():
    """One class has no observed cell in two columns, and two other columns have just two cells."""
    table = mixed()
    X = table.X.copy()
    X[table.y == 0, 0] = X[table.y == 0, 4] = X[2:90, 1] = X[2:90, 5] = np.nan
    X[:2, 1] = X[:2, 5] = 0, 1
    return replace(table, X=X)


TABLES = {
    "numeric": blobs(),
    "one column": blobs(n_features=1),
    "wide": blobs(50, 300, apart=0.1),
    "mixed": mixed(gaps=0),
    "mixed with gaps": mixed(gaps=0.2),
    "only discrete": only_discrete(),
    "unobserved": unobserved(),
    "degenerate": degenerate(),
    "priors": replace(blobs(), priors=np.array([0.7, 0.2, 0.1])),
}
