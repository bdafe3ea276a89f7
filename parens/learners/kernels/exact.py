"""Kernel sums in float64, for any list of members, classes and queries.

All that depends on the member goes on the query's side of the matrix product, so one product
serves the cases of all members.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks, blocks_of
from parens.learners.kernels.densities import ABSENT, Densities, runs

TERMS_PER_TILE = 2**15
ROWS_PER_TILE = 1024
CELLS_PER_SIDE = 2**19
CASES_WORTH_PICKING = 8

LEAST_EXPONENT = -600.0
"""`exp` is many times slower where it underflows."""

MOST_CANCELLATION = 1e5
"""Squares this much larger than their difference would leave it with errors the size of a tie."""


class Cases(NamedTuple):
    """Sum i is over class `labels[i]` of member `members[i]` at `queries[i]`. Labels are sorted."""

    members: Array
    labels: Array
    queries: Array


def log_scores(fit: Densities, queries: Array, wanted: Array) -> Array:
    """Scores (n_members, n_classes, n_queries) where `wanted` is set, and -inf elsewhere."""
    scores, by_class = np.full(wanted.shape, -np.inf), wanted.swapaxes(0, 1)
    places = by_class.ravel().nonzero()[0]
    for batch in blocks(len(places), max(256, CELLS_PER_SIDE // fit.columns.width)):
        labels, members, asked = np.unravel_index(places[batch], by_class.shape)
        cases = Cases(members, labels, queries.take(asked, axis=0))
        scores[members, labels, asked] = _log_sums(fit, cases)
    scores += fit.offsets(fit.columns.gaps(queries))
    return scores


def _log_sums(fit: Densities, cases: Cases) -> Array:
    """(n_cases,). Those whose squares cancel are taken again, about a query close to them."""
    terms = Terms(fit, cases)
    sums = terms.log_sums()
    far = (terms.squares > MOST_CANCELLATION).nonzero()[0]
    if len(far):
        far = far[terms.squares[far] > MOST_CANCELLATION * np.abs(sums[far])]
    while len(far):
        centre = np.nan_to_num(fit.columns.numbers(cases.queries[far[0]]))
        squares = Terms(fit, Cases(*(each[far] for each in cases)), centre).squares
        close, far = far[squares <= MOST_CANCELLATION], far[squares > MOST_CANCELLATION]
        sums[close] = Terms(fit, Cases(*(each[close] for each in cases)), centre).log_sums()
    return sums


class Terms:
    """The log kernels of some cases: `coefficients` times each row's `Columns.expand`.

    The Gaussian part is minus half their squared distance in bandwidths. The rest holds the
    discrete kernels, and the marginals at the row's gaps.

    squares : (n_cases,) each query's squared distance from the centre, in bandwidths.
    dropped : (n_cases, n_continuous) the columns that the query's gaps drop, or None.
    """

    def __init__(self, fit: Densities, cases: Cases, centre: Array | None = None) -> None:
        self.fit, self.cases, self.centre = fit, cases, centre
        columns, which = fit.columns, (cases.members, cases.labels)
        x, precisions = columns.numbers(cases.queries), fit.precisions[which]
        x = x if centre is None else x - centre
        self.dropped = columns.gaps(cases.queries)
        if self.dropped is not None:
            x = np.where(self.dropped, 0, x)
            self.dropped &= precisions > 0
            precisions[self.dropped] = 0
        pulls = precisions * x
        self.squares = np.vecdot(pulls, x)
        precisions *= -0.5
        parts = [pulls, precisions]
        parts.append(precisions * x * x if columns.has_gaps else -0.5 * self.squares[:, None])
        if columns.n_levels:
            parts.append(columns.indicators(cases.queries))
        if columns.has_gaps:
            parts.append(fit.log_marginals(which, cases.queries))
        self.coefficients = np.concatenate(parts, axis=1)

    def log_sums(self) -> Array:
        """(n_cases,) of the weighted kernels."""
        sums = np.full(len(self.squares), ABSENT)
        for label, cases in runs(self.cases.labels):
            for rows in self._tiles(label, cases.stop - cases.start):
                self._add(sums, cases, rows)
        return sums

    def _tiles(self, label: int, n_cases: int) -> Sequence[Array | slice]:
        """A class's rows. A boosted member draws few, so for many cases they are picked out."""
        fit, span = self.fit, self.fit.train.class_slices[label]
        height = min(ROWS_PER_TILE, max(256, CELLS_PER_SIDE // fit.columns.width))
        if len(fit) > 1 or n_cases < CASES_WORTH_PICKING or fit.counts[0, span].all():
            return blocks_of(span, height)
        drawn = span.start + fit.counts[0, span].nonzero()[0]
        return [drawn[tile] for tile in blocks(len(drawn), height)]

    def _add(self, sums: Array, cases: slice, rows: Array | slice) -> None:
        """Add the kernels of some rows to the log sums of their class's cases."""
        fit, coefficients, sums = self.fit, self.coefficients[cases], sums[cases]
        expanded, gaussian = fit.columns.expand(rows, self.centre).T, fit.columns.gaussian_width
        members, own = _distinct(self.cases.members[cases])
        log_weights = fit.log_weights(members, rows)
        if fit.adaptive:
            log_factors = fit.log_factors[members, rows]
            narrowing = np.exp(-2 * log_factors)
        for tile in blocks(len(sums), max(64, TERMS_PER_TILE // expanded.shape[1])):
            member = 0 if own is None else own[tile]
            if fit.adaptive:
                terms = coefficients[tile, :gaussian] @ expanded[:gaussian]
                terms *= narrowing[member]
                if gaussian < len(expanded):
                    terms += coefficients[tile, gaussian:] @ expanded[gaussian:]
                if self.dropped is not None:  # these columns take nothing from a widened kernel
                    observed = 1.0 - np.isnan(fit.columns.numbers(fit.train.X[rows]))
                    terms += self.dropped[cases][tile] @ observed.T * log_factors[member]
            else:
                terms = coefficients[tile] @ expanded
            terms += log_weights[member]
            np.logaddexp(sums[tile], log_sum_exp(terms), out=sums[tile])


def _distinct(members: Array) -> tuple[Array | slice, Array | None]:
    """The distinct members of a sorted list, and each entry's place among them if there are two."""
    if members[0] == members[-1]:
        return slice(members[0], members[0] + 1), None
    distinct = np.bincount(members).nonzero()[0]
    return distinct, distinct.searchsorted(members)


def log_sum_exp(terms: Array) -> Array:
    """Along the second axis, overwriting the terms."""
    largest = terms[np.arange(len(terms)), terms.argmax(axis=1)]  # `max` is slow on short rows
    terms -= largest[:, None]
    terms.clip(LEAST_EXPONENT, 0.0, out=terms)
    return np.log(np.exp(terms, out=terms) @ np.ones(terms.shape[1])) + largest
