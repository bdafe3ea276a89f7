import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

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
from parens.learners.kernels import (
    AdaptiveKernelDensity,
    KernelDensity,
    columns,
    envelopes,
    exact,
    members,
    pilot,
    screen,
    search,
    tiny,
)
from parens.learners.kernels.bandwidths import RULES
from parens.learners.scores import best_class, posteriors
from parens.learners.team import ALONE
from tests.kernel_tables import TABLES, degenerate
from tests.plain import kernels as plain
from tests.tables import blobs, mixed, train_and_queries
from tests.teams import Threads

KINDS = [KernelDensity, AdaptiveKernelDensity]


def fit(learner, train, counts, team=ALONE):
    return learner.fit(train, counts, np.zeros(len(counts), np.uint64), team)


def bootstrap(train, n_members=4):
    return bootstrap_counts(train, Stream(1), range(n_members))


def assert_plain(learner, train, counts, queries):
    fitted = fit(learner, train, counts)
    adaptive = isinstance(learner, AdaptiveKernelDensity)
    direct = np.array([plain.log_scores(learner, train, row, queries, adaptive) for row in counts])
    assert_allclose(posteriors(fitted.log_scores(queries)), posteriors(direct), atol=1e-7)
    assert_array_equal(fitted.labels(queries), best_class(direct))
    assert_array_equal(fitted[:1].labels(queries), best_class(direct[:1]))


def assert_labels_follow_scores(fitted, queries):
    assert_array_equal(fitted.labels(queries), best_class(fitted.log_scores(queries)))


