"""The benchmarks behind docs/benchmarks.md: `python -m scripts.benchmark --help`.

Each suite is a module with a `run`. They share the methods and peers of `contests.py`, the tables
of `problems.py` and `shapes.py`, and the clocks of `timing.py`.
"""
