"""WESAD's exports, Stress-Predict's and CogWear are real. The other files are built to their published layouts."""

import json
import pickle
import re
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from pulsegate.core.errors import PulsegateError, PulsegateWarning
from pulsegate.readers.options import ReadOptions
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets import load_dataset
from pulsegate_model.datasets.study import open_study
from support.e4 import write_e4


def count_windows(windows):
    return dict(zip(windows.classes, np.bincount(windows.drop_partial_labels().labels).tolist(), strict=False))


@pytest.mark.slow
def test_wesad_has_the_papers_windows_and_the_subjects_ratings(data_directory):
    study = open_study([data_directory / "wesad"])
    assert count_windows(study.windows) == {"neutral": 1173, "stress": 662, "amusement": 371, "meditation": 792}
    (dataset,) = study.datasets
    assert [subject.name for subject in dataset.subjects] == [f"S{number}" for number in range(2, 18) if number != 12]
    assert all(set(trial.ratings) == {"valence", "arousal"} for trial in dataset.trials)
    assert "non-commercial" in dataset.terms


@pytest.mark.slow
def test_the_other_studies_give_partial_labels_beside_named_states(data_directory, study_dir):
    with pytest.warns(PulsegateWarning) as caught:
        study = open_study([study_dir, data_directory / "stress-predict", data_directory / "cogwear.zip"])
    assert [str(warning.message) for warning in caught] == [
        "CogWear: left out 3/cognitive_load: empatica_eda.csv is missing",
        "CogWear: left out 20/pre/baseline: another trial has the same samples",
        "CogWear: left out 20/pre/cognitive_load: another trial has the same samples",
        "CogWear: 3 left out in all, and 67 trials kept",
    ]
    assert study.windows.classes == ("neutral", "stress", "meditation")
    for name, subjects in (("Stress-Predict", 34), ("CogWear", 23)):
        windows = study.windows[study.windows.study == name]
        assert len(set(windows.subject)) == subjects
        assert np.unique(windows.allowed, axis=0).tolist() == [[False, True, False], [True, False, True]]
        assert set(windows.labels[windows.after_rest]) == {-1, 1}
    for labeled in study.recordings[-60:]:
        assert labeled.rest.recording.name == labeled.recording.name.replace("cognitive_load", "baseline")


def test_cogwears_watch_can_replace_its_wristband(data_directory, tmp_path):
    with zipfile.ZipFile(data_directory / "cogwear.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if name.startswith("pilot/0/")])
    for labeled in open_study([tmp_path], ["bvp=watch_bvp", "eda"]).recordings:
        bvp = labeled.recording.signals["bvp"]
        assert bvp.rate_hz == pytest.approx(25, rel=0.05)
        assert abs(bvp.start_s) < 10


def write_wesad_subject(directory, name):
    seconds, wrist = 400, synthetic_recording(400, seed=int(name[1:]))[0].signals
    labels = np.repeat([0, 1, 1, 5, 2, 4, 0, 3, 4, 7], 700 * 40).astype(np.int32)
    chest = {key: np.full((700 * seconds, 1), index, np.float32) for index, key in enumerate(["ECG", "EDA", "Resp"])}
    signal = {key.upper(): signal.values.reshape(len(signal.values), -1) for key, signal in wrist.items()}
    signal["ACC"] = signal["ACC"] * 64
    (directory / name).mkdir(parents=True)
    content = {"subject": name, "label": labels, "signal": {"wrist": signal, "chest": chest}}
    (directory / name / f"{name}.pkl").write_bytes(pickle.dumps(content, 2))
    ratings = "".join(
        f"# DIM;{valence};{arousal};;\r\n" for valence, arousal in [(6, 2), (3, 8), (7, 1), (9, 4), (5, 3)]
    )
    (directory / name / f"{name}_quest.csv").write_text(
        f"# ORDER;Base;TSST;Medi 2;Fun;Medi 1;sRead;;\r\n;;\r\n{ratings}"
    )
    return wrist


def test_wesads_official_pickles(tmp_path):
    wrist = write_wesad_subject(tmp_path / "WESAD", "S4")
    (session,) = load_dataset(tmp_path).subjects[0].sessions
    assert [(trial.start_s, trial.end_s, trial.label, trial.ratings["valence"]) for trial in session.trials] == [
        (40, 120, "neutral", 6),
        (160, 200, "stress", 3),
        (200, 240, "meditation", 7),
        (280, 320, "amusement", 9),
        (320, 360, "meditation", 5),
    ]
    signals = session.recording.signals
    assert {name: signal.rate_hz for name, signal in signals.items()} == {
        "bvp": 64,
        "eda": 4,
        "temp": 4,
        "acc": 32,
        "ecg": 700,
        "resp": 700,
    }
    for name, expected in wrist.items():
        np.testing.assert_array_equal(signals[name].values, expected.values)
    chest = open_study([tmp_path], ["resp", "eda=chest_eda"]).recordings[0].recording.signals
    assert {name: signal.values[0] for name, signal in chest.items()} == {"resp": 2, "eda": 1}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("valence", {"low": 3, "medium": 7, "high": 5}),
        ("arousal:4", {"low": 9, "high": 6}),
        ("amusement", {"not_amusement": 12, "amusement": 3}),
    ],
)
def test_targets(tmp_path, target, expected):
    write_wesad_subject(tmp_path, "S4")
    assert count_windows(open_study([tmp_path], target=target).windows) == expected


