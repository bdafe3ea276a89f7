"""The blend: what it learns, what it holds out, and long or wide tables."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit

from parens.data.preparation import prepare
from parens.data.streams import Stream
from parens.data.table import Column, Schema, Table
from parens.ensembles.blend import Blend, method, regions, views
from parens.ensembles.blend.pooling import pool
from parens.ensembles.blend.repeats import merged
from parens.ensembles.blend.rules import MixtureRule, SubspaceRule, softened_log
from parens.ensembles.model import fit_model
from parens.learners.mixture import GaussianMixture
from parens.parallel.tasks import Context
from parens.storage.trees import Flattener, Rebuilder
from tests.tables import blobs, mixed, train_and_queries

SUBSPACES = np.array([[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 1, 0]], bool)


@pytest.fixture(params=["one region", "several regions"])
def any_length(request, monkeypatch):
    if request.param == "several regions":
        monkeypatch.setattr(regions, "MOST_ROWS", 90)
        monkeypatch.setattr(regions, "ROWS_PER_CENTRE", 30)
        monkeypatch.setattr(method, "SAMPLE_SIZE", 70)


def fitted(table, **settings):
    return fit_model(Blend(**settings), table, Stream(0))


def error(table, n_rows):
    model = fitted(table.take(slice(n_rows)))
    return np.mean(model.predict(table.X[n_rows:]) != table.y[n_rows:])


def test_an_interaction_is_found_among_noise(any_length):
    X = np.random.default_rng(0).normal(size=(600, 5))
    assert error(Table.of_numbers(X, X[:, 0] * X[:, 1] > 0), 300) < 0.15


def test_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    truth = expit(2 * X[:, 0] - 1)
    model = fitted(Table.of_numbers(X[:500], rng.random(500) < truth[:500]))
    assert np.abs(model.probabilities(X[500:])[:, 1] - truth[500:]).mean() < 0.05


def test_a_sample_with_even_classes_still_gives_the_table_s_shares(any_length):
    X = np.random.default_rng(0).normal(size=(400, 2))
    model = fitted(Table.of_numbers(X[:300], np.arange(300) % 10 == 0))
    assert model.probabilities(X[300:])[:, 1].mean() == pytest.approx(0.1, abs=0.04)


def test_units_signs_and_level_codes_mean_nothing(any_length):
    table = mixed(150)
    X = table.X * [-1e-5, 1e7, -3, -1, 1, 1] + [0, 5, 1e3, 1, 0, 0]
    X[:, 4] = (X[:, 4] + 1) % 4
    recoded = fitted(replace(table, X=X).take(slice(120))).probabilities(X[120:])
    assert_allclose(recoded, fitted(table.take(slice(120))).probabilities(table.X[120:]), atol=1e-5)


def test_a_stored_blend_answers_each_row_as_the_fitted_one_does_in_company(any_length):
    table = mixed()
    model = fitted(table)
    stored = Rebuilder(np.array).rebuild(Flattener(lambda path, array: array).flatten(model))
    alone = [stored.probabilities(row[None])[0] for row in table.X[:8]]
    assert_allclose(alone, model.probabilities(table.X)[:8], atol=1e-9)


def test_priors_replace_the_class_shares_and_answer_a_row_of_gaps():
    table, priors = blobs(100), np.array([0.7, 0.2, 0.1])
    queries = np.r_[table.X[:20], np.full((1, 4), np.nan)]
    found = fitted(replace(table, priors=priors)).probabilities(queries)
    expected = fitted(table).probabilities(queries) * priors / table.class_counts()
    assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)
    assert_allclose(found[-1], priors)


def test_recognising_a_group_earns_no_confidence():
    rng = np.random.default_rng(0)
    groups = np.arange(200) // 5
    X = rng.normal(size=(40, 4))[groups] + 0.05 * rng.normal(size=(200, 4))
    table, strangers = Table.of_numbers(X, groups % 2), rng.normal(size=(100, 4))
    assert fitted(table).probabilities(strangers).max(axis=1).mean() > 0.8
    assert fitted(replace(table, groups=groups)).probabilities(strangers).max(axis=1).mean() < 0.65


def test_a_lone_group_gets_an_answer():
    table = replace(blobs(apart=4), groups=np.zeros(120, int))
    assert error(table, 90) < 0.1


def test_a_table_of_frequencies_gives_each_cell_its_larger_class():
    cells = np.indices((4, 4)).reshape(2, -1).T
    shares = expit(cells @ [0.9, -0.6] - 0.5)
    table = Table.of_numbers(np.tile(cells, (2, 1)), np.repeat([0, 1], 16))
    model = fitted(replace(table, weights=100 * np.r_[1 - shares, shares]))
    assert np.abs(model.probabilities(cells * 1.0)[:, 1] - shares).mean() < 0.1


def test_weighted_repeats_of_a_few_patterns_are_learnt():
    X = np.random.default_rng(0).integers(0, 2, (150, 2))
    table = Table.of_numbers(X, X[:, 0] ^ X[:, 1])
    assert error(replace(table, weights=1.0 + table.y), 100) == 0


@pytest.mark.parametrize("copies", [(3, 3), (1, 3)], ids=["tripled", "one class oversampled"])
def test_copies_of_rows_earn_no_confidence(copies, any_length):
    X, y = np.random.default_rng(0).normal(size=(300, 4)), np.arange(150) % 2
    rows = np.arange(150).repeat(np.take(copies, y))
    found = fitted(Table.of_numbers(X[rows], y[rows])).probabilities(X[150:])[:, 1]
    assert np.abs(found - y[rows].mean()).mean() < 0.06


def test_a_copy_of_a_lone_row_gets_its_class_where_other_copies_agree():
    X, y = np.random.default_rng(0).normal(size=(150, 4)), np.arange(150) % 2
    rows = np.r_[:150, :50]
    assert (fitted(Table.of_numbers(X[rows], y[rows])).predict(X[50:]) == y[50:]).all()


def test_rows_are_equal_whatever_their_last_digits_and_the_sign_of_their_gaps():
    X, y = np.random.default_rng(0).normal(size=(100, 4)), np.arange(100) % 2
    X[::2, 0] = X[::3, 1] = np.nan
    other_gaps = np.where(np.isnan(X), -np.nan, X)
    model = fitted(Table.of_numbers(np.r_[X, other_gaps], np.r_[y, y]))
    assert model.parts[0].train.n_rows == 100
    assert (model.predict(np.nextafter(other_gaps, 9)) == y).all()


def test_a_tripled_table_gives_new_rows_what_the_table_gives():
    table = mixed(200)
    once, thrice = (fitted(table.take(np.arange(150).repeat(n))) for n in (1, 3))
    found, expected = (model.probabilities(table.X[150:]) for model in (thrice, once))
    assert np.abs(found - expected).mean() < 0.02


def test_rows_merge_only_within_their_class_and_group():
    X, y = np.array([[0.0, 0, 0, 0, 1, 2]]).T, [0, 0, 0, 1, 0, 1]
    table = replace(Table.of_numbers(X, y), weights=np.array([1.0, 2, 4, 8, 16, 32]))
    train = merged(prepare(table, Stream(0))[1])
    assert sorted(train.weights) == [7, 8, 16, 32]
    assert len({*train.groups[train.weights < 16]}) == 1 < len({*train.groups}) == 3
    train = merged(prepare(replace(table, groups=np.array([0, 0, 1, 1, 1, 1])), Stream(0))[1])
    assert sorted(train.weights) == [3, 4, 8, 16, 32]


@pytest.mark.parametrize("as_frequencies", [False, True])
def test_often_repeated_cells_get_their_own_class_shares(as_frequencies, any_length):
    rng = np.random.default_rng(0)
    cells, ones = rng.normal(size=(60, 3)), rng.integers(0, 41, 60)
    cells[::7, 0] = np.nan
    table = Table.of_numbers(np.tile(cells, (2, 1)), np.repeat([0, 1], 60))
    counts = np.r_[40 - ones, ones]
    repeated = table.take(np.arange(120).repeat(counts))
    model = fitted(replace(table, weights=1.0 * counts) if as_frequencies else repeated)
    stored = Rebuilder(np.array).rebuild(Flattener(lambda path, array: array).flatten(model))
    assert_allclose(stored.probabilities(cells)[:, 1], ones / 40, atol=0.06)


def test_the_best_single_shares_the_fit_and_is_named_by_the_blend():
    train, _ = train_and_queries(blobs())
    blend, single = (Blend(only).fit_part(train, Stream(0), 0, Context()) for only in (False, True))
    facts = blend.facts()
    assert single.regions is blend.regions
    assert single.facts()["components"] == {facts["best_single"]: 1}
    assert len(facts["components"]) == 5
    assert sum(facts["components"].values()) == pytest.approx(1)


def test_a_wide_table_is_fitted_without_covariance_matrices():
    table = blobs(90, 300, apart=0.4)
    assert "diagonal Gaussians" in fitted(table).parts[0].facts()["components"]
    assert error(table, 60) < 0.1


def test_coordinates_do_not_depend_on_the_tiles(monkeypatch):
    train, queries = train_and_queries(mixed())

    def coordinates():
        coding = views.Coding.of(train)
        return np.hstack([coding.points(queries, style) for style in ("values", "normal", "steps")])

    whole = coordinates()
    monkeypatch.setattr(views, "CELLS_PER_TILE", 50)
    assert_array_equal(coordinates(), whole)


def test_only_the_commonest_levels_get_a_coordinate(monkeypatch):
    monkeypatch.setattr(views, "MOST_LEVELS", 2)
    codes = np.repeat([0.0, 1, 2, 3], [2, 9, 1, 5])
    schema = Schema((Column("town", "nominal", tuple("abcd")),), ("no", "yes"))
    model = fitted(Table(codes[:, None], np.arange(17) % 2, schema))
    assert_array_equal(model.parts[0].atlas.coding.levels, [1, 3])


@pytest.mark.parametrize(
    "rule", [SubspaceRule(SUBSPACES), MixtureRule(GaussianMixture(1), Stream(0))], ids=type
)
def test_held_out_scores_are_blind_to_the_row_s_group(rule):
    train, _ = train_and_queries(replace(blobs(), groups=np.arange(120) // 3))
    row, *mates = np.flatnonzero(train.groups == 0)
    moved = train.X.copy()
    moved[mates] = moved[row]
    before, after = (
        rule.fit(each, np.array([row]))[1] for each in (train, replace(train, X=moved))
    )
    assert_allclose(after, before, atol=1e-9)


@pytest.mark.parametrize("jitter", [0, 1e-7, 1e-4, 1], ids=["tied", "barely", "nearly", "apart"])
def test_a_subspace_s_nearest_rows_share_its_vote_by_weight(jitter):
    table = blobs(400)
    X = table.X.round() + jitter * np.random.default_rng(0).normal(size=(400, 4))
    train, queries = train_and_queries(replace(table, X=X, weights=1.0 + np.arange(400) % 3), 200)
    shares = np.zeros((200, 3))
    for subspace in SUBSPACES:
        squares = cdist(queries[:, subspace], train.X[:, subspace], "sqeuclidean")
        for query, distances in enumerate(squares):
            copies = train.weights * (distances <= distances.min() + 1e-9)
            shares[query] += np.bincount(train.y, copies) / copies.sum() / len(SUBSPACES)
    assert_allclose(SubspaceRule(SUBSPACES).scores(None, train, queries), softened_log(shares))


def test_a_held_out_subspace_vote_is_the_vote_of_the_rows_that_differ():
    table = blobs(230)
    train, _ = train_and_queries(replace(table, X=table.X.round()))
    rule = SubspaceRule(SUBSPACES)
    _, held_out = rule.fit(train, np.arange(train.n_rows))
    for row, found in zip(train.X, held_out, strict=True):
        rest = train.take(np.flatnonzero((row != train.X).any(axis=1)))
        assert_allclose(found, rule.scores(None, rest, row[None])[0])


def test_pooling_recovers_true_weights_and_keeps_those_of_a_few_rows_close():
    rng = np.random.default_rng(0)
    scores = 0.3 * rng.normal(size=(3, 5000, 3))
    y = (np.tensordot([3, 1, 0], scores, 1) + rng.gumbel(size=(5000, 3))).argmax(axis=1)
    assert_allclose(pool(scores, y, np.ones(5000)).weights, [3, 1, 0], atol=0.2)
    few, repeated = (pool(scores[:, :10], y[:10], np.full(10, copies)) for copies in (1, 1000))
    assert np.ptp(few.weights) < np.ptp(repeated.weights) / 2


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [regions.MOST_ROWS, 16000])
def test_memory_is_set_by_half_of_a_region_s_kernel_matrix(n_rows):
    table = blobs(n_rows, n_classes=2, apart=3)
    fitted(table.take(slice(50)))  # the imports are not counted
    tracemalloc.start()
    try:
        fitted(table).predict(table.X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 0.6 * 8 * regions.MOST_ROWS**2
