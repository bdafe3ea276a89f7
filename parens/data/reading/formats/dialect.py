"""How a text file parts its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import NamedTuple

from parens.data.reading.notation import Notation

COMMENT_MARKS = ("#", "%", ";;; ", "//")

_DECIMAL_COMMA = re.compile(r"[+-]?[\d.\s]*,\d+([eE][+-]?\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?[\d,]*\.\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED_NUMBERS = re.compile(r"(^|\s)-?\d*\.\d+ +-?[\d.]+\s|[\d.]  +-?\d")
_SINGLE_QUOTED = re.compile(r"(^|[,;\t] ?)'[^']*'([,;\t]|$)")


class Row(NamedTuple):
    start: int  # how many lines stand above it
    lines: list[str]  # the last is "" if the text ends inside a quote
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'

    def rows(self, lines: Iterable[str], start: int = 0, blank: bool = False) -> Iterator[Row]:
        """The rows, blank lines only if asked. A quoted cell may span several lines."""
        taken, by_space = list[str](), self.separator == " "
        spaces = " \n" if self.separator == "\t" else " \t\n"

        def feed() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line.replace("\t", " ").strip(spaces) + "\n" if by_space else line
            taken.append("")

        csv.field_size_limit(2**31 - 1)
        for cells in csv.reader(
            feed(), delimiter=self.separator, quotechar=self.quote, skipinitialspace=True
        ):
            if blank or taken[0].strip(spaces):
                yield Row(start, taken.copy(), cells or [""])
            start += len(taken)
            taken.clear()


def find_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    """The separator that gives rows of equal length, and leaves no other one in the cells.

    `csv.Sniffer` would part `1,5;2,5` at its decimal commas.
    """
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    quoted = sum("'" in line and bool(_SINGLE_QUOTED.search(line)) for line in lines[:20])
    quote = "'" if 2 * quoted > len(lines[:20]) and '"' not in "".join(lines) else '"'
    if separator is not None:
        return Dialect(separator, quote)
    lines = lines[:200]
    text = "".join(lines)
    marks = [mark for mark in ",\t;| " if mark == "," or mark in text or "\t" in text]
    best = max((Dialect(mark, quote) for mark in marks), key=lambda each: _fit(each, lines))
    if best.separator == "\t":
        spaced = Dialect(" ", quote)
        is_mixed = all(_SPACED_NUMBERS.search(line) for line in lines[1:] if line.strip())
        if _is_even(spaced, lines) and (is_mixed or not _is_even(best, lines)):
            return spaced  # columns lined up with spaces too, or with extra tabs
    return best


def usual_width(rows: Sequence[Row], skip_titles: bool = True) -> int:
    rows = [row for row in rows if not row.lines[0].startswith(COMMENT_MARKS)] or rows
    widths = [len(row.cells) for row in rows]
    counts = Counter(dropwhile(lambda width: skip_titles and width == 1, widths))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def find_decimal(rows: Sequence[Row]) -> str:
    """A comma if that is the more common mark. Cells like 1,250 are ambiguous, and do not vote."""
    cells = [cell.strip() for row in rows for cell in row.cells if "," in cell]
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(c)) and not _GROUPED.fullmatch(c) for c in cells)
    if not commas:
        return "."
    cells = [cell.strip() for row in rows for cell in row.cells if "." in cell]
    points = sum(bool(_DECIMAL_POINT.fullmatch(c)) and not _GROUPED.fullmatch(c) for c in cells)
    return "," if commas > points else "."


def _is_even(dialect: Dialect, lines: Sequence[str]) -> bool:
    return len({len(row.cells) for row in dialect.rows(lines)}) == 1


def _fit(dialect: Dialect, lines: Sequence[str]) -> float:
    rows = list(dialect.rows(lines))
    by_space = dialect.separator == " "
    width = usual_width(rows, skip_titles=not by_space)
    even = [row for row in rows if len(row.cells) == width]
    if width == 1 or (by_space and any("\t" in row.lines[0].strip() for row in even[-1:])):
        return 0
    # Splitting `1,5 2,5` at its commas leaves two numbers in one cell.
    leftover = re.compile(r"[;|\t]|^\d+ +-?\d+$" if dialect.separator == "," else r"[,;|\t]")
    cells = [cell.strip() for row in even[-10:] for cell in row.cells[:50]]
    clean = [not leftover.search(cell) or Notation(",").number(cell) is not None for cell in cells]
    return len(even) / len(rows) + sum(clean) / len(clean) - 0.1 * by_space
