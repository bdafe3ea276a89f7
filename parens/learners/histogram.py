"""The histogram classifier: one grid for all classes, of which only occupied cells are kept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from parens.data.errors import InputError, require_whole
from parens.data.record import Array
from parens.data.settings import option
from parens.data.streams import uniforms
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.base import Cost, Learner, Members, whole_or_auto
from parens.learners.scores import TIE, best_class
from parens.learners.team import ALONE, Team

GAP = -1
MOST_BINS = 1000
CELLS_PER_TILE = 2**16
SCORES_PER_TILE = 2**20
PAIRS_PER_TILE = 2**21
MATCHES_KEPT = 2**22


@dataclass(frozen=True)
class Histogram(Learner):
    """Predicts from the rows in the query's cell. With many columns most cells are empty."""

    n_bins: int | str = option(
        "auto", "--bins", "bins in each continuous column, or auto", whole_or_auto
    )

    def __post_init__(self) -> None:
        if self.n_bins != "auto":
            require_whole("The number of bins", self.n_bins)
            if int(self.n_bins) > MOST_BINS:
                raise InputError(f"The number of bins is {self.n_bins}. Give at most {MOST_BINS}.")

    def tuned(self, train: Train) -> "Histogram":
        """Bins grow as n^(1/(p+2)), the rate that balances a histogram's bias and variance."""
        if self.n_bins != "auto":
            return self
        n_bins = 1.5 * train.weights.sum() ** (1 / (train.n_features + 2))
        return replace(self, n_bins=min(max(round(n_bins), 2), MOST_BINS))

    def fit(self, train: Train, counts: Array, seeds: Array, team: Team = ALONE) -> Members:
        grid = self.grid(train)
        totals = np.empty((len(counts), train.n_classes))
        tallies = np.empty((len(counts), len(grid.classes)), np.promote_types(counts.dtype, "u4"))
        for member in range(len(counts)):
            tallies[member] = tally = np.bincount(grid.entries, counts[member])
            totals[member] = np.bincount(grid.classes, tally, train.n_classes)
        return Histograms(self, train, totals, tallies)

    def grid(self, train: Train) -> "Grid":
        return train.shared(self, lambda: Grid(train, int(self.tuned(train).n_bins)))

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        per_row = 1e-7 + 1e-8 * (n_features + n_members)
        return Cost(fit=2e-4 + per_row * n_rows, query=3 * per_row)


