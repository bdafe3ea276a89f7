import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parens.data.errors import InputError
from parens.data.reading import ReadOptions, describe, read_table
from tests.files import CLEAN, HEADER, ROWS, assert_same_table, joined, with_cell, with_column

SHUFFLED = np.random.default_rng(0).permutation(24)


def with_classes(labels):
    return joined([HEADER, *([*row[:3], labels[i % len(labels)]] for i, row in enumerate(ROWS))])


@pytest.mark.parametrize(
    "labels",
    [
        ("01", "02"),
        ("+", "-"),
        ("-1", "+1"),
        ("01", "1", "1.0"),
        ("FALSE", "TRUE"),
        ("None", "mild"),
        ("2", "10"),
    ],
)
def test_class_labels_stay_as_written(files, labels):
    table = files.read(with_classes(labels)).table
    assert table.schema.classes == labels
    assert_array_equal(table.y, np.arange(24) % len(labels))


def test_rows_with_no_class_are_left_out_and_counted(files):
    reading = files.read(with_classes(["EU", "NA", "AS"]))
    assert (reading.table.n_rows, reading.rows_without_class) == (16, 8)
    assert_array_equal(reading.rows[:4], [1, 3, 4, 6])
    assert "Left out 8 rows with no class." in reading.notes
    assert "--nominal kind=AS:EU:NA" in reading.notes[0]


def test_a_point_among_numbered_classes_is_no_class(files):
    assert files.read(with_classes(["0", "1", "."])).rows_without_class == 8
    assert files.read(with_classes(["x", "o", "."])).table.n_classes == 3


