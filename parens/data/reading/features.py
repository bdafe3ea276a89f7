"""Which columns become features. Ids, free text and copies of the class would spoil a result."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parens.data.errors import InputError
from parens.data.phrases import shown
from parens.data.reading.cells import MOST_LEVELS, Cells, side_by_side
from parens.data.reading.columns import Columns
from parens.data.reading.names import flag
from parens.data.reading.notation import spelling_notes
from parens.data.reading.values import Words
from parens.data.record import Array
from parens.data.table import Column

_ID_NAME = re.compile(
    r"(?i:(.*[\s_.#-])?id|id[\s_.-].*|index|row[\s_.]?(names?|number|no)?|unnamed: \d+|no\.?|#)"
    r"|.*[a-z](Id|ID)"
)
_SAMPLE = 2000
_CONVINCING = 20  # fewer measurements may look like ids by chance
FREE_TEXT, NO_VALUES = "free text or ids", "no values"


class _Candidate(NamedTuple):
    place: int  # in the sheet
    column: Column
    cells: Cells
    values: Array


def choose_features(
    found: Columns, y: Array, codes_as_numbers: bool
) -> tuple[Array, tuple[Column, ...], dict[str, str]]:
    """X, its columns, and the reason for each other column that is not the target."""
    used, given = list(filter(found.exists, range(len(found.names)))), found.sheet.names
    # Columns ahead of the first name are an index, unless they are most of the table.
    n_labels = next((place for place, i in enumerate(used) if given[i] and i != found.target), 0)
    labels = used[:n_labels] if 2 * n_labels < len(used) else []
    reasons, candidates = _candidates(found, used)
    columns, coded = [], []
    for each, is_clear in zip(candidates, _are_clear(candidates, y), strict=True):
        index, column, cells, values = each
        is_first, is_label = index == used[0], index in labels
        is_suspect = is_first or is_label or _ID_NAME.fullmatch(column.name) or not is_clear
        if is_suspect and (why := _judge(found, each, y, is_first, is_label)):
            reasons[index] = why
            continue
        if column.levels or column.is_time:
            found.notes += _type_notes(column, cells, inferred=found.declared(index) is None)
        if column.levels and codes_as_numbers:
            column, values = _as_numbers(column, values, cells)
        columns.append(column)
        coded.append((cells, values))
    left_out = {found.names[index]: why for index, why in sorted(reasons.items())}
    if not columns:
        listing = [f" {shown(name)}: {why}." for name, why in left_out.items()]
        raise InputError(
            f"{found.sheet.source} has no column to learn from.{''.join(listing[:5])} "
            "Add one, or pass --keep for a column that was taken for an id."
        )
    for index, why in sorted(reasons.items()):
        if not found.why_unused(index):
            name = found.names[index]
            advice = "" if why == NO_VALUES else f" To use it, pass {flag('keep', name)}."
            found.notes.append(f"Left out column {shown(name)}: {why}.{advice}")
    return side_by_side(coded, len(y)), tuple(columns), left_out


def _candidates(found: Columns, used: list[int]) -> tuple[dict[int, str], list[_Candidate]]:
    """Why some columns are not even coded, and the others."""
    reasons, candidates = {}, []
    for index in used:
        if index == found.target:
            continue
        cells, declared = found.cells(index), found.declared(index)
        if why := found.why_unused(index):
            reasons[index] = why
        elif declared is None and index not in found.kept and _starts_as_free_text(cells):
            reasons[index] = FREE_TEXT
        else:
            column, values = found.coded(cells, declared)
            candidates.append(_Candidate(index, column, cells, values))
    return reasons, candidates


def _starts_as_free_text(cells: Cells) -> bool:
    """Judging by the first rows saves coding a million names."""
    words = cells.values
    if not isinstance(words, Words) or len(words.values) <= 4 * MOST_LEVELS:
        return False
    return len(replace(cells, values=words[: 4 * MOST_LEVELS]).column().levels) > MOST_LEVELS


def _are_clear(candidates: list[_Candidate], y: Array) -> list[bool]:
    """Whether its first rows clear each column: it varies within a class, and is unlike ids.

    This looks at all columns at once, so that few of a wide table's need `_judge`.
    """
    y = y[: max(100, 2**15 // max(1, len(candidates)))]
    first = np.array([each.values[: len(y)] for each in candidates], float).reshape(-1, len(y))
    by_class = first[:, np.argsort(y)]
    low, high = by_class[:, :-1], by_class[:, 1:]
    varies = (((low < high) | (low > high)) & (np.diff(np.sort(y)) == 0)).any(axis=1)
    in_order = np.sort(first, axis=1)
    repeats = (in_order[:, 1:] == in_order[:, :-1]).any(axis=1)
    has_fractions = (first > np.floor(first)).any(axis=1)
    has_few_levels = np.array([len(each.column.levels) <= _CONVINCING for each in candidates], bool)
    return (varies & (repeats | has_fractions) & has_few_levels).tolist()


def _judge(
    found: Columns, each: _Candidate, y: Array, is_first: bool, is_label: bool
) -> str | None:
    """The reason to leave a column out, if there is one. A mere doubt becomes a note."""
    index, column, cells, values = each
    if np.isnan(cells.require_finite(values)).all():
        return NO_VALUES
    wanted, declared = index in found.kept or index in found.typed, found.declared(index)
    named_id = bool(_ID_NAME.fullmatch(column.name))
    why = _why_only_ids(column, values, found.block.rows, is_first, is_label, named_id or is_label)
    if why and not wanted and not (declared and declared.levels):
        return why
    about, drop = f"Column {shown(column.name)}", flag("drop", column.name)
    if _repeats_class(values, y):
        if named_id and not wanted:
            return "an id that repeats the class"
        found.notes.append(f"{about} repeats the class. Unless new rows will have it, pass {drop}.")
    elif not wanted and (named_id or (is_first and _might_be_id(values))):
        found.notes.append(f"{about} may be an id. If so, pass {drop}, or name it in --groups.")
    return None


def _why_only_ids(
    column: Column, values: Array, rows: Array, is_first: bool, is_label: bool, labelled_id: bool
) -> str | None:
    """Why a column only tells rows apart, if it does.

    values, rows : (n_rows,) the coded cells, and their rows' numbers in the file.
    is_label : whether it leads the table with no name, as R's and pandas' row labels do.
    """
    if column.levels:
        n_levels, n_filled = len(column.levels), np.count_nonzero(~np.isnan(values))
        if n_levels == len(values) and (labelled_id or n_levels >= 6):
            return "row names"
        many = n_levels > MOST_LEVELS or n_levels > max(_CONVINCING, n_filled / 2)
        return FREE_TEXT if many else None
    for part in (values[:_SAMPLE], values):  # most columns are cleared by their first rows
        if (
            column.is_time
            or not _are_whole(part)
            or not (labelled_id or _share_distinct(part) == 1)
        ):
            return None
    if _count_rows(values, rows, is_first, labelled_id):
        return "row numbers"
    return "ids" if is_label or (labelled_id and _share_distinct(values) > 0.5) else None


def _might_be_id(values: Array) -> bool:
    """Whether a column holds whole numbers that never repeat, or long ones that seldom do."""
    values = values[:_SAMPLE]
    if len(values) < _CONVINCING or not _are_whole(values):
        return False
    return _share_distinct(values) >= (0.9 if np.nanmin(values) >= 1000 else 1)


def _repeats_class(values: Array, y: Array) -> bool:
    """Whether the column has one value of its own for each class, gaps aside."""
    for rows in (slice(None, None, len(y) // 100 | 1), slice(None)):  # most fail on a sample
        filled = ~np.isnan(values[rows])
        seen, classes = values[rows][filled], y[rows][filled]
        of_class = np.full(y[rows].max() + 1, np.nan)
        of_class[classes] = seen
        if (of_class[classes] != seen).any():
            return False
    n_values = len(np.unique(of_class[~np.isnan(of_class)]))
    return n_values == len(of_class) and len(seen) >= 2 * n_values


def _count_rows(values: Array, rows: Array, is_first: bool, labelled_id: bool) -> bool:
    """Whether whole numbers are those of the rows, of a shuffle of them, or of a subset."""
    if _share_distinct(values) < 1:
        return False
    values = values.astype(float)
    if np.ptp(values - rows) == 0:
        return labelled_id or len(values) >= 10
    runs = np.ptp(values) < 1.25 * len(values) or (is_first and (np.diff(values) > 0).all())
    return bool(runs) and (labelled_id or len(values) >= _CONVINCING)


def _are_whole(values: Array) -> bool:
    """Gaps aside."""
    return not ((values > np.floor(values)) | (np.abs(values) >= 2.0**63)).any()


def _share_distinct(values: Array) -> float:
    return len(np.unique(values)) / len(values)


def _type_notes(column: Column, cells: Cells, inferred: bool) -> Iterator[str]:
    yield from spelling_notes(column.name, column.levels)
    if column.is_time:
        yield f"Column {shown(column.name)} holds dates, which are used as points in time."
    if inferred and any(cells.notation.number(level) is not None for level in column.levels):
        yield f"Column {shown(column.name)} mixes numbers and words, and is used as nominal."


def _as_numbers(column: Column, codes: Array, cells: Cells) -> tuple[Column, Array]:
    """A discrete column made continuous: numbers stand for themselves, words for 0, 1, 2, ..."""
    plain = Column(column.name, missing=column.missing)
    if all(cells.notation.number(level) is not None for level in column.levels):
        return plain, cells.encode(plain)
    return replace(plain, codes=column.levels), codes
