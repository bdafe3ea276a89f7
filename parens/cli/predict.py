"""Classify new rows with a saved model. Columns are matched by name, and others are ignored."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from parens.cli import options
from parens.cli.console import note
from parens.cli.loading import load_queries
from parens.cli.row_files import write_file
from parens.cli.watching import WatchedPool, stop_if_signalled
from parens.data.errors import InputError
from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.writing import write_csv
from parens.parallel.tasks import Pool
from parens.storage.atomic import require_writable
from parens.storage.models import load_model

PROBABILITIES_AT_ONCE = 2**22
TRAINING_ONLY = (
    "keep",
    "nominal",
    "ordinal",
    "groups",
    "priors",
    "complete_rows",
    "codes_as_numbers",
)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.h5", help="a model written by --save")
    add("data", type=Path, metavar="DATA", help="the rows to classify")
    add("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--jobs", type=int, default=1, metavar="N", help="local cores, without MPI; -1 for all")
    options.add_reading_options(parser, without=TRAINING_ONLY)


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    options.require_distinct([arguments.model, arguments.data], [arguments.out])
    if arguments.out:
        require_writable(arguments.out)
    try:
        model = load_model(arguments.model).model
    except InputError as error:
        raise InputError(f"{error} The model comes first, then the data.") from None
    classes = np.array(model.schema.classes, object)
    queries = load_queries(arguments.data, model.schema, options.reading_options(arguments))
    first = list(islice(queries, 1))  # a missing column is refused before anything is written

    def answers(pool: Pool) -> Iterator[list[Array]]:
        for X in chain(first, queries):
            for rows in blocks(len(X), PROBABILITIES_AT_ONCE // len(classes)):
                stop_if_signalled()
                probabilities = model.probabilities(X[rows], pool)
                yield [classes[probabilities.argmax(axis=1)], probabilities]

    def work(pool: Pool) -> None:
        header = ["prediction", *(f"p_{label}" for label in classes)]
        if arguments.out:
            n_rows = write_file(arguments.out, header, answers(WatchedPool(pool)))
            note(f"Wrote {n_rows} predictions to {arguments.out}.")
        else:
            write_csv(sys.stdout, header, answers(WatchedPool(pool)))

    return work
