"""Data tables kept in HDF5 files. Pass `READERS` to the functions of `parens.data.reading`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from parens.data.errors import InputError
from parens.data.phrases import listed, shown
from parens.data.reading import Readers, ReadOptions
from parens.data.reading.formats.source import Source, damage_reported
from parens.data.reading.names import is_class_name
from parens.data.reading.sheet import Sheet, rows_per_block
from parens.data.reading.values import Values, Words
from parens.data.record import Array
from parens.data.table import Schema, named
from parens.data.tiles import blocks

if TYPE_CHECKING:
    import h5py


def read_hdf5(source: Source, options: ReadOptions, expected: Schema | None) -> Sheet:
    """A matrix, a dataset of records, or a group of datasets with one entry for each row."""
    import h5py

    damaged = f"{source.name} cannot be read as HDF5"
    with damage_reported(damaged), h5py.File(source.path, "r") as file:
        datasets = _datasets(file, options.sheet, source)
        paths, n_rows = [dataset.name for dataset in datasets], len(datasets[0])
        source.check_shape(0, sum(dataset.size // max(1, n_rows) for dataset in datasets))
        names = [name for dataset in datasets for name in _names(dataset)]
        row_bytes = sum(dataset.nbytes for dataset in datasets) // max(1, n_rows)
        n_wide = _count_wide(datasets)

    def read(spelled: Collection[int], streamed: bool) -> Iterator[list[Values]]:
        source.check_shape(n_rows, len(names))
        source.check_bytes(n_rows * row_bytes)
        with damage_reported(damaged), h5py.File(source.path, "r") as file:
            for rows in blocks(n_rows, rows_per_block(len(names)) if streamed else n_rows):
                columns = (column for path in paths for column in _columns(file[path][rows]))
                yield [_values(column, index in spelled) for index, column in enumerate(columns)]

    # A group's datasets have no order that would make one of them the last.
    labels = [index for index, name in enumerate(names) if is_class_name(name) or name == "y"]
    target = labels[0] if len(datasets) > 1 and len(labels) == 1 else None
    if len(datasets) > 1 + n_wide and (target, options.target, expected) == (None, None, None):
        raise InputError(
            f"{source.name} holds {listed(filter(None, names))}. Name the class with --target."
        )
    if len(datasets) == 2 and not any(names[:-1]):  # a matrix and its classes
        target = len(names) - 1
    if len(datasets) > 2:  # ahead of named features, nameless columns would pass for an index
        names = named(names)
    return Sheet(source.name, names, read, target=target)


READERS: Readers = {"hdf5": read_hdf5}


def _datasets(file: h5py.File, wanted: str | None, source: Source) -> list[h5py.Dataset]:
    """The table's datasets, matrices first. Links to other files are not followed."""
    found: dict[str, Any] = {"": file}
    file.visititems(found.__setitem__)
    if any("pandas_type" in item.attrs for item in found.values()):
        raise InputError(
            f"{source.name} is in pandas' own layout. Save it with to_parquet or to_csv."
        )
    arrays = {path: item for path, item in found.items() if _is_table_part(item)}
    place = None if wanted is None else wanted.strip("/")
    chosen = [
        item
        for path, item in arrays.items()
        if place in (None, path, path.rpartition("/")[0]) and not path.endswith("_names")
    ]
    if len({(item.parent.name, len(item)) for item in chosen}) != 1 or _count_wide(chosen) > 1:
        where = source.name if wanted is None else f"{shown(wanted)} in {source.name}"
        raise InputError(
            f"{where} is not one table. The file's datasets are {listed(arrays) or 'none'}. "
            "Pass --sheet with a dataset, or with a group whose datasets have the same rows."
        )
    return sorted(chosen, key=lambda item: -_count_wide([item]))


def _is_table_part(item: Any) -> bool:
    return getattr(item, "ndim", None) in (1, 2) and not (item.is_virtual or item.external)


def _count_wide(datasets: list[h5py.Dataset]) -> int:
    return sum(dataset.ndim == 2 and dataset.shape[1] > 1 for dataset in datasets)


def _names(dataset: h5py.Dataset) -> list[str]:
    if dataset.dtype.names:
        return list(dataset.dtype.names)
    if dataset.ndim == 2 and dataset.shape[1] != 1:
        return [""] * dataset.shape[1]
    return [dataset.name.rpartition("/")[2]]


def _columns(block: Array) -> list[Array]:
    if block.dtype.names:
        return [block[name] for name in block.dtype.names]
    return list(block.reshape(len(block), -1).T)


def _values(column: Array, spelled: bool) -> Values:
    if column.ndim > 1:
        raise ValueError("a field holds arrays")
    return column if column.dtype.kind in "iuf" and not spelled else Words.of(column)
