import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from parens.data.errors import InputError
from parens.data.preparation import prepare
from parens.data.streams import Stream
from parens.data.table import UNSEEN, Table
from parens.ensembles.bagging import Bagging, Single
from parens.ensembles.model import fit_model
from parens.ensembles.samples import bootstrap_counts
from parens.learners.mixture import GaussianMixture, encoding, marginals, members, samples, tuning
from parens.learners.scores import best_class, posteriors
from tests.plain import mixture as plain
from tests.tables import blobs, mixed, train_and_queries
from tests.teams import Threads

LEARNERS = [
    GaussianMixture(),
    GaussianMixture(2, start="unscaled", n_iterations=2, shrinkage=0.3),
    GaussianMixture(covariance="class", shrinkage=0.2),
    GaussianMixture(covariance="diagonal"),
]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=["default", "set", "class", "diag"])


def degenerate():
    """Collinear, nearly constant and class-constant columns, and classes of one and two rows."""
    table = blobs(90)
    X, y = table.X, table.y.copy()
    y[:3] = 3, 4, 4
    extra = [X[:, 0] - X[:, 1], np.arange(90) == 5, np.where(y == 0, 1, X[:, 2] ** 2)]
    return Table.of_numbers(np.column_stack([X, *extra]), y)


def with_gaps_throughout_a_class():
    table = mixed(gaps=0.3)
    table.X[table.y == 0, 1] = np.nan
    return table


TABLES = {
    "numeric": blobs,
    "priors": lambda: replace(blobs(), priors=np.array([0.7, 0.2, 0.1])),
    "mixed": lambda: mixed(gaps=0),
    "gaps": with_gaps_throughout_a_class,
    "degenerate": degenerate,
    "wide": lambda: blobs(45, 40, apart=0.2),
    "repeated rows": lambda: Table.of_numbers(np.sign(blobs(n_features=2).X), blobs().y),
}


def bagged(learner, train, n_members=3):
    counts = bootstrap_counts(train, Stream(1), range(n_members))
    seeds = Stream(1).seeds(range(n_members))
    return learner.fit(train, counts, seeds), counts, seeds


def assert_equals_plain(fitted, counts, seeds, queries):
    fast, labels = posteriors(fitted.log_scores(queries)), fitted.labels(queries)
    for member in (0, -1):
        direct = plain.log_scores(
            fitted.learner, fitted.train, counts[member], seeds[member], queries
        )
        assert_allclose(fast[member], np.exp(direct), atol=1e-6)
        assert_array_equal(labels[member], best_class(direct))


@each_learner
@pytest.mark.parametrize("name", TABLES)
def test_fast_equals_direct(learner, name):
    train, queries = train_and_queries(TABLES[name](), 15)
    queries[0], queries[1, ::2] = np.nan, np.nan
    queries[2, (train.n_levels > 0) & ~train.ordinal] = UNSEEN
    assert_equals_plain(*bagged(learner, train), queries)


@each_learner
@pytest.mark.parametrize("table", [blobs(500), mixed(500)], ids=["numeric", "gaps"])
def test_fast_equals_direct_in_many_tiles(learner, table, monkeypatch):
    monkeypatch.setattr(samples, "CELLS_PER_TILE", 256)
    for module in (samples, encoding, members):
        monkeypatch.setattr(module, "CELLS_KEPT", 0)
    monkeypatch.setattr(members, "SCORES_PER_TILE", 256)
    monkeypatch.setattr(marginals, "CELLS_PER_TILE", 4096)
    train, queries = train_and_queries(table, 70)
    for n_members in (1, 12):
        assert_equals_plain(*bagged(learner, train, n_members), queries)


@given(st.sampled_from(LEARNERS), st.integers(0, 999), st.booleans())
def test_fractional_counts_and_absent_classes_equal_direct(learner, seed, has_gaps):
    train, queries = train_and_queries(mixed(60, seed=seed, gaps=0.2 * has_gaps), 8)
    counts = np.random.default_rng(seed).exponential(size=(1, train.n_rows)) * (train.y != seed % 3)
    seeds = np.array([seed], np.uint64)
    assert_equals_plain(learner.fit(train, counts, seeds), counts, seeds, queries)


