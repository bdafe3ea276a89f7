"""From a user's file to a table.

`formats` opens a file as a `sheet`: named columns of `values`, which `cells` codes as numbers by
the file's `notation`. For `training`, `columns` applies the options, `target` finds the classes and
`features` leaves out ids. `new_rows` are matched to a model by their `names`, and coded likewise.

Each function takes `readers`, for the formats whose libraries belong to a higher layer.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from parens.data import bundled
from parens.data.reading.options import ReadOptions
from parens.data.reading.result import Readers, Reading, describe
from parens.data.record import Array
from parens.data.table import Schema

__all__ = [
    "ReadOptions",
    "Readers",
    "Reading",
    "describe",
    "read_queries",
    "read_table",
    "read_test_table",
]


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
