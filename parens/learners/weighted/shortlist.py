"""From a few candidates for each of very many searches to their nearest rows, exactly."""

from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.learners.ranking import first_exactly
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
        order = estimates.searches.exact_order
        numbers, rows = first_exactly(shortlist, len(found), estimates.beyond, order)
        found[:, numbers] = rows.T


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
