"""Every method on every shape through the estimators: the peer's time over ours, fit included."""

from argparse import Namespace

from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.shapes import Shape, print_matrices

TITLES = ("`predict`", "`predict_proba`", "ours with `predict`, ms")


def run(options: Namespace) -> None:
    print_matrices(TITLES, CONTESTS, _cell, options)


def _cell(method: str, shape: Shape) -> tuple[float, ...]:
    contest = CONTESTS[method]
    peer = contest.fastest_peer(shape.problem, 0.5)
    labels, shares = (
        contest.ours(shape.problem, each, 0.2) for each in ("predict", "predict_proba")
    )
    return peer / labels, peer / shares, 1e3 * labels
