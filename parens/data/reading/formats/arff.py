"""ARFF, dense and sparse, and KEEL's dialect of it. SciPy's reader knows only dense ARFF."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from parens.data.errors import InputError
from parens.data.phrases import counted, shown
from parens.data.reading.formats.source import Source
from parens.data.reading.notation import Notation
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Sheet, rows_per_block
from parens.data.reading.values import Values, Words, from_texts
from parens.data.table import Column, Schema

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_CELL = re.compile(rf"""((?:\d++\s++)?(?:{_QUOTED})|(?!['"])[^,]*+)\s*+(?:,\s*+|$)""")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_COMMENT = re.compile(rf"(?<![^\s,{{])(?:{_QUOTED})|(?<!\S)(%.*)")
_ENTRY = re.compile(r"(\d{1,9})\s+(.+)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def read_arff(source: Source, options: ReadOptions, expected: Schema | None) -> Sheet:
    file = _File(source)
    outputs, inputs = file.roles.get("@output", []), file.roles.get("@input")
    return Sheet(
        source.name,
        file.names,
        file.read,
        lambda row: f"line {next(islice(file.lines(file.start), row, None))[0]}",
        Notation(),
        file.declared,
        target=outputs[0] if len(outputs) == 1 else None,
        unused=set(range(len(file.names))) - {*inputs, *outputs} if inputs and outputs else (),
    )


class _File:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.names: list[str] = []
        self.declared: dict[int, Column] = {}
        self.roles: dict[str, list[int]] = {}  # KEEL's @inputs and @outputs
        self.start = self._read_header()

    def lines(self, start: int = 0) -> Iterator[tuple[int, str]]:
        """The lines after `start` with their numbers, less comments and blank ones."""
        with self.source.text(start) as text:
            for number, line in enumerate(text, start + 1):
                if "%" in line:
                    line = _COMMENT.sub(lambda found: "" if found[1] else found[0], line)
                if line := line.strip():
                    yield number, line

    def _read_header(self) -> int:
        """Returns the line of @data."""
        for number, line in self.lines():
            word, rest = [*line.split(None, 1), ""][:2]
            word = word.lower().removesuffix("s")
            if word == "@data" and self.names:
                return number
            if word == "@attribute":
                self._declare(number, rest)
            elif word in ("@input", "@output"):
                names = [_unquoted(name) for name in self._split(number, rest)]
                if unknown := set(names) - set(self.names):
                    raise self._error(number, f"{shown(min(unknown))} is not an attribute")
                self.roles[word] = [i for i, name in enumerate(self.names) if name in names]
            elif word != "@relation":
                raise self._error(number, f"expected @attribute or @data, not {shown(line)}")
        raise InputError(f"{self.source.name} has no @data line. Add one above the rows.")

    def read(self, spelled: Collection[int], streamed: bool) -> Iterator[list[Values]]:
        if not streamed:
            self.source.check_shape(sum(1 for _ in self.lines(self.start)), len(self.names))
        # A sparse row leaves out zeros, and a nominal column's zero is its first level.
        zeros = ["0"] * len(self.names)
        for index, column in self.declared.items():
            zeros[index] = (*column.levels, "0")[0]
        numeric = {i for i, column in self.declared.items() if column.kind == "continuous"}
        rows = (self._row(number, line, zeros) for number, line in self.lines(self.start))
        while block := list(islice(rows, rows_per_block(len(zeros)))):
            yield [
                from_texts(cells) if i in numeric and i not in spelled else Words.of(cells)
                for i, cells in enumerate(zip(*block, strict=True))
            ]

    def _declare(self, number: int, text: str) -> None:
        found = _ATTRIBUTE.fullmatch(text)
        name, kind = (_unquoted(found[1]), found[2]) if found else ("", "")
        if kind.startswith("{") and kind.endswith("}"):
            levels = dict.fromkeys(map(_unquoted, self._split(number, kind[1:-1])))
            self.declared[len(self.names)] = Column(name, "nominal", tuple(filter(None, levels)))
        elif kind.lower().startswith(("numeric", "real", "integer")):
            self.declared[len(self.names)] = Column(name)
        elif kind.lower() == "string":
            self.declared[len(self.names)] = Column(name, "nominal")
        elif not kind.lower().startswith("date"):
            raise self._error(
                number, f"the type {shown(kind)} is not numeric, string, date or {{...}}"
            )
        self.names.append(name)
        self.source.check_shape(0, len(self.names))

    def _row(self, number: int, line: str, zeros: list[str]) -> list[str]:
        if line.endswith("}") and re.search(r",\s*\{[\d.\s]+\}$", line):
            raise self._error(number, "the row has a weight, which cannot be used")
        if line.startswith("{"):
            return self._sparse_row(number, line, zeros)
        cells = self._split(number, line)
        if len(cells) == 1 < len(zeros) or ("," not in line and len(zeros) > 1):
            cells = _WORD.findall(line)
        if len(cells) != len(zeros):
            problem = f"{counted(len(cells), 'value')} for {counted(len(zeros), 'attribute')}"
            raise self._error(number, f"the row has {problem}")
        return [_value(cell) for cell in cells]

    def _sparse_row(self, number: int, line: str, zeros: list[str]) -> list[str]:
        if not line.endswith("}"):
            raise self._error(number, "the sparse row does not end with }")
        row, seen = list(zeros), set()
        for entry in self._split(number, line[1:-1]):
            found = _ENTRY.fullmatch(entry)
            if not found or (index := int(found[1])) >= len(row) or index in seen:
                raise self._error(
                    number, f"{shown(entry)} is not a new index below {len(row)} and a value"
                )
            row[index] = _value(found[2])
            seen.add(index)
        return row

    def _split(self, number: int, text: str) -> list[str]:
        """The cells between commas, still in their quotes. A last, empty one does not count."""
        text, cells, at = text.strip(), [], 0
        if "'" not in text and '"' not in text:
            return [cell.strip() for cell in text.removesuffix(",").split(",")] if text else []
        while at < len(text):
            found = _CELL.match(text, at)
            if not found:
                if "," not in text:
                    return _WORD.findall(text)
                raise self._error(number, "a quote is not closed, or no comma follows it")
            cells.append(found[1].strip())
            at = found.end()
        return cells

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.source.name}, line {number}: {problem}. Correct the line.")


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
    return Notation().text(text)


def _value(cell: str) -> str:
    if cell in ("?", "<null>"):  # a gap, even where the same in quotes is a level
        return ""
    return _unquoted(cell) if cell.startswith(("'", '"')) else cell
