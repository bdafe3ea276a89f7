"""Show how a data file is read: its rows, classes, column types and gaps, and what is left out."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from parens.cli import options
from parens.cli.console import note, print_json
from parens.cli.loading import load
from parens.data.reading import describe
from parens.experiments.properties import MEASURES, properties
from parens.parallel.tasks import Pool
from parens.reporting.data import data_text, properties_text


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DATA", help="a table (default: a bundled data set)")
    add(
        "--properties", action="store_true", help="add normality, correlation and outliers by class"
    )
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    options.add_reading_options(parser)


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    reading = load(arguments.data, options.reading_options(arguments))

    def work(pool: Pool) -> None:
        note(*reading.notes)
        found: dict[str, Any] = {"data": describe(reading)}
        if arguments.properties:
            found["properties"] = properties(reading.table)
        if arguments.json:
            print_json(found)
            return
        print(data_text(found["data"]))
        if arguments.properties:
            print("", properties_text(found["properties"], MEASURES), sep="\n")

    return work
