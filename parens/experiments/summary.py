"""The figures of a comparison, as the plain object that `--json` prints and tables are made of."""

from collections import Counter, defaultdict
from math import nan
from typing import Any

import numpy as np

from parens.experiments.intervals import paired_difference
from parens.experiments.measures import measures, mistakes
from parens.experiments.results import Results
from parens.experiments.trial import Evaluation, Outcome


def summarise(results: Results) -> dict[str, Any]:
    """A one-table job, whose last method is the ensemble and whose first is its baseline."""
    usage = results.usage
    return {
        "data": results.data[0],
        "ranks": len(usage.busy),
        **summarise_evaluation(results.evaluations[0]),
        **results.extras,
        "settings": results.identity,
        "seconds": usage.seconds,
        "efficiency": usage.efficiency,
        "busy_seconds": usage.busy,
    }


def summarise_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    splits, labels = evaluation.splits, list(evaluation.outcomes)
    protocol = {
        "kind": splits.kind,
        "folds": splits.n_folds,
        "repeats": splits.n_repeats,
        "rows": len(evaluation.truth),
    }
    if splits.kind == "none":
        return {
            "evaluation": protocol,
            "results": [{"method": m, "error_pct": None} for m in labels],
        }
    largest = evaluation.largest_class
    summary = {
        "evaluation": protocol,
        "results": [
            {"method": label, **measures(evaluation, label), **_findings(evaluation, label)}
            for label in labels
        ],
        "comparison": compare_methods(evaluation, labels[0], labels[-1]),
        "largest_class": {
            "class": evaluation.schema.classes[largest],
            "error_pct": 100 * float((evaluation.truth != largest).mean()),
        },
    }
    if cells := grid(evaluation.outcomes[labels[-1]]):
        best = min(cells, key=lambda cell: cell["error_pct"])
        summary |= {"grid": cells, "best_of_grid": {**best, "optimistic": True}}
    return summary


def compare_methods(evaluation: Evaluation, baseline: str, method: str) -> dict[str, Any]:
    """The ratio of a method's error to the baseline's, and their paired difference in points."""
    first, second = mistakes(evaluation, baseline), mistakes(evaluation, method)
    difference = paired_difference(first, second, evaluation.splits, evaluation.groups)
    return {
        "baseline": baseline,
        "method": method,
        "ratio": float(second.mean() / first.mean()) if first.any() else nan,
        "difference_pct": 100 * difference.estimate,
        "interval_pct": [100 * difference.low, 100 * difference.high],
        "p_value": difference.p_value,
        "test": difference.test,
    }


def grid(outcome: Outcome) -> list[dict[str, Any]]:
    """Every setting that was scored beside the chosen one, with its error."""
    if outcome.variant_errors is None:
        return []
    errors = 100 * outcome.variant_errors.sum(axis=0) / outcome.predictions.size
    return [
        {**cell, "error_pct": error}
        for cell, error in zip(outcome.variants, errors.tolist(), strict=True)
    ]


def _findings(evaluation: Evaluation, label: str) -> dict[str, Any]:
    """What the fits found, over all splits."""
    outcome = evaluation.outcomes[label]
    names = evaluation.schema.names
    found: dict[str, Any] = {}
    for fact, values in outcome.facts.items():
        if fact in ("survivors", "restarts"):
            found[fact] = float(np.mean(values))
        elif fact == "selected_columns":
            times = Counter(names[column] for columns in values for column in columns)
            found["selected_share"] = {name: n / len(values) for name, n in times.most_common()}
        elif fact == "components":
            found[fact] = _mean_weights(values)
        elif np.ndim(values[0]) == 0:
            times = Counter(_as_text(value) for value in values if value is not None)
            found.setdefault("chosen", {})[fact] = dict(times.most_common())
    if outcome.staged_errors is not None and outcome.staged_errors.shape[1] > 1:
        staged = outcome.staged_errors.sum(axis=0) / outcome.predictions.size
        found["staged_error_pct"] = (100 * staged).tolist()
    if outcome.relevance is not None:
        found["relevance"] = dict(zip(names, outcome.relevance.tolist(), strict=True))
    if (diversity := outcome.diversity) is not None:
        found["diversity"] = {
            "mean_kappa": float(diversity.kappa.mean()),
            "mean_member_error_pct": 100 * float(diversity.pair_error.mean()),
            "error_correlation": diversity.correlation_by_priors,
            "error_correlation_equal": diversity.correlation_equal,
            "class_error_correlation": dict(
                zip(evaluation.schema.classes, diversity.class_correlation.tolist(), strict=True)
            ),
            "pair_kappa": diversity.kappa.tolist(),
            "pair_error_pct": (100 * diversity.pair_error).tolist(),
        }
    return found


def _as_text(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _mean_weights(weights: list[dict[str, float]]) -> dict[str, float]:
    means: dict[str, float] = defaultdict(float)
    for of_split in weights:
        for name, weight in of_split.items():
            means[name] += weight / len(weights)
    return dict(sorted(means.items(), key=lambda item: -item[1]))
