"""Estimate the error of a classifier and of its boosted ensemble, and whether they differ."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from parens.cli import options
from parens.ensembles.bagging import Single
from parens.ensembles.boosting import ALGORITHMS, Boosting
from parens.parallel.tasks import Pool


def add_options(parser: ArgumentParser) -> None:
    options.add_learner_options(parser)
    add = parser.add_argument_group("the ensemble").add_argument
    add("--members", type=int, default=50, metavar="N", help="rounds (default: 50)")
    add("--algorithm", choices=ALGORITHMS, default="adaboost", help="default: adaboost")
    add("--reweight", action="store_true", help="fit to the weights, not to a sample drawn by them")
    options.add_comparison_options(parser)


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    from parens.cli.comparison import Comparison

    learner = options.chosen_learner(arguments)
    boosting = Boosting(learner, arguments.members, arguments.algorithm, arguments.reweight)
    title = f"{arguments.learner}, {arguments.members} rounds of {arguments.algorithm}"
    methods = {"single": Single(learner), "boosted": boosting}
    return Comparison(arguments, title, methods).plan()
