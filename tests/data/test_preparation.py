import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.preparation import prepare
from parens.data.streams import Stream
from parens.data.table import Schema, Table


@given(st.integers(0, 2**32), st.sampled_from([12, 300]), st.sampled_from([0, 0.3]))
def test_columns_are_standardised_by_their_observed_weighted_cells(seed, n_rows, gap_share):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, 5)) * [1, 1e-5, 0, 1e7, 1] + [0, 3, 0.3, 1e9, np.nan]
    X[2:][generator.random((n_rows - 2, 5)) < gap_share] = np.nan
    weights = generator.integers(1, 4, n_rows)
    table = Table(X, np.arange(n_rows) % 2, Schema.numbered(5, ("a", "b")), weights=weights * 1.0)

    preparation, train, rows = prepare(table, Stream(0))

    copies = X[:, [0, 1, 3]].repeat(weights, axis=0)
    assert train.columns.tolist() == [0, 1, 3]
    assert_allclose(preparation.centre, np.nanmean(copies, axis=0), atol=1e-12)
    assert_allclose(preparation.scale, np.nanstd(copies, axis=0), rtol=1e-9)
    assert train.centres[2] == 0.3
    assert_array_equal(preparation.queries(X[rows]), train.X)
