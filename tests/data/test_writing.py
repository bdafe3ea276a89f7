import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parens.data.writing import as_text, write_csv


def written(header, *chunks):
    stream = io.StringIO(newline="")
    n_rows = write_csv(stream, header, chunks)
    rows = list(csv.reader(io.StringIO(stream.getvalue(), newline="")))
    assert n_rows == len(rows) - 1
    return rows


@pytest.mark.parametrize(
    "label", ["-1", "+1", "+", "-", "01", "-2.5e3", "<=50K", "a=b", "a,b", 'é"\n']
)
def test_ordinary_labels_come_back_unchanged(label):
    assert written([label], [np.array([label], object)]) == [[label], [label]]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =A1", "\tx", "\r=1"])
def test_formulas_become_text(text):
    assert written([text], [[text]]) == [[f"'{text}"]] * 2


@given(st.lists(st.text(st.characters(exclude_characters="\0")), min_size=1))
def test_any_text_stays_in_its_cell(texts):
    assert written(["text"], [texts])[1:] == [[as_text(text)] for text in texts]


def test_a_matrix_is_written_as_its_columns_across_tiles():
    shares = np.random.default_rng(0).integers(9, size=(1000, 99)) / 7
    header, labels = list(map(str, range(100))), np.arange(1000)
    plain = [[str(i), *(f"{x:.12g}" for x in row)] for i, row in enumerate(shares)]
    assert written(header, [labels, shares])[1:] == plain


def test_numbers_keep_a_ties_winner_and_gaps_are_empty():
    shares = np.array([0.5 + 1e-9, 0.5, np.nan])
    rows = written(["n", "p"], [np.array([-1, 2, 3]), shares], [[], []], [[4], np.array([1e-300])])
    assert rows[1:] == [["-1", "0.500000001"], ["2", "0.5"], ["3", ""], ["4", "1e-300"]]
