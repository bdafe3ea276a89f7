"""From a user's file to a table.

`formats` opens a file as a `sheet`: named columns of `values`, which `cells` codes as numbers by
the file's `notation`. For `training`, `columns` applies the options, `target` finds the classes and
`features` leaves out ids. `new_rows` are matched to a model by their `names`, and coded likewise.

Each function takes `readers`, for the formats whose libraries belong to a higher layer.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from parens.data import bundled
from parens.data.reading.options import ReadOptions
from parens.data.record import Array
from parens.data.table import Column, Schema, Table

Readers: TypeAlias = Mapping[str, Callable[..., Any]]
"""By format, functions from a source, the options and the expected schema or None to a sheet."""


@dataclass(frozen=True, eq=False)
class Reading:
    """rows : (n_rows,) each kept row's number among the file's data rows, from 1.
    notes : short sentences on whatever was decided for the user.
    left_out : the reason for each column that is neither a feature nor the target.
    """

    table: Table
    source: str
    format: str
    rows: Array
    notes: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    rows_without_class: int = 0
    incomplete_rows: int = 0


def read_table(
    path: str | Path | None, options: ReadOptions, readers: Readers | None = None
) -> Reading:
    """Training rows. With no path, the bundled data set."""
    from parens.data.reading.formats import open_sheet
    from parens.data.reading.training import training_rows

    with open_sheet(bundled.PATH if path is None else path, options, readers) as (sheet, format):
        reading = training_rows(sheet, format, options)
    return replace(reading, notes=(bundled.NOTE, *reading.notes)) if path is None else reading


def read_test_table(
    path: str | Path, options: ReadOptions, like: Reading, readers: Readers | None = None
) -> Reading:
    """Labelled rows coded like the training rows. New classes follow the known ones."""
    from parens.data.reading.formats import open_sheet
    from parens.data.reading.new_rows import labelled_rows

    with open_sheet(path, options, readers, like.table.schema) as (sheet, format):
        return labelled_rows(sheet, format, options, like.table.schema)


def read_queries(
    path: str | Path,
    schema: Schema,
    options: ReadOptions,
    readers: Readers | None = None,
    note: Callable[[str], object] = lambda text: None,
) -> Iterator[Array]:
    """New rows in chunks of (n_rows, n_features), one for each row of the file.

    At the end, `note` is told of skipped lines and of levels that training never saw.
    """
    from parens.data.reading.formats import open_sheet
    from parens.data.reading.new_rows import query_rows

    with open_sheet(path, options, readers, schema) as (sheet, _):
        yield from query_rows(sheet, options, schema, note)


def describe(reading: Reading) -> dict[str, Any]:
    """How a file was read, in plain values."""
    table, schema = reading.table, reading.table.schema
    gaps = np.isnan(table.X).sum(axis=0).tolist()

    def by_class(values: Array) -> dict[str, Any]:
        return dict(zip(schema.classes, values.tolist(), strict=True))

    return {
        "source": reading.source,
        "format": reading.format,
        "rows": table.n_rows,
        "features": table.n_features,
        "classes": by_class(table.class_counts()),
        "missing_cells": sum(gaps),
        "target": schema.target,
        "columns": [
            {"name": column.name, "type": _type(column), "levels": [*column.levels], "gaps": count}
            for column, count in zip(schema.columns, gaps, strict=True)
        ],
        "left_out": reading.left_out,
        "rows_without_class": reading.rows_without_class,
        "incomplete_rows": reading.incomplete_rows,
        "groups": None if table.groups is None else int(table.groups.max()) + 1,
        "priors": None if table.priors is None else by_class(table.priors),
    }


def _type(column: Column) -> str:
    return "binary" if column.kind == "nominal" and len(column.levels) == 2 else column.kind
