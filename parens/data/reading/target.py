"""A training sheet's classes, and the likely class column when the chosen one is not it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from parens.data.errors import InputError
from parens.data.phrases import listed, shown
from parens.data.reading.cells import MOST_LEVELS, Cells
from parens.data.reading.columns import Columns, declared_codes
from parens.data.reading.names import flag, is_class_name
from parens.data.reading.notation import Notation, spelling_notes
from parens.data.record import Array


def read_classes(found: Columns) -> tuple[tuple[str, ...], Array]:
    """The labels as written, and each row's index into them, or NaN for a row with no class."""
    cells, declared, notes = found.cells(found.target), found.declared(found.target), found.notes
    if declared and declared.levels:
        codes = declared_codes(cells, declared.levels)
        used = np.unique(codes[~np.isnan(codes)]).astype(int)
        classes = cells.notation.in_order(declared.levels[code] for code in used)
    else:
        classes = cells.levels()
    about = f"{found.sheet.source}: the class column, {shown(cells.name)},"
    if len(classes) < 2:
        held = f"only one class, {shown(classes[0])}" if classes else "no classes"
        raise InputError(f"{about} holds {held}. {_advice(found)}")
    y = cells.codes(classes)
    counts = np.bincount(y[y >= 0].astype(np.intp))
    why = _why_no_target(classes, counts, cells.notation)
    if why and (declared is None or declared.kind == "continuous"):
        raise InputError(
            f"{about} {why}, with {len(classes):,} different values. {_advice(found)} "
            f"If these really are classes, pass {flag('nominal', cells.name)}."
        )
    notes.extend(spelling_notes(cells.name, classes))
    notes.extend(_lost_label_notes(cells, classes, y))
    if lone := [label for label, count in zip(classes, counts, strict=True) if count == 1]:
        notes.append(f"These classes have only one row: {listed(lone)}.")
    if found.is_target_guessed and (likely := _likely_target(found, _rivals(found, classes))):
        notes.append(
            f"The last column, {shown(cells.name)}, is taken as the class. "
            f"If that is {shown(likely)}, pass {flag('target', likely)}."
        )
    return classes, y


def _why_no_target(labels: Sequence[str], counts: Array, notation: Notation) -> str | None:
    """Why labels with these counts are not classes, if they are not."""
    n_labels, seldom_repeat = len(labels), 2 * len(labels) > counts.sum()
    too_many = n_labels > MOST_LEVELS or (seldom_repeat and n_labels > 10)
    numbers = [notation.number(label) for label in labels[:MOST_LEVELS]]
    known = [number for number in numbers if number is not None]
    if len(known) <= 0.9 * len(numbers):
        return "looks like ids or free text" if too_many else None
    if all(number.is_integer() for number in known):
        if min(known) in (0, 1) and np.ptp(known) + 1 == n_labels <= counts.sum() / 2:
            return None  # classes numbered in turn
        is_measured = n_labels > 20 and counts.min() < 3
    else:
        is_measured = n_labels > 10 or seldom_repeat
    return "looks continuous" if too_many or is_measured else None


def _lost_label_notes(cells: Cells, classes: tuple[str, ...], y: Array) -> Iterator[str]:
    """Among words, NA or null may be a class."""
    lost = replace(cells, values=cells.values[np.isnan(y).nonzero()[0]]).counts()
    marks = sorted({*filter(str.isalpha, lost)} - {*cells.notation.missing})
    if marks and cells.notation.number(classes[0]) is None:
        declare = flag("nominal", f"{cells.name}={':'.join([*classes, *marks])}")
        yield f"The label {listed(marks)} is taken for a gap. If it is a class, pass {declare}."


def _rivals(found: Columns, classes: tuple[str, ...]) -> list[int]:
    """The columns with a class's name, and the first if the last holds many numbers."""
    names, number = found.names, found.sheet.notation.number
    named = [i for i, name in enumerate(names) if is_class_name(name) or name in ("y", "Y")]
    if found.target in named:
        return []
    return named + [0] * (len(classes) > 5 and number(classes[0]) is not None)


def _advice(found: Columns) -> str:
    likely = _likely_target(found, range(len(found.names)))
    if likely is None:
        return "Name a column of two or more classes with --target."
    return f"The class is probably {shown(likely)}: pass {flag('target', likely)}."


def _likely_target(found: Columns, among: Iterable[int]) -> str | None:
    """The column most like a class: by its name, then by holding words, then by few values."""
    ranked, notation = [], found.sheet.notation
    for index in among:
        if index == found.target or found.why_unused(index):
            continue
        cells = found.cells(index)
        sample = replace(cells, values=cells.values[:: len(cells.values) // 2000 | 1]).counts()
        labels = [label for label in sample if not notation.is_gap(label)]
        counts = np.array([sample[label] for label in labels])
        is_few = 2 <= len(labels) <= min(50, counts.sum() / 2)
        if is_few and not _why_no_target(labels, counts, notation):
            declared = found.declared(index)
            is_words = bool(declared and declared.levels) or notation.number(labels[0]) is None
            ranked.append((not is_class_name(found.names[index]), not is_words, len(labels), index))
    return found.names[min(ranked)[-1]] if ranked else None
