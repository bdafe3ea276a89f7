"""Test rows and queries, coded as the training rows were."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from parens.data.errors import InputError
from parens.data.phrases import counted, listed, shown
from parens.data.reading import Reading
from parens.data.reading.cells import Cells, side_by_side
from parens.data.reading.columns import gap_marks
from parens.data.reading.names import loosely, match
from parens.data.reading.notation import is_plain_word
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Block, Sheet, complete_rows, with_class
from parens.data.record import Array
from parens.data.table import UNSEEN, Schema, Table


def query_rows(
    sheet: Sheet, options: ReadOptions, schema: Schema, note: Callable[[str], object]
) -> Iterator[Array]:
    layouts = match(schema, sheet.names, sheet.source)
    coder = _Coder(sheet, options, schema, layouts[0])
    for block in sheet.blocks(coder.spelled):
        if block.rows[0] == 0:
            _check_layout(coder, layouts[-1].get(schema.target), block)
        yield coder.features(block)
    for text in (*sheet.notes, *coder.unseen_notes()):
        note(text)


def labelled_rows(sheet: Sheet, format: str, options: ReadOptions, schema: Schema) -> Reading:
    coder = _Coder(sheet, options, schema, match(schema, sheet.names, sheet.source)[-1])
    notes = list(sheet.notes)
    if schema.target not in coder.places:
        raise InputError(f"{sheet.source} lacks the class column, {shown(schema.target)}. Add it.")
    block = sheet.whole({*coder.spelled, coder.places[schema.target]}, notes)
    cells = coder.cells(block, schema.target, coder.places[schema.target])
    y = cells.codes(schema.classes)
    if not (y >= 0).any():
        raise InputError(
            f"{sheet.source}: column {shown(schema.target)} holds none of the training classes, "
            f"{listed(schema.classes)}. Label the rows of both files alike."
        )
    if (is_new := y == UNSEEN).any():
        strangers = replace(cells, values=cells.values[is_new])
        new = strangers.levels()
        y[is_new] = len(schema.classes) + strangers.codes(new)
        schema = replace(schema, classes=schema.classes + new)
        notes.append(f"No training row has the class {listed(new)}, so those rows count as errors.")
    block, y, n_unlabelled = with_class(block, y, notes)
    table, rows = Table(coder.features(block), y, schema), block.rows + 1
    if options.complete_rows:
        complete = complete_rows(table.X, sheet.source, notes)
        table, rows = table.take(complete), rows[complete]
    notes += coder.unseen_notes()
    return Reading(
        table, sheet.source, format, rows, tuple(notes), {}, n_unlabelled, len(y) - len(rows)
    )


class _Coder:
    """Codes a sheet's blocks, in which `places` gives the position of a schema's columns."""

    def __init__(
        self, sheet: Sheet, options: ReadOptions, schema: Schema, places: dict[str, int]
    ) -> None:
        self.sheet, self.schema, self.places = sheet, schema, places
        layout = schema.layout or [*schema.names, schema.target]
        self.marks = gap_marks(options.missing, layout, "The training data")
        levels = {c.name: c.levels + c.codes for c in schema.columns if c.levels or c.codes}
        self.n_unseen = dict.fromkeys(levels, 0)
        self.spelled = {
            places[name]
            for name, texts in (levels | {schema.target: schema.classes}).items()
            if name in places and not all(map(is_plain_word, texts))
        }

    def cells(self, block: Block, name: str, place: int, missing: tuple[str, ...] = ()) -> Cells:
        return self.sheet.cells(block, place, name, missing + self.marks[name])

    def features(self, block: Block) -> Array:
        coded = []
        for column in self.schema.columns:
            cells = self.cells(block, column.name, self.places[column.name], column.missing)
            coded.append((cells, values := cells.encode(column)))
            if column.name in self.n_unseen:
                codes = cells.codes(column.codes) if column.codes else values
                self.n_unseen[column.name] += int(np.count_nonzero(codes == UNSEEN))
        return side_by_side(coded, len(block.rows))

    def unseen_notes(self) -> list[str]:
        return [
            f"Column {shown(name)} has {counted(count, 'cell')} with a level new to the model."
            for name, count in self.n_unseen.items()
            if count
        ]


def _check_layout(coder: _Coder, place: int | None, block: Block) -> None:
    """Without names, only the class column can show that the columns are out of place.

    place : the class's in the layout that has one, which is `coder`'s unless two fit the width.
    """
    sheet, schema = coder.sheet, coder.schema
    if place is None or loosely(sheet.names[place]) == loosely(schema.target):
        return
    cells = coder.cells(block, schema.target, place)
    y = cells.codes(schema.classes)
    if schema.target not in coder.places:
        if not (y >= 0).any() or (y == UNSEEN).any():
            return
        problem = "could be the class or a feature"
    elif np.mean(y == UNSEEN) > 0.5 and len(cells.levels()) > min(1, len(y) - 1):
        problem = f"should hold the class, as in training, but holds {listed(cells.levels(), 3)}"
    else:
        return
    raise InputError(
        f"{sheet.source}: column {place + 1} {problem}. Add a header that names "
        f"{listed(schema.names)}, or give those columns alone."
    )
