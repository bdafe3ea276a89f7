"""Ensembles of kernel-density, Gaussian-mixture and nearest-neighbour classifiers.

Names are imported on first use, so that a command can limit threads before NumPy loads.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_MODULES = {
    "KDEClassifier": "learners",
    "GaussianMixtureClassifier": "learners",
    "KNNClassifier": "learners",
    "KNNDensityClassifier": "learners",
    "HistogramClassifier": "learners",
    "BaggingClassifier": "resampling",
    "BoostingClassifier": "resampling",
    "AdamennClassifier": "subspaces",
    "SubspaceClassifier": "subspaces",
    "BlendClassifier": "blend",
    "load": "stored",
    "compare": "compare",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'parens' has no attribute {name!r}")
    return getattr(import_module(f"parens.estimators.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
