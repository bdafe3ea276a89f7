"""Finding columns by the names and positions that users give."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from parens.data.errors import InputError
from parens.data.phrases import counted, listed, shown
from parens.data.table import Schema, named

_CLASS_NAMES = frozenset({"class", "label", "labels", "target", "outcome", "diagnosis", "species"})


def flag(option: str, value: str) -> str:
    """An option as the user would type it."""
    typed = shlex.quote(value) if value.isprintable() and len(value) <= 60 else "..."
    return f"--{option}{'=' if value.startswith('-') else ' '}{typed}"


def loosely(name: str) -> str:
    """A name without its case and word breaks, which exports often change."""
    name = "".join(unicodedata.normalize("NFKC", name).casefold().split())
    return name.replace("_", "").replace(".", "")


def is_class_name(name: str) -> bool:
    return loosely(name) in _CLASS_NAMES


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def position(
    wanted: str, names: Sequence[str], option: str, source: str, noun: str = "column"
) -> int:
    """The index of the column that an option names. A name goes before a position."""
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    alike = [index for index, name in enumerate(names) if loosely(name) == loosely(wanted)]
    if len(alike) == 1:
        return alike[0]
    from difflib import get_close_matches

    close = get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {shown(close[0])}?" if close else f"Its {noun}s are {listed(names)}."
    raise InputError(
        f"{source} has no {noun} {shown(wanted)}. {hint} "
        f"Give {option} a name, or a position from 1 to {len(names)}."
    )


def match(schema: Schema, names: Sequence[str], source: str) -> list[dict[str, int]]:
    """Where new rows with these names ("" for none) may hold the schema's features and target.

    Only rows without names can have several layouts. Those with the target come last.
    """
    features = schema.names
    found = _by_name([*features, schema.target], names, source) if any(names) else {}
    absent = [name for name in features if name not in found]
    if not absent:
        return [found]
    made_up = not schema.has_header and all(re.fullmatch(r"x\d+", name) for name in features)
    if not any(names) or (made_up and absent == features):
        return _by_position(schema, len(names), source)
    raise InputError(
        f"{source} lacks {counted(len(absent), 'column')} of the training data: {listed(absent)}. "
        "Add or rename the column; its cells may be empty."
    )


def _by_name(wanted: Sequence[str], names: Sequence[str], source: str) -> dict[str, int]:
    """Each name's place. Another spelling counts if no other wanted name has it."""
    names, taken = named(names), set(wanted)
    if absent := taken.difference(names):
        shared = repeated(map(loosely, taken))
        spellings = {key: name for name in absent if (key := loosely(name)) not in shared}
        names = [n if n in taken else spellings.get(loosely(n), n) for n in names]
    if twice := repeated(name for name in names if name in taken):
        raise InputError(f"{source} has several columns named {shown(twice[0])}. Keep one of them.")
    return {name: index for index, name in enumerate(names) if name in taken}


def _by_position(schema: Schema, width: int, source: str) -> list[dict[str, int]]:
    features = schema.names
    whole = list(schema.layout) or [*features, schema.target]
    used = {*features, schema.target}
    unlabelled = [name for name in whole if name != schema.target]
    if places := [
        {name: index for index, name in enumerate(layout) if name in used}
        for layout in (features, unlabelled, whole, [name for name in whole if name in used])
        if len(layout) == width
    ]:
        return places
    raise InputError(
        f"{source} has {counted(width, 'column')} and no names to match. Lay it out like the "
        f"training data ({counted(len(whole), 'column')}, the class optional), "
        f"or add a header that names {listed(features)}."
    )
