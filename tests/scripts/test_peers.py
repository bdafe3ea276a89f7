"""The benchmark is fair only if the peers do our work, on tables of the named shapes."""

import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from scripts.benchmark.contests import ADAMENN, CONTESTS
from scripts.benchmark.problems import clusters, split
from scripts.benchmark.shapes import SIZES, simulate
from scripts.peers import mixture

N_MEMBERS = 7
PEERS = [
    pytest.param(contest, peer, id=f"{name}-{index}-{peer.library}")
    for name, contest in {**CONTESTS, "adamenn": ADAMENN}.items()
    for index, peer in enumerate(filter(None, [*contest.peers, contest.baseline]))
]


@pytest.fixture(scope="module")
def mda():
    loads = ["Rscript", "-e", "library(mda)"]
    if not shutil.which("Rscript") or subprocess.run(loads, capture_output=True).returncode:
        pytest.skip("R's mda is not installed")


@pytest.fixture(scope="module")
def easy():
    """Two classes that each column parts, in its own units."""
    rng = np.random.default_rng(0)
    y = np.arange(240) % 2
    X = (6 * y[:, None] + rng.normal(size=(240, 4))) * [0.1, 1, 10, 100]
    return X[:200], y[:200], X[200:]


def require(peer, request):
    if peer.learner is mixture.mda:
        request.getfixturevalue("mda")
    if not find_spec(library := peer.library.partition(".")[0]):
        pytest.skip(f"{library} is not installed")


@pytest.mark.parametrize(("contest", "peer"), PEERS)
def test_a_peer_gives_our_labels_on_an_easy_table(contest, peer, easy, request):
    require(peer, request)
    X, y, queries = easy
    ours = contest.make(X.shape[1]).fit(X, y).predict(queries)
    predict = peer.fit(X, y, N_MEMBERS)
    assert_array_equal(peer.fit_predict(X, y, queries, N_MEMBERS), ours)
    assert_array_equal(predict(queries), ours)
    assert_array_equal(predict(queries[:1]), ours[:1])


@pytest.mark.parametrize(("contest", "peer"), [p for p in PEERS if p.id.startswith("single")])
def test_a_single_peer_follows_us_where_classes_overlap(contest, peer, request):
    require(peer, request)
    problem = split(*clusters(2000, 3, 3, apart=2.0))
    ours = contest.fit(problem).predict(problem.queries)
    assert np.mean(peer.fit_predict(*problem.numeric) == ours) > 0.9


@pytest.mark.parametrize("method", ["bagged kde", "boosted kde", "weighted subspaces"])
def test_a_peer_that_knows_the_queries_beforehand_answers_the_same(method):
    X, y, queries = split(*clusters(300, 4, 3)).numeric
    peer = CONTESTS[method].peers[0]
    at_once = peer.fit_predict(X, y, queries, N_MEMBERS)
    assert_array_equal(peer.fit(X, y, N_MEMBERS)(queries), at_once)


def test_r_keeps_each_model_and_takes_collinear_columns(mda, easy):
    X, y, queries = easy
    X, queries = (np.c_[rows, rows[:, 0] > 0.3, rows[:, 0] <= 0.3] for rows in (X, queries))
    right, reversed_ = mixture.mda(X, y), mixture.mda(X, 1 - y)
    assert_array_equal(right(queries), 1 - reversed_(queries))


def test_the_shapes_are_what_their_names_say():
    tables = {name: simulate(name, seed=1, n_new=10) for name in SIZES}
    X = {name: shape.frame[: shape.n_rows] for name, shape in tables.items()}
    assert all(len(shape.with_new_rows.queries) == 10 for shape in tables.values())
    assert len(X["tiny"]) <= 60 and len(X["tall"]) >= 10_000 and X["wide"].shape[1] == 5000
    assert len(set(tables["100 classes"].problem.y)) == 100
    assert 0 < np.bincount(tables["rare class"].problem.y).min() <= 10
    assert np.mean(X["nominal"].dtypes == "category") > 0.7
    assert X["20% gaps"].isna().to_numpy().mean() == pytest.approx(0.2, abs=0.01)
    assert len(X["repeats"].drop_duplicates()) < len(X["repeats"]) / 20
