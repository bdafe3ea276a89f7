"""The peak memory of every family on a million rows, under the cap. Two jobs run at a time."""

import re
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.large import UNCAPPED, Job, Outcome, measure
from scripts.benchmark.timing import print_header, print_row, with_peak

N_QUERIES = 1000
FEWER_QUERIES = {"weighted subspaces": 200}
ONE_ROUND = ("boosted kde", "boosted knn", "boosted knn-density")  # each searches for every row
ON_TWO_RANKS = "bagged knn"


def run(options: Namespace) -> None:
    # The adaptive pilot compares all pairs of a class's rows, which takes far longer than LIMIT.
    methods = [name for name in CONTESTS if re.search(options.only, name) and "akde" not in name]
    jobs = {method: _job(method, options.rows) for method in methods}
    print_header(f"{options.rows:,} rows", "seconds", "peak MB", "cap MB", "")
    outcomes = {}
    for method, outcome in zip(jobs, measure(list(jobs.values()), 2), strict=True):
        print_row(method, *outcome)
        outcomes[method] = outcome
    if ON_TWO_RANKS in jobs:
        outcome = _command(jobs[ON_TWO_RANKS], outcomes[ON_TWO_RANKS].cap_mb)
        print_row(f"{ON_TWO_RANKS}, the command on 2 ranks", *outcome)


def _job(method: str, n_rows: int) -> Job:
    n_queries, n_members = FEWER_QUERIES.get(method, N_QUERIES), 1 if method in ONE_ROUND else None
    return Job(
        method, n_rows, n_queries, n_members=n_members, questions=("predict", "predict_proba")
    )


def _command(job: Job, cap_mb: float) -> Outcome:
    X, y = job.table(job.n_rows + job.n_queries)
    frame = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y)
    with TemporaryDirectory() as folder:
        train, test = Path(folder) / "train.csv", Path(folder) / "test.csv"
        frame[: job.n_rows].to_csv(train, index=False)
        frame[job.n_rows :].to_csv(test, index=False)
        argv = [*CONTESTS[job.method].command.split(), train, "--test", test]
        try:
            return Outcome(*with_peak(*argv, n_ranks=2, cap_mb=cap_mb), cap_mb, "")
        except RuntimeError:
            return Outcome(*with_peak(*argv, n_ranks=2), cap_mb, UNCAPPED)
