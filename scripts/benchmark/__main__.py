"""Time parens beside its peers, and print Markdown tables. Use a quiet machine."""

import argparse
import warnings
from compileall import compile_dir
from importlib import import_module
from pathlib import Path

import parens
from parens.parallel.threads import limit_threads

SUITES = (
    "ratios",
    "estimators",
    "commands",
    "saved",
    "millions",
    "growth",
    "memory",
    "interfaces",
    "sharing",
)

parser = argparse.ArgumentParser(prog="python -m scripts.benchmark", description=__doc__)
add = parser.add_argument
add("suite", choices=SUITES)
add(
    "--data",
    type=Path,
    nargs="+",
    default=[],
    metavar="DIR",
    help="folders that hold the tables, as made by fetch_data.py and public_tables.py",
)
add("--only", default="", metavar="REGEX", help="the rows to time")
add("--shapes", default="", metavar="REGEX", help="the columns of estimators, commands and saved")
add("--seed", type=int, default=2718, help="of the shapes' tables (default: %(default)s)")
add("--rows", type=int, default=10**6, help="in place of a million, for a trial run")
options = parser.parse_args()
limit_threads()
warnings.simplefilter("ignore", UserWarning)
compile_dir(Path(parens.__file__).parent, quiet=1)  # as installing does
import_module(f"scripts.benchmark.{options.suite}").run(options)
