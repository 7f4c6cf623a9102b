import numpy as np
import pytest

from pulsegate import Recording, Signal
from pulsegate.features.bvp_segment import BvpSegment
from pulsegate.features.quality import assess_quality
from support.pulses import generate_beats, generate_finger_bvp, generate_wrist_bvp, measure_signals

BEATS_S = generate_beats(70, 60)


def filter_samples(samples):
    return BvpSegment.from_signal(Signal(samples, 64), np.array([60]), 60).frames.waveform.values


def test_spikes_and_offset_jumps_are_removed():
    clean = generate_finger_bvp(BEATS_S, 60).values
    damaged = clean.copy()
    damaged[[700, 1500, 1501, 2222]] += [20, -5, -5, 2]
    damaged[3000:] += 10
    np.testing.assert_allclose(filter_samples(damaged), filter_samples(clean), atol=0.1)


def test_clipped_peaks_are_restored():
    clean = generate_wrist_bvp(BEATS_S, 60).values
    assert np.std(clean.clip(-0.9, 0.9) - clean) > 0.1
    assert np.nanstd(filter_samples(clean.clip(-0.9, 0.9)) - filter_samples(clean)) < 0.04


def test_a_stuck_reading_is_a_gap():
    samples = generate_wrist_bvp(BEATS_S, 60).values
    samples[20 * 64 : 25 * 64] = samples[20 * 64]
    seconds = filter_samples(samples).reshape(60, -1)
    assert np.isnan(seconds[22:25]).all() and np.isfinite(seconds[1:20]).all() and np.isfinite(seconds[27:59]).all()


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda samples: samples.clip(-0.9, 0.9), "ok"),
        (lambda samples: samples.clip(-0.2, 0.2), "no_pulse"),
        (lambda samples: np.round(samples * 20), "ok"),
        (lambda samples: np.round(samples * 1.2), "no_pulse"),
    ],
)
def test_heavy_distortion_gives_no_state_but_still_a_rate(damage, expected):
    bvp, ends_s = Signal(damage(generate_wrist_bvp(BEATS_S, 60).values), 64), np.array([45, 60])
    assert (assess_quality(Recording("distorted", {"bvp": bvp}), ends_s, ["bvp"]) == expected).all()
    np.testing.assert_allclose(measure_signals(ends_s, bvp=bvp)["heart_rate_bpm"], 70, atol=1)
