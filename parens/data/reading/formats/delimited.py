"""CSV, TSV and their kin: finding the table, and reading its rows with Python's own parser."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from parens.data.errors import InputError
from parens.data.phrases import counted
from parens.data.reading.formats.dialect import Dialect, Row, find_decimal, find_dialect
from parens.data.reading.formats.header import Head
from parens.data.reading.formats.source import Source
from parens.data.reading.notation import Notation
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Sheet, rows_per_block
from parens.data.reading.values import Values, Words, from_texts
from parens.data.table import Schema

PANDAS_IMPORT, PANDAS_COLUMN, PYTHON_ROW = 1_000_000, 100, 10
"""What each costs, in the cells that Python's parser reads in the same time."""


def read_delimited(source: Source, options: ReadOptions, expected: Schema | None) -> Sheet:
    skip, separator = options.skip or 0, options.separator
    lines = source.first_lines(skip)
    if lines and (stated := re.fullmatch(r'"?sep=([,;|\t ])"?\n', lines[0])):  # Excel's hint
        skip, separator, lines = skip + 1, separator or stated[1], lines[1:]
    if expected and lines and [lines[0].strip('"\n')] == expected.names:
        separator = separator or "\t"  # a lone column, whose spaces and commas part nothing
    dialect = find_dialect(lines, separator)
    rows = list(dialect.rows(lines, skip))
    if not rows:
        raise InputError(f"{source.name} is empty. Give a file with a row for each case.")
    source.check_shape(0, max(len(row.cells) for row in rows))
    implied = {".": ",", ",": "."}.get(options.thousands or "")
    decimal = options.decimal or implied or find_decimal(rows)
    notation = Notation(decimal, options.thousands, options.missing)
    head = Head(source.name, rows, notation, expected)
    names, start, notes = head.top(options.header, skip_titles=options.skip is None)
    if decimal != (options.decimal or "."):
        notes.append("Commas in numbers were read as decimal marks.")
    body = Body(source, dialect, head, start)
    return Sheet(source.name, names, body.read, body.place, notation, notes=notes)


@dataclass(frozen=True)
class Body:
    """The data rows, which follow `start` lines."""

    source: Source
    dialect: Dialect
    head: Head
    start: int

    def read(self, spelled: Collection[int], streamed: bool) -> Iterator[list[Values]]:
        width, decimal = self.head.width, self.head.notation.decimal
        sizes = [len(row.lines[0]) for row in self.head.rows[-5:]]
        about_n_rows = self.source.path.stat().st_size * len(sizes) / sum(sizes)
        if (about_n_rows - PANDAS_COLUMN) * (width + PYTHON_ROW) > PANDAS_IMPORT:
            from parens.data.reading.formats import bulk

            if n_rows := bulk.count_plain_rows(self):
                self.source.check_shape(0 if streamed else n_rows, width)
                yield from bulk.read(self, n_rows, spelled, streamed)
                return
        rows, n_rows = self.checked_rows(), 0
        while block := list(islice(rows, rows_per_block(width))):
            n_rows += len(block)
            self.source.check_shape(0 if streamed else n_rows, width)
            columns = enumerate(zip(*block, strict=True))
            yield [Words.of(c) if i in spelled else from_texts(c, decimal) for i, c in columns]

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).start + 1}"

    def checked_rows(self) -> Iterator[list[str]]:
        width, separator = self.head.width, self.dialect.separator
        for start, lines, cells in self._rows():
            self.source.check_line("".join(lines), start)
            if len(lines) > 1:
                # Lines that are each a whole row were joined by stray quotes.
                are_rows = {line.count(separator) for line in lines} == {width - 1} and width > 1
                if are_rows or len(cells) != width or not lines[-1]:
                    raise InputError(
                        f"{self.source.name}, line {start + 1}: a quote opens here and is not "
                        "closed. Close it or delete it."
                    )
            elif len(cells) != width:
                raise InputError(
                    f"{self.source.name}, line {start + 1}: this row has "
                    f"{counted(len(cells), 'cell')} where most have {width}, parted by "
                    f"{separator!r}. Correct or delete it, or pass --separator or --skip."
                )
            yield cells

    def _rows(self) -> Iterator[Row]:
        """In a lone column, a blank line is a gap."""
        with self.source.text(self.start) as text:
            yield from self.dialect.rows(text, self.start, blank=self.head.width == 1)
