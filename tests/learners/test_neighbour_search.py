import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.table import UNSEEN
from parens.learners.neighbours import pruning, search
from parens.learners.neighbours.metric import Metric, nearest_first
from parens.learners.neighbours.search import Search, list_distances
from parens.learners.neighbours.votes import vote, vote_counts
from tests.neighbour_tables import TABLES, grid, nominal
from tests.plain import neighbours as plain
from tests.tables import blobs, mixed, train_and_queries


def assert_exact(train, queries, k, every=1):
    found = Search.of(train).nearest(queries, k)
    squares = list_distances(train, queries, found)
    for index in range(0, len(queries), every):
        rows, distances = plain.ranking(train, queries[index])
        assert_array_equal(found[index], rows[:k])
        assert_allclose(squares[index], distances[:k] ** 2, rtol=1e-12)


def test_terms_equal_the_plain_distance():
    train, queries = train_and_queries(mixed())
    queries[0, 4] = UNSEEN
    expected = np.stack([plain.feature_terms(train, query) for query in queries])
    assert_allclose(Metric.of(train).feature_terms(queries[:, None], train.X), expected, atol=1e-12)


def test_every_kind_of_column_adds_two_on_average():
    train, _ = train_and_queries(mixed(gaps=0))
    assert_allclose(Metric.of(train).feature_terms(train.X[:, None], train.X).mean(axis=(0, 1)), 2)


def test_tied_distances_are_ordered_by_key():
    distances = np.array([[2.0, 1 + 1e-12, 1.0, 1 + 1e-6, np.inf], [0, 0, 3, 0, 3]])
    keys = np.array([4, 1, 3, 0, 2])
    assert nearest_first(distances, keys).tolist() == [[1, 2, 3, 0, 4], [3, 1, 0, 4, 2]]
    lists = np.array([0, 0, 1, 1, 1])
    assert nearest_first(distances[1], keys, lists).tolist() == [1, 0, 3, 4, 2]
    assert nearest_first(distances[0, :0], keys[:0], lists[:0]).size == 0


def test_a_tied_vote_goes_to_the_class_with_the_nearest_neighbour():
    assert vote(np.array([[3], [2], [1], [1], [2]]), 4) == [2]


@given(st.integers(1, 20), st.integers(1, 6), st.integers(0, 99))
def test_the_quick_vote_is_the_best_of_the_vote_counts(k, n_classes, seed):
    classes = np.random.default_rng(seed).integers(n_classes, size=(k, 7, 9), dtype=np.uint8)
    assert_array_equal(vote(classes, n_classes), vote_counts(classes, n_classes).argmax(axis=-1))


@pytest.mark.parametrize(("n_rows", "most_direct"), [(60, 10**6), (60, 0), (3000, 0)])
@pytest.mark.parametrize("name", TABLES)
def test_search_equals_sorting_every_distance(name, n_rows, most_direct, monkeypatch):
    monkeypatch.setattr(search, "MOST_DIRECT_WORK", most_direct)
    train, queries = train_and_queries(TABLES[name](n_rows), 12)
    for k in (1, 7, 100):
        assert_exact(train, queries, k)


@pytest.mark.parametrize("make", [blobs, grid, TABLES["line"], lambda n: mixed(n, gaps=0.01)])
@pytest.mark.parametrize("n_rows", [9000, 36_000])
def test_search_through_leaves_is_exact(make, n_rows, monkeypatch):
    monkeypatch.setattr(pruning, "MOST_VISITED", 2)
    monkeypatch.setattr(search, "ROWS_FOR_LEAVES", 512)
    monkeypatch.setattr(search, "QUERIES_FOR_LEAVES", 1024)
    train, queries = train_and_queries(make(n_rows), 1100)
    queries[0, 0] = 1e12
    assert_exact(train, queries, 9, every=40)
    assert_exact(train, queries[:3], 9)
    assert_exact(train, queries[:200], 300, every=100)
    (_, distances), *_ = Search.of(train).all_distances(queries[1:2])
    assert_allclose(distances[0], plain.feature_terms(train, queries[1]).sum(axis=1), rtol=1e-9)
    assert any(isinstance(s, pruning.LeafScreen) for s in Search.of(train)._screens.values())


def test_a_table_far_wider_than_long_is_searched_exactly_among_any_rows():
    train, queries = train_and_queries(grid(72, 300), 12)
    assert_exact(train, queries, 7)
    odd = Search(train, np.arange(1, train.n_rows, 2)).nearest(queries, 7)
    for query, found in zip(queries, odd, strict=True):
        rows, _ = plain.ranking(train, query)
        assert_array_equal(found, rows[rows % 2 == 1][:7])


def test_search_over_several_tiles_of_rows_is_exact():
    train, queries = train_and_queries(blobs(45_000, 5), 70)
    assert_exact(train, queries, 5, every=7)


def test_queries_with_too_many_ties_are_answered_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(search, "MOST_CANDIDATES", 500)
    train, queries = train_and_queries(nominal(2000, [2, 30, 30]), 20)
    queries[:, 1:] = np.nan
    assert_exact(train, queries, 5)


def test_rows_that_float32_cannot_tell_apart_are_screened_in_float64():
    train, queries = train_and_queries(TABLES["specks"](5000), 40)
    assert_exact(train, queries, 3)
    assert Search.of(train)._precise


def test_far_queries_unseen_levels_and_no_queries_get_an_answer():
    train, queries = train_and_queries(mixed(3000), 4)
    queries[0, 0], queries[1, :3], queries[2, 4], queries[3] = 1e12, -1e6, UNSEEN, np.nan
    assert_exact(train, queries, 5)
    assert Search.of(train).nearest(queries[:0], 5).shape == (0, 5)
