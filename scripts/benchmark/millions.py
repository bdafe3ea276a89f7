"""A real million rows through `parens predict`, for every method, from file to file."""

import re
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.benchmark.contests import CONTESTS
from scripts.benchmark.shapes import simulate
from scripts.benchmark.timing import print_header, print_row, with_peak

N_TRAINING_ROWS = 2000


def run(options: Namespace) -> None:
    shape = simulate("tall", options.seed, options.rows)
    X, y = shape.frame[:N_TRAINING_ROWS], shape.y[:N_TRAINING_ROWS]
    print_header(f"{options.rows:,} rows", "seconds", "peak MB")
    with TemporaryDirectory() as folder:
        model, new, out = (Path(folder) / name for name in ("model.h5", "new.csv", "out.csv"))
        shape.frame[shape.n_rows :].to_csv(new, index=False)
        for method in filter(re.compile(options.only).search, CONTESTS):
            CONTESTS[method].make(X.shape[1]).fit(X, y).save(model)
            print_row(method, *with_peak("predict", model, new, "--out", out))
