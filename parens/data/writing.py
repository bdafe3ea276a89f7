"""CSV output in which users' text stays text when a spreadsheet opens it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks

_CELLS_PER_TILE = 2**16
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]+|[=@]|[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$|^$')


def as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run. Signs and numbers need none."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_csv(
    stream: TextIO, header: Sequence[str], chunks: Iterable[Sequence[Array | Sequence[Any]]]
) -> int:
    """Write the header, then each chunk's columns, and return the number of rows.

    A matrix of floats stands for several columns. Floats keep 12 digits, enough to show a tie's
    winner. NaN and None are empty cells.
    """
    stream.write(",".join(map(_cell, header)) + "\n")
    n_rows = 0
    for columns in chunks:
        for rows in blocks(len(columns[0]), _CELLS_PER_TILE // len(header)):
            cells = np.column_stack([_cells(column[rows]) for column in columns])
            lines = map(",".join, zip(*cells.T.tolist(), strict=True))
            stream.write("\n".join(lines) + "\n")
        n_rows += len(columns[0])
    return n_rows


def _cells(values: Array | Sequence[Any]) -> Array:
    """Labels and vote shares take few values, so each distinct value is formatted once."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        numbers, _ = np.unique(values, return_counts=True)  # without, it imports numpy.ma
        form = "%.12g" if values.dtype.kind == "f" else "%d"
        texts = np.array([form % number for number in numbers.tolist()], object)
        texts[np.isnan(numbers)] = ""
        return texts.take(numbers.searchsorted(values))
    cells = {value: _cell(value) for value in set(values)}
    return np.array([*map(cells.__getitem__, values)], object)


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = as_text(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
