"""Detect whether a BVP signal rises with each beat, as blood volume does, or falls, as light intensity does.

The evidence is an odd function of the signal, so an inverted signal gets the opposite polarity in every window.
"""

import numpy as np

from pulsegate.features.bvp_frames import HISTORY_S, BvpFrames
from pulsegate.features.bvp_quality import detect_missing_pulse
from pulsegate.features.bvp_segment import BvpSegment
from pulsegate.signals.recording import Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ, resample_signal
from pulsegate.signals.windows import WINDOW_S, split_batches

RISING, FALLING = 1, -1

_ROUNDNESS_WEIGHT = 4.0
_MAX_ROUNDNESS_EVIDENCE = 0.15


def detect_polarity(frames: BvpFrames, ends_s: np.ndarray) -> np.ndarray:
    """Return RISING or FALLING for each window, from the 180 s up to its end."""
    return np.where(compute_polarity_evidence(frames, ends_s) < 0, FALLING, RISING)


def detect_recording_polarity(bvp: Signal) -> str | None:
    """Return `rising` or `falling` for a whole signal at any rate, or None if no window holds a pulse."""
    bvp = resample_signal(bvp, STANDARD_RATES_HZ["bvp"])
    ends_s = np.arange(int(bvp.end_s), bvp.start_s, -WINDOW_S, dtype=np.int64)[::-1]
    total = 0.0
    for batch in split_batches(ends_s):
        segment = BvpSegment.from_signal(bvp, batch)
        total += np.nansum(compute_polarity_evidence(segment.frames, batch)[~detect_missing_pulse(segment, batch)])
    return None if total == 0 else "rising" if total > 0 else "falling"


def get_rising_windows(bvp: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Return the unfiltered samples of each window, negated where the pulse falls, (windows, samples)."""
    polarities = detect_polarity(BvpSegment.from_signal(bvp, ends_s).frames, ends_s)
    return bvp.windows(ends_s, WINDOW_S).astype(np.float64) * polarities[:, None]


def compute_polarity_evidence(frames: BvpFrames, ends_s: np.ndarray) -> np.ndarray:
    """Return a number for each window that is positive for a rising pulse, and NaN with no signal.

    The systolic upstroke is the steepest part of a beat at every site. At the wrist the crest is also rounder than the
    foot, which survives motion better. At the finger it is not, so roundness only decides where the slope does not.
    """
    history = frames.select_frames(ends_s, HISTORY_S)
    sines = frames.biphase[1].mean(axis=0)
    skewness, roundness = history.compute_mean(np.array([frames.periodic_skewness, -_ROUNDNESS_WEIGHT * sines]))
    return skewness + roundness.clip(-_MAX_ROUNDNESS_EVIDENCE, _MAX_ROUNDNESS_EVIDENCE)
