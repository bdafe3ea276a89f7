"""A real million rows through `parens predict` for every method, two commands at a time."""

import re
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.shapes import simulate
from scripts.benchmark.timing import print_header, print_row, with_peak

N_TRAINING_ROWS = 2000


def run(options: Namespace) -> None:
    shape = simulate("tall", options.seed, options.rows)
    X, y = shape.frame[:N_TRAINING_ROWS], shape.y[:N_TRAINING_ROWS]
    methods = list(filter(re.compile(options.only).search, CONTESTS))
    print_header(f"{options.rows:,} rows", "seconds", "peak MB")
    with TemporaryDirectory() as folder, ThreadPoolExecutor(2) as threads:
        shape.frame[shape.n_rows :].to_csv(new := Path(folder) / "new.csv", index=False)
        running = {}
        for method in reversed(methods):  # the slowest start first
            model = Path(folder) / f"{method}.h5"
            CONTESTS[method].make(X.shape[1]).fit(X, y).save(model)
            running[method] = threads.submit(_predict, model, new)
        for method in methods:
            print_row(method, *running[method].result())


def _predict(model: Path, new: Path) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        return with_peak("predict", model, new, "--out", Path(folder) / "out.csv")
