"""pandas, numpy.loadtxt and the csv module, which the board uses, give the same values and the same errors."""

import io
import math
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pulsegate import PulsegateError
from pulsegate.readers import table
from pulsegate.readers.table import Table

NUMBERS = st.one_of(
    st.builds("{:.{}f}".format, st.floats(-9e8, 9e8), st.integers(0, 25)),
    st.builds("{:+.{}E}".format, st.floats(1e-9, 1e20), st.integers(0, 18)),
    st.sampled_from(["5.", ".5", "-.25", " 7 ", '"8.5"', "1e5", "007", "", "NA", "nan", "-inf"]),
)
NOTES = st.sampled_from(["", "rest", '"a, b"', '"say ""1"""', "µS", "x" * 100])
ODD_CELLS = st.text('0123456789.-+,;:" eE\n\t−µ', max_size=22) | st.sampled_from(["0:00:60", "1:2:3", '5" disk'])


def read_columns(text, time_index=0):
    """The first two of three columns, or the error's message."""
    try:
        return Table(io.BytesIO(text.encode()), lambda cells: cells == ["t", "x", "note"]).read_columns(
            [0, 1], time_index
        )
    except PulsegateError as error:
        return str(error)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(NUMBERS, NOTES), min_size=1, max_size=20))
def test_loadtxt_reads_ordinary_cells_exactly(rows):
    text = "t,x,note\n" + "".join(f"0.5,{cell},{note}\n" for cell, note in rows)
    expected = [math.nan if cell in ("", "NA") else float(cell.strip('"')) for cell, _ in rows]
    with patch.object(Table, "_parse_rows", side_effect=AssertionError("loadtxt rejected the block")):
        np.testing.assert_array_equal(read_columns(text)[1], expected)


@pytest.mark.slow
@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.tuples(*[NUMBERS | ODD_CELLS] * 3), max_size=3), st.sampled_from(",;"), st.sampled_from([0, None]))
@example([("NA", "5.", "5.")], ",", 0)
def test_odd_cells_give_the_same_values_or_the_same_error(rows, delimiter, time_index):
    text = "".join(delimiter.join(row) + "\n" for row in [("t", "x", "note"), *rows])
    with patch.object(table, "_HAS_COMPILED_LOADTXT", False):
        expected = read_columns(text, time_index)
    np.testing.assert_equal(read_columns(text, time_index), expected)


@pytest.mark.slow
@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(NUMBERS, NUMBERS, NOTES) | st.lists(NUMBERS | NOTES | ODD_CELLS, max_size=4), max_size=3),
    st.sampled_from(",;"),
    st.sampled_from([0, None]),
)
def test_pandas_gives_the_same_values_or_the_same_error(rows, delimiter, time_index):
    text = "".join(delimiter.join(row) + "\n" for row in [("t", "x", "note"), ("0.5", "1.5", "a"), *rows])
    expected = read_columns(text, time_index)
    with patch.object(table, "_LONG_BLOCK_CHARACTERS", 1):
        actual = read_columns(text, time_index)
    if isinstance(expected, str):
        assert actual == expected
    else:  # pandas reads 17 digits, leading zeros included
        np.testing.assert_allclose(actual, expected, rtol=1e-15, atol=1e-16)


@pytest.mark.parametrize(
    "row",
    [
        "{index}.5,,rest",
        '"{index}.5","1.25","a, b"',
        "{index},5;1,25;",
        "2023-06-01 10:00:00.{index:03}+02:00,NA,",
        "2023-06-01T10:00:00.{index:03},1.5,",
        "10:00:00.{index:03},1.5,7",
    ],
)
def test_pandas_parses_the_usual_variants_of_a_long_file(row):
    text = ("t;x;note\n" if ";" in row else "t,x,note\n") + "".join(f"{row}\n".format(index=i) for i in range(200))
    expected = read_columns(text)
    with (
        patch.object(table, "_LONG_BLOCK_CHARACTERS", 1),
        patch.object(Table, "_load_text", side_effect=AssertionError("pandas rejected the block")),
    ):
        np.testing.assert_array_equal(read_columns(text), expected)


@pytest.mark.slow
def test_a_short_file_and_a_long_e4_export_do_not_import_pandas(tmp_path):
    (tmp_path / "e4").mkdir()
    (tmp_path / "e4/BVP.csv").write_text("1700000000\n64\n" + "-123.456789\n" * 400_000)
    (tmp_path / "short.csv").write_text("time,bvp\n" + "".join(f"{index / 64},1.5\n" for index in range(20_000)))
    code = (
        "import pulsegate, sys; pulsegate.read('e4'); pulsegate.read('short.csv'); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("cell", "message"), [("2023-06-01 10:00:60", "out of range"), ("10:01:00", "another format")])
def test_an_invalid_date_is_reported_with_its_line_even_after_empty_ones(cell, message):
    error = read_columns("t,x,note\n" + "2023-06-01 10:00:59,1,\n\n" * 50_000 + f"{cell},1,\n")
    assert error.startswith("line 100002: ")
    assert message in error
