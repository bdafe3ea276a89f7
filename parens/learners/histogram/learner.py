"""The histogram learner, whose members are tallies of the entries of one grid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from parens.data.errors import InputError, require_whole
from parens.data.record import Array
from parens.data.settings import option
from parens.data.train import Train
from parens.learners.base import Cost, Learner, Members, whole_or_auto
from parens.learners.histogram.grid import Grid, Matches
from parens.learners.scores import TIE, best_class
from parens.learners.team import ALONE, Team

MOST_BINS = 1000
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

    def grid(self, train: Train) -> Grid:
        return train.shared(self, lambda: Grid(train, int(self.tuned(train).n_bins)))

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        per_row = 1e-7 + 1e-8 * (n_features + n_members)
        return Cost(fit=2e-4 + per_row * n_rows, query=3 * per_row)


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
            room -= matches.n_pairs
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
