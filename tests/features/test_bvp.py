"""Beats and features of BVP, against known beats, SciPy and other sensors."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.features.bvp_features import compute_bvp_features
from pulsegate.features.heart import detect_heartbeats, measure_heart
from pulsegate.features.hrv import compute_rmssd
from pulsegate.features.ranges import IndexRanges
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import get_window_ends
from support.pulses import compute_true_rates, generate_beats, generate_finger_bvp, generate_wrist_bvp, measure_signals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def export_path(data_directory):
    return data_directory / "wesad/S9/S9_E4_Data.zip"


@pytest.fixture(scope="module")
def wrist(export_path):
    return pulsegate.read(export_path)


def detect_intervals(bvp, ends_s, duration_s=30):
    return detect_heartbeats(Recording("bvp", {"bvp": bvp}), "bvp", np.asarray(ends_s), duration_s).intervals_s


def stack_features(bvp, ends_s):
    return np.concatenate([feature for group in compute_bvp_features(bvp, ends_s).values() for feature in group]).T


def test_heart_rate_from_a_finger_equals_the_ecgs(data_directory):
    signals = resample_to_standard_rates(pulsegate.read(data_directory / "bidmc_01_Signals.csv.gz")).signals
    r_peaks_s = signal.find_peaks(signals["ecg"].values, distance=50, prominence=0.4)[0] / 125
    ends_s = get_window_ends(480)
    expected = [60 / np.median(np.diff(r_peaks_s[(r_peaks_s > end - 30) & (r_peaks_s < end)])) for end in ends_s]
    np.testing.assert_allclose(measure_signals(ends_s, bvp=signals["bvp"])["heart_rate_bpm"], expected, atol=1.5)


@pytest.mark.slow
def test_wrist_intervals_agree_with_the_devices_own(export_path, wrist):
    with zipfile.ZipFile(export_path) as archive, archive.open("IBI.csv") as file:
        times_s, intervals_s = np.loadtxt(file, delimiter=",", skiprows=1).T
    ends_s = get_window_ends(wrist.duration_s)
    expected = 60 / IndexRanges.from_times(times_s, ends_s - 30, ends_s).compute_mean(intervals_s, min_count=25)
    errors = np.abs(measure_heart(wrist, ends_s, 30)["heart_rate_bpm"] - expected)[~np.isnan(expected)]
    assert len(errors) > 50 and np.median(errors) < 0.6 and np.quantile(errors, 0.95) < 2.5


@pytest.mark.slow
def test_rmssd_equals_that_of_scipys_upstrokes_where_the_pulse_is_clean(wrist):
    wave = signal.sosfiltfilt(signal.butter(2, [0.5, 8], "bandpass", fs=64, output="sos"), wrist.signals["bvp"].values)
    slopes = np.gradient(signal.resample_poly(wave, 8, 1))
    beats_s = signal.find_peaks(slopes, height=0, distance=256)[0] / 512
    ends_s = get_window_ends(wrist.duration_s)
    expected = compute_rmssd(
        IndexRanges.from_times(beats_s[1:], ends_s - 30, ends_s - 2).gather_rows(np.diff(beats_s), 90)
    )
    intervals_s = detect_intervals(wrist.signals["bvp"], ends_s)
    errors = np.abs(compute_rmssd(intervals_s) / expected - 1)[np.nansum(intervals_s, axis=1) > 27.5]
    assert len(errors) > 30 and np.median(errors) < 0.03


@pytest.mark.parametrize("bpm", [35, 42, 60, 95, 150, 185, 200])
def test_known_beats_give_their_rate_and_rmssd(bpm):
    intervals_s = 60 / bpm * (1 + 0.04 * np.sin(1.3 * np.arange(4 * bpm)))
    measures = measure_signals([170], 120, bvp=generate_wrist_bvp(np.cumsum(intervals_s), 180))
    assert measures["heart_rate_bpm"] == pytest.approx(bpm, abs=0.3)
    assert measures["rmssd_ms"] == pytest.approx(1000 * compute_rmssd(intervals_s), rel=0.2)


@pytest.mark.parametrize("dicrotic_height", [0, 0.4, 0.7])
@pytest.mark.parametrize("bpm", [35, 42, 55, 75, 110, 160, 200])
def test_a_finger_pulse_is_not_tracked_at_a_harmonic(bpm, dicrotic_height):
    beats_s, ends_s = generate_beats(bpm, 60), get_window_ends(60)
    actual = measure_signals(ends_s, bvp=generate_finger_bvp(beats_s, 60, dicrotic_height))["heart_rate_bpm"]
    np.testing.assert_allclose(actual, compute_true_rates(beats_s, ends_s), atol=1)


@pytest.mark.slow
def test_the_model_sees_the_rate_that_is_measured(wrist):
    ends_s = np.arange(2000, 4000, 15)
    measured = measure_heart(wrist, ends_s, 30)["heart_rate_bpm"]
    feature = compute_bvp_features(wrist.signals["bvp"], ends_s)["rate"][-1][0]
    assert np.isfinite(measured).mean() > 0.7
    np.testing.assert_allclose(measured[np.isfinite(measured)], 60 * np.exp(feature[np.isfinite(measured)]))


@pytest.mark.parametrize(("breaths_per_minute", "band"), [(6, 2), (9, 3), (13, 4), (18, 5)])
def test_breathing_shows_in_its_band(breaths_per_minute, band):
    even_s = np.arange(0, 200, 0.75)
    beats_s = even_s + 0.05 * np.sin(2 * np.pi * breaths_per_minute / 60 * even_s)
    bands = compute_bvp_features(generate_wrist_bvp(beats_s, 180), np.array([180]))["breathing_in_rate"][:6]
    assert (np.argmax(bands, axis=0) == band).all()


def test_a_missed_beat_is_not_an_interval():
    bvp = generate_wrist_bvp(np.arange(0, 100, 0.8), 90)
    bvp.values[70 * 64 : round(70.8 * 64)] = bvp.values[70 * 64]
    assert np.nanmax(detect_intervals(bvp, [90])) < 0.9


def test_intervals_are_independent_of_scale_and_offset(wrist):
    bvp, ends_s = wrist.signals["bvp"].slice(2000, 2600), np.arange(2030, 2600, 30)
    scaled = replace(bvp, values=bvp.values * 1e-6 + 1e-4)
    np.testing.assert_allclose(detect_intervals(scaled, ends_s), detect_intervals(bvp, ends_s), atol=1e-4)


@pytest.mark.slow
def test_features_depend_only_on_the_last_three_minutes(data_directory):
    bvp = pulsegate.read(data_directory / "campanella/s13/export.zip").signals["bvp"]
    bvp.values[900 * 64 :] *= -1
    bvp.values[600 * 64 : 800 * 64] = bvp.values[600 * 64 : 800 * 64].clip(-20, 20)
    bvp.values[400 * 64 : 401 * 64] = np.nan
    ends_s = np.arange(30, 1500, 23)
    actual = [stack_features(bvp.slice(end_s - 179, end_s), np.array([end_s]))[0] for end_s in ends_s]
    np.testing.assert_array_equal(actual, stack_features(bvp, ends_s))


@pytest.mark.parametrize("values", [[], [1.0] * 5, [0.0] * 6400, [np.nan] * 6400, [np.inf, 0.0] * 3200])
def test_a_signal_without_beats_has_no_rate(values):
    assert np.isnan(measure_signals([30, 90], bvp=Signal(np.array(values), 64))["heart_rate_bpm"]).all()
