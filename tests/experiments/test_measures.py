import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

import parens
from parens.ensembles.bagging import Bagging
from parens.experiments.evaluation import evaluate
from parens.experiments.intervals import error_interval, paired_difference, t_quantile, t_tails
from parens.experiments.measures import measures
from parens.experiments.splits import cross_validation, holdout
from parens.experiments.trial import Trial
from parens.learners.registry import make_learner
from parens.parallel.tasks import Pool
from tests.tables import blobs

MISTAKES = np.random.default_rng(0).random((2, 3, 120)) < 0.3


def test_wilson_s_interval_counts_rows_and_not_repeats():
    wrong = np.arange(120) < 18
    expected = stats.binomtest(18, 120).proportion_ci(method="wilson")
    assert_allclose(error_interval(np.tile(wrong, (10, 1)), None), expected)


def test_copies_of_a_subject_do_not_narrow_the_interval():
    wrong = np.arange(30) < 6
    copies = error_interval(wrong.repeat(4)[None], np.arange(30).repeat(4))
    assert_allclose(copies, error_interval(wrong[None], None))


def test_folds_are_compared_by_the_corrected_t():
    splits = cross_validation(blobs(), 5, 3)
    change = MISTAKES[1].astype(int) - MISTAKES[0]
    per_fold = [change[r, splits.folds[r] == f].mean() for r in range(3) for f in range(5)]
    spread = np.sqrt((1 / 15 + 24 / 96) * np.var(per_fold, ddof=1))
    found = paired_difference(*MISTAKES, splits, None)
    assert_allclose([found.low, found.high], stats.t.interval(0.95, 14, change.mean(), spread))


def test_two_folds_that_differ_alike_prove_nothing():
    splits = cross_validation(blobs(), 2, 1)
    first, second = np.zeros((2, 1, 120), bool)
    second[0, [splits.rows(split)[1][0] for split in range(2)]] = True
    found = paired_difference(first, second, splits, None)
    assert found.low < 0 < found.estimate < found.high


def test_leave_one_out_is_compared_row_by_row():
    first, second = MISTAKES[:, :1]
    expected = stats.ttest_rel(second[0] * 1.0, first[0] * 1.0)
    found = paired_difference(first, second, cross_validation(blobs(), "loo"), None)
    assert_allclose([found.low, found.high], expected.confidence_interval())
    assert found.p_value == pytest.approx(expected.pvalue)
    assert "approximate" in found.test


@pytest.mark.parametrize("vote", ["simple", "count"])
def test_measures_equal_scikit_learn_s(vote):
    table = blobs(300, n_classes=2, apart=0.5)
    train, test = table.take(slice(200)), table.take(slice(200, None))
    method = Bagging(make_learner("kde", {}), 70, vote)
    evaluation = evaluate([Trial("blobs", *holdout(train, test), {"it": method})], Pool())[0]
    found = measures(evaluation, "it")
    model = parens.BaggingClassifier(n_estimators=70, vote=vote).fit(train.X, train.y)
    labels, probabilities = model.predict(test.X), model.predict_proba(test.X)
    assert_allclose(found["confusion"], metrics.confusion_matrix(test.y, labels))
    balanced = metrics.balanced_accuracy_score(test.y, labels)
    assert found["balanced_error_pct"] == pytest.approx(100 * (1 - balanced))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(test.y, probabilities))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(test.y, probabilities[:, 1]))
    staged = [(stage != test.y).sum() for stage in model.staged_predict(test.X)]
    assert evaluation.outcomes["it"].staged_errors.tolist() == [staged]


@pytest.mark.parametrize("freedom", [1, 2, 9, 99, 10**6])
def test_students_t_equals_scipys(freedom):
    assert_allclose(t_quantile(freedom), stats.t.ppf(0.975, freedom), rtol=1e-9)
    for t in (0, 0.5, 2, 20, 1e9):
        assert_allclose(t_tails(t, freedom), 2 * stats.t.sf(t, freedom), rtol=1e-9)
