"""DataFrames as the numbers of a table, by the same rules as files."""

import numpy as np
import pandas as pd

from parens.data.errors import InputError
from parens.data.phrases import listed, shown
from parens.data.reading.cells import MOST_LEVELS, Cells
from parens.data.reading.names import match, repeated
from parens.data.reading.notation import Notation
from parens.data.reading.values import declared_by, from_series
from parens.data.record import Array
from parens.data.table import Column, Schema, named


def encode_frame(frame: pd.DataFrame) -> tuple[Array, tuple[Column, ...]]:
    """X, (n_rows, n_columns), and what each column is. No column is left out.

    Categories, booleans and words are nominal, and ordered categories ordinal. Numbers, also as
    text, are continuous, and so are times.
    """
    names = named(_names(frame))
    if twice := repeated(names):
        raise InputError(f"The DataFrame has several columns named {listed(twice)}. Rename them.")
    X, others = _plain_numbers(frame, True)
    columns = list(map(Column, names))
    for index in others:
        name, series = names[index], frame.iloc[:, index]
        if declared := declared_by(name, series):
            columns[index], X[:, index] = declared, _encoded(series, declared)
            continue
        cells = _cells(series, columns[index])
        column = columns[index] = cells.column()
        if len(column.levels) > MOST_LEVELS:
            raise InputError(
                f"Column {shown(name)} holds {len(column.levels):,} different texts, like ids or "
                "free text. Drop it, or make it a category."
            )
        X[:, index] = cells.require_finite(cells.encode(column))
    return X, tuple(columns)


def encode_like(frame: pd.DataFrame, schema: Schema) -> Array:
    """New rows coded like the schema's, whose columns are found by name, or else in order."""
    if frame.columns.tolist() != schema.names:
        frame = frame.iloc[:, _places(frame, schema)]
    return encode_in_order(frame, schema)


def encode_in_order(frame: pd.DataFrame, schema: Schema) -> Array:
    """New rows that have just the schema's columns, in its order."""
    X, others = _plain_numbers(frame, schema.is_plain)
    for index in others:
        X[:, index] = _encoded(frame.iloc[:, index], schema.columns[index])
    return X


def _places(frame: pd.DataFrame, schema: Schema) -> list[int]:
    names = _names(frame)
    if frame.columns.dtype.kind == "i":  # the labels are names, or the positions in a file
        readings = [list(map(str, frame.columns)), [f"x{label + 1}" for label in frame.columns]]
        names = next((each for each in readings if {*schema.names} <= {*each}), names)
    features = Schema(schema.columns, (), "", layout=tuple(schema.names))
    places = match(features, names, "The DataFrame")[0]
    return [places[name] for name in schema.names]


def _plain_numbers(frame: pd.DataFrame, wanted: Array | bool) -> tuple[Array, list[int]]:
    """An X with the `wanted` columns that need no coding, and the columns still to fill in.

    They are taken all at once, since pandas is slow to hand out one column.
    """
    dtypes = frame.dtypes.tolist()
    is_plain = np.array([isinstance(t, np.dtype) and t.kind in "iuf" for t in dtypes], bool)
    is_plain &= wanted
    if is_plain.all():
        X = numbers = np.array(frame.to_numpy(), float, order="C")
    else:
        X = np.empty(frame.shape)
        X[:, is_plain] = numbers = frame.take(is_plain.nonzero()[0], axis=1).to_numpy(float)
    if (infinite := np.isinf(numbers)).any():  # coding them gives the message
        is_plain[is_plain] = ~infinite.any(axis=0)
    return X, np.flatnonzero(~is_plain).tolist()


def _names(frame: pd.DataFrame) -> list[str]:
    """The labels 0, 1, 2, ... that pandas gives by default are no names."""
    labels = frame.columns.tolist()
    if labels == list(range(len(labels))):
        return [""] * len(labels)
    return list(map(Notation().text, labels))


def _encoded(series: pd.Series, column: Column) -> Array:
    """Categories that are the column's levels, in order, are coded already."""
    array, text = series.array, Notation().text
    is_alike = isinstance(array, pd.Categorical) and len(array.categories) == len(column.levels) > 0
    if is_alike and tuple(map(text, array.categories.tolist())) == column.levels:
        return np.where(array.codes < 0, np.nan, array.codes)
    cells = _cells(series, column)
    return cells.require_finite(cells.encode(column))


def _cells(series: pd.Series, column: Column) -> Cells:
    def refuse(row: int, problem: str, _: str) -> InputError:
        return InputError(
            f"Row {series.index[row]}: {problem}. "
            "Correct it, put NaN for a gap, or make the column a category."
        )

    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {shown(column.name)}. Give real numbers.")
    values = from_series(series, spelled=bool(column.levels or column.codes))
    return Cells(column.name, values, Notation(missing=column.missing), refuse)
