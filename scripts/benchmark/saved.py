"""A saved model on every shape, on one row and on many: a fitted peer's time over ours."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np

import parens
from scripts.benchmark.contests import ADAMENN, CONTESTS, N_MEMBERS, Contest, relevance_step
from scripts.benchmark.problems import Problem
from scripts.benchmark.shapes import Shape, print_matrices
from scripts.benchmark.timing import seconds
from scripts.peers.peer import Peer

TITLES = ("one row", "many rows", "ours on one row, ms", "ours on a million rows at that rate, s")
SECONDS_OF_ROWS, LEAST_LONE_ROWS, MOST_LONE_ROWS = 0.4, 5, 100


def run(options: Namespace) -> None:
    with TemporaryDirectory() as folder:
        print_matrices(TITLES, CONTESTS, partial(_cell, Path(folder) / "model.h5"), options)


def _cell(path: Path, method: str, shape: Shape) -> tuple[float, ...]:
    contest, problem = CONTESTS[method], shape.with_new_rows
    fitted = contest.fit(problem)
    fitted.save(path)
    ours = _per_row(partial(partial, parens.load(path).predict), problem.queries)
    n_members = N_MEMBERS
    if method.startswith("boosted"):
        # Once fitted, boosting is bagging with weighted votes and only the rounds that were kept.
        contest = CONTESTS[method.replace("boosted", "bagged")]
        n_members = max(1, N_MEMBERS - fitted.n_restarts_)
    peers = [fixed + n_members * member for fixed, member in _peers(contest, problem)]
    peer = np.min(peers, axis=0)
    if contest.borrows_relevance:
        step = partial(relevance_step, ADAMENN.fit(problem), afresh=False)
        peer += _per_row(step, problem.queries)
    return *(peer / ours), 1e3 * ours[0], 1e6 * ours[1]


@cache
def _peers(contest: Contest, problem: Problem) -> list[tuple[Any, Any]]:
    """For each peer, `_per_row` of what it does once, and of what it does for each member."""
    X, y, queries = problem.numeric

    def measure(peer: Peer) -> tuple[Any, Any]:
        def timed(n_members: int, budget: float) -> Any:
            ask = partial(partial, peer.fit(X, y, n_members))
            return _per_row(ask, queries, budget, peer.clock)

        budget = SECONDS_OF_ROWS / min(2, len(contest.peers))
        if peer.loop is None:
            return timed(1, budget), 0
        fixed, two = timed(0, 0.02), timed(2, budget)
        if (two < 2 * fixed).any():  # two members would be lost in the noise of the rest
            return fixed, (timed(N_MEMBERS, budget) - fixed) / N_MEMBERS
        return fixed, (two - fixed) / 2

    return list(contest.each_peer(measure, problem).values())


def _per_row(
    work_for: Callable[[Any], Callable[[], object]],
    queries: Any,
    budget: float = SECONDS_OF_ROWS,
    clock: Callable[[], float] = process_time,
) -> Any:
    """Seconds for a row alone, and for each further row of as many as take about `budget`."""
    work_for(queries[:1])()  # the first question may build what later ones use
    # Each row is asked once, so that neither side answers from what it kept for that row.
    lone: list[float] = []
    while len(lone) < LEAST_LONE_ROWS or (sum(lone) < budget / 4 and len(lone) < MOST_LONE_ROWS):
        lone.append(seconds(work_for(queries[-len(lone) - 2 :][:1]), 0, clock))
    alone = spent = float(np.median(lone))
    n_rows = 1
    while n_rows < len(queries) and (spent < max(budget / 2, 3 * alone) or n_rows < 32):
        growth = np.clip(budget / max(spent, 1e-6), 2, 30)
        n_rows = min(len(queries), int(n_rows * growth))
        last = n_rows == len(queries)
        spent = seconds(work_for(queries[:n_rows]), budget / 4 * last, clock)
    return np.array([alone, (spent - alone) / (n_rows - 1)])
