"""Bayes' rule on k-nearest-neighbour densities, from one ball for each class."""

from dataclasses import dataclass

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.base import Cost, Members
from parens.learners.neighbours.base import CountedMembers, NeighbourLearner
from parens.learners.neighbours.queries import Queries, dimensions_of
from parens.learners.neighbours.screen import FAR, rows_of
from parens.learners.neighbours.search import list_distances
from parens.learners.neighbours.validation import Validation
from parens.learners.neighbours.votes import class_worth
from parens.learners.neighbours.walk import EVERYONE, Walk, running_totals
from parens.learners.scores import TIE, best_class
from parens.learners.team import ALONE, Team

SCORES_PER_TILE = 2**21
SMALL_CLASS = 128  # rows whose distances are sorted faster than they are searched
FEW_DISTANCES = 2**15  # sorted in less time than a search takes to start
MOST_KEPT_ROWS = 2048  # the wider the table, the more it saves to keep every distance
LEAST_RADIUS = 1e-6
"""In standard deviations. Copies of the query would otherwise give an infinite density."""


@dataclass(frozen=True)
class NeighbourDensity(NeighbourLearner):
    """Each class's density is k / (n V), where V is the volume of the ball that holds k of its n
    rows. Unlike the vote, it gives every class some probability."""

    def fit(self, train: Train, counts: Array, seeds: Array, team: Team = ALONE) -> Members:
        return NeighbourDensityMembers(self, train, counts)

    def held_out_labels(self, validation: Validation, ks: list[int]) -> Array:
        train, totals = validation.train, validation.totals
        needs = np.minimum.outer(ks, totals)
        squared_radii = np.zeros(needs.shape)
        for label in np.flatnonzero(totals.any(axis=0)):
            walk = validation.walk(train.class_slices[label], max(ks))
            distances = list_distances(train, validation.queries, walk.rows.T).T
            enough = needs[:, None, :, label, None] * (1 - TIE)
            squared_radii[..., label] = walk.reaching(enough, distances)[..., 0]
        masses = needs if (worth := class_worth(train, totals)) is None else needs * worth
        return best_class(_scores(masses, dimensions_of(validation.queries), squared_radii))

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        fit, query = super().cost(n_rows, n_features, n_members)
        return Cost(fit, 2 * query)


