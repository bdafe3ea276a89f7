"""One column's cells as numbers. Files and DataFrames are both coded here."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parens.data.errors import InputError
from parens.data.phrases import shown
from parens.data.reading.names import flag
from parens.data.reading.notation import GAPS, NUMBER_GAPS, Notation, gist
from parens.data.reading.values import NESTED, Values, Words
from parens.data.record import Array
from parens.data.table import UNSEEN, Column
from parens.data.tiles import blocks

MOST_LEVELS = 1000
"""Words with more levels than this are free text, unless they are declared to be levels."""

_DIGIT = re.compile(r"\d")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WITH_UNIT = re.compile(r"[^\w\s]?\s?[+-]?\d[\d.,'\s]{0,30}\D{0,8}")
_WITH_MARKS = re.compile(r"\d[.,'\s]\d")


@dataclass(eq=False)
class Cells:
    """A column of any type. Work on text is done once for each distinct value.

    refuse : makes the error from a row's position, the problem and the advice.
    """

    name: str
    values: Values
    notation: Notation
    refuse: Callable[[int, str, str], InputError]

    def column(self) -> Column:
        """The type that the values show. A stray word among numbers is left to `require_finite`."""
        missing = self.notation.missing
        if not isinstance(self.values, Words):
            return Column(self.name, missing=missing, is_time=self.values.dtype.kind == "M")
        if any(map(_DIGIT.search, self._texts)) or not self._parsed:
            is_time = self._share([text for text in self._parsed if _DATE.match(text)]) > 0.5
            if is_time or self._looks_numeric():
                return Column(self.name, missing=missing, is_time=is_time)
        return Column(self.name, "nominal", self.levels(), missing=missing)

    def levels(self, declared: Sequence[str] = ()) -> tuple[str, ...]:
        """The texts that occur, in order. A declared level is never a gap."""
        gaps, is_gap = self._gaps_among(self._texts), self.notation.is_gap
        return self.notation.in_order(
            t for t in self._texts if t in declared or not is_gap(t, gaps)
        )

    def encode(self, column: Column) -> Array:
        """(n_rows,) numbers or level codes.

        A gap is NaN, a new level UNSEEN, and a cell that should be a number but is not, infinite.
        """
        if column.codes:
            codes = self.codes(column.codes)
            return np.where(codes == UNSEEN, np.nan, codes)
        if column.kind != "continuous":
            return self.codes(column.levels)
        return self._seconds() if column.is_time else self._numbers()

    def codes(self, levels: Sequence[str]) -> Array:
        """Each cell's place among the levels. Another spelling counts if just one level has it."""
        places: dict[str, float] = {level: code for code, level in enumerate(levels)}
        if others := [text for text in self._texts if text not in places]:
            gaps, by_gist = self._gaps_among(levels), dict[object, float]()
            for level, code in places.items():
                by_gist[gist(level)] = UNSEEN if gist(level) in by_gist else code
            for text in others:
                is_gap = self.notation.is_gap(text, gaps)
                places[text] = np.nan if is_gap else by_gist.get(gist(text), UNSEEN)
        return self._words.per_row([places[text] for text in self._texts])

    def require_finite(self, numbers: Array) -> Array:
        if (bad := np.isinf(numbers)).any():
            raise self.error_at(bad, "is numeric but holds", self._advice)
        return numbers

    def error_at(self, bad: Array, problem: str, advice: Callable[[str], str]) -> InputError:
        """The error for the first row where `bad` holds. The advice may depend on its text."""
        row = int(bad.argmax())
        text = [*self._texts, ""][self._words.index[row]]
        problem = f"column {shown(self.name)} {problem} {shown(text)}"
        return self.refuse(row, problem, advice(text))

    def counts(self) -> dict[str, int]:
        """How many rows hold each text."""
        counts = dict.fromkeys(self._texts, 0)
        for text, count in zip(self._texts, np.bincount(self._words.index + 1)[1:], strict=False):
            counts[text] += int(count)
        return counts

    @cached_property
    def _words(self) -> Words:
        return Words.of(self.values)

    @cached_property
    def _texts(self) -> list[str]:
        values = np.asarray(self._words.values)
        if len(values) and values[0] is NESTED:
            problem = f"column {shown(self.name)} holds lists or records"
            raise self.refuse(0, problem, f"Pass {flag('drop', self.name)}.")
        return list(map(self.notation.text, values))

    @cached_property
    def _parsed(self) -> dict[str, float | None]:
        """Each text that is not a gap, with its number if it has one."""
        is_gap, number = self.notation.is_gap, self.notation.number
        return {text: number(text) for text in self._texts if not is_gap(text, NUMBER_GAPS)}

    def _gaps_among(self, texts: Iterable[str]) -> frozenset[str]:
        """Among numbered levels, a point is SAS's and Stata's gap."""
        filled = (text for text in texts if not self.notation.is_gap(text, NUMBER_GAPS))
        return GAPS if None in map(self.notation.number, filled) else GAPS | {"."}

    def _share(self, texts: Sequence[str]) -> float:
        """The share of the filled cells that hold one of these texts."""
        if not texts:
            return 0.0
        count = self.counts().__getitem__
        return sum(map(count, texts)) / max(1, sum(map(count, self._parsed)))

    def _looks_numeric(self) -> bool:
        numbers = [text for text, number in self._parsed.items() if number is not None]
        words = [text for text, number in self._parsed.items() if number is None]
        if not words:
            return bool(numbers) or "None" not in self._texts
        # Numbers with a unit or with grouped digits must not pass for levels.
        dressed = [word for word in words if _WITH_UNIT.fullmatch(word)]
        if len(dressed) > 10 or any(map(_WITH_MARKS.search, dressed)):
            numbers += dressed
        elif len(numbers) <= 5 and all(map(str.isdigit, numbers)):
            common = min(map(self.counts().__getitem__, words)) >= 10
            if common and self._share(words) >= 0.2:
                return False  # a scale such as 2, 4, more
        return self._share(numbers) >= 0.5 or 2 * len(numbers) > len(self._parsed)

    def _numbers(self) -> Array:
        if isinstance(self.values, Words) and self.values.values.dtype.kind == "b":
            return self.values.per_row(self.values.values)
        if isinstance(self.values, Words) or self.values.dtype.kind == "M":
            parsed = (self._parsed.get(text, np.nan) for text in self._texts)
            return self._words.per_row([np.inf if number is None else number for number in parsed])
        if marks := self.notation.missing_numbers:
            return np.where(np.isin(self.values, marks), np.nan, self.values)
        return self.values

    def _seconds(self) -> Array:
        if not isinstance(self.values, Words) and self.values.dtype.kind == "M":
            return _since_1970(self.values)
        from pandas import to_datetime

        dates = [text if _DATE.match(text) else None for text in self._texts]
        times = to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
        seconds = _since_1970(times.to_numpy("datetime64[us]"))
        filled = np.array([text in self._parsed for text in self._texts], bool)
        if (bad := self._words.per_row(filled & np.isnan(seconds)) == 1).any():
            raise self.error_at(bad, "holds dates such as 2024-12-31, but also", self._advice)
        return self._words.per_row(np.where(filled, seconds, np.nan))

    def _advice(self, text: str) -> str:
        retype = f"train with {flag('nominal', self.name)} or {flag('drop', self.name)}"
        if self.notation.number(text) is None:
            if ways := self.notation.options_that_read(text):
                return f"Pass {' or '.join(ways)} if all numbers are written so, or correct it."
            if _WITH_UNIT.fullmatch(text):
                return f"Write bare numbers, or {retype}."
        return f"If that marks a gap, pass {flag('missing', text)}. If not, correct it or {retype}."


def side_by_side(coded: Sequence[tuple[Cells, Array]], n_rows: int) -> Array:
    """(n_rows, n_columns) float64, made a few rows at a time so that the writes stay in cache."""
    X = np.empty((n_rows, len(coded)))
    for rows in blocks(n_rows, max(256, 2**15 // len(coded))):
        part = np.array([numbers[rows] for _, numbers in coded], float)
        if np.isinf(part).any():
            for cells, numbers in coded:
                cells.require_finite(numbers)
        X[rows] = part.T
    return X


def _since_1970(times: Array) -> Array:
    return (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")
