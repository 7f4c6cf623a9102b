"""A user's own labels: the forms that they may take, and the message for each mistake."""

import shutil

import pytest

from pulsegate.core.errors import PulsegateWarning
from pulsegate.readers.options import ReadOptions
from pulsegate_model.datasets import load_dataset
from pulsegate_model.datasets.study import open_study
from support.cli import get_cli_error
from support.studies import write_labels

HEADER = "wearer,recording,start,end,label\n"


@pytest.fixture
def unlabelled(own_copy):
    for path in own_copy.glob("*/labels.csv"):
        path.unlink()
    return own_copy


def list_spans(dataset):
    return {
        subject.name: [[(trial.start_s, trial.end_s, trial.label) for trial in s.trials] for s in subject.sessions]
        for subject in dataset.subjects
    }


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "P1,e4.zip,360,720,tsst\n",
        HEADER + "P1,P1/e4.zip,tag:1,tag:2,tsst\n",
        HEADER + "P1,P1\\e4.zip,23:19:20,23:25:20,tsst\n",
        HEADER + "P1,,2023-11-14 23:19:20,2023-11-14T22:25:20Z,tsst\n",
        "\ufeffLabel;Participant;Start;End;Notes\r\n TSST ;P1;360,0;720,0;went well\r\n;;;;\r\n",
    ],
)
def test_one_sheet_with_seconds_button_presses_or_clock_times(unlabelled, text):
    (unlabelled / "labels.csv").write_text(text, encoding="utf-8")
    for path in (unlabelled, unlabelled / "labels.csv"):
        assert list_spans(load_dataset(path, ReadOptions(timezone="Europe/Berlin"))) == {"P1": [[(360, 720, "tsst")]]}


def test_a_subject_stays_one_subject_across_recordings_and_spellings(unlabelled):
    (unlabelled / "labels.csv").write_text(
        HEADER + "Ann,P1/e4.zip,0,60,a\nann,P2/e4.zip,0,90,b\nAnn,P1/e4.zip,60,99,b\n"
    )
    assert list_spans(load_dataset(unlabelled)) == {"Ann": [[(0, 60, "a"), (60, 99, "b")], [(0, 90, "b")]]}


@pytest.mark.parametrize("spelling", ["Zoe\u0308", "Zoë.", "\uff3aoë", "ZOË"])
def test_a_slip_in_one_cell_creates_no_subject_or_class(unlabelled, spelling):
    rows = f"Zoë,P1,0,60,zoë\n{spelling},P2,0,90,{spelling}\nZoë,P1,60,99,zoë\n"
    (unlabelled / "labels.csv").write_text(HEADER + rows, encoding="utf-8")
    assert list_spans(load_dataset(unlabelled)) == {"Zoë": [[(0, 60, "zoë"), (60, 99, "zoë")], [(0, 90, "zoë")]]}


def test_directories_that_differ_only_in_case_are_one_subject(own_copy):
    (own_copy / "P2").rename(own_copy / "p1")
    assert {subject.name: len(subject.sessions) for subject in load_dataset(own_copy).subjects} == {
        "P1": 2,
        "P3": 1,
        "P4": 1,
    }


def test_a_subjects_directory_may_hold_a_directory_for_each_day(own_copy):
    for day, name in (("monday", "P1"), ("friday", "P2")):
        shutil.move(own_copy / name, own_copy / "Ann" / day)
    (own_copy / "P3" / "labels.csv").unlink()
    with pytest.warns(PulsegateWarning):
        dataset = load_dataset(own_copy)
    assert {subject.name: len(subject.sessions) for subject in dataset.subjects} == {"Ann": 2, "P4": 1}
    assert dataset.skipped == ("P3: labels.csv is missing",)


def test_ratings_in_a_sheet(unlabelled):
    (unlabelled / "labels.csv").write_text(
        "wearer,start,end,label,valence\nP1,0,60,a,2\nP1,90,150,a,\nP1,180,240,a,8\n"
    )
    windows = open_study([unlabelled], target="valence").windows
    assert [windows.classes[label] for label in windows.labels] == ["low"] * 3 + ["high"] * 3


def test_classes_group_labels_and_a_group_can_name_the_rest(study_dir):
    study = open_study([study_dir], classes="Tense = Stress, calm=neutral+meditation", rest="calm")
    assert study.windows.classes == ("Tense", "calm")
    assert (study.windows.labels == 0).sum() == 4 * 23
    assert (study.recordings[0].rest.start_s, study.recordings[0].rest.end_s) == (0, 300)
    assert len(open_study([study_dir], classes="stress,neutral").windows) == 4 * 46


