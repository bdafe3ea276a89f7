"""Telling a file's format from its content, and opening it.

`source` gives the plain bytes. For `delimited` text, `dialect` finds the separator and `header` the
names, and `bulk` parses a large file. The other formats have a reader each, imported when needed.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

from parens.data.errors import InputError
from parens.data.reading import Readers
from parens.data.reading.formats.source import Source, opened
from parens.data.reading.options import FORMATS, ReadOptions
from parens.data.reading.sheet import Sheet
from parens.data.table import Schema

_READERS = {
    "csv": "delimited:read_delimited",
    "arff": "arff:read_arff",
    "libsvm": "libsvm:read_libsvm",
    "xlsx": "binary:read_xlsx",
    "parquet": "binary:read_parquet",
}
_MAGIC = {
    b"PK\x03\x04": "xlsx",
    b"PAR1\x15": "parquet",
    b"\x89HDF": "hdf5",
    b"\xd0\xcf\x11\xe0": "xls",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x93NUMPY": "npy",
    b"ARROW1\0": "Feather",
    b"X\n\0\0": "R's rds",
    b"RDX3\n": "RData",
    b"<stata_d": "Stata",
    b"$FL2": "SPSS",
}
_LIBSVM_ROW = re.compile(r"([^\s:;]+\s+)?(qid:\d+\s+)?\d+:[^\s:,;]+(\s+\d+:\S+)*")
_JSON = re.compile(r'\[?\s*\{\s*"[^"]*"\s*:')


@contextmanager
def open_sheet(
    path: str | Path, options: ReadOptions, readers: Readers | None, expected: Schema | None = None
) -> Iterator[tuple[Sheet, str]]:
    """The file's sheet, which can be read until the block ends, and its format."""
    with opened(path, options.encoding) as source:
        format = options.format or _format_of(source)
        reader = (readers or {}).get(format)
        if format in _READERS:
            reader = resolve_name(f"{__name__}.{_READERS[format]}")
        if reader is None:
            raise InputError(
                f"{source.name} is in {format} format, which cannot be read. "
                f"Save it as one of {', '.join(FORMATS)}."
            )
        yield reader(source, options, expected), format


def _format_of(source: Source) -> str:
    with source.path.open("rb") as file:
        start = file.read(8)
    for magic, format in _MAGIC.items():
        if start.startswith(magic):
            return format
    lines = [line.strip() for line in source.first_lines() if not line.lstrip().startswith("%")]
    lines = [text for line in lines if (text := line.partition("#")[0].strip())][:20]
    if not lines:
        return "arff" if start.startswith(b"%") else "csv"
    if lines[0].lower().startswith(("@relation", "@attribute")):
        return "arff"
    if _JSON.match("".join(lines)):
        return "JSON"
    pairs = [line for line in lines if len(line.split(None, 1)) > 1 or ":" in line]
    matches = sum(":" in line and bool(_LIBSVM_ROW.fullmatch(line)) for line in pairs)
    return "libsvm" if 2 * matches > len(pairs) and ":" in pairs[0] else "csv"
