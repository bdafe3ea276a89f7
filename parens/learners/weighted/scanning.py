"""Picking each search's candidates from its estimates for all rows."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from parens.data.record import Array
from parens.learners.weighted.estimates import Estimates
from parens.learners.weighted.searches import NOWHERE
from parens.learners.weighted.shortlist import Shortlist, ceilings, settle

CANDIDATES_PER_BATCH = 2**14
MOST_ROWS_TO_SORT = 256
FAR = 1e38


def scan(estimates: Estimates) -> Array:
    """The nearest rows, (depth, n_searches). Candidates are settled in batches, to save calls."""
    depth = estimates.searches.depth
    found, batch, size = np.full((depth, estimates.numbers.size), NOWHERE), [], 0
    is_short = depth < estimates.train.n_rows <= MOST_ROWS_TO_SORT
    for piece in _left_by_sorting(estimates, found) if is_short else _by_lanes(estimates, depth):
        batch.append(piece)
        if (size := size + len(piece.rows)) >= CANDIDATES_PER_BATCH:
            settle(estimates, batch, found)
            batch, size = [], 0
    if size:
        settle(estimates, batch, found)
    return found


def _by_lanes(estimates: Estimates, depth: int) -> Iterator[Shortlist]:
    """The k-th least of a search's lane minima is its k-th distance, or little more."""
    # Enough lanes that neighbours seldom share one, and that each is short.
    least = max(32, 4 * depth, min(isqrt(2 * estimates.train.n_rows), 256))
    for numbers, slabs in _tiles(estimates, n_lanes := 1 << (least - 1).bit_length()):
        minima = np.minimum.reduce(slabs)
        limits = estimates.beyond(numbers, ceilings(minima, depth))
        limits[estimates.blank[numbers]] = -np.inf
        lanes = (minima <= limits[:, None]).ravel().nonzero()[0]
        owners, rounded = lanes // n_lanes, slabs.reshape(len(slabs), -1).take(lanes, axis=1)
        cells = (rounded <= limits[owners]).ravel().nonzero()[0]
        slab = cells // max(1, len(lanes))
        lane = cells - slab * len(lanes)
        rows = slab * n_lanes + (lanes[lane] & (n_lanes - 1))
        yield Shortlist(numbers[owners[lane]], rows, rounded.take(cells))


def _left_by_sorting(estimates: Estimates, found: Array) -> Iterator[Shortlist]:
    """Sort each search's estimates, with the rows in their last bits. Only doubts are listed."""
    depth, row_bits = len(found), MOST_ROWS_TO_SORT - 1
    estimates.stretch += 4 * MOST_ROWS_TO_SORT * 2.0**-23
    for numbers, (rounded,) in _tiles(estimates, -(-estimates.train.n_rows // 16) * 16):
        keys = rounded.view(np.int32)
        keys &= 0x7FFFFFFF - row_bits
        keys |= np.arange(keys.shape[1], dtype=np.int32)
        keys.sort()
        first, known = rounded[:, : depth + 1].T.copy(), ~estimates.blank[numbers]
        limits = estimates.beyond(numbers, first[:-1])
        sure = (first[1:] > limits).all(axis=0)
        found[:, numbers] = np.where(known & sure, first[:-1].view(np.int32) & row_bits, NOWHERE)
        unsure = (known & ~sure).nonzero()[0]
        owners, ranks = (rounded[unsure] <= limits[-1, unsure, None]).nonzero()
        cells = unsure[owners], ranks
        yield Shortlist(numbers[cells[0]], keys[cells] & row_bits, rounded[cells])


def _tiles(estimates: Estimates, n_lanes: int) -> Iterator[tuple[Array, Array]]:
    """Numbers (n_searches,) and slabs (n_slabs, n_searches, n_lanes), whose padding is far."""
    for numbers, slabs in estimates.tiles(n_lanes):
        slabs[-1, ..., estimates.train.n_rows - (len(slabs) - 1) * n_lanes :] = FAR
        yield numbers.ravel(), slabs.reshape(len(slabs), -1, n_lanes)
