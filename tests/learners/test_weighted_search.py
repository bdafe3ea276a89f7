from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from parens.learners.weighted import (
    NOWHERE,
    Searches,
    estimates,
    nearest,
    nearest_weighted,
    products,
    pruning,
    scanning,
    searches,
    sharing,
    trees,
)
from tests.plain import subspaces as plain
from tests.subspace_tables import TABLES, hard_case
from tests.tables import blobs, mixed, train_and_queries


def assert_exact(train, queries, weights, depth):
    found = nearest_weighted(Searches(train, queries, weights, depth))
    weights = np.broadcast_to(weights, (len(weights), *queries.shape))
    for index, query in enumerate(queries):
        terms, known = plain.terms(train, query), plain.known(train, query)
        for member, scales in enumerate(weights[:, index]):
            rows = plain.in_order(terms @ scales, train.keys)[:depth]
            assert_array_equal(found[:, member, index], rows if scales @ known else NOWHERE)


WAYS = [estimates.Differences, products.Products]


def use(patch, way):
    patch.setattr(nearest, "MOST_PAIRS_TO_SORT", 0)
    patch.setattr(nearest, "_cheapest", lambda *_: way)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 5), st.sampled_from([0, 1, 8]))
def test_small_tiles_find_the_exact_rows(seed, depth, n_features, decimals):
    table = blobs(210, n_features, seed=seed)
    train, queries = train_and_queries(replace(table, X=table.X.round(decimals)), 10)
    weights = np.random.default_rng(seed).choice([1e-3, 1, 2], (3, 10, n_features))
    with pytest.MonkeyPatch.context() as patch:
        use(patch, WAYS[seed % 2])
        patch.setattr(scanning, "CANDIDATES_PER_BATCH", 50)
        patch.setattr(scanning, "MOST_ROWS_TO_SORT", 256 * (seed % 4 < 2))
        for name in ("DISTANCES_PER_TILE", "LEAST_SEARCHES_PER_TILE", "TERMS_PER_SUM"):
            patch.setattr(estimates, name, 2)
        patch.setattr(searches, "TERMS_PER_TILE", 1)
        assert_exact(train, queries, weights, depth)
        assert_exact(train, queries, weights[:, :1], depth)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("way", [*WAYS, sharing.SharedProducts])
def test_every_way_finds_the_exact_rows_of_hard_tables(way, name, monkeypatch):
    use(monkeypatch, way)
    train, queries = hard_case(name)
    weights = np.random.default_rng(0).choice([0.0, 1], (12, 1, train.n_features))
    weights[~weights.any(axis=2)] = 1
    assert_exact(train, queries, weights, 3)


@pytest.mark.parametrize("way", WAYS)
def test_rows_that_float32_cannot_tell_apart_are_in_order(way, monkeypatch):
    use(monkeypatch, way)
    table = blobs(300, 3)
    table.X[100:] = 5 + 1e-6 * table.X[100:]
    train, queries = train_and_queries(table, 20)
    assert_exact(train, queries, np.random.default_rng(0).random((3, 20, 3)), 5)


@given(st.integers(0, 999), st.sampled_from([0, 1e-15, 3e-10, 1e-8]))
def test_short_lists_are_in_order_and_ties_stay_as_they_stand(seed, blur):
    rng = np.random.default_rng(seed)
    distances = rng.choice([0, 0.25, 0.3, 1], (2, 3, 30)) * (1 + blur * rng.normal(size=(2, 3, 30)))
    expected = np.apply_along_axis(plain.in_order, 2, distances, np.arange(30))
    assert_array_equal(searches.first_in_order(distances, 20), expected[..., :20])


def test_members_with_equal_weights_are_searched_once(monkeypatch):
    train, queries = train_and_queries(blobs(110, 3), 10)
    sizes = []

    def watched(*given):
        sizes.append(len(given[0].weights))
        return products.Products(*given)

    use(monkeypatch, watched)
    assert_exact(train, queries, np.eye(3)[[2, 0, 2, 2, 1, 0], None], 4)
    assert sizes == [3]


def test_a_wide_table_finds_the_exact_rows():
    train, queries = train_and_queries(blobs(70, 1500), 10)
    weights = np.random.default_rng(0).choice([0.0, 1], (7, 10, 1500))
    assert_exact(train, queries, weights, 7)
    assert_exact(train, queries, weights[:, :1], 7)
    assert_exact(train, queries, 2 * weights[:, :1], 7)


