"""How a file was read, as text."""

from typing import Any

from parens.data.phrases import counted, printable
from parens.reporting.text import figure, listed, text_table


def data_line(data: dict[str, Any]) -> str:
    discrete = sum(column["type"] != "continuous" for column in data["columns"])
    facts = [
        counted(data["rows"], "row"),
        counted(data["features"], "feature") + (f" ({discrete} discrete)" if discrete else ""),
        f"{counted(len(data['classes']), 'class', 'classes')} in '{data['target']}'",
    ]
    if data["missing_cells"]:
        facts.append(counted(data["missing_cells"], "gap"))
    if data["groups"]:
        facts.append(counted(data["groups"], "group"))
    return printable(f"{data['source']}: {', '.join(facts)}.")


def data_text(data: dict[str, Any]) -> str:
    classes = [[name, rows, f"{rows / data['rows']:.1%}"] for name, rows in data["classes"].items()]
    columns = [
        [column["name"], column["type"], listed(column["levels"], 5), column["gaps"]]
        for column in data["columns"]
    ]
    sections = [
        data_line(data),
        text_table([["class", "rows", "share"], *classes]),
        text_table([["column", "type", "levels", "gaps"], *columns], left=3),
    ]
    if data["left_out"]:
        sections.append(text_table([["left out", "why"], *data["left_out"].items()], left=2))
    return "\n\n".join(sections)


def properties_text(rows: list[dict[str, Any]], meanings: dict[str, str]) -> str:
    cells = [
        [figure(v) if isinstance(v, float | None) else v for v in row.values()] for row in rows
    ]
    key = text_table(list(meanings.items()), left=2)
    return f"{text_table([list(rows[0]), *cells])}\n\n{key}"
