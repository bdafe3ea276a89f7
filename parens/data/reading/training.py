"""From a sheet to the training table."""

from dataclasses import replace

import numpy as np

from parens.data.errors import InputError
from parens.data.phrases import listed, shown
from parens.data.reading import Reading
from parens.data.reading.columns import Columns
from parens.data.reading.features import choose_features
from parens.data.reading.notation import Notation
from parens.data.reading.options import ReadOptions
from parens.data.reading.sheet import Sheet, complete_rows, with_class
from parens.data.reading.target import read_classes
from parens.data.reading.values import Words
from parens.data.record import Array
from parens.data.table import Schema, Table


def training_rows(sheet: Sheet, format: str, options: ReadOptions) -> Reading:
    found = Columns(sheet, options)
    classes, y = read_classes(found)
    found.block, y, n_unlabelled = with_class(found.block, y, found.notes)
    X, columns, left_out = choose_features(found, y, options.codes_as_numbers)

    layout = list(found.names)
    if not sheet.names[found.target] and "class" not in layout:
        layout[found.target] = "class"
    has_header = any(name for index, name in enumerate(sheet.names) if index != found.target)
    table = Table(X, y, Schema(columns, classes, layout[found.target], tuple(layout), has_header))
    if options.complete_rows:
        complete = complete_rows(X, sheet.source, found.notes)
        table = _without_empty_classes(table.take(complete), found.notes)
        found.block = found.block.take(complete)
    priors = _priors(options.priors, table.schema.classes)
    return Reading(
        replace(table, groups=_groups(found), priors=priors),
        sheet.source,
        format,
        rows=found.block.rows + 1,
        notes=tuple(found.notes),
        left_out=left_out,
        rows_without_class=n_unlabelled,
        incomplete_rows=len(y) - table.n_rows,
    )


def _without_empty_classes(table: Table, notes: list[str]) -> Table:
    used, y = np.unique(table.y, return_inverse=True)
    classes = tuple(table.schema.classes[index] for index in used)
    if len(classes) < 2:
        raise InputError(
            f"Only class {shown(classes[0])} has rows without gaps. Leave out --complete-rows."
        )
    if lost := set(table.schema.classes) - set(classes):
        notes.append(f"No complete row is left of {listed(sorted(lost))}.")
    return replace(table, y=y, schema=replace(table.schema, classes=classes))


def _groups(found: Columns) -> Array | None:
    if found.groups is None:
        return None
    cells = found.cells(found.groups)
    declared = found.declared(found.groups)
    codes = cells.codes(cells.levels(declared.levels if declared else ()))
    if (bad := np.isnan(codes)).any():
        raise cells.error_at(bad, "names the groups but has the gap", lambda _: "Fill it in.")
    return Words.of(codes.tolist()).index.astype(np.intp)  # numbered as they first appear


def _priors(texts: tuple[str, ...], classes: tuple[str, ...]) -> Array | None:
    """(n_classes,) shares, from `equal` or from numbers, each with its class or in class order."""
    if not texts:
        return None
    if texts == ("equal",):
        return np.full(len(classes), 1 / len(classes))
    names, _, numbers = zip(*(text.rpartition("=") for text in texts), strict=True)
    names = tuple(map(str.strip, names)) if any(names) else classes
    values = np.array([Notation().number(number.strip()) for number in numbers], float)
    is_valid = len(values) == len(classes) and ((values > 0) & (values < 1e100)).all()
    if not is_valid or sorted(names) != sorted(classes):
        raise InputError(
            f"--priors is {shown(','.join(texts))}, and the classes are {listed(classes)}. "
            "Give each class a number above 0, as in CLASS=0.3, or pass --priors equal."
        )
    return values[[names.index(name) for name in classes]] / values.sum()
