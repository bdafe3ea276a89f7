"""A study's tables, and its conclusions in plain words."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import Any

from parens.data.phrases import counted
from parens.experiments.results import Results
from parens.experiments.study.summary import summarise_study
from parens.reporting.bias_variance import bias_variance_conclusions, bias_variance_tables
from parens.reporting.comparison import protocol, timing
from parens.reporting.tabulation import FORMS, Tabulation, paragraph
from parens.reporting.text import figure, listed, span

Figures = dict[str, Any]

LEVEL = 0.05
MARKS = {None: "", "repeats": "*", "rows": "**"}
PUBLISHED = ("published first", "published second", "published ratio", "published correlation")
KEY_TO_MARKS = (
    "A published error marked * is further from ours than other folds and draws on the same rows "
    "would explain; one marked ** is outside our 95% interval."
)


def study_text(results: Results, form: str) -> str:
    sections = list(map(FORMS[form], study_tables(results)))
    if form == "text":
        opening = paragraph(f"{results.extras['title']}. {study_protocol(results)}")
        conclusions = map(paragraph, study_conclusions(results))
        sections = [opening, *sections, *conclusions, timing(summarise_study(results))]
    return "\n\n".join(sections)


def study_tables(results: Results) -> list[Tabulation]:
    if "bias_variance" in results.extras:
        return bias_variance_tables(results)
    return [each for table in summarise_study(results)["tables"] for each in _tabulations(table)]


def study_conclusions(results: Results) -> list[str]:
    if "bias_variance" in results.extras:
        return bias_variance_conclusions(results)
    tables = summarise_study(results)["tables"]
    conclusions = [
        f"{table['title']}: {finding}" if len(tables) > 1 else finding
        for table in tables
        if (finding := " ".join(_findings(table)))
    ]
    return [*_agreement(tables), *conclusions]


def study_protocol(results: Results) -> str:
    """How rows were held out, and the study's own note."""
    summary = summarise_study(results)
    if "bias_variance" in results.extras:
        return summary["note"]
    names: dict[str, list[str]] = {}
    for name, evaluation in summary["evaluations"].items():
        names.setdefault(protocol(evaluation), []).append(name)
    ways = "; ".join(f"{way} on {listed(data, 20)}" for way, data in names.items())
    return f"Errors by {ways}. {summary['note']}".strip()


def _tabulations(table: Figures) -> Iterator[Tabulation]:
    if len(table["methods"]) == 2 and len(table["rows"]) > 1:
        yield _pairs(table)
    elif "across" in table:
        yield _overview(table)
        yield _details(table, f"{table['title']}: paired tests", "")
    else:
        yield _details(table, table["title"], table["note"])


def _pairs(table: Figures) -> Tabulation:
    """Two methods side by side, with a row for each data set."""
    rows = []
    for row in table["rows"]:
        cells = {"data": row["name"]}
        for place, result in zip(("first", "second"), row["results"], strict=True):
            cells[f"{result['method']} %"] = figure(result["error_pct"])
            cells[f"published {place}"] = _published_error(result)
        rows.append(cells | _against_baseline(row["results"][1]))
    if "across" in table:
        mean = table["across"][1]
        published = _optional(mean.get("published_mean_ratio"), ".3f")
        ratio = figure(mean["mean_ratio"], ".3f")
        rows.append({"data": "mean", "ratio": ratio, "published ratio": published})
    return _tabulation(table["title"], rows, _note(table, table["note"], _tests_note(table)))


def _overview(table: Figures) -> Tabulation:
    """Methods down and data sets across, then the ranks."""
    rows = []
    for index, mean in enumerate(table["across"]):
        results = {f"{row['name']} %": row["results"][index] for row in table["rows"]}
        rows.append(
            {
                "method": mean["method"],
                **{name: figure(result["error_pct"]) for name, result in results.items()},
                "mean ratio": _optional(mean.get("mean_ratio"), ".3f"),
                "its 95% interval": span(mean.get("ratio_interval", []), ".2f"),
                "mean rank": figure(mean["mean_rank"]),
                "Holm p": _p_value(mean.get("holm_p")),
                "mean correlation": _optional(mean.get("mean_error_correlation"), ".2f"),
            }
        )
        published = {name: _published_error(result) for name, result in results.items()}
        if any(published.values()):
            rows.append({"method": "published", **published})
    ranking = (
        f"Friedman's test of equal ranks gives p {_p_value(table['friedman_p'], '= ')}. "
        f"Ratios and Holm's p, of the mean rank, are against {table['methods'][0]}."
    )
    return Tabulation.of(table["title"], rows, _note(table, table["note"], ranking))


def _details(table: Figures, title: str, note: str) -> Tabulation:
    """A row for each method on each data set."""
    several = len(table["rows"]) > 1
    rows = [
        {
            "data": row["name"] * several,
            "method": result["method"],
            "error %": figure(result["error_pct"]),
            "95% interval": span(result["interval_pct"], ".2f"),
            "published": "" if "across" in table else _published_error(result),
            **_against_baseline(result),
        }
        for row in table["rows"]
        for result in row["results"]
    ]
    tests = _tests_note(table)
    note = tests if "across" in table else _note(table, note, tests)
    return _tabulation(title, rows, note, left=1 + several)


