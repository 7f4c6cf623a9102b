"""Skin conductance is validated on its own evidence. These non-signals are independent of the fitting's."""

import numpy as np
import pytest
from scipy import signal

import pulsegate
from pulsegate.features.quality import assess_quality
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording
from support.eda import create_eda_recording, generate_scr_train, select_signals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIMES_S = np.arange(4 * 900) / 4
NOISE = np.random.default_rng(0).normal(size=len(TIMES_S))


def filter_noise(cutoffs_hz, kind):
    noise = signal.sosfilt(signal.butter(3, cutoffs_hz, kind, fs=4, output="sos"), NOISE)
    return noise / noise.std()


WAVEFORMS = {
    "white noise": NOISE,
    "high-pass noise": filter_noise(1, "highpass"),
    "low-pass noise": filter_noise(0.3, "lowpass"),
    "noise in the band of SCRs": filter_noise([0.05, 0.5], "bandpass"),
    "autoregressive noise": signal.lfilter([0.3], [1, -0.95], NOISE),
    "binary noise": np.sign(NOISE),
    "slow tone": np.sin(2 * np.pi * 0.05 * TIMES_S),
    "fast tone": np.sin(2 * np.pi * 1.3 * TIMES_S),
    "modulated tone": np.sin(2 * np.pi * 0.4 * TIMES_S) * (1 + 0.5 * np.sin(2 * np.pi * 0.03 * TIMES_S)),
    "chirp": signal.chirp(TIMES_S, 0.05, 900, 1.8),
    "breathing": np.sin(2 * np.pi * 0.25 * TIMES_S + np.cumsum(NOISE) / 20) + NOISE / 20,
    "square wave": signal.square(2 * np.pi * 0.1 * TIMES_S),
}
CONSTANTS_US = {
    "zero": 0 * NOISE,
    "slightly negative": -0.004 + NOISE / 1000,
    "floor": 0.0303 + NOISE / 1e6,
    "open electrodes": 0.05 + NOISE / 1000,
    "stuck": 3 + 0 * NOISE,
    "ceiling": 25 + NOISE / 1000,
    "kiloohms": 1000 / generate_scr_train(900),
    "megaohms": 1 / generate_scr_train(900),
    "heart rate": (75 + 4 * filter_noise(0.05, "lowpass"))[::4].repeat(4).round(),
}


def assess_eda(samples_us):
    return assess_quality(create_eda_recording(samples_us), get_window_ends(len(samples_us) / 4), ["eda"])


@pytest.mark.parametrize(("level_us", "depth"), [(0.4, 0.2), (2, 0.05), (8, 0.15)])
@pytest.mark.parametrize("name", WAVEFORMS)
def test_noise_and_tones_at_a_plausible_level_are_no_contact(name, level_us, depth):
    assert (assess_eda(level_us * (1 + depth * WAVEFORMS[name])) == "no_contact").all()


@pytest.mark.parametrize("name", CONSTANTS_US)
def test_a_stuck_sensor_and_another_quantity_are_no_contact(name):
    assert (assess_eda(CONSTANTS_US[name]) == "no_contact").all()


def test_real_temperature_and_pulse_are_no_contact(data_directory):
    signals = pulsegate.read(data_directory / "wesad/S7/S7_E4_Data.zip").signals
    for samples in (signals["temp"].values, signals["bvp"].values[::16], 5 + signals["bvp"].values[::16] / 200):
        assert (assess_eda(samples) == "no_contact").mean() >= 0.99


@pytest.mark.parametrize("case", ["embrace_on_table", "eda_at_sensor_floor", "skin_is_noise", "control"])
def test_the_cases_are_classified_from_skin_conductance_alone(cases_directory, case):
    recording = resample_to_standard_rates(pulsegate.read(next((cases_directory / case).iterdir())))
    assert set(assess_eda(recording.signals["eda"].values)) == {"ok" if case == "control" else "no_contact"}


@pytest.mark.slow
def test_bands_off_the_wrist_are_no_contact_from_skin_conductance_alone(data_directory):
    paths = sorted(data_directory.glob("exam-stress/*/*/export.zip"))
    assert len(paths) == 6
    for path in paths:
        recording = select_signals(pulsegate.read(path), "eda")
        assert (assess_quality(recording, get_window_ends(2000), ["eda"]) == "no_contact").all()


@pytest.mark.parametrize("seed", range(100, 104))
def test_generated_skin_conductance_is_ok(seed):
    assert (assess_eda(synthetic_recording(1080, seed)[0].signals["eda"].values) == "ok").all()


def test_the_first_window_after_a_loss_of_contact_is_ok():
    samples_us = generate_scr_train(300)
    samples_us[4 * 90 : 4 * 150] = 0
    flags = dict(zip(get_window_ends(300), assess_eda(samples_us), strict=True))
    assert flags[150] == "no_contact" and {flags[end_s] for end_s in range(180, 301, 15)} == {"ok"}
