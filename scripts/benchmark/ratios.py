"""The fastest peer's time divided by ours, on real tables."""

import re
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from parens.data.generators import GENERATORS
from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.problems import Problem, from_file, split
from scripts.benchmark.timing import print_header, print_row

SMALL = ("sonar", "diabetes", "vehicle", "wdbc", "vowel", "movement_libras", "two_class_dat")
LARGE = ("satellite", "letter", "penbased", "magic", "waveform")
METHODS = (
    *("bagged kde", "bagged akde", "bagged gm", "bagged knn"),
    *("boosted kde", "boosted gm", "boosted knn"),
    *("random subspaces", "blend"),
)


def run(options: Namespace) -> None:
    problems = [[_problem(name, options.data) for name in names] for names in (SMALL, LARGE)]
    print_header("", *SMALL, "small", *LARGE, "large")
    for name in filter(re.compile(options.only).search, METHODS):
        contest, cells = CONTESTS[name], []
        for group in problems:
            ratios = [contest.fastest_peer(each) / contest.ours(each) for each in group]
            cells += [*ratios, float(np.exp(np.mean(np.log(ratios))))]
        print_row(name, *cells)


def _problem(name: str, folders: list[Path]) -> Problem:
    if name not in GENERATORS:
        return from_file(name, folders)
    table = GENERATORS[name].sample(10_000, np.random.default_rng(0))
    return split(pd.DataFrame(table.X), table.y, name)
