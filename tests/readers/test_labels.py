from dataclasses import replace
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pytest

from pulsegate import PulsegateError, PulsegateWarning, Signal, predict, read
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.labels import Span
from pulsegate.synthetic import synthetic_recording
from support.cli import parse_rows, run_cli
from support.e4 import write_e4

# It starts at 2023-11-14 22:13:20 UTC, which is 23:13:20 in Berlin, and has a button press every 360 s.
RECORDING = synthetic_recording(3000)[0]
SPANS = [Span(10.5, 360, "neutral"), Span(2520, 2900, "stress")]


def read_text(tmp_path, text, timezone=None, recording=RECORDING):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return read_labels(tmp_path / "labels.csv", recording, timezone)


def format_sheet(*times):
    return "start,end,label\n{},{},neutral\n{},{},stress\n".format(*times)


@pytest.mark.parametrize(
    "text",
    [
        "start_s,end_s,label\n10.5,360,neutral\n2520,2900,stress\n",
        "\ufeffStart_S;END_S;Label\r\n10,5;360;Neutral \r\n;;\r\n2.520,0;2900;STRESS",
        'Study 1: labels\n\nlabel\tnote\tEnd (s)\tStart (s)\nstress\t\t2900\t2520\nneutral\t"two\nlines"\t360\t10.5\n',
        format_sheet(1700000010.5, 1700000360, 1700002520000, 1700002900000),
        format_sheet("2023-11-14T22:13:30.5Z", "2023-11-14 23:19:20+01:00", "2023-11-14 22:55:20 UTC", 2900),
        format_sheet(10.5, "tag:1", "Tag: 7", 2900),
    ],
)
def test_labels_as_they_were_saved(tmp_path, text):
    assert read_text(tmp_path, text) == SPANS


@pytest.mark.parametrize(
    "text",
    [
        format_sheet("23:13:30.5", "23:19:20", "11:55:20 PM", "00:01:40"),
        format_sheet("14.11.2023 23:13:30.5", "14/11/2023 23:19:20", "2023-11-14 23:55:20", "2023-11-15 0:01:40"),
    ],
)
def test_local_times_need_their_zone(tmp_path, text):
    assert read_text(tmp_path, text, "Europe/Berlin") == SPANS
    with pytest.raises(PulsegateError, match=r"line 2: .*--timezone"):
        read_text(tmp_path, text)
    with pytest.raises(PulsegateError, match="outside"):
        read_text(tmp_path, text, "UTC")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("start,end,label\n", "no data rows"),
        ("start_min,end_min,label\n1,2,a\n", "no column 'start'"),
        (format_sheet(0, 400, 360, 900), "'neutral' .* overlaps 'stress'"),
        (format_sheet(0, 360, 2900, 4000), "outside synthetic, which lasts 3000 s"),
        (format_sheet(0, 360, 900, 800), "line 3: the end, 800, is not after the start"),
        (format_sheet(0, 360, "", 800), "line 3: the start cell is empty"),
        (format_sheet(0, 360, "n/a", 800), "line 3: 'n/a' is not a time"),
        (format_sheet(0, "tag:9", 900, 990), "there is no tag:9"),
        (format_sheet(0, 360, 900, '"2,900"'), "may be decimal or group thousands"),
        ("start;end;label\n0;2.900;a\n", "may be decimal or group thousands"),
        ("start,end,label\n10,5,360,a\n", "line 2 has 4 cells"),
        ('start,end,label\n0,10,"a\n20,30,b\n', "quot"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(PulsegateError, match=f"labels.csv: .*{cause}"):
        read_text(tmp_path, text)


def test_a_date_needs_a_recording_with_a_start(tmp_path):
    with pytest.raises(PulsegateError, match="the start of synthetic is unknown"):
        read_text(tmp_path, format_sheet(0, 1, 2, 1700000360), recording=replace(RECORDING, start_unix_s=None))


def start_at(text):
    return replace(RECORDING, start_unix_s=datetime.fromisoformat(text).timestamp())


WHOLE_SECOND_SPANS = [Span(0, 360, "neutral"), Span(2520, 2900, "stress")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("times", "timezone"),
    [
        (("00:00:00", "00:06:00", "00:42:00", "00:48:20"), None),
        (("0:00:00", "0:06:00", "0:42:00", "0:48:20"), "Europe/Berlin"),
        (("0:00", "6:00", "42:00", "48:20"), None),
        (("00:00.0", "06:00.0", "42:00.0", "48:20.0"), None),
        ((0, 0.004166667, 0.029166667, 0.033564815), None),
        ((0.967592593, 0.971759259, 0.996759259, 0.001157407), "Europe/Berlin"),
        ((45244.967593, 45244.971759, 45244.996759, 45245.001157), "Europe/Berlin"),
    ],
)
def test_elapsed_times_and_a_spreadsheets_days(tmp_path, times, timezone):
    assert read_text(tmp_path, format_sheet(*times), timezone) == WHOLE_SECOND_SPANS


def test_elapsed_times_that_could_be_times_of_day_draw_a_warning_without_a_zone(tmp_path):
    with pytest.warns(PulsegateWarning, match="read as time since its start"):
        assert read_text(tmp_path, format_sheet("00:00:10.5", "00:06:00", "00:42:00", "00:48:20")) == SPANS


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ((0, 6, 42, 48), "look like minutes"),
        ((0, 0.1, 0.7, 0.8), "look like minutes, hours"),
        ((0.967592593, 0.971759259, 0.996759259, 0.001157407), "0.967592593 names no zone; give --timezone"),
        (("14:00", "14:45", "15:00", "15:50"), "names no zone"),
        (("0:00", "0:10", "0:15", "0:45"), "as elapsed hours and minutes and as elapsed minutes and seconds"),
        (("0:00:00", "0:06:00", "0:42:00", "1:42:00"), "'stress' .* lies outside"),
    ],
)
def test_times_in_an_unclear_unit_are_rejected(tmp_path, times, cause):
    with pytest.raises(PulsegateError, match=cause):
        read_text(tmp_path, format_sheet(*times))


