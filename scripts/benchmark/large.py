"""Jobs on many rows of clustered data in 8 columns, each in a new process and under a cap.

The cap is 300 MB, three times the table, and the size of the model's file.
"""

import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import inf, nan
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, NoReturn

import numpy as np

from parens.data.record import Array
from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.peak import MB, impose, peak_mb
from scripts.benchmark.problems import clusters
from scripts.benchmark.shapes import LABEL_NOISE
from scripts.benchmark.timing import seconds

N_FEATURES, N_CLASSES = 8, 4
LIMIT = 600  # seconds
UNCAPPED = "It failed under the cap, and was run again without."


@dataclass(frozen=True)
class Job:
    method: str
    n_rows: int
    n_queries: int
    overlapping: bool = False
    n_members: int | None = None
    questions: tuple[str, ...] = ("predict",)

    def table(self, n_rows: int) -> tuple[Array, Array]:
        """100 clusters: separate, or so close that they overlap and with some labels wrong."""
        frame, y = clusters(n_rows, N_FEATURES, N_CLASSES, 1.5 if self.overlapping else 4.0, 25)
        if self.overlapping:
            noisy = y[:: round(1 / LABEL_NOISE)]
            noisy[:] = np.random.default_rng(0).integers(N_CLASSES, size=len(noisy))
        return frame.to_numpy(), y

    def estimator(self) -> Any:
        estimator = CONTESTS[self.method].make(N_FEATURES)
        return estimator.set_params(n_estimators=self.n_members) if self.n_members else estimator


class Outcome(NamedTuple):
    seconds: float  # NaN if the job was stopped
    peak_mb: float
    cap_mb: float
    note: str


def measure(jobs: list[Job], n_at_once: int = 1) -> Iterator[Outcome]:
    sizes = list(map(_foretold_mb, jobs))
    with ProcessPoolExecutor(n_at_once, get_context("spawn"), max_tasks_per_child=1) as processes:
        yield from processes.map(_capped, jobs, sizes)


def _foretold_mb(job: Job) -> float:
    """The cap must stand before the model does, so two small models give the line of its size."""
    small, twice = (_stored_mb(job.estimator().fit(*job.table(n))) for n in (1000, 2000))
    return small + max(0, twice - small) * (job.n_rows / 1000 - 1)


def _stored_mb(estimator: Any) -> float:
    with TemporaryDirectory() as folder:
        estimator.save(path := Path(folder) / "model.h5")
        return path.stat().st_size / MB


def _capped(job: Job, foretold_mb: float) -> Outcome:
    (X, y), estimator = job.table(job.n_rows + job.n_queries), job.estimator()
    allowed = 300 + 3 * (X.nbytes + y.nbytes) / MB
    estimator.fit(X[:500], y[:500]).predict(X[:500])  # loads the libraries
    signal.signal(signal.SIGALRM, _stop)
    signal.alarm(LIMIT)
    note = ""
    try:
        try:
            impose(allowed + foretold_mb)
            spent = _time(job, estimator, X, y)
        except MemoryError:
            note = UNCAPPED
        impose(inf)
        if note:
            spent = _time(job, estimator, X, y)
    except TimeoutError:
        return Outcome(nan, peak_mb(), allowed + foretold_mb, f"{note} Stopped after {LIMIT} s.")
    signal.alarm(0)
    return Outcome(spent, peak_mb(), allowed + _stored_mb(estimator), note)


def _time(job: Job, estimator: Any, X: Array, y: Array) -> float:
    asked = X[job.n_rows :]
    fitting, asking = [], []
    while sum(fitting + asking) < 1:  # a quick job is repeated, each time on a new model
        fitting.append(seconds(lambda: estimator.fit(X[: job.n_rows], y[: job.n_rows]), 0))
        asking.append(seconds(lambda: [getattr(estimator, q)(asked) for q in job.questions], 0))
    return min(fitting) + min(asking)


def _stop(*_: object) -> NoReturn:
    raise TimeoutError