def clusters(n_rows, apart, n_features=3, seed=0):
    table = blobs(n_rows, n_features, 12, seed, apart)
    return Table.of_numbers(table.X, table.y % 3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", TABLES)
def test_fast_equals_direct(kind, rule, name):
    train, queries = train_and_queries(TABLES[name])
    assert_plain(kind(rule), train, bootstrap(train, 3), queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["numeric", "mixed", "mixed with gaps", "degenerate"])
def test_tiles_change_nothing(kind, name, monkeypatch):
    for module, constant, value in [
        (columns, "CELLS_KEPT", 0),
        (exact, "TERMS_PER_TILE", 1),
        (exact, "ROWS_PER_TILE", 7),
        (screen, "CELLS_PER_PANEL", 1),
        (screen, "ROWS_PER_TILE", 9),
        (screen, "TERMS_PER_TILE", 150),
        (screen, "BYTES_KEPT", -1e9),
        (screen, "TERMS_PER_CHOICE", 0),
        (members, "SCORES_PER_TILE", 200),
        (members, "TERMS_PER_SET_UP", -1e6),
        (pilot, "TERMS_PER_TILE", 300),
        (pilot, "CELLS_PER_BLOCK", 1),
    ]:
        monkeypatch.setattr(module, constant, value)
    train, queries = train_and_queries(TABLES[name])
    assert_plain(kind(), train, bootstrap(train), queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("multiplier", [1e-6, 1])
@pytest.mark.parametrize("name", TABLES)
def test_members_screened_together_keep_their_labels(kind, multiplier, name, monkeypatch):
    monkeypatch.setattr(members, "TERMS_PER_SET_UP", -1e9)
    monkeypatch.setattr(screen, "TERMS_PER_TILE", 1000)
    train, queries = train_and_queries(TABLES[name])
    counts = bootstrap(train, 5)
    counts[1, train.y == 1] = counts[2, ::2] = 0
    fitted = fit(kind("classical", multiplier), train, counts)
    assert_labels_follow_scores(fitted, np.vstack([queries, train.X]))
    queries[np.random.default_rng(0).random(queries.shape) < 0.3] = np.nan
    assert_labels_follow_scores(fitted, queries)


@pytest.mark.parametrize("kind", KINDS)
def test_a_finished_fold_is_freed_without_a_collection(kind):
    train, queries = train_and_queries(mixed())
    fit(kind(), train, bootstrap(train)).labels(queries)
    fit(kind(), train, bootstrap(train, 1)).training_labels(slice(None))
    fold = weakref.ref(train)
    del train
    assert fold() is None


@pytest.mark.parametrize("table", [blobs(1200, 3, 2), mixed(1000, 2)])
def test_a_pilot_in_pieces_equals_direct(table, monkeypatch):
    monkeypatch.setattr(pilot, "TERMS_PER_PIECE", 2**14)
    train, queries = train_and_queries(table)
    assert_plain(AdaptiveKernelDensity(), train, bootstrap(train, 2), queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["numeric", "mixed", "mixed with gaps", "degenerate"])
def test_gaps_unseen_levels_and_far_queries_equal_direct(kind, name):
    train, queries = train_and_queries(TABLES[name])
    queries[np.random.default_rng(0).random(queries.shape) < 0.3] = np.nan
    queries[:5, (train.n_levels > 0) & ~train.ordinal] = UNSEEN
    queries[5:10, 0] = 12, 40, -300, 1e3, np.nan
    assert_plain(kind("classical"), train, bootstrap(train), queries)


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_of_gaps_gets_the_priors(kind):
    train, queries = train_and_queries(mixed())
    scores = fit(kind(), train, train.weights[None]).log_scores(queries * np.nan)
    assert_allclose(posteriors(scores)[0, 0], np.bincount(train.y) / train.n_rows)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("multiplier", [1e-6, 0.02, 30])
def test_extreme_bandwidths_lose_no_digits(kind, multiplier):
    table = blobs(200, 2)
    train, queries = train_and_queries(replace(table, X=table.X.round()))  # rows repeat, and tie
    assert_plain(kind(multiplier=multiplier), train, bootstrap(train), queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("multiplier", [1e-300, 1, 1e300])
def test_the_farthest_query_gets_an_answer(kind, multiplier):
    train, queries = train_and_queries(degenerate())
    fitted = fit(kind("classical", multiplier), train, bootstrap(train))
    queries[:10] = np.sign(queries[:10]) * 1e12
    assert_allclose(posteriors(fitted.log_scores(queries)).sum(axis=2), 1)
    assert_labels_follow_scores(fitted, queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("set_up", [-1e9, 1e9])
def test_votes_closer_than_float32_can_tell_are_exact(kind, set_up, monkeypatch):
    monkeypatch.setattr(members, "TERMS_PER_SET_UP", set_up)
    train, queries = train_and_queries(blobs(n_classes=2))
    fitted = fit(kind(), train, bootstrap(train, 1).repeat(2, axis=0))
    labels = fitted.labels(queries)[0]
    low, high = queries[labels == 0][:5], queries[labels == 1][:5]
    for _ in range(28):
        middle = (low + high) / 2
        assert_labels_follow_scores(fitted, middle)
        assert_labels_follow_scores(fitted[:1], middle)
        second = fitted.labels(middle)[0, :, None] == 1
        low, high = np.where(second, low, middle), np.where(second, middle, high)


@given(
    kind=st.sampled_from(KINDS),
    rule=st.sampled_from(RULES[:3]),
    gaps=st.sampled_from([0, 0.3]),
    power=st.sampled_from([1, 30]),
    seed=st.integers(0, 99),
)
def test_fractional_counts_and_absent_classes_equal_direct(kind, rule, gaps, power, seed):
    train, queries = train_and_queries(mixed(70, seed=seed, gaps=gaps))
    counts = 3 * np.random.default_rng(seed).random((3, train.n_rows)) ** power
    counts[0, train.y == seed % 3] = 0
    assert_plain(kind(rule), train, counts, queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", ["mixed with gaps", "degenerate"])
def test_counts_are_copies(kind, rule, name):
    train, queries = train_and_queries(TABLES[name])
    counts = bootstrap(train, 1)
    counts[0, train.y == 1] = 0
    copies = train.take(np.arange(train.n_rows).repeat(counts[0]))
    copied = fit(kind(rule), copies, copies.weights[None]).log_scores(queries)
    counted = fit(kind(rule), train, counts).log_scores(queries)
    assert_allclose(posteriors(counted), posteriors(copied), atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["mixed with gaps", "wide", "degenerate", "priors"])
def test_training_labels_are_the_labels_of_those_rows(kind, name):
    train, _ = train_and_queries(TABLES[name])
    for counts in bootstrap(train):
        fitted = fit(kind(), train, counts[None])
        for rows in slice(None), slice(0, None, 3), slice(1, None, 3), slice(500, None, 2):
            assert_array_equal(fitted.training_labels(rows), fitted.labels(train.X[rows]))


@given(
    kind=st.sampled_from(KINDS),
    multiplier=st.sampled_from([1e-3, 1]),
    power=st.sampled_from([0, 1, 30]),
    seed=st.integers(0, 99),
)
def test_a_tiny_table_equals_direct(kind, multiplier, power, seed):
    train, _ = train_and_queries(blobs(60, 3, seed=seed), 20)
    counts = bootstrap(train, 2) * np.random.default_rng(seed).random(train.n_rows) ** power
    counts[0, train.y == seed % 3] = 0
    learner = kind("classical", multiplier)
    fitted = fit(learner, train, counts)
    assert tiny.suits(fitted)
    assert_plain(learner, train, counts, train.X)
    assert_array_equal(fitted.training_labels(slice(None)), fitted.labels(train.X))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("multiplier", [1e-300, 1e-4, 0.2, 1])
@pytest.mark.parametrize("in_logs", [False, True])
def test_a_screens_bounds_hold_the_scores(kind, name, multiplier, in_logs, monkeypatch):
    monkeypatch.setattr(screen, "_out_of_range", lambda *_: in_logs)
    monkeypatch.setattr(screen, "ROWS_PER_TILE", 16)
    monkeypatch.setattr(envelopes, "LONGEST_SUM", 64)
    train, queries = train_and_queries(TABLES[name])
    queries[::4, 0] = np.nan
    fitted = fit(kind("classical", multiplier), train, bootstrap(train))
    scores = fitted.log_scores(queries).mT
    for shared in False, True:
        with np.errstate(all="ignore"):
            bounds = screen.Screen(fitted, shared).bounds(envelopes.Features(fitted, queries))
        assert not (bounds.floors > scores.max(axis=1, keepdims=True)).any()
        assert not (bounds.ceilings < scores - 1e-6 * np.abs(scores)).any()  # floors allow for this


def test_float32_settles_most_votes_on_a_wide_table():
    train, queries = train_and_queries(blobs(100, 3000, 2, apart=0.2))
    fitted = fit(KernelDensity(), train, bootstrap(train, 1))
    bounds = screen.Screen(fitted).bounds(envelopes.Features(fitted, queries))
    assert bounds.rivals().mean() < 0.2


@pytest.mark.parametrize("rule", ["overall", "classical"])
@pytest.mark.parametrize(
    "table", [clusters(1500, 1.5), clusters(1500, 8), mixed(1000, gaps=0), degenerate()]
)
def test_skipping_cells_changes_no_label(rule, table, monkeypatch):
    monkeypatch.setattr(search, "ROWS_WORTH_SEARCHING", 0)
    train, queries = train_and_queries(table, table.n_rows // 4)
    queries[:3, 0] = np.nan, 50, 1e12
    counts = bootstrap(train, 6)
    counts[1, train.y == 1] = 0
    for block in counts, counts[:1], counts[1:2], counts[2:] / 3:
        assert_labels_follow_scores(fit(KernelDensity(rule), train, block), queries)


def test_most_cells_of_clustered_rows_are_never_summed(monkeypatch):
    monkeypatch.setattr(search, "ROWS_WORTH_SEARCHING", 0)
    n_terms, exp2 = [], screen.exp2
    monkeypatch.setattr(screen, "exp2", lambda terms: n_terms.append(terms.size) or exp2(terms))
    train, queries = train_and_queries(clusters(6000, 5, 8), 500)
    fit(KernelDensity(), train, bootstrap(train)).labels(queries)
    assert sum(n_terms) < 0.05 * train.n_rows * len(queries)


@pytest.mark.parametrize("size", [2, 5])
def test_the_pilot_has_the_same_bits_on_any_team(size, monkeypatch):
    monkeypatch.setattr(pilot, "TERMS_PER_PIECE", 2**16)
    train, _ = train_and_queries(blobs(1500, 3, 2))
    counts, learner = bootstrap(train, 1), AdaptiveKernelDensity()
    alone = fit(learner, train, counts).log_factors
    board, barrier = [None] * size, Barrier(size, timeout=30)
    teams = [Threads(rank, board, barrier) for rank in range(size)]
    with ThreadPoolExecutor(size) as threads:
        for fitted in threads.map(lambda team: fit(learner, train, counts, team), teams):
            assert_array_equal(fitted.log_factors, alone)
    assert all(board)


@pytest.mark.parametrize(
    "setting",
    [
        {"bandwidth": "wide"},
        {"multiplier": 0},
        {"smoothing": 0},
        {"smoothing": 1.5},
        {"criterion": "auc"},
    ],
)
def test_an_impossible_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        KernelDensity(**setting)


PUBLISHED = {  # Acuña's classical and adaptive errors, and the columns he left out
    "iris": (3.53, 4.47, []),
    "sonar": (17.18, 16.37, []),
    "glass": (44.57, 35.46, [5, 7, 8]),
    "bupa": (40.75, 37.51, []),
    "ionosphere": (10.93, 10.33, [0, 1]),
    "breast-w": (3.64, 3.94, []),
    "diabetes": (26.38, 26.26, []),
    "vehicle": (35.15, 36.74, []),
    "segment": (15.86, 13.41, [2, 3, 4]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_single_errors_are_within_a_point_of_the_published_ones(name, data_dir):
    import pandas as pd

    *published, left_out = PUBLISHED[name]
    frame = pd.read_csv(data_dir / "papers" / f"{name}.csv").dropna()
    X = np.delete(frame.iloc[:, :-1].to_numpy(float), left_out, axis=1)
    table = Table.of_numbers(X, frame["class"].to_numpy())
    for kind, expected in zip(KINDS, published, strict=True):
        wrong = []
        for repeat in range(10):
            folds = np.random.default_rng(repeat).permutation(len(X)) % 10  # he does not stratify
            for test in folds == np.arange(10)[:, None]:
                model = fit_model(Single(kind("classical")), table.take(~test), Stream(0))
                wrong.append(model.predict(X[test]) != table.y[test])
        assert 100 * np.concatenate(wrong).mean() == pytest.approx(expected, abs=1)
