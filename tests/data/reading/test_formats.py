import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from parens.data.reading import ReadOptions, describe, read_queries
from tests.files import CLEAN, HEADER, ROWS, assert_same_table, joined

ARFF_HEAD = """% It's a comment
@RELATION 'two shells'
@attribute length REAL
@attribute 'mass' integer
@attribute colour {grey, red, 'sky blue'}  % so is this
@attribute kind {b,a}
@DATA
"""
QUOTED = [[row[0], row[1] or "?", f"'{row[2]}'", row[3]] for row in ROWS]
KEEL_HEAD = """@relation shells
@attribute kind{a, b}
@attribute length real[1.25, 11.25]
@attribute spare real [0, 1]
@attribute mass integer [0,16]
@attribute colour {grey, red, sky blue}
@inputs length, mass, colour
@output kind
@data
"""
LIBSVM = "# shells\n+1 1:0.5 3:2 # first\n-1 2:1\n\n+1\n-1 qid:3 1:-1 3:4\n"


def sparse(row):
    entries = [f"{i} {cell}" for i, cell in enumerate(row) if cell not in ("0", "'grey'", "b")]
    return "{" + ", ".join(entries) + "}\n"


@pytest.fixture
def frame(files):
    return pd.read_csv(files.write(CLEAN))


@pytest.mark.parametrize(
    "content",
    [
        ARFF_HEAD + joined(QUOTED),
        ARFF_HEAD + joined(QUOTED, " , ", " % note\r\n"),
        ARFF_HEAD + joined(QUOTED, "\t"),
        ARFF_HEAD + "".join(map(sparse, QUOTED)),
        KEEL_HEAD + joined(([r[3], r[0], "0", r[1] or "<null>", r[2]] for r in ROWS), ", "),
    ],
    ids=["dense", "spaced", "tabs", "sparse", "keel"],
)
def test_arff_and_keel_equal_csv(files, clean, content):
    reading = files.read(content)
    assert_same_table(reading, clean)
    assert reading.format == "arff"
    assert_array_equal(files.queries(content, clean.table.schema), clean.table.X)


def test_arff_levels_are_as_declared(files):
    head = "@relation r\n@attribute x {3,1,'it\\'s, %'}\n@attribute y {NA,'?',unused}\n@data\n"
    reading = files.read(head + "1,NA\n'it\\'s, %','?'\n?,NA\n3,?\n")
    assert reading.table.schema.columns[0].levels == ("3", "1", "it's, %")
    assert_array_equal(reading.table.X[:, 0], [1, 2, np.nan])
    assert describe(reading)["classes"] == {"?": 1, "NA": 2}


@pytest.mark.parametrize(
    "bad",
    [
        "1,2,red",
        "1,x,red,a",
        "1,2,pink,a",
        "1,2,'red,a",
        "{4 1}",
        "{0 1, 0 2}",
        "{0 1",
        "1,2,red,a,{2}",
    ],
)
def test_a_bad_arff_row_is_refused_by_its_line(files, bad):
    assert "line 32:" in files.refusal(ARFF_HEAD + joined(QUOTED) + bad)


def test_an_arff_string_is_never_a_number(files):
    head = "@attribute x string\n@attribute y {a,b}\n@data\n"
    assert files.read(head + "1,a\n2,b\nA7,a\n1,b\n").table.schema.columns[0].levels == (
        "1",
        "2",
        "A7",
    )


def test_libsvm_fills_in_zeros_and_keeps_labels(files):
    table = files.read(LIBSVM).table
    assert_array_equal(table.X, [[0.5, 0, 2], [0, 1, 0], [0, 0, 0], [-1, 0, 4]])
    assert table.schema.classes == ("-1", "+1")
    assert files.read(LIBSVM.replace("2:1", "0:1")).table.schema.columns[0].name == "x0"


def test_libsvm_queries_may_be_narrower_wider_or_unlabelled(files, clean):
    schema = files.read(LIBSVM).table.schema
    assert_array_equal(files.queries("1:7\n2:8\n", schema), [[7, 0, 0], [0, 8, 0]])
    assert_array_equal(files.queries("0 3:1 9:5\n", schema), [[0, 0, 1]])
    with pytest.raises(ValueError, match="numbers its columns"):
        files.queries(LIBSVM, clean.table.schema)