@each_learner
@pytest.mark.parametrize("name", ["numeric", "gaps", "degenerate"])
def test_counts_are_copies(learner, name):
    train, queries = train_and_queries(TABLES[name]())
    fitted, counts, seeds = bagged(learner, train, 12)
    copies = train.take(np.arange(train.n_rows).repeat(counts[-1]))
    copied = learner.fit(copies, np.ones((1, copies.n_rows)), seeds[-1:])
    expected = posteriors(copied.log_scores(queries)[0])
    assert_allclose(posteriors(fitted.log_scores(queries)[-1]), expected, atol=1e-6)


@pytest.mark.parametrize("learner", [*LEARNERS[::2], GaussianMixture("auto", covariance="auto")])
def test_units_and_level_codes_mean_nothing(learner):
    table = mixed(150)
    table.X[:, :2] = table.X[:, :2].round()  # many rows are equally near two centres
    X = table.X * [-1e-5, 1e7, 3, -1, 1, 1] + [0, 1.7e9, -5, 1, 0, 0]
    X[:, 4] = (X[:, 4] + 1) % 4
    first, second = (
        fit_model(Bagging(learner, 5, "count"), each, Stream(0)).probabilities(each.X)
        for each in (table, replace(table, X=X))
    )
    assert_allclose(first, second, atol=1e-6)


@pytest.mark.parametrize("covariance", ["shared", "diagonal"])
def test_em_never_lowers_the_likelihood(covariance):
    train, _ = train_and_queries(blobs(300))
    likelihoods = []
    for n_iterations in range(15):
        fitted, counts, _ = bagged(
            GaussianMixture(3, "standardised", n_iterations, covariance), train
        )
        matrix = fitted.covariances[0, 0]
        matrix = np.diag(matrix) if covariance == "diagonal" else matrix
        total = 0
        for label, rows in enumerate(train.class_slices):
            own = plain.Subclasses(
                np.exp(fitted.log_shares[0, label]), fitted.means[0, label], matrix
            )
            total += counts[0, rows] @ logsumexp(own.log_terms(train.X[rows]), axis=1)
        likelihoods.append(total)
    assert (np.diff(likelihoods) > 0).all()


def test_one_subclass_is_linear_discriminant_analysis():
    table = blobs(200)
    ours = fit_model(Single(GaussianMixture(1)), table, Stream(0)).probabilities(table.X)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(table.X, table.y).predict_proba(table.X)
    assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("size", [2, 5])
def test_a_team_gives_the_same_bits(size, monkeypatch):
    monkeypatch.setattr(samples, "CELLS_PER_TILE", 256)
    train, _ = train_and_queries(mixed(900))
    alone, counts, seeds = bagged(GaussianMixture(), train, 1)
    board, barrier = [None] * size, Barrier(size, timeout=30)
    teams = [Threads(rank, board, barrier) for rank in range(size)]
    with ThreadPoolExecutor(size) as pool:
        for fitted in pool.map(lambda team: alone.learner.fit(train, counts, seeds, team), teams):
            for name, array in fitted.arrays().items():
                assert_array_equal(array, alone.arrays()[name])
    assert all(board)  # every rank had a share


def test_a_large_model_is_held_once(monkeypatch):
    monkeypatch.setattr(members, "CELLS_KEPT", 2**16)
    train, queries = train_and_queries(blobs(230, 40, 20))
    counts, seeds = np.ones((150, train.n_rows), np.uint8), np.arange(150, dtype=np.uint64)
    tracemalloc.start()
    try:
        fitted = GaussianMixture(1, covariance="class").fit(train, counts, seeds)
        fitted.labels(queries)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.75 * fitted.covariances.nbytes


@pytest.mark.parametrize("room", [0, 10**6])
def test_training_labels_are_the_labels_of_those_rows(room, monkeypatch):
    monkeypatch.setattr(members, "CELLS_KEPT", room)
    train, _ = train_and_queries(mixed())
    fitted, _, _ = bagged(GaussianMixture(), train)
    for member in (fitted[:1], fitted[1:2]):
        for rows in (slice(0, None, 2), slice(1, None, 2)):
            assert_array_equal(member.training_labels(rows), member.labels(train.X[rows]))