def test_a_wesad_pickle_that_is_cut_off_is_named(tmp_path):
    write_wesad_subject(tmp_path, "S4")
    path = tmp_path / "S4" / "S4.pkl"
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(PulsegateError, match=r"S4\.pkl: cannot be read"):
        load_dataset(tmp_path)


def test_stress_predicts_repository(tmp_path):
    recording, _ = synthetic_recording(200)
    for name in ("S01", "S02"):
        write_e4(recording, tmp_path / "Raw_data" / name)
    rows = [f"2,70.1,12.3,{recording.start_unix_s + t:.0f},{int(60 <= t < 150)}\n" for t in range(9, 200)]
    (tmp_path / "Processed_data").mkdir()
    table = tmp_path / "Processed_data" / "Improved_All_Combined_hr_rsp_binary.csv"
    table.write_text("Participant,HR,respr,Time(sec),Label\n" + "".join(rows))
    with pytest.warns(PulsegateWarning):
        dataset = load_dataset(tmp_path)
    assert dataset.skipped == ("S01: the table of labels has no row for this subject",)
    assert not dataset.has_failures
    assert [(trial.start_s, trial.end_s, trial.label) for trial in dataset.trials] == [
        (9, 60, "non_stress"),
        (60, 150, "stress"),
        (150, 200, "non_stress"),
    ]


@pytest.mark.parametrize("form", ["dat", "mat"])
def test_deap(tmp_path, form):
    data = np.arange(40)[:, None] + np.arange(8064) / 10_000 + np.zeros((3, 1, 1))
    data[1, 38] = np.nan
    content = {"data": data, "labels": np.array([[2.5, 7, 1, 1], [5, 5, 5, 5], [4.5, 1, 9, 9]])}
    path = tmp_path / f"s01.{form}"
    savemat(path, content) if form == "mat" else path.write_bytes(pickle.dumps(content, 2))
    with pytest.warns(PulsegateWarning):
        study = open_study([tmp_path], target="valence:4.5")
    assert study.datasets[0].skipped == ("s01 trial 2: bvp is all NaN",)
    assert not study.has_failures
    assert study.windows.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert study.datasets[0].trials[0].ratings["arousal"] == 7
    first = {name: signal.values[0] for name, signal in study.recordings[0].recording.signals.items()}
    assert first == pytest.approx({"eda": 36.0384, "resp": 37.0384, "bvp": 38.0384, "temp": 39.0384})


def test_amigos(tmp_path):
    samples = np.tile(np.arange(17.0), (128 * 65, 1))
    rated = np.array([[8, 2, 5, 5, 1, 0, 0, 0, 0, 0, 1, 0]])
    trials = [(samples, rated), (np.empty((0, 0)), rated), (samples * np.nan, rated), (samples, np.empty((0, 0)))]
    cells = np.empty((2, 1, len(trials)), object)
    for index, (signals, ratings) in enumerate(trials):
        cells[0, 0, index], cells[1, 0, index] = signals, ratings
    (tmp_path / "Data_Preprocessed_P07").mkdir()
    path = tmp_path / "Data_Preprocessed_P07" / "Data_Preprocessed_P07.mat"
    savemat(path, {"joined_data": cells[0], "labels_selfassessment": cells[1]}, do_compression=True)
    with pytest.warns(PulsegateWarning) as caught:
        dataset = load_dataset(tmp_path, ReadOptions(units={"eda": "kOhm"}))
    assert [str(warning.message) for warning in caught] == [
        "AMIGOS: left out P07 trial 2: the trial is empty",
        "AMIGOS: left out P07 trial 3: ecg is all NaN",
        "AMIGOS: left out P07 trial 4: the valence or arousal rating is missing",
        "AMIGOS: 3 left out in all, and 1 trials kept",
    ]
    (session,) = dataset.subjects[0].sessions
    assert {name: signal.values[0] for name, signal in session.recording.signals.items()} == {"ecg": 14, "eda": 62.5}
    (trial,) = session.trials
    assert (trial.end_s, trial.ratings["valence"], trial.ratings["arousal"], trial.ratings["fear"]) == (60, 2, 8, 1)


