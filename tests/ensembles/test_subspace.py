from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.streams import Stream
from parens.data.table import Table
from parens.ensembles.adamenn import Adamenn
from parens.ensembles.model import fit_model
from parens.ensembles.subspace import Subspace, baselines, draws, jury
from parens.ensembles.voting import VOTES
from parens.learners.scores import best_class
from parens.learners.weighted import nearest
from parens.parallel.tasks import Context
from tests.plain import subspaces as plain
from tests.subspace_tables import TABLES, hard_case
from tests.tables import blobs, mixed, train_and_queries

QUICK = {"n_members": 7, "n_neighbors": (4,), "relevance": Adamenn(k0=2)}
METHODS = {
    "random": Subspace("random", n_features=(2,), **QUICK),
    "random, replaced": Subspace("random", n_features=(3,), replace=True, **QUICK),
    "weight": Subspace("weight", n_features=(2,), **QUICK),
    "weight-c, replaced": Subspace("weight-c", replace=True, **QUICK),
    "mixture": Subspace("mixture", n_features=(3,), share=0.6, **QUICK),
}
PER_QUERY = Subspace(n_features=(2,), per_query=True, **QUICK)


def fit(method, train):
    return method.fit_part(train, Stream(0), 0, Context())


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_fast_equals_direct(name, method, monkeypatch):
    train, queries = hard_case(name)
    part = fit(method, train)
    members = [
        tuple(plain.subspace_members(train, query, method, part.numbers, part.n_features, 4))
        for query in queries
    ]
    for most_pairs in (np.inf, 0):
        monkeypatch.setattr(nearest, "MOST_PAIRS_TO_SORT", most_pairs)
        for vote in VOTES:
            ballot = fit(replace(method, vote=vote), train).ballot(queries)
            assert_array_equal(ballot.labels.T, [labels for labels, _ in members])
            assert_allclose(ballot.points, [plain.points(*m, vote) for m in members], atol=1e-5)


@pytest.mark.parametrize("n_columns", [4, 12], ids=["repeated rows", "crowded subspaces"])
@pytest.mark.parametrize("name", ["random, replaced", "weight"])
def test_thinning_out_rows_that_coincide_changes_no_member(name, n_columns):
    table = blobs(1500, n_columns)
    table = replace(table, X=(table.X > 0) * 1.0)
    table.X[-4:-1, 1:], table.X[-1] = np.nan, np.nan
    train, queries = train_and_queries(table, 300)
    part = fit(METHODS[name], train)
    for query, found in zip(queries[-8:], part.ballot(queries).labels.T[-8:], strict=True):
        method, count = METHODS[name], part.n_features
        labels, _ = plain.subspace_members(train, query, method, part.numbers, count, 4)
        assert_array_equal(found, labels)


def test_a_query_that_few_rows_match_is_searched_among_all_rows():
    table = blobs(1500, 12)
    table = replace(table, X=(table.X > 1.5) * 1.0)
    table.X[-3:] = 1
    train, queries = train_and_queries(table, 12)
    method = replace(METHODS["weight"], n_features=(5,))
    part = fit(method, train)
    for query, found in zip(queries, part.ballot(queries).labels.T, strict=True):
        labels, _ = plain.subspace_members(train, query, method, part.numbers, 5, 4)
        assert_array_equal(found, labels)


@pytest.mark.parametrize("name", ["coarse", "mixed", "priors", "fractions"])
@pytest.mark.parametrize("sampling", ["random", "mixture"])
def test_the_grid_equals_its_cells_one_by_one(name, sampling):
    train, queries = hard_case(name)
    method = Subspace(sampling, 20, (1, 2, 5), (1, 2, 3), grid=True, choose=False)
    grid = fit(method, train).ballot(queries).variants
    for cell, labels in zip(method.variants(train.n_table_features), grid, strict=True):
        alone = Subspace(sampling, 20, **cell)
        assert_array_equal(labels, fit(alone, train).labels(queries))


def test_a_fold_that_drops_a_column_fills_the_same_grid():
    table = blobs(60, 4)
    table.X[:, 1] = 7
    train, queries = train_and_queries(table, 10)
    method = Subspace(n_members=5, grid=True)
    grid = fit(method, train).ballot(queries).variants
    assert len(grid) == len(method.variants(4)) == 3 * 3 * 3
    assert_array_equal(grid[-9:], grid[-18:-9])


