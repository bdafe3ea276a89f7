from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.preparation import prepare
from parens.data.streams import Stream
from parens.data.table import Table
from parens.ensembles.bagging import Bagging
from parens.ensembles.model import fit_model
from parens.learners.neighbours import NearestNeighbours, NeighbourDensity, density, majority
from parens.learners.neighbours.queries import Queries
from parens.learners.neighbours.validation import Validation
from parens.learners.scores import best_class, posteriors
from tests.neighbour_tables import TABLES, grid, nominal
from tests.plain import neighbours as plain
from tests.tables import blobs, mixed, train_and_queries

RULES = {NearestNeighbours: plain.majority, NeighbourDensity: plain.density}
each_learner = pytest.mark.parametrize("learner", RULES)


def samples(train, kind, n_members=3):
    rng, shape = np.random.default_rng(1), (n_members, train.n_rows)
    if kind == "fractional":
        return rng.exponential(0.3, shape) * (rng.random(shape) < 0.7) + np.eye(*shape)
    counts = rng.poisson({"bootstrap": 1, "sparse": 0.03}[kind], shape)
    return (counts + np.eye(*shape) * (100 if kind == "bootstrap" else 1)).astype(np.uint8)


def fit(learner, train, counts):
    return learner.fit(train, counts, np.zeros(len(counts), np.uint64))


def assert_direct(learner, train, counts, queries, every=1):
    members = fit(learner, train, counts)
    labels, scores = members.labels(queries), members.log_scores(queries)
    assert_array_equal(labels, best_class(scores))
    for member, own in enumerate(counts):
        for index in range(0, len(queries), every):
            label, shares = RULES[type(learner)](train, own, queries[index], learner.n_neighbors)
            assert labels[member, index] == label
            assert_allclose(posteriors(scores[member, index]), shares, atol=1e-6)


@each_learner
@pytest.mark.parametrize("kind", ["bootstrap", "sparse", "fractional"])
@pytest.mark.parametrize("name", TABLES)
def test_fast_equals_direct(learner, kind, name):
    train, queries = train_and_queries(TABLES[name](150), 10)
    queries[0], queries[1, 0] = np.nan, np.nan
    assert_direct(learner(4), train, samples(train, kind), queries)
    assert_direct(learner(4), train, samples(train, kind, 1), queries)


@pytest.mark.parametrize("small", [0, 1000], ids=["searching", "ranking"])
@pytest.mark.parametrize("kind", ["bootstrap", "sparse", "fractional"])
@pytest.mark.parametrize("name", TABLES)
def test_every_way_to_a_density_equals_direct(name, kind, small, monkeypatch):
    monkeypatch.setattr(density, "SMALL_CLASS", small)
    monkeypatch.setattr(density, "FEW_DISTANCES", 0)
    monkeypatch.setattr(density, "SCORES_PER_TILE", 2000)
    train, queries = train_and_queries(TABLES[name](150), 10)
    queries[0], queries[1, 0] = np.nan, np.nan
    for n_members in (1, 3):
        assert_direct(NeighbourDensity(4), train, samples(train, kind, n_members), queries)


@each_learner
@given(st.integers(3, 120), st.integers(1, 300), st.sampled_from(["bootstrap", "fractional"]))
def test_fast_equals_direct_for_any_k(learner, n_rows, k, kind):
    train, queries = train_and_queries(grid(n_rows + 4), 4)
    for n_members in (1, 2):
        assert_direct(learner(k), train, samples(train, kind, n_members), queries)


@each_learner
def test_members_that_run_out_of_neighbours_search_their_own_rows(learner):
    train, queries = train_and_queries(mixed(2400), 400)
    counts = np.concatenate([samples(train, "sparse", 2), samples(train, "bootstrap", 1)])
    assert_direct(learner(5), train, counts, queries, every=40)


@each_learner
def test_identical_queries_get_the_answers_that_they_would_get_alone(learner):
    train, queries = train_and_queries(nominal(1200, [3, 2, 4]), 600)
    queries[::50], queries[1::7, 0] = np.nan, np.nan
    assert len(Queries(train, queries).X) < 50
    assert_direct(learner(4), train, samples(train, "bootstrap", 2), queries, every=25)
    member = fit(learner(), train, samples(train, "bootstrap", 1))
    few_at_a_time = np.hstack([member.labels(some) for some in np.array_split(train.X, 8)])
    assert_array_equal(member.training_labels(slice(None)), few_at_a_time)


