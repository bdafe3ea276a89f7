"""Running a command's work with progress and, given --out, with checkpoints."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from parens.cli.console import note
from parens.cli.watching import WatchedPool
from parens.data.table import Table
from parens.experiments.results import Results, library_versions
from parens.experiments.trial import Evaluation
from parens.parallel.signals import Interrupted
from parens.parallel.tasks import Pool
from parens.storage.atomic import require_writable
from parens.storage.checkpoint import Checkpoint
from parens.storage.files import written_by
from parens.storage.resuming import ResumingPool

Compute = Callable[[Pool], tuple[list[Evaluation], dict[str, Any]]]
"""Makes the same runs on the pool every time, and returns evaluations and `Results.extras`."""


class Job:
    """Refuses an --out that cannot be written, or that holds something else, when it is made.

    work : each table with its methods.
    """

    def __init__(
        self,
        arguments: Namespace,
        identity: dict[str, Any],
        data: list[dict[str, Any]],
        work: Sequence[tuple[Table, Iterable[object]]],
    ) -> None:
        self._command, self._data, self._work = arguments.argv, data, work
        self._identity = {"command": arguments.argv[0], **identity}
        self._checkpoint = self._stored = None
        if arguments.out:
            self._checkpoint = Checkpoint(arguments.out, self._identity)
            self._stored = None if arguments.overwrite else self._checkpoint.stored()
            if not self.is_finished:
                require_writable(arguments.out)

    @property
    def is_finished(self) -> bool:
        return isinstance(self._stored, Results)

    def run(self, compute: Compute, pool: Pool, lengths: Sequence[float] = (1,)) -> Results:
        """`lengths` are the rough relative durations of the runs that `compute` makes."""
        checkpoint, watched = self._checkpoint, WatchedPool(pool)
        if checkpoint is None:
            return self._results(compute, watched, watched)
        if isinstance(self._stored, Results):
            note(f"{checkpoint.path} already holds this job's results.")
            return self._stored
        if self._stored is None:
            checkpoint.begin(self._command)
        elif self._is_outdated(checkpoint):
            note(f"Starting {checkpoint.path} again: 0.1.0 began it by a method since corrected.")
            checkpoint.begin(self._command)
        elif status := checkpoint.status():
            note(f"Resuming {checkpoint.path}, which is {status.share_done:.0%} done.")
        try:
            results = self._results(compute, ResumingPool(watched, checkpoint, lengths), watched)
        except Interrupted as interruption:
            interruption.add_note("The job is unfinished, and saved. The same command resumes it.")
            raise
        checkpoint.finish(results)
        return results

    def _is_outdated(self, checkpoint: Checkpoint) -> bool:
        """Resuming such a job would give the answer of neither release."""
        if written_by(checkpoint.path) != "0.1.0":
            return False
        from parens.experiments.revisions import would_answer_otherwise

        return any(would_answer_otherwise(*each) for each in self._work)

    def _results(self, compute: Compute, pool: Pool, watched: WatchedPool) -> Results:
        evaluations, extras = compute(pool)
        versions = library_versions() if self._checkpoint else {}  # slow to find, and only stored
        return Results(
            self._command, self._identity, self._data, evaluations, watched.usage, extras, versions
        )
