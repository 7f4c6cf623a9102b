"""How the checks of each signal combine into one flag."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import pulsegate
from pulsegate.features.quality import assess_quality, assess_signals
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.labels import label_windows
from pulsegate.signals.windows import get_window_ends
from support.eda import replace_segment, select_signals

BOTH = ("bvp", "eda")
ENDS_S = get_window_ends(900)
IS_INSIDE = (ENDS_S >= 330) & (ENDS_S <= 600)
IS_OUTSIDE = (ENDS_S <= 300) | (ENDS_S >= 780)


@pytest.fixture(scope="module")
def wrist(data_directory):
    """A real recording with a weak pulse."""
    return pulsegate.read(data_directory / "wesad/S7/S7_E4_Data.zip")


def generate_noise(band_hz):
    values = np.random.default_rng(0).normal(size=300 * 64)
    if band_hz:
        values = signal.sosfilt(signal.butter(2, band_hz, "bandpass", fs=64, output="sos"), values)
    return 0.6 * values / values.std()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
@pytest.mark.parametrize("values", [0.0, 7.5, *map(generate_noise, (None, [0.5, 8], [0.7, 3.5]))])
def test_a_covered_sensor_is_no_pulse_at_any_scale(wrist, values, scale):
    bvp = replace_segment(wrist, "bvp", values).signals["bvp"]
    recording = replace(wrist, signals={**wrist.signals, "bvp": replace(bvp, values=bvp.values * scale)})
    flags = assess_quality(recording, ENDS_S, BOTH)
    assert (flags[IS_INSIDE] == "no_pulse").all() and (flags[IS_OUTSIDE] == "ok").all()


@pytest.mark.parametrize(
    "values", [0.0, 3.0, np.abs(generate_noise(None))[:1200] / 200, 4 + generate_noise(None)[:1200]]
)
def test_lifted_stuck_or_noisy_electrodes_are_no_contact(wrist, values):
    flags = assess_quality(replace_segment(wrist, "eda", values), ENDS_S, BOTH)
    assert (flags[IS_INSIDE] == "no_contact").all() and (flags[IS_OUTSIDE] == "ok").all()


@pytest.mark.parametrize("missing", [np.nan, np.inf])
@pytest.mark.parametrize("name", BOTH)
def test_missing_samples_are_a_gap_only_in_their_windows(wrist, name, missing):
    flags = assess_quality(replace_segment(wrist, name, missing), ENDS_S, BOTH)
    np.testing.assert_array_equal(flags, np.where((ENDS_S > 300) & (ENDS_S < 630), "gap", "ok"))


def test_only_the_named_signals_are_validated(wrist):
    assert (assess_quality(replace_segment(wrist, "bvp", 0.0), ENDS_S, ["eda"]) == "ok").all()
    assert (assess_quality(replace_segment(wrist, "eda", 0.0), ENDS_S, ["bvp"]) == "ok").all()
    assert (assess_quality(replace_segment(wrist, "acc", np.nan), ENDS_S, BOTH) == "ok").all()
    assert (assess_quality(wrist, ENDS_S, ["ecg"]) == "gap").all()


def collect_flags(directory, names):
    """The flag of each window of a study from the signals `names`, and its label."""
    flags, labels = [], []
    for path in sorted(directory.glob("*/*.zip")):
        recording = select_signals(pulsegate.read(path), *names)
        ends_s = get_window_ends(recording.duration_s)
        flags.extend(assess_quality(recording, ends_s, BOTH))
        labels.extend(label_windows(read_labels(path.with_name("labels.csv"), recording), ends_s))
    return np.array(flags), np.array(labels)


@pytest.mark.slow
@pytest.mark.parametrize("names", [(*BOTH, "acc", "temp"), BOTH])
def test_few_wesad_windows_are_unknown_and_its_stress_task_is_not_motion(data_directory, names):
    flags, labels = collect_flags(data_directory / "wesad", names)
    assert np.mean(flags[labels != ""] != "ok") < 0.03 and np.mean(flags[labels == "stress"] == "motion") < 0.04


@pytest.mark.slow
@pytest.mark.parametrize("study", ["stress-predict", "campanella"])
def test_few_windows_of_the_other_studies_are_unknown(data_directory, study):
    flags, labels = collect_flags(data_directory / study, (*BOTH, "acc", "temp"))
    assert np.mean(flags[labels != ""] != "ok") < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("names", [(*BOTH, "acc", "temp"), BOTH])
def test_a_flag_depends_only_on_the_last_180_s(data_directory, names):
    recording = select_signals(pulsegate.read(data_directory / "cycling/f10.zip"), *names)
    recording = replace_segment(replace_segment(recording, "bvp", generate_noise([0.5, 8])), "eda", 0.0, 1100, 1150)
    ends_s = np.arange(200, 1400, 11)
    expected = assess_quality(recording, ends_s, BOTH)
    assert set(expected) == {"ok", "no_pulse", "no_contact", "motion"}
    actual = [assess_quality(recording.slice(end_s - 180, end_s), np.array([end_s]), BOTH)[0] for end_s in ends_s]
    assert actual == list(expected)


def test_each_signal_has_its_own_flags_and_shares_those_of_the_band(wrist):
    recording = replace_segment(replace_segment(wrist, "eda", 0.0, 0, 300), "temp", 22, 600, 900)
    flags = assess_signals(
        replace_segment(recording, "acc", [0, 0, 1], 600, 900), np.array([300, 600, 900]), [*BOTH, "ecg"]
    )
    assert {name: values.tolist() for name, values in flags.items()} == {
        "bvp": ["ok", "ok", "no_contact"],
        "eda": ["no_contact", "ok", "no_contact"],
        "ecg": ["gap", "gap", "gap"],
    }


def test_no_windows_give_no_flags(wrist):
    assert len(assess_quality(wrist, ENDS_S[:0], BOTH)) == len(assess_signals(wrist, ENDS_S[:0], BOTH)["eda"]) == 0


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("is_scattered", [False, True])
def test_a_short_dropout_beside_a_complete_signal_keeps_the_signal(wrist, name, is_scattered):
    samples = wrist.signals[name].get_segment(300, 600)
    indices = np.arange(len(samples))
    is_lost = indices % 50 == 0 if is_scattered else indices / wrist.signals[name].rate_hz % 30 < 1
    recording, ends_s = replace_segment(wrist, name, np.where(is_lost, np.nan, samples)), ENDS_S[IS_INSIDE]
    assert (assess_signals(recording, ends_s, BOTH)[name] == "ok").all()
    assert (assess_signals(recording, ends_s, [name])[name] == "gap").all()
    assert (assess_quality(recording, ends_s, BOTH) == "gap").all()