def test_times_that_fit_as_elapsed_and_as_times_of_day_are_rejected(tmp_path):
    text = format_sheet("00:10:00", "00:20:00", "00:20:00", "00:30:00")
    with pytest.raises(PulsegateError, match="as times of day and as elapsed"):
        read_text(tmp_path, text, "UTC", start_at("2023-11-15T00:05Z"))


@pytest.mark.parametrize(
    ("start", "times"),
    [
        ("2024-10-27T02:30+02:00", ("02:30:00", "02:36:00", "02:12:00", "02:18:20")),
        ("2024-10-27T02:57+02:00", ("2024-10-27 02:57", "2024-10-27 02:03", "02:39:00", "02:45:20")),
        ("2024-10-28T02:10+01:00", ("02:10:00", "02:16:00", "02:52:00", "02:58:20")),
        ("2024-03-31T01:57+01:00", ("01:57:00", "03:03:00", "2024-03-31 03:39", "03:45:20")),
        ("2024-04-01T02:10+02:00", ("02:10:00", "02:16:00", "02:52:00", "02:58:20")),
    ],
)
def test_local_times_around_both_daylight_saving_changes(tmp_path, start, times):
    assert read_text(tmp_path, format_sheet(*times), "Europe/Berlin", start_at(start)) == WHOLE_SECOND_SPANS


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("2024-10-27T01:50+02:00", "2024-10-27 02:30", "more than once .* the UTC offset"),
        ("2024-03-31T01:50+01:00", "2024-03-31 02:30", "clocks of Europe/Berlin skip"),
    ],
)
def test_a_local_time_that_occurs_twice_or_never_is_rejected(tmp_path, start, end, cause):
    recording = replace(start_at(start), signals={"eda": Signal(np.ones(8000), 1)})
    with pytest.raises(PulsegateError, match=cause):
        read_text(tmp_path, format_sheet(0, 60, 60, end), "Europe/Berlin", recording)


@pytest.mark.parametrize(
    ("case", "timezone"),
    [("labels_day_after_dst", "Europe/Berlin"), ("labels_elapsed_time", None), ("labels_excel_day_fractions", "UTC")],
)
def test_each_case_has_the_labels_of_its_control(cases_directory, case, timezone):
    actual, expected = (
        read_labels(directory / "labels.csv", read(directory), timezone)
        for directory in (cases_directory / case / "wearer_a", cases_directory / "control_labels" / "wearer_a")
    )
    assert actual == expected


def write_workbook(path, **worksheets):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the study"])
    for title, rows in worksheets.items():
        worksheet = workbook.create_sheet(title)
        for row in rows:
            worksheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "cells",
    [
        (10.5, 360, 2520, "2900"),
        (time(23, 13, 30, 500_000), time(23, 19, 20), time(23, 55, 20), time(0, 1, 40)),
        (datetime(2023, 11, 14, 23, 13, 30, 500_000), "tag:1", 2520, datetime(2023, 11, 15, 0, 1, 40)),
        tuple(timedelta(seconds=seconds) for seconds in (10.5, 360, 2520, 2900)),
    ],
)
def test_a_workbook_with_time_date_and_duration_cells(tmp_path, cells):
    rows = [["Study 1"], [], ["Start", "End", "Label", "Note"], [*cells[:2], "Neutral", "a, b"], [*cells[2:], "stress"]]
    assert read_labels(write_workbook(tmp_path / "labels.xlsx", labels=rows), RECORDING, "Europe/Berlin") == SPANS


def test_a_studys_workbook_serves_summarize_and_predict(tmp_path):
    write_e4(RECORDING.slice(0, 120), tmp_path / "7.zip")
    path = write_workbook(tmp_path / "labels.xlsx", s=[["participant", "start", "end", "label"], [7, 30, 90, "calm"]])
    for dataset in (tmp_path, path):
        (row,) = parse_rows(run_cli("summarize", dataset))
        assert (row["wearer"], row["task"], row["windows"]) == ("7", "calm", "3")
    assert predict(tmp_path / "7.zip", rest="calm") == predict(tmp_path / "7.zip", rest=(30, 90))


def test_a_fault_in_a_workbook_is_named(tmp_path):
    path, rows = tmp_path / "labels.xlsx", [["start", "end", "label"], [0, 60, "a"], [60, None, "b"]]
    for worksheets, cause in [
        ({}, "no column 'start'"),
        ({"ann": rows, "ben": rows}, "expected one worksheet of labels, found 2: ann, ben"),
        ({"ann": rows}, "line 3: the end cell is empty"),
    ]:
        with pytest.raises(PulsegateError, match=f"labels.xlsx: .*{cause}"):
            read_labels(write_workbook(path, **worksheets), RECORDING)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(PulsegateError, match=r"labels\.xlsx: .*zip"):
        read_labels(path, RECORDING)
