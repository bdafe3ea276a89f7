"""Choosing the command, running it once whatever the number of ranks, and the exit code."""

import argparse
import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from parens import __version__
from parens.data.errors import InputError
from parens.parallel import signals
from parens.parallel.launch import launched, local_pool

if TYPE_CHECKING:
    from parens.parallel.tasks import Pool

COMMANDS = {
    "bag": "compare a single classifier with its bagged ensemble",
    "boost": "compare a single classifier with its boosted ensemble",
    "subspace": "compare k-NN, ADAMENN and a feature-sampling ensemble",
    "blend": "the most accurate model, with no settings",
    "inspect": "show how a data file is read",
    "predict": "classify new rows with a saved model",
    "study": "compare many methods on many tables as one job",
    "bias-variance": "split the error into noise, bias and variance",
    "report": "make one HTML page from a results file",
    "submit": "queue any of these as a SLURM job",
    "status": "show how far a job has come",
}
"""Each is a module of this package with `add_options(parser)` and `plan(arguments)`. `plan` checks
everything that can be checked, and returns the work as a function of a pool. The work's
modules are imported in `plan`, so that --help is quick."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += " (join a value that starts with a dash to its option with =)"
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> NoReturn:
    exit_code = launched(partial(run, list(sys.argv[1:] if argv is None else argv)))
    gc.freeze()  # or Python would search every module for garbage on its way out
    sys.exit(exit_code)


def run_module(command: str) -> NoReturn:
    """`python -m parens.COMMAND`."""
    main([command, *sys.argv[1:]])


def check(argv: Sequence[str]) -> argparse.Namespace:
    """Raise the InputError that this command line would meet before its work starts."""
    return _plan(list(argv))[0]


def run(argv: list[str], pool: "Pool") -> int:
    """Run a command line on a pool, and return its exit code."""
    try:
        with _no_garbage_search():
            arguments, work = _plan(argv)
        jobs = getattr(arguments, "jobs", 1)
        if jobs == 1:
            work(pool)
        elif pool.size > 1:
            raise InputError("--jobs is for runs without mpirun or srun. Leave it out.")
        else:
            with local_pool(jobs) as local:
                work(local)
        sys.stdout.flush()
    except SystemExit:  # after --help or --version
        return 0
    except signals.Interrupted as interruption:
        return _fail(
            " ".join([f"stopped by {interruption.name}.", *_notes(interruption)]),
            interruption.exit_code,
        )
    except InputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        sys.stdout = None
        return 141
    except (OSError, MemoryError) as error:
        return _fail(str(error) or "out of memory. Use fewer ranks on each node.", 1)
    return 0


@contextmanager
def _no_garbage_search() -> Iterator[None]:
    """Importing and reading make many objects and few cycles, so searching them is wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _notes(error: BaseException) -> list[str]:
    return getattr(error, "__notes__", [])


def _fail(message: str, exit_code: int) -> int:
    print(f"parens: {message}", file=sys.stderr, flush=True)
    return exit_code


def _plan(argv: list[str]) -> tuple[argparse.Namespace, Callable[["Pool"], None]]:
    command = _overview().parse_args(argv[:1] or ["--help"]).command
    module = import_module(f"parens.cli.{command.replace('-', '_')}")
    parser = Parser(prog=f"parens {command}", description=module.__doc__, allow_abbrev=False)
    module.add_options(parser)
    arguments = parser.parse_args(argv[1:], argparse.Namespace(argv=argv))
    return arguments, module.plan(arguments)


def _overview() -> Parser:
    parser = Parser(
        prog="parens",
        description="Ensembles of kernel-density, Gaussian-mixture and nearest-neighbour "
        "classifiers. Every command runs alone, under mpirun or under srun.",
        epilog="'parens COMMAND --help' lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"parens {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, meaning in COMMANDS.items():
        commands.add_parser(name, help=meaning)
    return parser