@pytest.mark.parametrize("n_queries", [1, 10], ids=["fixed", "per query"])
def test_crowds_at_distance_0_give_the_exact_rows(n_queries):
    table = blobs(3000, 14)
    table.X[:, 1:] = table.X[:, 1:] > np.linspace(0, 3, 13)
    table.X[-3], table.X[-2, 2:], table.X[-1] = 1, np.nan, np.nan
    train, queries = train_and_queries(table, 10)
    weights = np.random.default_rng(0).choice([0.0, 0, 0, 1], (12, n_queries, 14))
    weights[..., 5] = 1
    assert_exact(train, queries, weights, 4)


def test_repeated_rows_and_queries_give_the_exact_rows():
    table = blobs(40, 4)
    train, queries = train_and_queries(table.take(np.arange(2060) % 40), 60)
    assert_exact(train, queries, np.array([[[1.0, 0, 1, 0]], [[0, 1, 1, 2]]]), 3)


@pytest.mark.parametrize("decimals", [8, 2, 0], ids=["no ties", "some ties", "given up"])
def test_trees_find_the_exact_rows(decimals, monkeypatch):
    table = blobs(340, 4)
    train, queries = train_and_queries(replace(table, X=table.X.round(decimals)), 40)
    queries[0], queries[1, 0], queries[2] = np.nan, np.nan, 1e6
    weights = np.array([[[1.0, 1, 0, 0]], [[0, 1, 1, 1]], [[1, 0, 0, 1]]])
    monkeypatch.setattr(trees, "LEAST_ROWS", 1)
    assert (trees.by_trees(Searches(train, queries, weights, 5)) is None) == (decimals == 0)
    assert_exact(train, queries, weights, 5)
    assert_exact(train, queries, weights * [1, 2, 1, 1], 5)


def test_trees_wait_for_enough_queries_and_stay_within_their_room(monkeypatch):
    train, queries = train_and_queries(blobs(320, 3), 20)
    asked = Searches(train, queries, np.eye(3)[:, None], 1)
    monkeypatch.setattr(trees, "LEAST_ROWS", 1)
    assert trees.by_trees(asked) is None
    assert trees.by_trees(asked) is not None
    monkeypatch.setattr(trees, "MOST_ROWS_IN_TREES", 2 * train.n_rows)
    assert trees.by_trees(asked) is None


def clusters(decimals):
    table = blobs(4200, 4, 8, apart=6)
    table.X[0, 0], table.X[-1] = 1e4, 1e3
    return replace(table, X=table.X.round(decimals))


@pytest.mark.parametrize("terms", ["own", "all", "per query"])
@pytest.mark.parametrize("most_candidates", [10**6, 400], ids=["pruned", "given up"])
@pytest.mark.parametrize("table", [clusters(8), clusters(0), mixed(4200, gaps=0.02)])
def test_skipping_leaves_finds_the_exact_rows(table, most_candidates, terms, monkeypatch):
    train, queries = train_and_queries(table, 24)
    queries[5] = np.nan
    shape = (4, 24 if terms == "per query" else 1, len(queries.T))
    weights = np.random.default_rng(0).choice([0.2, 1], shape)
    weights[0, :, 1] = 0
    pruned = []

    def watched(*given):
        pruned.append(pruning.pruned(*given))
        return pruned[-1]

    monkeypatch.setattr(nearest, "pruned", watched)
    monkeypatch.setattr(pruning, "LEAST_SEARCHES", 1)
    monkeypatch.setattr(pruning, "LEAST_QUERIES_FOR_OWN_TERMS", 0 if terms == "own" else 99)
    monkeypatch.setattr(pruning, "PAIRS_PER_BLOCK", 3000)
    monkeypatch.setattr(pruning, "PAIRS_PER_TILE", 1000)
    monkeypatch.setattr(pruning, "MOST_SHARE_VISITED", 1)
    monkeypatch.setattr(pruning, "MOST_CANDIDATES", most_candidates)
    assert_exact(train, queries, weights, 12)
    assert (pruned[-1] is None) == (most_candidates == 400)
    assert_exact(train, queries[:1], weights[:1, :1], 3)