@dataclass(frozen=True, eq=False)
class NeighbourDensityMembers(CountedMembers):
    """There are three ways to each class's ball: the copies inside it, (n_members, n_classes), and
    its squared radius, (n_members, n_queries, n_classes)."""

    def labels(self, queries: Array) -> Array:
        n_classes = self.train.n_classes
        labels = np.empty((len(self), len(queries)), np.min_scalar_type(n_classes))
        for tile in blocks(len(queries), SCORES_PER_TILE // (len(self) * n_classes)):
            labels[:, tile] = super().labels(queries[tile])
        return labels

    def training_labels(self, rows: slice) -> Array:
        if len(self) * self.train.n_rows * self.train.n_classes > SCORES_PER_TILE:
            return self.labels(self.train.X[rows])
        return super().training_labels(rows)

    def informed_scores(self, queries: Queries) -> Array:
        if self._sorting_pays(queries) and (copies := self.copies()) is not None:
            inside, squared_radii = self._by_sorting(queries, copies)
        elif self._ranking_pays(queries):
            inside, squared_radii = self._by_ranking(queries)
        else:
            inside, squared_radii = self._by_searching(queries)
        masses = inside if (worth := self.worth()) is None else inside * worth
        return _scores(masses[:, None], queries.dimensions, squared_radii)

    def _sorting_pays(self, queries: Queries) -> bool:
        """With small classes or few queries, or where distances are kept from round to round."""
        train = self.train
        if queries.come_again and train.n_rows > min(256 + 4 * train.n_features, MOST_KEPT_ROWS):
            return False
        if queries.come_again and train.n_classes <= 16:
            return True
        longest = self.totals.max()
        return longest <= SMALL_CLASS or len(queries.X) * train.n_classes * longest <= FEW_DISTANCES

    def _ranking_pays(self, queries: Queries) -> bool:
        """Searches give shorter lists, but cost more to start, and to measure on a wide table."""
        most = SMALL_CLASS * (1 / 2 + self.train.n_features / 1000 + 1 / max(1, len(queries.X)))
        return not queries.come_again and np.diff(self.train.class_starts).max() <= most

    def _by_sorting(self, queries: Queries, copies: Array) -> tuple[Array, Array]:
        """For one member, from the distances to all of its copies."""
        rows, sizes, padding = _by_class(self.train, copies)
        classes, inside = np.arange(len(rows)), np.minimum(sizes, self.k)
        squared_radii = np.empty((1, len(queries.X), len(rows)))
        for tile, distances in queries.all_distances(self.train):
            distances = distances.take(rows, axis=1)
            distances += padding
            distances.sort()
            squared_radii[0, tile] = distances[:, classes, inside - 1]
        return inside[None], squared_radii

    def _by_ranking(self, queries: Queries) -> tuple[Array, Array]:
        """For any members, from a list of all of a class's rows for each query and class."""
        rows, _, padding = _by_class(self.train, np.arange(self.train.n_rows))
        (n_classes, depth), needs = rows.shape, np.minimum(self.totals, self.k)
        squared_radii = np.empty((len(queries.X), n_classes, len(self)))
        for tile, distances in queries.all_distances(self.train):
            distances = (distances.take(rows, axis=1) + padding).reshape(-1, depth)
            reached = squared_radii[tile].reshape(-1, len(self))
            for some in blocks(len(distances), SCORES_PER_TILE // (2 * depth * len(self))):
                lists, order = np.arange(some.start, some.stop), distances[some].argsort().T
                labels = lists % n_classes
                listed = rows.take(labels * depth + order)
                passed = running_totals(self.counts_by_row.take(listed, axis=0))
                walk = Walk(EVERYONE, lists, listed, passed)
                ranked = distances.take(lists * depth + order)
                reached[some] = walk.reaching(self._enough(walk, needs.T[labels]), ranked)
        return needs, squared_radii.transpose(2, 0, 1)

    def _by_searching(self, queries: Queries) -> tuple[Array, Array]:
        """For any members, from a search among each class's rows."""
        train, needs = self.train, np.minimum(self.totals, self.k)
        squared_radii = np.zeros((train.n_classes, len(queries.X), len(self)))
        for label in np.flatnonzero(needs.any(axis=0)).tolist():
            for walk in self.walks(queries, train.class_slices[label], needs[:, label]):
                enough = self._enough(walk, needs[walk.members, label])
                asked = rows_of(queries.X, walk.queries)
                if len(enough) < len(walk.rows):  # fewer edges than rows, so they are measured last
                    reached = list_distances(train, asked, walk.reaching(enough, walk.rows))
                else:
                    reached = walk.reaching(enough, list_distances(train, asked, walk.rows.T).T)
                squared_radii[label, walk.queries, walk.members] = reached
        return needs, squared_radii.T

    def _enough(self, walk: Walk, needs: Array) -> Array:
        """The copies that meet these needs, as narrow integers if the walk's are whole."""
        enough = needs * (1 - TIE)
        if walk.passed.dtype.kind == "f":
            return enough
        return np.ceil(enough).astype(np.min_scalar_type(self.k))


def _by_class(train: Train, rows: Array) -> tuple[Array, Array, Array]:
    """Ordered rows as (n_classes, longest), the classes' sizes, and FAR where a class is padded."""
    starts = rows.searchsorted(train.class_starts)
    sizes = starts[1:] - starts[:-1]
    places = np.arange(max(sizes.tolist()))
    padded = rows.take(starts[:-1, None] + places, mode="clip")
    return padded, sizes, (places >= sizes[:, None]) * FAR


def _scores(masses: Array, dimensions: Array, squared_radii: Array) -> Array:
    """log (prior k / n V), (..., n_queries, n_classes), less a constant for each query.

    masses : the copies in each class's ball, times their `class_worth`. The radii are overwritten.
    """
    scores = np.maximum(squared_radii, LEAST_RADIUS**2, out=squared_radii)
    np.log(scores, out=scores)
    scores *= dimensions / -2
    with np.errstate(divide="ignore"):
        scores += np.log(masses)
    return scores
