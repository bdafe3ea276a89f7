"""From a few candidates for each of very many searches to their nearest rows, exactly."""

from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.learners.neighbours.metric import nearest_first
from parens.learners.weighted.estimates import Estimates
from parens.learners.weighted.searches import NOWHERE, Searches


class Shortlist(NamedTuple):
    """Candidates: their searches' numbers, their rows and rounded distances, (n_candidates,)."""

    numbers: Array
    rows: Array
    rounded: Array

    def take(self, places: Array) -> "Shortlist":
        return Shortlist(*(values[places] for values in self))


def ceilings(minima: Array, depth: int) -> Array:
    """A distance that `depth` rows are within, from the minima of groups along the last axis."""
    # Floats sort faster by their bits. Only those below 0 are then out of order, by rounding alone.
    return np.abs(np.sort(minima.view(np.int32))[..., depth - 1].view(np.float32))


def settle(estimates: Estimates, pieces: list[Shortlist], found: Array) -> None:
    """Write the nearest rows of these searches into found, (depth, n_searches)."""
    shortlist = Shortlist(*map(np.concatenate, zip(*pieces, strict=True)))
    if estimates.searches.dissent >= 0:
        shortlist = _left_by_majorities(estimates.searches, shortlist, found)
    if len(shortlist.rows):
        _settle_in_order(estimates, shortlist._replace(rounded=np.abs(shortlist.rounded)), found)


def _left_by_majorities(searches: Searches, shortlist: Shortlist, found: Array) -> Shortlist:
    """Answer the searches whose candidates agree well enough, and return the others."""
    first = shortlist.numbers.min()
    local = shortlist.numbers - first
    cells = local * searches.train.n_classes + searches.train.y[shortlist.rows]
    sizes = np.bincount(local)
    leads = (np.bincount(cells)[cells] >= (sizes - searches.dissent)[local]).nonzero()[0]
    leader = np.full(len(sizes), NOWHERE)
    leader[local[leads]] = shortlist.rows[leads]
    # Searches that are not in this batch have no leader, and keep what they had.
    span = found[:, first : first + len(sizes)]
    np.maximum(span, leader, out=span)
    return shortlist.take((leader[local] == NOWHERE).nonzero()[0])


def _settle_in_order(estimates: Estimates, shortlist: Shortlist, found: Array) -> None:
    """Only the candidates that rounding could have swapped are measured again."""
    # The bits of a positive float sort as it does, and NumPy sorts 16-bit keys in linear time.
    bits, depth = shortlist.rounded.view(np.uint32), len(found)
    keys = np.array([bits, bits >> 16, shortlist.numbers, shortlist.numbers >> 16], np.uint16)
    numbers, rows, rounded = shortlist.take(np.lexsort(keys))
    starts = np.concatenate([[True], numbers[1:] != numbers[:-1]]).nonzero()[0]
    limits = estimates.beyond(numbers, rounded)
    close = np.zeros(len(rows) + 1, bool)  # whether each may truly be as near as the one before
    close[1:-1], close[starts] = rounded[1:] <= limits[:-1], False
    if len(unsure := (close[:-1] | close[1:]).nonzero()[0]):
        lasts = starts[starts.searchsorted(unsure, "right") - 1] + depth - 1
        unsure = unsure[rounded[unsure] <= limits[lasts]]
        asking, among = numbers[unsure], rows[unsure]
        distances = estimates.searches.distances(asking, among)
        rows[unsure] = among[nearest_first(distances, estimates.train.keys[among], asking)]
    found[:, numbers[starts]] = rows[starts + np.arange(depth)[:, None]]
