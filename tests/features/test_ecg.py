"""ECG beats, against the annotations of the MIT-BIH Arrhythmia Database."""

import numpy as np
import pytest
from scipy import interpolate, signal

from pulsegate import Recording, Signal
from pulsegate.core.errors import PulsegateError
from pulsegate.features import ecg, heart
from pulsegate.features.hrv import compute_rmssd
from pulsegate.features.statistics import compute_mean


def detect_beats(samples, rate_hz):
    """From separate 30 s windows, as the recipe finds them. Beats at the windows' edges count like any others."""
    windows = samples.reshape(-1, 30 * rate_hz)
    beats_s = ecg.detect_r_peaks(ecg.filter_ecg(windows, rate_hz), rate_hz) + 30 * np.arange(len(windows))[:, None]
    return beats_s[~np.isnan(beats_s)]


def score_beats(detected_s, annotated_s):
    """Sensitivity and precision. A detected beat matches at most one annotation, within the customary 150 ms."""
    distances_s = np.abs(annotated_s[:, None] - detected_s)
    hits = len(set(distances_s.argmin(axis=1)[distances_s.min(axis=1) < 0.15]))
    return hits / len(annotated_s), hits / len(detected_s)


@pytest.mark.parametrize("rate_hz", [360, 128])
@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("record", ["100", "113"])
@pytest.mark.slow
def test_beats_match_the_annotations(mitdb, record, lead, rate_hz):
    leads, annotated_s = mitdb[record]
    detected_s = detect_beats(signal.resample_poly(leads[:, lead], rate_hz, 360), rate_hz)
    sensitivity, precision = score_beats(detected_s, annotated_s)
    print(f"{len(annotated_s)} beats: sensitivity {sensitivity:.2%}, precision {precision:.2%}")
    assert min(sensitivity, precision) >= 0.995


@pytest.mark.slow
def test_beats_survive_inversion_drift_hum_and_a_chest_straps_rate(mitdb):
    leads, annotated_s = mitdb["100"]
    samples = signal.resample_poly(leads[: 300 * 360, 0], 700, 360)
    times_s = np.arange(len(samples)) / 700
    damaged = 1000 * (2 * np.sin(2 * np.pi * 0.3 * times_s) + 0.3 * np.sin(2 * np.pi * 50 * times_s) - samples) + 5e4
    assert min(score_beats(detect_beats(damaged, 700), annotated_s[annotated_s < 300])) >= 0.995


@pytest.mark.slow
def test_variability_matches_the_annotations_even_at_128_hz(mitdb):
    leads, annotated_s = mitdb["100"]
    recording = Recording("100", {"ecg": Signal(signal.resample_poly(leads[:, 0], 128, 360), 128)})
    ends_s = np.arange(30, 1801, 30)
    actual = heart.detect_heartbeats(recording, "ecg", ends_s, 30).intervals_s
    annotated = [np.diff(annotated_s[(annotated_s >= end - 30) & (annotated_s < end)]) for end in ends_s]
    assert np.median(np.abs(compute_mean(actual) - [row.mean() for row in annotated])) < 0.0005
    assert np.median(np.abs(compute_rmssd(actual) - [np.sqrt(np.mean(np.diff(row) ** 2)) for row in annotated])) < 0.002


@pytest.mark.slow
def test_the_baseline_is_scipys_least_squares_spline(mitdb):
    windows = mitdb["113"][0][: 60 * 360, 0].reshape(2, -1)
    indices = np.arange(windows.shape[1])
    spline = interpolate.LSQUnivariateSpline(indices, windows[1], np.arange(5, 30, 5) * 360)
    np.testing.assert_allclose(ecg.fit_baseline(windows, 360)[1], spline(indices), atol=1e-9)


@pytest.mark.slow
def test_an_ecg_without_beats_is_no_pulse_and_a_missing_one_a_gap(mitdb):
    samples = mitdb["100"][0][: 150 * 360, 0].reshape(5, -1).copy()
    samples[1] = 0.7
    samples[2] = np.random.default_rng(0).normal(size=samples.shape[1])
    samples[3, 99:199] = np.nan
    recording = Recording("100", {"ecg": Signal(samples.ravel(), 360)})
    quality_flags = heart.assess_quality_with_ecg(recording, np.arange(30, 151, 30), ["ecg"])
    assert quality_flags.tolist() == ["ok", "no_pulse", "no_pulse", "gap", "ok"]
    # The last window's horizon covers all three, and has the beats of its own 30 s only.
    times_s = heart.detect_heartbeats(recording, "ecg", np.array([150]), 120).times_s
    assert -30 < np.nanmin(times_s) < -29


def test_a_slow_ecg_is_an_error():
    with pytest.raises(PulsegateError, match="ecg is sampled at 32 Hz"):
        heart.measure_heart(Recording("slow", {"ecg": Signal(np.zeros(960), 32)}), np.array([30]), 30)


@pytest.mark.parametrize("kind", ["white noise", "mains hum", "square wave", "sawtooth", "electrode pops", "pulse"])
def test_a_signal_that_is_not_an_ecg_has_no_rate(kind):
    rng, phase = np.random.default_rng(0), 2 * np.pi * np.arange(120 * 250) / 250
    samples = {
        "white noise": 0,
        "mains hum": 100 * np.sin(50.02 * phase),
        "square wave": 100 * signal.square(1.1 * phase),
        "sawtooth": 100 * signal.sawtooth(1.1 * phase),
        "electrode pops": 1000.0 * (rng.random(len(phase)) < 1.2 / 250),
        "pulse": 100 * (np.sin(1.1 * phase) + 0.4 * np.sin(2.2 * phase)),
    }[kind] + rng.normal(size=len(phase))
    recording = Recording(kind, {"ecg": Signal(samples, 250)})
    assert np.isnan(heart.measure_heart(recording, np.arange(30, 121, 15), 30)["heart_rate_bpm"]).all()
