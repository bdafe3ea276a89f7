"""Any file gives a right table or a clear error."""

import csv
import io
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.reading.formats import delimited
from tests.data.reading.test_formats import ARFF_HEAD, KEEL_HEAD, LIBSVM, QUOTED, sparse
from tests.files import CLEAN, ROWS, Files, joined

SAMPLES = [
    CLEAN,
    joined(ROWS[:5]),
    "Title\n" + CLEAN.replace(",", ";").replace(".", ","),
    joined(QUOTED, " ").replace("'", '"'),
    joined(ROWS, "\t"),
    ARFF_HEAD + joined(QUOTED[:6]),
    ARFF_HEAD + "".join(map(sparse, QUOTED[:6])),
    KEEL_HEAD + "a, 1.5, 0, 2, red\nb, 2.5, 0, ?, sky blue\n",
    LIBSVM,
]
PIECES = [
    *",;\t \n\r\"'\\%#@{}:?.-e09\0\x0c\xa0\ufeff",
    "",
    "\n\n",
    "inf",
    "9" * 30,
    "2024-01-01",
    "NA",
]


def mutated(rng):
    text = rng.choice(SAMPLES)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(len(text), rng.choice([40, 1000])) + 1)
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 3, 40, 1000]) :]
    return text


def check_mutants(files, schema, seeds):
    n_read = 0
    for seed in seeds:
        content = mutated(random.Random(seed))
        try:
            table = files.read(content).table
        except InputError as error:
            assert str(error).endswith(".") and "\n" not in str(error), seed
        else:
            n_read += 1
            assert table.X.shape == (table.n_rows, table.n_features) and not np.isinf(table.X).any()
            assert table.n_classes > 1 and table.class_counts().all(), seed
        try:
            assert not np.isinf(files.queries(content, schema)).any(), seed
        except InputError as error:
            assert str(error).endswith("."), seed
    assert 0 < n_read < len(seeds)


def test_damaged_files_give_a_table_or_an_input_error(files, clean):
    check_mutants(files, clean.table.schema, range(150))


def test_both_parsers_give_the_same_table_or_message(files, monkeypatch):
    def outcome(seed):
        try:
            reading = files.read(mutated(random.Random(seed)))
        except InputError as error:
            return str(error)
        return reading.table.schema, reading.notes, str(reading.table.X.round(9).tolist())

    by_python = list(map(outcome, range(200)))
    monkeypatch.setattr(delimited, "PANDAS_IMPORT", -np.inf)
    assert list(map(outcome, range(200))) == by_python


@pytest.mark.slow
def test_many_damaged_files_give_a_table_or_an_input_error(files, clean):
    check_mutants(files, clean.table.schema, range(150, 5000))


words = st.text("xyz,;|\t\"'%{}\\ é", max_size=5).map("w{}w".format)
cases = st.lists(
    st.tuples(st.floats(-1e9, 1e9) | st.just(np.nan), st.integers(0, 2)), min_size=4, max_size=12
)
levels = st.lists(words, min_size=3, max_size=3, unique=True)


def assert_round_trip(folder, content, cases, levels):
    table = Files(folder).read(content, keep=["x"]).table
    assert_allclose(table.X[:, 0], [0.5, *(x for x, _ in cases)], rtol=1e-12, atol=1e-12)
    found = np.array(table.schema.columns[1].levels)[table.X[1:, 1].astype(int)]
    assert_array_equal(found, [levels[code] for _, code in cases])
    assert_array_equal(table.y, np.arange(len(cases) + 1) % 2)


def rows_of(cases, levels, gap):
    for row, (x, code) in enumerate([(0.5, 0), *cases]):
        yield [gap if np.isnan(x) else repr(x), levels[code], "ab"[row % 2]]


@given(cases, levels, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_written_csv_reads_back(tmp_path_factory, cases, levels, separator, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([["x", "word", "class"], *rows_of(cases, levels, "")])
    assert_round_trip(tmp_path_factory.mktemp("csv"), text.getvalue(), cases, levels)


@given(cases, levels, st.booleans())
def test_written_arff_reads_back(tmp_path_factory, cases, levels, is_sparse):
    quoted = ["'" + level.replace("\\", "\\\\").replace("'", "\\'") + "'" for level in levels]
    head = (
        f"@attribute x real\n@attribute word {{{','.join(quoted)}}}\n@attribute c {{b,a}}\n@data\n"
    )
    rows = rows_of(cases, quoted, "?")
    body = "".join(map(sparse, rows)) if is_sparse else joined(rows)
    assert_round_trip(tmp_path_factory.mktemp("arff"), head + body, cases, levels)