def write_emognition_phase(directory, name, start_s, seconds, devices):
    def format_timestamps(rate_hz):
        times = (datetime(2020, 7, 1, 10) + timedelta(seconds=start_s + i / rate_hz) for i in range(seconds * rate_hz))
        return [time.strftime("%Y-%m-%dT%H:%M:%S:%f") for time in times]

    def build_series(rate_hz, *values):
        return [[timestamp, *values] for timestamp in format_timestamps(rate_hz)]

    if "EMPATICA" in devices:
        e4 = {
            "BVP": build_series(64, start_s),
            "EDA": build_series(4, 1.5),
            "TEMP": build_series(4, 33),
            "ACC": build_series(32, 0, 0, 64),
        }
        (directory / f"{name}_EMPATICA.json").write_text(json.dumps(e4 | {"IBI": []}))
    if "OTHERS" in devices:
        watch = {
            "BVPRaw": build_series(20, 7),
            "BVPProcessed": build_series(20, 8),
            "heartRate": build_series(10, 70),
            "acc": [],
        }
        (directory / f"{name}_SAMSUNG_WATCH.json").write_text(json.dumps(watch))
        times = format_timestamps(256)
        times[5], times[6], times[9] = times[6], times[5], times[8]  # they can step back and repeat
        (directory / f"{name}_MUSE.json").write_text(json.dumps({"TimeStamp": times, "RAW_AF7": [800.0] * len(times)}))


def test_emognition_with_its_three_devices(tmp_path):
    directory = tmp_path / "22"
    directory.mkdir()
    write_emognition_phase(directory, "22_FEAR_WASHOUT", 100, 10, ["EMPATICA", "OTHERS"])
    write_emognition_phase(directory, "22_FEAR_STIMULUS", 110, 40, ["EMPATICA", "OTHERS"])
    write_emognition_phase(directory, "22_BASELINE_STIMULUS", 0, 40, ["EMPATICA"])
    questionnaires = [{"movie": "FEAR", "emotions": {"FEAR": 4}, "sam": {"VALENCE": 3, "AROUSAL": 7}}]
    (directory / "22_QUESTIONNAIRES.json").write_text(json.dumps({"metadata": {}, "questionnaires": questionnaires}))

    study = open_study([tmp_path])
    assert study.windows.classes == ("neutral", "fear")
    baseline, fear = study.datasets[0].subjects[0].sessions
    assert study.recordings[1].rest.recording is baseline.recording
    (trial,) = fear.trials
    assert (trial.start_s, round(trial.end_s), trial.ratings) == (10, 50, {"fear": 4, "valence": 3, "arousal": 7})
    assert fear.recording.signals["bvp"].values.tolist() == [100] * 640 + [110] * 2560
    assert fear.recording.signals["acc"].values[0].tolist() == [0, 0, 1]

    with pytest.warns(PulsegateWarning):
        dataset = load_dataset(tmp_path, signals={"watch_bvp", "eeg_af7"})
    assert dataset.skipped == ("22 BASELINE: the SAMSUNG_WATCH file is missing",)
    assert not dataset.has_failures
    signals = dataset.subjects[0].sessions[0].recording.signals
    assert {name: (round(signal.rate_hz), signal.values[0]) for name, signal in signals.items()} == {
        "watch_bvp": (20, 7),
        "watch_hr": (10, 70),
        "eeg_af7": (256, 800),
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"\0" * 100)])
def test_cogwears_published_gaps_are_no_failures_and_a_damaged_file_is_one(data_directory, tmp_path, damage):
    with zipfile.ZipFile(data_directory / "cogwear.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if re.search("/(3|4|17|20)/", name)])
    for signals in ((), {"watch_bvp"}):
        dataset = load_dataset(tmp_path, signals=signals)
        assert dataset.skipped
        assert not dataset.has_failures
    damage(tmp_path / "pilot/4/baseline/empatica_eda.csv")
    assert load_dataset(tmp_path).has_failures


@pytest.mark.slow
def test_cogwears_watch_bvp_has_the_polarity_of_the_wristbands(data_directory):
    """A pulse rises faster than it falls, so its slope is skewed upwards. Raw light intensity does the opposite."""
    dataset = load_dataset(data_directory / "cogwear.zip", signals={"watch_bvp"})
    skews = []
    for subject in dataset.subjects:
        slope = np.diff(subject.sessions[0].recording.signals["watch_bvp"].values)
        low, middle, high = np.nanpercentile(slope, [5, 50, 95])
        skews.append((high - middle) - (middle - low))
    assert np.mean(np.array(skews) > 0) > 0.75
