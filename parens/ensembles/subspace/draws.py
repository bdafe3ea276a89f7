"""Which features each member measures a query by."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np

from parens.data.record import Array, Record
from parens.data.streams import uniforms
from parens.data.train import Train
from parens.learners.relevance import Relevance
from parens.learners.scores import TIE
from parens.learners.weighted import nearest_rows

SAMPLINGS = ("random", "weight", "weight-c", "mixture")
LEAST_FEATURES_FOR_BAND = 512


@dataclass(frozen=True)
class FeatureSampler(Record):
    """Turns the numbers that each member drew once, (n_members, n_features), into its features.

    share : of the members that draw by relevance; the others draw uniformly.
    fraction : if not None, each query draws as many features as hold this much of its weight.
    """

    share: float
    fraction: float | None
    replace: bool
    per_query: bool
    relevance: Relevance

    @property
    def is_fixed(self) -> bool:
        """Whether every member keeps its features for all queries."""
        return not self.share and not self.per_query

    def chances(self, train: Train, queries: Array) -> Array:
        """The features' relevance, (n_queries, n_features), or no columns if nobody draws by it."""
        return self.relevance.weights(train, queries) if self.share else queries[:, :0]

    def draw(
        self,
        train: Train,
        queries: Array,
        chances: Array,
        numbers: Array,
        members: Array,
        counts: Sequence[int],
    ) -> Array:
        """Weights in the distance, (n_counts, n_members, n_queries or 1, n_features).

        Draws are nested: a member's features at one count are among those at the next.
        """
        numbers, sizes = numbers[members], np.array(counts)[:, None]
        if not self.share:
            return self.uniform(train, queries, numbers, sizes)
        if self.share == 1:
            return self._weighted(chances, numbers, sizes)
        # Weighted members are spread evenly, so that the first few are a fair sample of them all.
        weighted = np.floor((members + 1) * self.share + 0.5) > np.floor(members * self.share + 0.5)
        weights = np.empty((len(counts), len(members), *queries.shape))
        weights[:, weighted] = self._weighted(chances, numbers[weighted], sizes)
        weights[:, ~weighted] = self.uniform(train, queries, numbers[~weighted], sizes)
        return weights

    def uniform(self, train: Train, queries: Array, numbers: Array, sizes: Array) -> Array:
        numbers = numbers[:, None]
        if self.per_query:
            numbers = (numbers + _shifts(train, queries)) % 1
        if self.replace:
            return _times_drawn((numbers * train.n_features).astype(np.intp), sizes)
        return _earliest(numbers, sizes).astype(np.float32)

    def _weighted(self, chances: Array, numbers: Array, sizes: Array) -> Array:
        if self.fraction is not None:
            sizes = _sizes_within(chances, self.fraction)[None]
        if self.replace:
            edges = chances.cumsum(axis=1)[:, :-1]
            drawn = np.stack([each.searchsorted(numbers) for each in edges], axis=1)
            return _times_drawn(drawn, sizes) * chances
        # Exponential clocks that run at the rates `chances` ring in the order of such draws.
        times = -np.log(numbers)[:, None] / np.maximum(chances, 1e-300)
        return _earliest(times, sizes) * chances


def _earliest(times: Array, sizes: Array) -> Array:
    """Which times are among the least, for each of the sizes (n_counts, n_queries or 1)."""
    band, n_before = times, np.zeros(times.shape[:2], np.intp)
    if sizes.size == 1 and times.shape[2] >= LEAST_FEATURES_FOR_BAND and len(times):
        band, n_before = _band(times, sizes.item()) or (band, n_before)
    ranked = np.sort(band.view(np.int64))  # positive floats sort as their bits do, and those faster
    starts = np.arange(0, band.size, band.shape[2]).reshape(n_before.shape)
    return times <= ranked.view(float).take(starts - n_before + sizes[:, None] - 1)[..., None]


def _band(times: Array, size: int) -> tuple[Array, Array] | None:
    """Each list's times around its `size`-th least, padded, and how many come before those.

    Members' times are alike, so the first member's show where to look. Rarely they miss: None.
    """
    reach = 3 * isqrt(times.shape[2])
    edges = np.sort(times[0]).take([size - reach, size + reach], axis=1, mode="clip")
    before, up_to = times < edges[:, :1], times <= edges[:, 1:]
    n_before, n_up_to = (each.sum(axis=2, dtype=np.int32) for each in (before, up_to))
    if not n_before.max() < size <= n_up_to.min():
        return None
    widths = (n_up_to - n_before)[..., None]
    band = np.full((*n_before.shape, widths.max()), np.inf)
    band[np.arange(band.shape[2]) < widths] = times.take(np.flatnonzero(up_to ^ before))
    return band, n_before


def _times_drawn(drawn: Array, sizes: Array) -> Array:
    """How often each feature is among the first of those drawn, for each of the sizes."""
    firsts = np.arange(0, drawn.size, drawn.shape[2]).reshape(*drawn.shape[:2], 1)
    cells, turns = drawn + firsts, np.broadcast_to(np.arange(drawn.shape[2]), drawn.shape)
    times = [np.bincount(cells[turns < size[:, None]], minlength=drawn.size) for size in sizes]
    return np.array(times, np.float32).reshape(len(sizes), *drawn.shape)


def _sizes_within(chances: Array, fraction: float) -> Array:
    """(n_queries,) the most of the largest chances that sum to `fraction` or less, or 1."""
    largest = np.sort(chances, axis=1)[:, ::-1]
    within = (largest.cumsum(axis=1) <= fraction + TIE) & (largest > 0)
    return np.maximum(within.sum(axis=1), 1)


def _shifts(train: Train, queries: Array) -> Array:
    """Uniform numbers (n_queries, n_features) seeded by the keys of each query's two nearest rows.

    Unlike a query's position or its cells, those depend on no other query and on no unit.
    """
    keys = train.keys[nearest_rows(train, queries, 2)].astype(np.uint64)
    return uniforms(keys[0] << np.uint64(32) | keys[-1], train.n_features)
