"""Statistics and heart rate variability of real signals, against SciPy and NumPy one window at a time."""

import numpy as np
import pytest
from scipy import signal, stats

import pulsegate
from pulsegate.features import heart, hrv, statistics

ENDS_S = np.arange(2400, 6000, 300)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def wrist(data_directory):
    return pulsegate.read(data_directory / "wesad" / "S2" / "S2_E4_Data.zip")


@pytest.fixture(scope="module")
def beats(wrist):
    found = heart.detect_heartbeats(wrist, "bvp", ENDS_S, 120)
    assert np.isnan(found.intervals_s[np.isfinite(found.times_s)]).any()  # some beats are doubtful
    return found


def assert_features(found, row, expected):
    assert set(found) == set(expected)
    for name, value in expected.items():
        assert found[name][row] == pytest.approx(value, rel=1e-6, abs=1e-12, nan_ok=True), name


@pytest.mark.parametrize("name", ["bvp", "eda", "temp"])
def test_the_22_statistics(wrist, name):
    rate_hz = wrist.signals[name].rate_hz
    windows = wrist.signals[name].windows(ENDS_S, 30).astype(float)
    found = statistics.compute_waveform_statistics(windows, rate_hz)
    assert len(found) == 22
    for row, x in enumerate(windows):
        slopes, bends = np.diff(x) * rate_hz, np.diff(x, 2) * rate_hz**2
        expected = {
            "mean": x.mean(),
            "max": x.max(),
            "min": x.min(),
            "median": np.median(x),
            "std": x.std(),
            "variance": x.var(),
            "skewness": stats.skew(x),
            "kurtosis": stats.kurtosis(x, fisher=False),
            "zero_crossings": np.count_nonzero(np.diff(np.sign(x - x.mean()))),
            "entropy": stats.entropy(np.histogram(x, 10)[0], base=2),
            "energy": np.mean(x**2),
            **{f"moment_{order}": stats.moment(x, order) for order in (3, 4, 5, 6)},
            "first_change": np.abs(slopes).mean(),
            "second_change": np.abs(bends).mean(),
            "relative_first_change": np.abs(np.diff(stats.zscore(x))).mean() * rate_hz,
            "relative_second_change": np.abs(np.diff(stats.zscore(x), 2)).mean() * rate_hz**2,
            "net_change": (x[-1] - x[0]) / ((len(x) - 1) / rate_hz),
            "steepest_rise": slopes.max(),
            "steepest_fall": slopes.min(),
        }
        assert_features(found, row, expected)


@pytest.mark.parametrize("length", [1920, 1919])
def test_the_spectrum_and_its_entropy(wrist, length):
    windows = wrist.signals["bvp"].windows(ENDS_S, 30).astype(float)[:, :length]
    expected = signal.periodogram(windows, scaling="spectrum")[1][:, 1:]
    np.testing.assert_allclose(statistics.compute_power_spectrum(windows), expected, rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(statistics.compute_entropy(expected), stats.entropy(expected, base=2, axis=1))


def test_the_summary_leaves_out_what_is_missing(beats):
    found = statistics.summarize_values(beats.intervals_s)
    quartiles = ("min", "lower_quartile", "median", "upper_quartile", "max")
    for row, x in enumerate(beats.intervals_s):
        expected = dict(zip(quartiles, np.nanpercentile(x, [0, 25, 50, 75, 100]), strict=True))
        assert_features(found, row, expected | {"mean": np.nanmean(x), "std": np.nanstd(x)})


def test_interval_and_poincare_features(beats):
    found = hrv.compute_interval_features(beats.intervals_s) | hrv.compute_poincare(beats.intervals_s)
    for row, padded in enumerate(beats.intervals_s):
        x = padded[~np.isnan(padded)]
        pairs = np.array([padded[:-1], padded[1:]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        covariance, across, along = np.cov(pairs, bias=True), np.array([1, -1]), np.array([1, 1])
        sd1, sd2 = (np.sqrt(axis @ covariance @ axis / 2) if len(pairs.T) >= 3 else np.nan for axis in (across, along))
        expected = {
            "mean": x.mean(),
            "median": np.median(x),
            "mode": (stats.mode(x // 0.05).mode + 0.5) * 0.05,
            "sdnn": x.std(),
            "variation": stats.variation(x),
            "kurtosis": stats.kurtosis(x, fisher=False),
            "rmssd": np.sqrt(np.mean((across @ pairs) ** 2)),
            "nn50": np.sum(np.abs(across @ pairs) > 0.05),
        }
        assert_features(found, row, expected | {"sd1": sd1, "sd2": sd2, "sd1_sd2": sd1 / sd2})


def test_the_periodogram_is_scipys(beats):
    frequencies_hz = np.linspace(0.04, 0.4, 19)
    found = hrv.compute_lomb_scargle(beats.times_s, beats.intervals_s, frequencies_hz)
    for power, times_s, x in zip(found, beats.times_s, beats.intervals_s, strict=True):
        known = ~np.isnan(x)
        expected = signal.lombscargle(times_s[known], x[known] - x[known].mean(), 2 * np.pi * frequencies_hz)
        np.testing.assert_allclose(power, expected, rtol=1e-6)


@pytest.mark.parametrize("lost", [0, 0.1])
def test_band_powers_are_the_variance_of_each_rhythm(lost):
    times_s = np.arange(0, 120, 0.8)[None]
    intervals_s = 0.8 + 0.04 * np.sin(2 * np.pi * 0.103 * times_s) + 0.02 * np.sin(2 * np.pi * 0.267 * times_s)
    intervals_s[times_s > 120 * (1 - lost)] = np.nan
    powers = hrv.compute_band_powers(times_s, intervals_s)
    assert powers["lf"][0] == pytest.approx(0.04**2 / 2, rel=0.25)
    assert powers["hf"][0] == pytest.approx(0.02**2 / 2, rel=0.25)
    assert powers["lf_hf"][0] == pytest.approx(4, rel=0.3)


def test_no_beats_give_nan_and_a_flat_line_gives_numbers():
    nothing = np.full((2, 120), np.nan)
    features = (
        hrv.compute_interval_features(nothing) | hrv.compute_poincare(nothing) | statistics.summarize_values(nothing)
    )
    assert np.isnan(list((features | hrv.compute_band_powers(nothing, nothing)).values())).all()
    flat = statistics.compute_waveform_statistics(np.full((2, 40), 33.0), 4)
    assert {name for name, values in flat.items() if values.any()} == {"mean", "max", "min", "median", "energy"}


@pytest.mark.parametrize("count", [3, 5])
def test_the_elementwise_median_ignores_nan(count):
    rng = np.random.default_rng(0)
    arrays = np.where(rng.random((count, 400)) < 0.5, np.nan, rng.normal(size=(count, 400)))
    expected = np.ma.median(np.ma.masked_invalid(arrays), axis=0).filled(np.nan)
    np.testing.assert_array_equal(statistics.compute_elementwise_median(arrays), expected)
