"""Skipping the leaves of rows that are too far to matter, under each search's own weights.

One ordering of the rows in space serves every member: a leaf's box is at some distance from the
query in each numeric feature, and the weighted sum of those bounds the distance to all its rows.
A nominal feature can only add to that, and a row's gap adds more than the mean in its place.
"""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.space import Leaves
from parens.learners.weighted.products import Products, encode_rows, n_terms
from parens.learners.weighted.searches import Room, multiply
from parens.learners.weighted.shortlist import Shortlist, ceilings, joined

LEAST_ROWS = 4096
LEAST_SEARCHES = 512
ROWS_FOR_ANY_SEARCH = 2**17
"""So tall a table is ordered even for one search, and then seldom has to be encoded twice."""
LEAST_VISITS_FOR_OWN_TERMS = 50
NEAR_LEAVES = 6
PAIRS_PER_BLOCK = 2**23
PAIRS_PER_TILE = 2**17
MOST_CANDIDATES = 2**21
PROFIT = 0.8
"""Leaves are used if visiting them would cost at most this share of measuring all rows."""


class Plan(NamedTuple):
    """limits : (n_members, n_queries) the estimate beyond which no row matters.

    visits : (n_members, n_queries, n_leaves) the leaves that may hold a row within that.
    """

    limits: Array
    visits: Array


