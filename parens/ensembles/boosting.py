"""AdaBoost.M1 (Freund and Schapire 1996) with Breiman's restarts, and his arc-x4 (1998)."""

from dataclasses import dataclass, replace
from math import isnan, log, nan

import numpy as np

from parens.data.errors import require_choice, require_flag, require_whole
from parens.data.record import Array, Record
from parens.data.streams import Stream, Use
from parens.data.train import Train
from parens.ensembles.base import LearnerMethod
from parens.ensembles.committee import Committee
from parens.ensembles.samples import weighted_counts
from parens.learners.base import Cost, Members
from parens.learners.scores import TIE
from parens.learners.team import Team
from parens.parallel.tasks import Context

ALGORITHMS = ("adaboost", "arc-x4")
LEAST_WEIGHT = 1e-30
"""A row that is always right would otherwise underflow to 0, and could never come back."""


@dataclass(frozen=True, eq=False)
class Round(Record):
    """One finished round: enough, with the rounds before it, to carry the chain on.

    error : the member's weighted error on all training rows.
    vote : its weight in the ensemble; NaN if it was discarded and the weights were reset.
    wrong : one bit for each training row that it got wrong.
    member : its fitted arrays. A member that cannot be stored is fitted again on resuming.
    """

    error: float
    vote: float
    wrong: Array
    member: dict[str, Array]


@dataclass(frozen=True)
class Boosting(LearnerMethod):
    """Rounds in sequence, each fitted to a sample that favours the rows misclassified so far."""

    n_members: int = 50
    algorithm: str = "adaboost"
    reweight: bool = False

    def __post_init__(self) -> None:
        require_whole("The number of members", self.n_members)
        require_choice("The algorithm", self.algorithm, ALGORITHMS)
        require_flag("reweight", self.reweight)

    @property
    def uses_team(self) -> bool:
        return True

    @property
    def n_steps(self) -> int:
        return self.n_members

    def cost(self, n_rows: int, n_features: int) -> Cost:
        one = self.learner.cost(n_rows, n_features, 1)
        rounds = self.n_members * (1e-4 + one.fit + n_rows * one.query / 4)
        return Cost(rounds, self.learner.cost(n_rows, n_features, self.n_members).query)

    def fit_part(self, train: Train, stream: Stream, part: int, context: Context) -> Committee:
        chain = Chain(self, train, stream, context.team)
        for done in context.steps:
            chain.replay(done)
        while len(chain.rounds) < self.n_members:
            done = chain.next_round()
            context.keep(done if self.storable else replace(done, member={}))
        return chain.committee()


class Chain:
    """The rounds so far, and the probability of drawing each training row in the next one.

    Every rank of a team holds the same chain. Each classifies, and reweights, its share of rows.
    """

    def __init__(self, method: Boosting, train: Train, stream: Stream, team: Team) -> None:
        self.rounds: list[Round] = []
        self._method, self._train, self._team = method, train, team
        self._learner = method.tuned_learner(train)
        self._seeds = stream.seeds(range(method.n_members))[:, None]
        self._generator = stream.child(Use.SAMPLES).generator()
        self._share = slice(team.rank, None, team.size)
        self._size = float(train.weights.sum())
        self._start = self._weights = train.weights / self._size
        self._misses = np.zeros_like(self._start[self._share])
        self._latest: Members | None = None

    def next_round(self) -> Round:
        member = self._fit(self._sample())
        labels = member.training_labels(self._share)[0]
        wrong = _interleave(self._team, labels != self._train.y[self._share])
        error = float(np.add.reduce(self._weights[wrong]))
        vote = self._vote(error)
        arrays = {} if isnan(vote) else member.arrays()
        return self._add(Round(error, vote, np.packbits(wrong), arrays), wrong)

    def replay(self, done: Round) -> None:
        """Take over a round from a checkpoint. Drawing its sample keeps the generator in step."""
        counts = self._sample()
        if not self._learner.storable:
            done = replace(done, member=self._fit(counts).arrays())
        self._add(done, np.unpackbits(done.wrong, count=self._train.n_rows))

    def committee(self) -> Committee:
        """The members that were kept or, if none was, the single classifier."""
        kept = [done for done in self.rounds if not isnan(done.vote)]
        history = {
            "round_errors": np.array([done.error for done in self.rounds]),
            "round_votes": np.array([0 if isnan(d.vote) else d.vote for d in self.rounds], float),
            "survivors": len(kept),
            "restarts": len(self.rounds) - len(kept),
        }
        members = self._latest
        if members is None or not kept:
            members = self._learner.fit(self._train, self._train.weights[None], self._seeds[0])
        if kept:
            members = members.joined([done.member for done in kept])
        votes = np.array([done.vote for done in kept] or [1.0])
        return Committee(members, votes=votes, history=history)

    def _sample(self) -> Array:
        if self._method.reweight:
            return self._weights * self._size
        return weighted_counts(round(self._size), self._weights, self._generator)

    def _fit(self, counts: Array) -> Members:
        seeds = self._seeds[len(self.rounds)]
        self._latest = self._learner.fit(self._train, counts[None], seeds, self._team)
        return self._latest

    def _vote(self, error: float) -> float:
        if self._method.algorithm == "arc-x4":
            return 1.0
        return log((1 - error) / error) if 0 < error < 0.5 - TIE else nan

    def _add(self, done: Round, wrong: Array) -> Round:
        self.rounds.append(done)
        if isnan(done.vote):
            self._weights = self._start
        elif self._method.algorithm == "arc-x4":
            self._misses += wrong[self._share]
            share = self._start[self._share] * (1 + np.square(np.square(self._misses)))
            weights = _interleave(self._team, share)
            self._weights = weights / weights.sum()
        else:
            # The right rows and the wrong ones each end with half of the weight.
            divisors = np.array([2 * (1 - done.error), 2 * done.error]).take(wrong[self._share])
            share = np.maximum(self._weights[self._share] / divisors, LEAST_WEIGHT)
            self._weights = _interleave(self._team, share)
        return done


def _interleave(team: Team, share: Array) -> Array:
    """Put together the whole array of which rank r holds every `team.size`-th item from r."""
    if team.size == 1:
        return share
    shares = team.gather(share)
    whole = np.empty(sum(map(len, shares)), share.dtype)
    for rank, items in enumerate(shares):
        whole[rank :: team.size] = items
    return whole
