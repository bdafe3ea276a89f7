import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from parens.data.errors import InputError
from parens.data.frames import encode_frame, encode_like
from parens.data.table import UNSEEN, Schema
from tests.files import CLEAN, Files, with_column

NAN = np.nan
DAYS = ["1970-01-02", None, "1970-01-01"]
KINDS = {
    "float": (pd.Series([1.5, NAN, 0], dtype="float32"), "continuous", (), [1.5, NAN, 0]),
    "nullable": (pd.Series([2, None, 1], dtype="Int64"), "continuous", (), [2, NAN, 1]),
    "numbers as objects": (pd.Series([2, "?", "1.5"]), "continuous", (), [2, NAN, 1.5]),
    "bool": (pd.Series([True, False, True]), "nominal", ("False", "True"), [1, 0, 1]),
    "nullable bool": (
        pd.Series([True, None, False], dtype="boolean"),
        "nominal",
        ("False", "True"),
        [1, NAN, 0],
    ),
    "object": (pd.Series(["b", None, "a"], dtype=object), "nominal", ("a", "b"), [1, NAN, 0]),
    "string": (pd.Series(["b", None, "a"], dtype="string"), "nominal", ("a", "b"), [1, NAN, 0]),
    "category": (pd.Series([3.0, NAN, 1.0], dtype="category"), "nominal", ("1", "3"), [1, NAN, 0]),
    "ordered": (
        pd.Series(pd.Categorical(["NA", None, "lo"], ["lo", "mid", "NA"], ordered=True)),
        "ordinal",
        ("lo", "mid", "NA"),
        [2, NAN, 0],
    ),
    "time": (pd.Series(pd.to_datetime(DAYS)), "continuous", (), [86400, NAN, 0]),
    "zoned": (
        pd.Series(pd.to_datetime(DAYS, utc=True).tz_convert("+02:00")),
        "continuous",
        (),
        [86400, NAN, 0],
    ),
    "duration": (pd.Series(pd.to_timedelta([2, None, 1], "s")), "continuous", (), [2, NAN, 1]),
}


@pytest.mark.parametrize("dtype", KINDS)
def test_each_dtype_has_its_kind_and_codes(dtype):
    values, kind, levels, codes = KINDS[dtype]
    X, (column,) = encode_frame(values.to_frame("v"))
    assert (column.name, column.kind, column.levels) == ("v", kind, levels)
    assert_array_equal(X[:, 0], codes)
    assert_array_equal(encode_like(values.to_frame("v"), Schema((column,), ())), X)


def test_a_frames_columns_code_its_csv_alike(tmp_path):
    frame = pd.DataFrame({name: kind[0] for name, kind in KINDS.items() if name != "duration"})
    X, columns = encode_frame(frame)
    assert_array_equal(Files(tmp_path).queries(frame.to_csv(), Schema(columns, ("a", "b"))), X)


@pytest.mark.parametrize("values", [["01", "2", ""], ["1.0", "2.5", "3"], ["TRUE", "FALSE", ""]])
def test_a_files_columns_code_its_frame_alike(tmp_path, values):
    files = Files(tmp_path)
    path = files.write(with_column("v", values * 8))
    table = files.read(path, nominal=["v"], missing=["13"]).table
    frame = pd.read_csv(path)
    assert_array_equal(encode_like(frame.iloc[:, ::-1], table.schema), table.X)


def test_truth_values_may_fill_a_numeric_column():
    _, columns = encode_frame(pd.DataFrame({"v": [0, 1]}))
    new = pd.DataFrame({"v": pd.Series([True, None, False], dtype="boolean")})
    assert_array_equal(encode_like(new, Schema(columns, ()))[:, 0], [1, NAN, 0])


def test_new_levels_are_unseen_and_nameless_columns_go_in_order(tmp_path):
    schema = Files(tmp_path).read(CLEAN).table.schema
    assert_array_equal(encode_like(pd.DataFrame([[1, None, "pink"]]), schema), [[1, NAN, UNSEEN]])
    with pytest.raises(InputError, match="lacks 1 column of the training data: 'mass'"):
        encode_like(pd.DataFrame({"length": [1], "colour": ["red"]}), schema)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1.0, np.inf], "Row 1: column 'v' is numeric but holds 'inf'"),
        ([1, 2, "two"], "Row 2: column 'v' is numeric but holds 'two'"),
        ([[1], [2]], "lists"),
        ([1j, 2j], "Complex"),
        ([f"n{i}" for i in range(1001)], "free text"),
    ],
)
def test_bad_columns_are_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        encode_frame(pd.DataFrame({"v": values}))


@pytest.mark.parametrize("categories", ["abc", "cab", "acz", "ac"])
def test_new_rows_are_coded_by_their_values_whatever_their_categories(categories):
    _, columns = encode_frame(pd.DataFrame({"v": pd.Categorical(list("abc"))}))
    new = pd.DataFrame({"v": pd.Categorical(["c", None, "a"], list(categories))})
    assert_array_equal(encode_like(new, Schema(columns, ()))[:, 0], [2, NAN, 0])
