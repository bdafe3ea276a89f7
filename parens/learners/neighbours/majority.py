"""The vote among the k nearest rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.neighbours.base import CountedMembers, NeighbourLearner
from parens.learners.neighbours.queries import Queries
from parens.learners.neighbours.ranks import MOST_RANKED_ROWS, nearest_classes, nearness
from parens.learners.neighbours.validation import Validation
from parens.learners.neighbours.votes import vote
from parens.learners.neighbours.walk import Walk
from parens.learners.team import ALONE, Team

MOST_VOTERS = 64  # to list one by one


@dataclass(frozen=True)
class NearestNeighbours(NeighbourLearner):
    """The class of most of the k nearest rows. A row with three copies can be three of them."""

    def fit(
        self, train: Train, counts: Array, seeds: Array, team: Team = ALONE
    ) -> "NeighbourMembers":
        return NeighbourMembers(self, train, counts)

    def held_out_labels(self, validation: Validation, ks: list[int]) -> Array:
        walk = validation.walk(slice(None), max(ks))
        return np.stack([validation.majority(walk, k) for k in ks])


@dataclass(frozen=True, eq=False)
class NeighbourMembers(CountedMembers):
    def informed_scores(self, queries: Queries) -> Array:
        votes = np.empty((len(self), len(queries.X), self.train.n_classes))
        for walk in self.walks(queries, slice(None), self._needs):
            shares = walk.votes(self.train, self.k, self.worth(walk.members))
            votes[walk.members, walk.queries] = shares.swapaxes(0, 1)
        with np.errstate(divide="ignore"):
            return np.log(votes, out=votes)

    def informed_labels(self, queries: Queries) -> Array:
        train, k = self.train, self.k
        is_ranked = queries.come_again and train.n_rows <= MOST_RANKED_ROWS and k <= MOST_VOTERS
        if is_ranked and (copies := self.copies()) is not None:
            kept = train.shared((nearness, queries), lambda: nearness(train, queries.X, k))
            voters = nearest_classes(kept.take(copies, axis=0), k, train.n_classes)
            return vote(voters, train.n_classes, self.worth())[None]
        labels = np.empty((len(self), len(queries.X)), np.min_scalar_type(self.train.n_classes))
        for walk in self.walks(queries, slice(None), self._needs):
            labels[walk.members, walk.queries] = self._winners(walk).T
        return labels

    @cached_property
    def _needs(self) -> Array:
        """(n_members,) k, or all copies if there are fewer."""
        return np.minimum(self.counts.sum(axis=1), float(self.k))

    def _winners(self, walk: Walk) -> Array:
        """(n_queries, n_members)"""
        train, k, worth = self.train, self.k, self.worth(walk.members)
        if walk.passed.dtype.kind == "f" or k > MOST_VOTERS or self._needs.min() < k:
            return walk.votes(train, k, worth).argmax(axis=2)
        voters = np.arange(1, k + 1, dtype=np.uint8).reshape(k, 1, 1, 1)
        narrow = np.min_scalar_type(train.n_classes)  # narrow integers are compared fastest
        if walk.passed.shape[2] == 1:  # fewer voters than rows, so their classes are found last
            classes = train.y.take(walk.reaching(voters, walk.rows)).astype(narrow)
        else:
            classes = walk.reaching(voters, train.y.take(walk.rows).astype(narrow))
        return vote(classes, train.n_classes, worth)
