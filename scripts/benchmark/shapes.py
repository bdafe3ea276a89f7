"""Simulated tables of eight awkward shapes, and the printing of methods against them."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from parens.data.record import Array
from scripts.benchmark.problems import Problem, cut
from scripts.benchmark.timing import print_header, print_row

SIZES = {  # rows, columns, informative columns, classes, and how far apart the clusters lie
    "tiny": (60, 5, 3, 2, 1.0),
    "tall": (12_000, 7, 4, 3, 1.2),
    "wide": (160, 5000, 40, 2, 2.0),
    "100 classes": (3000, 16, 10, 100, 3.0),
    "rare class": (2500, 14, 7, 3, 1.2),
    "nominal": (2500, 14, 7, 3, 1.2),
    "20% gaps": (2500, 14, 7, 3, 1.2),
    "repeats": (2500, 14, 7, 3, 1.2),
}
LABEL_NOISE, N_RARE, N_DISTINCT = 0.03, 10, 90


@dataclass(frozen=True, eq=False)
class Shape:
    """A table of `n_rows`, followed in `frame` and `y` by new rows from the same source."""

    name: str
    frame: pd.DataFrame
    y: Array
    n_rows: int

    @cached_property
    def problem(self) -> Problem:
        """The table, split 90/10."""
        return cut(self.frame[: self.n_rows], self.y, self.n_rows * 9 // 10, self.name)

    @cached_property
    def with_new_rows(self) -> Problem:
        """The whole table to train on, and the new rows as queries."""
        return cut(self.frame, self.y, self.n_rows, self.name)

    def write(self, rows: slice, path: Path) -> Path:
        labels = np.char.add("c", self.y[rows].astype(str))
        pd.concat(
            [self.frame[rows], pd.Series(labels, self.frame.index[rows], name="class")], axis=1
        ).to_csv(path, index=False)
        return path


def simulate(name: str, seed: int, n_new: int | None = None) -> Shape:
    """Two skewed, overlapping clusters to a class. A quarter of the columns are noisy mixtures of
    the informative ones, the rest are noise, and all have their own units."""
    n_rows, n_features, n_informative, n_classes, apart = SIZES[name]
    n_all = n_rows + (n_new or min(200_000, 10**7 // n_features))
    generator = np.random.default_rng([seed, list(SIZES).index(name)])
    X, y = make_classification(
        2 * n_all if name == "rare class" else n_all,  # most of one class is then left out
        n_features,
        n_informative=n_informative,
        n_redundant=n_features // 4,
        n_classes=n_classes,
        class_sep=apart,
        flip_y=0,
        random_state=generator.integers(2**31),
    )
    X += 0.3 * generator.standard_normal(X.shape, np.float32)
    X = (X + generator.normal(size=n_features)) * 10 ** generator.uniform(-1, 2, n_features)
    rows = np.arange(n_all)
    if name == "repeats":
        rows = generator.integers(N_DISTINCT, size=n_all)
    if name == "rare class":
        n_classes -= 1
        rows = generator.permutation(np.flatnonzero(y < n_classes))[:n_all]
        n_rare = len(rows[:: n_rows // N_RARE])
        rows[:: n_rows // N_RARE] = np.flatnonzero(y == n_classes)[:n_rare]
    X, y = X[rows].round(4), y[rows]
    noisy = (generator.random(len(y)) < LABEL_NOISE) & (y < n_classes)
    y[noisy] = generator.integers(n_classes, size=noisy.sum())
    if name == "20% gaps":
        X[generator.random(X.shape) < 0.2] = np.nan
    frame = pd.DataFrame(X, copy=False).add_prefix("x")
    if name == "nominal":
        for column in frame.columns[3:]:
            levels = list(generator.permutation(list("abcdef"))[: generator.integers(2, 7)])
            frame[column] = pd.qcut(frame[column], len(levels), levels).cat.as_unordered()
    return Shape(name, frame, y, n_rows)


def print_matrices(
    titles: Sequence[str],
    methods: Iterable[str],
    cell: Callable[[str, Shape], Sequence[object]],
    options: Namespace,
) -> None:
    """One table of methods by shapes for each title. `cell` gives a figure for each table."""
    shapes = [simulate(name, options.seed) for name in SIZES if re.search(options.shapes, name)]
    rows = {}
    for index, title in enumerate(titles):
        print_header(title, *(shape.name for shape in shapes))
        for method in filter(re.compile(options.only).search, methods):
            if method not in rows:
                rows[method] = [cell(method, shape) for shape in shapes]
            print_row(method, *(figures[index] for figures in rows[method]))
