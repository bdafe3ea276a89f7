from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from parens.data.streams import Stream
from parens.ensembles import inner_choice
from parens.ensembles.adamenn import Adamenn
from parens.ensembles.model import fit_model
from parens.ensembles.subspace import Subspace
from parens.parallel.tasks import Context
from tests.subspace_tables import as_copies
from tests.tables import blobs, train_and_queries

TUNED = [Adamenn(()), Adamenn((), sharpness=0), Subspace(n_members=9), Subspace("weight", 9)]


@pytest.mark.parametrize("method", TUNED)
@pytest.mark.parametrize("seed", range(3))
def test_repeated_rows_choose_as_weighted_rows_do(method, seed, monkeypatch):
    monkeypatch.setattr(inner_choice, "MOST_VALIDATION_ROWS", 50)
    weights = np.random.default_rng(seed).choice([1.0, 2, 3], 80)
    train, queries = train_and_queries(replace(blobs(80, apart=0.7, seed=seed), weights=weights), 9)
    weighted, repeated = (
        method.fit_part(each, Stream(0), 0, Context()) for each in (train, as_copies(train))
    )
    assert repeated.facts() == weighted.facts()
    assert_allclose(repeated.ballot(queries).points, weighted.ballot(queries).points, atol=1e-6)


@pytest.mark.parametrize("method", TUNED)
def test_repeating_noisy_rows_does_not_make_one_neighbour_look_best(method):
    table = blobs(150, 3, 2, apart=4)
    noisy = replace(table, y=table.y ^ (np.random.default_rng(0).random(150) < 0.2))
    thrice = noisy.take(np.tile(np.arange(150), 3))
    model = fit_model(replace(method, n_neighbors=(1, 21)), thrice, Stream(0))
    assert model.parts[0].facts()["n_neighbors"] == 21


def test_validation_rows_and_their_groups_are_not_in_the_inner_fit():
    table = replace(blobs(900), groups=np.arange(900) // 3)
    train, _ = train_and_queries(table)
    asked = []

    def shares_of(inner, queries):
        rows = np.isin(train.X[:, 0], queries[:, 0])
        assert not np.isin(train.groups[rows], inner.groups).any()
        asked.append(len(queries))
        return np.zeros((2, len(queries), 3))

    assert inner_choice.choose(train, Stream(0), shares_of, ((1, 3), 3)) == (1,)
    assert sum(asked) == 500


def test_of_a_long_list_a_few_counts_are_searched_and_all_are_scored():
    method = Subspace(n_members=5, n_features=tuple(range(1, 31)), n_neighbors=(1,), grid=True)
    train, queries = train_and_queries(blobs(60, 30))
    parts = [method.fit_part(train, Stream(seed), 0, Context()) for seed in range(6)]
    assert {part.facts()["n_features"] for part in parts} <= {1, 2, 3, 4, 7, 11, 18, 30}
    assert len(parts[0].ballot(queries).variants) == len(method.variants(30)) == 30 * 3
