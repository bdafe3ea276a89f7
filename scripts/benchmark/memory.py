"""The peak memory of every family on a million rows, under the cap. Two jobs run at a time."""

import re
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.large import Job, measure
from scripts.benchmark.timing import print_header, print_row, with_peak

N_QUERIES = 1000
FEWER_QUERIES = {"weighted subspaces": 200}
ONE_ROUND = ("boosted kde", "boosted knn", "boosted knn-density")  # each searches for every row
ON_TWO_RANKS = "bagged knn"


def run(options: Namespace) -> None:
    # The adaptive pilot compares all pairs of a class's rows, which takes far longer than LIMIT.
    methods = [name for name in CONTESTS if re.search(options.only, name) and "akde" not in name]
    jobs = {method: _job(method, options.rows) for method in methods}
    print_header(f"{options.rows:,} rows", "peak MB", "cap MB", "seconds", "")
    caps = {}
    for method, outcome in zip(jobs, measure(list(jobs.values()), 2), strict=True):
        print_row(method, outcome.peak_mb, outcome.cap_mb, outcome.seconds, outcome.note)
        caps[method] = outcome.cap_mb
    if ON_TWO_RANKS in jobs:
        spent, peak = _command(jobs[ON_TWO_RANKS], caps[ON_TWO_RANKS])
        print_row(f"{ON_TWO_RANKS}, the command on 2 ranks", peak, caps[ON_TWO_RANKS], spent, "")


def _job(method: str, n_rows: int) -> Job:
    n_queries, n_members = FEWER_QUERIES.get(method, N_QUERIES), 1 if method in ONE_ROUND else None
    return Job(
        method, n_rows, n_queries, n_members=n_members, questions=("predict", "predict_proba")
    )


def _command(job: Job, cap_mb: float) -> tuple[float, float]:
    X, y = job.table(job.n_rows + job.n_queries)
    frame = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y)
    with TemporaryDirectory() as folder:
        train, test = Path(folder) / "train.csv", Path(folder) / "test.csv"
        frame[: job.n_rows].to_csv(train, index=False)
        frame[job.n_rows :].to_csv(test, index=False)
        argv = [*CONTESTS[job.method].command.split(), train, "--test", test]
        return with_peak(*argv, n_ranks=2, cap_mb=cap_mb)
