from collections import Counter

import numpy as np
import pytest

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.labels import Span, find_rest_span, label_windows
from pulsegate.signals.resample import resample_signal, resample_to_standard_rates
from pulsegate.signals.windows import get_window_ends, split_batches


def test_the_grid():
    assert get_window_ends(29.9).tolist() == []
    assert get_window_ends(74.9).tolist() == [30, 45, 60]
    assert get_window_ends(33, step_s=1).tolist() == [30, 31, 32, 33]
    assert get_window_ends(100, start_s=16).tolist() == [60, 75, 90]


def test_windows_are_nan_outside_the_signal():
    signal = Signal(np.arange(4), rate_hz=1, offset_s=2)
    expected = [[np.nan] * 3, [np.nan, 0, 1], [2, 3, np.nan], [np.nan] * 3]
    np.testing.assert_array_equal(signal.windows(np.array([1, 4, 7, 20]), 3), expected)


def test_a_slice_keeps_its_times():
    signal = Signal(np.arange(400), rate_hz=4, offset_s=0.5).slice(10, 20).slice(12, 99)
    assert (signal.start_s, signal.end_s, signal.values[0]) == (12, 20, 46)


def test_a_label_must_cover_more_than_half_of_a_window():
    spans = [Span(0, 45, "a"), Span(45, 70, "b"), Span(75, 82, "b")]
    assert label_windows(spans, np.array([30, 59, 60, 61, 90, 120])).tolist() == ["a", "a", "", "b", "b", ""]


def test_a_rest_is_the_first_five_minutes_of_the_first_span():
    spans = [Span(900, 1000, "calm"), Span(100, 800, "calm"), Span(0, 50, "walk")]
    assert (find_rest_span(spans, "Calm", 2000), find_rest_span(spans, "walk", 2000)) == ((100, 400), (0, 50))


@pytest.mark.slow
def test_wesad_gives_the_papers_labelled_windows(data_directory):
    counts = Counter()
    for labels in (data_directory / "wesad").glob("*/labels.csv"):
        recording = pulsegate.read(labels.parent)
        counts.update(
            filter(None, label_windows(read_labels(labels, recording), get_window_ends(recording.duration_s)))
        )
    assert counts == {"neutral": 1173, "stress": 662, "amusement": 371, "meditation": 792}


def build_tone(hz, rate_hz, offset_s=0.0):
    return Signal(np.sin(2 * np.pi * hz * (offset_s + np.arange(60 * rate_hz) / rate_hz)), rate_hz, offset_s)


@pytest.mark.parametrize("rate_hz", [25, 50, 63.99, 100, 125, 1000])
def test_resampling_keeps_a_pulse_and_delays_it_by_a_known_time(rate_hz):
    result = resample_signal(build_tone(1.3, rate_hz, offset_s=0.3), 64)
    delay_s = 4 / min(rate_hz, 64) - 1 / 64
    expected = np.sin(2 * np.pi * 1.3 * (np.arange(64, 64 * 59) / 64 - delay_s))
    np.testing.assert_allclose(result.get_segment(1, 59), expected, atol=0.01)


@pytest.mark.parametrize(("hz", "from_hz", "to_hz"), [(50, 500, 64), (60, 250, 64), (3.9, 128, 4), (50, 256, 4)])
def test_resampling_does_not_fold_hum_into_the_signal(hz, from_hz, to_hz):
    assert np.abs(resample_signal(build_tone(hz, from_hz), to_hz).get_segment(2, 58)).max() < 0.02


@pytest.mark.parametrize("rate_hz", [3.9991, 1, 4, 25, 128])
def test_resampling_a_slice_gives_the_same_bits_and_needs_nothing_later(rate_hz):
    signal = Signal(np.random.default_rng(0).normal(size=(round(60 * rate_hz), 3)), rate_hz, 0.1)
    np.testing.assert_array_equal(
        resample_signal(signal.slice(13, 40), 4).get_segment(20, 40), resample_signal(signal, 4).get_segment(20, 40)
    )


def test_resampling_keeps_a_gap_and_a_level():
    values = np.full(6000, 100_000.0)
    values[2000:2100] = np.nan
    eda = resample_to_standard_rates(Recording("", {"eda": Signal(values, 100)})).signals["eda"]
    assert np.isnan(eda.get_segment(20, 21)).all()
    assert (eda.get_segment(0, 20) == 100_000).all()
    assert (eda.get_segment(23.5, 60) == 100_000).all()


@pytest.mark.parametrize("shape", [(400,), (400, 3)])
def test_many_windows_equal_each_one_alone(shape):
    signal = Signal(np.random.default_rng(0).normal(size=shape), 4, offset_s=10.1)
    ends_s = np.array([-500, *range(0, 130, 3), 5000])
    expected = np.concatenate([signal.windows(ends_s[[index]], 7) for index in range(len(ends_s))])
    np.testing.assert_array_equal(signal.windows(ends_s, 7), expected)


@pytest.mark.parametrize(("count", "step_s"), [(1, 15), (525, 15), (5759, 15), (9000, 1), (300, 600)])
def test_batches_cover_the_windows_and_are_bounded(count, step_s):
    ends_s = 30 + step_s * np.arange(count)
    batches = list(split_batches(ends_s))
    np.testing.assert_array_equal(np.concatenate(batches), ends_s)
    assert max(map(len, batches)) <= 600 and max(map(np.ptp, batches)) <= 9000
