"""Tables as .xlsx."""

import openpyxl
import pandas as pd
import pytest

from pulsegate import PulsegateError
from pulsegate.synthetic import synthetic_recording
from pulsegate.writers import workbooks
from pulsegate.writers.table_files import open_table
from support.cli import get_cli_error, run_cli
from support.e4 import write_e4
from support.studies import write_labels


@pytest.fixture(autouse=True)
def write_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_e4(synthetic_recording(120)[0], tmp_path / "lab/ann/e4.zip")
    write_labels(tmp_path / "lab/ann", [(0, 120, "sit")])


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "007", "2024-03-01", "#N/A", "-x", "Zoë\n", "TRUE"]
    with open_table(tmp_path / "out.xlsx", ["=name", "value"]) as writer:
        writer.write({"=name": text, "value": 0.5} for text in [*texts, "a\x07\udcff"])
    rows = list(openpyxl.load_workbook("out.xlsx").active.rows)
    assert [name.value for name, _ in rows] == ["=name", *texts, "a\ufffd\ufffd"]
    assert {(name.data_type, value.data_type) for name, value in rows[1:]} == {("s", "n")}


@pytest.mark.parametrize(
    "command",
    ["predict lab/ann", "measure lab/ann", "measure --beats lab/ann", "measure --scrs lab/ann", "summarize lab"],
)
def test_a_workbook_has_the_csv_table_and_replaces_its_own_kind(command):
    for name in ("out.csv", "out.xlsx", "out.xlsx"):
        assert run_cli(*command.split(), "-o", name).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_excel("out.xlsx"), pd.read_csv("out.csv"), check_dtype=False, atol=1e-4)


def test_a_workbook_of_another_kind_or_one_that_the_user_saved_is_kept():
    run_cli("measure", "lab/ann", "-o", "out.xlsx")
    assert "is not a table of predictions" in get_cli_error("predict", "lab/ann", "-o", "out.xlsx")
    workbook = openpyxl.load_workbook("out.xlsx")
    workbook.properties.lastModifiedBy = "Ann"
    workbook.save("out.xlsx")
    assert "--overwrite" in get_cli_error("measure", "lab/ann", "-o", "out.xlsx")


def test_a_failed_recording_gives_a_partial_workbook(tmp_path):
    run_cli("measure", "lab/ann", "lab/ann", "-o", "out.xlsx")
    assert run_cli("measure", "lab/ann", "missing.zip", "-o", "out.xlsx").exit_code == 1
    assert (len(pd.read_excel("out.xlsx")), len(pd.read_excel("out.partial.xlsx"))) == (14, 7)


def test_too_many_rows_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "_MAX_ROW_COUNT", 3)
    with pytest.raises(PulsegateError, match="at most 3 rows"), open_table(tmp_path / "out.xlsx", ["a"]) as writer:
        writer.write([{"a": 1}] * 3)
    assert [path.name for path in tmp_path.iterdir()] == ["lab"]


def test_a_live_log_cannot_be_a_workbook():
    assert "use .csv" in get_cli_error("live", "lab/ann", "--no-page", "-o", "log.xlsx")
