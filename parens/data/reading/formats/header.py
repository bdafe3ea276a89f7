"""Where a table starts in the first rows of a file, and whether its first row holds names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parens.data.errors import InputError
from parens.data.reading.formats.dialect import COMMENT_MARKS, Row, usual_width
from parens.data.reading.names import is_class_name, loosely
from parens.data.reading.notation import NUMBER_GAPS, Notation
from parens.data.table import Schema


class Top(NamedTuple):
    names: list[str]  # "" where a column has none
    start: int  # how many lines stand above the data
    notes: list[str]


@dataclass(frozen=True)
class Head:
    """The first rows of a file. `expected` is the training data's schema, if these are new rows."""

    source: str
    rows: Sequence[Row]
    notation: Notation
    expected: Schema | None

    @cached_property
    def width(self) -> int:
        return usual_width(self.rows)

    @cached_property
    def body(self) -> list[list[str]]:
        """The rows of the usual width. The first may be a header, so it counts only if alone."""
        even = (row.cells for row in self.rows if len(row.cells) == self.width)
        filled = [cells for cells in even if any(map(str.strip, cells))]
        return filled[1:] or filled or [[""] * self.width]

    def top(self, header: str | None, skip_titles: bool) -> Top:
        first = next(filter(self._could_be_names, range(len(self.rows))), 0) if skip_titles else 0
        row = self.rows[first]
        if header == "yes" or (header is None and self._holds_names(first)):
            names, notes = self._names(first)
            start = row.start + len(row.lines)
        else:
            first = next((i for i in range(first) if not self._is_title(self.rows[i])), first)
            names, notes, start = [""] * self.width, [], self.rows[first].start
        if any("".join(above.cells).strip() for above in self.rows[:first]):
            line = self.rows[first].start + 1
            notes.append(f"The table starts on line {line}; what stands above it was skipped.")
        return Top(names, start, notes)

    @cached_property
    def _numeric(self) -> dict[int, bool]:
        """Whether a column holds mostly numbers. Of a wide table, only the two ends are judged."""
        everyone, numeric = range(self.width), {}
        for index in {*everyone[:50], *everyone[-50:]}:
            kinds = [self._kind(cells[index].strip()) for cells in self.body[-30:]]
            numeric[index] = kinds.count("number") > kinds.count("word")
        return numeric

    @cached_property
    def _used(self) -> list[bool]:
        return [bool("".join(cells).strip()) for cells in zip(*self.body, strict=True)]

    def _kind(self, cell: str) -> str:
        if self.notation.is_gap(cell, NUMBER_GAPS):
            return "gap"
        return "word" if self.notation.number(cell) is None else "number"

    def _aligned(self, row: Row) -> list[str] | None:
        """A row's cells as one name for each column, if they can be that."""
        cells = [self.notation.text(cell) for cell in row.cells]
        if len(cells) == self.width + 1 and cells[0] == "#":
            return cells[1:]
        if len(cells) >= self.width:
            return None if any(cells[self.width :]) else cells[: self.width]
        if not any(self._used[len(cells) :]):
            return cells + [""] * (self.width - len(cells))
        is_one_short = len(cells) == self.width - 1
        return ["", *cells] if is_one_short and self._starts_with_labels() else None

    def _starts_with_labels(self) -> bool:
        """Whether the first column can do without a name, as R's row names do."""
        labels = [cells[0].strip() for cells in self.body]
        are_row_numbers = all(map(str.isdigit, labels)) and len(set(labels)) == len(labels)
        return are_row_numbers or not self._numeric[0]

    def _over_numbers(self, cells: Sequence[str]) -> tuple[int, int]:
        """How many words, and how many numbers, a row has in the numeric columns."""
        judged = (i for i, is_numeric in self._numeric.items() if is_numeric and i < len(cells))
        kinds = [self._kind(cells[index].strip()) for index in judged]
        return kinds.count("word"), kinds.count("number")

    def _could_be_names(self, index: int) -> bool:
        row = self.rows[index]
        cells = self._aligned(row)
        if cells is None or not any(cells):
            return False
        n_filled, is_whole = sum(map(bool, cells)), len(row.cells) == self.width and all(cells[1:])
        if index + 1 < len(self.rows) and (not is_whole or cells[0].startswith(COMMENT_MARKS)):
            below = self.rows[index + 1].cells
            words, numbers = self._over_numbers(below)
            if words > numbers and sum(map(bool, below)) >= n_filled:
                return False  # the row below makes a better header
        return is_whole or 2 * n_filled > sum(self._used)

    def _is_title(self, row: Row) -> bool:
        filled = [cell.strip() for cell in row.cells if cell.strip()]
        if len(row.cells) != self.width:
            return len(filled) <= 1 or row.lines[0].startswith(COMMENT_MARKS)
        # Among new rows, one that is nearly all gaps still gets its prediction.
        return self.expected is None and len(filled) == 1 and self._kind(row.cells[0]) == "word"

    def _names(self, index: int) -> tuple[list[str], list[str]]:
        row = self.rows[index]
        names = self._aligned(row)
        if names is None:
            raise InputError(
                f"{self.source}, line {row.start + 1}: the header has {len(row.cells)} names, but "
                f"the rows have {self.width} cells. Correct it, or pass --separator or --skip."
            )
        if len(row.cells) < self.width and not names[0]:
            return names, ["The header is one name short, so the first column has no name."]
        return names, []

    def _holds_names(self, index: int) -> bool:
        """Words above numbers suggest names. Numbers there, or levels seen below, suggest data."""
        row = self.rows[index]
        cells = self._aligned(row)
        if cells is None:
            return False
        words, numbers = self._over_numbers(cells)
        if self.expected is not None and (self.expected.has_header or not _counts_from(0, cells)):
            return words > numbers or self._names_expected(cells, self.expected)
        known = self._levels_known(cells, self.rows[index + 1 :])
        if words and not numbers and not (words == 1 and known and all(known)):
            return True
        if 2 * sum(known) > len(known) and (numbers or not words):
            return False
        if is_class_name(cells[0]) or is_class_name(cells[-1]):
            return True
        if not any(known) and (words > numbers or not numbers):
            return True
        if self._are_numbered(cells, has_word=bool(words or known)):
            return True
        counting = _counts_from(0, cells)
        if numbers and not (words or counting) and (any(known) or not known):
            return False
        raise InputError(
            f"{self.source}, line {row.start + 1}: this could be a row of names or of data. "
            "Pass --header yes or --header no."
        )

    def _are_numbered(self, cells: Sequence[str], has_word: bool) -> bool:
        """Whether the names are positions, or wavelengths or years beside the class's name."""
        if has_word:
            steps = np.diff(
                [n for n in map(self.notation.number, cells) if n is not None and abs(n) < 1e9]
            )
            is_even = len(steps) >= 3 and np.allclose(steps, steps[0])
            return (is_even or len(steps) >= 9) and abs(np.sign(steps).sum()) == len(steps)
        last = self.notation.number(cells[-1])
        is_new = all(self.notation.number(below[-1].strip()) != last for below in self.body)
        if len(cells) >= 5 and is_new and (_counts_from(0, cells) or _counts_from(1, cells)):
            return True
        has_fractions = any(self.notation.decimal in "".join(below) for below in self.body)
        return _counts_from(0, cells) and (has_fractions or not cells[0])

    def _levels_known(self, cells: Sequence[str], below: Sequence[Row]) -> list[bool]:
        """For each column of a few repeated words, whether the row's word is one of them."""
        known = []
        for index, is_numeric in self._numeric.items():
            if not is_numeric and self._kind(cell := cells[index]) == "word":
                words = [row.cells[index].strip() for row in below if len(row.cells) == self.width]
                if cell in words or 8 * len({*words}) <= len(words) > 0:
                    known.append(cell in words)
        return known

    def _names_expected(self, cells: Sequence[str], schema: Schema) -> bool:
        names = set(map(loosely, schema.names))
        levels = {level for column in schema.columns for level in column.levels + column.codes}
        found = names & {loosely(cell) for cell in cells if cell not in levels}
        n_words = sum(self._kind(name) == "word" for name in found)  # a number may be a value
        if found == names or 2 * n_words > len(names):
            return True
        are_values = [cell in levels or self._kind(cell) != "word" for cell in cells if cell]
        return bool(are_values) and not any(are_values)


def _counts_from(start: int, cells: Sequence[str]) -> bool:
    """Whether the cells count up, as pandas' default names do from 0."""
    cells = cells if cells[0] else cells[1:]
    return len(cells) > 2 and list(cells) == [str(start + number) for number in range(len(cells))]
