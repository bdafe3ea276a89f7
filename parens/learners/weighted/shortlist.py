"""From a few candidates for each of very many searches to their nearest rows, exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.neighbours.metric import nearest_first
from parens.learners.weighted.searches import NOWHERE, Searches, exact_distances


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


def settle(searches: Searches, shortlist: Shortlist, dissent: int, found: Array) -> None:
    """Write the nearest rows of the searches in this shortlist into found, (depth, n_searches)."""
    if dissent >= 0:
        shortlist = _settle_majorities(searches.train, shortlist, dissent, found)
    if len(shortlist.rows):
        _settle_in_order(searches, shortlist, found)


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