class Matches(NamedTuple):
    """What lies in the cells of some queries. A slot is a class that one query's cell holds.

    queries, classes : (n_slots,) by query, and then by class.
    entries : (n_pairs,) the entries that fill the slots. Without gaps, each slot has one.
    slots, shares : (n_pairs,) with gaps, each entry's slot, and how much of it lies in the cell.
    """

    n_queries: int
    queries: Array
    classes: Array
    entries: Array
    slots: Array | None = None
    shares: Array | None = None

    def rows_in_slots(self, tallies: Array) -> Array:
        """(n_members, n_slots) from tallies (n_members, n_entries)."""
        if self.slots is None:
            return tallies.take(self.entries, axis=1).astype(float)
        sums = [np.bincount(self.slots, own.take(self.entries) * self.shares) for own in tallies]
        return np.array(sums, float)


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
        self._cell_type = np.min_scalar_type(-max(2 * n_bins, train.n_levels.max()))
        self._factors = (uniforms(np.zeros(1, np.uint64), train.n_features)[0] * 2**63).astype("i8")
        tiles = blocks(train.n_rows, CELLS_PER_TILE // train.n_features)
        cells = np.concatenate([self._cells(train.X[tile]) for tile in tiles])
        self._keys, self.entries = np.unique(self._keys_of(cells) + train.y, return_inverse=True)
        examples = np.empty(len(self._keys), np.intp)
        examples[self.entries] = np.arange(train.n_rows)
        self.classes, self._entry_cells = train.y[examples], cells.take(examples, axis=0)
        self._with_gaps = _has_gap(self._entry_cells).nonzero()[0]

    def matches(self, queries: Array, n_members: int = 1) -> Iterator[Matches]:
        """For one tile of the queries after another."""
        per_query = n_members * self._n_classes + queries.shape[1]
        for tile in blocks(len(queries), SCORES_PER_TILE // per_query):
            cells = self._cells(queries[tile])
            if not len(self._with_gaps) and cells.min() > GAP:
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
        first = self._keys.searchsorted(keys)
        lengths = self._keys.searchsorted(keys + self._n_classes) - first
        asked = np.arange(len(cells)).repeat(lengths)
        return asked, np.arange(len(asked)) + (first + lengths - lengths.cumsum())[asked]

    def _match_with_gaps(self, cells: Array) -> Matches:
        """A query's gap spans every bin, and an entry's gap is spread evenly over them."""
        # Where most entries have a gap, a look-up would save too few comparisons.
        compared = _has_gap(cells) | (2 * len(self._with_gaps) > len(self._keys))
        whole, partial = (~compared).nonzero()[0], compared.nonzero()[0]
        found, same = self._look_up(cells[whole])
        pairs = [
            (whole[found], same),
            self._compare(cells, whole, self._with_gaps),
            self._compare(cells, partial, np.arange(len(self._keys))),
        ]
        asked, entries = map(np.concatenate, zip(*pairs, strict=True))
        log_shares = np.empty(len(asked))
        for tile in blocks(len(asked), CELLS_PER_TILE // cells.shape[1]):
            # The two agree but for gaps, so the entry's bin is lower only where it alone has one.
            spread = self._entry_cells.take(entries[tile], 0) < cells.take(asked[tile], 0)
            log_shares[tile] = spread.astype(float) @ -self._log_bins
        targets = asked * self._n_classes + self.classes[entries]
        filled = np.bincount(targets) > 0
        queries, classes = np.divmod(filled.nonzero()[0], self._n_classes)
        slots = (filled.cumsum() - 1)[targets]
        return Matches(len(cells), queries, classes, entries, slots, np.exp(log_shares))

    def _compare(self, cells: Array, asked: Array, entries: Array) -> tuple[Array, Array]:
        """The pairs of these queries and entries that agree wherever neither has a gap."""
        if not len(asked) * len(entries):
            return asked[:0], entries[:0]
        ours, theirs = cells.take(asked, axis=0).T, self._entry_cells.take(entries, axis=0).T.copy()
        agree = np.full((len(asked), -(-len(entries) // 8)), 255, np.uint8)  # a bit for each pair
        for our_bins, their_bins in zip(ours, theirs, strict=True):
            bins = np.unique(our_bins)[:, None]
            fits = np.packbits((bins == their_bins) | (their_bins == GAP) | (bins == GAP), axis=1)
            agree &= fits.take(bins[:, 0].searchsorted(our_bins), axis=0)
            if not np.count_nonzero(agree):
                break
        pairs = np.flatnonzero(np.unpackbits(agree, axis=1, count=len(entries)).view(bool))
        return asked[pairs // len(entries)], entries[pairs % len(entries)]


def _has_gap(cells: Array) -> Array:
    return np.bincount(np.flatnonzero(cells == GAP) // cells.shape[1], minlength=len(cells)) > 0


@dataclass(frozen=True, eq=False)
class Histograms(Members):
    """totals : (n_members, n_classes) rows in each class; tallies : (n_members, n_entries)."""

    totals: Array
    tallies: Array

    def log_scores(self, queries: Array) -> Array:
        scores, start = np.zeros((len(self), len(queries), self.train.n_classes)), 0
        for matches in self.learner.grid(self.train).matches(queries, len(self)):
            scores[:, start + matches.queries, matches.classes] = self._scores(matches)
            start += matches.n_queries
        members, empty = (scores @ np.ones(self.train.n_classes) == 0).nonzero()
        scores[members, empty] = self._priors()[members]
        with np.errstate(divide="ignore"):
            return np.log(scores, out=scores)

    def labels(self, queries: Array) -> Array:
        return self._labels(self.learner.grid(self.train).matches(queries, len(self)))

    def training_labels(self, rows: slice) -> Array:
        key = (self.learner, rows.indices(self.train.n_rows))
        kept = self.train.shared(key, lambda: self._matches_if_few(self.train.X[rows]))
        return super().training_labels(rows) if kept is None else self._labels(kept)

    def _matches_if_few(self, queries: Array) -> list[Matches] | None:
        kept, room = [], MATCHES_KEPT
        for matches in self.learner.grid(self.train).matches(queries):
            kept.append(matches)
            room -= len(matches.entries)
            if room < 0:
                return None
        return kept

    def _labels(self, tiles: Iterable[Matches]) -> Array:
        """`best_class` among each query's slots, which may be far fewer than the classes."""
        by_priors = best_class(self._priors()).astype(np.min_scalar_type(self.train.n_classes))
        answers = []
        for matches in tiles:
            labels = by_priors.repeat(matches.n_queries)
            places = np.arange(0, len(labels), matches.n_queries)[:, None] + matches.queries
            places, scores = places.ravel(), self._scores(matches).ravel()
            best = np.zeros(len(labels))
            np.maximum.at(best, places, scores)
            # In reverse, so that the first of the tied classes is written last.
            tied = (scores > best[places] * (1 - TIE)).nonzero()[0][::-1]
            labels[places[tied]] = matches.classes[tied % len(matches.classes)]
            answers.append(labels.reshape(len(by_priors), -1))
        return np.concatenate(answers, axis=1) if answers else np.empty((len(self), 0), np.uint8)

    def _scores(self, matches: Matches) -> Array:
        """Prior times k / n, (n_members, n_slots). The volume is the same for every class."""
        rows = matches.rows_in_slots(self.tallies)
        if self.train.priors is None:
            return rows
        worth = self.train.priors / np.where(self.totals > 0, self.totals, 1)
        return rows * worth.take(matches.classes, axis=1)

    def _priors(self) -> Array:
        """(n_members, n_classes) in proportion to the priors, which an empty cell gives."""
        return self.totals if self.train.priors is None else self.train.priors * (self.totals > 0)
