"""Estimate the error of a classifier and of its bagged ensemble, and whether they differ."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from functools import partial

from parens.cli import options
from parens.data.errors import InputError
from parens.data.streams import fit_stream
from parens.ensembles.bagging import Bagging, Single
from parens.ensembles.voting import VOTES
from parens.parallel.tasks import Pool


def add_options(parser: ArgumentParser) -> None:
    options.add_learner_options(parser)
    add = parser.add_argument_group("the ensemble").add_argument
    add("--members", type=int, default=50, metavar="N", help="default: 50")
    add("--vote", choices=VOTES, default="simple", help="default: simple")
    evaluation, _ = options.add_comparison_options(parser)
    evaluation.add_argument(
        "--oob",
        action=BooleanOptionalAction,
        help="the out-of-bag error, and the single classifier's resubstitution, bootstrap, .632 "
        "and .632+ errors (default: with repeated folds)",
    )


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    from parens.cli.comparison import Comparison

    learner = options.chosen_learner(arguments)
    bagging = Bagging(learner, arguments.members, arguments.vote)
    leak = _what_would_leak(arguments, bagging)
    if arguments.oob and leak:
        raise InputError(f"--oob would be too hopeful, as {leak}. Leave it out, and use the folds.")
    title = f"{arguments.learner}, {arguments.members} bagged members"
    job = Comparison(arguments, title, {"single": Single(learner), "bagged": bagging})
    splits = job.trial.splits
    # It costs about one more repeat, which is little only beside several.
    by_default = splits.kind == "folds" and splits.n_repeats > 1 and not leak
    if not (by_default if arguments.oob is None else arguments.oob):
        return job.plan(oob=False)
    from parens.experiments.bootstrap import bootstrap_errors

    return job.plan(
        partial(bootstrap_errors, bagging, job.table, fit_stream(arguments.seed)), oob=True
    )


def _what_would_leak(arguments: Namespace, bagging: Bagging) -> str | None:
    if arguments.groups:
        return "a row's group is in the bag even when the row is not"
    if arguments.select or bagging.learner.tunes_itself:
        return "features or settings are chosen on all rows, in the bag or not"
    return None
