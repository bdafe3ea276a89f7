"""Compare many methods on many tables as one job, on the same folds.

Give a study file, the name of one that ships, or tables on which to compare the usual methods.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from parens.cli import options
from parens.cli.console import note, print_json
from parens.data import bundled
from parens.data.errors import InputError
from parens.data.reading import describe
from parens.experiments.study.file import SHIPPED, STANDARD, Checked, check_study, read_document
from parens.experiments.study.sources import READING
from parens.parallel.tasks import Pool
from parens.reporting.tabulation import FORMS


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="*", metavar="FILE.toml|NAME|DATA", help=f"names: {', '.join(SHIPPED)}")
    add(
        "--data", type=Path, metavar="DIR", help="where the study's tables are (default: beside it)"
    )
    add = options.add_split_options(parser).add_argument
    add("--test", type=Path, metavar="FILE", help="with one DATA, score on this table")
    add("--members", type=int, metavar="N", help="of every ensemble, for a quick look")
    parser.set_defaults(seed=None)  # so that a study file's own holds
    add_output_options(parser)


def add_output_options(parser: ArgumentParser) -> None:
    options.add_job_options(parser).add_argument(
        "--table", choices=FORMS, default="text", help="the form of the tables (default: text)"
    )
    options.add_reading_options(parser)


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    from parens.storage.tables import READERS

    named = [text for text in arguments.study if text in SHIPPED or text.endswith(".toml")]
    overrides = given(arguments, "folds", "repeats", "seed", "members")
    if named and len(arguments.study) > 1:
        raise InputError(f"{named[0]} names its own tables. Give their folder with --data.")
    if arguments.test and (named or len(arguments.study) != 1 or arguments.folds):
        raise InputError("--test goes with one DATA, in place of --folds. Leave one of them out.")
    folder: Path | None
    if named:
        source, path = named[0], SHIPPED.get(named[0], Path(named[0]))
        options.require_distinct([path], [arguments.out])
        document, folder = read_document(path), Path(source).parent
    else:
        source, data, folder = "", data_section(arguments.study), None
        document = read_document(STANDARD) | {"title": "The usual methods", "data": data}
        overrides |= {"test": str(arguments.test.resolve())} if arguments.test else {}
    checked = check_study(document, source, arguments.data or folder, overrides, READERS)
    return planned(arguments, checked)


def data_section(files: list[str]) -> dict[str, Any]:
    """Tables under their short names, if those differ; with none, the bundled one."""
    files = files or [str(bundled.PATH)]
    short = {Path(file).name: {"file": file} for file in files}
    return short if len(short) == len(files) else {file: {"file": file} for file in files}


def given(arguments: Namespace, *flags: str) -> dict[str, Any]:
    """Those of these flags, and of the reading options, that were given, as a study file's keys."""
    names = {flag: flag.replace("-", "_") for flag in flags}
    names |= {flag: item.name for flag, item in READING.items()}
    values: Mapping[str, Any] = {flag: getattr(arguments, name) for flag, name in names.items()}
    return {flag: value for flag, value in values.items() if value is not None}


def planned(arguments: Namespace, checked: Checked) -> Callable[[Pool], None]:
    from parens.cli.job import Job
    from parens.cli.loading import announce
    from parens.experiments.study.summary import summarise_study
    from parens.reporting.study import study_conclusions, study_text

    options.require_distinct([*checked.paths], [arguments.out])
    methods = [(each.trial.table, each.methods.values()) for each in checked.study.subjects]
    job = Job(arguments, checked.study.identity(), list(map(describe, checked.readings)), methods)

    def work(pool: Pool) -> None:
        if bundled.PATH in checked.paths:
            note(bundled.NOTE)
        announce(*checked.readings)
        results = job.run(checked.study.run, pool, [1] * checked.study.n_runs)
        if arguments.json:
            print_json(summarise_study(results) | {"conclusions": study_conclusions(results)})
        else:
            print(study_text(results, arguments.table))

    return work
