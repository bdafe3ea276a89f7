import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.preparation import prepare
from parens.data.streams import Stream
from parens.data.table import Table
from parens.ensembles.adamenn import Adamenn
from parens.learners.relevance import Relevance
from parens.parallel.tasks import Context
from tests.plain import subspaces as plain
from tests.subspace_tables import TABLES, as_copies, hard_case
from tests.tables import blobs, mixed, train_and_queries


def fit(method, train):
    return method.fit_part(train, Stream(0), 0, Context())


def assert_equals_plain(method, train, queries):
    ballot = fit(method, train).ballot(queries)
    for query, points, found in zip(queries, ballot.points, ballot.feature_weights, strict=True):
        weights = plain.feature_weights(train, query, method.relevance)
        label, shares = plain.member_vote(train, query, weights, method.n_neighbors)
        assert_allclose(found, weights, atol=1e-9)
        assert_allclose(points, shares, atol=1e-6)
        assert np.argmax(points >= points.max() - 1e-9) == label


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "method",
    [Adamenn(k0=4), Adamenn(4, k0=3, k1=3, k2=17, n_kept=6, sharpness=2.0, n_passes=2)],
    ids=["one pass", "iterated"],
)
def test_fast_equals_direct(name, method):
    train, queries = hard_case(name)
    assert_equals_plain(method, train, queries[3:])


def test_leave_one_out_equals_a_plain_full_refit():
    table = mixed(30)
    for row in range(table.n_rows):
        preparation, train, _ = prepare(table, Stream(0), np.delete(np.arange(30), row))
        assert_equals_plain(Adamenn(), train, preparation.queries(table.X[[row]]))


@pytest.mark.parametrize("name", TABLES)
def test_no_sharpness_is_plain_nearest_neighbours(name):
    train, queries = hard_case(name)
    points = fit(Adamenn(4, sharpness=0), train).ballot(queries).points
    equal = np.ones(train.n_features)
    assert_allclose(points, [plain.member_vote(train, z, equal, 4)[1] for z in queries], atol=1e-6)


def test_counts_are_copies():
    train, queries = hard_case("copies")
    copied = as_copies(train)
    method = Adamenn(5, k1=2)
    first, second = fit(method, train).ballot(queries), fit(method, copied).ballot(queries)
    assert_allclose(first.feature_weights, second.feature_weights, atol=1e-12)
    assert_allclose(first.points, second.points, atol=1e-12)


def test_the_column_that_decides_gets_the_weight():
    X = np.random.default_rng(0).normal(size=(300, 6))
    train, queries = train_and_queries(Table.of_numbers(X, X[:, 2] > 0))
    assert Relevance().weights(train, queries).mean(axis=0)[2] > 0.5


def test_earlier_queries_leave_later_weights_alone():
    (train, queries), (fresh, _) = hard_case("mixed"), hard_case("mixed")
    one_by_one = [Relevance().weights(train, query[None])[0] for query in queries]
    assert_array_equal(one_by_one, Relevance().weights(fresh, queries))


def test_the_grid_holds_each_fixed_k():
    train, queries = train_and_queries(blobs(apart=0.5))
    method = Adamenn((5, 1, 2), grid=True)
    cells = [fit(Adamenn(**cell), train).labels(queries) for cell in method.variants(4)]
    assert_array_equal(fit(method, train).ballot(queries).variants, cells)


def test_noisy_labels_call_for_more_neighbours():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    train, _ = train_and_queries(Table.of_numbers(X, (X[:, 0] > 0) ^ (rng.random(400) < 0.2)))
    assert fit(Adamenn((1, 15)), train).facts() == {"n_neighbors": 15}
    assert fit(Adamenn((1, 15), choose=False), train).facts() == {"n_neighbors": 1}


@pytest.mark.parametrize(
    "settings",
    [
        {"n_neighbors": 0},
        {"n_neighbors": (1, 2.5)},
        {"n_neighbors": "auto"},
        {"k0": 0},
        {"k1": 9, "k2": 8},
        {"n_kept": 9, "k2": 8},
        {"sharpness": -1},
        {"n_passes": 0},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Adamenn(**settings)