def test_libsvm_queries_come_before_the_file_is_read_to_its_end(files):
    schema = files.read(LIBSVM).table.schema
    blocks = read_queries(files.write("1 2:5\n" * 70_000 + "1 x\n"), schema, ReadOptions())
    assert_array_equal(next(blocks)[-1], [0, 5, 0])
    with pytest.raises(ValueError, match="line 70001:"):
        next(blocks)


@pytest.mark.parametrize(
    "bad", ["1 1000000000:1", f"1 {10**30}:1", "1 3:1 2:1", "1 1:x", "1,2 1:1", "1 1:inf"]
)
def test_a_bad_libsvm_row_is_refused_by_its_line(files, bad):
    assert "line 7:" in files.refusal(f"{LIBSVM}{bad}\n1 1:1\n")


def test_a_small_sparse_file_may_not_claim_much_memory(files):
    assert "The limit" in files.refusal("1 99999:1\n2 1:1\n" * 5000)


def test_xlsx_equals_csv(files, clean, frame):
    path = files.folder / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", index=False, header=False)
        frame.to_excel(book, sheet_name="shells", index=False, startrow=2, startcol=1)
        frame.replace({"mass": {13: "#DIV/0!"}}).to_excel(book, sheet_name="spoilt", startrow=2)
    assert "--sheet with one of 'shells', 'spoilt'" in files.refusal(path)
    assert_same_table(files.read(path, sheet="shells"), clean)
    assert_array_equal(files.queries(path, clean.table.schema, sheet=2), clean.table.X)
    assert "line 5: column 'mass' is numeric but holds '#DIV/0!'" in files.refusal(path, sheet=3)


def test_parquet_equals_csv_and_keeps_an_order(files, clean, frame):
    path = files.folder / "table.parquet"
    frame.set_axis([f"n{i}" for i in range(24)]).to_parquet(path)
    assert_same_table(files.read(path), clean)
    assert_array_equal(files.queries(path, clean.table.schema), clean.table.X)
    order = pd.CategoricalDtype(["red", "sky blue", "grey"], ordered=True)
    frame.astype({"colour": order}).to_parquet(path)
    column = files.read(path).table.schema.columns[2]
    assert (column.kind, column.levels) == ("ordinal", ("red", "sky blue", "grey"))
    assert "cannot be read as Parquet" in files.refusal(path.read_bytes()[:-9])


@pytest.mark.parametrize(("start", "module"), [(b"PAR1\x15", "pyarrow.parquet"), (b"", "openpyxl")])
def test_an_absent_extra_is_named(files, monkeypatch, start, module):
    monkeypatch.setitem(sys.modules, module, None)
    message = files.refusal(start, format=None if start else "xlsx")
    assert f"pip install {module.partition('.')[0]}" in message


def test_hdf5_records_columns_and_matrices_equal_csv(files, clean, frame):
    path = files.folder / "tables.h5"
    records = np.array(
        [*frame.itertuples(index=False)], [*zip(HEADER, [">f8", "f4", "S9", "S1"], strict=True)]
    )
    with h5py.File(path, "w") as file:
        file["records"] = records
        file["pair/X"], file["pair/y"] = clean.table.X, records["kind"]
        file["pair/feature_names"] = [b"p", b"q", b"r"]
        file["matrix"] = np.c_[clean.table.X, clean.table.y]
        for name in HEADER:
            file[f"columns/{name}"] = records[name]
    assert "Pass --sheet" in files.refusal(path)
    assert_same_table(files.read(path, sheet="records"), clean)
    for sheet in ("/pair", "matrix"):
        table = files.read(path, sheet=sheet).table
        assert_array_equal(table.X, clean.table.X)
        assert_array_equal(table.y, clean.table.y)
    assert "--target" in files.refusal(path, sheet="columns")
    assert_array_equal(files.queries(path, clean.table.schema, sheet="columns"), clean.table.X)


def test_an_unwritten_hdf5_dataset_may_not_claim_much_memory(files):
    path = files.folder / "huge.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**9, 100), float, chunks=(100, 100))
    assert "The limit" in files.refusal(path)


def test_a_narrow_hdf5_matrix_is_no_index(files):
    rows = np.arange(24)
    with h5py.File(path := files.folder / "data.h5", "w") as file:
        file.update(X=np.c_[rows % 5, rows % 7], u=rows / 7, v=rows / 9, y=rows % 2)
    assert files.read(path).table.n_features == 4
