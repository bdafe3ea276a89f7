from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.preparation import prepare
from parens.data.streams import Stream
from parens.data.table import Table
from parens.ensembles.adamenn import Adamenn
from parens.ensembles.bagging import Bagging, Single
from parens.ensembles.boosting import Boosting
from parens.ensembles.model import fit_model
from parens.ensembles.selection import SELECTORS, Selected, forward
from parens.ensembles.selection.relief import relief_scores
from parens.learners.neighbours import NearestNeighbours
from parens.learners.neighbours.validation import Validation
from parens.learners.registry import learner_class
from parens.parallel.tasks import Context
from tests.neighbour_tables import TABLES, grid, nominal
from tests.plain import selection as plain
from tests.subspace_tables import as_copies
from tests.tables import blobs, mixed

KNN = NearestNeighbours()
each_selector = pytest.mark.parametrize("selector", SELECTORS)


def two_of_eight(n_rows=200):
    """Columns 2 and 5 tell four classes apart. Column 0 is constant, and the others are noise."""
    rng = np.random.default_rng(0)
    y, X = np.arange(n_rows) % 4, rng.normal(size=(n_rows, 8))
    X[:, 0], X[:, 2], X[:, 5] = 1, X[:, 2] + 12 * (y % 2), X[:, 5] + 12 * (y // 2)
    return Table.of_numbers(X, y)


def selected_columns(method, table):
    return fit_model(method, table, Stream(0)).parts[0].facts()["selected_columns"].tolist()


@pytest.mark.parametrize(
    "table",
    [
        mixed(45, gaps=0.3),
        grid(60, 4),
        nominal(60, [3, 2, 4], gaps=0.1),
        replace(blobs(45), groups=np.arange(45) // 4),
        replace(blobs(45), weights=np.random.default_rng(0).exponential(size=45)),
        TABLES["priors"](45),
    ],
)
def test_forward_selection_with_shared_distances_equals_refitting(table):
    _, train, _ = prepare(table, Stream(0))
    assert forward.forward_selection(KNN, train).tolist() == plain.forward(train, 5)


@pytest.mark.parametrize("groups", [None, np.arange(80) // 4])
def test_relief_equals_its_plain_form(groups):
    _, train, _ = prepare(replace(mixed(80, gaps=0), groups=groups), Stream(0))
    assert_allclose(relief_scores(Validation(train))[0], plain.relief_scores(train), atol=1e-12)


@pytest.mark.parametrize("name", ["kde", "gm", "knn", "knn-density", "histogram"])
def test_forward_selection_finds_the_columns_that_matter(name):
    assert selected_columns(Selected(Single(learner_class(name)())), two_of_eight()) == [2, 5]


@each_selector
def test_a_tall_table_is_selected_from_a_sample(selector):
    assert selected_columns(Selected(Single(KNN), selector), two_of_eight(5000)) == [2, 5]


@each_selector
@pytest.mark.parametrize("method", [Single(KNN), Bagging(KNN, 70), Boosting(KNN, 5)])
def test_selecting_is_dropping_the_other_columns(selector, method):
    table = blobs(120, 7, apart=0.6)
    columns = selected_columns(Selected(Single(KNN), selector), table)
    narrow = Table.of_numbers(table.X[:, columns], table.y)
    selected = fit_model(Selected(method, selector), table, Stream(0))
    expected = fit_model(method, narrow, Stream(0))
    assert_array_equal(selected.predict(table.X), expected.predict(narrow.X))
    assert_allclose(selected.probabilities(table.X), expected.probabilities(narrow.X))


@pytest.mark.parametrize("seed", range(4))
def test_units_do_not_change_the_folds_that_select(seed):
    table, method = blobs(100, 6, apart=0.6, seed=seed), Selected(Single(learner_class("kde")()))
    rescaled = replace(table, X=3.7 * table.X + 5)
    assert selected_columns(method, rescaled) == selected_columns(method, table)


@each_selector
@pytest.mark.parametrize("name", ["knn", "knn-density"])
def test_repeated_rows_select_as_weighted_rows_do(selector, name):
    _, train, _ = prepare(replace(blobs(60, 6, apart=0.8), weights=np.full(60, 3.0)), Stream(0))
    method = Selected(Single(learner_class(name)()), selector)
    # The judge's folds are seeded by the first row's key, which copying must leave alone.
    copied = as_copies(train)
    train = replace(train, keys=copied.keys[::3])
    weighted, repeated = (
        method.fit_part(rows, Stream(0), 0, Context()) for rows in (train, copied)
    )
    assert_array_equal(repeated.features, weighted.features)


def test_features_that_were_left_out_have_no_weight():
    table = two_of_eight()
    model = fit_model(Selected(Adamenn()), table, Stream(0))
    weights = model.parts[0].ballot(model.preparation.queries(table.X)).feature_weights
    assert model.preparation.columns[weights.any(axis=0)].tolist() == [2, 5]


@each_selector
def test_selection_among_noise_columns_gives_chance_level_error(selector):
    rng = np.random.default_rng(0)
    table = Table.of_numbers(rng.normal(size=(120, 1000)), np.arange(120) % 2)
    wrong = []
    for held_out in (np.arange(120) < 60, np.arange(120) >= 60):
        model = fit_model(Selected(Single(KNN), selector), table.take(~held_out), Stream(0))
        wrong.extend(model.predict(table.X[held_out]) != table.y[held_out])
    assert abs(np.mean(wrong) - 0.5) < 2.5 * 0.5 / np.sqrt(120)


@each_selector
@pytest.mark.parametrize("name", ["knn", "knn-density"])
def test_a_column_that_only_names_the_group_does_not_displace_a_real_one(selector, name):
    rng, groups = np.random.default_rng(0), np.arange(400) // 8
    y = groups % 2
    X = np.c_[rng.normal(size=50)[groups] + 1e-4 * rng.normal(size=400), rng.normal(3 * y)]
    table = replace(Table.of_numbers(X, y), groups=groups)
    assert 1 in selected_columns(Selected(Single(learner_class(name)(1)), selector), table)


@each_selector
@pytest.mark.parametrize("name", ["knn", "kde"])
@pytest.mark.parametrize(
    "table",
    [
        TABLES["constant"](30),
        TABLES["lone row"](30),
        TABLES["gappy"](30),
        blobs(3),
        replace(blobs(20), groups=np.zeros(20, int)),
        replace(blobs(20), groups=np.arange(20) // 19),
    ],
)
def test_degenerate_tables_get_an_answer(selector, name, table):
    model = fit_model(Selected(Single(learner_class(name)()), selector), table, Stream(0))
    assert_allclose(model.probabilities(table.X).sum(axis=1), 1)


def test_an_unknown_selector_is_refused():
    with pytest.raises(InputError, match="forward, relief"):
        Selected(Single(KNN), "backward")
