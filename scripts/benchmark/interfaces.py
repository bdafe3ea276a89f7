"""Whole commands by the wall clock: start-up, two ranks against one, and reading."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from parens.data.reading import ReadOptions, read_table
from scripts.benchmark.problems import clusters, find
from scripts.benchmark.timing import print_header, print_row, seconds, wall

Row = tuple[str, float, str]


def run(options: Namespace) -> None:
    print_header("", "seconds", "beside")
    parts: list[Callable[[list[Path], Path], Iterator[Row]]] = [
        start_up,
        ranks,
        one_chain,
        reading,
    ]
    with TemporaryDirectory() as folder:
        for part in parts:
            if re.search(options.only, part.__name__):
                for name, spent, beside in part(options.data, Path(folder)):
                    print_row(name, f"{spent:.3g}", beside)


def start_up(folders: list[Path], scratch: Path) -> Iterator[Row]:
    yield "`parens bag --help`", wall("bag", "--help", tries=5), ""
    for name in ("bag", "boost", "subspace", "blend"):
        yield (
            f"`parens {name}` on the bundled data",
            wall(name, tries=2 if name == "bag" else 1),
            "",
        )


def ranks(folders: list[Path], scratch: Path) -> Iterator[Row]:
    letter = find("letter", folders)
    job = ["bag", letter, "--repeats", 8, "--no-oob"]
    alone = wall(*job)
    yield "bagged kde, letter, 8 x 10 folds", alone, ""
    for name, spent in [
        ("on 2 ranks", wall(*job, n_ranks=2)),
        ("with `--jobs 2`", wall(*job, "--jobs", 2)),
    ]:
        yield f"the same {name}", spent, f"{alone / spent:.2f} times as fast"


def one_chain(folders: list[Path], scratch: Path) -> Iterator[Row]:
    frame = pd.read_csv(find("letter", folders))
    frame[:18_000].to_csv(scratch / "train.csv", index=False)
    frame[18_000:].to_csv(scratch / "test.csv", index=False)
    chain = ["boost", scratch / "train.csv", "--test", scratch / "test.csv", "--members", 400]
    alone, shared = wall(*chain), wall(*chain, n_ranks=2)
    yield "one kde chain of 400 rounds, letter", alone, ""
    yield "the same on 2 ranks", shared, f"{alone / shared:.2f} times as fast"


def reading(folders: list[Path], scratch: Path) -> Iterator[Row]:
    frame, y = clusters(10**6, 8, 3, apart=2.0)
    frame = frame.add_prefix("x").round(5).assign(label=y)
    new = scratch / "million.csv"
    frame.to_csv(new, index=False)
    ours = seconds(lambda: read_table(new, ReadOptions()), 3)
    theirs = seconds(lambda: pd.read_csv(new), 3)
    yield "reading a million rows", ours, f"{ours / theirs:.2f} times `pandas.read_csv`"
