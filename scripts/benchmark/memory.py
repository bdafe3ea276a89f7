"""The peak memory of every family on a million rows, under the cap. Two jobs run at a time."""

import re
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.large import Job, new_processes
from scripts.benchmark.timing import print_header, print_row, with_peak

N_QUERIES, LIMIT = 1000, 60
N_ROUNDS = 2  # each classifies all the training rows
ON_TWO_RANKS = "bagged knn"


def run(options: Namespace) -> None:
    # The adaptive pilot compares all pairs of a class's rows, which takes far longer than LIMIT.
    methods = [name for name in CONTESTS if re.search(options.only, name) and "akde" not in name]
    jobs = {method: _job(method, options.rows) for method in methods}
    print_header(f"{options.rows:,} rows", "peak MB", "cap MB", "seconds", "")
    caps = {}
    with new_processes(2) as processes:
        for method, outcome in zip(jobs, processes.map(Job.measure, jobs.values()), strict=True):
            print_row(method, outcome.peak_mb, outcome.cap_mb, outcome.seconds, outcome.note)
            caps[method] = outcome.cap_mb
    if ON_TWO_RANKS in jobs:
        spent, peak = _command(jobs[ON_TWO_RANKS], caps[ON_TWO_RANKS])
        print_row(f"{ON_TWO_RANKS}, the command on 2 ranks", peak, caps[ON_TWO_RANKS], spent, "")


def _job(method: str, n_rows: int) -> Job:
    n_members = N_ROUNDS if method.startswith("boosted") else None
    return Job(method, n_rows, N_QUERIES, LIMIT, False, n_members, ("predict", "predict_proba"))


def _command(job: Job, cap_mb: float) -> tuple[float, float]:
    X, y = job.table()
    frame = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y)
    with TemporaryDirectory() as folder:
        train, test = Path(folder) / "train.csv", Path(folder) / "test.csv"
        frame[: job.n_rows].to_csv(train, index=False)
        frame[job.n_rows :].to_csv(test, index=False)
        argv = [*CONTESTS[job.method].command.split(), train, "--test", test]
        return with_peak(*argv, n_ranks=2, cap_mb=cap_mb)
