"""SCRs, artifacts, the measures of skin conductance, and the default model's features of it."""

import numpy as np
import pytest
from scipy import ndimage, signal, stats

import pulsegate
from pulsegate.features.eda import analyze_eda
from pulsegate.features.eda_features import compute_eda_features
from pulsegate.features.eda_measures import measure_eda
from pulsegate.features.ranges import IndexRanges
from pulsegate.signals.recording import Signal
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import get_window_ends
from support.eda import create_eda_recording, generate_scr_train

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIMES_S = np.arange(4 * 300) / 4
PHASES_S = TIMES_S % 30
ENDS_S = np.array([120, 180, 240, 300])
ARTIFACTS_US = {  # each between two SCRs, which start 2 s into each 30 s
    "spike": 1.0 * ((PHASES_S >= 18) & (PHASES_S < 18.75)),
    "dip": -0.5 * ((PHASES_S >= 18) & (PHASES_S < 20)),
    "dip with a slow recovery": -0.5 * (PHASES_S >= 16) * np.exp(-np.abs(PHASES_S - 16)),
    "step up": 0.3 * ((TIMES_S + 12) // 30),
    "rattle": np.random.default_rng(0).normal(0, 0.2, len(TIMES_S)) * ((PHASES_S >= 16) & (PHASES_S < 22)),
}


@pytest.fixture(scope="module")
def wrist_eda(data_directory):
    return pulsegate.read(data_directory / "wesad/S9/S9_E4_Data.zip").signals["eda"]


def compute_feature_matrix(eda, ends_s):
    groups = compute_eda_features(analyze_eda(eda), ends_s)
    return np.concatenate([feature for name in groups for feature in groups[name]]).T


def test_rises_equal_those_that_scipy_detects(wrist_eda):
    smooth = signal.sosfiltfilt(signal.butter(2, 0.6, fs=4, output="sos"), ndimage.median_filter(wrist_eda.values, 5))
    peaks, troughs = signal.find_peaks(smooth)[0], np.r_[0, signal.find_peaks(-smooth)[0]]
    amplitudes = smooth[peaks] - smooth[troughs[np.searchsorted(troughs, peaks) - 1]]
    analysis, ends_s = analyze_eda(wrist_eda), get_window_ends(wrist_eda.end_s, 120)[1:]
    expected = IndexRanges.from_times(peaks / 4, ends_s - 120, ends_s).compute_sum(amplitudes >= 0.01)
    rises = IndexRanges.from_times(analysis.peak_times_s, ends_s - 120, ends_s)
    actual = rises.compute_sum(analysis.amplitudes_us >= 0.01)
    assert np.corrcoef(actual, expected)[0, 1] > 0.97 and actual.mean() == pytest.approx(expected.mean(), rel=0.15)


def test_the_level_is_the_mean_of_the_window(wrist_eda):
    ends_s = get_window_ends(wrist_eda.end_s, 120)[1:]
    actual = measure_eda(create_eda_recording(wrist_eda.values), ends_s)["skin_level_us"]
    is_valid = ~np.isnan(actual)
    assert is_valid.mean() > 0.95
    np.testing.assert_allclose(actual[is_valid], wrist_eda.windows(ends_s - 2, 28).mean(axis=1)[is_valid], rtol=0.01)


@pytest.mark.parametrize("rate_hz", [1, 4, 128])
def test_a_falling_level_has_no_scrs_at_any_rate(rate_hz):
    analysis, ends_s = analyze_eda(Signal(np.linspace(2.1, 2, 60 * rate_hz), rate_hz)), np.array([60])
    assert analysis.compute_scr_rate(ends_s) == 0
    assert analysis.select_samples(ends_s).compute_mean(analysis.smooth_us) == pytest.approx(2.03, abs=0.01)


@pytest.mark.parametrize("window_s", [15, 30, 45, 120])
@pytest.mark.parametrize(("amplitude_us", "level_us"), [(0.03, 0.3), (0.2, 2), (2, 10)])
def test_scrs_of_any_size_are_counted_and_are_no_artifacts(window_s, amplitude_us, level_us):
    recording = create_eda_recording(generate_scr_train(300, 15, amplitude_us, level_us))
    measures = measure_eda(recording, ENDS_S, window_s)
    np.testing.assert_allclose(measures["skin_responses_per_min"], 4 * window_s / (window_s - 2), rtol=0.02)
    np.testing.assert_allclose(measures["skin_level_us"], level_us + 0.4 * amplitude_us, rtol=0.02)
    assert (measures["eda_artifact_fraction"] < 0.1).all()


@pytest.mark.parametrize("name", ARTIFACTS_US)
def test_an_artifact_is_measured_and_is_no_scr(name):
    samples_us = generate_scr_train(300, 30) + ARTIFACTS_US[name]
    np.testing.assert_array_equal(analyze_eda(Signal(samples_us, 4)).count_scrs(ENDS_S - 120, ENDS_S), 4)
    fractions = measure_eda(create_eda_recording(samples_us), ENDS_S)["eda_artifact_fraction"]
    assert ((fractions > 0.08) & (fractions < 0.5)).all()


def test_noise_has_an_artifact_fraction_and_no_other_measure():
    measures = measure_eda(create_eda_recording(np.random.default_rng(0).normal(2, 0.3, 1200)), ENDS_S)
    assert (measures["eda_artifact_fraction"] > 0.9).all()
    assert np.isnan([measures["skin_level_us"], measures["skin_responses_per_min"]]).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0])