def leaf_size(n_rows: int) -> int:
    return 1 << max(6, isqrt(n_rows // 2).bit_length() - 1)


def queries_per_block(train: Train, n_members: int, n_queries: int, depth: int) -> int:
    """How many queries to prune for at once; 0 if ordering the rows would not pay."""
    size = leaf_size(train.n_rows)
    least_rows = LEAST_ROWS if n_members * n_queries >= LEAST_SEARCHES else ROWS_FOR_ANY_SEARCH
    if train.n_rows < least_rows or 4 * depth > size or not len(Metric.of(train).numeric):
        return 0
    most = PAIRS_PER_BLOCK // max(train.n_rows // size, 4 * n_terms(train)) // n_members
    return -(-n_queries // -(-n_queries // max(1, most)))


def pruned_shortlist(products: Products, depth: int) -> Shortlist | None:
    """Every search's candidates; None if too few leaves can be skipped, or too many rows tie."""
    train = products.train
    leaves, rows = train.shared("leaves of terms", lambda: _encoded_leaves(train))
    if (plan := _plan(products, leaves, rows, depth)) is None:
        return None
    pieces, room = [], MOST_CANDIDATES
    for members, asked, own_rows in _sides(products, rows, plan.visits):
        searches, limits = products.numbers[members].ravel(), plan.limits[members].ravel()
        found = _visit(asked, own_rows, limits, plan.visits[members].reshape(len(limits), -1), room)
        if found is None:
            return None
        found = found.where(found.rows < train.n_rows)
        closer = products.beyond(searches, _ceilings_among(found, limits, depth))
        owners, places, estimates = found.where(found.estimates <= closer[found.numbers])
        pieces.append(Shortlist(searches[owners], leaves.order[places], estimates))
        room -= len(places)
    return joined(pieces) if room < MOST_CANDIDATES else None


def _uses_own_terms(products: Products, visits: Array) -> bool:
    """Whether a member comes to a leaf often enough to pay for picking out its own terms there."""
    per_leaf = np.count_nonzero(visits) / visits.size * len(products.queries)
    return products.is_fixed and bool(per_leaf >= LEAST_VISITS_FOR_OWN_TERMS)


def _pays(products: Products, visits: Array) -> bool:
    """Compare the work per row of these visits and of a full scan, with constants for selection."""
    width = products.all_terms.shape[2]
    needed = products.n_used / 2 if products.is_fixed else width
    per_visit = (needed if _uses_own_terms(products, visits) else width) + 20
    return bool(visits.mean() * per_visit <= PROFIT * (needed + 8))


def _sides(products: Products, rows: Array, visits: Array) -> Iterator[tuple[slice, Array, Array]]:
    """Some members, their searches' terms (n_searches, width), and the leaves' terms to match."""
    if _uses_own_terms(products, visits):
        room = Room()
        for member in blocks(len(products.weights), 1):
            asked, own_rows = products.own_terms(member, rows, room)
            yield member, asked[0], own_rows[:, 0]
    else:
        yield slice(None), products.all_terms.reshape(products.numbers.size, -1), rows


def _encoded_leaves(train: Train) -> tuple[Leaves, Array]:
    """The leaves, and their terms, (n_leaves, n_terms + 1, size)."""
    points = np.nan_to_num(Metric.of(train).coordinates(train.X).astype(np.float32), copy=False)
    leaves = Leaves.of(points, leaf_size(train.n_rows))
    del points
    return leaves, encode_rows(train, leaves.order, leaves.size)


def _plan(products: Products, leaves: Leaves, rows: Array, depth: int) -> Plan | None:
    """Limits from the leaves nearest each query; None if they rule out too few of the others."""
    asked, searches = products.all_terms, products.numbers
    n_members, n_queries, width = asked.shape
    points = Metric.of(products.train).coordinates(products.queries).astype(np.float32)
    weights = products.term_weights[..., : points.shape[1]].swapaxes(0, 1)
    weights = np.broadcast_to(weights, (n_queries, *weights.shape[1:]))
    limits = np.empty(searches.shape, np.float32)
    visits = np.empty((*searches.shape, len(leaves)), bool)
    for tile in blocks(n_queries, PAIRS_PER_TILE // (len(leaves) * max(n_members, width // 2))):
        gaps, these = _gaps(leaves, points[tile]), searches[:, tile]
        near = gaps.sum(axis=1)[:, :-1].argpartition(NEAR_LEAVES, axis=1)[:, :NEAR_LEAVES]
        nearby = multiply(asked[:, tile].swapaxes(0, 1).copy(), rows.take(near.T, axis=0))
        limit = products.beyond(these, ceilings(np.minimum.reduce(nearby), depth).T)
        limits[:, tile] = limit = np.where(products.blank[these], np.float32(-1), limit)
        reach = products.beyond(these, limit).T[..., None]  # once more, as the boxes round too
        np.less_equal(multiply(weights[tile], gaps), reach, out=visits[:, tile].swapaxes(0, 1))
        if tile.start == 0 and not _pays(products, visits[:, tile]):
            return None
    return Plan(limits, visits)


def _gaps(leaves: Leaves, points: Array) -> Array:
    """Each feature's least term for each leaf, (n_queries, n_numeric, n_leaves)."""
    spread = points[..., None].repeat(len(leaves), axis=2)  # NumPy is slow to broadcast here
    apart = np.maximum(spread, leaves.low)
    np.minimum(apart, leaves.high, out=apart)
    apart -= spread
    apart *= apart
    apart[np.isnan(points)] = 0
    return apart


def _parties(visits: Array) -> tuple[Array, Array]:
    """Visits (n_searches, n_leaves) in equal parties: leaves (n,) and their visitors (n, size).

    One batched product then serves many leaves. Numbers from n_searches on fill a last party up.
    """
    n_searches, n_leaves = visits.shape
    size = 1 << min(7, isqrt(4 * np.count_nonzero(visits) // n_leaves).bit_length())
    vacancies = -np.add.reduce(visits.view(np.uint8), 0, np.uint8) % size  # size divides 256
    booked = np.hstack([visits.T, np.arange(size) < vacancies[:, None]])
    visitors = booked.ravel().nonzero()[0].reshape(-1, size)
    leaves = visitors[:, 0] // (n_searches + size)
    visitors -= leaves[:, None] * (n_searches + size)
    return leaves, visitors


def _visit(asked: Array, rows: Array, limits: Array, visits: Array, most: int) -> Shortlist | None:
    """The places in the leaves' order within each search's limit, unless there are too many."""
    # The last term takes the limit off, so that the product says at once whether a row is within.
    # A last search, which fills parties up, is beyond every row.
    asked = np.vstack([asked, np.zeros_like(asked[0])])
    asked[:-1, -1] -= limits
    asked[-1, -1] = 1
    (leaves, visitors), size = _parties(visits), rows.shape[2]
    hits, excesses, per_party = [np.empty(0, np.intp)], [limits[:0]], visitors.shape[1] * size
    for tile in blocks(len(leaves), PAIRS_PER_TILE // per_party):
        parties = asked.take(visitors[tile], axis=0, mode="clip")
        excess = multiply(parties, rows.take(leaves[tile], axis=0))
        cells = (excess <= 0).ravel().nonzero()[0]
        hits.append(cells + tile.start * per_party)
        excesses.append(excess.take(cells))
        if (most := most - len(cells)) < 0:
            return None
    cells = np.concatenate(hits)
    owners = visitors.take(cells // size)
    places = leaves[cells // per_party] * size + (cells & (size - 1))
    return Shortlist(owners, places, np.concatenate(excesses) + limits[owners])


def _ceilings_among(found: Shortlist, limits: Array, depth: int) -> Array:
    """Each search's limit, lowered as far as the lane minima of its candidates allow."""
    n_lanes = 2 << depth.bit_length()
    minima = limits.repeat(n_lanes)
    np.minimum.at(minima, found.numbers * n_lanes + (found.rows & (n_lanes - 1)), found.estimates)
    return ceilings(minima.reshape(-1, n_lanes), depth)
