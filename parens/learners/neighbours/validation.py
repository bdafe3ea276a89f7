"""Leave-one-out inside the training rows, in which a row's copies or its group leave with it."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from parens.data.record import Array
from parens.data.repeats import units_of
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.neighbours.search import Search
from parens.learners.neighbours.votes import class_worth
from parens.learners.neighbours.walk import EVERYONE, Walk, depths
from parens.learners.scores import class_totals

MOST_ROWS = 2000
MOST_LISTED = 2**22


def lowest_keys(train: Train, rows: Array, most: int) -> Array:
    """A seeded sample of these rows, in increasing order."""
    return np.sort(rows[train.keys[rows].argsort()[:most]])


class Validation:
    """A sample of the training `rows`, each to be classified by the rows outside its unit.

    totals : (n_held_out, n_classes) the class totals outside each one's unit.
    """

    def __init__(self, train: Train, most_rows: int = MOST_ROWS) -> None:
        self.train, self.units = train, units_of(train)
        self._largest_unit = int(np.bincount(self.units).max())
        if train.groups is not None:  # every list must be longer than a group
            most_rows = min(most_rows, max(100, MOST_LISTED // self._largest_unit))
        usable = ~Metric.of(train).is_blank(train.X) & (self._largest_unit < train.n_rows)
        self.rows = lowest_keys(train, usable.nonzero()[0], most_rows)
        self.queries = train.X[self.rows]

    @cached_property
    def totals(self) -> Array:
        train = self.train
        held, place = np.unique(self.units[self.rows], return_inverse=True)
        numbers = np.full(train.n_rows, len(held))
        numbers[held] = np.arange(len(held))
        cells = numbers[self.units] * train.n_classes + train.y
        inside = np.bincount(cells, train.weights, (len(held) + 1) * train.n_classes)
        inside = inside.reshape(-1, train.n_classes)
        return (inside.sum(axis=0) - inside)[place]

    @cached_property
    def weights(self) -> Array:
        """(n_held_out,) each row's share of an error rate, under the user's priors if any."""
        train = self.train
        worth = class_worth(train, class_totals(train, train.weights[None])[0])
        weights = train.weights[self.rows] * (1 if worth is None else worth[train.y[self.rows]])
        return weights / (weights.sum() or 1)

    def errors(self, labels: Array) -> Array:
        """Error rates, (...), of labels (..., n_held_out)."""
        return ((labels != self.train.y[self.rows]) * self.weights).sum(axis=-1)

    def walk(self, among: slice, k: float) -> Walk:
        """The held-out rows' way to k copies among these training rows."""
        search = Search.of(self.train, among)
        return self.along(partial(self._outsiders, search), k, len(search.rows))

    def _outsiders(self, search: Search, depth: int) -> Array:
        """The nearest rows outside each held-out row's unit, from one search that is deeper."""
        skipped = self._largest_unit
        if self.train.groups is None and skipped > depth:
            search, skipped = Search(self.train, search.repeats.thinned(depth)), depth
        lists = search.nearest(self.queries, depth + skipped)
        own = self.units[lists] == self.units[self.rows, None]
        return np.take_along_axis(lists, own.argsort(axis=1, kind="stable")[:, :depth], 1).T

    def along(self, lists_of: Callable[[int], Array], k: float, n_rows: int) -> Walk:
        """The walk to k copies down `lists_of(depth)`, (depth, n_held_out), of at most `n_rows`.

        A row's own unit has no copies.
        """
        for depth in depths(k, n_rows):
            lists = lists_of(depth)
            copies = self.train.weights[lists] * (self.units[lists] != self.units[self.rows])
            walk = Walk(EVERYONE, np.arange(len(self.rows)), lists, copies.cumsum(0)[..., None])
            if not walk.falls_short(k).any():
                break
        return walk

    def majority(self, walk: Walk, k: int) -> Array:
        """The winner of each held-out row's k nearest, (n_held_out,)."""
        worth = None if self.train.priors is None else class_worth(self.train, self.totals[:, None])
        return walk.votes(self.train, k, worth)[:, 0].argmax(axis=1)
