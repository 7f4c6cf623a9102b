"""A generated recording, for the demo, tests and benchmarks. No person's data is in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.signals.labels import Span
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ

_START_UNIX_S = 1_700_000_000.0
_PHASE_S = 360
_SETTLING_S = 30


@dataclass(frozen=True)
class Physiology:
    """Typical physiological values in one state."""

    heart_bpm: float
    breath_hz: float
    sinus_arrhythmia_bpm: float
    bvp_amplitude: float
    scl_us: float
    scrs_per_minute: float
    motion_g: float


PHYSIOLOGY_BY_STATE = {
    "neutral": Physiology(72, 0.27, 3, 60, 0.9, 0.7, 0.006),
    "stress": Physiology(104, 0.33, 1.5, 22, 3.6, 9, 0.03),
    "meditation": Physiology(63, 0.11, 7, 75, 0.7, 0, 0.003),
}


def synthetic_recording(seconds: int = 3 * _PHASE_S, seed: int = 0) -> tuple[Recording, list[Span]]:
    """What an E4 might record of six minutes each of neutral, stress and meditation, over and over, and those spans."""
    labels = list(PHYSIOLOGY_BY_STATE)
    spans = [
        Span(start, min(start + _PHASE_S, seconds), labels[start // _PHASE_S % len(labels)])
        for start in range(0, seconds, _PHASE_S)
    ]
    phases = [(_PHASE_S, PHYSIOLOGY_BY_STATE[span.label]) for span in spans]
    return generate_recording(phases, seconds, seed), spans


def generate_recording(phases: Sequence[tuple[int, Physiology]], seconds: int, seed: int) -> Recording:
    """The first `seconds` of `phases`, each a duration in seconds and its values. A tag marks each change."""
    random = np.random.default_rng(seed)
    ends_s = np.cumsum([duration_s for duration_s, _ in phases])
    corners_s = np.column_stack([np.r_[0, ends_s[:-1]] + _SETTLING_S, ends_s]).ravel()

    def interpolate_quantity(quantity: str, signal: str) -> np.ndarray:
        """A quantity at each sample of a signal, interpolated linearly between the states' values."""
        values = np.repeat([getattr(physiology, quantity) for _, physiology in phases], 2)
        return np.interp(np.arange(0, seconds, 1 / STANDARD_RATES_HZ[signal]), corners_s, values)

    def draw_slow_noise(samples: int, period_s: float) -> np.ndarray:
        points = random.standard_normal(int(seconds / period_s) + 2)
        return np.interp(np.linspace(0, seconds / period_s, samples), np.arange(len(points)), points)

    breath = np.sin(2 * np.pi * np.cumsum(interpolate_quantity("breath_hz", "bvp")) / STANDARD_RATES_HZ["bvp"])
    heart_bpm = (
        interpolate_quantity("heart_bpm", "bvp")
        + interpolate_quantity("sinus_arrhythmia_bpm", "bvp") * breath
        + 2 * draw_slow_noise(len(breath), 4)
    )
    beats = np.cumsum(heart_bpm) / 60 / STANDARD_RATES_HZ["bvp"]
    bvp = (
        _compute_bvp_wave(beats)
        * interpolate_quantity("bvp_amplitude", "bvp")
        * (1 + 0.08 * breath + 0.1 * draw_slow_noise(len(breath), 7))
    )

    level = interpolate_quantity("scl_us", "eda")
    onsets = random.random(len(level)) < interpolate_quantity("scrs_per_minute", "eda") / 60 / STANDARD_RATES_HZ["eda"]
    eda = level * (1 + 0.01 * draw_slow_noise(len(level), 40)) + _convolve_scrs(
        onsets * level * random.uniform(0.02, 0.1, len(level))
    )

    motion_g = interpolate_quantity("motion_g", "acc")
    acceleration = np.stack(
        [gravity + motion_g * draw_slow_noise(len(motion_g), 0.3) for gravity in (0.3, -0.2, 0.93)], axis=1
    )

    values = {  # rounded as an E4 rounds them
        "bvp": np.round(bvp + random.normal(0, 0.02, len(bvp)), 2),
        "eda": np.round(eda + random.normal(0, 0.002, len(eda)), 6),
        "temp": np.round(33 + 0.3 * draw_slow_noise(len(eda), 300), 2),
        "acc": np.round(acceleration * 64) / 64,
    }
    # Adding zero turns -0.0 into 0.0, which is how a file that is written and read again has it.
    signals = {name: Signal(samples + 0.0, STANDARD_RATES_HZ[name]) for name, samples in values.items()}
    return Recording("synthetic", signals, _START_UNIX_S, tuple(map(float, ends_s[:-1])))


def _compute_bvp_wave(beats: np.ndarray) -> np.ndarray:
    """A steep rise, a slow fall and a dicrotic bump in each beat."""
    angle = 2 * np.pi * beats
    return np.sin(angle) + 0.45 * np.sin(2 * angle - 0.3) + 0.15 * np.sin(3 * angle - 0.6)


def _convolve_scrs(sizes_us: np.ndarray) -> np.ndarray:
    """Skin conductance responses: each rises for about two seconds and recovers in about ten."""
    age_s = np.arange(0, 40, 1 / STANDARD_RATES_HZ["eda"])
    shape = np.exp(-age_s / 6) - np.exp(-age_s / 0.9)
    return np.convolve(sizes_us, shape / shape.max())[: len(sizes_us)]