def _against_baseline(result: Figures) -> dict[str, str]:
    published = result.get("published", {})
    return {
        "ratio": _optional(result.get("ratio"), ".3f"),
        "published ratio": _optional(published.get("ratio"), ".3f"),
        "difference": _optional(result.get("difference_pct"), "+.2f"),
        "its 95% interval": span(result.get("difference_interval_pct", []), "+.2f"),
        "Holm p": _p_value(result.get("holm_p")),
        "correlation": _optional(result.get("error_correlation"), ".2f"),
        "published correlation": _optional(published.get("correlation"), ".2f"),
        "member error %": _optional(result.get("member_error_pct"), ".2f"),
    }


def _tabulation(title: str, rows: list[dict[str, str]], note: str, left: int = 1) -> Tabulation:
    """Each published figure stands just after ours, so its heading can be short."""
    table = Tabulation.of(title, rows, note, left)
    return replace(table, header=["published" if n in PUBLISHED else n for n in table.header])


def _tests_note(table: Figures) -> str:
    tests = {result["test"] for result in _results(table) if "test" in result}
    return (
        f"Ratios and differences, in points, are against {table['methods'][0]} "
        f"({'; '.join(sorted(tests))}). Holm's p allows for all the tests in this table."
    ) * bool(tests)


def _note(table: Figures, *notes: str) -> str:
    results = _results(table)
    marks = KEY_TO_MARKS * any(result.get("departure") for result in results)
    picked = dict.fromkeys(result["method"] for result in results if "best_of_grid" in result)
    which = "" if len(picked) == len(table["methods"]) else f" of {listed(picked)}"
    hopeful = f"Errors{which} are optimistic: the best of a grid, picked on the rows that score it."
    return " ".join(filter(None, [*notes, hopeful * bool(picked), marks]))


def _findings(table: Figures) -> Iterator[str]:
    if len(table["methods"]) == 1:
        return
    if len(table["rows"]) == 1:
        yield from _one_table(table["rows"][0])
    elif len(table["methods"]) == 2:
        yield from _pair(table)
    elif "across" in table:
        yield _ranking(table)
    else:
        yield from (f"On {row['name']}, {' '.join(_one_table(row))}" for row in table["rows"])


def _one_table(row: Figures) -> Iterator[str]:
    best, *close = row["close_to_best"]
    error = min(result["error_pct"] for result in row["results"])
    yield f"{best} errs least, on {error:.1f}% of the rows."
    if len(close) == len(row["results"]) - 1:
        yield "No other method errs more beyond chance."
    elif close:
        yield f"Within chance of it: {listed(close, 20)}. The others err more."
    else:
        yield "Every other method errs more, beyond chance."


def _pair(table: Figures) -> Iterator[str]:
    baseline, method = table["methods"]
    results = {row["name"]: row["results"][1] for row in table["rows"]}
    n_less = sum(result["difference_pct"] < 0 for result in results.values())
    yield f"{method} errs less than {baseline} in {n_less} of {len(results)} cases."
    clear = {name: result for name, result in results.items() if result["holm_p"] < LEVEL}
    for word, sign in (("better", -1), ("worse", 1)):
        if names := [name for name, each in clear.items() if sign * each["difference_pct"] > 0]:
            yield f"It is {word} beyond chance on {listed(names)}."
    if not clear:
        yield "No one difference is beyond chance."
    if "across" in table:
        mean = table["across"][1]
        interval = span(mean["ratio_interval"], ".2f")
        yield f"The mean ratio is {figure(mean['mean_ratio'])} (95% interval {interval})."


def _ranking(table: Figures) -> str:
    first, *others = table["across"]
    best = min(table["across"], key=lambda mean: mean["mean_rank"])
    lead = (
        f"{best['method']} has the best mean rank, {best['mean_rank']:.1f} of "
        f"{len(table['methods'])}, over {len(table['rows'])} data sets."
    )
    if table["friedman_p"] >= LEVEL:
        return f"{lead} The ranks differ no more than chance allows."
    clear = [mean for mean in others if mean["holm_p"] < LEVEL]
    sides = [
        f" Ranked {word} {first['method']} beyond chance: {listed(names)}."
        for word, sign in (("above", -1), ("below", 1))
        if (
            names := [
                m["method"] for m in clear if sign * (m["mean_rank"] - first["mean_rank"]) > 0
            ]
        )
    ]
    return f"{lead} The ranks differ beyond chance.{''.join(sides)}"


def _agreement(tables: list[Figures]) -> Iterator[str]:
    marks = [r["departure"] for table in tables for r in _results(table) if "departure" in r]
    if marks:
        yield (
            f"Of {counted(len(marks), 'published error')}, {marks.count(None)} agree with ours. "
            f"{marks.count('repeats')} differ by more than other folds would explain (marked *), "
            f"and {marks.count('rows')} lie outside our 95% interval (marked **)."
        )


def _results(table: Figures) -> list[Figures]:
    return [result for row in table["rows"] for result in row["results"]]


def _published_error(result: Figures) -> str:
    error = result.get("published", {}).get("error")
    return "" if error is None else f"{MARKS[result['departure']]}{error:.2f}"


def _optional(value: float | None, form: str) -> str:
    return "" if value is None else figure(value, form)


def _p_value(value: float | None, equals: str = "") -> str:
    if value is None or isnan(value):
        return _optional(value, "")
    return "< 0.001" if value < 0.001 else f"{equals}{value:.3f}"
