"""A classification table in the user's own units and names."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from parens.data.record import Array, Record

UNSEEN = -1.0
"""The code of a level that a column's `levels` do not list. Only new rows can hold it."""


def named(names: Iterable[str]) -> list[str]:
    """Columns that have no name, "", are called x1, x2, ... by their position."""
    return [name or f"x{index + 1}" for index, name in enumerate(names)]


@dataclass(frozen=True)
class Column(Record):
    """One feature. A binary column is a nominal one with two levels."""

    name: str
    kind: Literal["continuous", "nominal", "ordinal"] = "continuous"
    levels: tuple[str, ...] = ()  # ordinal levels run from low to high
    codes: tuple[str, ...] = ()  # in a continuous column, the words that stand for 0, 1, 2, ...
    missing: tuple[str, ...] = ()  # the user's own marks for a gap
    is_time: bool = False  # a continuous column of dates, held as seconds since 1970


@dataclass(frozen=True)
class Schema(Record):
    """The names behind a table's numbers."""

    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    target: str = "class"
    layout: tuple[str, ...] = ()  # every column of the training file, in its order
    has_header: bool = False  # whether that file gave the names

    @staticmethod
    @lru_cache(maxsize=16)  # naming thousands of columns takes as long as a fit
    def numbered(n_columns: int, classes: tuple[str, ...]) -> "Schema":
        """Continuous columns x1, x2, ..."""
        return Schema(tuple(map(Column, named([""] * n_columns))), classes)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def n_levels(self) -> Array:
        """(n_features,) 0 for a continuous column."""
        return np.array([len(column.levels) for column in self.columns])

    @cached_property
    def ordinal(self) -> Array:
        return np.array([column.kind == "ordinal" for column in self.columns])

    @cached_property
    def is_plain(self) -> Array:
        """(n_features,) whether a column's numbers stand for themselves."""
        return np.array([not (c.levels or c.codes or c.missing or c.is_time) for c in self.columns])


@dataclass(frozen=True, eq=False)
class Table(Record):
    """Labelled rows.

    X : (n_rows, n_features) float64. A discrete cell is an index into its column's levels, and
        a gap is NaN. Nothing is infinite.
    y : (n_rows,) indices into `schema.classes`.
    groups : (n_rows,) subject numbers from 0, in order of first appearance. No split parts a group.
    weights : (n_rows,) how many copies each row stands for.
    priors : (n_classes,) class priors, in place of the classes' shares.
    """

    X: Array
    y: Array
    schema: Schema
    groups: Array | None = None
    weights: Array | None = None
    priors: Array | None = None

    @classmethod
    def of_numbers(cls, X: Array, y: Array) -> "Table":
        """A table of continuous columns x1, x2, ... with the distinct values of y as classes."""
        classes, codes = np.unique(y, return_inverse=True)
        schema = Schema.numbered(X.shape[1], tuple(map(str, classes)))
        return cls(np.asarray(X, float), codes, schema)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return len(self.schema.columns)

    @property
    def n_classes(self) -> int:
        return len(self.schema.classes)

    def class_counts(self) -> Array:
        return np.bincount(self.y, minlength=self.n_classes)

    def take(self, rows: Array | slice) -> "Table":
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
        )
