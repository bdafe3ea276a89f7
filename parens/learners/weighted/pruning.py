"""Skipping the leaves of rows that are too far to matter, under each search's own weights.

One ordering of the rows in space serves every member: a leaf's box is at some distance from the
query in each numeric feature, and the weighted sum of those bounds the distance to all its rows.
A nominal feature can only add to that, and a row's gap adds more than the mean in its place.
"""

from math import isqrt

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.space import Leaves
from parens.learners.weighted.estimates import multiply
from parens.learners.weighted.products import Products, encode_rows, n_terms
from parens.learners.weighted.searches import NOWHERE, Searches
from parens.learners.weighted.shortlist import Shortlist, ceilings, settle

LEAST_ROWS = 4096
LEAST_SEARCHES = 512
ROWS_FOR_ANY_SEARCH = 2**17  # scanning too would keep a second encoding of so many rows
LEAST_QUERIES_FOR_OWN_TERMS = 256
NEAR_LEAVES = 6
MOST_SHARE_VISITED = 0.45
MOST_CANDIDATES = 2**21
PAIRS_PER_BLOCK = 2**23
PAIRS_PER_TILE = 2**17


def query_blocks(searches: Searches) -> list[slice]:
    """Equal blocks of queries to prune for at once; none if ordering the rows would not pay."""
    train, queries, weights, depth, _ = searches
    size, are_many = _leaf_size(train), len(weights) * len(queries) >= LEAST_SEARCHES
    is_tall = train.n_rows >= (LEAST_ROWS if are_many else ROWS_FOR_ANY_SEARCH)
    if not is_tall or 4 * depth > size or not len(Metric.of(train).numeric):
        return []
    most = PAIRS_PER_BLOCK // max(train.n_rows // size, 4 * n_terms(train)) // len(weights)
    return blocks(len(queries), -(-len(queries) // len(blocks(len(queries), most))))


def pruned(products: Products) -> Array | None:
    """The nearest rows, (depth, n_searches); None if too many leaves are near, or rows tie."""
    train, searches = products.train, products.searches
    leaves = train.shared("weighted leaves", lambda: _leaves(train))
    rows = train.shared("leaves' terms", lambda: encode_rows(train, leaves.order, leaves.size))
    if (plan := _plan(products, leaves, rows)) is None:
        return None
    own = searches.is_fixed and len(products.queries) >= LEAST_QUERIES_FOR_OWN_TERMS
    pieces, room = [], MOST_CANDIDATES
    batches = products.in_own_terms(rows, 1) if own else products.in_all_terms(rows)
    for (numbers,), (asked,), own_rows in batches:
        limits, visits = (each[numbers[0] : numbers[-1] + 1] for each in plan)
        if (near := _visit(asked, own_rows[:, 0], limits, visits, room)) is None:
            return None
        near = near.take((near.rows < train.n_rows).nonzero()[0])
        limits = products.beyond(numbers, _ceilings_among(near, limits, searches.depth))
        owners, places, rounded = near.take((near.rounded <= limits[near.numbers]).nonzero()[0])
        pieces.append(Shortlist(numbers[owners], leaves.order[places], rounded))
        room -= len(places)
    found = np.full((searches.depth, products.numbers.size), NOWHERE)
    if room < MOST_CANDIDATES:
        settle(products, pieces, found)
    return found


def _leaf_size(train: Train) -> int:
    return 1 << max(6, isqrt(train.n_rows // 2).bit_length() - 1)


def _leaves(train: Train) -> Leaves:
    points = Metric.of(train).coordinates(train.X).astype(np.float32)
    return Leaves.of(np.nan_to_num(points, copy=False), _leaf_size(train))


def _plan(products: Products, leaves: Leaves, rows: Array) -> tuple[Array, Array] | None:
    """Each search's limit, from the leaves nearest its query, and the leaves that are within it.

    They are (n_searches,) and (n_searches, n_leaves), or None if too many leaves are within.
    """
    asked, depth = products.all_terms, products.searches.depth
    n_members, n_queries, width = asked.shape
    points = products.metric.coordinates(products.queries).astype(np.float32)
    weights = products.term_weights[..., : points.shape[1]].swapaxes(0, 1)
    weights = np.broadcast_to(weights, (n_queries, *weights.shape[1:]))
    limits = np.empty((n_members, n_queries), np.float32)
    visits = np.empty((n_members, n_queries, len(leaves)), bool)
    for tile in blocks(n_queries, PAIRS_PER_TILE // (len(leaves) * max(n_members, width // 2))):
        gaps, these = _gaps(leaves, points[tile]), products.numbers[:, tile]
        near = gaps.sum(axis=1)[:, :-1].argpartition(NEAR_LEAVES, axis=1)[:, :NEAR_LEAVES]
        nearby = multiply(asked[:, tile].swapaxes(0, 1).copy(), rows.take(near.T, axis=0))
        limit = products.beyond(these, ceilings(np.minimum.reduce(nearby), depth).T)
        limits[:, tile] = limit = np.where(products.blank[these], np.float32(-1), limit)
        reach = products.beyond(these, limit).T[..., None]  # once more, as the boxes round too
        np.less_equal(multiply(weights[tile], gaps), reach, out=visits[:, tile].swapaxes(0, 1))
        if tile.start == 0 and visits[:, tile].mean() > MOST_SHARE_VISITED:
            return None
    return limits.ravel(), visits.reshape(-1, len(leaves))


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


def _ceilings_among(near: Shortlist, limits: Array, depth: int) -> Array:
    """Each search's limit, lowered as far as the minima of groups of its candidates allow."""
    n_groups = 2 << depth.bit_length()
    minima = limits.repeat(n_groups)
    np.minimum.at(minima, near.numbers * n_groups + (near.rows & (n_groups - 1)), near.rounded)
    return ceilings(minima.reshape(-1, n_groups), depth)
