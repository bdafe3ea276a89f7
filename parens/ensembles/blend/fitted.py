"""A fitted blend, and its answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parens.data.record import Array, Record
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.ensembles.base import Ballot, Part
from parens.ensembles.blend.components import Component, by_view
from parens.ensembles.blend.regions import Atlas, subset
from parens.ensembles.blend.views import CELLS_PER_TILE, View
from parens.learners.neighbours.metric import Metric
from parens.learners.scores import class_totals, log_priors, posteriors


@dataclass(frozen=True, eq=False)
class Region(Record):
    """Some training rows, and what each component's rule learnt from them, by component name."""

    rows: Array
    learnt: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Blended(Part):
    """Fitted components with their `weights`, (n_components,), and `offsets`, (n_classes,)."""

    train: Train
    atlas: Atlas
    regions: tuple[Region, ...]
    components: tuple[Component, ...]
    weights: Array
    offsets: Array
    best_single: str

    def ballot(self, queries: Array) -> Ballot:
        totals = class_totals(self.train, self.train.weights[None])
        # The pooled odds hold the classes' shares of the rows, which the user's priors replace.
        log_densities = self.log_odds(queries) - np.log(totals)
        log_densities[Metric.of(self.train).is_blank(queries)] = 0
        return Ballot(posteriors(log_densities + log_priors(self.train, totals)))

    def log_odds(self, queries: Array) -> Array:
        """(n_queries, n_classes), from each query's own region."""
        log_odds = np.empty((len(queries), self.train.n_classes))
        homes = self.atlas.nearest(queries, 1)[:, 0]
        for home in np.unique(homes):
            own = np.flatnonzero(homes == home)
            log_odds[own] = self.pooled(self._scores(self.regions[home], queries[own]))
        return log_odds

    def pooled(self, scores: Array) -> Array:
        """Log odds from the components' scores, (n_components, n_queries, n_classes)."""
        return np.tensordot(self.weights, scores, 1) + self.offsets

    def facts(self) -> dict[str, Any]:
        names, shares = (each.name for each in self.components), self.weights / self.weights.sum()
        components = dict(zip(names, shares.tolist(), strict=True))
        return {"components": components, "best_single": self.best_single}

    def _scores(self, region: Region, queries: Array) -> Array:
        scores = {c.name: np.empty((len(queries), self.train.n_classes)) for c in self.components}
        for view, run in by_view(self.components):
            seen = self._seen(region, view)
            for tile in blocks(len(queries), 2 * CELLS_PER_TILE // seen.n_features):
                points = view(self.atlas.coding, queries[tile])
                for each in run:
                    learnt = region.learnt[each.name]
                    scores[each.name][tile] = each.rule.scores(learnt, seen, points)
            del seen  # two views of a wide table would not fit
        return np.array(list(scores.values()))

    def _seen(self, region: Region, view: View) -> Train:
        """The region's rows in the view. A small table's are kept for the next queries."""

        def make() -> Train:
            return view.train(self.atlas.coding, subset(self.train, region.rows))

        is_small = self.train.n_rows * len(view.columns) <= 2 * CELLS_PER_TILE
        return self.train.shared((region, view), make) if is_small else make()
