"""What shared work saves, and what mixed columns and checkpoints cost."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from cProfile import Profile
from dataclasses import replace
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from parens.cli import main
from parens.data.reading import ReadOptions, read_table
from parens.data.streams import Stream
from parens.data.table import Table
from parens.ensembles.bagging import Single
from parens.ensembles.model import fit_model
from parens.ensembles.selection import Selected
from parens.ensembles.subspace import Subspace
from parens.experiments.evaluation import evaluate
from parens.experiments.splits import cross_validation
from parens.experiments.trial import Trial
from parens.learners.registry import make_learner
from parens.parallel.tasks import Pool
from scripts.benchmark.contests import CONTESTS, half_subspace, relevance_seconds
from scripts.benchmark.problems import Problem, clusters, find, from_file, split
from scripts.benchmark.timing import print_header, print_row, seconds
from scripts.peers.neighbours import forward_selected
from scripts.peers.peer import Peer

Rows = Iterator[tuple[str, float, float]]


def run(options: Namespace) -> None:
    print_header("A against B", "A, seconds", "B, seconds", "A / B")
    for part in (weight, grid, selection, mixed, checkpoints):
        if re.search(options.only, part.__name__):
            for name, first, second in part(options.data):
                print_row(name, f"{first:.3g}", f"{second:.3g}", first / second)


def weight(folders: list[Path]) -> Rows:
    """A model that is asked again has the training rows' relevance already."""
    for name in ("sonar", "vehicle", "satellite"):
        problem = from_file(name, folders)
        models = [half_subspace(each, problem.X.shape[1]) for each in ("weight", "random")]
        asks = [partial(m.fit(problem.X, problem.y).predict, problem.queries) for m in models]
        weighted, random = (seconds(ask, 2.0) for ask in asks)
        yield f"{name}: Weight with its relevance known, against Random", weighted, random
        yield f"{name}: the relevance step, against Random", relevance_seconds(problem), random


def grid(folders: list[Path]) -> Rows:
    table = read_table(find("sonar", folders), ReadOptions()).table

    def leave_one_out(method: Subspace) -> float:
        trial = Trial("sonar", table, cross_validation(table, "loo"), {"it": method})
        return seconds(lambda: evaluate([trial], Pool()), 0.01)

    whole = Subspace(n_features=tuple(range(1, 61)), n_neighbors=(1, 2, 3, 4, 5), grid=True)
    sample = [(3 + 6 * index, 1 + index % 5) for index in range(10)]
    cells = [replace(whole, n_features=(p,), n_neighbors=(k,), grid=False) for p, k in sample]
    one_by_one = 300 * float(np.mean([leave_one_out(cell) for cell in cells]))
    name = "sonar's 300 cells one by one (timed on 10), against one pass"
    yield name, one_by_one, leave_one_out(replace(whole, choose=False))
    yield (
        "the same, against a pass that also chooses a cell in each fold",
        one_by_one,
        leave_one_out(whole),
    )


def selection(folders: list[Path]) -> Rows:
    method = Selected(Single(make_learner("knn", {})), "forward")

    theirs = Peer(forward_selected, standardise="f8").fit_predict

    def ours(X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> None:
        fit_model(method, Table.of_numbers(X, y), Stream(0)).predict(queries)

    for name in ("sonar", "vehicle", "wdbc"):
        numeric = from_file(name, folders).numeric
        times = (seconds(partial(select, *numeric)) for select in (theirs, ours))
        yield f"{name}: `SequentialFeatureSelector`, against `--select forward`", *times


def mixed(folders: list[Path]) -> Rows:
    """Eight continuous columns and three of four levels, with gaps, against 20 continuous ones."""
    wide, y = clusters(6000, 20, 3)
    frame = wide.iloc[:, :11].mask(np.random.default_rng(0).random((len(y), 11)) < 0.1)
    for name in frame.columns[8:]:
        frame[name] = pd.qcut(frame[name], 4, list("abcd")).cat.as_unordered()
    gappy = split(frame, y)
    problems = gappy, Problem(*gappy.numeric, gappy.numeric), split(wide, y)
    bagged = [f"bagged {learner}" for learner in ("kde", "akde", "gm", "knn")]
    for name in (*bagged, "boosted kde", "boosted gm", "random subspaces"):
        ours, encoded, other = (CONTESTS[name].ours(problem) for problem in problems)
        yield f"{name}: mixed with gaps, against itself encoded and filled", ours, encoded
        yield f"{name}: mixed with gaps, against 20 continuous columns", ours, other


def checkpoints(folders: list[Path]) -> Rows:
    with TemporaryDirectory() as folder, Profile() as profile:
        job = ["bag", str(find("letter", folders)), "--repeats", "4", "--out", f"{folder}/out.h5"]
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            main.run(job, Pool())
    spent = {
        (Path(entry.code.co_filename).stem, entry.code.co_name): entry.totaltime
        for entry in profile.getstats()
        if not isinstance(entry.code, str)
    }
    yield (
        "letter: saving checkpoints, against the whole job",
        spent["resuming", "save"],
        spent["main", "run"],
    )
