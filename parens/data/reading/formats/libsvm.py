"""LIBSVM's sparse rows. scikit-learn parses the entries; the labels are kept as written."""

from bisect import bisect
from collections.abc import Collection, Iterator
from io import BytesIO
from itertools import islice
from typing import Any

from parens.data.errors import InputError
from parens.data.phrases import listed, shown
from parens.data.reading.formats.source import MOST_COLUMNS, Source
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Sheet, rows_per_block
from parens.data.reading.values import Values, Words
from parens.data.table import Schema


def read_libsvm(source: Source, options: ReadOptions, expected: Schema | None) -> Sheet:
    """Training rows are parsed at once, to find their indices. New rows have those of training."""
    parsed = [] if expected else list(_parsed(source, 2**14))
    if expected:
        target, indices = expected.target, _indices(expected, source)
    else:
        first = 0 if any((X.indices == 0).any() for _, X in parsed) else 1
        target, indices = "class", range(first, max((X.shape[1] for _, X in parsed), default=0))
        source.check_shape(sum(len(labels) for labels, _ in parsed), len(indices))

    def read(_: Collection[int], streamed: bool) -> Iterator[list[Values]]:
        n_rows = 0
        for labels, X in parsed or _parsed(source, rows_per_block(len(indices))):
            n_rows += len(labels)
            source.check_shape(0 if streamed else n_rows, len(indices))
            X.resize(len(labels), indices.stop)
            yield [labels, *X.toarray("F").T[indices.start :]]

    def place(row: int) -> str:
        return f"line {next(islice(_lines(source), row, None))[0]}"

    return Sheet(source.name, [target, *(f"x{index}" for index in indices)], read, place, target=0)


def _indices(schema: Schema, source: Source) -> range:
    layout = [name for name in schema.layout or schema.names if name != schema.target]
    first = 0 if layout[0] == "x0" else 1
    indices = range(first, first + len(layout))
    if layout != [f"x{index}" for index in indices]:
        raise InputError(
            f"{source.name} numbers its columns, but the training data has "
            f"{listed(schema.names)}. Give the new rows in the training data's format."
        )
    return indices


def _parsed(source: Source, n_rows: int) -> Iterator[tuple[Words, Any]]:
    """The labels and the sparse matrix of each block of rows."""
    lines = _lines(source)
    while block := list(islice(lines, n_rows)):
        labels, entries = [], []
        for number, line in block:
            label = line.split(None, 1)[0]
            label = "" if ":" in label else label  # new rows need no label
            if "," in label:
                raise InputError(
                    f"{source.name}, line {number}: {shown(label)} is several labels. "
                    "Give one class."
                )
            labels.append(label)
            entries.append(f"0 {line[len(label) :]}\n")
        if (X := _matrix(entries)) is None:
            raise InputError(
                f"{source.name}, line {block[_first_bad(entries)][0]}: expected a label and then "
                f"index:value pairs, with rising indices up to the limit of {MOST_COLUMNS:,}. "
                "Correct the line, or pass --format."
            )
        yield Words.of(labels), X


def _first_bad(entries: list[str]) -> int:
    """The parser does not say where it failed."""
    return bisect(range(len(entries)), False, key=lambda row: _matrix(entries[: row + 1]) is None)


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    with source.text() as text:
        for number, line in enumerate(text, 1):
            if line := line.partition("#")[0].strip():
                yield number, line


def _matrix(entries: list[str]) -> Any:
    """The sparse matrix, or None if a line is at fault."""
    from sklearn.datasets import load_svmlight_file

    try:
        X = load_svmlight_file(BytesIO("".join(entries).encode()), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None
    return X if X.shape[1] <= MOST_COLUMNS + 1 else None
