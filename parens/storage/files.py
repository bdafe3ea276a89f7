"""The HDF5 container of results, checkpoints and models.

The root's attributes give the file's `kind` and `format_version`. The dataset `tree` is UTF-8 JSON,
and each array in it is a dataset under `arrays`. Everything has a checksum.
"""

import json
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from parens import __version__
from parens.data.errors import InputError
from parens.data.record import Array
from parens.storage.atomic import replacing
from parens.storage.trees import Flattener, Rebuilder

FORMAT_VERSION = 1
KINDS = {
    "results": "the results of a finished job",
    "unfinished": "an unfinished job",
    "checkpoint": "a piece of a checkpoint",
    "model": "a model",
}


def write(path: Path, kind: str, value: Any) -> None:
    import h5py

    image = BytesIO()  # h5py cannot recover from a failed write, so it never meets a full disk
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs["kind"] = np.bytes_(f"parens {kind}")
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["written_by"] = np.bytes_(__version__)

        def put(name: str, array: Array) -> str:
            file.create_dataset(f"arrays{name}", data=array, fletcher32=array.ndim * array.size > 0)
            return f"arrays{name}"

        tree = json.dumps(Flattener(put).flatten(value)).encode()
        file.create_dataset("tree", data=np.frombuffer(tree, np.uint8), fletcher32=True)
    with replacing(path) as stream:
        stream.write(image.getbuffer())


def is_vacant(path: Path) -> bool:
    """Whether writing here would lose nothing."""
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


def written_by(path: Path) -> str:
    """The release that wrote a file which `read` has accepted."""
    import h5py

    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        return bytes(file.attrs["written_by"]).decode()


def read(path: Path, *kinds: str) -> Any:
    """The value in a file of one of these kinds."""
    try:
        # A finished file never changes, so it needs no lock, which some file systems refuse.
        with path.open("rb") as stream:
            return _read(path, stream, kinds)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name.") from error


def _read(path: Path, stream: Any, kinds: tuple[str, ...]) -> Any:
    import h5py

    try:
        with h5py.File(stream, "r") as file:
            _check_header(path, file.attrs, kinds)
            tree = json.loads(file["tree"][()].tobytes())
            return Rebuilder(lambda name: file[name][...]).rebuild(tree)
    except InputError:
        raise
    except Exception as error:  # damage can surface as almost any error, from any layer
        raise InputError(
            f"{path} is damaged, or is not a file that parens wrote ({error}). "
            "Check the name, or make the file again."
        ) from error


def _check_header(path: Path, attributes: Any, kinds: tuple[str, ...]) -> None:
    kind = bytes(attributes.get("kind", b"")).decode().removeprefix("parens ")
    if kind not in KINDS:
        raise InputError(f"{path} is not a file that parens wrote. Check the name.")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {attributes['format_version']}, and this parens reads up "
            f"to {FORMAT_VERSION}. Upgrade parens."
        )
    if kind not in kinds:
        raise InputError(f"{path} holds {KINDS[kind]}, not {KINDS[kinds[0]]}. Check the name.")
