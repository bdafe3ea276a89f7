"""The few nearest rows of very many searches, without sorting any search's distances.

Row r is in lane r % n_lanes. The k-th smallest of a search's lane minima is at least its k-th
distance, and hardly more, so the rows within it are a shortlist of little more than k.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.neighbours.metric import nearest_first
from parens.learners.weighted.searches import NOWHERE, Searches, exact_distances

CANDIDATES_PER_BATCH = 2**14


class Shortlist(NamedTuple):
    """Candidates: the numbers of their searches, their rows and estimates, each (n_candidates,)."""

    numbers: Array
    rows: Array
    estimates: Array

    def where(self, kept: Array) -> "Shortlist":
        places = kept.nonzero()[0]
        return Shortlist(*(values[places] for values in self))


def joined(pieces: Sequence[Shortlist]) -> Shortlist:
    if len(pieces) == 1:
        return pieces[0]
    return Shortlist(*map(np.concatenate, zip(*pieces, strict=True)))


def ceilings(minima: Array, depth: int) -> Array:
    """A distance that `depth` rows are within, from lane minima along the last axis."""
    # Floats sort faster by their bits. Only those below 0 are then out of order, by rounding alone.
    return np.abs(np.sort(minima.view(np.int32))[..., depth - 1].view(np.float32))


def shortlists(searches: Searches, depth: int) -> Iterator[Shortlist]:
    """Whole searches' candidates among all rows, in batches so large that they take few calls."""
    n_rows = searches.train.n_rows
    # Enough lanes that neighbours seldom share one, and that each is short.
    n_lanes = 1 << (max(32, 4 * depth, min(isqrt(3 * n_rows // 2), 256)) - 1).bit_length()
    batch, size = [], 0
    for numbers, slabs in searches.tiles(n_lanes):
        numbers, slabs = numbers.ravel(), slabs.reshape(len(slabs), -1, n_lanes)
        slabs[-1, :, n_rows - (len(slabs) - 1) * n_lanes :] = np.inf
        minima = np.minimum.reduce(slabs)
        limits = searches.beyond(numbers, ceilings(minima, depth))
        limits[searches.blank[numbers]] = -np.inf
        lanes = (minima <= limits[:, None]).ravel().nonzero()[0]
        owners = lanes // n_lanes
        estimates = slabs.reshape(len(slabs), -1).take(lanes, axis=1)
        cells = (estimates <= limits[owners]).ravel().nonzero()[0]
        slab = cells // max(1, len(lanes))
        lane = cells - slab * len(lanes)
        rows = slab * n_lanes + (lanes[lane] & (n_lanes - 1))
        batch.append(Shortlist(numbers[owners[lane]], rows, estimates.take(cells)))
        if (size := size + len(rows)) >= CANDIDATES_PER_BATCH:
            yield joined(batch)
            batch, size = [], 0
    if size:
        yield joined(batch)


def select(searches: Searches, lists: Iterable[Shortlist], depth: int, dissent: int) -> Array:
    """The nearest rows, (depth, n_members, n_queries), or NOWHERE for a search with no list."""
    found = np.full((depth, searches.numbers.size), NOWHERE)
    for shortlist in lists:
        if dissent >= 0:
            shortlist = _settle_majorities(searches.train, shortlist, dissent, found)
        _settle_in_order(searches, shortlist, found)
    return found.reshape(depth, *searches.numbers.shape)


def _settle_in_order(searches: Searches, shortlist: Shortlist, found: Array) -> None:
    """Only the candidates that rounding could have swapped are measured again."""
    train, depth = searches.train, len(found)
    numbers, rows, estimates = _sorted(shortlist)
    is_first = np.ones(len(rows), bool)
    is_first[1:] = numbers[1:] != numbers[:-1]
    starts, limits = is_first.nonzero()[0], searches.beyond(numbers, estimates)
    close = np.zeros(len(rows) + 1, bool)  # whether each may truly be as near as the one before
    close[1:-1] = (estimates[1:] <= limits[:-1]) & ~is_first[1:]
    if len(unsure := (close[:-1] | close[1:]).nonzero()[0]):
        lasts = starts[starts.searchsorted(unsure, "right") - 1] + depth - 1
        unsure = unsure[estimates[unsure] <= limits[lasts]]
        asking, among = numbers[unsure], rows[unsure]
        distances = exact_distances(train, searches.queries, searches.weights, asking, among)
        rows[unsure] = among[nearest_first(distances, train.keys[among], asking)]
    found[:, numbers[starts]] = rows[starts + np.arange(depth)[:, None]]


def _settle_majorities(train: Train, shortlist: Shortlist, dissent: int, found: Array) -> Shortlist:
    """Answer the searches whose candidates agree well enough, and return the others."""
    numbers, rows, _ = shortlist
    first = numbers.min()
    local = numbers - first
    cells = local * train.n_classes + train.y[rows]
    sizes = np.bincount(local)
    leads = (np.bincount(cells)[cells] >= (sizes - dissent)[local]).nonzero()[0]
    leader = np.full(len(sizes), NOWHERE)
    leader[local[leads]] = rows[leads]
    # Searches that are not in this batch have no leader, and keep what they had.
    span = found[:, first : first + len(sizes)]
    np.maximum(span, leader, out=span)
    return shortlist.where(leader[local] == NOWHERE)


def _sorted(shortlist: Shortlist) -> Shortlist:
    """By search, and then by estimate. NumPy sorts 16-bit keys in linear time."""
    numbers, rows, estimates = shortlist.numbers, shortlist.rows, np.abs(shortlist.estimates)
    bits = estimates.view(np.uint32)
    order = np.lexsort(np.array([bits, bits >> 16, numbers, numbers >> 16], np.uint16))
    return Shortlist(numbers[order], rows[order], estimates[order])
