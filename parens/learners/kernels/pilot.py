"""Silverman's adaptive factors, from the classical estimate at each class's own rows.

The kernel between two rows is the same both ways, so only half of the pairs are computed. To keep
it so, a gap in either row takes the class marginal at the other's value, and a gap in both drops
the column.
"""

from functools import reduce
from itertools import pairwise

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks, blocks_of
from parens.learners.kernels import tiny
from parens.learners.kernels.densities import Densities, runs
from parens.learners.kernels.envelopes import LOG2_E
from parens.learners.kernels.exact import LEAST_EXPONENT, MOST_CANCELLATION
from parens.learners.team import ALONE, Team

CELLS_PER_BLOCK = 2**17
TERMS_PER_TILE = 80_000
TERMS_PER_PIECE = 2**19
MOST_PIECES = 16


def log_factors(fit: Densities, team: Team) -> Array:
    """(n_members, n_rows): minus half the log pilot, centred within each member's class."""
    factors, train = np.zeros(fit.counts.shape), fit.train
    for block in blocks(len(fit), CELLS_PER_BLOCK // (train.n_rows * fit.columns.width)):
        members, rows = divmod((fit.counts[block].ravel() > 0).nonzero()[0], train.n_rows)
        members += block.start
        if tiny.suits(fit):
            log_pilot = np.log(tiny.pilot(fit)[members, rows])
        else:
            log_pilot = np.log(Pairs(fit, members, rows).pilot(team))
        groups, counts = members * train.n_classes + train.y[rows], fit.counts[members, rows]
        sums, totals = np.bincount(groups, counts * log_pilot), np.bincount(groups, counts)
        factors[members, rows] = (sums[groups] / totals[groups] - log_pilot) / 2
    return factors


class Pairs:
    """The pairs among some members' drawn rows that are in one group: one class of one member.

    left, right : (width, n_drawn), whose columns' products are the log kernels, in bits.
    """

    def __init__(
        self, fit: Densities, members: Array, rows: Array, centre: Array | None = None
    ) -> None:
        self.fit, self.members, self.rows = fit, members, rows
        columns, X, labels = fit.columns, fit.train.X.take(rows, axis=0), fit.train.y[rows]
        self.groups = members * fit.train.n_classes + labels
        self.spans = [span for _, span in runs(self.groups)]
        self.weights = fit.counts[members, rows].astype(float)
        z = self._in_bandwidths(columns.numbers(X), centre)
        sides = [(z, z)]
        if columns.n_levels:
            sides.append(self._levels(X))
        if columns.has_gaps:
            z[np.isnan(z)] = 0
            gaps, marginals = np.isnan(X).T, LOG2_E * fit.log_marginals((members, labels), X).T
            marginals[columns.continuous] += z * z / 2  # takes back the distance to the gap's 0
            sides += [(gaps, marginals), (marginals, gaps)]
        squares, ends = np.einsum("ji,ji->i", z, z), np.ones((2, len(rows)))
        ends[1] = -0.5 * squares
        sides.append((ends, ends[::-1]))
        self.left, self.right = np.empty((2, sum(len(side) for side, _ in sides), len(rows)))
        for whole, parts in zip((self.left, self.right), zip(*sides, strict=True), strict=True):
            np.concatenate(parts, out=whole)
        self.cancelled = (squares > 10 * MOST_CANCELLATION).nonzero()[0]
        self.clips = len(self.cancelled) or self._often_underflows()

    def _levels(self, X: Array) -> tuple[Array, Array]:
        """The discrete columns' two sides. Their kernels' peaks go into the rows' weights."""
        columns = self.fit.columns
        held, log_kernels = columns.indicators(X), columns.log_kernels(X)
        log_peaks = np.add.reduceat(held * log_kernels, columns.starts, axis=1)
        log_kernels -= log_peaks.repeat(columns.sizes, axis=1)
        log_peaks = log_peaks.sum(axis=1)
        for span in self.spans:
            log_peaks[span] -= log_peaks[span].max()
        self.weights *= np.exp(log_peaks)
        return held.T, LOG2_E * log_kernels.T

    def _often_underflows(self) -> bool:
        """From a sample of pairs. Clipping costs a pass, which pays only if more than a few do."""
        some = np.vecdot(self.left.T[:-1:16], self.right.T[1::16])
        return bool(64 * np.count_nonzero(some < LEAST_EXPONENT) > len(some))

    def _in_bandwidths(self, numbers: Array, centre: Array | None) -> Array:
        """(n_continuous, n_drawn), about the centre, or else about each group's first row."""
        firsts, sizes = np.array([(span.start, span.stop - span.start) for span in self.spans]).T
        centres = numbers[firsts] if centre is None else centre[None].copy()
        centres[np.isnan(centres)] = 0
        precisions = self.fit.precisions[divmod(self.groups[firsts], self.fit.train.n_classes)]
        z = numbers - centres.repeat(sizes, axis=0)
        z *= np.sqrt(LOG2_E * precisions).repeat(sizes, axis=0)
        return z.T

    def pilot(self, team: Team) -> Array:
        """(n_drawn,), up to a factor for each group. The table alone fixes the team's pieces."""
        strips, n_terms = [], 0
        for span in self.spans:
            size = span.stop - span.start
            n_terms += size**2
            height = 64 if size < 2048 else 128  # taller strips waste more on the diagonal
            edges = [*range(span.start, max(span.stop - 32, span.start + 1), height), span.stop]
            strips += [(slice(*ends), span.stop) for ends in pairwise(edges)]
        n_pieces = min(1 + n_terms // TERMS_PER_PIECE, MOST_PIECES)
        pieces = [strips[first::n_pieces] for first in range(n_pieces)]
        pilot = reduce(np.add, (team if n_pieces > 1 else ALONE).map(self._sums, pieces))
        if len(self.cancelled):
            pilot[self.cancelled] = team.map(self._about_itself, self.cancelled)
        return pilot

    def _sums(self, strips: list[tuple[slice, int]]) -> Array:
        """The kernels between each strip and the rest of its group, added to the sums of both."""
        sums, weights = np.zeros(len(self.weights)), self.weights
        for rows, end in strips:
            left, width = self.left.T[rows], TERMS_PER_TILE // (rows.stop - rows.start)
            for others in blocks_of(slice(rows.start, end), width):
                kernels = self._exp2(left @ self.right[:, others])
                sums[rows] += kernels @ weights[others]
                if (first := max(others.start, rows.stop)) < others.stop:
                    sums[first : others.stop] += weights[rows] @ kernels[:, first - others.start :]
        return sums

    def _about_itself(self, index: int) -> float:
        """The pilot at a row so far out that its squares about the group's centre would cancel."""
        group = self.groups == self.groups[index]
        centre = self.fit.columns.numbers(self.fit.train.X[self.rows[index]])
        pairs = Pairs(self.fit, self.members[group], self.rows[group], centre)
        return self._exp2(pairs.left[:, index - group.argmax()] @ pairs.right) @ pairs.weights

    def _exp2(self, terms: Array) -> Array:
        return np.exp2(terms.clip(LEAST_EXPONENT, 1.0, out=terms) if self.clips else terms, terms)
