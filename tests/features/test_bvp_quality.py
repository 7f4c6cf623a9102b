from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import pulsegate
from pulsegate import Signal
from pulsegate.features.bvp_quality import detect_missing_pulse
from pulsegate.signals.resample import resample_signal
from pulsegate.signals.windows import get_window_ends
from support.pulses import generate_finger_bvp

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIMES_S = np.arange(240 * 64) / 64
ENDS_S = get_window_ends(240)
NOISE = np.random.default_rng(0).normal(size=len(TIMES_S))


def filter_noise(low_hz, high_hz):
    return signal.sosfilt(signal.butter(2, [low_hz, high_hz], "bandpass", fs=64, output="sos"), NOISE)


def generate_phase(frequency_hz):
    return 2 * np.pi * frequency_hz * TIMES_S


NON_PULSES = {
    "floor": np.zeros(len(TIMES_S)),
    "ceiling with a noisy last bit": 4095 - (NOISE > 1.5),
    "white noise": NOISE,
    "brown noise": NOISE.cumsum(),
    "noise in the pulse's band": filter_noise(0.7, 3.5),
    "narrow-band noise": filter_noise(1.1, 1.4),
    "noise in bursts": filter_noise(0.7, 3.5) * np.exp(np.sin(generate_phase(0.13))),
    "tone": np.sin(generate_phase(1.2)) + 0.05 * NOISE,
    "chirp": signal.chirp(TIMES_S, 0.8, 240, 2.5) + 0.01 * NOISE,
    "100 Hz flicker": np.abs(np.sin(generate_phase(50.02))) + 0.01 * NOISE,
    "flicker with harmonics": np.sin(generate_phase(1.3)) + 0.5 * np.sin(generate_phase(2.6)) + 0.05 * NOISE,
    "sawtooth": signal.sawtooth(generate_phase(1.17), 0) + 0.02 * NOISE,
    "aliased square wave": signal.square(generate_phase(65.1), 0.3) + 0.02 * NOISE,
    "heart rate": np.round(75 + 3 * NOISE[::64]).repeat(64),
}


@pytest.fixture(scope="module")
def wrist(data_directory):
    return pulsegate.read(data_directory / "wesad/S4/S4_E4_Data.zip")


@pytest.mark.parametrize("kind", NON_PULSES)
def test_a_non_pulse_is_rejected(kind):
    assert detect_missing_pulse(Signal(NON_PULSES[kind], 64), ENDS_S).all()


@pytest.mark.parametrize("kind", sorted(NON_PULSES.keys() - {"noise in bursts"}))
def test_a_steady_non_pulse_is_rejected_as_soon_as_it_fills_a_window(wrist, kind):
    pulse = wrist.signals["bvp"].get_segment(1500, 1680)
    bvp = Signal(np.concatenate([pulse, 20 * NON_PULSES[kind][: 90 * 64]]), 64)
    assert detect_missing_pulse(bvp, np.array([150, 180, 210, 225, 270])).tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("name", ["eda", "temp", "acc"])
def test_another_quantity_is_rejected(wrist, name):
    source = wrist.signals[name].slice(1000, 2000)
    bvp = resample_signal(replace(source, values=source.values.reshape(len(source.values), -1)[:, 0]), 64)
    assert detect_missing_pulse(bvp, np.arange(1030, 2000, 15)).all()


@pytest.mark.parametrize("name", ["resp", "ecg"])
def test_a_bedside_monitors_other_channels_are_rejected(data_directory, name):
    source = pulsegate.read(data_directory / "bidmc_01_Signals.csv.gz").signals[name]
    # Between shallow breaths, impedance respiration shows the heartbeat itself.
    assert detect_missing_pulse(resample_signal(source, 64), get_window_ends(480)).mean() > 0.9


@pytest.mark.parametrize("rate_hz", [4, 16, 25, 256, 500])
def test_a_pulse_at_a_sampling_rate_that_no_heart_matches_is_rejected(wrist, rate_hz):
    bvp = resample_signal(Signal(wrist.signals["bvp"].values[1000 * 64 :][: 240 * rate_hz], rate_hz), 64)
    assert detect_missing_pulse(bvp, ENDS_S).all()


@pytest.mark.slow
def test_a_band_off_the_wrist_is_rejected_on_its_pulse_alone(data_directory):
    signals = [pulsegate.read(path).signals["bvp"] for path in data_directory.glob("exam-stress/*/*/*.zip")]
    assert len(signals) == 6
    assert np.mean([detect_missing_pulse(bvp, get_window_ends(2000)) for bvp in signals]) >= 0.99


def test_the_result_depends_only_on_the_last_three_minutes(data_directory):
    bvp, ends_s = pulsegate.read(data_directory / "campanella/s16/export.zip").signals["bvp"], np.arange(1300, 1900, 13)
    expected = detect_missing_pulse(bvp, ends_s)
    assert 0 < expected.mean() < 1
    assert [detect_missing_pulse(bvp.slice(end - 179, end), np.array([end]))[0] for end in ends_s] == list(expected)


@pytest.mark.parametrize("bpm", [40, 66, 120])
def test_beats_that_scatter_around_a_fixed_grid_are_a_pulse(bpm):
    beats_s = np.arange(-3, 123, 60 / bpm)
    bvp = generate_finger_bvp(beats_s + 0.01 * NOISE[: len(beats_s)], 120)
    assert not detect_missing_pulse(bvp, get_window_ends(120)).any()
