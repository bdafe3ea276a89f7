"""Screening only the leaves of rows that are close enough to matter."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.neighbours.screen import Asked, Candidates, Groups, Screen
from parens.learners.space import Leaves

LEAF = 512
LEAVES_PER_BRANCH = 16
DEEPEST = LEAF // 2
MOST_VISITED = 0.4  # of the leaves
FEWEST_QUERIES = 128  # to visit leaves for


class LeafScreen(Screen):
    """A screen whose rows are ordered in space by their numeric features.

    A leaf's box bounds the distance from below: a nominal feature can only add to it, and a row's
    gap adds more than the mean that stands for it.
    """

    def __init__(self, screen: Screen) -> None:
        points = screen.terms[: len(screen.rows), : screen.n_numeric]
        self.leaves = Leaves.of(points, LEAF)
        self.branches = self.leaves.merged(LEAVES_PER_BRANCH)
        # A first limit comes from a home of a few leaves. A closer one pays among many leaves.
        self.leaves_per_home = 4 if len(self.leaves) >= 64 else 1
        rows = screen.rows[self.leaves.order]
        super().__init__(screen.train, rows, screen.for_gaps, screen.precise)

    @classmethod
    def if_faster(cls, screen: Screen, queries: Array, k: int) -> Screen:
        """Leaves, if queries like these skip enough of them to pay for looking at the boxes."""
        if not screen.n_numeric or screen.lookups or k > DEEPEST:
            return screen
        pruned = cls(screen)
        asked = pruned.ask(queries[:: max(1, len(queries) // 32)])
        points = pruned._points(asked)
        near = pruned.leaves.least_distances(points, points) <= pruned._limits(asked, k)[:, None]
        return pruned if near.mean() < MOST_VISITED else screen

    def best_order(self, queries: Array) -> Array:
        """Queries that are close together visit the same leaves."""
        return self._homes(queries).argsort()

    def usual_candidates(self, k: int) -> int:
        return 4 * k

    def candidates(self, asked: Asked, k: int) -> Iterator[Candidates]:
        if len(asked.slack) < FEWEST_QUERIES or k > DEEPEST:
            yield from super().candidates(asked, k)
            return
        limits, terms = self._limits(asked, k), asked.terms.T.copy()
        for leaf, visitors in self._visits(self._points(asked), limits):
            rows = self.terms[leaf * LEAF : (leaf + 1) * LEAF].T.copy()
            for tile in blocks(len(visitors), 192):
                queries = visitors[tile]
                distances = terms.take(queries, axis=0) @ rows
                hits = (distances <= limits[queries, None]).ravel().nonzero()[0]
                place = hits // rows.shape[1]
                found = hits - (place * rows.shape[1] - leaf * LEAF)
                yield Candidates(queries[place], found, distances.take(hits))
                # A query whose own leaf held little of its cluster finds a closer limit here.
                if len(crowded := (np.bincount(place) > 2 * k).nonzero()[0]):
                    ceilings = np.partition(distances[crowded], k - 1)[:, k - 1]
                    limits[queries[crowded]] = self.beyond(ceilings, asked.slack[queries[crowded]])

    def _points(self, asked: Asked) -> Array:
        return self.metric.coordinates(asked.queries).astype(self.terms.dtype, order="F")

    def _homes(self, queries: Array) -> Array:
        points = np.nan_to_num(self.metric.coordinates(queries))
        return self.leaves.homes(points) // self.leaves_per_home

    def _limits(self, asked: Asked, k: int) -> Array:
        """(n_queries,) a limit on the k-th distance, from the rows around each query's own leaf."""
        homes, size = self._homes(asked.queries), LEAF * self.leaves_per_home
        limits = np.empty(len(homes), self.terms.dtype)
        starts_tile = (np.diff(homes, prepend=-1) != 0) | (np.arange(len(homes)) % 256 == 0)
        for first, last in pairwise([*np.flatnonzero(starts_tile), None]):
            start = min(int(homes[first]) * size, len(self.terms) - size)
            distances = self.distances(asked.take(slice(first, last)), slice(start, start + size))
            limits[first:last] = Groups(distances, k).ceiling()
        return self.beyond(limits, asked.slack).astype(limits.dtype)

    def _visits(self, points: Array, limits: Array) -> Iterator[tuple[int, Array]]:
        """Each leaf, with the queries that it may hold a neighbour of. `limits` may fall meanwhile.

        A box's distance rounds far less than a product, so the limits' margin covers it.
        """
        for branch, among in enumerate(blocks(len(self.leaves), LEAVES_PER_BRANCH)):
            least = self.branches.least_distances(points, points, slice(branch, branch + 1))
            visitors = (least[:, 0] <= limits).nonzero()[0]
            near = points.T.take(visitors, axis=1).T
            reached = limits[visitors] >= self.leaves.least_distances(near, near, among).T
            for leaf in np.flatnonzero(reached.any(axis=1)).tolist():
                yield among.start + leaf, visitors[reached[leaf]]
