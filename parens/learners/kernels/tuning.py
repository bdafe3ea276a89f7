"""Choosing the bandwidth rule, its multiplier and the smoothing by leave-one-out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks, blocks_of
from parens.data.train import Train
from parens.learners.kernels.densities import ABSENT, LEAST, Densities
from parens.learners.kernels.exact import Cases, Terms, log_sum_exp
from parens.learners.scores import TIE, best_class, log_priors, posteriors

if TYPE_CHECKING:
    from parens.learners.kernels.learner import KernelDensity

RULES = ("overall", "classical", "silverman")
MULTIPLIERS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.35, 3.0, 0.2, 0.1)
SMOOTHINGS = (0.02, 0.3, 0.6, 0.9)
"""In order of preference: the first of equally good candidates wins."""

TERMS_PER_CANDIDATE = 2**22
LEAST_VALIDATION_ROWS = 500
TERMS_PER_TILE = 2**15
LEAST_PROBABILITY = 1e-6
"""Keeps one hopeless row from settling the log loss."""


def choose(start: "KernelDensity", train: Train) -> "KernelDensity":
    """The best rule and multiplier at the given smoothing, then the best smoothing for them."""
    validation = Validation(train)
    best = replace(start, bandwidth=RULES[0])
    if (train.n_levels == 0).any():
        families = [
            [
                replace(start, bandwidth=rule, multiplier=start.multiplier * each)
                for each in MULTIPLIERS
            ]
            for rule in RULES
        ]
        best = validation.best(families)
    if train.n_levels.any():
        best = validation.best([[best, *(replace(best, smoothing=each) for each in SMOOTHINGS)]])
    return best


def seconds(n_rows: int, n_features: int) -> float:
    """Roughly how long `choose` takes."""
    return 0.005 + n_rows * _n_validation_rows(n_rows) * 2e-10 * (300 + n_features)


def _n_validation_rows(n_rows: int) -> int:
    return min(n_rows, max(TERMS_PER_CANDIDATE // n_rows, LEAST_VALIDATION_ROWS))


class Validation:
    """Rows to predict, each without its group and without any row of the same values.

    Bandwidths and the marginals at gaps are those of all the rows.
    """

    def __init__(self, train: Train) -> None:
        self.train = train
        cells = np.ascontiguousarray(np.nan_to_num(train.X, nan=np.inf) + 0.0)
        self.values = np.unique(cells.view(f"V{cells[0].nbytes}")[:, 0], return_inverse=True)[1]
        self.rows = np.sort(train.keys.argsort()[: _n_validation_rows(train.n_rows)])

    def best(self, families: Sequence[Sequence["KernelDensity"]]) -> "KernelDensity":
        """The candidate of least loss. Those of one family have the same bandwidth rule."""
        candidates = [each for family in families for each in family]
        errors, log_losses = np.concatenate([self._losses(each) for each in families], axis=1)
        if candidates[0].criterion == "error":
            log_losses[errors > errors.min() + TIE] = np.inf
        return candidates[best_class(-log_losses)]

    def _losses(self, family: Sequence["KernelDensity"]) -> Array:
        """Each candidate's error rate and log loss, (2, n_candidates)."""
        train, scores = self.train, self.log_scores(family)
        y, weights = train.y[self.rows], train.weights[self.rows]
        if train.priors is not None:
            weights = weights * train.priors[y] / np.bincount(y, weights)[y]
        chances = posteriors(scores)[:, np.arange(len(y)), y]
        losses = np.array([best_class(scores) != y, -np.log(chances + LEAST_PROBABILITY)])
        return losses @ (weights / max(weights.sum(), LEAST))

    def log_scores(self, family: Sequence["KernelDensity"]) -> Array:
        """(n_candidates, n_validation_rows, n_classes). The candidates share their distances."""
        train, queries = self.train, self.train.X[self.rows]
        fits = [each.classical(train, train.weights[None]) for each in family]
        sums = np.full((len(fits), len(queries), train.n_classes), ABSENT)
        totals = np.zeros(sums.shape[1:])
        for label in np.unique(train.y):
            for asked, kept, terms in self._tiles(fits, label):
                totals[asked, label] += kept
                sums[:, asked, label] = np.logaddexp(sums[:, asked, label], terms)
        gaps = fits[0].columns.gaps(queries)
        log_shares = log_priors(train, totals + LEAST) - np.log(totals + LEAST)
        return sums + log_shares + [fit.total_log_peaks(gaps)[0].T for fit in fits]

    def _tiles(self, fits: Sequence[Densities], label: int) -> Iterator[tuple[slice, Array, Array]]:
        """Some validation rows, the weight of some rows that they may use, and their log sums."""
        train, first = self.train, fits[0]
        columns, span = first.columns, train.class_slices[label]
        centre = np.median(np.nan_to_num(columns.numbers(train.X[span][:7])), axis=0)
        split, mixed = columns.gaussian_width, columns.gaussian_width < columns.width
        for asked in blocks(len(self.rows), 256):
            own = self.rows[asked]
            cases = Cases(np.zeros(len(own), np.intp), np.full(len(own), label), train.X[own])
            sides = [Terms(fit, cases, centre).coefficients for fit in (fits if mixed else [first])]
            for rows in blocks_of(span, TERMS_PER_TILE // len(own)):
                kept = self.values[own, None] != self.values[rows]
                if train.groups is not None:
                    kept &= train.groups[own, None] != train.groups[rows]
                log_weights = np.where(kept, np.log(train.weights[rows]), ABSENT)
                expanded = columns.expand(rows, centre).T
                gaussian = sides[0][:, :split] @ expanded[:split]
                sums = np.empty((len(fits), len(own)))
                for index, fit in enumerate(fits):
                    terms = gaussian * (first.learner.multiplier / fit.learner.multiplier) ** 2
                    if mixed:
                        terms += sides[index][:, split:] @ fit.columns.expand(rows)[:, split:].T
                    terms += log_weights
                    sums[index] = log_sum_exp(terms)
                yield asked, kept @ train.weights[rows], sums
