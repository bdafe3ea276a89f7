"""Estimate the error of the best single learner and of a blend of all the families."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from parens.cli import options
from parens.ensembles.base import Method
from parens.ensembles.blend import Blend
from parens.parallel.tasks import Pool


def add_options(parser: ArgumentParser) -> None:
    options.add_comparison_options(parser, diversity=False)


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    from parens.cli.comparison import Comparison

    methods: dict[str, Method] = {"best single": Blend(best_only=True), "blend": Blend()}
    return Comparison(arguments, "blend", methods).plan()
