"""One search for all members: each walks a query's list of neighbours until it has k copies."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.screen import rows_of
from parens.learners.neighbours.search import Search
from parens.learners.neighbours.votes import vote_counts
from parens.learners.scores import TIE

CELLS_PER_TILE = 2**18
EVERYONE = slice(None)


class Walk(NamedTuple):
    """Some members' way down some queries' lists.

    queries : (n_queries,) positions among all the queries.
    rows : (depth, n_queries) training rows, nearest first.
    passed : (depth, n_queries, n_members) each member's copies of the rows up to that depth.
    """

    members: slice
    queries: Array
    rows: Array
    passed: Array

    def falls_short(self, needs: Array | float) -> Array:
        """(n_queries, n_members) where the list ends before a member has what it needs."""
        return self.passed[-1] < needs * (1 - TIE)

    def reaching(self, copies: Array, values: Array) -> Array:
        """`values`, (depth, n_queries), where members have passed so many `copies`.

        copies : broadcasts to (..., 1, n_queries, n_members). Returns (..., n_queries, n_members).
        """
        short = (self.passed[:-1] < copies).view(np.uint8)
        steps = np.add.reduce(short, -3, np.min_scalar_type(len(values)))
        cells = np.multiply(steps, values.shape[1], dtype=np.intp)
        cells += np.arange(values.shape[1])[:, None]
        return values.take(cells)

    def votes(self, train: Train, k: int, worth: Array | None) -> Array:
        """The `vote_counts` of the k nearest copies, (n_queries, n_members, n_classes)."""
        copies = np.minimum(self.passed, float(k))
        copies[1:] = copies[1:] - copies[:-1]
        classes = np.broadcast_to(train.y[self.rows][..., None], copies.shape)
        return vote_counts(classes, train.n_classes, worth, copies)


class Walker:
    """Makes walks until the last one for each member and query passes the copies that it needs.

    counts : (n_rows, n_members). needs : (n_members,) at most the copies that the search covers.
    short : (n_queries, n_members) which have not got that far yet.
    """

    def __init__(self, search: Search, queries: Array, counts: Array, needs: Array) -> None:
        self.search, self.queries, self.counts, self.needs = search, queries, counts, needs
        self.short: Array = np.ones((len(queries), len(needs)), bool)

    def together(self, depth: int) -> Iterator[Walk]:
        """All members down the same lists, which deepen for as long as sharing them pays."""
        asking = np.arange(len(self.queries))
        shared = len(self.needs) > 1 or depth <= self.needs[0] or self._sharing_pays(asking, depth)
        while shared:
            yield from self._searching(self.search, depth, asking, EVERYONE)
            if depth >= len(self.search.rows) or not self.short.any():
                return
            asking, depth = np.flatnonzero(self.short.any(axis=1)), 4 * depth
            shared = self._sharing_pays(asking, depth)
        yield from self.alone()

    def alone(self) -> Iterator[Walk]:
        """Each member that is still short searches the rows that it drew."""
        train, rows = self.search.train, self.search.rows
        for member in np.flatnonzero(self.short.any(axis=0)).tolist():
            drawn = Search(train, rows[self.counts[:, member][rows] > 0])
            for depth in depths(self.needs[member], len(drawn.rows)):
                if len(asking := self.short[:, member].nonzero()[0]):
                    yield from self._searching(drawn, depth, asking, slice(member, member + 1))

    def down(self, lists: Array, asking: Array, members: slice = EVERYONE) -> Walk:
        """The walk down lists (depth, n_asking) for the queries at these positions."""
        counts = self.counts
        copies = counts.take(lists, axis=0) if members == EVERYONE else counts[:, members][lists]
        walk = Walk(members, asking, lists, running_totals(copies))
        self.short[asking, members] = walk.falls_short(self.needs[members])
        return walk

    def _searching(
        self, search: Search, depth: int, asking: Array, members: slice
    ) -> Iterator[Walk]:
        depth, n_members = min(depth, len(search.rows)), len(self.needs[members])
        for batch in blocks(len(asking), 2**20 // depth):
            lists = search.nearest(rows_of(self.queries, asking[batch]), depth)
            for tile in blocks(len(lists), CELLS_PER_TILE // (depth * n_members)):
                yield self.down(lists[tile].T, asking[batch][tile], members)

    def _sharing_pays(self, asking: Array, depth: int) -> bool:
        """Whether lists this deep cost less than a search by each member that is short."""
        n_rows, n_short = len(self.search.rows), self.short[asking].sum(axis=0)
        shared = len(asking) * min(depth, n_rows) * (1 + len(self.needs) / 25)
        set_up = np.count_nonzero(n_short) * (3000 + n_rows / 8)
        return bool(shared < set_up + 2 * n_short @ self.needs)


def running_totals(copies: Array) -> Array:
    """The sums down the first axis, as narrow as they can be. It may overwrite `copies`."""
    if copies.dtype.kind == "f":
        return copies.cumsum(axis=0, dtype=float)
    most = int(np.maximum.reduce(copies, None)) * len(copies)
    copies = copies.astype(np.min_scalar_type(most), copy=False)
    for before, these in pairwise(copies):  # unlike cumsum, this is vectorised
        these += before
    return copies


def depths(need: float, n_rows: int) -> Iterator[int]:
    """Depths to try, from the least at which whole counts are enough, up to all the rows."""
    depth = ceil(need)
    while depth < n_rows:
        yield depth
        depth *= 4
    yield n_rows


def likely_depth(k: int) -> int:
    """How many rows give k copies to all but one bootstrap sample in tens of thousands."""
    return int(k + 4.5 * sqrt(k) + 5)
