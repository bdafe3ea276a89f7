"""The CSV files with a line for each row."""

from collections.abc import Iterable, Iterator, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.writing import write_csv
from parens.storage.atomic import replacing

if TYPE_CHECKING:
    from parens.experiments.trial import Evaluation

CELLS_PER_CHUNK = 2**18


def write_file(path: Path, header: Sequence[str], chunks: Iterable[Sequence[Any]]) -> int:
    with replacing(path) as stream:
        text = TextIOWrapper(stream, "utf-8", newline="")
        n_rows = write_csv(text, header, chunks)
        text.detach()
    return n_rows


def write_predictions(path: Path, evaluation: "Evaluation", row_numbers: Array) -> None:
    """For each repeat and held-out row: its fold, its class, and every method's prediction."""
    classes, splits = np.array(evaluation.schema.classes, object), evaluation.splits

    def chunks() -> Iterator[list[Array]]:
        for repeat, folds in enumerate(splits.folds):
            codes = [outcome.predictions[repeat] for outcome in evaluation.outcomes.values()]
            yield [
                row_numbers,
                np.full(len(row_numbers), repeat + 1),
                folds[splits.tested].astype(int) + 1,
                *(classes[column] for column in [evaluation.truth, *codes]),
            ]

    write_file(path, ["row", "repeat", "fold", "truth", *evaluation.outcomes], chunks())


def write_feature_weights(path: Path, evaluation: "Evaluation", row_numbers: Array) -> None:
    """How much each column mattered for each held-out row of the first repeat."""
    outcomes = evaluation.outcomes.values()
    weights = [each.feature_weights for each in outcomes if each.feature_weights is not None][-1]
    chunks = (
        [row_numbers[rows], weights[rows].astype(float).round(8)]
        for rows in blocks(len(weights), CELLS_PER_CHUNK // weights.shape[1])
    )
    write_file(path, ["row", *evaluation.schema.names], chunks)
