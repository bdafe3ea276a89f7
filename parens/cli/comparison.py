"""What `bag`, `boost`, `subspace` and `blend` share: one table, a few methods, one short report."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from parens.cli import options
from parens.cli.console import note, print_json
from parens.cli.job import Job
from parens.cli.loading import announce, load, load_test
from parens.cli.row_files import write_feature_weights, write_predictions
from parens.cli.watching import WatchedPool
from parens.data.errors import InputError, require_whole
from parens.data.reading import describe
from parens.data.streams import fit_stream
from parens.data.table import Table
from parens.ensembles.base import Method
from parens.ensembles.model import fit_model
from parens.experiments.evaluation import evaluate
from parens.experiments.splits import Splits, cross_validation, holdout
from parens.experiments.summary import summarise
from parens.experiments.trial import Evaluation, Trial
from parens.parallel.tasks import Pool
from parens.reporting.comparison import comparison_text
from parens.storage.atomic import require_writable
from parens.storage.models import SavedModel, require_replaceable, require_storable, save_model


class Comparison:
    """A checked command, ready to run. The last of `methods` is the one that --save keeps."""

    def __init__(self, arguments: Namespace, title: str, methods: Mapping[str, Method]) -> None:
        self._arguments, self._title = arguments, title
        if arguments.select:
            from parens.ensembles.selection import Selected

            methods = {label: Selected(each, arguments.select) for label, each in methods.items()}
        self._final = list(methods.values())[-1]
        self._check_outputs()
        reading_options = options.reading_options(arguments)
        self._readings = [load(arguments.data, reading_options)]
        self.table = self._readings[0].table
        if arguments.test:
            self._readings.append(load_test(arguments.test, reading_options, self._readings[0]))
        for method in methods.values():
            method.variants(self.table.n_features)  # refuses more features than there are
        table, splits = self._splits()
        self.trial = Trial(
            name=self._readings[0].source,
            table=table,
            splits=splits,
            methods=dict(methods),
            seed=arguments.seed,
            diversity=arguments.diversity,
            feature_weights=arguments.weights is not None,
        )

    def plan(
        self, extras: Callable[[Pool], dict[str, Any]] | None = None, **identity: Any
    ) -> Callable[[Pool], None]:
        """`extras` finds further figures, and `identity` holds the settings that decide them."""
        arguments = self._arguments
        data, methods = describe(self._readings[0]), (self.trial.table, self.trial.methods.values())
        job = Job(arguments, {**self.trial.identity(), **identity}, [data], [methods])
        # In fits: the evaluation, the extras (about one repeat), and the model to save.
        n_splits, n_folds = len(self.trial.splits), self.trial.splits.n_folds
        lengths = [n_splits + 0.01] + [n_folds + 1] * bool(extras) + [1] * bool(arguments.save)

        def compute(pool: Pool) -> tuple[list[Evaluation], dict[str, Any]]:
            found = (
                evaluate([self.trial], pool),
                {"title": self._title, **(extras(pool) if extras else {})},
            )
            self._save_model(pool)
            return found

        def work(pool: Pool) -> None:
            announce(*self._readings)
            if arguments.test and np.array_equal(self._readings[1].table.X, self.table.X, True):
                note("The test rows are the training rows, so these errors are far too hopeful.")
            results = job.run(compute, pool, lengths)
            if job.is_finished:
                self._save_model(WatchedPool(pool))
            summary = summarise(results)
            if arguments.json:
                print_json(summary)
            else:
                print(comparison_text(summary, arguments.details))
            row_numbers = self._readings[-1].rows
            if arguments.predictions:
                write_predictions(arguments.predictions, results.evaluations[0], row_numbers)
            if arguments.weights:
                write_feature_weights(arguments.weights, results.evaluations[0], row_numbers)

        return work

    def _check_outputs(self) -> None:
        arguments = self._arguments
        written = [arguments.save, arguments.predictions, arguments.weights]
        options.require_distinct([arguments.data, arguments.test], [arguments.out, *written])
        for path in filter(None, written):
            require_writable(path)
        if arguments.save:
            require_storable(self._final)
            if not arguments.overwrite:
                require_replaceable(arguments.save)
        wants_held_out = arguments.predictions or arguments.weights or arguments.diversity
        if wants_held_out and arguments.folds == 0 and not arguments.test:
            raise InputError(
                "--folds 0 holds no rows out, so there are no predictions, weights or diversity to "
                "report. Give some folds, or --test."
            )

    def _splits(self) -> tuple[Table, Splits]:
        arguments = self._arguments
        require_whole("--seed", arguments.seed, 0)
        if not arguments.test:
            return self.table, cross_validation(
                self.table, arguments.folds, arguments.repeats, arguments.seed
            )
        if arguments.folds:
            raise InputError("--test takes the place of --folds. Give only one of them.")
        return holdout(self.table, self._readings[1].table, arguments.repeats)

    def _save_model(self, pool: Pool) -> None:
        if path := self._arguments.save:
            model = fit_model(self._final, self.table, fit_stream(self._arguments.seed), pool)
            save_model(path, SavedModel(model))
            holds = (
                "contains the training rows" if self._final.keeps_rows else "holds only parameters"
            )
            note(f"Saved the model to {path}. It {holds}.")
