"""Split the error of a classifier, and of its bagged and boosted ensembles, into noise, bias and
variance, as Breiman, Kohavi and Wolpert, and Domingos define them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace

from parens.cli import options, study
from parens.data.errors import InputError
from parens.data.generators import GENERATORS
from parens.ensembles.bagging import Bagging, Single
from parens.ensembles.boosting import ALGORITHMS, Boosting
from parens.experiments.bias_variance import TEST_ROWS, TRAINING_ROWS, TRAINING_SETS
from parens.experiments.study.design import Study
from parens.experiments.study.file import Checked
from parens.experiments.study.layout import plain_layout
from parens.experiments.study.sources import Sources
from parens.parallel.tasks import Pool


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help=f"a table (default: a bundled data set), or one of {', '.join(GENERATORS)}",
    )
    options.add_learner_options(parser)
    add = parser.add_argument_group("the ensembles").add_argument
    add("--members", type=int, default=50, metavar="N", help="default: 50")
    add("--algorithm", choices=ALGORITHMS, default="adaboost", help="default: adaboost")
    add = parser.add_argument_group("evaluation").add_argument
    add("--repeats", type=int, metavar="N", help=f"training sets (default: {TRAINING_SETS})")
    add("--training-rows", type=int, metavar="N", help=f"simulated (default: {TRAINING_ROWS})")
    add("--test-rows", type=int, metavar="N", help=f"simulated (default: {TEST_ROWS})")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    study.add_output_options(parser)


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    from parens.storage.tables import READERS

    learner = options.chosen_learner(arguments)
    methods = {
        "single": Single(learner),
        "bagged": Bagging(learner, arguments.members),
        "boosted": Boosting(learner, arguments.members, arguments.algorithm),
    }
    settings = study.given(arguments, "repeats", "seed", "training-rows", "test-rows")
    if arguments.data in GENERATORS:
        name, origin = arguments.data, {"generator": arguments.data}
    elif "training-rows" in settings or "test-rows" in settings:
        raise InputError(
            "--training-rows and --test-rows size simulated data. With a table, leave them out."
        )
    else:
        [(name, origin)] = study.data_section([arguments.data] if arguments.data else []).items()
    sources = Sources(readers=READERS, decomposed=True)
    subject, reading = sources.subject(name, origin | settings)
    title = f"Bias and variance of {arguments.learner} on {name}, with {arguments.members} members"
    tables = [plain_layout(arguments.learner, [name], list(methods))]
    design = Study(title, [replace(subject, methods=methods)], tables, bias_variance=True)
    return study.planned(arguments, Checked(design, [reading], sources.paths(name, origin)))
