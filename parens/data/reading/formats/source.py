"""A user's file as plain bytes that can be read twice, within the limits on size."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TextIO

from parens.data.errors import InputError
from parens.data.phrases import listed, shown

LONGEST_LINE = 10_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 1_000_000_000
# A small file may not claim much memory, but a large one may grow in proportion to its size.
FREE_CELLS, CELLS_PER_BYTE = 50_000_000, 25
FREE_BYTES, BYTES_PER_BYTE = 256_000_000, 50

_UNPACKERS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}


@dataclass(frozen=True)
class Source:
    name: str  # as the user knows it
    path: Path  # the unpacked bytes
    size: int  # of the file as given
    encoding: str
    scratch: Path  # a folder that lasts until the source is closed

    @contextmanager
    def text(self, skip: int = 0) -> Iterator[TextIO]:
        """The text below the first `skip` lines."""
        with self.path.open(encoding=self.encoding) as text:
            for _ in islice(text, skip):
                pass
            yield text

    def first_lines(self, skip: int = 0) -> list[str]:
        """Enough lines to show how a file is laid out."""
        lines, size = list[str](), 0
        with self.text(skip) as text:
            while len(lines) < 500 and (size < 2**18 or len(lines) < 10):
                if not (line := text.readline(LONGEST_LINE)):
                    break
                self.check_line(line, skip + len(lines))
                lines.append(line)
                size += len(line)
        return lines

    def check_line(self, line: str, n_above: int) -> None:
        if "\0" in line:
            raise InputError(
                f"{self.name}, line {n_above + 1}: a NUL character shows that this is not plain "
                "text. Save the table as CSV, or pass its encoding, such as --encoding utf-16-le."
            )
        if len(line) >= LONGEST_LINE:
            raise InputError(
                f"{self.name}, line {n_above + 1}: the limit for a line is {LONGEST_LINE:,} "
                "characters. Give a file with a row for each case."
            )

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        if n_columns > MOST_COLUMNS:
            raise InputError(
                f"{self.name} has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
                "Keep fewer columns."
            )
        limit = min(MOST_CELLS, max(FREE_CELLS, CELLS_PER_BYTE * self.size))
        if n_rows * n_columns > limit:
            raise InputError(
                f"{self.name} holds at least {n_rows:,} rows of {n_columns:,} columns. The limit "
                f"for a file of its size is {limit:,} cells. Keep fewer, or save it as plain CSV."
            )

    def check_bytes(self, n_bytes: int) -> None:
        limit = max(FREE_BYTES, BYTES_PER_BYTE * self.size)
        if n_bytes > limit:
            raise InputError(
                f"{self.name} unpacks to more than {limit // 10**6:,} MB, the limit for a file of "
                "its size. If it really holds that much, unpack it or save it as plain CSV."
            )


@contextmanager
def opened(path: str | Path, encoding: str) -> Iterator[Source]:
    """Open a file, a pipe or `-`. While it is open, failures to read it become InputErrors."""
    name = "standard input" if str(path) == "-" else Path(path).name or str(path)
    try:
        with TemporaryDirectory(prefix="parens-") as folder:
            file = Path(path)
            if str(path) == "-" or not file.is_file():
                file = _copy_pipe(path, Path(folder, "piped"))
            yield _unpacked(Source(name, file, file.stat().st_size, encoding, Path(folder)))
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding.removesuffix('-sig')} text. "
            "Pass its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give one of the files in it.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from None
    except MemoryError:
        raise InputError(f"{name} does not fit in memory. Keep fewer rows or columns.") from None


@contextmanager
def damage_reported(problem: str, advice: str = "Save it again.") -> Iterator[None]:
    """Libraries raise errors of every kind on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{problem}: {shown(str(error))}. {advice}") from None


def _copy_pipe(path: str | Path, copy: Path) -> Path:
    def check(size: int, block: bytes) -> None:
        if size > 8 * MOST_CELLS or not block.strip(b"\0"):
            raise InputError(f"{path} seems to have no end. Save the table as a file.")

    with nullcontext(sys.stdin.buffer) if str(path) == "-" else open(path, "rb") as pipe:
        return _copy(pipe, copy, check)


def _unpacked(source: Source) -> Source:
    with source.path.open("rb") as file:
        magic = file.read(8)
    with damage_reported(f"Cannot unpack {source.name}", "Get a fresh copy."):
        if module := next((_UNPACKERS[s] for s in _UNPACKERS if magic.startswith(s)), None):
            packed = import_module(module).open(source.path)
        elif not magic.startswith(b"PK\x03\x04") or not (packed := _only_member(source)):
            return source
        with packed:
            path = _copy(packed, source.scratch / "plain", lambda size, _: source.check_bytes(size))
    return replace(source, path=path)


def _only_member(source: Source) -> IO[bytes] | None:
    """The file in a zip archive, or None if the archive is a workbook."""
    from zipfile import ZipFile

    with ZipFile(source.path) as archive:
        files = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if "[Content_Types].xml" in files:
            return None
        if len(files) == 1:
            return archive.open(files[0])
    raise InputError(f"{source.name} is an archive of {listed(files)}. Unpack the one to read.")


def _copy(stream: IO[bytes], path: Path, check: Callable[[int, bytes], None]) -> Path:
    with path.open("wb") as copy:
        while block := stream.read(2**20):
            copy.write(block)
            check(copy.tell(), block)
    return path
