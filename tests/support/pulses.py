"""Generated pulses and ECGs with known beats."""

import numpy as np
from scipy import interpolate

from pulsegate import Recording, Signal
from pulsegate.features.heart import measure_heart


def generate_beats(bpm, duration_s, variability=0.025, seed=0):
    """Beat times with a respiratory arrhythmia and jitter. `variability` is relative to the interval."""
    even_s = np.arange(-3, duration_s + 3, 60 / bpm)
    changes = np.sin(2 * np.pi * 0.21 * even_s) + 0.4 * np.random.default_rng(seed).normal(size=len(even_s))
    return even_s[0] + np.cumsum(60 / bpm * (1 + variability * changes))


def generate_wrist_bvp(beats_s, duration_s):
    """A waveform that is steepest at `beats_s`."""
    angle = 2 * np.pi * interpolate.CubicSpline(beats_s, np.arange(len(beats_s)))(np.arange(duration_s * 64) / 64)
    return Signal(np.sin(angle) + 0.4 * np.sin(2 * angle), 64)


def sum_waves(beats_s, duration_s, rate_hz, waves):
    """Gaussians of (height, delay_s, rise_s, fall_s) at each beat, compressed above 75 beats a minute, with noise."""
    times_s = np.arange(duration_s * rate_hz)[:, None] / rate_hz
    nearest_s = beats_s.take(beats_s.searchsorted(times_s) + np.arange(-2, 2), mode="clip")
    ages_s = (times_s - nearest_s) / min(1, np.diff(beats_s).mean() / 0.8) ** 0.7
    values = sum(
        height * np.exp(-0.5 * ((ages_s - delay_s) / np.where(ages_s < delay_s, rise_s, fall_s)) ** 2).sum(axis=1)
        for height, delay_s, rise_s, fall_s in waves
    )
    return Signal(values + np.random.default_rng(0).normal(0, 0.005, len(values)), rate_hz)


def generate_finger_bvp(beats_s, duration_s, dicrotic_height=0.5):
    return sum_waves(beats_s, duration_s, 64, [(1, 0, 0.06, 0.1), (dicrotic_height, 0.33, 0.1, 0.12)])


def generate_ecg(beats_s, duration_s, t_height=0.3):
    waves = [(0.12, -0.16, 0.025, 0.025), (1, 0, 0.012, 0.012), (-0.2, 0.035, 0.01, 0.01), (t_height, 0.26, 0.05, 0.04)]
    return sum_waves(beats_s, duration_s, 250, waves)


def measure_signals(ends_s, window_s=30, **signals):
    return measure_heart(Recording("generated", signals), np.asarray(ends_s), window_s)


def compute_true_rates(beats_s, ends_s, window_s=30):
    return np.array([60 / np.diff(beats_s[(beats_s > end - window_s) & (beats_s < end)]).mean() for end in ends_s])