def test_many_classes_numbered_in_turn_are_no_measurement(files):
    def numbered_from(first):
        return joined([f"{i % 7}.5", str(first + min(i // 4, 30))] for i in range(121))

    assert files.read(numbered_from(1)).table.n_classes == 31
    assert "looks continuous" in files.refusal(numbered_from(18))


def test_a_class_in_the_first_column_is_pointed_out(files):
    content = joined([row[3], row[0], str(i % 8)] for i, row in enumerate(ROWS))
    assert "pass --target x1" in files.read(content).notes[0]


def test_a_declared_level_is_never_a_gap(files):
    reading = files.read(with_classes(["EU", "NA"]), nominal=["kind=EU:NA"])
    assert describe(reading)["classes"] == {"EU": 12, "NA": 12}


def test_a_false_target_is_refused_with_the_likely_one(files):
    message = files.refusal(joined(row[::-1] for row in [HEADER, *ROWS]))
    assert "'length', looks continuous" in message and "pass --target kind" in message
    assert files.read(CLEAN, target="length", nominal=["length"]).table.n_classes == 11
    assert "only one class, 'a'" in files.refusal(with_classes(["a"]))
    assert "ids or free text" in files.refusal(with_classes([f"n{i}" for i in range(24)]))


def test_a_likelier_name_than_the_last_columns_is_pointed_out(files):
    assert "--target species" in files.read(CLEAN.replace("colour", "species")).notes[0]


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("n", range(1, 25), "row numbers"),
        ("n", SHUFFLED, "row numbers"),
        ("obs", np.sort(SHUFFLED) ** 2, "row numbers"),
        ("patient_id", SHUFFLED * 991, "ids"),
        ("id", ["", 5, *SHUFFLED[2:]], "ids"),
        ("who", [f"case {i}" for i in range(24)], "row names"),
        ("who", [f"case {min(i, 22)}" for i in range(24)], "free text or ids"),
        ("kindID", [7, 9] * 12, "an id that repeats the class"),
    ],
)
def test_ids_are_left_out_unless_kept(files, clean, name, values, why):
    reading = files.read(with_column(name, values))
    assert_same_table(reading, clean)
    assert reading.left_out == {name: why} and f"--keep {name}" in reading.notes[0]
    assert files.read(with_column(name, values), keep=[name]).table.n_features == 4


@pytest.mark.parametrize("index", [[np.arange(24) % 12], [np.arange(24) // 4, np.arange(24) % 4]])
def test_an_index_is_left_out_even_if_it_repeats(files, clean, index):
    assert_same_table(files.read(pd.DataFrame(ROWS, index, HEADER).to_csv()), clean)


def test_a_few_distinct_ages_are_no_row_numbers(files):
    ages = SHUFFLED[SHUFFLED < 12] + 20
    content = joined([["age", "kind"], *([str(age), "ab"[age % 2]] for age in ages)])
    assert_array_equal(files.read(content).table.X[:, 0], ages)


@pytest.mark.parametrize("n_rows", [4100, 100_000])
def test_free_text_in_a_long_file_is_left_out(files, n_rows):
    content = joined([["who", *HEADER], *([f"n{i}", *ROWS[i % 24]] for i in range(n_rows))])
    reading = files.read(content + "Total,,,,\n")
    assert (reading.left_out, reading.table.n_rows) == ({"who": "free text or ids"}, n_rows)


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (["x", "y"] * 12, "repeats the class"),
        (SHUFFLED * 7, "may be an id"),
        (SHUFFLED * 991 + 5000, "may be an id"),
        (["Wet", "wet", "dry"] * 8, "'Wet', 'wet'"),
        (["2", "more", "4", "more"] * 6, "mixes numbers and words"),
    ],
)
def test_a_doubtful_column_is_used_and_pointed_out(files, values, note):
    reading = files.read(with_column("extra", values))
    assert reading.table.n_features == 4 and note in reading.notes[0]


@pytest.mark.parametrize(
    "values",
    [
        [f"{i}.5 mm" for i in range(24)],
        [f"${i * 3}" for i in range(24)],
        [f"{i}.5" if i % 3 == 0 else "unknown" for i in range(24)],
        ["1", "0"] * 11 + ["1", "yes"],
    ],
)
def test_spoilt_numbers_never_pass_for_levels(files, values):
    assert "column 'extra' is numeric but holds" in files.refusal(with_column("extra", values))


def test_dates_are_points_in_time(files):
    dates = [f"1970-01-{day:02}" for day in range(1, 25)]
    assert_array_equal(files.read(with_column("day", dates)).table.X[:, 0], np.arange(24) * 86400)
    assert "line 25" in files.refusal(with_column("day", [*dates[1:], "1970-13-01"]))


def test_columns_go_by_name_position_or_loose_name(files):
    table = files.read(CLEAN, target="COLOUR", drop=[1]).table
    assert [column.name for column in table.schema.columns] == ["mass", "kind"]
    assert "Did you mean 'colour'?" in files.refusal(CLEAN, target="color")
    assert "from 1 to 4" in files.refusal(CLEAN, drop=[0])
    assert files.read(CLEAN, drop=["kind"]).table.schema.target == "colour"
    assert "no column to learn from" in files.refusal(CLEAN, drop=[1, 2, 3])


def test_ordinal_levels_run_by_value_or_as_given(files):
    table = files.read(CLEAN, ordinal=["mass", "colour=red:sky blue:grey:black"]).table
    assert table.schema.columns[1].levels == tuple(map(str, range(17)))
    assert_array_equal(table.X[:3, 2], [0, 1, 2])
    assert "order is unknown" in files.refusal(CLEAN, ordinal=["colour"])
    assert "line 3" in files.refusal(CLEAN, ordinal=["colour=red:grey"])


def test_missing_marks_match_by_value_and_may_name_a_column(files):
    content = with_cell(0, 0, "-99.0").replace(",13,", ",-99,")
    assert np.isnan(files.read(content, missing=["-99"]).table.X[[0, 1], [0, 1]]).all()
    for column in ("length", "Length", "1"):
        X = files.read(content, missing=[f"{column}=-99"]).table.X
        assert np.isnan(X[0, 0]) and X[1, 1] == -99
    assert "Did you mean 'length'?" in files.refusal(content, missing=["lenght=-99"])


def test_complete_rows_keeps_rows_and_groups_in_step(files):
    content = with_column("subject", [f"{9 - i // 4:02}" for i in range(24)])
    reading = files.read(content, groups="subject", complete_rows=True)
    assert (reading.incomplete_rows, reading.table.n_features) == (1, 3)
    assert_array_equal(reading.rows, np.delete(np.arange(1, 25), 4))
    assert_array_equal(reading.table.groups, (reading.rows - 1) // 4)
    assert "line 6" in files.refusal(CLEAN, groups="mass")


def test_codes_as_numbers_keeps_numbers_and_counts_words(files, clean):
    table = files.read(CLEAN, nominal=["length"], codes_as_numbers=True).table
    assert_array_equal(table.X, clean.table.X)
    assert {(column.kind, column.levels) for column in table.schema.columns} == {("continuous", ())}


def test_priors_follow_the_classes(files):
    for priors, shares in (["b=3", "a=1"], [0.25, 0.75]), ([0.2, 0.8], [0.2, 0.8]), ("equal", 0.5):
        assert_allclose(files.read(CLEAN, priors=priors).table.priors, shares)
    for priors in ["a=1"], ["a=1", "c=1"], ["a=0", "b=1"], ["a=x", "b=1"], [1, 2, 3]:
        assert "--priors" in files.refusal(CLEAN, priors=priors)


@pytest.mark.parametrize(
    "bad", [{"encoding": "rot13"}, {"separator": "::"}, {"header": "maybe"}, {"skip": -1}]
)
def test_bad_options_are_refused(bad):
    with pytest.raises(InputError, match=f"--{next(iter(bad))}"):
        ReadOptions(**bad)


def test_the_bundled_set_is_scikit_learns():
    from sklearn.datasets import load_breast_cancer

    reading = read_table(None, ReadOptions())
    assert_allclose(reading.table.X, load_breast_cancer().data, rtol=1e-15)
    assert json.loads(json.dumps(describe(reading)))["classes"] == {"benign": 357, "malignant": 212}
    assert "bundled" in reading.notes[0]


def test_published_files_read_as_expected(data_dir):
    folder = data_dir / "as-published"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        # Nothing tells a repeated sample number from a measurement.
        drop = [1] if name == "breast-cancer-wisconsin.data" else []
        options = ReadOptions(target=expected["class_column"]["position"] + 1, drop=drop)
        found = describe(read_table(folder / name, options))
        assert found["classes"] == expected["class_counts"], name
        assert len(found["left_out"]) == len(expected["id_columns"]), name
        for key in ("rows", "features", "missing_cells"):
            assert found[key] == expected[key], name
