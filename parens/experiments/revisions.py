"""The saved work of release 0.1.0 that cannot be carried on, as its method has been corrected."""

from collections.abc import Iterable

import numpy as np

from parens.data.repeats import distinct_rows
from parens.data.table import Table
from parens.ensembles.adamenn import Adamenn
from parens.ensembles.base import LearnerMethod
from parens.ensembles.blend import Blend
from parens.ensembles.selection import Selected
from parens.ensembles.subspace import Subspace
from parens.experiments.study.search import Search
from parens.learners.neighbours import NearestNeighbours


def would_answer_otherwise(table: Table, methods: Iterable[object]) -> bool:
    """Whether 0.1.0 may have given other answers than these methods, or searches, do now."""
    has_repeats = len(distinct_rows(table.X, np.arange(table.n_rows))[0]) < table.n_rows
    return any(_was_corrected(method, has_repeats) for method in methods)


def _was_corrected(method: object, has_repeats: bool) -> bool:
    match method:
        case Search(candidates):  # it fixes the settings that a candidate would choose
            return any(_was_corrected(c, has_repeats and isinstance(c, Blend)) for c in candidates)
        case Selected(LearnerMethod(learner), "forward"):
            return not isinstance(learner, NearestNeighbours)
        case Selected(inner):  # rows may agree in the selected columns
            return _was_corrected(inner, True)
        case Subspace(choose=True):
            return has_repeats and not len(method.n_features) == len(method.ks) == 1
        case Adamenn(choose=True):
            return has_repeats and len(method.ks) > 1
    return has_repeats and isinstance(method, Blend)