def test_a_long_window_is_measured_from_its_valid_part(value):
    samples_us = generate_scr_train(300)
    samples_us[4 * 270 :] = value
    measures = measure_eda(create_eda_recording(samples_us), np.array([300]), 240)
    assert measures["skin_level_us"] == pytest.approx(2.08, abs=0.02)
    assert measures["skin_responses_per_min"] == pytest.approx(4, abs=0.1)
    assert np.isnan(measure_eda(create_eda_recording(samples_us), np.array([300]))["skin_level_us"])


@pytest.mark.parametrize("samples_us", [[], [1.0] * 3, [np.nan] * 240])
def test_a_window_without_samples_has_no_measures(samples_us):
    measures = measure_eda(create_eda_recording(samples_us), np.array([60]))
    assert measures.pop("eda_coverage") == 0
    assert np.isnan(list(measures.values())).all()


@pytest.mark.slow
def test_the_artifact_fraction_ranks_windows_as_the_experts_do(data_directory):
    fractions, is_marked = [], []
    for path in sorted(data_directory.glob("truth/noneeg/*.csv")):
        majority = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:].sum(axis=1) >= 2
        recording = resample_to_standard_rates(pulsegate.read(data_directory / "noneeg" / path.stem / "signals.csv.gz"))
        ends_s = get_window_ends(5 * len(majority))
        fractions.extend(measure_eda(recording, ends_s)["eda_artifact_fraction"])
        is_marked.extend(majority[end_s // 5 - 6 : end_s // 5].any() for end_s in ends_s)
    marked, unmarked = np.compress(is_marked, fractions), np.compress(np.logical_not(is_marked), fractions)
    assert stats.mannwhitneyu(marked, unmarked).statistic / (len(marked) * len(unmarked)) > 0.96


def test_a_gain_change_moves_the_level_and_no_trend_feature():
    samples_us = generate_scr_train(300, 30)
    clean, changed = (
        compute_eda_features(analyze_eda(Signal(samples_us * gain, 4)), np.array([300]))
        for gain in (1, np.where(TIMES_S < 200, 1, 2))
    )
    assert changed["level"][0][0] == pytest.approx(clean["level"][0][0] + np.log(2), abs=0.02)
    np.testing.assert_allclose(changed["trend"], clean["trend"], atol=0.3)


def test_the_time_before_contact_is_no_rise():
    samples_us = np.where(TIMES_S < 200, 0.01, generate_scr_train(300))
    expected = compute_feature_matrix(Signal(np.where(TIMES_S < 200, np.nan, samples_us), 4), np.array([300]))
    np.testing.assert_allclose(compute_feature_matrix(Signal(samples_us, 4), np.array([300])), expected, atol=0.15)


def test_features_and_measures_have_the_same_bits_from_the_last_180_s(data_directory):
    eda = pulsegate.read(data_directory / "stress-predict/S17/S17.zip").signals["eda"]
    recording, ends_s = create_eda_recording(eda.values), np.arange(30, 3000, 53)
    assert analyze_eda(eda).is_step.sum() > 100
    features, measures = compute_feature_matrix(eda, ends_s), measure_eda(recording, ends_s)
    for index, end_s in enumerate(ends_s):
        recent, end = recording.slice(end_s - 180, end_s), ends_s[index : index + 1]
        np.testing.assert_array_equal(compute_feature_matrix(recent.signals["eda"], end)[0], features[index])
        for name, values in measure_eda(recent, end).items():
            np.testing.assert_array_equal(values, measures[name][index])
