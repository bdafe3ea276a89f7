import bz2
import gzip
import io
import lzma
import os
import threading
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from parens.data.errors import InputError
from parens.data.reading.formats import source
from parens.data.reading.formats.bulk import _running_parity
from tests.files import CLEAN, HEADER, ROWS, assert_same_table, joined, with_cell

pytestmark = pytest.mark.usefixtures("either_parser")

TABLE = [HEADER, *ROWS]
BODY = joined(ROWS)


def each_cell(change):
    return [[change(cell) for cell in row] for row in TABLE]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


SAME = {
    "semicolons": joined(TABLE, ";"),
    "tabs": joined(TABLE, "\t"),
    "bars": joined(TABLE, "|"),
    "spaces": joined(each_cell(lambda cell: f'"{cell}"' if " " in cell else cell or "?"), "  "),
    "decimal commas": joined(TABLE, ";").replace(".", ","),
    "quoted decimal commas": joined(each_cell('"{}"'.format)).replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": joined(TABLE, end="\r\n"),
    "cr": joined(TABLE, end="\r"),
    "cr crlf": joined(TABLE, end="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "quotes": joined(each_cell('"{}"'.format)),
    "single quotes": joined(each_cell("'{}'".format)),
    "spaces before quotes": joined(each_cell('"{}"'.format), ", "),
    "one space before a quote": with_cell(9, 2, ' "red"'),
    "stray spaces": joined(each_cell(" {} ".format)),
    "blank lines": "\n" + CLEAN.replace("a\n", "a\n\n  \n"),
    "rows of separators": CLEAN.replace("a\n", "a\n,,,\n"),
    "trailing separators": joined(TABLE, end=",\n"),
    "trailing separators below the header": joined([HEADER]) + joined(ROWS, end=",\n"),
    "trailing separator in the header": joined([HEADER], end=",\n") + BODY,
    "empty first column": joined([["", *row] for row in TABLE]),
    "title": "Shells, second survey\n\n" + CLEAN,
    "title with a stray quote": 'The 5" shells\n' + CLEAN,
    "padded title": "Shells,,,\nRows,24,,\n,,,\n" + CLEAN,
    "comments": "# made by hand, on a Monday, in May, twice\n" + CLEAN,
    "separator hint": "sep=;\n" + joined(TABLE, ";"),
    "units": joined([HEADER, ["mm", "g", "", ""], *ROWS]),
    "totals": CLEAN + "Total,190,,\n",
    "repeated header": joined([*TABLE[:9], HEADER, *TABLE[9:]]),
    "R row names": joined([HEADER, *([str(i + 1), *row] for i, row in enumerate(ROWS))]),
    "pandas index": joined([["", *HEADER], *([str(i), *row] for i, row in enumerate(ROWS))]),
    **{
        f"gap {mark}": with_cell(4, 1, mark)
        for mark in ("?", "NA", "n/a", "NaN", ".", " ? ", "#NULL!")
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
}


def test_clean_file_is_read_cell_for_cell(clean):
    table = clean.table
    assert_array_equal(table.X[3:6], [[11.25, 5, 1], [7.25, np.nan, 2], [3.25, 14, 0]])
    assert table.schema.columns[2].levels == ("grey", "red", "sky blue")
    assert (table.schema.classes, table.schema.target) == (("a", "b"), "kind")
    assert_array_equal(table.y, np.arange(24) % 2)
    assert clean.notes == ()


@pytest.mark.parametrize("variant", SAME)
def test_the_way_of_saving_changes_nothing(files, clean, variant):
    assert_same_table(files.read(SAME[variant]), clean)


@pytest.mark.parametrize("above", ["", "Shells\n", "# a, b\n", "Shells,,,\n"])
def test_a_file_needs_no_header(files, clean, above):
    assert_same_table(files.read(above + BODY), clean, names=False)


@pytest.mark.parametrize(
    ("content", "hint", "options"),
    [
        (CLEAN.replace("length", "länge").encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        (joined(TABLE, ":").replace("sky ", "sky_"), "--separator", {"separator": ":"}),
        (with_cell(4, 1, "lost"), "--missing lost", {"missing": ["lost"]}),
        (with_cell(4, 1, "-inf"), "--missing=-inf", {"missing": ["-inf"]}),
        ("1,2,x,y\n" + BODY, "--header", {"header": "yes"}),
        ("one,two,three,four\n" + CLEAN, "line 2", {"skip": 1}),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_option_that_settles_it(files, clean, content, hint, options):
    assert hint in files.refusal(content)
    assert_array_equal(files.read(content, **options).table.X, clean.table.X)


def test_grouped_digits_are_never_guessed(files):
    content = joined([["x", "y"], *([f"{i + 1},{i * 37:03}", "ab"[i % 2]] for i in range(6))], ";")
    assert "--decimal , or --thousands ," in files.refusal(content)
    assert files.read(content, thousands=",").table.X[1, 0] == 2037
    assert files.read(content, decimal=",").table.X[1, 0] == 2.037
    assert "'1,5'" in files.refusal(content + "1,5;a\n", thousands=",")


@pytest.mark.parametrize("has_header", [True, False])
def test_a_table_of_words_finds_its_header(files, has_header):
    rows = [[row[2], "ny"[i % 5 > 1], row[3]] for i, row in enumerate(ROWS)]
    reading = files.read(joined([["colour", "wet", "kind"]] * has_header + rows))
    assert (reading.table.n_rows, reading.table.schema.has_header) == (24, has_header)


@pytest.mark.parametrize("header", ["0,1,2", "400,410,class"])
def test_a_short_header_may_be_numbers(files, header):
    body = joined([row[0], row[1], str(i % 2)] for i, row in enumerate(ROWS))
    assert files.read(f"{header}\n{body}").table.n_rows == 24


@pytest.mark.parametrize(
    "content",
    [
        joined([["lost", "red"], *([row[0], row[2]] for row in ROWS)]),
        joined([["colour", "a"], *(row[2:] for row in ROWS)]),
        joined([["400", "410", "500", "sort"], *([*row[:2], "1", row[3]] for row in ROWS)]),
    ],
    ids=range(3),
)
def test_a_doubtful_first_row_is_never_guessed(files, content):
    assert "--header yes or --header no" in files.refusal(content)


@pytest.mark.parametrize("header", ["0,1,2,3,4", "1,2,3,4,5", "2001,2002,2003,2004,region"])
def test_positions_and_years_may_name_whole_numbers(files, header):
    body = joined([str(i % n) for n in (3, 5, 7, 4, 2)] for i in range(24))
    assert files.read(f"{header}\n{body}").table.n_rows == files.read(body).table.n_rows == 24


def test_a_byte_order_mark_is_dropped_under_any_name_of_utf_8(files, clean):
    assert_same_table(files.read(SAME["byte-order mark"], encoding="UTF8"), clean)


def test_spaces_and_tabs_may_share_a_line(files):
    content = "".join(f"{i % 7}.5   {i % 3}\t{i % 2} \n" for i in range(24)) + "\n"
    assert_array_equal(files.read(content).table.X[4], [4.5, 1])


def test_a_wide_table_keeps_gaps_that_its_first_rows_lack(files):
    X = np.random.default_rng(0).normal(size=(60, 1001)).round(4)
    rows = [[*map(str, row), "ab"[i % 2]] for i, row in enumerate(X)]
    rows[0][3], rows[59][4], X[0, 3], X[59, 4] = "NA", "?", np.nan, np.nan
    assert_array_equal(files.read(joined(rows)).table.X, X)


def test_a_column_may_begin_with_gaps_or_group_digits_as_python_does(files):
    rows = [["" if i < 600 else f"{i % 7}.5", f"1_{i % 3}", "ab"[i % 2]] for i in range(620)]
    table = files.read(joined([["late", "band", "kind"], *rows]), nominal=["band"]).table
    assert_array_equal(table.X[599:602, 0], [np.nan, 5.5, 6.5])
    assert "holds '1_0'" in files.refusal(with_cell(4, 1, "1_0"))


def test_labels_stay_as_written_after_a_long_run_of_words(files):
    content = "x,grade,kind\n" + "1.5,top,a\n" * 100_000 + "2.5,01,01\n" * 170_000
    schema = files.read(content).table.schema
    assert schema.classes == ("01", "a") and schema.columns[1].levels == ("01", "top")


@pytest.mark.usefixtures("either_parser")
def test_numbers_before_the_first_word_stay_as_written(files):
    rows = "1.5,01,a\n2.5,None,b\n" * 40_000 + "3.5,TRUE,a\n3.5,01,b\n" * 100_000
    table = files.read("x,grade,kind\n" + rows).table
    assert table.schema.columns[1].levels == ("01", "None", "TRUE")


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("cell", ["Nan", "+nan", "\N{ARABIC-INDIC DIGIT ONE}"])
def test_what_only_python_takes_for_a_number_is_named(cell, files):
    rows = "".join(f"{row}.5,{'ab'[row % 2]}\n" for row in range(20))
    with pytest.raises(InputError, match="line 22: column 'x' is numeric but holds"):
        files.read(f"x,kind\n{rows}{cell},a\n")


def test_a_quote_may_not_stay_open_to_the_end(files):
    assert "line 26: a quote opens" in files.refusal(CLEAN + '1,2,red,"a\n\n1,2,red,b\n')


def test_names_are_not_shifted_off_a_measurement(files):
    assert "line 1:" in files.refusal(joined([HEADER[:3], *ROWS[:8]]))


def test_rows_may_start_like_comments(files):
    assert files.read(joined([f"#{row[2]}", row[0], row[3]] for row in ROWS)).table.n_rows == 24


def test_extra_tabs_may_line_columns_up(files):
    content = "1.5\t2\ta\n2.5\t\t3\tb\n3.5\t5\ta\n4.5\t1\tb\n"
    assert_array_equal(files.read(content).table.X[:, 1], [2, 3, 5, 1])


def test_quoted_cells_may_hold_separators_and_line_ends(files):
    content = CLEAN.replace("sky blue", '"sky,\n""blue"""')
    assert files.read(content).table.schema.columns[2].levels[2] == 'sky,\n"blue"'
    assert "line 34:" in files.refusal(content + "x,1,red,a\n")


@pytest.mark.parametrize("n_above", [0, 3, 700])
@pytest.mark.parametrize(
    "bad",
    [
        "1.5,2,a\n",
        "1.5,2,red,a,9\n",
        '1.5,"2,red",a\n',
        "1.5,2,a\n1.5,2,red,a,9\n",
        "1.5,2,red,a,9\n1.5,2,a\n",
        '1.5,2,"red,a\n',
        '1.5,2,"red,a\n1.5,2,"red,b\n',
        '1.5,2,red,"a\n',
        "1\x005,2,red,a\n",
        "1.5,two,red,a\n",
        "1.5,1e999,red,a\n",
        "1.5 mm,2,red,a\n",
        "1.5,True,red,a\n",
    ],
)
def test_a_bad_row_is_refused_by_its_line(files, bad, n_above):
    content = joined([HEADER, *(ROWS * 30)[:n_above]]) + bad + BODY
    assert f"data.csv, line {n_above + 2}:" in files.refusal(content)


def test_a_stray_word_is_named_with_its_line_and_column(files):
    message = files.refusal("Shells\n\n" + with_cell(6, 1, "lost").replace("a\n", "a\n\n"))
    assert message.startswith("data.csv, line 13: column 'mass' is numeric but holds 'lost'.")


def test_a_stray_word_far_down_a_large_file_is_found(files):
    assert "line 360002: column 'mass'" in files.refusal(CLEAN + BODY * 14999 + "1,x,red,a\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (joined([HEADER]), "no rows"),
        (CLEAN.replace("mass", "length"), "several columns named 'length'"),
        (CLEAN.replace("length,mass,", ""), "line 1"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        (b"\xd0\xcf\x11\xe0....", "xls format"),
        (b"<stata_dta>\xff", "Stata format"),
        (gzip.compress(CLEAN.encode())[:-20], "Cannot unpack"),
        (zipped(one=CLEAN, two=CLEAN), "'one', 'two'"),
    ],
    ids=range(10),
)
def test_what_is_no_table_is_refused(files, content, cause):
    assert cause in files.refusal(content)


def test_folders_and_absent_files_are_refused(files):
    assert "is a folder" in files.refusal(files.folder)
    assert "No such file" in files.refusal(files.folder / "absent.csv")


def test_a_pipe_reads_like_a_file(files, clean):
    pipe = files.folder / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_bytes, args=[SAME["gzip"]])
    writer.start()
    assert_same_table(files.read(pipe), clean)
    writer.join()


def test_a_small_archive_may_not_unpack_without_end(files, monkeypatch):
    monkeypatch.setattr(source, "FREE_BYTES", 10**6)
    assert "unpacks to more than" in files.refusal(gzip.compress(b"1,a\n2,b\n" * 10**6))


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1000])
def test_fast_parity_equals_the_plain_one(size):
    flags = np.random.default_rng(size).random(size) < 0.2
    assert_array_equal(_running_parity(flags), np.logical_xor.accumulate(flags))
