"""Bounds on the members' class scores, from float32 kernel sums and the most that they can err."""

from collections.abc import Hashable, Mapping
from functools import reduce
from math import ceil, log
from operator import iadd
from typing import NamedTuple

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.kernels.densities import Densities, runs
from parens.learners.kernels.envelopes import ROUNDING, SPARE_ROW, Envelope, Features, product

TERMS_PER_TILE = 3 * 2**14
ROWS_PER_TILE = 384
CELLS_PER_PANEL = 2**17
BYTES_KEPT = 2**25
TERMS_PER_CHOICE = 2**13
"""Picking out the queries that want a group takes as long as this many terms."""

# float32 reaches from 2^-126 to 2^127. The highest kernel is put at e^TOP, leaving room for sums.
# Underflow is very slow, so no kernel is taken below 2^LEAST_BITS, nor a weight below LEAST_WEIGHT.
TOP, LEAST_BITS, LEAST_WEIGHT = 100 * log(2), -100, np.float32(2**-26)
TILE_OF_LEAST_BITS = np.full(TERMS_PER_TILE, LEAST_BITS, np.float32)


class Bounds(NamedTuple):
    """ceilings : (n_members, n_classes, n_queries) above each score.
    floors : (n_members, 1, n_queries) below the best score. A NaN in either rules nothing out.
    """

    ceilings: Array
    floors: Array

    def contenders(self) -> Array:
        """Which classes may be a member's best, shaped like the ceilings."""
        return ~(self.ceilings <= self.floors)

    def rivals(self) -> Array:
        """The contenders that are not alone."""
        contenders = self.contenders()
        return contenders & (contenders.sum(axis=1, keepdims=True, dtype=np.int32) > 1)


class Panel(NamedTuple):
    """Some kernels, ready for the product.

    spans : each group among them, with its slice.
    coefficients : (n_kernels, width) for each envelope.
    weights : (n_members or 1, n_kernels) for each envelope.
    """

    spans: list[tuple[int, slice]]
    coefficients: list[Array]
    weights: list[Array]


