"""What every format gives: named columns of values, a block of rows at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from parens.data.errors import InputError
from parens.data.phrases import counted, shown
from parens.data.reading.cells import Cells
from parens.data.reading.notation import Notation
from parens.data.reading.values import Values, Words, holds, joined
from parens.data.record import Array
from parens.data.table import Column

_TOTALS = ("total", "totals", "grand total", "sum")
_notation = cache(Notation)  # thousands of columns share a few


def rows_per_block(width: int) -> int:
    return max(256, min(2**16, 2**21 // max(1, width)))


@dataclass(frozen=True, eq=False)
class Block:
    """rows : (n_rows,) their numbers among the file's data rows, from 0."""

    columns: Sequence[Values]
    rows: Array

    def take(self, kept: Array | slice) -> "Block":
        return Block([values[kept] for values in self.columns], self.rows[kept])


@dataclass(frozen=True)
class Sheet:
    """names : one for each column, "" where the file gives none.
    read : gives the columns of one block after another. It takes the columns whose spelling must
        be kept, and whether the rows are streamed. If not, a block may be of any size.
    place : where a row stands in the file, such as "line 41".
    declared, target, unused : what the file itself says about its columns.
    """

    source: str
    names: Sequence[str]
    read: Callable[[Collection[int], bool], Iterable[Sequence[Values]]]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    notation: Notation = field(default_factory=Notation)
    declared: Mapping[int, Column] = field(default_factory=dict)
    target: int | None = None
    unused: Collection[int] = ()
    notes: Sequence[str] = ()

    def blocks(self, spelled: Collection[int]) -> Iterator[Block]:
        start = 0
        for columns in self.read(spelled, True):
            yield Block(columns, np.arange(start, start := start + len(columns[0])))

    def whole(self, spelled: Collection[int], notes: list[str]) -> Block:
        """All rows, less repeats of the header and a last row of totals."""
        parts = list(zip(*self.read(spelled, False), strict=True))
        if mixed := {i for i, each in enumerate(parts) if len({*map(type, each)}) > 1} - {*spelled}:
            # Blocks that were taken for numbers have lost their spelling.
            parts = list(zip(*self.read({*spelled, *mixed}, False), strict=True))
        columns = list(map(joined, parts))
        del parts
        if not columns or not len(columns[0]):
            raise InputError(
                f"{self.source} has no rows of data. Give a file with a row for each case."
            )
        block = self._without_headers(Block(columns, np.arange(len(columns[0]))), notes)
        return block if 0 in self.declared else _without_totals(block, notes)

    def cells(self, block: Block, index: int, name: str, missing: tuple[str, ...]) -> Cells:
        def refuse(row: int, problem: str, advice: str) -> InputError:
            return InputError(f"{self.source}, {self.place(block.rows[row])}: {problem}. {advice}")

        notation = _notation(self.notation.decimal, self.notation.thousands, missing)
        return Cells(name, block.columns[index], notation, refuse)

    def _without_headers(self, block: Block, notes: list[str]) -> Block:
        """Files that were joined end to end repeat their header."""
        repeats = np.ones(len(block.rows), bool)
        for name, values in zip(self.names, block.columns, strict=True):
            if name and not (repeats := repeats & holds(values, name)).any():
                return block
        if repeats.all():
            return block
        notes.append(f"Left out {counted(int(repeats.sum()), 'repeat')} of the header.")
        return block.take(~repeats)


def with_class(block: Block, y: Array, notes: list[str]) -> tuple[Block, Array, int]:
    """The rows whose y is not NaN, and how many others there were. Empty rows do not count."""
    unlabelled = np.isnan(y)
    if not unlabelled.any():
        return block, y.astype(np.intp), 0
    empty = [holds(values, "") for values in block.take(unlabelled).columns]
    if n_lost := int(np.count_nonzero(~np.all(empty, axis=0))):
        notes.append(f"Left out {counted(n_lost, 'row')} with no class.")
    return block.take(~unlabelled), y[~unlabelled].astype(np.intp), n_lost


def complete_rows(X: Array, source: str, notes: list[str]) -> Array:
    """(n_rows,) which rows have no gap."""
    complete: Array = np.logical_not(np.isnan(X).any(axis=1))
    if not complete.any():
        raise InputError(
            f"Every row of {source} has a gap. Leave out --complete-rows, or --drop the columns "
            "with most gaps."
        )
    if not complete.all():
        notes.append(f"Left out {counted(int((~complete).sum()), 'row')} with gaps.")
    return complete


def _without_totals(block: Block, notes: list[str]) -> Block:
    first = block.columns[0]
    if not isinstance(first, Words) or len(first) < 2 or first.index[-1] < 0:
        return block
    label = str(first.values[first.index[-1]])
    if label.lower().strip(": ") not in _TOTALS or holds(first, label).sum() > 1:
        return block
    notes.append(f"The last row, {shown(label)}, was left out.")
    return block.take(slice(-1))
