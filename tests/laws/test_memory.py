"""Memory is set by the tile, not by queries times rows."""

import tracemalloc

import pytest

from tests.catalogue import ESTIMATORS
from tests.tables import blobs

N_ROWS = 8000


def traced(work):
    """The result, and the most bytes held on the way to it."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "name",
    ["kde", "bagged-kde", "bagged-akde", "bagged-gm", "bagged-knn", "bagged-knn-density",
     "boosted-kde", "boosted-knn", "subspace-random"],
)  # fmt: skip
def test_peak_memory_is_a_small_share_of_queries_times_rows(name):
    table = blobs(N_ROWS, n_classes=2, apart=3)
    _, peak = traced(lambda: ESTIMATORS[name]().fit(table.X, table.y).predict_proba(table.X))
    assert peak < N_ROWS**2  # an eighth of one float64 matrix


def test_the_returned_probabilities_are_held_once():
    table = blobs(1000, n_classes=100, apart=3)
    estimator = ESTIMATORS["gm"]().fit(table.X, table.y)
    queries = table.X.repeat(300, axis=0)
    probabilities, peak = traced(lambda: estimator.predict_proba(queries))
    assert peak < 1.5 * probabilities.nbytes
