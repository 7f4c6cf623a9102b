"""The figures in the report, and the file that holds it."""

import base64
import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pulsegate import Signal, predict
from pulsegate.report.comparison import ErrorRun, compare_with_labels, list_matching_states
from pulsegate.report.formatting import TimeFormatter, format_duration, format_percent, remove_directories
from pulsegate.report.page import Report
from pulsegate.report.traces import reduce_signal
from pulsegate.signals.labels import Span
from pulsegate.synthetic import synthetic_recording
from pulsegate.web.descriptions import describe_categories
from support.cli import run_cli
from support.e4 import write_e4
from support.live import COMMAND

EARLIER_REPORT = "<!doctype html><title>earlier · pulsegate report</title>"


def run_report(source, output, *options):
    return run_cli("report", source, "-o", output, *options)


def read_chart_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text())[1])


def test_errors_count_unknown_and_leave_out_the_rest_and_foreign_labels():
    states = ["stress", "calm", "unknown", "stress", "stress", "stress", "calm", "calm"]
    rows = [{"start_s": 30 * index, "end_s": 30 * index + 30, "state": state} for index, state in enumerate(states)]
    spans = [Span(0, 150, "calm"), Span(150, 180, "stress"), Span(180, 210, "walking")]
    comparison = compare_with_labels(rows, spans, ["calm", "stress"], rest=(0, 30))
    assert comparison.is_error == [False, False, True, True, True, False, False, False]
    assert (comparison.scored_count, comparison.error_count) == (5, 3)
    assert comparison.error_runs == [ErrorRun(90, 150, "calm", "stress", 2), ErrorRun(60, 90, "calm", "unknown", 1)]
    assert comparison.confusion["walking", "calm"] == 1


@pytest.mark.filterwarnings("ignore:.*trained on this recording")
@pytest.mark.slow
def test_a_real_report_holds_predicts_states_and_their_times(data_directory, tmp_path):
    source, output = data_directory / "wesad/S4/S4_E4_Data.zip", tmp_path / "s4.html"
    result = run_report(source, output, "--model", "siamese")
    html, data, states = (
        output.read_text(),
        read_chart_data(output),
        [row["state"] for row in predict(source, "siamese")],
    )
    indices = np.frombuffer(base64.b64decode(data["rows"]["states"]), "<u2")
    assert [data["states"][index]["name"] for index in indices] == states
    stress_time = re.search(r'data-name="stress">.*?<td>(.*?)</td>', html, re.DOTALL)[1]
    assert stress_time == format_duration(15 * Counter(states)["stress"])
    assert f">{sum(base64.b64decode(data['rows']['is_error']))} of " in html
    assert data["presses_s"]
    assert "trained on this recording" in html
    assert "trained on this recording" in result.stderr


def test_a_day_shrinks_and_keeps_its_spikes_and_gaps():
    values = np.zeros(86_400 * 64, dtype=np.float32)
    values[3600 * 64], values[7200 * 64 : 7800 * 64] = 9, np.nan
    reduced = reduce_signal(Signal(values, 64), max_sample_count=3000)
    assert len(reduced.values) <= 3000
    assert np.nanargmax(reduced.values) / reduced.rate_hz == pytest.approx(3600, abs=60)
    assert (np.nanmax(reduced.values), np.isnan(reduced.values[reduced.find_index(7500)])) == (9, True)
    assert reduce_signal(Signal(np.arange(8, 0, -1), 1), max_sample_count=4).values.tolist() == [8, 5, 4, 1]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("stress", ["Stress"]),
        ("non_stress", ["neutral", "not_neutral"]),
        ("not stress", ["neutral", "not_neutral"]),
        ("non-stress", ["neutral", "not_neutral"]),
        ("not_neutral", ["not_neutral"]),
        ("not walking", []),
        ("normal", []),
    ],
)
def test_a_negated_label_matches_every_other_class(label, expected):
    assert list_matching_states(label, ["neutral", "Stress", "not_neutral"]) == expected


@pytest.mark.slow
def test_the_headlines_of_stress_predict_count_non_stress(data_directory, tmp_path):
    source = data_directory / "stress-predict/S02/S02.zip"
    run_report(source, tmp_path / "a.html", "--model", "siamese")
    html = (tmp_path / "a.html").read_text()
    with pytest.warns(UserWarning) if "card warning" in html else contextlib.nullcontext():
        rows = predict(source, "siamese")
    stress_spans = [(622, 998), (1270, 1925), (2227, 2357)]
    is_stress = [any(start_s < row["end_s"] - 15 < end_s for start_s, end_s in stress_spans) for row in rows]
    agreement = np.mean(
        [
            row["state"] != "unknown" and (row["state"] == "stress") == label
            for row, label in zip(rows, is_stress, strict=True)
        ]
    )
    assert f"Agrees with labels</h2><b>{agreement:.0%}<" in html
    state, count = Counter(row["state"] for row in rows).most_common(1)[0]
    assert f'Commonest state</h2><b>{state}</b><p class="note">{count / len(rows):.0%} of windows' in html
    assert "labels from labels.csv" in html


def test_the_signal_headline_says_how_many_states_lack_a_signal():
    row = {"state": "stress", "quality": "ok", "p_stress": 1.0}
    rows = [
        row | {"start_s": 15 * index, "end_s": 15 * index + 30, "signals_used": signals}
        for index, signals in enumerate(["bvp+eda", "bvp", "bvp+eda", "bvp+eda"])
    ]
    html = Report(synthetic_recording(75)[0], rows, ["stress"], 15, "m").render_html()
    assert "of windows; 25% without some signal" in html


