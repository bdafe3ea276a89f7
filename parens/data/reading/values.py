"""A column before it is coded: an array of numbers or times, or else `Words`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from parens.data.reading.notation import NUMBER_GAPS, Notation
from parens.data.record import Array
from parens.data.table import Column

NESTED = object()
"""The one value of a column of lists or records, which is refused only if it is used."""

_AS_NAN: dict[Any, str] = dict.fromkeys(NUMBER_GAPS, "nan")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True, eq=False)
class Words:
    """index : (n_rows,) each row's place among the values, or -1 for a null.
    values : a NumPy or pandas array. The fewer of them repeat, the less work they make.
    """

    index: Array
    values: Any

    @classmethod
    def of(cls, cells: "Values | Sequence[Any]") -> "Words":
        if isinstance(cells, Words):
            return cells
        if isinstance(cells, np.ndarray) and cells.dtype != object:
            distinct, index = np.unique(cells, return_inverse=True)
            return cls(np.where(cells == cells, index, -1), distinct[distinct == distinct])
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        index = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
        return cls(index, np.fromiter(places, object, len(places)))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Array | slice) -> "Words":
        """These rows, with only the values that they hold."""
        index = self.index[rows]
        held = np.bincount(index + 1, minlength=len(self.values) + 1)[1:] > 0
        places = np.append(held.cumsum(dtype=np.int32) - 1, np.int32(-1))
        return Words(places[index], self.values[held])

    def per_row(self, per_value: Sequence[float] | Array) -> Array:
        """(n_rows,) floats, with NaN for a null."""
        return np.concatenate([per_value, [np.nan]]).take(self.index)


Values: TypeAlias = Array | Words


def from_texts(cells: Sequence[str], decimal: str = ".") -> Values:
    numbers = as_numbers(cells, decimal)
    return Words.of(cells) if numbers is None else numbers


def as_numbers(cells: Sequence[Any], decimal: str) -> Array | None:
    """None, unless the cells are plainly numbers, with or without gaps."""
    texts: Iterable[Any] = map(_AS_NAN.get, cells, cells)
    if decimal != ".":
        texts = (text.translate(_SWAP_MARKS) for text in texts)
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(cells))
        text = "".join(cells)
    except (ValueError, TypeError, AttributeError):
        return None
    # Python takes more for numbers than `Notation` does, such as 18_25 and +Nan.
    gaps = np.isnan(numbers).nonzero()[0].tolist()
    is_plain = text.isascii() and "_" not in text and all(cells[row] in _AS_NAN for row in gaps)
    # With no number beside it, `None` may be a level.
    return numbers if is_plain and len(gaps) < len(cells) else None


def from_series(series: Any, spelled: bool = False) -> Values:
    """A pandas column. Numbers become words too if their spelling must be kept."""
    kind = series.dtype.kind
    if spelled or kind not in "iufmM":
        return _words(series)
    if kind == "M":
        return series.to_numpy("datetime64[us]")
    if kind == "m":
        return series.dt.total_seconds().to_numpy(float, na_value=np.nan)
    is_numpy = isinstance(series.dtype, np.dtype)
    return series.to_numpy() if is_numpy else series.to_numpy(float, na_value=np.nan)


def _words(series: Any) -> Words:
    try:
        # A million ids would take far more memory as distinct Python texts.
        if len(series) > 2**16 and series.dtype == "str" and series.iloc[:4000].nunique() > 2000:
            filled = series.notna().to_numpy()
            return Words(np.where(filled, filled.cumsum() - 1, -1), series.array[filled])
        index, values = series.factorize()
    except (TypeError, NotImplementedError):
        return Words(np.zeros(len(series), np.int32), np.array([NESTED]))
    return Words(index.astype(np.int32), np.asarray(values))


def declared_by(name: str, series: Any) -> Column | None:
    """The column that a pandas category declares."""
    if not len(categories := getattr(series.dtype, "categories", ())):
        return None
    levels = tuple(dict.fromkeys(map(Notation().text, np.asarray(categories))))
    return Column(name, "ordinal" if series.dtype.ordered else "nominal", levels)


def joined(parts: Sequence[Any]) -> Values:
    """One column from its parts, in order. It holds words if any part does."""
    if len(parts) == 1:
        return parts[0]
    if not any(isinstance(part, Words) for part in parts):
        return np.concatenate(parts)
    indices, values = [], list[Any]()
    for part in map(Words.of, parts):
        indices.append(np.where(part.index < 0, -1, part.index + len(values)))
        values += list(part.values)
    return Words(np.concatenate(indices), np.array(values, object))


def holds(values: Values, text: str) -> Array:
    """(n_rows,) whether each cell is this text. A null counts as the empty text."""
    if isinstance(values, Words):
        return np.append(values.values == text, not text)[values.index]
    return (values != values) & (not text)
