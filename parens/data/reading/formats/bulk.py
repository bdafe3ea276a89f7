"""A large delimited file, parsed by pandas.

pandas fills a short row with gaps, so the separators are counted first. A file that they leave in
doubt goes to Python's parser.
"""

import warnings
from collections import deque
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from parens.data.errors import InputError
from parens.data.phrases import shown
from parens.data.reading.formats.dialect import Dialect
from parens.data.reading.formats.header import Head
from parens.data.reading.notation import NUMBER_GAPS, is_plain_word
from parens.data.reading.sheet import rows_per_block
from parens.data.reading.values import Values, Words, as_numbers, from_series
from parens.data.record import Array

if TYPE_CHECKING:
    from parens.data.reading.formats.delimited import Body

MOST_BYTES_ON_THREADS = 10**8


def count_plain_rows(body: "Body") -> int:
    """The rows, if counting bytes shows each line to be a row of the right width, and else 0.

    A long row could hide a short one from the count, but pandas refuses long rows.
    """
    dialect, width, n_rows = body.dialect, body.head.width, 0
    with body.source.path.open("rb") as file:
        above = b"".join(file.readline() for _ in range(body.start))
        if dialect.separator == " " or width == 1 or _count_marks(above, dialect) is None:
            return 0
        while block := file.read(2**18) + file.readline():
            counts = _count_marks(block.rstrip(b"\r\n"), dialect)
            if counts is None or counts[0] != (counts[1] + 1) * (width - 1):
                return 0
            n_rows += counts[1] + 1
    return n_rows


def read(
    body: "Body", n_rows: int, spelled: Collection[int], streamed: bool
) -> Iterator[list[Values]]:
    next(body.checked_rows())  # pandas would make an index of a long first row
    numeric, worded = _inferable(body.head, spelled)
    try:
        if streamed:
            how = _settings(body, numeric, worded.difference(spelled))
            step = rows_per_block(body.head.width)
            with pd.read_csv(body.source.path, chunksize=step, low_memory=False, **how) as frames:
                yield from (_columns(frame, spelled, body.head) for frame in frames)
            return
        frame = _read_whole(body, n_rows, _settings(body, numeric, worded))
        columns = _columns(frame, spelled, body.head)
        # Where words and numbers share a column, pandas has respelled some cells.
        mixed = {index for index in numeric if isinstance(columns[index], Words)}
        mixed |= {index for index in worded if not pd.api.types.is_string_dtype(frame[index])}
        if mixed:
            frame = _read_whole(body, n_rows, _settings(body, numeric - mixed, worded - mixed))
            columns = _columns(frame, spelled, body.head)
        yield columns
    except pd.errors.ParserError as error:
        deque(body.checked_rows(), maxlen=0)  # names the line at fault
        raise InputError(f"{body.source.name}: {shown(str(error))}. Save it again.") from None


def _inferable(head: Head, spelled: Collection[int]) -> tuple[set[int], set[int]]:
    """pandas is fastest where it infers the type, which only numbers and plain words survive."""
    numeric, worded = set(), set()
    for index, cells in enumerate(zip(*head.body[-30:], strict=True)):
        if index not in spelled and as_numbers(cells, head.notation.decimal) is not None:
            numeric.add(index)
        elif any(map(is_plain_word, cells)):
            worded.add(index)
    return numeric, worded


def _read_whole(body: "Body", n_rows: int, settings: dict[str, Any]) -> pd.DataFrame:
    with body.source.path.open("rb") as file, warnings.catch_warnings():
        # A word among numbers is reported later, with its line.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        # Given a path, pandas may use threads, which hold on to as much memory again.
        size = max(body.source.path.stat().st_size, 8 * n_rows * body.head.width)
        return pd.read_csv(body.source.path if size <= MOST_BYTES_ON_THREADS else file, **settings)


def _settings(body: "Body", numeric: set[int], worded: set[int]) -> dict[str, Any]:
    head, gaps = body.head, NUMBER_GAPS
    if head.width > 1000:  # pandas pays for each mark in each column; others are found later
        gaps &= {"", *(cell for cells in head.body for cell in cells)}
    return {
        "skiprows": body.start,
        "encoding": body.source.encoding,
        "compression": None,
        "sep": body.dialect.separator,
        "quotechar": body.dialect.quote,
        # This is slow, and other stray spaces are stripped later.
        "skipinitialspace": f"{body.dialect.separator} " in head.rows[-1].lines[0],
        "header": None,
        "names": range(head.width),
        "decimal": head.notation.decimal,
        "dtype": dict.fromkeys(set(range(head.width)) - numeric - worded, object),
        "keep_default_na": False,
        "na_values": dict.fromkeys(numeric, gaps),
    }


def _columns(frame: pd.DataFrame, spelled: Collection[int], head: Head) -> list[Values]:
    """A column that began with gaps, or has a gap mark that pandas lacked, may yet be numbers."""
    columns = [from_series(series) for _, series in frame.items()]
    for index, words in enumerate(columns):
        if isinstance(words, Words) and index not in spelled:
            numbers = as_numbers(words.values, head.notation.decimal)
            columns[index] = words if numbers is None else words.per_row(numbers)
    return columns


def _count_marks(block: bytes, dialect: Dialect) -> tuple[int, int] | None:
    """The separators outside quotes and the line ends, or None if a count would not be safe."""
    data = np.frombuffer(block, np.uint8)
    separators, ends = data == ord(dialect.separator), data == ord("\n")
    if b"\0" in block or (b"\r" in block and ((data[:-1] == ord("\r")) > ends[1:]).any()):
        return None
    if dialect.quote.encode() in block:
        quotes = data == ord(dialect.quote)
        quoted = _running_parity(quotes)
        opens_after_space = (data[:-1] == ord(" ")) & quotes[1:] & quoted[1:]
        if quoted[-1] or opens_after_space.any() or (ends & quoted).any():
            return None
        separators &= ~quoted
    return int(np.count_nonzero(separators)), int(np.count_nonzero(ends))


def _running_parity(flags: Array) -> Array:
    """`np.logical_xor.accumulate(flags)`, done on 64 flags at a time."""
    padded = np.concatenate([flags, np.zeros(-len(flags) % 64, bool)])
    words = np.packbits(padded, bitorder="little").view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words >> 63)[:-1]  # an odd start flips a whole word
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(bool)
