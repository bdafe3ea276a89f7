"""A job on many rows of clustered data in 8 columns, in a process of its own and under a cap."""

import pickle
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from math import nan
from multiprocessing import get_context
from typing import Any, NamedTuple, NoReturn

import numpy as np

from parens.data.record import Array
from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.peak import MB, impose, peak_mb
from scripts.benchmark.problems import clusters
from scripts.benchmark.shapes import LABEL_NOISE
from scripts.benchmark.timing import seconds

N_FEATURES, N_CLASSES = 8, 4


class Outcome(NamedTuple):
    seconds: float  # NaN if the job was stopped
    peak_mb: float
    cap_mb: float
    note: str


@dataclass(frozen=True)
class Job:
    method: str
    n_rows: int
    n_queries: int
    limit: int  # seconds
    overlapping: bool = False
    n_members: int | None = None
    questions: tuple[str, ...] = ("predict",)

    def table(self) -> tuple[Array, Array]:
        """100 clusters: separate, or so close that they overlap and with some labels wrong."""
        apart = 1.5 if self.overlapping else 4.0
        frame, y = clusters(self.n_rows + self.n_queries, N_FEATURES, N_CLASSES, apart, 25)
        if self.overlapping:
            n_noisy = len(y[:: round(1 / LABEL_NOISE)])
            y[:: round(1 / LABEL_NOISE)] = np.random.default_rng(0).integers(
                N_CLASSES, size=n_noisy
            )
        return frame.to_numpy(), y

    def measure(self) -> Outcome:
        """The cap is 300 MB, three times the table, and the stored model."""
        (X, y), n_rows = self.table(), self.n_rows
        estimator = CONTESTS[self.method].make(N_FEATURES)
        if self.n_members:
            estimator.set_params(n_estimators=self.n_members)
        allowed = 300 + 3 * (X.nbytes + y.nbytes) / MB
        # The cap must stand before the model does, so two small models foretell its size.
        small, twice = (stored_mb(estimator.fit(X[:n], y[:n])) for n in (1000, 2000))
        cap = allowed + small + (twice - small) * (n_rows / 1000 - 1)
        impose(cap)

        def work() -> None:
            estimator.fit(X[:n_rows], y[:n_rows])
            for question in self.questions:
                getattr(estimator, question)(X[n_rows:])

        spent, note = _within(self.limit, work)
        peak = peak_mb()
        with suppress(AttributeError):  # a stopped fit leaves no model
            cap = allowed + stored_mb(estimator)
        return Outcome(spent, peak, cap, note)


def new_processes(n_at_once: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(n_at_once, get_context("spawn"), max_tasks_per_child=1)


def stored_mb(estimator: Any) -> float:
    """The size of the model's fields, which are what a file holds. Caches do not count."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(estimator.model_, 5, buffer_callback=arrays.append)
    return (len(rest) + sum(array.raw().nbytes for array in arrays)) / MB


def _within(limit: int, work: Callable[[], None]) -> tuple[float, str]:
    def stop(*_: object) -> NoReturn:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(limit)
    try:
        return seconds(work, 1.0), ""
    except TimeoutError:
        return nan, f"stopped after {limit} s"
    except MemoryError:
        return nan, "out of memory under the cap"
    finally:
        signal.alarm(0)
