import numpy as np
import pytest

import pulsegate
from pulsegate import Signal
from pulsegate.features.bvp_quality import detect_missing_pulse
from pulsegate.features.bvp_segment import BvpSegment
from pulsegate.features.hum import cancel_hum
from support.pulses import measure_signals

TIMES_S = np.arange(400 * 64) / 64
ENDS_S = np.array([30, 120, 255, 400])


@pytest.fixture(scope="module")
def samples(data_directory):
    return pulsegate.read(data_directory / "wesad/S4/S4_E4_Data.zip").signals["bvp"].get_segment(1400, 1800)


def add_hum(samples, mains_hz):
    return Signal(samples + samples.std() * np.sin(2 * np.pi * mains_hz * TIMES_S), 64)


def detect_hum(bvp):
    return BvpSegment.from_signal(bvp, ENDS_S).hum_detector.detect_hum(ENDS_S, 179)


@pytest.mark.parametrize("mains_hz", [59.96, 60, 60.02])
def test_aliased_hum_is_detected_and_cancelled(samples, mains_hz):
    bvp = add_hum(samples, mains_hz)
    assert detect_hum(bvp).all() and not detect_hum(Signal(samples, 64)).any()
    assert np.std(cancel_hum(bvp, 0, 179).values - samples[: 179 * 64]) < 0.05 * samples.std()


@pytest.mark.parametrize("mains_hz", [50.03, 60.02])
def test_hum_does_not_change_the_heart_rate(samples, mains_hz):
    expected = measure_signals(ENDS_S, bvp=Signal(samples, 64))["heart_rate_bpm"]
    assert np.isfinite(expected).all()
    actual = measure_signals(ENDS_S, bvp=add_hum(samples, mains_hz))["heart_rate_bpm"]
    np.testing.assert_allclose(actual, expected, atol=1)


def test_hum_alone_is_no_pulse(samples):
    noise = np.random.default_rng(0).normal(0, 0.1, len(TIMES_S))
    assert detect_missing_pulse(Signal(noise + np.sin(2 * np.pi * 60.02 * TIMES_S), 64), ENDS_S).all()


def test_a_window_with_hum_depends_only_on_its_last_three_minutes(samples):
    bvp = add_hum(samples, 60.02)
    bvp.values[: 200 * 64] = samples[: 200 * 64]
    expected = measure_signals(ENDS_S, bvp=bvp)["rmssd_ms"]
    actual = [measure_signals([end_s], bvp=bvp.slice(end_s - 179, end_s))["rmssd_ms"][0] for end_s in ENDS_S]
    np.testing.assert_array_equal(actual, expected)
