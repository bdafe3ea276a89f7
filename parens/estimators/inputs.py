"""From what scikit-learn users pass to a table, with scikit-learn's own checks and messages."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from parens.data.errors import InputError, require_whole
from parens.data.frames import encode_frame, encode_in_order, encode_like
from parens.data.record import Array
from parens.data.table import Schema, Table


def training_table(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, priors: Any
) -> tuple[Table, Array]:
    """The table and its classes as the user has them. Notes the columns on the estimator."""
    _note_columns(estimator, X, y)
    is_frame = isinstance(X, pd.DataFrame)
    numbers, columns = encode_frame(X) if is_frame else (X, ())
    numbers = _numbers(numbers)
    classes, codes = _classes(y)
    if len(codes) != len(numbers):
        check_consistent_length(numbers, codes)
    labels = tuple(map(str, classes))
    if is_frame:
        names = [column.name for column in columns]
        target = next(name for name in ("class", "target", "") if name not in names)
        has_header = X.columns.tolist() != list(range(len(names)))
        schema = Schema(columns, labels, target, (*names, target), has_header)
    else:
        schema = Schema.numbered(numbers.shape[1], labels)
    table = Table(
        numbers,
        codes,
        schema,
        None if groups is None else _group_numbers(groups, codes),
        None if sample_weight is None else _weights(sample_weight, len(codes)),
        None if priors is None else _priors(priors, classes),
    )
    return table, classes


def query_rows(estimator: Any, X: Any, schema: Schema) -> Array:
    is_frame = isinstance(X, pd.DataFrame)
    if not is_frame and schema.is_plain.all():
        X = _numbers(X)
        _check_columns(estimator, X)
        return X
    X = X if is_frame else check_array(X, dtype=object, ensure_all_finite=False)
    _check_columns(estimator, X)
    frame = (X if is_frame else pd.DataFrame(X)).infer_objects()
    # scikit-learn has checked the order of the labels only if they are text.
    by_label = is_frame and schema.layout and frame.columns.dtype.kind in "if"
    return _numbers((encode_like if by_label else encode_in_order)(frame, schema))


def _note_columns(estimator: Any, X: Any, y: Any) -> None:
    """scikit-learn takes as long as a small fit to find the names, so it gets only odd cases."""
    names = _text_labels(X)
    if y is None or not (names or (type(X) is np.ndarray and X.ndim == 2)):
        validate_data(estimator, X, y, skip_check_array=True)
        return
    estimator.n_features_in_ = X.shape[1]
    if names:
        estimator.feature_names_in_ = np.array(names, object)


def _check_columns(estimator: Any, X: Any) -> None:
    names = list(getattr(estimator, "feature_names_in_", ()))
    if X.shape[1] != estimator.n_features_in_ or _text_labels(X) != names:
        validate_data(estimator, X, reset=False, skip_check_array=True)


def _text_labels(X: Any) -> list[str]:
    labels = X.columns.tolist() if isinstance(X, pd.DataFrame) else []
    return labels if {*map(type, labels)} == {str} else []


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        require_whole("random_state", random_state, 0)
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def _numbers(X: Any) -> Array:
    # On a small table, scikit-learn's checks take as long as a fit.
    clean = type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size > 0
    if clean and not np.isinf(X).any():
        return X
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    return check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")


def _classes(y: Any) -> tuple[Array, Array]:
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        # scikit-learn would make floats of pandas' nullable integers and Booleans.
        y = column_or_1d(np.asarray(y) if isinstance(y, pd.Series) else y, warn=True)
        if pd.isna(y).any():
            raise InputError("Input y contains NaN. Leave out the rows that have no class.")
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, classes.searchsorted(y)


def _weights(sample_weight: Any, n_rows: int) -> Array:
    given = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape}. Give {n_rows}, one for each row."
        )
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("Sample weights must not be negative, nor all zero. Give some above zero.")
    return weights


def _group_numbers(groups: Any, y: Array) -> Array:
    check_consistent_length(groups, y)
    numbers, _ = pd.factorize(column_or_1d(groups))
    if numbers.min() < 0:
        raise InputError("groups has a gap. Give every row a group.")
    return numbers


def _priors(priors: Any, classes: Array) -> Array:
    if isinstance(priors, str):
        priors = np.ones(len(classes)) * (priors == "equal")
    elif isinstance(priors, Mapping | pd.Series):
        priors = [priors.get(label, np.nan) for label in classes]
    values = np.asarray(priors, float)
    if values.shape != classes.shape or not (np.isfinite(values) & (values > 0)).all():
        raise InputError(
            f"priors must be 'equal', or a number above 0 for each of {classes.tolist()}."
        )
    return values / values.sum()
