"""The gates for exercise, with and without an accelerometer, and for a band that nobody wears."""

from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate.features.quality import assess_quality
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording
from support.eda import replace_segment, select_signals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BOTH = ("bvp", "eda")
ENDS_S = get_window_ends(900)
IS_INSIDE = (ENDS_S >= 330) & (ENDS_S <= 600)
TIMES_S = np.arange(300 * 32)[:, None] / 32
GESTURES_G = 0.6 + np.random.default_rng(0).normal(0, 0.3, (len(TIMES_S), 3))
WALKING_G = 0.5 + 0.1 * np.sin(2 * np.pi * 1.8 * TIMES_S) + GESTURES_G / 10
DRAWS = np.random.default_rng(1).random(GESTURES_G.shape)
DAMAGE = {
    "none": (False, 0),
    "one missing cell in 200": (DRAWS < 0.005, np.nan),
    "one missing sample in 5": (DRAWS[:, :1] < 0.2, np.nan),
    "infinite cells": (DRAWS < 0.005, np.inf),
    "sentinel cells": (DRAWS < 0.005, -9999),
    "full-scale cells": (DRAWS < 0.005, 2),
    "holes": (TIMES_S % 10 < 2, np.nan),
    "holes of zeros": (TIMES_S % 10 < 2, 0),
}


@pytest.fixture(scope="module")
def generated():
    return synthetic_recording(900)[0]


@pytest.fixture(scope="module")
def rides(data_directory):
    recordings = [pulsegate.read(path) for path in sorted(data_directory.glob("cycling/*.zip"))]
    assert len(recordings) == 6
    return recordings


@pytest.mark.parametrize("name", DAMAGE)
def test_rhythm_is_motion_and_larger_gestures_are_not(generated, name):
    walking, gestures = (
        assess_quality(replace_segment(generated, "acc", np.where(*DAMAGE[name], samples_g)), ENDS_S, BOTH)
        for samples_g in (WALKING_G, GESTURES_G)
    )
    assert (walking[IS_INSIDE] == "motion").all() and (gestures == "ok").all()


@pytest.mark.parametrize("names", [["bvp"], ["eda"]])
@pytest.mark.parametrize(
    ("temperature_c", "is_still", "expected"), [(23, True, "no_contact"), (23, False, "ok"), (31, True, "ok")]
)
def test_a_cold_and_still_band_is_off_the_wrist(generated, names, temperature_c, is_still, expected):
    recording = replace_segment(generated, "acc", [0, 0, 1] if is_still else GESTURES_G)
    flags = assess_quality(replace_segment(recording, "temp", temperature_c), ENDS_S, names)
    assert (flags[IS_INSIDE] == expected).all()


@pytest.mark.slow
def test_cycling_is_motion_and_seldom_stress(rides):
    predictions = [pulsegate.predict(recording) for recording in rides]
    for recording in rides:
        # Each recording starts and ends with some minutes off the bike.
        flags = assess_quality(recording, get_window_ends(recording.duration_s), ())
        assert np.mean(flags[len(flags) // 4 : -len(flags) // 4] == "motion") > 0.95
    assert np.mean([row["state"] == "stress" for rows in predictions for row in rows]) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("has_empty_acc", [False, True])
def test_cycling_without_acceleration_is_seldom_stress(rides, has_empty_acc):
    states = []
    for ride in rides:
        recording = replace_segment(ride, "acc", np.nan, 0, 9000) if has_empty_acc else select_signals(ride, *BOTH)
        rows = pulsegate.predict(recording)
        states += [row["state"] for row in rows if ride.tags_s[0] <= row["start_s"] and row["end_s"] <= ride.tags_s[-1]]
    assert np.mean(np.array(states) == "stress") < 0.2


def test_exercise_is_detected_at_any_scale_and_polarity_of_the_pulse(rides):
    recording, bvp = select_signals(rides[0], *BOTH), rides[0].signals["bvp"]
    inverted = replace(recording, signals={**recording.signals, "bvp": replace(bvp, values=5 - bvp.values / 128)})
    expected = assess_quality(recording, ENDS_S, BOTH)
    assert set(expected) >= {"ok", "motion"}
    np.testing.assert_array_equal(assess_quality(inverted, ENDS_S, BOTH), expected)


@pytest.mark.parametrize("names", [BOTH, ["bvp"], ["eda"]])
def test_generated_stress_without_an_accelerometer_is_no_exercise(generated, names):
    assert (assess_quality(select_signals(generated, *names), ENDS_S, names) == "ok").all()


def test_half_of_cycling_is_motion_from_skin_conductance_alone(rides):
    flags = [assess_quality(select_signals(ride, "eda"), np.arange(900, 1800, 15), ["eda"]) for ride in rides]
    assert np.mean(np.array(flags) == "motion") > 0.5


def test_an_accelerometer_that_stopped_early_is_ignored(generated):
    recording = replace(generated, signals={**generated.signals, "acc": generated.signals["acc"].slice(0, 60)})
    assert (assess_quality(recording, ENDS_S[-10:], BOTH) == "ok").all()
