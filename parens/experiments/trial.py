"""One table, its splits and the methods to compare on them; and what comes of it."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import numpy as np

from parens.data.record import Array, Record
from parens.data.table import Schema, Table
from parens.ensembles.base import Method
from parens.experiments.diversity import Diversity
from parens.experiments.splits import Splits


@dataclass(frozen=True, eq=False)
class Trial:
    """Methods, by label, to score on the same splits of one table.

    diversity, feature_weights : whether to keep members' labels, and each row's feature weights.
    """

    name: str
    table: Table
    splits: Splits
    methods: dict[str, Method]
    seed: int = 0
    diversity: bool = False
    feature_weights: bool = False

    def identity(self) -> dict[str, Any]:
        """Everything that decides the outcome, as plain values."""
        return {
            "data": table_digest(self.table),
            "seed": self.seed,
            "evaluation": self.splits.kind,
            "folds": self.splits.n_folds,
            "repeats": self.splits.n_repeats,
            "held-out rows": len(self.splits.tested),
            "diversity": self.diversity,
            "feature weights": self.feature_weights,
            "methods": {label: settings_of(method) for label, method in self.methods.items()},
        }


@dataclass(frozen=True, eq=False)
class Outcome(Record):
    """One method's held-out answers. Rows are the tested rows, and classes the table's codes.

    predictions : (n_repeats, n_tested)
    log_odds : (n_repeats, n_tested) of the true class against all others.
    staged_errors : (n_repeats, n_members) wrong predictions of the first 1, 2, ... members.
    variants, variant_errors : other settings, and their wrong predictions (n_repeats, n_variants).
    relevance : (n_features,) the mean of the rows' feature weights.
    feature_weights : (n_tested, n_features) in the first repeat.
    facts : what the fits found or chose, by name, with one item for each split.
    """

    predictions: Array
    log_odds: Array
    staged_errors: Array | None = None
    variants: list[dict[str, Any]] = field(default_factory=list)
    variant_errors: Array | None = None
    relevance: Array | None = None
    feature_weights: Array | None = None
    diversity: Diversity | None = None
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Evaluation(Record):
    """A finished trial, without the table's cells. `truth` and `groups` are of the tested rows."""

    name: str
    schema: Schema
    splits: Splits
    truth: Array
    groups: Array | None
    largest_class: int
    outcomes: dict[str, Outcome]


def settings_of(value: Any) -> Any:
    """A method's or learner's settings as plain values."""
    match value:
        case np.generic():
            return value.item()
        case str() | int() | float() | None:
            return value
        case tuple() | list():
            return list(map(settings_of, value))
        case Record():
            settings = {name: settings_of(item) for name, item in value.__getstate__().items()}
            return {"kind": type(value).__name__, **settings}
    return repr(value)


def table_digest(table: Table) -> str:
    """A SHA-256 of the cells, the labels and their names."""
    digest = sha256(repr((table.schema.classes, settings_of(table.schema.columns))).encode())
    for array in (table.X, table.y, table.groups, table.weights, table.priors):
        digest.update(b"-" if array is None else np.ascontiguousarray(array, float).data)
    return digest.hexdigest()
