"""Saved models as estimators."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parens.data.frames import encode_like
from parens.data.record import Array
from parens.ensembles.base import Method
from parens.ensembles.model import Model
from parens.estimators.base import Classifier
from parens.storage.models import load_model


class StoredClassifier(Classifier):
    """A loaded model. As `parens predict` does, it takes a DataFrame's columns by name."""

    def __init__(self, method: Method, *, n_jobs: int | None = None, comm: Any = None) -> None:
        self.method = method
        self.n_jobs = n_jobs
        self.comm = comm

    def _method(self) -> Method:
        return self.method

    def _rows(self, X: Any) -> Array:
        has_names = self.model_.schema.layout or hasattr(self, "feature_names_in_")
        if isinstance(X, pd.DataFrame) and has_names:
            return encode_like(X, self.model_.schema)
        return super()._rows(X)


def load(path: str | PathLike[str]) -> StoredClassifier:
    """A fitted estimator from a file written by `--save` or by an estimator's `save`."""
    saved = load_model(Path(path))
    schema = saved.model.schema
    labels = np.array(saved.labels or _typed(schema.classes))
    order = np.argsort(labels)
    estimator = StoredClassifier(saved.model.method)
    estimator.model_, estimator.classes_ = _with_class_order(saved.model, order), labels[order]
    estimator.n_features_in_ = len(schema.columns)
    if saved.named:
        estimator.feature_names_in_ = np.array(schema.names, object)
    return estimator


def _typed(labels: tuple[str, ...]) -> list[Any]:
    """A file's labels as pandas would hold them, unless that would change how one is written."""
    parsers: list[Callable[[str], Any]] = [int, float, "True".__eq__]
    for parse in parsers:
        with suppress(ValueError):
            values = list(map(parse, labels))
            if tuple(map(str, values)) == labels:
                return values
    return list(labels)


def _with_class_order(model: Model, order: Array) -> Model:
    """scikit-learn's scorers assume sorted classes."""
    return replace(
        model,
        schema=replace(model.schema, classes=tuple(model.schema.classes[code] for code in order)),
        preparation=replace(model.preparation, classes=order.argsort()[model.preparation.classes]),
    )