@pytest.mark.parametrize("method", [*METHODS.values(), PER_QUERY])
def test_no_row_depends_on_the_others_or_on_tiles(method, monkeypatch):
    train, queries = hard_case("mixed")
    together = fit(method, train).ballot(queries)
    monkeypatch.setattr(jury, "CELLS_PER_TILE", 1)
    assert_array_equal(fit(method, train).ballot(queries[::-1]).labels, together.labels[:, ::-1])


@pytest.mark.parametrize("sampling", ["random", "mixture"])
def test_leaving_decided_queries_changes_no_label(sampling, monkeypatch):
    monkeypatch.setattr(jury, "LEAST_DISTANCES_TO_ADJOURN", 1)
    train, queries = train_and_queries(blobs(400, 6, apart=0.5), 200)
    part = fit(Subspace(sampling, 12, (2,), (1,)), train)
    assert_array_equal(part.labels(queries), best_class(part.ballot(queries).points))


@pytest.mark.parametrize("method", [Subspace("mixture", 20), PER_QUERY, Adamenn(())])
def test_units_and_names_mean_nothing(method):
    table = mixed()
    table.X[:, :3] = table.X[:, :3].round(1)
    X = table.X * [1e-5, -3, 1e7, 1, 1, 1] + [0, 40, 0, 0, 0, 0]
    X[:, 4] = (X[:, 4] + 1) % 4
    first, second = (
        fit_model(method, each.take(slice(90)), Stream(0)).probabilities(each.X[90:])
        for each in (table, replace(table, X=X, y=2 - table.y))
    )
    assert_allclose(first, second[:, ::-1], atol=1e-9)


def test_draws_per_query_differ_between_queries_and_are_uniform():
    train, queries = train_and_queries(blobs(500, 5), 400)
    part = fit(PER_QUERY, train)
    drawn = part.sampler.draw(train, queries, None, part.numbers, [0], [2])[0, 0]
    assert_allclose(drawn.mean(axis=0), 2 / 5, atol=0.1)


@pytest.mark.parametrize("vote", ["count", "borda"])
def test_itemised_points_add_up(vote):
    train, queries = hard_case("mixed")
    ballot = fit(replace(METHODS["random"], vote=vote), train).itemised_ballot(queries)
    assert_allclose(ballot.member_points.sum(axis=0), ballot.points)


def test_weight_beats_random_where_one_column_of_thirty_decides():
    X = np.random.default_rng(0).normal(size=(400, 30))
    table = Table.of_numbers(X, X[:, 0] > 0)
    random, weight = (
        np.mean(
            fit_model(Subspace(sampling, 50), table.take(slice(200)), Stream(0)).predict(X[200:])
            != table.y[200:]
        )
        for sampling in ("random", "weight")
    )
    assert weight < 0.08
    assert random > weight + 0.05


@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("method", [Subspace("mixture", 5), *baselines(Subspace())])
def test_a_handful_of_rows_gets_an_answer(method, n_rows):
    table = mixed(20)
    probabilities = fit_model(method, table.take(slice(n_rows)), Stream(0)).probabilities(table.X)
    assert_allclose(probabilities.sum(axis=1), 1)


def test_fixed_settings_are_kept_and_unsearched_ones_start_from_the_square_root():
    train, _ = train_and_queries(blobs(60, 25))
    assert fit(Subspace(n_features=(9,)), train).facts()["n_features"] == 9
    untuned = Subspace(n_features=tuple(range(1, 26)), choose=False)
    assert fit(untuned, train).facts() == {"n_features": 5, "n_neighbors": 3}


def test_more_features_than_columns_are_refused():
    with pytest.raises(InputError, match="from 1 to 4"):
        Subspace(n_features=(2, 5)).variants(4)
    with pytest.raises(InputError, match="from 1 to 4"):
        fit_model(Subspace(n_features=(5,)), blobs(), Stream(0))


@pytest.mark.parametrize(
    "settings",
    [
        {"sampling": "best"},
        {"n_members": 0},
        {"n_features": (0,)},
        {"n_neighbors": (1.5,)},
        {"vote": "loud"},
        {"fraction": 1.5},
        {"share": -1},
        {"replace": "yes"},
        {"sampling": "weight-c", "n_features": (2,)},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Subspace(**settings)


@pytest.mark.parametrize("size", [1, 30, 400, 799, 800])
@pytest.mark.parametrize("unlike", [1, 5], ids=["alike", "one member apart"])
def test_wide_draws_take_the_earliest_times(size, unlike):
    times = np.random.default_rng(size).exponential(size=(6, 3, 800))
    times[2] *= unlike
    ranks = times.argsort().argsort()
    assert_array_equal(draws._earliest(times, np.array([[size]]))[0], ranks < size)