@each_learner
def test_members_answer_without_the_training_rows(learner):
    train, queries = train_and_queries(mixed())
    fitted, _, _ = bagged(learner, train)
    loaded = replace(fitted, train=train.take(slice(0)))
    assert_array_equal(loaded.log_scores(queries), fitted.log_scores(queries))


@pytest.mark.parametrize("learner", [*LEARNERS, GaussianMixture("auto", covariance="auto")])
@pytest.mark.parametrize(
    "X", [np.ones((6, 2)), np.eye(6), np.eye(2), np.arange(6.0)[:, None] % 2 * 1e300]
)
def test_degenerate_tables_get_an_answer(learner, X):
    table = Table.of_numbers(X, np.arange(len(X)) % 2)
    queries = np.vstack([X, np.full(X.shape[1], -1e308), np.full(X.shape[1], np.nan)])
    model = fit_model(Bagging(learner, 5, "count"), table, Stream(0))
    assert_allclose(model.probabilities(queries).sum(axis=1), 1)


def test_more_columns_than_rows_get_a_diagonal_covariance():
    train, queries = train_and_queries(table := blobs(90, 3000, apart=0.3))
    learner = GaussianMixture().tuned(train)
    assert learner.covariance == "diagonal"
    labels = train.classes[bagged(learner, train)[0].labels(queries)]
    assert (labels == table.y[-30:]).mean() > 0.9


def test_tuning_finds_subclasses_where_there_are_some():
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(300, 2))
    table = Table.of_numbers(6 * corners + rng.normal(size=(300, 2)), corners.sum(axis=1) % 2)
    assert GaussianMixture("auto").tuned(prepare(table, Stream(0))[1]).n_subclasses in (2, 3)


def test_tuning_finds_classes_that_differ_only_in_spread():
    y = np.arange(300) % 2
    table = Table.of_numbers(
        np.random.default_rng(0).normal(size=(300, 5)) * (1 + 2 * y[:, None]), y
    )
    tuned = GaussianMixture(1, covariance="auto").tuned(prepare(table, Stream(0))[1])
    assert (tuned.n_subclasses, tuned.covariance) == (1, "class")


def test_tuning_holds_out_copies_and_groups_together():
    train, _ = train_and_queries(mixed())
    tripled = train.take(np.arange(train.n_rows).repeat(3))
    assert_array_equal(tuning._folds(tripled), tuning._folds(train).repeat(3))
    groups = np.arange(train.n_rows) % 10
    assert_array_equal(tuning._folds(replace(train, groups=groups)), groups % 5)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_subclasses": 0},
        {"start": "x"},
        {"n_iterations": -1},
        {"covariance": 1},
        {"shrinkage": 2},
    ],
)
def test_impossible_settings_are_refused(setting):
    with pytest.raises(InputError):
        GaussianMixture(**setting)


@pytest.mark.parametrize(
    ("name", "n_subclasses", "published", "dropped"),
    [
        ("iris", 2, 2.33, []),
        ("sonar", 3, 24.24, []),
        ("heart-c", 5, 18.46, []),
        ("bupa", 5, 32.20, []),
        ("ionosphere", 3, 15.32, [0, 1]),
        ("crx", 3, 13.69, []),
        ("breast-w", 3, 4.30, []),
        ("diabetes", 5, 25.50, []),
        ("vehicle", 4, 20.18, []),
        ("german", 5, 24.33, []),
        ("segment", 6, 7.19, [2, 3, 4]),
    ],
)
def test_single_errors_are_near_the_published(data_dir, name, n_subclasses, published, dropped):
    frame = pd.read_csv(data_dir / "papers" / f"{name}.csv").dropna()
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.factorize(frame[column], sort=True)[0]
    X = np.delete(frame.to_numpy(float)[:, :-1], dropped, axis=1)
    _, train, _ = prepare(Table.of_numbers(X, frame["class"].to_numpy()), Stream(0))
    rng = np.random.default_rng(0)
    folds = [rng.permutation(train.n_rows) % 10 for _ in range(30)]
    held_out = np.array([repeat == fold for repeat in folds for fold in range(10)])
    learner = GaussianMixture(n_subclasses, start="unscaled")
    fitted = learner.fit(train, 1 - held_out, Stream(0).seeds(range(len(held_out))))
    error = 100 * (fitted.labels(train.X) != train.y)[held_out].mean()
    assert error == pytest.approx(published, abs=2)
