"""The kernel discriminant against its formulas."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from parens.data.table import Table
from parens.learners.discriminant import KernelDiscriminant, ridge, tune
from parens.learners.discriminant.evidence import evidence_slopes
from tests.plain import discriminant as plain
from tests.tables import blobs, train_and_queries

SETTINGS = (0.3, 0.7)
RULE = KernelDiscriminant(*SETTINGS)


def weighted(n_rows, seed, grouped):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, n_rows // 3, n_rows) if grouped else None
    table = replace(blobs(n_rows, seed=seed), weights=rng.uniform(1, 3, n_rows), groups=groups)
    return train_and_queries(table, n_rows // 2)


@pytest.mark.parametrize("grouped", [False, True])
def test_fast_equals_direct_over_several_tiles(grouped):
    train, queries = weighted(600, 0, grouped)
    coefficients, _ = RULE.fit(train, np.arange(0))
    expected = plain.scores(train, queries, *SETTINGS)
    assert_allclose(RULE.scores(coefficients, train, queries), expected, atol=1e-9)


@given(
    seed=st.integers(0, 10**6),
    grouped=st.booleans(),
    step=st.integers(1, 5),
    band=st.integers(1, 30),
    largest=st.integers(1, 6),
)
def test_held_out_scores_equal_refits_without_the_row_s_unit(seed, grouped, step, band, largest):
    train, _ = weighted(50, seed, grouped)
    train.X[::6] = train.X[0]
    asked = np.arange(0, train.n_rows, step)
    unit = train.groups if grouped else train.X[:, 0]
    with patch.multiple(ridge, ROWS_PER_BAND=band, LARGEST_UNIT=largest):
        _, held_out = RULE.fit(train, asked)
    for row, found in zip(asked, held_out, strict=True):
        rest = train.take(np.flatnonzero(unit != unit[row]))
        assert_allclose(found, plain.scores(rest, train.X[[row]], *SETTINGS)[0], atol=1e-9)


@pytest.mark.parametrize("largest", [10, 1000])
def test_a_lone_group_is_held_out_to_no_opinion(largest, monkeypatch):
    monkeypatch.setattr(ridge, "LARGEST_UNIT", largest)
    train, _ = train_and_queries(replace(blobs(), groups=np.zeros(120, int)))
    assert_allclose(RULE.fit(train, np.arange(9))[1], 0, atol=1e-9)


def test_weights_are_copies():
    train, queries = train_and_queries(blobs())
    copies = 1 + np.arange(train.n_rows) % 3
    fits = replace(train, weights=copies), train.take(np.arange(train.n_rows).repeat(copies))
    scores = [RULE.scores(RULE.fit(each, np.arange(0))[0], each, queries) for each in fits]
    assert_allclose(*scores, atol=1e-9)


@pytest.mark.parametrize("grouped", [False, True])
def test_slopes_are_those_of_the_evidence(grouped):
    train, _ = weighted(80, 1, grouped)

    def evidence(logs):
        scaled = replace(train, X=train.X * np.exp(logs[2:] / 2))
        return plain.log_evidence(scaled, *SETTINGS * np.exp(logs[:2]))

    expected = [(evidence(step) - evidence(-step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    assert_allclose(evidence_slopes(RULE, train), expected, atol=1e-6)


def test_tuning_finds_the_columns_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(230, 8))
    train, _ = train_and_queries(Table.of_numbers(X, X[:, 2] * X[:, 5] > 0))
    _, factors = tune(train, np.random.default_rng(0), per_column=True)
    assert factors[[2, 5]].min() > 3 * np.delete(factors, [2, 5]).max()
    assert np.ptp(tune(train, np.random.default_rng(0), per_column=False)[1]) == 0
