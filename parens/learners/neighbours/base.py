"""What both neighbour learners share: the setting k, and members that are only their counts."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parens.data.errors import InputError, require_whole
from parens.data.record import Array
from parens.data.settings import option
from parens.data.train import Train
from parens.learners.base import Cost, Learner, Members, whole_or_auto
from parens.learners.neighbours.queries import Queries, TrainingRows
from parens.learners.neighbours.search import Search
from parens.learners.neighbours.validation import Validation
from parens.learners.neighbours.votes import class_worth
from parens.learners.neighbours.walk import EVERYONE, Walk, likely_depth
from parens.learners.scores import TIE, best_class, class_totals, log_priors

DEFAULT_K = 5
CANDIDATES = (1, 3, 5, 7, 9, 13, 17, 23, 31, 41)
"""The values of k that `auto` chooses from."""


@dataclass(frozen=True)
class NeighbourLearner(Learner):
    n_neighbors: int | str = option(
        DEFAULT_K, "--k", "number of neighbours, or auto", whole_or_auto
    )

    def __post_init__(self) -> None:
        if not isinstance(self.n_neighbors, str):
            require_whole("The number of neighbours", self.n_neighbors)
        elif self.n_neighbors != "auto":
            raise InputError(
                f"The number of neighbours is {self.n_neighbors!r}. Give a whole number, or auto."
            )

    def tuned(self, train: Train) -> Learner:
        if self.n_neighbors != "auto":
            return self
        validation = Validation(train)
        if not len(validation.rows):
            return replace(self, n_neighbors=DEFAULT_K)
        ks = [k for k in CANDIDATES if k == 1 or k <= train.weights.sum() / 2]
        errors = validation.errors(self.held_out_labels(validation, ks))
        return replace(self, n_neighbors=ks[(errors <= errors.min() + TIE).argmax()])

    @abstractmethod
    def held_out_labels(self, validation: Validation, ks: list[int]) -> Array:
        """The labels, (n_ks, n_held_out), of each validation row by the rows outside its unit."""

    def cost(self, n_rows: int, n_features: int, n_members: int) -> Cost:
        k = CANDIDATES[-1] if self.n_neighbors == "auto" else int(self.n_neighbors)
        screened = min(n_rows, 30_000) if n_features <= 10 else n_rows  # leaves skip the rest
        query = 2e-11 * screened * (n_features + 10) + 2e-7 * k + 6e-9 * k * n_members
        fit = 1e-4 + 5e-9 * n_rows * (n_features + n_members)
        return Cost(fit + (self.n_neighbors == "auto") * min(n_rows, 2000) * query, query)


@dataclass(frozen=True, eq=False)
class CountedMembers(Members):
    """counts : (n_members, n_rows)"""

    counts: Array

    @property
    def k(self) -> int:
        return int(self.learner.n_neighbors)

    @cached_property
    def totals(self) -> Array:
        return class_totals(self.train, self.counts)

    @cached_property
    def counts_by_row(self) -> Array:
        """(n_rows, n_members), as integers if they are whole."""
        counts = self.counts
        if counts.dtype.kind == "f" and counts.max() < 256 and (counts == counts.round()).all():
            counts = counts.astype(np.uint8)
        return np.ascontiguousarray(counts.T)

    @cached_property
    def _depth(self) -> int:
        return self.k if self.counts.min() >= 1 else likely_depth(self.k)

    def worth(self, members: slice = EVERYONE) -> Array | None:
        """The members' `class_worth`, (n_members, n_classes)."""
        return None if self.train.priors is None else class_worth(self.train, self.totals[members])

    def log_scores(self, queries: Array) -> Array:
        asked = Queries(self.train, queries)
        return self._with_blanks(self.informed_scores(asked), asked.blank)[:, asked.places]

    def labels(self, queries: Array) -> Array:
        asked = Queries(self.train, queries)
        return self._with_blanks(self.informed_labels(asked), asked.blank)[:, asked.places]

    def training_labels(self, rows: slice) -> Array:
        train, key = self.train, (TrainingRows, self.k, rows.indices(self.train.n_rows))
        asked = train.shared(key, lambda: TrainingRows(train, rows, self.k))
        return self._with_blanks(self.informed_labels(asked), asked.blank)[:, asked.places]

    @abstractmethod
    def informed_scores(self, queries: Queries) -> Array:
        """`log_scores` of the queries that are not blank."""

    def informed_labels(self, queries: Queries) -> Array:
        return best_class(self.informed_scores(queries))

    def walks(self, queries: Queries, among: slice, needs: Array) -> Iterator[Walk]:
        return queries.walks(Search.of(self.train, among), self.counts_by_row, needs, self._depth)

    def copies(self) -> Array | None:
        """The sample as a list of rows, none over k times, if it is one member's and is whole."""
        counts = self.counts_by_row if self.counts.dtype.kind == "f" else self.counts.T
        if counts.shape[1] > 1 or counts.dtype.kind == "f":
            return None
        return np.arange(len(counts)).repeat(np.minimum(counts[:, 0], self.k, dtype=np.intp))

    def _with_blanks(self, informed: Array, blank: Array) -> Array:
        """The labels or scores of all queries, of which the blank ones get the priors."""
        if informed.shape[1] == len(blank):
            return informed
        priors = log_priors(self.train, self.totals)
        by_priors = priors if informed.ndim == 3 else best_class(priors)
        answers = np.repeat(by_priors[:, None], len(blank), axis=1)
        answers[:, ~blank] = informed
        return answers
