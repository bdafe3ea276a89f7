"""Picking each search's candidates from its estimated distances to all rows."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from parens.data.record import Array
from parens.learners.weighted.searches import NOWHERE, Searches
from parens.learners.weighted.shortlist import Shortlist, ceilings, joined, settle

CANDIDATES_PER_BATCH = 2**14
MOST_ROWS_TO_SORT = 256
FAR = 1e38


def scan(searches: Searches, depth: int, dissent: int) -> Array:
    """The nearest of all rows, (depth, n_members, n_queries)."""
    found = np.full((depth, searches.numbers.size), NOWHERE)
    is_short = depth < searches.train.n_rows <= MOST_ROWS_TO_SORT
    batch, size = [], 0
    for piece in _left_by_sorting(searches, found) if is_short else _by_lanes(searches, depth):
        batch.append(piece)
        if (size := size + len(piece.rows)) >= CANDIDATES_PER_BATCH:
            settle(searches, joined(batch), dissent, found)
            batch, size = [], 0
    if size:
        settle(searches, joined(batch), dissent, found)
    return found.reshape(depth, *searches.numbers.shape)


def _by_lanes(searches: Searches, depth: int) -> Iterator[Shortlist]:
    """Row r is in lane r % n_lanes. The k-th least of a search's lane minima is at least its k-th
    distance, and hardly more, so the rows within it are a shortlist of little more than k."""
    n_rows = searches.train.n_rows
    # Enough lanes that neighbours seldom share one, and that each is short.
    n_lanes = 1 << (max(32, 4 * depth, min(isqrt(2 * n_rows), 256)) - 1).bit_length()
    for numbers, slabs in _tiles(searches, n_lanes):
        minima = np.minimum.reduce(slabs)
        limits = searches.beyond(numbers, ceilings(minima, depth))
        limits[searches.blank[numbers]] = -np.inf
        lanes = (minima <= limits[:, None]).ravel().nonzero()[0]
        owners = lanes // n_lanes
        estimates = slabs.reshape(len(slabs), -1).take(lanes, axis=1, mode="clip")
        cells = (estimates <= limits[owners]).ravel().nonzero()[0]
        slab = cells // max(1, len(lanes))
        lane = cells - slab * len(lanes)
        rows = slab * n_lanes + (lanes[lane] & (n_lanes - 1))
        yield Shortlist(numbers[owners[lane]], rows, estimates.take(cells))


def _left_by_sorting(searches: Searches, found: Array) -> Iterator[Shortlist]:
    """Sort each search's estimates, with the rows in their last bits. Only doubts are listed."""
    depth, last_bits = len(found), MOST_ROWS_TO_SORT - 1
    searches.stretch += 4 * MOST_ROWS_TO_SORT * 2.0**-23
    for numbers, (estimates,) in _tiles(searches, -(-searches.train.n_rows // 16) * 16):
        keys = estimates.view(np.int32)
        keys &= 0x7FFFFFFF - last_bits
        keys |= np.arange(keys.shape[1], dtype=np.int32)
        keys.sort()
        first = estimates[:, : depth + 1].T.copy()
        limits, blank = searches.beyond(numbers, first[:-1]), searches.blank[numbers]
        doubtful = (first[1:] <= limits).any(axis=0)
        found[:, numbers] = np.where(
            doubtful | blank, NOWHERE, first[:-1].view(np.int32) & last_bits
        )
        if len(unsure := (doubtful & ~blank).nonzero()[0]):
            cells = (estimates[unsure] <= limits[-1, unsure, None]).ravel().nonzero()[0]
            owners, ranks = unsure[cells // keys.shape[1]], cells % keys.shape[1]
            yield Shortlist(
                numbers[owners], keys[owners, ranks] & last_bits, estimates[owners, ranks]
            )


def _tiles(searches: Searches, n_lanes: int) -> Iterator[tuple[Array, Array]]:
    """Numbers (n_searches,) and slabs (n_slabs, n_searches, n_lanes), whose padding is far."""
    for numbers, slabs in searches.tiles(n_lanes):
        slabs[-1, ..., searches.train.n_rows - (len(slabs) - 1) * n_lanes :] = FAR
        yield numbers.ravel(), slabs.reshape(len(slabs), -1, n_lanes)
