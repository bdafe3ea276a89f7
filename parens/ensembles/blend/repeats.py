"""Identical rows may be copies of one case, or cases that agree by chance. No table says which.

So they are merged and held out together, as if they were copies, which is what a new row needs.
A query that equals them also hears their own classes, as far as those foretell each other.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.repeats import comparable, units_of
from parens.data.train import Train
from parens.ensembles.blend.fitted import Blended
from parens.learners.scores import posteriors

STRENGTHS = 2.0 ** np.arange(16, -5, -1)
STEPS_PER_SD = 2.0**20
TINY = 1e-300


def merged(train: Train) -> Train:
    """One row, of their total weight, for all that agree in cells, class and group."""
    units = units_of(replace(train, groups=None))
    kinds = units * train.n_classes + train.y
    if train.groups is not None:
        kinds = kinds * train.n_rows + units_of(train)
    _, firsts, kinds = np.unique(kinds, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    if len(kept) < train.n_rows:
        train = replace(train.take(kept), weights=np.bincount(kinds, train.weights)[kinds[kept]])
    if train.groups is None and units.max() + 1 < len(kept):
        return replace(train, groups=units[kept])  # the same cells occur with several classes
    return train


@dataclass(frozen=True, eq=False)
class Tallied(Blended):
    """A blend that looks up the queries that equal training rows.

    patterns : (n_patterns, n_features) their cells, in the order of their bytes.
    shares, strengths : (n_patterns, n_classes) and (n_patterns,). A pattern's probabilities are
        proportional to its shares, plus its strength times the pooled probabilities.
    """

    patterns: Array
    shares: Array
    strengths: Array

    def log_odds(self, queries: Array) -> Array:
        known, asked = self._known, _as_bytes(queries)
        found = known.searchsorted(asked) % len(known)
        is_known = known[found] == asked
        shares = self.shares[found] * is_known[:, None]
        strengths = np.where(is_known, self.strengths[found], 1)
        rows = strengths.nonzero()[0]
        shares[rows] += strengths[rows, None] * posteriors(super().log_odds(queries[rows]))
        return np.log(shares + TINY)

    @cached_property
    def _known(self) -> Array:
        return _as_bytes(self.patterns)


def with_tallies(blended: Blended, table: Train, sample: Train, held_out: Array) -> Blended:
    """The blend that also knows the classes of the repeated and the sampled rows.

    table : the training rows before they were merged.
    held_out : (n_sampled, n_classes) the pooled probabilities of the `sample`.
    """
    # Weights are relative, and a row is one case. But in a table of frequencies, which lost no row
    # in merging, a row stands for as many cases as it weighs.
    weights = one_case = table.weights / table.weights.mean()
    if blended.train.n_rows == table.n_rows:
        weights, one_case = table.weights, np.minimum(table.weights, 1)
    units = units_of(table)
    is_repeated = np.bincount(units, weights)[units] > one_case
    rows = np.flatnonzero(is_repeated | np.isin(table.keys, sample.keys))
    _, firsts, pattern = np.unique(units[rows], return_index=True, return_inverse=True)
    patterns, y, weights = table.X[rows[firsts]], table.y[rows], weights[rows]

    tallies, pooled = np.zeros((2, len(patterns), table.n_classes))
    np.add.at(tallies, (pattern, y), weights)
    _, in_rows, in_sample = np.intersect1d(table.keys[rows], sample.keys, return_indices=True)
    pooled[pattern[in_rows]] = held_out[in_sample]
    is_held = is_repeated[rows[firsts]] & (pooled.sum(axis=1) > 0)

    others = tallies.sum(axis=1)[pattern] - one_case[rows]
    agree = tallies[pattern, y] - one_case[rows]
    strength = _strength(pooled[pattern, y], agree, others, weights * is_held[pattern])
    # Repeated rows weigh heavily in the fit, so their held-out probabilities are used instead.
    shares, order = tallies + strength * pooled * is_held[:, None], _as_bytes(patterns).argsort()
    return Tallied(
        **blended.__getstate__(),
        patterns=patterns[order],
        shares=shares[order],
        strengths=strength * ~is_held[order],
    )


def _strength(pooled: Array, agree: Array, others: Array, weights: Array) -> float:
    """For how many cases the pooled probabilities count: the most that is near the least log loss.

    Each row's class has the chance `pooled`. Of the `others` with its cells, some `agree` on it.
    """
    losses = [-weights @ np.log((n * pooled + agree) / (n + others) + TINY) for n in STRENGTHS]
    return STRENGTHS[np.argmax(losses <= min(losses) + 1)]


def _as_bytes(X: Array) -> Array:
    """(n_rows,) each row as one value that can be sorted. Readers differ in the last digits."""
    cells = comparable(np.rint(X * STEPS_PER_SD, order="C"))
    return cells.view(f"V{cells.itemsize * cells.shape[1]}")[:, 0]
