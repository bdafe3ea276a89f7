"""The prepared training rows that every learner is fitted to."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import isnan
from typing import Any, TypeVar

import numpy as np

from parens.data.record import Array, Record

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Train(Record):
    """One fold's training rows, free of the user's units, names and row order.

    X : (n_rows, n_features) float64. Continuous columns have mean 0 and sd 1, discrete ones hold
        level codes, and gaps are NaN. Queries look the same, but a nominal cell may be UNSEEN.
    y : (n_rows,) sorted. Classes are numbered in tie order: the lower number wins a tie.
    keys : (n_rows,) distinct seeded integers. Of two equally distant rows, the lower key is nearer.
    weights : (n_rows,) positive; the counts of the single classifier.
    groups : (n_rows,) or None. An inner split keeps a group on one side.
    priors : (n_classes,) the user's priors, or None for each member's own class shares.
    n_levels : (n_features,) 0 for a continuous column.
    ordinal : (n_features,) whether a discrete column's levels are ordered.
    scale : (n_features,) the sd that each continuous column was divided by.
    columns : (n_features,) where each column stands in the user's table.
    level_shares : (n_features, most levels) each level's share of a discrete column's observed
        cells, or None if there is no such column. Like the scaling, it stays as prepared in `take`.
    n_table_features : the width of the user's table, constant columns included.
    centres : (n_table_features,) what was subtracted from each of the user's columns. A column that
        was dropped as constant has its one value here.
    classes : (n_classes,) the code of each class in the user's table.
    """

    X: Array
    y: Array
    keys: Array
    weights: Array
    groups: Array | None
    n_classes: int
    priors: Array | None
    n_levels: Array
    ordinal: Array
    scale: Array
    columns: Array
    level_shares: Array | None = None
    n_table_features: int = 0
    centres: Array | None = None
    classes: Array | None = None

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @cached_property
    def class_starts(self) -> Array:
        """(n_classes + 1,) class j has the rows from class_starts[j] up to class_starts[j + 1]."""
        return np.searchsorted(self.y, np.arange(self.n_classes + 1))

    @cached_property
    def class_slices(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.class_starts.tolist())]

    @cached_property
    def has_gaps(self) -> bool:
        return isnan(self.X.min(initial=0))

    @cached_property
    def _shared(self) -> dict[Hashable, Any]:
        return {}

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Work that no member's counts affect, done once for all blocks, rounds and methods."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def take(self, rows: Array | slice) -> "Train":
        """These rows, in increasing order. Classes keep their numbers, so one may be empty."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            keys=self.keys[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def select(self, features: Array) -> "Train":
        return replace(
            self,
            X=self.X.take(features, axis=1),
            n_levels=self.n_levels[features],
            ordinal=self.ordinal[features],
            scale=self.scale[features],
            columns=self.columns[features],
            level_shares=None if self.level_shares is None else self.level_shares[features],
        )