@each_learner
@pytest.mark.parametrize("make", [blobs, mixed, grid])
def test_counts_are_copies(learner, make):
    train, queries = train_and_queries(make(120))
    counts = samples(train, "bootstrap", 1)
    copied = train.take(np.repeat(np.arange(train.n_rows), counts[0]))
    copied = replace(copied, keys=copied.keys.argsort(kind="stable").argsort())
    expected = fit(learner(), copied, copied.weights[None]).log_scores(queries)
    assert_allclose(fit(learner(), train, counts).log_scores(queries), expected)


@each_learner
def test_units_do_not_break_ties(learner):
    table = grid(400)
    moved = replace(table, X=table.X * [-1e-5, 3.7, 1e7] + [0, 1e4, 0])
    answers = [fit_model(Bagging(learner(), 9), t, Stream(0)).predict(t.X) for t in (table, moved)]
    assert_array_equal(*answers)


@each_learner
@pytest.mark.parametrize("small", [0, 1000])
@pytest.mark.parametrize("name", TABLES)
def test_training_labels_are_the_labels_of_the_training_rows(learner, name, small, monkeypatch):
    monkeypatch.setattr(majority, "MOST_RANKED_ROWS", small)
    monkeypatch.setattr(density, "MOST_KEPT_ROWS", small)
    monkeypatch.setattr(density, "SMALL_CLASS", 0)
    monkeypatch.setattr(density, "FEW_DISTANCES", 0)
    train, _ = train_and_queries(TABLES[name](200))
    for kind in ("bootstrap", "sparse", "fractional"):
        member = fit(learner(), train, samples(train, kind, 1))
        for share in (slice(0, None, 1), slice(1, None, 3), slice(500, None, 600)):
            assert_array_equal(member.training_labels(share), member.labels(train.X[share]))


@each_learner
@given(st.integers(3, 260), st.integers(1, 70), st.integers(2, 40))
def test_training_labels_equal_the_labels_for_any_k_and_classes(learner, n_rows, k, n_classes):
    _, train, _ = prepare(blobs(n_rows, 3, n_classes), Stream(0))
    member = fit(learner(k), train, samples(train, "bootstrap", 1))
    assert_array_equal(member.training_labels(slice(None)), member.labels(train.X))


HELD_OUT = {
    "mixed": mixed(50, gaps=0.3),
    "repeats": nominal(150, [3, 2]),
    "groups": replace(blobs(50), groups=np.arange(50) // 7),
    "weights": replace(blobs(50), weights=np.random.default_rng(0).exponential(size=50)),
    "priors": TABLES["priors"](50),
    "lone row": TABLES["lone row"](30),
}


@each_learner
@pytest.mark.parametrize("name", HELD_OUT)
def test_validation_equals_refitting_without_each_unit(learner, name):
    _, train, _ = prepare(HELD_OUT[name], Stream(0))
    validation, ks = Validation(train), [1, 4, 9]
    errors = validation.errors(learner().held_out_labels(validation, ks))
    assert_allclose(errors, [plain.held_out_error(RULES[learner], train, k) for k in ks])


@each_learner
def test_copies_of_noisy_rows_do_not_fool_the_choice_of_k(learner):
    table = blobs(300, 2, 2, apart=0.7)
    _, train, _ = prepare(table.take(np.arange(600) // 2), Stream(0))
    assert learner("auto").tuned(train).n_neighbors > 3


@each_learner
def test_k_is_chosen_even_when_nothing_can_be_held_out(learner):
    _, train, _ = prepare(replace(blobs(20), groups=np.zeros(20, int)), Stream(0))
    assert learner("auto").tuned(train) == learner()


@pytest.mark.parametrize("k", [0, -1, 2.5, True, "best", None])
def test_an_impossible_k_is_refused(k):
    with pytest.raises(InputError, match="number of neighbours"):
        NearestNeighbours(k)


def test_one_neighbour_has_the_published_error_on_sonar(data_dir):
    cells = np.loadtxt(data_dir / "papers/sonar.csv", str, delimiter=",", skiprows=1)
    _, train, _ = prepare(Table.of_numbers(cells[:, :-1].astype(float), cells[:, -1]), Stream(0))
    validation = Validation(train)
    assert_allclose(validation.errors(NearestNeighbours().held_out_labels(validation, [1])), 0.125)
