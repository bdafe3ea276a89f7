"""Time and memory from 100,000 to 1,000,000 rows, with a tenth as many queries."""

import re
from argparse import Namespace
from itertools import product

from scripts.benchmark.large import Job, measure
from scripts.benchmark.timing import print_header, print_row

METHODS = ("bagged kde", "bagged knn", "bagged gm")


def run(options: Namespace) -> None:
    sizes = options.rows // 10, options.rows
    print_header("", *(f"{n:,} rows, s" for n in sizes), "times as long", "peak MB", "cap MB", "")
    for kind, method in product(("separate", "overlapping"), METHODS):
        if re.search(options.only, name := f"{method}, {kind}"):
            jobs = [Job(method, n, n // 10, kind == "overlapping") for n in sizes]
            small, large = measure(jobs)
            times = small.seconds, large.seconds, large.seconds / small.seconds
            print_row(name, *times, large.peak_mb, large.cap_mb, large.note)
