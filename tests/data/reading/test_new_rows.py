import numpy as np
import pytest
from numpy.testing import assert_array_equal

from parens.data.errors import InputError
from parens.data.reading import ReadOptions, read_queries, read_test_table
from parens.data.table import UNSEEN, Table
from tests.files import CLEAN, HEADER, ROWS, assert_same_table, joined, with_cell, with_column

TABLE = [HEADER, *ROWS]
LAYOUTS = {
    "same": CLEAN,
    "reversed": joined(row[::-1] for row in TABLE),
    "no class": joined(row[:3] for row in TABLE),
    "empty class": joined([HEADER, *([*row[:3], ""] for row in ROWS)]),
    "extra column": with_column("remark", ["?", "1", "x y"] * 8),
    "capitals": CLEAN.upper(),
    "no header": joined(ROWS),
    "no header or class": joined(row[:3] for row in ROWS),
    "decimal commas": joined(TABLE, ";").replace(".", ","),
}


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_rows", [1, 2, 24])
def test_queries_are_coded_like_the_training_rows(files, clean, layout, n_rows):
    lines = LAYOUTS[layout].splitlines(keepends=True)
    content = "".join(lines[: len(lines) - 24 + n_rows])
    assert_array_equal(files.queries(content, clean.table.schema), clean.table.X[:n_rows])


def test_every_row_gets_one_query(files, clean):
    X = files.queries("length,mass,colour\n,,\n?,NA,\n\n2,,pink\n,,\n", clean.table.schema)
    gaps = [np.nan] * 3
    assert_array_equal(X, [gaps, gaps, [2, np.nan, UNSEEN], gaps])
    assert_array_equal(
        files.queries(",,\n,,red\n1,2,red\n", clean.table.schema)[:2], [gaps, [np.nan, np.nan, 1]]
    )
    assert len(files.queries(joined([HEADER]), clean.table.schema)) == 0


def test_a_blank_line_in_a_lone_column_is_a_gap(files):
    schema = files.read(CLEAN, drop=[2, 3]).table.schema
    assert_array_equal(files.queries("length\n1\n\n3\n", schema)[:, 0], [1, np.nan, 3])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (joined(row[1:] for row in TABLE), "lacks 1 column of the training data: 'length'"),
        (CLEAN.replace("length,mass,colour,kind", "p,q,r,s"), "lacks 3 columns"),
        (with_column("mass", range(24)), "several columns named 'mass'"),
        (joined(row[:2] for row in ROWS), "no names to match"),
        (joined(["7", *row[:3]] for row in ROWS), "column 4 should hold the class"),
        (with_cell(3, 0, "long"), "line 5: column 'length'"),
    ],
    ids=range(6),
)
def test_rows_that_do_not_fit_are_refused(files, clean, content, cause):
    with pytest.raises(InputError, match=cause):
        files.queries(content, clean.table.schema)


def test_a_headerless_layout_is_remembered(files):
    rows = [[str(i), row[3], *row[:3]] for i, row in enumerate(ROWS)]
    table = files.read(joined(rows), target=2).table
    for kept in ([0, 1, 2, 3, 4], [0, 2, 3, 4], [2, 3, 4]):
        content = joined([row[index] for index in kept] for row in rows)
        assert_array_equal(files.queries(content, table.schema), table.X)


def test_a_class_column_is_never_taken_for_a_feature(files):
    rows = [[str(i), *row[:2], str(i % 2)] for i, row in enumerate(ROWS)]
    training = files.read(joined(rows))
    without_ids = files.write(joined(row[1:] for row in rows), "new.csv")
    assert_same_table(read_test_table(without_ids, ReadOptions(), training), training)
    with pytest.raises(InputError, match="column 3 could be the class or a feature"):
        files.queries(without_ids, training.table.schema)


def test_default_names_are_told_from_values(files):
    nameless = Table.of_numbers(np.zeros((2, 3)), np.array(["a", "b"])).schema
    assert_array_equal(files.queries("0,1,2\n4.5,5,6\n", nameless), [[4.5, 5, 6]])
    numbered = files.read("0,1,2,3\n4.5,5,6,a\n1.5,2,3,b\n").table.schema
    assert_array_equal(files.queries("2,1,7\n", numbered), [[2, 1, 7]])


def test_a_lone_column_is_not_parted(files):
    schema = files.read(CLEAN.replace("colour", "shell colour"), drop=[1, 2]).table.schema
    assert_array_equal(files.queries("shell colour\nsky blue\n", schema), [[2]])


def test_a_model_of_an_array_takes_columns_in_order(files):
    schema = Table.of_numbers(np.zeros((2, 2)), np.array(["a", "b"])).schema
    for content in ("p,q\n1,2\n", "1,2\n", "1,2,a\n", "x2,x1\n2,1\n"):
        assert_array_equal(files.queries(content, schema), [[1, 2]])


def test_gap_marks_and_word_codes_are_remembered(files):
    table = files.read(CLEAN, missing=["13", "lost"], codes_as_numbers=True).table
    assert_array_equal(files.queries(CLEAN, table.schema), table.X)
    assert np.isnan(files.queries("length,mass,colour\nlost,13.0,pink\n", table.schema)).all()


@pytest.mark.usefixtures("either_parser")
def test_a_large_file_comes_in_chunks_and_unseen_levels_are_counted(files, clean):
    path, notes = files.write(CLEAN + joined(ROWS) * 2999 + "1,2,pink,a\n"), []
    chunks = list(read_queries(path, clean.table.schema, ReadOptions(), note=notes.append))
    assert len(chunks) > 1
    assert_array_equal(np.concatenate(chunks)[:-1], np.tile(clean.table.X, (3000, 1)))
    assert notes == ["Column 'colour' has 1 cell with a level new to the model."]


@pytest.mark.usefixtures("either_parser")
def test_levels_that_look_like_numbers_keep_their_spelling(files):
    schema = files.read(with_column("code", ["01", "1", "x"] * 8), nominal=["code"]).table.schema
    assert_array_equal(files.queries(with_column("code", ["1", "01"] * 12), schema)[:2, 0], [1, 0])


def test_a_test_file_appends_new_classes(files, clean):
    content = "kind,colour,mass,length\nb,red,1,2\n,red,1,2\nAA,pink,3,4\n"
    reading = read_test_table(files.write(content), ReadOptions(), clean)
    assert reading.table.schema.classes == ("a", "b", "AA")
    assert_array_equal(reading.table.X, [[2, 1, 1], [4, 3, UNSEEN]])
    assert (reading.table.y.tolist(), reading.rows.tolist()) == ([1, 2], [1, 3])


@pytest.mark.parametrize(
    ("content", "cause"),
    [(LAYOUTS["no class"], "lacks the class column"), (LAYOUTS["empty class"], "none of the")],
    ids=range(2),
)
def test_a_test_file_needs_the_classes(files, clean, content, cause):
    with pytest.raises(InputError, match=cause):
        read_test_table(files.write(content), ReadOptions(), clean)
