"""Clocks, and the printing of tables."""

import re
import subprocess
import sys
from collections.abc import Callable
from math import inf
from time import perf_counter, process_time


def seconds(
    work: Callable[[], object], budget: float = 0.4, clock: Callable[[], float] = process_time
) -> float:
    """The least CPU time of up to 300 calls, made until `budget` seconds have passed."""
    times: list[float] = []
    deadline = perf_counter() + budget
    while not times or (perf_counter() < deadline and len(times) < 300):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def python(*argv: object, n_ranks: int = 1) -> tuple[float, str]:
    """The wall-clock seconds and the output of a new Python process, or of several under MPI."""
    launcher = ["mpirun", "-n", str(n_ranks)] if n_ranks > 1 else []
    command = [*launcher, sys.executable, *map(str, argv)]
    start = perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return perf_counter() - start, done.stdout


def wall(*argv: object, n_ranks: int = 1, tries: int = 1) -> float:
    """The least wall-clock time of a parens command."""
    return min(python("-m", "parens", *argv, n_ranks=n_ranks)[0] for _ in range(tries))


def with_peak(*argv: object, n_ranks: int = 1, cap_mb: float = inf) -> tuple[float, float]:
    """The wall-clock seconds of a parens command, and the peak MB of its largest rank."""
    spent, output = python("-m", "scripts.benchmark.peak", cap_mb, *argv, n_ranks=n_ranks)
    return spent, max(map(float, re.findall(r"peak (\d+\.\d+)", output)))


def print_header(*cells: object) -> None:
    print()
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(_text, cells)), "|", flush=True)


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return "-" if cell != cell else f"{cell:.0f}" if cell >= 10 else f"{cell:.2g}"
