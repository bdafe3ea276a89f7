"""Estimate the errors of k-NN, ADAMENN and an ensemble whose members sample the features.

Settings with several values, or none given, are chosen inside each training fold.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from parens.cli import options
from parens.data.ranges import numbers
from parens.ensembles.adamenn import Adamenn
from parens.ensembles.subspace import SAMPLINGS, Subspace, baselines
from parens.ensembles.voting import VOTES
from parens.parallel.tasks import Pool


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the ensemble").add_argument
    add("--sampling", choices=SAMPLINGS, default="random", help="default: random")
    add("--members", type=int, default=200, metavar="N", help="default: 200")
    add("--features", type=numbers, default=(), metavar="LIST", help="per member, as 4 or 2,4,8-12")
    add("--k", type=numbers, default=(), metavar="LIST", help="neighbours (default: 1,3,5)")
    add("--vote", choices=VOTES, default="simple", help="default: simple")
    add("--replace", action="store_true", help="draw features with replacement")
    add("--per-query", action="store_true", help="random: draw new features for each row")
    add("--fraction", type=float, default=0.8, help="weight-c: the weight to cover (default: 0.8)")
    add("--share", type=float, default=0.5, help="mixture: of weight members (default: 0.5)")
    add = parser.add_argument_group(
        "ADAMENN's relevance (default: by the table's size)"
    ).add_argument
    add("--k0", type=int, metavar="N", help="rows near the query whose relevance is averaged")
    add("--k1", type=int, default=1, metavar="N", help="rows behind each posterior (default: 1)")
    add("--k2", type=int, metavar="N", help="rows searched for each one-feature posterior")
    add("--kept", type=int, metavar="L", help="of those, the rows that are used")
    add("--sharpness", type=float, default=5.0, metavar="C", help="0 is plain k-NN (default: 5)")
    add("--passes", type=int, default=1, metavar="N", help="default: 1")
    _, output = options.add_comparison_options(parser)
    output.add_argument(
        "--weights", type=Path, metavar="FILE.csv", help="each held-out row's feature weights"
    )


def plan(arguments: Namespace) -> Callable[[Pool], None]:
    from parens.cli.comparison import Comparison

    relevance = Adamenn(
        k0=arguments.k0,
        k1=arguments.k1,
        k2=arguments.k2,
        n_kept=arguments.kept,
        sharpness=arguments.sharpness,
        n_passes=arguments.passes,
    )
    ensemble = Subspace(
        sampling=arguments.sampling,
        n_members=arguments.members,
        n_features=arguments.features,
        n_neighbors=arguments.k,
        vote=arguments.vote,
        replace=arguments.replace,
        per_query=arguments.per_query,
        fraction=arguments.fraction,
        share=arguments.share,
        relevance=relevance,
        grid=len(arguments.features) != 1 or len(arguments.k) != 1,
    )
    neighbours, adamenn = baselines(ensemble)
    methods = {"k-NN": neighbours, "ADAMENN": adamenn, "ensemble": ensemble}
    title = f"{arguments.members} members by {arguments.sampling} sampling"
    return Comparison(arguments, title, methods).plan()
