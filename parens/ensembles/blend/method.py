"""The blend as a method: tune the components, hold rows out, and pool."""

from dataclasses import dataclass, replace

import numpy as np

from parens.data.record import Array
from parens.data.streams import Stream
from parens.data.train import Train
from parens.ensembles.base import Method
from parens.ensembles.blend.components import Component, by_view, tuned_components
from parens.ensembles.blend.fitted import Blended, Region
from parens.ensembles.blend.pooling import Pooling, pool
from parens.ensembles.blend.regions import MOST_ROWS, Atlas, subset
from parens.ensembles.blend.repeats import merged, with_tallies
from parens.ensembles.blend.views import Coding
from parens.ensembles.voting import mean_posterior
from parens.learners.base import Cost
from parens.learners.scores import best_class, posteriors
from parens.parallel.tasks import Context

SAMPLE_SIZE = 3000
"""Settings and weights are learnt from at most this many rows."""


@dataclass(frozen=True)
class Blend(Method):
    """The pooled components, or with `best_only` the one whose held-out log loss is least."""

    best_only: bool = False

    def fit_part(self, train: Train, stream: Stream, part: int, context: Context) -> Blended:
        blended, best = train.shared((Blend, stream), lambda: _fit(train, stream))
        return best if self.best_only else blended

    def cost(self, n_rows: int, n_features: int) -> Cost:
        near = min(n_rows, MOST_ROWS)
        per_pair = 1e-9 * (100 + n_features)
        return Cost(
            fit=0.1 + per_pair * near * min(n_rows, 2000 + n_rows // 4), query=per_pair * near
        )

    def shares(self, points: Array) -> Array:
        return mean_posterior(points)


def _fit(table: Train, stream: Stream) -> tuple[Blended, Blended]:
    """The blend, and its best component alone."""
    train = merged(table)
    sampled, coding = _sample(train), Coding.of(train)
    # The rules see no priors, which are applied last, and weights that average 1.
    inner = replace(train, weights=train.weights / train.weights.mean(), priors=None)
    sample = subset(inner, sampled)
    components = tuple(tuned_components(coding, sample, stream))
    atlas = Atlas.of(train, coding, components[0].view)
    regions, held_out = _fit_regions(inner, sampled, atlas, components)

    # Each class of the sample stands for the whole of that class.
    in_all, in_sample = (np.bincount(each.y, each.weights)[sample.y] for each in (inner, sample))
    weights = sample.weights * in_all / in_sample * sample.n_rows / train.n_rows
    together = pool(held_out, sample.y, weights)
    alone = [pool(scores[None], sample.y, weights) for scores in held_out]
    best = best_class(-np.array([single.loss for single in alone]) / sample.n_rows)

    def part(chosen: slice, pooling: Pooling) -> Blended:
        pooled = components[chosen], pooling.weights, pooling.offsets
        blended = Blended(train, atlas, regions, *pooled, best_single=components[best].name)
        if train is table or table.groups is not None:  # no repeats, or no way to judge them
            return blended
        shares = posteriors(blended.pooled(held_out[chosen]))
        return with_tallies(blended, table, sample, shares)

    return part(slice(None), together), part(slice(best, best + 1), alone[best])


def _fit_regions(
    train: Train, sampled: Array, atlas: Atlas, components: tuple[Component, ...]
) -> tuple[tuple[Region, ...], Array]:
    """The fitted regions, and the held-out scores, (n_components, n_sampled, n_classes)."""
    regions, held_out = [], np.empty((len(components), len(sampled), train.n_classes))
    for rows, asked in atlas.divide(train, sampled):
        local, region, scores = subset(train, rows), Region(rows, {}), []
        for view, run in by_view(components):
            seen = view.train(atlas.coding, local)
            for each in run:
                region.learnt[each.name], own = each.rule.fit(seen, asked)
                scores.append(own)
            del seen  # two views of a wide table would not fit
        held_out[:, sampled.searchsorted(rows[asked])] = scores
        regions.append(region)
    return tuple(regions), held_out


def _sample(train: Train) -> Array:
    """Random rows, in order, taken from each class in turn so that rare ones are all there."""
    turn = np.arange(train.n_rows) - train.class_starts[train.y]  # a class's rows are shuffled
    return np.sort(turn.argsort(kind="stable")[:SAMPLE_SIZE])
