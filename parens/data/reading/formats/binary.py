"""xlsx and Parquet, through their optional libraries."""

import csv
import importlib
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from parens.data.errors import InputError
from parens.data.phrases import listed, shown
from parens.data.reading.formats.delimited import read_delimited
from parens.data.reading.formats.source import Source, damage_reported
from parens.data.reading.names import position
from parens.data.reading.notation import Notation
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Sheet, rows_per_block
from parens.data.reading.values import Values, declared_by, from_series
from parens.data.table import Schema


def read_xlsx(source: Source, options: ReadOptions, expected: Schema | None) -> Sheet:
    """A worksheet has the titles and headers of a CSV file, so it is read as one."""
    openpyxl = _library("openpyxl", "xlsx", source)
    damaged = f"{source.name} cannot be read as xlsx"
    with damage_reported(damaged), source.path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and other parts left unread
        source.check_bytes(sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            titles = [page.title for page in book.worksheets]
            chosen = position(options.sheet or titles[0], titles, "--sheet", source.name, "sheet")
            rows = _cell_texts(book.worksheets[chosen], source, Notation(options.decimal or "."))
    others = titles[:chosen] + titles[chosen + 1 :] if options.sheet is None else []
    width = max(map(len, rows), default=0)
    if others and width < 2 and (expected is None or len(expected.columns) > width):
        raise InputError(
            f"{source.name}: the first sheet, {shown(titles[0])}, holds no table. "
            f"Pass --sheet with one of {listed(others)}."
        )
    copy = replace(source, path=source.scratch / "sheet.csv", encoding="utf-8")
    with copy.path.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text).writerows(row + [""] * (width - len(row)) for row in rows)
    sheet = read_delimited(copy, replace(options, separator=","), expected)
    note = f"The first sheet, {shown(titles[0])}, was read; --sheet picks from {listed(others)}."
    return replace(sheet, notes=[note, *sheet.notes]) if others else sheet


def _cell_texts(page: Any, source: Source, notation: Notation) -> list[list[str]]:
    """Each row's texts, less the empty cells at its end and the empty rows at the sheet's."""
    page.reset_dimensions()  # some programs state a wrong size
    rows, width, last = [], 1, 0
    for values in page.iter_rows(values_only=True):
        row = ["" if value is None else notation.text(value).replace("\n", " ") for value in values]
        width = max(width, len(row))
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        last = len(rows) if row else last
        source.check_shape(len(rows), width)
    return rows[:last]


def read_parquet(source: Source, options: ReadOptions, expected: Schema | None) -> Sheet:
    parquet = _library("pyarrow.parquet", "parquet", source)
    damaged = f"{source.name} cannot be read as Parquet"
    with damage_reported(damaged), parquet.ParquetFile(source.path) as file:
        about, stored = file.metadata, file.schema_arrow
        groups = map(about.row_group, range(about.num_row_groups))
        source.check_bytes(sum(group.total_byte_size for group in groups))
        source.check_shape(0 if expected else about.num_rows, len(stored))
        # pandas stores its index last, where it would be taken for the class.
        index = (stored.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(stored)), key=lambda i: stored[i].name not in index)
        fields = [stored[i] for i in order]
        declared = {
            i: column
            for i, each in enumerate(fields)
            if not expected and hasattr(each.type, "ordered")  # a category
            if (column := declared_by(each.name, file.read([each.name])[0].to_pandas()))
        }

    def read(spelled: Collection[int], streamed: bool) -> Iterator[list[Values]]:
        source.check_shape(0 if streamed else about.num_rows, len(order))
        with damage_reported(damaged), parquet.ParquetFile(source.path) as file:
            parts = file.iter_batches(rows_per_block(len(order))) if streamed else [file.read()]
            for frame in (part.select(order).to_pandas(ignore_metadata=True) for part in parts):
                yield [from_series(each, i in spelled) for i, (_, each) in enumerate(frame.items())]

    names = ["" if f.name.startswith("__index_level_") else Notation().text(f.name) for f in fields]
    return Sheet(source.name, names, read, declared=declared)


def _library(module: str, extra: str, source: Source) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(
            f"Reading {source.name} needs {package}, the '{extra}' extra of parens. "
            f"Run: pip install {package}"
        ) from None
