"""The tables that are timed, each split 90/10."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parens.data.record import Array
from scripts.peers.script import encode


@dataclass(frozen=True, eq=False)
class Problem:
    """`X` and `queries` are for parens. The peers, which take only numbers, get `numeric`: the
    same rows with levels as indicators and gaps as column means, at no cost to their time."""

    X: Any
    y: Array
    queries: Any
    numeric: tuple[Array, Array, Array]
    name: str = ""


def cut(frame: pd.DataFrame, y: Array, n_train: int, name: str = "") -> Problem:
    """The first `n_train` rows train, and the others are the queries."""
    numbers, y = encode(frame), y[:n_train]
    ours = np.ascontiguousarray(frame, float) if numbers.shape == frame.shape else frame
    numeric = numbers[:n_train], y, numbers[n_train:]
    return Problem(ours[:n_train], y, ours[n_train:], numeric, name)


def split(frame: pd.DataFrame, labels: Any, name: str = "") -> Problem:
    order = np.random.default_rng(0).permutation(len(frame))
    y = np.unique(labels, return_inverse=True)[1]
    return cut(frame.iloc[order], y[order], len(y) * 9 // 10, name)


def find(name: str, folders: list[Path]) -> Path:
    for folder in folders:
        for path in folder.rglob(f"{name}.csv*"):
            return path
    raise SystemExit(f"{name}.csv is in none of the --data folders.")


def from_file(name: str, folders: list[Path]) -> Problem:
    frame = pd.read_csv(find(name, folders))
    return split(frame.iloc[:, :-1], frame.iloc[:, -1], name)


def clusters(
    n_rows: int, n_features: int, n_classes: int, apart: float = 1.0, per_class: int = 3
) -> tuple[pd.DataFrame, Array]:
    """Each class is a few round Gaussian clusters, whose centres have sd `apart`."""
    generator = np.random.default_rng(2027)
    centres = apart * generator.normal(size=(per_class * n_classes, n_features))
    cluster = generator.permutation(n_rows) % len(centres)
    X = generator.normal(size=(n_rows, n_features))
    X += centres[cluster]
    return pd.DataFrame(X, copy=False).rename(columns=str), cluster % n_classes
