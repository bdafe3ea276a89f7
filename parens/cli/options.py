"""The options that commands share."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from parens.data.errors import InputError
from parens.data.reading.options import ReadOptions
from parens.learners.base import Learner
from parens.learners.registry import LEARNERS, learner_options, make_learner


def add_reading_options(parser: ArgumentParser, without: Collection[str] = ()) -> None:
    group = parser.add_argument_group("reading the data (columns are names, or positions from 1)")
    for item in fields(ReadOptions):
        if item.name in without:
            continue
        how: dict[str, Any] = {"type": item.metadata["parse"]}
        if item.metadata["parse"] is bool:
            how = {"action": "store_true", "default": None}
        elif item.default == ():
            how = {"action": "extend", "type": comma_separated, "metavar": "LIST"}
        flag = f"--{item.metadata['flag'].lstrip('-')}"
        group.add_argument(flag, dest=item.name, help=item.metadata["help"], **how)


def reading_options(arguments: Namespace) -> ReadOptions:
    given = {item.name: getattr(arguments, item.name, None) for item in fields(ReadOptions)}
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})


def add_learner_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the learner")
    group.add_argument("--learner", choices=LEARNERS, default="kde", help="default: kde")
    takers = defaultdict(list)
    for name in LEARNERS:
        for flag in learner_options(name):
            takers[flag].append(name)
    for flag, names in takers.items():
        option = learner_options(names[0])[flag]
        default = "" if "default" in option.metadata["help"] else f" (default: {option.default})"
        meaning = f"{', '.join(names)}: {option.metadata['help']}{default}"
        group.add_argument(f"--{flag}", dest=f"learner:{flag}", metavar="VALUE", help=meaning)


def chosen_learner(arguments: Namespace) -> Learner:
    given = {
        name.removeprefix("learner:"): value
        for name, value in vars(arguments).items()
        if name.startswith("learner:") and value is not None
    }
    return make_learner(arguments.learner, given)


def add_split_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("evaluation")
    add = group.add_argument
    add("--folds", type=folds, metavar="N|loo", help="stratified folds; 0 for none (default: 10)")
    add("--repeats", type=int, metavar="N", help="default: 10 with folds, otherwise 1")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    return group


def add_job_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("running and output")
    add = group.add_argument
    add("--out", type=Path, metavar="RESULTS.h5", help="save the results, and resume from there")
    add("--overwrite", action="store_true", help="start afresh, replacing whatever --out holds")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    add("--jobs", type=int, default=1, metavar="N", help="local cores, without MPI; -1 for all")
    return group


def add_comparison_options(parser: ArgumentParser, diversity: bool = True) -> tuple[Any, Any]:
    """Those of `bag`, `boost`, `subspace` and `blend`. Returns the evaluation and output groups."""
    parser.add_argument(
        "data", nargs="?", type=Path, metavar="DATA", help="a table (default: a bundled data set)"
    )
    evaluation = add_split_options(parser)
    add = evaluation.add_argument
    add("--test", type=Path, metavar="FILE", help="score on this table, in place of folds")
    add("--select", choices=("forward", "relief"), help="select features inside each fold")
    if diversity:
        add("--diversity", action="store_true", help="measure how the members differ")
    output = add_job_options(parser)
    add = output.add_argument
    add(
        "--save", type=Path, metavar="MODEL.h5", help="fit the last method to all rows, and save it"
    )
    add("--predictions", type=Path, metavar="FILE.csv", help="each row's held-out predictions")
    add("--details", action="store_true", help="add confusion matrices and per-class errors")
    add_reading_options(parser)
    parser.set_defaults(diversity=False, weights=None)
    return evaluation, output


def comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def folds(text: str) -> int | str:
    return "loo" if text.lower() == "loo" else int(text)


def require_distinct(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    """No output may take the place of an input or of another output."""
    taken = [path.resolve() for path in inputs if path]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(
                f"Writing {path} would replace a file that this command uses. Give another name."
            )
        taken.append(path.resolve())
