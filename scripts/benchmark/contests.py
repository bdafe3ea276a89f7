"""Each method as a parens estimator and as a command, with the peers that do the same work."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import parens
from parens.data.record import Array
from scripts.benchmark.problems import Problem
from scripts.benchmark.timing import seconds
from scripts.peers import histogram, kernels, loops, mixture, neighbours, weighted_subspace
from scripts.peers.peer import Peer

N_MEMBERS = 50


@dataclass(frozen=True, eq=False)
class Contest:
    """make : our estimator, for a number of features.
    command : the arguments of the command that fits the same, in which {half} is half the features.
    beside : the other contests that the command fits on every split.
    baseline : stands in for peers that refuse a table.
    borrows_relevance : whether the time of our relevance step is added to the peers'.
    """

    make: Callable[[int], Any]
    peers: list[Peer]
    command: str = ""
    beside: tuple["Contest", ...] = ()
    baseline: Peer | None = None
    borrows_relevance: bool = False

    def fit(self, problem: Problem) -> Any:
        return self.make(problem.X.shape[1]).fit(problem.X, problem.y)

    def ours(self, problem: Problem, question: str = "predict", budget: float = 0.4) -> float:
        return seconds(lambda: getattr(self.fit(problem), question)(problem.queries), budget)

    def fastest_peer(self, problem: Problem, budget: float = 1.0) -> float:
        """Seconds to fit and predict."""
        borrowed = relevance_seconds(problem) if self.borrows_relevance else 0
        return min(self.by_library(problem, budget).values()) + borrowed

    def by_library(self, problem: Problem, budget: float) -> dict[str, float]:
        """Each library's least seconds to fit and predict, without what it borrows."""
        timed = partial(
            _fit_predict_seconds, problem=problem, budget=budget / min(2, len(self.peers))
        )
        found = self.each_peer(timed, problem)
        return {peer.library: found[peer] for peer in sorted(found, key=lambda peer: -found[peer])}

    def each_peer(self, measure: Callable[[Peer], Any], problem: Problem) -> dict[Peer, Any]:
        try:
            return {peer: measure(_loaded(peer)) for peer in self.peers}
        except mixture.Refused:
            assert self.baseline
            name = self.command or "single gm"
            print(f"mda refused {problem.name} ({name}): the baseline stands in.", file=sys.stderr)
            return {self.baseline: measure(self.baseline)}


@cache
def _loaded(peer: Peer) -> Peer:
    """A library's first call loads it, which is not to be timed."""
    X = np.random.default_rng(0).normal(size=(40, 2))
    peer.fit_predict(X, np.arange(40) % 2, X)
    return peer


def _fit_predict_seconds(peer: Peer, problem: Problem, budget: float) -> float:
    """A slow peer runs as many members as fit the budget, and their time is scaled to all."""

    def timed(n_members: int, budget: float) -> float:
        return seconds(partial(peer.fit_predict, *problem.numeric, n_members), budget, peer.clock)

    if peer.loop is None:
        return timed(1, budget / 3)
    fixed, spent = timed(0, 0.01), timed(1, 0.01)
    n_members = int(np.clip(budget / spent, 1, N_MEMBERS))
    if n_members > 1:
        spent = timed(n_members, budget / 3)
    return fixed + (spent - fixed) * N_MEMBERS / n_members


def half_subspace(sampling: str, n_features: int) -> Any:
    half = max(1, n_features // 2)
    return parens.SubspaceClassifier(sampling, half, n_neighbors=5, n_estimators=N_MEMBERS)


def relevance_step(model: Any, queries: Any, afresh: bool) -> Callable[[], Array]:
    """Finds a fitted ADAMENN's feature weights. Unless `afresh`, it reuses the rows' own."""
    part, prepared = model.model_.parts[0], model.model_.preparation.queries(model._rows(queries))
    return lambda: part.relevance.weights(replace(part.train) if afresh else part.train, prepared)


@cache
def relevance_seconds(problem: Problem) -> float:
    return seconds(relevance_step(ADAMENN.fit(problem), problem.queries, afresh=True))


def _forest(X: Array, y: Array) -> loops.Predict:
    return RandomForestClassifier(500, random_state=0).fit(X, y).predict


def _single(make: Callable[[], Any], peers: list[Peer], baseline: Peer | None = None) -> Contest:
    return Contest(lambda _: make(), peers, baseline=baseline)


def _ensemble(estimator: Any, loop: loops.Loop, command: str, single: Contest) -> Contest:
    return Contest(
        lambda n_features: estimator(single.make(n_features), n_estimators=N_MEMBERS),
        [replace(peer, loop=loop) for peer in single.peers],
        f"{command} --members {N_MEMBERS}",
        (single,),
        single.baseline and replace(single.baseline, loop=loop),
    )


def _subspaces(sampling: str, loop: loops.Loop, peers: list[Peer]) -> Contest:
    return Contest(
        partial(half_subspace, sampling),
        [replace(peer, loop=loop, standardise="f4") for peer in peers],
        f"subspace --sampling {sampling} --features {{half}} --k 5 --members {N_MEMBERS}",
        (LEARNERS["knn"], ADAMENN),
        borrows_relevance=sampling == "weight",
    )


LEARNERS = {
    "kde": _single(parens.KDEClassifier, [Peer(kernels.fit, "scipy.spatial")]),
    "akde": _single(
        partial(parens.KDEClassifier, adaptive=True),
        [Peer(partial(kernels.fit, adaptive=True), "scipy.spatial")],
    ),
    "gm": _single(
        parens.GaussianMixtureClassifier,
        [Peer(mixture.mda, clock=mixture.r_clock)],
        Peer(mixture.plain_em, standardise="f8"),
    ),
    "knn": _single(parens.KNNClassifier, neighbours.KNN),
    "knn-density": _single(parens.KNNDensityClassifier, neighbours.DENSITY),
    "histogram": _single(parens.HistogramClassifier, [Peer(histogram.fit, "scipy.special")]),
}
ADAMENN = Contest(
    lambda _: parens.AdamennClassifier(5),
    [Peer(weighted_subspace.fit, standardise="f4")],
    borrows_relevance=True,
)
CONTESTS = {
    **{f"single {name}": single for name, single in LEARNERS.items()},
    **{
        f"{form} {name}": _ensemble(estimator, loop, f"{command} --learner {name}", single)
        for form, estimator, loop, command in [
            ("bagged", parens.BaggingClassifier, loops.bag, "bag"),
            ("boosted", parens.BoostingClassifier, loops.boost, "boost"),
        ]
        for name, single in LEARNERS.items()
    },
    "random subspaces": _subspaces("random", loops.random_subspaces, neighbours.KNN),
    "weighted subspaces": _subspaces("weight", weighted_subspace.loop, ADAMENN.peers),
    "blend": Contest(
        lambda _: parens.BlendClassifier(), [Peer(_forest, "sklearn.ensemble")], "blend"
    ),
}
