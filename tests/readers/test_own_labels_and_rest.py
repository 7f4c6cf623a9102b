"""Each recording gets its own labels and its own rest, in every command."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from pulsegate import PulsegateError, Recording, Signal, predict, read
from pulsegate.readers.label_sheets import Trial, read_labels, resolve_rest
from pulsegate.readers.study.dataset import Session, Subject
from pulsegate.readers.study.rests import find_rest
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets import load_dataset
from pulsegate_model.datasets.study import open_study
from support.cli import get_cli_error, parse_rows, run_cli
from support.e4 import write_e4
from support.studies import write_labels

SHEET = "wearer,recording,start,end,label\nann,ann.zip,0,90,baseline\nben,ben.zip,60,180,baseline\ndan,lost.zip,x,,\n"


@pytest.fixture
def flat_study(tmp_path):
    for seed, name in enumerate(("ann", "ben", "cat")):
        write_e4(synthetic_recording(240, seed)[0], tmp_path / "study" / f"{name}.zip")
    (tmp_path / "study" / "labels.csv").write_text(SHEET)
    return tmp_path / "study"


@pytest.mark.parametrize("command", [("predict",), ("live", "--speed", "inf", "--no-page")])
def test_the_rest_comes_from_the_rows_that_name_the_recording(flat_study, command):
    def get_rows(rest):
        return parse_rows(run_cli(*command, flat_study / "ben.zip", "--rest", rest))

    assert get_rows("baseline") == get_rows("60:180") != get_rows("0:90")
    assert "no row names" in get_cli_error(*command, flat_study / "cat.zip", "--rest", "baseline")


def test_inspect_counts_the_recordings_own_labels(flat_study):
    results = [run_cli("inspect", flat_study / f"{name}.zip", "--json") for name in ("ann", "ben", "cat")]
    assert [json.loads(result.stdout)["labelled_windows"] for result in results] == [
        {"baseline": 5},
        {"baseline": 7},
        {},
    ]


def test_a_report_takes_its_rows_from_a_sheet_that_is_kept_elsewhere(flat_study, tmp_path):
    (tmp_path / "notes").mkdir()
    sheet = shutil.move(flat_study / "labels.csv", tmp_path / "notes" / "sheet.csv")
    assert [(span.start_s, span.end_s) for span in read_labels(sheet, read(flat_study / "ben.zip"))] == [(60, 180)]
    options = ("--labels", sheet, "-o", tmp_path / "report.html")
    assert run_cli("report", flat_study / "ben.zip", *options, "--rest", "baseline").exit_code == 0
    assert "no row names" in get_cli_error("report", flat_study / "cat.zip", *options)


@pytest.mark.parametrize(
    ("columns", "cells", "file", "argument"),
    [
        ("subject", "{}", "{}.zip", "{}.zip"),
        ("Participant ID", "{}", "{}/e4.zip", "{}"),
        ("participant", "{}", "{}/e4.zip", "{}/e4.zip"),
        ("recording", "{}/e4.zip", "{}/e4.zip", "{}"),
        ("wearer,file", "{},monday\\e4.zip", "{}/monday/e4.zip", "{}/monday/e4.zip"),
    ],
)
def test_each_way_of_naming_a_recording(tmp_path, columns, cells, file, argument):
    rests = {"ann": (0, 40), "ben": (10, 50)}
    rows = [f"{cells.format(name)},{start_s},{end_s},calm\n" for name, (start_s, end_s) in rests.items()]
    (tmp_path / "labels.csv").write_text(f"{columns},start,end,label\n{''.join(rows)}")
    for name, expected in rests.items():
        write_e4(synthetic_recording(60)[0], tmp_path / file.format(name))
        path = tmp_path / argument.format(name)
        assert resolve_rest("Calm", path, read(path)) == expected


def test_a_sheet_of_one_absent_subject_is_not_applied_to_the_others(flat_study):
    (flat_study / "labels.csv").write_text("subject,start,end,label\ndan,0,90,baseline\n")
    assert "no row names" in get_cli_error("predict", flat_study / "ben.zip", "--rest", "baseline")


def test_the_subject_column_wins_over_the_directory(flat_study, tmp_path):
    (flat_study / "labels.csv").write_text(SHEET.rpartition("dan")[0])
    shutil.move(flat_study, tmp_path / "site" / "lab1")
    write_e4(synthetic_recording(60)[0], tmp_path / "site" / "lab2" / "e4.zip")
    (tmp_path / "site" / "lab2" / "labels.csv").write_text("subject,start,end,label\neve,0,60,baseline\n")
    assert [subject.name for subject in load_dataset(tmp_path / "site").subjects] == ["ann", "ben", "eve"]


def test_each_visit_has_its_own_rest_in_training_and_in_a_summary(own_copy):
    for name, day in (("P1", "monday"), ("P2", "tuesday")):
        shutil.move(own_copy / name, own_copy / "days" / "ann" / day)
    tuesday = own_copy / "days" / "ann" / "tuesday"
    write_labels(tuesday, [(30, 330, "neutral"), (720, 1080, "tuesday's task")])
    recordings = open_study([own_copy / "days"], rest="neutral").recordings
    assert [(labeled.rest.recording is labeled.recording, labeled.rest.start_s) for labeled in recordings] == [
        (True, 0),
        (True, 30),
    ]
    actual = parse_rows(run_cli("summarize", own_copy / "days", "--rest", "neutral"))[-1]
    rows = [row for row in predict(tuesday, rest="neutral") if row["start_s"] >= 720]
    assert float(actual["p_neutral"]) == pytest.approx(np.mean([row["p_neutral"] for row in rows]), abs=1e-4)


@pytest.mark.parametrize(
    ("name_format", "starts_s"),
    [("ann/{}/{}.zip", (None,) * 4), ("{1}_{0}.zip", (0, 600, 86_400, 87_000)), ("ann_{}_{}.zip", (None,) * 4)],
)
def test_a_recording_without_a_rest_takes_that_of_its_visit(name_format, starts_s):
    names = [(day, label) for day in ("monday", "tuesday") for label in ("baseline", "task")]
    sessions = tuple(
        Session(
            Recording(name_format.format(*name), {"eda": Signal(np.ones(60), 1)}, start_s), (Trial(0, 60, name[1]),)
        )
        for name, start_s in zip(names, starts_s, strict=True)
    )
    rests = [find_rest(Subject("ann", sessions), session, ["baseline"], 300) for session in sessions]
    assert [rest.recording for rest in rests] == [sessions[index].recording for index in (0, 0, 2, 2)]


@pytest.mark.parametrize(
    ("rest_s", "intact_s", "error"), [(300, 30, "1 of 19"), (300, 75, "4 of 19"), (300, 90, None), (30, 30, None)]
)
def test_a_thin_rest_is_rejected_with_its_count(rest_s, intact_s, error):
    recording = synthetic_recording(330)[0]
    signals = {name: signal.slice(0, intact_s) for name, signal in recording.signals.items()}
    signals["eda"] = Signal(signals["eda"].get_segment(0, 330), 4)
    recording = replace(recording, signals=signals)
    if error:
        with pytest.raises(PulsegateError, match=rf"only {error} windows usable \(gap\); a baseline needs 5"):
            predict(recording, rest=(0, rest_s))
    else:
        assert predict(recording, rest=(0, rest_s))[0]["quality"] == "ok"
