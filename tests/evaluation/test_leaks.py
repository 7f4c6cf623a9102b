"""Copies, namesakes and directories of days cannot put a tested person into training."""

import shutil
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, Signal
from pulsegate.readers.study.subject_directories import infer_subjects
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets.study import open_study
from pulsegate_model.evaluation.splits import make_split
from support.cli import run_cli
from support.e4 import write_e4
from support.studies import run_json, write_labels, write_study

QUICK = ("--recipe", "decision-fusion:logistic", "--signals", "bvp,eda")


def write_altered_copy(directory, seed):
    """The recording of subject P<seed> of `study_dir`: trimmed, with the BVP inverted, scaled and rounded."""
    recording = synthetic_recording(seed=seed)[0].slice(3.3, 1079)
    signals = {name: Signal(signal.values, signal.rate_hz) for name, signal in recording.signals.items()}
    signals["bvp"] = Signal(np.round(-0.5 * signals["bvp"].values), 64)
    write_e4(replace(recording, signals=signals), directory / "e4.zip")
    write_labels(directory, [(0, 360, "neutral"), (360, 720, "stress")])


def list_folds(study, spec, tested=None):
    """The tested and the trained subjects of each fold."""
    windows = study.windows
    folds = make_split(spec, study, windows.study == (tested or windows.study), 0).folds
    return [(set(windows.subject[fold.test]), set(windows.subject[fold.train])) for fold in folds]


@pytest.mark.slow
def test_copies_in_a_second_data_set_change_no_score(study_dir, tmp_path):
    for seed in (1, 2):
        write_altered_copy(tmp_path / "copies" / f"Q{seed}", seed)
    arguments = ("evaluate", study_dir, *QUICK, "--split", "wearer:2")
    expected, actual = run_json(*arguments), run_json(*arguments, "--also-train", tmp_path / "copies")
    assert actual["results"] == expected["results"]
    assert len(actual["skipped"]) == 2
    stderr = run_cli(*arguments, "--also-train", tmp_path / "copies", "--jobs", 1).stderr
    assert f"(copies/Q2) is a duplicate: it shares samples with {study_dir / 'P2'} (lab/P2)" in stderr
    assert "Subjects of lab (4): P1, P2, P3, P4\nSubjects of copies (2): Q1, Q2\n" in stderr


def test_a_copy_is_left_out_and_its_subjects_other_recordings_stay_out_of_the_originals_fold(own_copy):
    shutil.move(own_copy / "P4", own_copy / "Q" / "monday")
    write_altered_copy(own_copy / "Q" / "friday", seed=1)
    with pytest.warns(PulsegateWarning, match=r"friday \(lab/Q\) is a duplicate"):
        study = open_study([own_copy])
    assert [PurePath(labeled.recording.name).name for labeled in study.recordings] == ["P1", "P2", "P3", "monday"]
    assert list_folds(study, "wearer")[0] == ({"lab/P1", "lab/Q"}, {"lab/P2", "lab/P3"})


def test_namesakes_stay_out_of_each_others_folds(study_dir, tmp_path):
    other = write_study(tmp_path / "lab", 2, seconds=400, first_seed=10)
    (other / "P2").rename(other / "p02")
    with pytest.warns(PulsegateWarning, match=r"2 subjects have the name of another, such as lab/P1 and lab \(2\)/P1"):
        study = open_study([study_dir, other])
    assert list_folds(study, "wearer", "lab")[1] == ({"lab/P2"}, {"lab/P1", "lab/P3", "lab/P4", "lab (2)/P1"})
    assert list_folds(study, "wearer:2")[0][0] == {"lab/P1", "lab/P3", "lab (2)/P1"}
    assert list_folds(study, "study", "lab (2)") == [({"lab (2)/P1", "lab (2)/p02"}, {"lab/P3", "lab/P4"})]
    with pytest.raises(PulsegateError, match=r"nothing to train on.*rename"):
        list_folds(study, "study", "lab")


@pytest.mark.parametrize(
    "template",
    [
        "{subject}/day{visit}",
        "day{visit}/{subject}",
        "Visit {visit}/{subject}/e4",
        "ses-0{visit}/{subject}",
        "2024-03-0{visit}/{subject}",
        "0{visit}.03.2024/{subject}",
        "{visit} March/{subject}",
        "{weekday}/{subject}",
        "{order}/{subject}",
        "T{visit}/{subject}",
        "week{visit}/{weekday}/{subject}",
        "{subject}_session{visit}",
        "2024030{visit}-{subject}",
    ],
)
def test_a_day_is_never_taken_for_a_subject(template):
    expected = {
        PurePath(template.format(subject=subject, visit=visit, weekday=weekday, order=order)): subject
        for subject in ("ann", "June", "S03")
        for visit, weekday, order in ((1, "Monday", "pre"), (2, "tue", "post"))
    }
    assert infer_subjects(expected) == expected


def test_codes_of_subjects_below_any_other_names_are_the_subjects():
    expected = {PurePath(group, subject): subject for group in ("calm", "tsst") for subject in ("P01", "P02")}
    assert infer_subjects(expected) == expected


@pytest.mark.parametrize("names", ["T1 T2 T3", "d1/rest d1/task d2/rest d2/task d3/rest", "101 102", "sub-01/ses-1"])
def test_codes_of_subjects_are_not_taken_for_days(names):
    directories = list(map(PurePath, names.split()))
    assert infer_subjects(directories) == {directory: directory.parts[0] for directory in directories}


@pytest.mark.parametrize("names", ["day1 day2", "rec_day1 rec_day2", "day1_calm/ann day2_stress/ann", "day1/ann day2"])
def test_an_unclear_layout_is_rejected_with_the_remedy(names):
    with pytest.raises(PulsegateError, match=r"looks like a day or a visit.*add a subject column"):
        infer_subjects(list(map(PurePath, names.split())))


@pytest.mark.slow
def test_a_study_arranged_by_day_is_read_by_subject_and_says_so(own_copy):
    for name, path in {"P1": "day1/ann", "P2": "day1/ben", "P3": "day2/ann", "P4": "day2/ben"}.items():
        shutil.move(own_copy / name, own_copy / path)
    result = run_cli("summarize", own_copy, "--step", 300)
    assert "Subjects of lab (2): ann (2 recordings), ben (2 recordings)\n" in result.stderr
    assert [line.split(",")[0] for line in result.stdout.splitlines()[1:]] == ["ann"] * 3 + ["ben"] * 3