def test_a_percentage_is_0_or_100_only_if_it_is_exact():
    assert [format_percent(count, 1000) for count in (0, 4, 340, 996, 1000)] == ["0%", "<1%", "34%", ">99%", "100%"]


def test_times_are_local_across_a_change_of_offset_or_marked_as_elapsed():
    start_unix_s = datetime(2023, 10, 28, 21, 50, tzinfo=UTC).timestamp()
    times = TimeFormatter(start_unix_s, ZoneInfo("Europe/Berlin"))
    assert times.format_start() == "28 Oct 2023, 23:50:00 CEST"
    assert times.format_period(10_800, 12_000) == "29 Oct 02:50:00 CEST – 02:10:00 CET"
    assert [(zone["start_s"], zone["name"]) for zone in times.list_zones(86_400)] == [(-300, "CEST"), (11_400, "CET")]
    assert TimeFormatter(start_unix_s, ZoneInfo("Asia/Kathmandu")).format_start().endswith("03:35:00 UTC+05:45")
    assert TimeFormatter(None, None).format_period(60, 50_700) == "+0:01:00 – +14:05:00"
    assert format_duration(50_700) == "14\xa0h 5\xa0min"


def test_no_two_labels_or_classes_look_alike():
    classes = ["calm", "stress"]
    categories = describe_categories([*classes, *(f"task {index}" for index in range(60))], classes)
    assert len({(category["color"], category["pattern"]) for category in categories}) == 62
    assert describe_categories(["walking", "calm"], classes)[1] == categories[0]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/home/Ann Lee/s 1/export.zip: no BVP", "export.zip: no BVP"),
        ("/home/Ann Lee/s 1/export.zip/Ann Lee/day 1/EDA.csv: line 3", "EDA.csv: line 3"),
        (
            "/home/Ann Lee/s 1/labels.csv: 'a' lies outside /home/Ann Lee/s 1/export.zip, by 3 s",
            "labels.csv: 'a' lies outside export.zip, by 3 s",
        ),
        ("member ann/raw/EDA.csv (/srv/lab/x) is short", "member EDA.csv (x) is short"),
        ("3 µS/s in Europe/Berlin on 1/2/2020. See --unit", "3 µS/s in Europe/Berlin on 1/2/2020. See --unit"),
    ],
)
def test_directories_are_removed_from_messages(message, expected):
    assert remove_directories(message, ["/home/Ann Lee/s 1/export.zip"]) == expected


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_report_names_no_directory_and_survives_a_name_that_is_not_utf_8(tmp_path, monkeypatch, is_relative):
    directory = tmp_path / "Ann Lee" / "secret visit"
    directory.mkdir(parents=True)
    source = write_e4(synthetic_recording(90)[0], directory / os.fsdecode(b"caf\xe9.zip"))
    (directory / "labels.csv").write_text("start_s,end_s,label\n5000,6000,stress\n")
    monkeypatch.chdir(tmp_path)
    result = run_report(source.relative_to(tmp_path) if is_relative else source, "a.html", "--timezone", "Asia/Tokyo")
    html = (tmp_path / "a.html").read_text()
    assert "secret visit" in result.stderr
    assert re.search('class="card warning">.*labels.csv', html)
    assert '<h1>caf\ufffd.zip <span class="identity">15 Nov 2023, 07:13:20 JST</span></h1>' in html
    assert not re.search(f"Ann Lee|secret|{tmp_path.name}", html)


def test_labels_that_do_not_fit_are_left_out_unless_they_were_requested(tmp_path):
    source, output = write_e4(synthetic_recording(90)[0], tmp_path / "e4"), tmp_path / "a.html"
    (tmp_path / "labels.csv").write_text("start_s,end_s,label\n5000,6000,stress\n")
    assert "labels are left out" in run_report(source, output).stderr
    assert 'id="errors"' not in output.read_text()
    assert run_report(source, output, "--labels", tmp_path / "labels.csv").exit_code == 1


@pytest.mark.parametrize(("span", "rest"), [("20,200", [20, 200]), ("-10,200", [0, 200]), ("1000,1100", [1000, 1080])])
def test_the_rest_may_be_a_label_of_the_given_file(tmp_path, span, rest):
    (tmp_path / "mine.csv").write_text(f"start_s,end_s,label\n{span},sitting\n")
    run_report("demo", tmp_path / "a.html", "--labels", tmp_path / "mine.csv", "--rest", "sitting")
    assert read_chart_data(tmp_path / "a.html")["rest"] == rest


def test_a_report_never_replaces_a_recording(tmp_path):
    source = write_e4(synthetic_recording(60)[0], tmp_path / "e4.zip")
    before = source.read_bytes()
    assert ".html" in run_report(source, source).stderr
    assert source.read_bytes() == before


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(EARLIER_REPORT)
    return path


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_report_whole(earlier):
    result = subprocess.run(
        [*COMMAND, "report", "demo", "-o", earlier],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (1, f"Error: cannot write {earlier}: File too large\n")
    assert (earlier.read_text(), list(earlier.parent.iterdir())) == (EARLIER_REPORT, [earlier])


@pytest.mark.slow
def test_a_kill_while_writing_leaves_the_earlier_report_whole(earlier):
    kill_before_rename = f"import os; os.fsync = lambda file: os.kill(os.getpid(), 9); {COMMAND[-1]}"
    result = subprocess.run([sys.executable, "-c", kill_before_rename, "report", "demo", "-o", earlier])
    assert (result.returncode, earlier.read_text()) == (-signal.SIGKILL, EARLIER_REPORT)
