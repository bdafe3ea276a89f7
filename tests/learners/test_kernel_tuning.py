from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from parens.data.table import Table
from parens.learners.kernels import (
    AdaptiveKernelDensity,
    KernelDensity,
    tuning,
)
from parens.learners.kernels.bandwidths import RULES
from parens.learners.scores import posteriors
from tests.kernel_tables import TABLES
from tests.plain import kernels as plain
from tests.tables import mixed, train_and_queries


@pytest.mark.parametrize("name", ["numeric", "mixed with gaps", "priors"])
def test_leave_one_out_hides_a_rows_copies_and_its_group(name):
    train, _ = train_and_queries(TABLES[name])
    train = train.take(np.arange(train.n_rows).repeat(1 + (train.keys % 5 == 0)))
    train = replace(train, groups=np.arange(train.n_rows) % 20)
    hidden = (train.keys[:, None] == train.keys) | (train.groups[:, None] == train.groups)
    family = [KernelDensity("classical", 1, 0.1), KernelDensity("classical", 0.4, 0.5)]
    for learner, scores in zip(family, tuning.Validation(train).log_scores(family), strict=True):
        direct = plain.log_scores(learner, train, train.weights, train.X, held_out=hidden)
        assert_allclose(posteriors(scores), posteriors(direct), atol=1e-9)


@pytest.mark.parametrize("criterion", ["error", "log-loss"])
def test_tuning_finds_stripes_that_the_rules_blur(criterion):
    X = np.random.default_rng(0).random((400, 1))
    train, _ = train_and_queries(Table.of_numbers(X, (20 * X[:, 0]).astype(int) % 2))
    assert KernelDensity("cv", criterion=criterion).tuned(train).multiplier < 0.3


def test_tuning_smooths_discrete_columns_that_are_noise():
    table = mixed(300, gaps=0)
    table.X[:, 3:] = np.random.default_rng(0).permuted(table.X[:, 3:], axis=0)
    assert (
        KernelDensity("cv", criterion="log-loss").tuned(train_and_queries(table)[0]).smoothing > 0.5
    )


@pytest.mark.parametrize("name", TABLES)
def test_tuning_treats_counts_as_copies(name):
    train, _ = train_and_queries(TABLES[name])
    counts = 1 + train.keys % 3
    copies = train.take(np.arange(train.n_rows).repeat(counts))
    tuned = AdaptiveKernelDensity("cv").tuned(replace(train, weights=1.0 * counts))
    assert tuned == AdaptiveKernelDensity("cv").tuned(copies)
    assert tuned.bandwidth in RULES
