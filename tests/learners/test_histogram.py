from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.streams import Stream
from parens.data.table import UNSEEN, Table
from parens.ensembles.bagging import Single
from parens.ensembles.model import fit_model
from parens.ensembles.samples import bootstrap_counts
from parens.learners.histogram import Histogram, bits, grid, learner
from parens.learners.scores import best_class, posteriors
from tests.plain import histogram as plain
from tests.tables import blobs, mixed, train_and_queries

TABLES = {
    "numeric": blobs(200, 2),
    "priors": replace(blobs(200, 2), priors=np.array([0.7, 0.2, 0.1])),
    "mixed": mixed(300, gaps=0),
    "gaps": mixed(200, gaps=0.3),
    "few gaps": mixed(200, gaps=0.03),
    "wide": blobs(50, 200),
}
SEEDS = np.zeros(2, np.uint64)


def assert_equals_plain(train, counts, n_bins, queries):
    members = Histogram(n_bins).fit(train, counts, SEEDS)
    direct = np.array([plain.posteriors(train, each, n_bins, queries) for each in counts])
    assert_allclose(posteriors(members.log_scores(queries)), direct, atol=1e-12)
    assert_array_equal(members.labels(queries), best_class(direct))


@pytest.mark.parametrize("name", list(TABLES)[:5])
@pytest.mark.parametrize("n_bins", [1, 2, 5, 12, 200])
def test_fast_equals_direct(name, n_bins, monkeypatch):
    monkeypatch.setattr(grid, "SCORES_PER_TILE", 150)
    monkeypatch.setattr(grid, "PAIRS_PER_TILE", 1000)
    monkeypatch.setattr(grid, "CELLS_PER_TILE", 200)
    monkeypatch.setattr(bits, "WORDS_PER_TILE", 30)
    train, queries = train_and_queries(TABLES[name], 25)
    counts = bootstrap_counts(train, Stream(0), range(2))
    assert_equals_plain(train, counts, n_bins, queries)
    queries[0], queries[1, 0] = np.nan, np.nan
    queries[2, (train.n_levels > 0) & ~train.ordinal] = UNSEEN
    assert_equals_plain(train, counts, n_bins, queries)


@given(st.integers(0, 999), st.integers(1, 4))
def test_fractional_counts_and_absent_classes_equal_direct(seed, n_bins):
    train, queries = train_and_queries(mixed(80, seed=seed, gaps=0.4), 5)
    counts = np.random.default_rng(seed).exponential(size=(1, train.n_rows)) * (train.y != seed % 3)
    assert_equals_plain(train, counts, n_bins, queries)


@pytest.mark.parametrize("name", TABLES)
def test_counts_are_copies(name):
    train, queries = train_and_queries(TABLES[name])
    counts = bootstrap_counts(train, Stream(0), range(1))
    copies = train.take(np.arange(train.n_rows).repeat(counts[0]))
    assert_allclose(
        Histogram(3).fit(train, counts, SEEDS).log_scores(queries),
        Histogram(3).fit(copies, np.ones((1, copies.n_rows)), SEEDS).log_scores(queries),
    )


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("room", [0, 10**6])
def test_training_labels_are_the_labels_of_those_rows(name, room, monkeypatch):
    monkeypatch.setattr(learner, "MATCHES_KEPT", room)
    train, _ = train_and_queries(TABLES[name])
    for counts in bootstrap_counts(train, Stream(0), range(2)):
        members = Histogram(3).fit(train, counts[None], SEEDS)
        for rows in (slice(0, None, 2), slice(1, None, 2)):
            assert_array_equal(members.training_labels(rows), members.labels(train.X[rows]))


@pytest.mark.parametrize(("factor", "shift"), [(-1, 0), (1e-5, 0.1), (-1e7, 1.7e9)])
def test_units_mean_nothing_even_for_a_value_on_an_edge(factor, shift):
    X = np.repeat([0.1, 0.2, 0.3], 10)[:, None] * factor + shift
    table = Table.of_numbers(X, np.repeat([0, 1, 2], 10))
    assert_array_equal(fit_model(Single(Histogram(2)), table, Stream(0)).predict(X), table.y)


def test_an_empty_cell_gives_the_priors():
    table = replace(TABLES["wide"], priors=np.array([0.2, 0.5, 0.3]))
    model = fit_model(Single(Histogram()), table, Stream(0))
    assert_allclose(model.probabilities(np.full((1, 200), 1e300)), [table.priors])


def test_automatic_bins_grow_with_the_rows_and_shrink_with_the_columns():
    shapes = [(100, 20), (100, 2), (10_000, 2)]
    trains = [train_and_queries(blobs(*shape))[0] for shape in shapes]
    assert [Histogram().tuned(train).n_bins for train in trains] == [2, 4, 15]


@pytest.mark.parametrize("n_bins", [0, 2.5, "many", 10**9])
def test_impossible_bins_are_refused(n_bins):
    with pytest.raises(InputError, match="number of bins"):
        Histogram(n_bins)
