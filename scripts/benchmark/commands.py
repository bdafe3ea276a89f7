"""Every command on every shape by the wall clock, alone and under MPI: a script's time over ours.

The script's start-up is run. Its fits are timed on one split, and scaled to the command's splits.
"""

from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.benchmark.contests import CONTESTS, Contest, relevance_seconds
from scripts.benchmark.problems import Problem
from scripts.benchmark.shapes import Shape, print_matrices
from scripts.benchmark.timing import python, wall
from scripts.peers import script

TITLES = ("the command", "`mpirun -n 2`", "splits", "ours alone, s", "ours on 2 ranks, s")
SECONDS_OF_FITS = 1.2  # with start-up, a command then takes up to about 2
LONG_SPLIT = 0.2  # seconds, from which one split stands in for ten folds


def run(options: Namespace) -> None:
    methods = [name for name, contest in CONTESTS.items() if contest.command]
    with TemporaryDirectory() as folder:
        print_matrices(TITLES, methods, partial(_cell, Path(folder)), options)


def _cell(folder: Path, method: str, shape: Shape) -> tuple[object, ...]:
    contest, problem = CONTESTS[method], shape.problem
    one_split = sum(_our_split(each, problem) for each in (*contest.beside, contest))
    n_repeats = min(10, int(SECONDS_OF_FITS / (10 * one_split))) or int(one_split < LONG_SPLIT)
    n_splits = 10 * n_repeats or 1
    whole, train, test = _files(folder, shape)
    job = contest.command.format(half=problem.X.shape[1] // 2).split()
    job += [whole, "--repeats", n_repeats] if n_repeats else [train, "--test", test]
    job += ["--no-oob"] * (job[0] == "bag")
    alone, shared = wall(*job), wall(*job, n_ranks=2)
    scripts = [
        (_start_up(library, whole), n_splits * spent)
        for library, spent in _peer_split(contest, problem).items()
    ]
    on_one, on_two = (min(start + fits / n_cores for start, fits in scripts) for n_cores in (1, 2))
    return on_one / alone, on_two / shared, n_splits, alone, shared


def _peer_split(contest: Contest, problem: Problem) -> dict[str, float]:
    """Each library's seconds for all that the command fits on one split."""
    others = [_by_library(each, problem) for each in contest.beside]
    # ADAMENN and Weight sampling share one relevance step.
    borrows = any(each.borrows_relevance for each in contest.beside)
    borrowed = relevance_seconds(problem) if borrows else 0
    return {
        library: spent + borrowed + sum(each.get(library, min(each.values())) for each in others)
        for library, spent in _by_library(contest, problem).items()
    }


@cache
def _our_split(contest: Contest, problem: Problem) -> float:
    """A guess, through the estimator, that sets the number of splits."""
    return contest.ours(problem, budget=0.15)


@cache
def _by_library(contest: Contest, problem: Problem) -> dict[str, float]:
    return contest.by_library(problem, 0.25)


@cache
def _start_up(library: str, table: Path) -> float:
    return python("-P", script.__file__, library, table)[0]


@cache
def _files(folder: Path, shape: Shape) -> list[Path]:
    """The whole table, and the two sides of its one split."""
    cut = len(shape.problem.y)
    parts = {"whole": slice(shape.n_rows), "train": slice(cut), "test": slice(cut, shape.n_rows)}
    return [shape.write(rows, folder / f"{shape.name} {part}.csv") for part, rows in parts.items()]
