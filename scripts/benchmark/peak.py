"""A process's peak memory, and a cap on it. Linux only.

`python -m scripts.benchmark.peak CAP_MB COMMAND ...` runs a parens command, and prints its peak.
"""

import re
import resource
import sys
from math import inf
from pathlib import Path

import numpy as np

from parens.cli.main import main

MB = 2**20


def peak_mb() -> float:
    # getrusage would not do: a new process inherits its parent's figure.
    return _status()["VmHWM"] / MB


def impose(cap_mb: float) -> None:
    limit = int(cap_mb * MB) + _reserved() if cap_mb < inf else resource.RLIM_INFINITY
    resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.RLIM_INFINITY))


def _reserved() -> int:
    """Address space that Linux counts against the limit, though no memory stands behind it.

    BLAS and Arrow, which holds pandas' text, each reserve some when first used.
    """
    import pandas as pd

    np.ones((300, 300)) @ np.ones((300, 300))
    pd.Series(["text"])
    return _status()["VmData"] - _status()["VmRSS"]


def _status() -> dict[str, int]:
    fields = re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text())
    return {name: 1024 * int(size) for name, size in fields}


if __name__ == "__main__":
    impose(float(sys.argv.pop(1)))
    try:
        sys.exit(main())
    finally:
        print(f"peak {peak_mb()}")
