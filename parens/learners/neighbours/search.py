"""The exact search for the nearest training rows: a screen proposes, and float64 decides."""

from collections.abc import Iterator
from functools import cached_property
from weakref import proxy

import numpy as np

from parens.data.record import Array
from parens.data.repeats import Repeats
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric, nearest_first
from parens.learners.neighbours.pruning import FEWEST_QUERIES, LeafScreen
from parens.learners.neighbours.screen import Asked, Candidates, Screen, rows_of
from parens.learners.ranking import first_exactly
from parens.learners.scores import TIE

MOST_DIRECT_WORK = 50_000  # pairs times features, below which a screen saves nothing
MOST_CANDIDATES = 2**19
BATCH = 2**14  # queries, which are sorted as 16-bit numbers
ROWS_FOR_LEAVES = 2**13
QUERIES_FOR_LEAVES = 2048  # asked so far: several times what ordering the rows costs
ROWS_FOR_THINNING = 1024


def list_distances(train: Train, queries: Array, lists: Array) -> Array:
    """Exact squared distances from each query to its list of training rows, (n_queries, depth)."""
    asking = np.arange(len(queries)).repeat(lists.shape[1])
    return pair_distances(train, queries, asking, lists.ravel()).reshape(lists.shape)


def pair_distances(train: Train, queries: Array, asking: Array, rows: Array) -> Array:
    """Exact squared distances from `queries[asking]` to these training rows, (n_pairs,)."""
    metric, distances = Metric.of(train), np.empty(len(rows))
    for tile in blocks(len(rows), 2**15 // train.n_features):
        terms = metric.feature_terms(queries.take(asking[tile], 0), train.X.take(rows[tile], 0))
        np.einsum("ij->i", terms, out=distances[tile])
    return distances


class Search:
    """A search among these `rows` of a Train. What it keeps changes its speed, never an answer."""

    def __init__(self, train: Train, rows: Array) -> None:
        self.train, self.rows = train, rows
        self._screens: dict[tuple[bool, int], Screen] = {}
        self._tried_leaves: set[tuple[bool, int]] = set()
        self._exact_screens: dict[bool, Screen] = {}
        self._n_asked, self._precise = 0, False

    @staticmethod
    def of(train: Train, rows: slice = slice(None)) -> "Search":
        """The search among all rows, or a run of them, that every fit on this Train shares."""
        start, stop, _ = rows.indices(train.n_rows)
        key = ("search", start, stop)
        # A cycle through the Train would keep a finished fold in memory until the next collection.
        return train.shared(key, lambda: Search(proxy(train), np.arange(start, stop)))

    @cached_property
    def repeats(self) -> Repeats:
        return Repeats(self.train.X, self.rows, self.train.keys)

    def nearest(self, queries: Array, k: int) -> Array:
        """Training rows, (n_queries, k), nearest first. k is capped at the number of rows."""
        train, rows, k = self.train, self.rows, min(k, len(self.rows))
        if 0 < len(queries) * len(rows) * (train.n_features + 25) <= MOST_DIRECT_WORK:
            terms = Metric.of(train).feature_terms(queries[:, None], train.X.take(rows, axis=0))
            return rows[nearest_first(np.einsum("ijk->ij", terms), train.keys[rows])[:, :k]]
        screen = self._best_screen(queries, k)
        usual = screen.usual_candidates(k)
        size = min(MOST_CANDIDATES // (2 * usual), 2**21 // screen.width, BATCH)
        found, order = np.empty((len(queries), k), np.intp), screen.best_order(queries)
        batches = [order[batch] for batch in blocks(len(order), size)]
        while batches:
            batch = batches.pop()
            asked = screen.ask(rows_of(queries, batch))
            # Far more candidates than usual mean that float32 cannot tell these rows apart.
            blurred = np.inf if screen.precise else 50 * usual * (len(batch) + 50)
            candidates = _gathered(screen, asked, k, min(blurred, MOST_CANDIDATES))
            if candidates is not None:
                found[batch] = _settled(screen, asked, candidates, k)
            elif blurred < MOST_CANDIDATES:
                self._screens, self._tried_leaves, self._precise = {}, set(), True
                return self.nearest(queries, k)
            else:
                batches += np.array_split(batch, 2)
        return found

    def all_distances(self, queries: Array) -> Iterator[tuple[slice, Array]]:
        """Tiles of squared distances to every row, (n_tile, n_rows), right to far within a tie."""
        if (for_gaps := bool(np.isnan(queries).any())) not in self._exact_screens:
            self._exact_screens[for_gaps] = Screen(self.train, self.rows, for_gaps, precise=True)
        screen, n_rows = self._exact_screens[for_gaps], len(self.rows)
        for tile in blocks(len(queries), max(2**15 // n_rows, min(screen.width, 64))):
            asked = screen.ask(queries[tile])
            distances = screen.distances(asked, slice(None))[:n_rows].T.copy()
            small = np.flatnonzero(distances < asked.slack[:, None] * (10 / TIE))
            asking, rows = np.divmod(small, n_rows)
            distances.put(small, pair_distances(self.train, asked.queries, asking, self.rows[rows]))
            yield tile, distances

    def _best_screen(self, queries: Array, k: int) -> Screen:
        # Of many identical rows, only the first k can be anyone's neighbours.
        worth_a_look = len(self.rows) * max(1, len(queries) / 128) > ROWS_FOR_THINNING
        copies = k if worth_a_look and self.repeats.usual_copies > 2 * k else 0
        kind = for_gaps, _ = bool(np.isnan(queries).any()), copies
        if kind not in self._screens:
            rows = self.repeats.thinned(copies) if copies else self.rows
            self._screens[kind] = Screen(self.train, rows, for_gaps, self._precise)
        screen = self._screens[kind]
        self._n_asked += len(queries) * (len(queries) >= FEWEST_QUERIES)
        is_tall = len(screen.rows) >= ROWS_FOR_LEAVES
        if is_tall and self._n_asked >= QUERIES_FOR_LEAVES and kind not in self._tried_leaves:
            self._tried_leaves.add(kind)
            self._screens[kind] = LeafScreen.if_faster(screen, queries, k)
        return self._screens[kind]


def _gathered(screen: Screen, asked: Asked, k: int, most: float) -> Candidates | None:
    """All candidates, or None if several queries have more than `most`."""
    pieces, size = [], 0
    for piece in screen.candidates(asked, k):
        pieces.append(piece)
        size += len(piece.rows)
        if size > most and len(asked.slack) > 1:
            return None
    return Candidates(*map(np.concatenate, zip(*pieces, strict=True)))


def _settled(screen: Screen, asked: Asked, candidates: Candidates, k: int) -> Array:
    """Each query's k nearest candidates. Only those that rounding could swap are measured again."""

    def beyond(asking: Array, rounded: Array) -> Array:
        return screen.beyond(rounded, asked.slack[asking])

    def exact_order(asking: Array, rows: Array) -> Array:
        distances = pair_distances(screen.train, asked.queries, asking, rows)
        return nearest_first(distances, screen.train.keys[rows], asking)

    listed = candidates.queries, screen.rows[candidates.rows], candidates.distances
    return first_exactly(listed, k, beyond, exact_order)[1]