class Screen:
    """The kernels of the drawn rows, in groups that have the same bandwidths.

    If `shared`, a group is a class, under the two envelopes of all members. Otherwise it is one
    class of one member, numbered member * n_classes + class.

    kernels : each one's row, plus n_rows * member unless `shared`.
    shift : what is added to every log kernel, to bring the highest to TOP.
    raised : the most that keeping kernels from underflow adds to a sum.
    in_logs : whether sums are scaled by their highest kernel, and kept as logs.
    """

    def __init__(self, fit: Densities, shared: bool = False) -> None:
        self.fit, self.shared = fit, shared
        self.envelopes = [Envelope(fit, side) for side in ((1, -1) if shared else (0,))]
        counts = fit.counts.max(axis=0) if shared else fit.counts.ravel()
        self.kernels, most = (counts > 0).nonzero()[0], float(counts[counts.argmax()])
        self.shift = TOP - log(most) - self.envelopes[0].most_rise
        self.raised = fit.train.n_rows * max(most * shared, 1) * 2.0 ** (LEAST_BITS + 1)
        self.in_logs = not shared and _out_of_range(fit, len(self.kernels) / len(fit))
        self._kept: dict[Hashable, Panel] = {}
        self._room = max(BYTES_KEPT, fit.train.X.nbytes * 3 // 4)

    def bounds(self, features: Features, wanted: Array | None = None) -> Bounds:
        """From all the kernels, or with ceilings that hold only where `wanted` is set."""
        sums, kernels, asked = Sums(self, features), self.kernels, None
        terms_per_group = len(kernels) * len(features.queries) / self.fit.log_shares.size
        if wanted is not None and terms_per_group > TERMS_PER_CHOICE:
            asked = [each.nonzero()[0] for each in wanted.reshape(-1, wanted.shape[2])]
        size = CELLS_PER_PANEL // max(len(features.values), len(self.fit) * self.shared)
        for block in blocks(len(kernels), max(size, 64)):
            name = block.start if wanted is None else None
            sums.add(self.panel(name, kernels[block], features), asked)
        return sums.bounds(sums.values, slice(None))

    def panel(
        self, name: Hashable, kernels: Array, features: Features, counts: Array | None = None
    ) -> Panel:
        """The panel of these kernels, which are in order. If named, it is kept if it fits.

        counts : (n_members, n_kernels), if they are at hand.
        """
        key, train = (name, features.gaps is None), self.fit.train
        if key in self._kept:
            return self._kept[key]
        members, rows = (0, kernels) if len(self.fit) == 1 else divmod(kernels, train.n_rows)
        groups = train.y[rows] + members * train.n_classes
        if self.shared:
            heights, weights = self._shared_weights(rows, counts)
        else:
            heights, weights = self.fit.log_weights(members, rows), [np.ones((1, len(rows)), "f4")]
        heights += self.shift
        coefficients = [e.coefficients(rows, groups, heights, features) for e in self.envelopes]
        panel = Panel(runs(groups), coefficients, weights)
        self._room -= len(coefficients) * coefficients[0].nbytes
        self._room -= 0 if weights[0] is counts else len(weights) * weights[0].nbytes
        if self._room > 0 and name is not None:
            self._kept[key] = panel
        return panel

    def _shared_weights(self, rows: Array, counts: Array | None) -> tuple[Array, list[Array]]:
        """A log height for each row, and the members' weights beside it that float32 can hold."""
        counts = self.fit.counts.take(rows, axis=1) if counts is None else counts
        if counts.dtype.kind == "u" and not self.fit.adaptive:
            return np.zeros(len(rows)), [counts, counts]
        logs = self.fit.log_weights(slice(None), rows)
        heights = logs.max(axis=0)
        shares = np.exp((logs - heights).clip(-50.0, 0.0), dtype=np.float32)
        small = shares < LEAST_WEIGHT
        lower = shares * ~small
        return heights, [lower + LEAST_WEIGHT * (small & (counts > 0)), lower]


class Sums:
    """Kernel sums at some queries: `values` is (n_envelopes, n_members, n_classes, n_queries)."""

    def __init__(self, screen: Screen, features: Features) -> None:
        self.screen, self.features = screen, features
        self.squares = [(e.precisions @ features.squares).astype("f4") for e in screen.envelopes]
        shape = len(self.squares), *screen.fit.log_shares.shape, len(features.queries)
        self._begun: set[int] = set()
        self.values = np.full(shape, -np.inf) if screen.in_logs else np.zeros(shape, "f4")

    def add(self, panel: Panel, asked: Mapping[int, Array] | list[Array] | None) -> None:
        """Add each group's kernels to the sums of its `asked` queries, or of all."""
        in_logs = self.screen.in_logs
        for group, span in panel.spans:
            values = self.features.values
            queries = slice(None) if asked is None else asked[group]
            if not isinstance(queries, slice):
                if not len(queries):
                    continue
                values = values.take(queries, axis=1)
            member, label = divmod(group, self.values.shape[2])
            members = slice(None) if self.screen.shared else slice(member, member + 1)
            for side, coefficients in enumerate(panel.coefficients):
                values[SPARE_ROW] = self.squares[side][group][queries]
                weights = panel.weights[side][:, span].astype(np.float32, copy=False)
                more = _kernel_sums(weights, coefficients[span], values, in_logs)
                sums = self.values[side, members, label]
                if group in self._begun:
                    more = (np.logaddexp if in_logs else np.add)(sums[:, queries], more)
                sums[:, queries] = more
            self._begun.add(group)

    def ceiling(self, panel: Panel, asked: Array) -> Array:
        """The most that a panel of one class would add for any member, at a quarter of the cost."""
        values = self.features.values.take(asked, axis=1)
        values[SPARE_ROW] = self.squares[0][panel.spans[0][0], asked]
        most = panel.weights[0].max(axis=0, keepdims=True).astype(np.float32)
        return _kernel_sums(most, panel.coefficients[0], values, False)[0]

    def bounds(self, sums: Array, asked: Array | slice) -> Bounds:
        """At the queries `asked`, whose sums these are.

        Rounding errs by a share of all that was added up: the height, the distance and the squares.
        How distant the rows that matter are is known from how far the sum is below the top.
        """
        screen, error, gaps = self.screen, self.features.error, self.features.gaps
        n_rows, narrowest = screen.fit.train.n_rows, screen.envelopes[-1]
        gaps = None if gaps is None else gaps[asked]
        offsets = screen.fit.offsets(gaps) - screen.shift
        in_sums = ROUNDING * (min(n_rows, ROWS_PER_TILE) + n_rows / 64 + 4 * TOP)  # and their logs
        slack = error * (TOP + 10 * (TOP + log(n_rows) + narrowest.most_lift)) + in_sums
        if screen.in_logs:
            ceilings, floors = sums[0], sums[0].copy()
        else:
            ceilings, floors = np.log(sums[0]), np.log(sums[-1] - screen.raised)
        ceilings *= 1 - 10 * error
        ceilings += (offsets + slack).astype(np.float32)
        floors *= 1 + 10 * error
        floors += (offsets - slack).astype(np.float32)
        cancelled = narrowest.cancelled(self.squares[-1][:, asked], gaps, error)
        floors -= cancelled.reshape(-1, *floors.shape[1:])
        floors = np.fmax.reduce(floors, axis=1, keepdims=True)
        floors -= 8 * ROUNDING * np.abs(floors)  # for these last steps; an overflow becomes NaN
        return Bounds(ceilings, floors)


def _out_of_range(fit: Densities, n_rows: float) -> bool:
    """Whether many queries are likely to be too far from all of so few rows for float32."""
    n_columns = fit.train.n_features
    return n_columns > 24 and (n_columns > 64 or n_rows < 16 * n_columns)


def _kernel_sums(weights: Array, coefficients: Array, values: Array, in_logs: bool) -> Array:
    """weights @ 2^(coefficients @ values), (n_members, n_queries), in tiles that stay in cache."""
    n_rows, n_queries = len(coefficients), values.shape[1]
    if n_rows > ROWS_PER_TILE:
        strips = blocks(n_rows, ceil(n_rows / ceil(n_rows / ROWS_PER_TILE)))
        sums = (_kernel_sums(weights[:, s], coefficients[s], values, in_logs) for s in strips)
        return reduce(np.logaddexp if in_logs else iadd, sums)
    if n_rows * n_queries > TERMS_PER_TILE:
        tiles = blocks(n_queries, TERMS_PER_TILE // n_rows // 16 * 16)
        parts = [_kernel_sums(weights, coefficients, values[:, tile], in_logs) for tile in tiles]
        return np.concatenate(parts, axis=1)
    terms = product(coefficients, values)
    if not in_logs:
        return weights @ exp2(terms)
    highest = np.maximum.reduce(terms)
    terms -= highest
    return np.log(weights @ exp2(terms), dtype=float) + log(2) * highest


def exp2(terms: Array) -> Array:
    """Of one tile, in place, and never below 2^LEAST_BITS."""
    flat = terms.ravel()
    np.maximum(flat, TILE_OF_LEAST_BITS[: len(flat)], out=flat)  # a scalar is far slower
    return np.exp2(terms, terms)
