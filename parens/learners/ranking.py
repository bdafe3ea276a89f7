"""The exact order of candidates for the nearest rows, from their rounded distances."""

from collections.abc import Callable

import numpy as np

from parens.data.record import Array


def first_exactly(
    candidates: tuple[Array, Array, Array],
    depth: int,
    beyond: Callable[[Array, Array], Array],
    exact_order: Callable[[Array, Array], Array],
) -> tuple[Array, Array]:
    """The searches that have candidates, in order, and their nearest rows (n_searches, depth).

    candidates : each one's search, row and rounded distance; at least `depth` for a search.
    beyond(searches, rounded) : the rounded distances above which rows are truly farther.
    exact_order(searches, rows) : asked only of the candidates that rounding could have swapped.
    """
    searches, rows, rounded = candidates
    rounded = np.abs(rounded, dtype=np.float32)
    # The bits of a positive float sort as it does, and NumPy sorts 16-bit keys in linear time.
    bits = rounded.view(np.uint32)
    digits = [bits, bits >> 16, searches] + ([searches >> 16] if searches.max() >> 16 else [])
    order = np.lexsort(np.array(digits, np.uint16))
    searches, rows, rounded = searches[order], rows[order], rounded[order]
    starts = np.concatenate([[True], searches[1:] != searches[:-1]]).nonzero()[0]
    limits = beyond(searches, rounded)
    close = np.zeros(len(rows) + 1, bool)  # whether each may truly be as near as the one before
    close[1:-1], close[starts] = rounded[1:] <= limits[:-1], False
    if len(unsure := (close[:-1] | close[1:]).nonzero()[0]):
        lasts = starts[starts.searchsorted(unsure, "right") - 1] + depth - 1
        unsure = unsure[rounded[unsure] <= limits[lasts]]
        rows[unsure] = rows[unsure[exact_order(searches[unsure], rows[unsure])]]
    return searches[starts], rows[starts[:, None] + np.arange(depth)]
