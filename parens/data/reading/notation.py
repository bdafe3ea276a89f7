"""How a single cell spells a number, a gap or a level."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np

from parens.data.phrases import listed, shown

GAPS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "<null>", "#NULL!"}
)
NUMBER_GAPS = GAPS | {".", "None", "NAN", "-nan", "NaT"}
"""Among numbers more marks are gaps. Among words, `None` is a level like any other."""

_FLOATS = (float, np.floating)
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,4})?|inf|infinity)", re.I | re.ASCII)


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    thousands: str | None = None
    missing: tuple[str, ...] = ()

    def number(self, text: str) -> float | None:
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        if self.thousands and self._grouped.fullmatch(text):
            text = text.replace(self.thousands, "")
        if self.decimal != ".":
            text = "" if "." in text else text.replace(self.decimal, ".")
        return float(text) if _NUMBER.fullmatch(text) else None

    def options_that_read(self, text: str) -> list[str]:
        """The options under which this text would be a number."""
        other = "," if self.decimal == "." else "."
        ways = {f"--decimal {other}": Notation(other)}
        for mark, typed in ((other, other), (" ", "' '"), ("'", '"\'"')):
            ways[f"--thousands {typed}"] = Notation(self.decimal, mark)
        if other in text and self.decimal in text:
            ways[f"--decimal {other} --thousands {self.decimal}"] = Notation(other, self.decimal)
        return [way for way, notation in ways.items() if notation.number(text) is not None]

    def text(self, value: object) -> str:
        """A value as a file would spell it: 1.0 is `1`, and stray spaces do not count."""
        if isinstance(value, _FLOATS):
            return str(value).removesuffix(".0").replace(".", self.decimal)
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        return unicodedata.normalize("NFC", str(value).strip())

    def is_gap(self, text: str, usual: frozenset[str] = GAPS) -> bool:
        if text in usual or text in self.missing:
            return True
        return bool(self.missing) and self.number(text) in self.missing_numbers

    def in_order(self, texts: Iterable[str]) -> tuple[str, ...]:
        """Numbers by value, then words by alphabet."""
        numbers = {text: self.number(text) for text in texts}
        return tuple(sorted(numbers, key=lambda t: (numbers[t] is None, numbers[t] or 0, t)))

    @cached_property
    def missing_numbers(self) -> list[float]:
        numbers = (Notation().number(mark.replace(",", ".")) for mark in self.missing)
        return [number for number in numbers if number is not None]

    @cached_property
    def _grouped(self) -> re.Pattern[str]:
        group, point = re.escape(self.thousands or ""), re.escape(self.decimal)
        return re.compile(rf"[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+({point}\d*)?")


@lru_cache(maxsize=1024)
def gist(text: str) -> Decimal | str:
    """What the spellings of one level share: 1, 01, 1.0, 1,0, True and TRUE."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    number = {"true": "1", "false": "0"}.get(text, text.replace(",", "."))
    return Decimal(number) if _NUMBER.fullmatch(number) else text.rstrip(".")


def is_plain_word(text: str) -> bool:
    """Whether no reader could take it for a number, a truth value or a gap."""
    return isinstance(gist(text), str) and text.strip() not in NUMBER_GAPS


def spelling_notes(name: str, levels: Sequence[str]) -> list[str]:
    """Point out levels that differ only in case or in how a number is written."""
    spellings = defaultdict(list)
    for level in levels:
        spellings[gist(level)].append(level)
    return [
        f"Column {shown(name)} holds {listed(alike)}, which count as different. "
        "If they are the same, spell them alike."
        for alike in spellings.values()
        if len(alike) > 1
    ][:3]
