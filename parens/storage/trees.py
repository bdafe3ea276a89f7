"""Records as a JSON tree plus arrays. Rebuilding one calls nothing but known records' classes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain
from pkgutil import walk_packages
from typing import Any

import numpy as np

from parens.data.record import Array, Record
from parens.learners.registry import LEARNERS

RECORD_PACKAGES = ("parens.ensembles", "parens.learners", "parens.experiments")
USUAL_MODULES = (
    "parens.ensembles.bagging",
    "parens.ensembles.boosting",
    *(path.partition(":")[0] for path in LEARNERS.values()),
)
"""These are tried first, so that a model of one learner loads little else."""


@dataclass
class Flattener:
    """`put(path, array)` stores an array, and returns the JSON value that will find it again."""

    put: Callable[[str, Array], Any]
    _paths: dict[int, str] = field(default_factory=dict)

    def flatten(self, value: Any, path: str = "") -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return {"array": self.put(path, value)}
        if isinstance(value, Record):
            return self._record(value, path)
        if isinstance(value, dict):
            # A key may be a user's text, which is no safe name for a dataset.
            steps = [key if key.isidentifier() else index for index, key in enumerate(value)]
            items = zip(value.items(), steps, strict=True)
            return {
                "dict": {key: self.flatten(item, f"{path}/{step}") for (key, item), step in items}
            }
        if isinstance(value, list | tuple):
            flat = [self.flatten(item, f"{path}/{index}") for index, item in enumerate(value)]
            return flat if isinstance(value, list) else {"tuple": flat}
        raise TypeError(f"{path} holds a {type(value).__name__}, which cannot be stored")

    def _record(self, record: Record, path: str) -> Any:
        if id(record) in self._paths:
            return {"same": self._paths[id(record)]}
        self._paths[id(record)] = path
        state = record.__getstate__().items()
        fields = {name: self.flatten(item, f"{path}/{name}") for name, item in state}
        return {"record": type(record).__name__, "path": path, "fields": fields}


@dataclass
class Rebuilder:
    """`get` turns what `Flattener.put` returned back into the array."""

    get: Callable[[Any], Array]
    _records: dict[str, Record] = field(default_factory=dict)

    def rebuild(self, tree: Any) -> Any:
        match tree:
            case list():
                return [self.rebuild(item) for item in tree]
            case {"array": reference}:
                return self.get(reference)
            case {"tuple": items}:
                return tuple(self.rebuild(items))
            case {"dict": items}:
                return {key: self.rebuild(item) for key, item in items.items()}
            case {"same": path}:
                return self._records[path]
            case {"record": kind, "path": path, "fields": fields}:
                self._records[path] = _record_class(kind)(**self.rebuild({"dict": fields}))
                return self._records[path]
        return tree


def _record_class(kind: str) -> type[Record]:
    """Import our own modules, never one that the file names, until one defines this record."""
    others = (
        module.name
        for package in RECORD_PACKAGES
        for module in walk_packages(import_module(package).__path__, f"{package}.")
    )
    modules = chain(USUAL_MODULES, others)
    while kind not in Record.kinds and (name := next(modules, None)):
        import_module(name)
    return Record.kinds[kind]
