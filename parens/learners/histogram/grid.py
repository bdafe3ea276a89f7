"""One grid for all classes, of which only the occupied cells are kept."""

from collections.abc import Iterator
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.streams import uniforms
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.histogram.bits import GAP, BitSets
from parens.learners.scores import TIE

CELLS_PER_TILE = 2**16
SCORES_PER_TILE = 2**20
PAIRS_PER_TILE = 2**21


class Matches(NamedTuple):
    """What lies in the cells of some queries. A slot is a class that one query's cell holds.

    queries, classes : (n_slots,) by query, and then by class.
    entries : (n_met,) the entries that fill the slots. Without gaps, each slot has one.
    shares : with gaps, a sparse (n_slots, n_met) of how much of each entry lies in each slot.
    """

    n_queries: int
    queries: Array
    classes: Array
    entries: Array
    shares: Any = None

    @property
    def n_pairs(self) -> int:
        return len(self.entries) if self.shares is None else int(self.shares.nnz)

    def rows_in_slots(self, tallies: Array) -> Array:
        """(n_members, n_slots) from tallies (n_members, n_entries)."""
        if self.shares is None:
            return tallies.take(self.entries, axis=1).astype(float)
        rows = np.empty((len(tallies), len(self.classes)))
        for block in blocks(len(rows), SCORES_PER_TILE // max(1, len(self.entries))):
            rows[block] = (self.shares @ tallies[block].take(self.entries, axis=1).T).T
        return rows


class Grid:
    """The training rows sorted into entries: the rows of one class in one cell.

    Edges are normal quantiles of the standardised columns, and each level is a bin. So the grid
    mirrors when a column does, and round values do not fall on an edge, the mean aside.

    entries : (n_rows,) each row's entry. Stored tallies are in this order, by key and class.
    classes : (n_entries,)
    """

    def __init__(self, train: Train, n_bins: int) -> None:
        self._n_classes, self._discrete = train.n_classes, train.n_levels > 0
        self._edges = [NormalDist().inv_cdf(k / n_bins) for k in range(1, n_bins)]
        self._log_bins = np.log(np.where(self._discrete, train.n_levels, n_bins))
        self._n_codes = np.where(self._discrete, train.n_levels, 2 * n_bins - 1)
        self._cell_type = np.min_scalar_type(-self._n_codes.max() - 1)
        self._factors = (uniforms(np.zeros(1, np.uint64), train.n_features)[0] * 2**63).astype("i8")
        tiles = blocks(train.n_rows, CELLS_PER_TILE // train.n_features)
        cells = np.concatenate([self._cells(train.X[tile]) for tile in tiles])
        self._keys, self.entries = np.unique(self._keys_of(cells) + train.y, return_inverse=True)
        examples = np.empty(len(self._keys), np.intp)
        examples[self.entries] = np.arange(train.n_rows)
        self.classes, self._entry_cells = train.y[examples], cells.take(examples, axis=0)
        self._gapped = _has_gap(self._entry_cells)
        # From each entry on, how many share its cell.
        ends = self._keys.searchsorted(self._keys - self.classes + train.n_classes)
        self._lengths = ends - np.arange(len(ends))

    def matches(self, queries: Array, n_members: int = 1) -> Iterator[Matches]:
        """For one tile of the queries after another."""
        per_query = n_members * self._n_classes + queries.shape[1]
        for tile in blocks(len(queries), SCORES_PER_TILE // per_query):
            cells = self._cells(queries[tile])
            if cells.min() > GAP and not self._gapped.any():
                asked, entries = self._look_up(cells)
                yield Matches(len(cells), asked, self.classes[entries], entries)
            else:
                parts = blocks(len(cells), PAIRS_PER_TILE // len(self._keys))
                yield from (self._match_with_gaps(cells[part]) for part in parts)

    def _cells(self, X: Array) -> Array:
        """Each value's bin. A value on an edge belongs to neither side, and has its own."""
        cells = np.zeros(X.shape, self._cell_type)
        for edge in self._edges:  # faster than a search, as edges are few
            cells += (edge - TIE < X).view(np.int8)
            cells += (edge + TIE < X).view(np.int8)
        if self._discrete.any():  # an unseen level is a gap too
            cells[:, self._discrete] = np.fmax(X[:, self._discrete], GAP)
        cells |= -np.isnan(X).view(np.int8)  # GAP has every bit set
        return cells

    def _keys_of(self, cells: Array) -> Array:
        """A linear hash with room to add a class. Two cells collide with odds of about 2^-50."""
        return np.einsum("ij,j->i", cells, self._factors)

    def _look_up(self, cells: Array) -> tuple[Array, Array]:
        """Pairs of a query and an entry with the same cell."""
        keys = self._keys_of(cells)
        first = self._keys[:-1].searchsorted(keys)
        is_found = (self._keys[first] - keys).view(np.uint64) < self._n_classes
        lengths = self._lengths[first] * is_found
        asked = np.arange(len(cells)).repeat(lengths)
        return asked, np.arange(len(asked)) + (first + lengths - lengths.cumsum())[asked]

    def _match_with_gaps(self, cells: Array) -> Matches:
        """A query's gap spans every bin, and an entry's gap is spread evenly over them."""
        from scipy.sparse import coo_array

        gapped = _has_gap(cells)
        whole, partial = (~gapped).nonzero()[0], gapped.nonzero()[0]
        pairs = [
            *self._whole_entries.pairs(cells, partial),
            *self._gapped_entries.pairs(cells, np.arange(len(cells))),
        ]
        if len(whole):
            found, same = self._look_up(cells[whole])
            pairs.append((whole[found], same))
        asked, entries = map(np.concatenate, zip(*pairs, strict=True))
        log_shares = np.empty(len(asked))
        for tile in blocks(len(asked), CELLS_PER_TILE // cells.shape[1]):
            # The two agree but for gaps, so the entry's bin is lower only where it alone has one.
            spread = self._entry_cells.take(entries[tile], 0) < cells.take(asked[tile], 0)
            log_shares[tile] = spread.astype(float) @ -self._log_bins
        filled, slots = _numbered(asked * self._n_classes + self.classes[entries])
        met, columns = _numbered(entries)
        shares = coo_array((np.exp(log_shares), (slots, columns)), (len(filled), len(met)))
        queries, classes = np.divmod(filled, self._n_classes)
        return Matches(len(cells), queries, classes, met, shares)

    @cached_property
    def _whole_entries(self) -> BitSets:
        return BitSets(self._entry_cells, (~self._gapped).nonzero()[0], self._n_codes)

    @cached_property
    def _gapped_entries(self) -> BitSets:
        return BitSets(self._entry_cells, self._gapped.nonzero()[0], self._n_codes)


def _has_gap(cells: Array) -> Array:
    return np.bincount(np.flatnonzero(cells == GAP) // cells.shape[1], minlength=len(cells)) > 0


def _numbered(values: Array) -> tuple[Array, Array]:
    """`np.unique` with the inverse, for small whole numbers, without a sort."""
    seen = np.zeros(values.max(initial=0) + 1, bool)
    seen[values] = True
    distinct, numbers = seen.nonzero()[0], np.empty(len(seen), np.intp)
    numbers[distinct] = np.arange(len(distinct))
    return distinct, numbers[values]
