"""Rows whose features are identical, and the rows that are held out together."""

from functools import cached_property
from math import isqrt

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train


def units_of(train: Train) -> Array:
    """(n_rows,) numbers from 0 for what is held out together: groups, or else identical rows."""
    if train.groups is None:
        return distinct_rows(train.X, train.keys)[1]
    return np.unique(train.groups, return_inverse=True)[1]


def distinct_rows(X: Array, keys: Array) -> tuple[Array, Array]:
    """Of each set of identical rows, the one of the lowest key; and each row's place among them."""
    order, firsts = Repeats(X, np.arange(len(X)), keys).runs
    is_first, places = firsts == np.arange(len(X)), np.empty_like(order)
    places[order] = is_first.cumsum() - 1
    return order[is_first], places


class Repeats:
    """The identical rows among these `rows` of X. Hashes propose them, and cells confirm."""

    def __init__(self, X: Array, rows: Array, keys: Array) -> None:
        self.X, self.rows, self.keys = X, rows, keys

    @cached_property
    def usual_copies(self) -> float:
        """About how often a row occurs, from the pairs of equal hashes in a sample."""
        step = max(1, isqrt(len(self.rows)) // 4)
        hashes = np.sort(self._hashes(self.rows[::step]))
        n_pairs = (np.arange(len(hashes)) - hashes.searchsorted(hashes)).sum()
        return 1 + 2 * n_pairs * step / len(hashes)

    def thinned(self, n_copies: int) -> Array:
        """The rows, of which those that are identical keep only so many, of the lowest keys."""
        order, firsts = self.runs
        return self.rows[np.sort(order[np.arange(len(order)) - firsts < n_copies])]

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """An order in which identical rows follow by key, and where each one's run starts."""
        order = self.keys[self.rows].argsort()
        hashes = self._hashes(self.rows[order])
        by_hash = hashes.argsort(kind="stable")
        order, hashes, firsts = order[by_hash], hashes[by_hash], np.arange(len(order))
        alike = (hashes[1:] == hashes[:-1]).nonzero()[0] + 1
        for tile in blocks(len(alike), 2**16 // self.X.shape[1]):
            later, earlier = self.rows[order[alike[tile]]], self.rows[order[alike[tile] - 1]]
            firsts[alike[tile]] *= (self._bits(later) != self._bits(earlier)).any(axis=1)
        return order, np.maximum.accumulate(firsts)

    def _hashes(self, rows: Array) -> Array:
        factors = np.full(self.X.shape[1], 0x9E3779B97F4A7C15, np.uint64).cumprod()
        hashes = np.empty(len(rows), np.uint64)
        for tile in blocks(len(rows), 2**16 // len(factors)):
            bits = self._bits(rows[tile])
            bits ^= bits >> 32  # level codes differ only in their high bits
            hashes[tile] = bits @ factors
        return hashes

    def _bits(self, rows: Array) -> Array:
        return comparable(self.X.take(rows, axis=0)).view(np.uint64)


def comparable(cells: Array) -> Array:
    """Give equal cells equal bits, in place. Both NaN and 0 can be written in several ways."""
    np.fmin(cells, np.inf, out=cells)
    cells += 0
    return cells
