"""What the options and the file say that each column of a training sheet is for."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from parens.data.errors import InputError
from parens.data.phrases import counted, listed, shown
from parens.data.reading.cells import Cells
from parens.data.reading.names import position, repeated
from parens.data.reading.notation import Notation
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Block, Sheet
from parens.data.reading.values import holds
from parens.data.record import Array
from parens.data.table import UNSEEN, Column, named


class Columns:
    """A sheet's rows, and its columns by index. Whatever is decided is added to `notes`."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        self.names = named(sheet.names)
        self.dropped = {self._find(name, "--drop") for name in options.drop}
        self.kept = {self._find(name, "--keep") for name in options.keep}
        self.groups = None if options.groups is None else self._find(options.groups, "--groups")
        target = sheet.target if options.target is None else self._find(options.target, "--target")
        self.is_target_guessed = target is None
        self._check(target)
        self.typed = self._typed(options)
        self._marks = gap_marks(options.missing, self.names, sheet.source)
        free = sorted(set(range(len(self.names))) - self.dropped - {self.groups})
        if len(self.names) < 2 or not free:
            raise InputError(
                f"{sheet.source} has {counted(len(free), 'column')} to use, and needs a class and "
                "a feature. If its cells were not told apart, pass --separator."
            )
        self._read(free[-1] if target is None else target)
        if target is None:
            last = next(filter(self.exists, reversed(free)), self.target)
            if last != self.target:
                self._read(last)

    def exists(self, index: int) -> bool:
        """Separators at the ends of the lines make columns with no name and no values."""
        return bool(self.sheet.names[index]) or not holds(self.block.columns[index], "").all()

    def cells(self, index: int) -> Cells:
        name = self.names[index]
        return self.sheet.cells(self.block, index, name, self._marks[name])

    def why_unused(self, index: int) -> str | None:
        if index == self.groups:
            return "names the groups"
        if index in self.dropped:
            return "named in --drop"
        return "not among @inputs" if index in self.sheet.unused else None

    def declared(self, index: int) -> Column | None:
        """The type that the options or the file give. Options may leave the levels to the file."""
        in_file = self.sheet.declared.get(index)
        column = self.typed.get(index, in_file)
        if column is None:
            return None
        name, marks = self.names[index], self._marks[self.names[index]]
        levels = column.levels or (in_file.levels if in_file else ())
        levels = tuple(level for level in levels if level not in marks)
        return Column(name, column.kind, levels, missing=marks)

    def coded(self, cells: Cells, declared: Column | None) -> tuple[Column, Array]:
        if declared is not None and declared.levels:
            return declared, declared_codes(cells, declared.levels)
        column = declared or cells.column()
        if declared is not None and declared.kind != "continuous":
            column = replace(column, levels=cells.levels())
            if column.kind == "ordinal" and len(column.levels) > 2:
                self._require_numbers(column, cells)
        return column, cells.encode(column)

    def _require_numbers(self, column: Column, cells: Cells) -> None:
        if any(cells.notation.number(level) is None for level in column.levels):
            example = shlex.quote(f"{column.name}={':'.join(column.levels[:8])}")
            raise InputError(
                f"{self.sheet.source}: ordinal column {shown(column.name)} holds words, whose "
                f"order is unknown. List them from low to high, in the form --ordinal {example}."
            )

    def _read(self, target: int) -> None:
        self.target, self.notes = target, list(self.sheet.notes)
        spelled = {*self.typed, target, target if self.groups is None else self.groups}
        self.block: Block = self.sheet.whole(spelled, self.notes)

    def _find(self, wanted: str, option: str) -> int:
        return position(wanted, self.names, option, self.sheet.source)

    def _check(self, target: int | None) -> None:
        names = self.names
        if target is not None and target in {self.groups, *self.dropped}:
            option = "--groups" if target == self.groups else "--drop"
            raise InputError(
                f"{option} names the class, {shown(names[target])}. Change it or --target."
            )
        if twice := repeated(name for i, name in enumerate(names) if i not in self.dropped):
            last = len(names) - names[::-1].index(twice[0])
            raise InputError(
                f"{self.sheet.source} has several columns named {listed(twice)}. Rename them, or "
                f"leave some out by position, as in --drop {last}. If that row is not the header, "
                "pass --header no or --skip."
            )

    def _typed(self, options: ReadOptions) -> dict[int, Column]:
        """The columns in --nominal and --ordinal, given as `name` or `name=level:level:level`."""
        typed = {}
        for kind in ("nominal", "ordinal"):
            for text in getattr(options, kind):
                name, _, order = (text, "", "") if text in self.names else text.partition("=")
                index = self._find(name, f"--{kind}")
                levels = tuple(map(Notation().text, order.split(":"))) if order else ()
                if index in typed or repeated(levels):
                    raise InputError(
                        f"--{kind} {text} repeats a column or a level. Give each once."
                    )
                typed[index] = Column(self.names[index], kind, levels)
        return typed


def declared_codes(cells: Cells, levels: tuple[str, ...]) -> Array:
    codes = cells.codes(levels)
    if (bad := codes == UNSEEN).any():
        problem = f"has the levels {listed(levels)} but holds"
        raise cells.error_at(bad, problem, lambda _: "Declare that level, or pass it to --missing.")
    return codes


def gap_marks(
    marks: Sequence[str], names: Sequence[str], source: str
) -> dict[str, tuple[str, ...]]:
    """Each column's --missing marks: the plain ones, and those given as column=mark."""
    own: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for mark in marks:
        column, equals, rest = mark.partition("=")
        if equals and (column in names or any(map(str.isalnum, column))):
            own[names[position(column, names, "--missing", source)]] += (rest.strip(),)
        else:
            own = {name: (*each, mark.strip()) for name, each in own.items()}
    return own