def get_error(*arguments):
    return get_cli_error(*arguments, "--recipe", "decision-fusion:logistic")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("P1,e4.zip,0,400,calm\nP1,e4.zip,360,720,tsst", "P1: 'calm' (0 to 400 s) overlaps 'tsst' (360 to 720 s)"),
        ("P1,e4.zip,900,2000,tsst", "'tsst' (900 to 2000 s) lies outside"),
        ("P1,e4.zip,23:19:20,23:25:20,tsst", "line 2: the time 23:19:20 names no zone; give --timezone"),
        ("P1,e4.zip,tag:1,tag:3,tsst", "line 2: there is no tag:3"),
        ("P1,e5.zip,0,60,tsst", "line 2: there is no recording at"),
        (",P1/e4.zip,0,60,tsst\nP2,,0,60,a", "line 2: the subject cell is empty"),
        (",P1/e4.zip,0,60,tsst", "needs a column 'wearer', 'subject' or 'participant'"),
        ("P1,P1/e4.zip,0,60,a\nP2,P1/e4.zip,60,99,a", "is given to both P1 and P2"),
        ("P1,,0,60,a\nP1,,60,120,b\nP2,,0,60,a\nP2,,60,120,b", "too few subjects: found 2 (lab/P1, lab/P2)"),
        ("P1,,0,60,a\nP2,,0,60,a\nP3,,0,60,a\nP3,,60,120,b", "only lab/P3 has the class b"),
        ("P1,,0,60,a\nP2,,0,60,a\nP3,,0,60,a", "the labels give only the class a"),
        ("P1,,0,60,a\nP2,,0,60,a\nP3,,0,60,Unknown", "'unknown' is the state of a window that cannot be judged"),
    ],
)
def test_each_mistake_in_a_sheet_is_named(unlabelled, rows, expected):
    (unlabelled / "labels.csv").write_text(HEADER + rows + "\n")
    assert expected in get_error("evaluate", unlabelled)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--classes a=tsst", "--classes names 'tsst', which is no label (labels: meditation, neutral, stress)"),
        ("--classes a=stress,b=stress", "--classes puts 'stress' in both a and b"),
        ("--target valence", "no trial has a rating of valence"),
        ("--target joy", "--target joy is not states"),
        ("--signals bvp,ecg", "lab has no ecg"),
        ("--signals bvp,eda=acc", "acc cannot replace eda"),
        ("--signals bvp,acc=temp", "temp cannot replace acc"),
        ("--task four", "these labels allow --task stress or all, and not four"),
        ("--split pair", "does not train on pairs"),
        ("--recipe stacking:magic", "the recipe stacking has no variant 'magic'"),
        ("--recipe magic", "unknown recipe 'magic'"),
        ("--model default", "does not go with --recipe"),
        ("--plot picture.bmp", "must end in one of .png"),
    ],
)
def test_each_mistake_in_an_option_is_named(study_dir, options, expected):
    assert expected in get_error("evaluate", study_dir, *options.split())


def test_a_missing_rest_names_the_subject(own_copy, tmp_path):
    write_labels(own_copy / "P3", [(360, 720, "stress")])
    expected = "P3 has no span labelled 'neutral' for the rest (labels: stress)"
    assert expected in get_error("train", own_copy, "--rest", "neutral", "-o", tmp_path / "m.pgm")


def test_a_directory_without_labels_is_named(unlabelled):
    assert "found no labels.csv" in get_error("evaluate", unlabelled)


def test_a_rest_that_starts_just_before_the_recording_is_cut_to_it(own_copy):
    write_labels(own_copy / "P1", [(-5, 360, "neutral")])
    rest = open_study([own_copy], rest="neutral").recordings[0].rest
    assert (rest.start_s, rest.end_s) == (0, 295)


@pytest.mark.parametrize("label", ["non_stress", "Non-Stress", "not stress", "no stress", "nonstress"])
def test_every_spelling_of_not_stress_is_the_partial_label(unlabelled, label):
    (unlabelled / "labels.csv").write_text(
        HEADER + f"P1,,0,30,neutral\nP1,,30,60,stress\nP1,,60,90,no-go\nP1,,90,120,{label}"
    )
    windows = open_study([unlabelled]).windows
    assert windows.classes == ("neutral", "stress", "no-go")
    assert windows.allowed[-1].tolist() == [True, False, True]
