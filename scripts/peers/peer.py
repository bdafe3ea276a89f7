"""A learner from one library, alone or in a loop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import process_time

import numpy as np

from parens.data.record import Array
from scripts.peers.loops import Fit, Loop, Predict, vote


@dataclass(frozen=True)
class Peer:
    """library : the module that a script must import for the learner.
    standardise : the float type to which the columns are standardised, once for all members.
    clock : the seconds that count as this peer's.
    """

    learner: Fit
    library: str = "numpy"
    standardise: str | None = None
    loop: Loop | None = None
    clock: Callable[[], float] = process_time

    def fit(self, X: Array, y: Array, n_members: int = 1) -> Predict:
        scaled = self._scaling(X)
        if self.loop is None:
            predict = self.learner(scaled(X), y)
        else:
            members = list(self.loop(self.learner, scaled(X), y, n_members, None))
            predict = partial(vote, members, y.max() + 1)
        return lambda queries: predict(scaled(queries))

    def fit_predict(self, X: Array, y: Array, queries: Array, n_members: int = 1) -> Array:
        """Quicker than `fit` and then a call, as each member is asked at once and not kept."""
        scaled = self._scaling(X)
        X, queries = scaled(X), scaled(queries)
        if self.loop is None:
            return self.learner(X, y)(queries)
        return vote(self.loop(self.learner, X, y, n_members, queries), y.max() + 1, queries)

    def _scaling(self, X: Array) -> Callable[[Array], Array]:
        if self.standardise is None:
            return np.asarray
        centre, sd = X.mean(axis=0), X.std(axis=0)
        sd[sd == 0] = 1
        return lambda rows: np.asarray((rows - centre) / sd, self.standardise)
