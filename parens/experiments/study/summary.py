"""A study's figures, as the plain object that `--json` prints and its tables are made of."""

from collections.abc import Mapping, Sequence
from math import nan, sqrt
from typing import Any

import numpy as np

from parens.experiments.bias_variance import estimates
from parens.experiments.intervals import error_interval, t_quantile
from parens.experiments.measures import measures, mistakes
from parens.experiments.results import Results
from parens.experiments.study.ranks import holm, rank_test
from parens.experiments.summary import compare_methods
from parens.experiments.trial import Evaluation

Figures = dict[str, Any]


def summarise_study(results: Results) -> Figures:
    """Each table has rows, and each row a result for every method, the baseline first."""
    extras, usage = results.extras, results.usage
    evaluations = {evaluation.name: evaluation for evaluation in results.evaluations}
    if "bias_variance" in extras:
        tables = [_decomposed(layout, extras["bias_variance"]) for layout in extras["tables"]]
    else:
        chosen = extras["best_of_grid"]
        tables = [summarise_table(layout, evaluations, chosen) for layout in extras["tables"]]
    summary = {
        "title": extras["title"],
        "note": extras["note"],
        "data_sets": dict(zip(evaluations, results.data, strict=True)),
        "evaluations": {name: _protocol(found) for name, found in evaluations.items()},
        "tables": tables,
        "ranks": len(usage.busy),
        "seconds": usage.seconds,
        "efficiency": usage.efficiency,
    }
    if len(tables) == len(tables[0]["rows"]) == 1:  # the keys that every one-table command has
        summary |= {"data": results.data[0], "results": tables[0]["rows"][0]["results"]}
    return summary


def summarise_table(
    layout: Mapping[str, Any], evaluations: Mapping[str, Evaluation], chosen: Mapping[str, Any]
) -> Figures:
    rows = []
    for number, row in enumerate(layout["rows"]):
        evaluation, results = evaluations[row["data"]], []
        for method, label in zip(layout["methods"], row["labels"], strict=True):
            result = _result(evaluation, row["labels"][0], label, layout["diversity"])
            published = {
                measure: columns[method][number]
                for measure, columns in layout["published"].items()
                if method in columns and columns[method][number] is not None
            }
            if published:
                result["published"] = published
            if "error" in published:
                result["departure"] = departure(evaluation, label, published["error"])
            if best := chosen.get(row["data"], {}).get(label):
                result["best_of_grid"] = best
            results.append(result | {"method": method})
        close = _close_to_best(evaluation, row["labels"], results)
        rows.append({"name": row["name"], "results": results, "close_to_best": close})
    compared = [result for row in rows for result in row["results"][1:]]
    for result, p_value in zip(compared, _holm(compared), strict=True):
        result["holm_p"] = p_value
    table = {key: layout[key] for key in ("title", "note", "methods")} | {"rows": rows}
    is_independent = len({row["data"] for row in layout["rows"]}) == len(rows)
    if len(rows) > 1 and is_independent and compared:
        table |= _across(rows)
    return table


def departure(evaluation: Evaluation, label: str, published: float) -> str | None:
    """The wider of the noises that a published error, in percent, lies beyond.

    "rows" : our 95% interval, which allows for another sample of rows.
    "repeats" : what other folds and draws on these same rows would give, and at least one row.
    """
    wrong = mistakes(evaluation, label)
    low, high = error_interval(wrong, evaluation.groups)
    if not low <= published / 100 <= high:
        return "rows"
    # The published figure is taken to be a mean of as many repeats, and so as noisy as ours.
    reach = sqrt(2) * _t_reach(wrong.mean(axis=1).tolist())
    gap = abs(published / 100 - wrong.mean())
    return "repeats" if gap > reach and gap > 1 / wrong.shape[1] else None


def _result(evaluation: Evaluation, baseline: str, label: str, wants_diversity: bool) -> Figures:
    result = measures(evaluation, label)
    result["repeat_error_pct"] = (100 * mistakes(evaluation, label).mean(axis=1)).tolist()
    if label != baseline:
        against = compare_methods(evaluation, baseline, label)
        result |= {key: against[key] for key in ("ratio", "difference_pct", "p_value", "test")}
        result["difference_interval_pct"] = against["interval_pct"]
    if wants_diversity and (diversity := evaluation.outcomes[label].diversity):
        result["error_correlation"] = diversity.correlation_equal
        result["member_error_pct"] = 100 * float(diversity.pair_error.mean())
    return result


def _close_to_best(evaluation: Evaluation, labels: list[str], results: list[Figures]) -> list[str]:
    """The method that errs least, then those that no paired test tells from it."""
    order = sorted(range(len(labels)), key=lambda index: results[index]["error_pct"])
    tests = [compare_methods(evaluation, labels[order[0]], labels[other]) for other in order[1:]]
    p_values = zip(order, [1.0, *_holm(tests)], strict=True)
    return [results[index]["method"] for index, p_value in p_values if not p_value < 0.05]


def _across(rows: list[Figures]) -> Figures:
    """Each method's mean ratio and rank over the data sets."""
    errors = np.array([[result["error_pct"] for result in row["results"]] for row in rows])
    test, across = rank_test(errors), []
    for index, results in enumerate(zip(*(row["results"] for row in rows), strict=True)):
        mean = {"method": results[0]["method"], "mean_rank": test["mean_ranks"][index]}
        if index:
            ratios = [result["ratio"] for result in results if not np.isnan(result["ratio"])]
            centre, reach = np.mean(ratios or nan).item(), _t_reach(ratios)
            mean |= {"mean_ratio": centre, "ratio_interval": [centre - reach, centre + reach]}
            mean["holm_p"] = test["holm_p"][index]
        published = [result.get("published", {}).get("ratio") for result in results]
        if None not in published:
            mean["published_mean_ratio"] = float(np.mean(published))
        correlations = [result.get("error_correlation") for result in results]
        if None not in correlations:
            mean["mean_error_correlation"] = float(np.mean(correlations))
        across.append(mean)
    return {"across": across, "friedman_p": test["friedman_p"]}


def _decomposed(layout: Mapping[str, Any], found: Mapping[str, Any]) -> Figures:
    rows = []
    for row in layout["rows"]:
        parts = [found[row["data"]]["parts"][label] for label in row["labels"]]
        results = [
            {"method": method, "error_pct": 100 * float(own[0, 0]), "parts": estimates(own)}
            for method, own in zip(layout["methods"], parts, strict=True)
        ]
        for result, own in zip(results[1:], parts[1:], strict=True):
            result["change"] = estimates(own - parts[0])
        known = found[row["data"]]["known_posteriors"]
        rows.append({"name": row["name"], "known_posteriors": known, "results": results})
    return {key: layout[key] for key in ("title", "note", "methods")} | {"rows": rows}


def _protocol(evaluation: Evaluation) -> Figures:
    splits = evaluation.splits
    return {
        "kind": splits.kind,
        "folds": splits.n_folds,
        "repeats": splits.n_repeats,
        "rows": len(evaluation.truth),
        "training_rows": len(splits.rows(0)[0]),
    }


def _holm(tests: Sequence[Figures]) -> list[float]:
    return holm(np.array([test["p_value"] for test in tests])).tolist()


def _t_reach(values: Sequence[float]) -> float:
    """Half of the 95% interval for the mean of independent values; NaN for fewer than two."""
    if len(values) < 2:
        return nan
    return float(t_quantile(len(values) - 1) * np.std(values, ddof=1) / sqrt(len(values)))
