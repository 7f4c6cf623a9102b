"""Seeded signals that are not a pulse, at the pulse's standard rate: generated ones, and other real quantities."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import interpolate, signal

from pulsegate import Recording, Signal
from pulsegate.signals.resample import resample_signal

RATE_HZ = 64
DURATION_S = 210
TIMES_S = np.arange(DURATION_S * RATE_HZ) / RATE_HZ


class NonPulses:
    """`generators` maps each kind to a function that draws one example, with random parameters."""

    def __init__(self, seed: int, wrists: Sequence[Recording], bedside: Recording) -> None:
        self.rng, self.wrists, self.bedside = np.random.default_rng(seed), wrists, bedside
        draw = self.draw_log_uniform
        self.stationary: dict[str, Callable[[], np.ndarray]] = {
            "colored noise": lambda: self.draw_noise(lambda hz: hz ** -self.rng.uniform(-0.5, 2.2)),
            "broad-band noise": lambda: self.draw_band_noise(0.25, 1.5),
            "narrow-band noise": lambda: self.draw_band_noise(1.5, 20) + self.draw_sensor_noise(0.1),
            "noise of one or two steps": lambda: np.round(self.draw_band_noise(0.1, 1) * self.rng.uniform(0.2, 0.7)),
            "tone, steady or drifting": lambda: np.sin(self.draw_phase(draw(0.3, 6), 0.1)) + self.draw_sensor_noise(1),
            "three tones": lambda: np.sum([draw(0.3, 1) * np.sin(self.draw_phase(draw(0.5, 8))) for _ in range(3)], 0),
            "flicker at a heart's rate": lambda: self.draw_flicker(draw(0.6, 3.3) + RATE_HZ * self.rng.integers(2)),
            "fast flicker, aliased": lambda: self.draw_flicker(self.rng.uniform(4, 120)),
            "pulse at 4 to 8 times its rate": lambda: self.draw_segment(self.wrists, "bvp", draw(4, 8)),
            "pulse at 1/16 to 1/3 of its rate": lambda: self.draw_segment(self.wrists, "bvp", 1 / draw(3, 16)),
            "skin conductance": lambda: self.draw_segment(self.wrists, "eda"),
            "temperature": lambda: self.draw_segment(self.wrists, "temp"),
            "heart rate": lambda: np.round(75 + 5 * self.draw_wander(5))[::RATE_HZ].repeat(RATE_HZ),
            "respiration": lambda: self.draw_segment([self.bedside], "resp", draw(0.5, 1.2)),
            "ECG": lambda: self.draw_segment([self.bedside], "ecg", draw(0.7, 1.1)),
        }
        self.generators = self.stationary | {
            "noise in bursts": lambda: (
                self.draw_band_noise(0.25, 4) * np.exp(draw(0.3, 1.2) * self.draw_wander(draw(1, 10)))
            ),
            "shot noise": self.draw_shot_noise,
            "shot noise, low-passed": lambda: self.filter_low(self.draw_shot_noise()),
            "acceleration": lambda: self.draw_segment(self.wrists, "acc"),
            "acceleration, low-passed": lambda: self.filter_low(self.draw_segment(self.wrists, "acc")),
        }

    def draw_log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def draw_noise(self, compute_gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        frequencies_hz = np.maximum(np.fft.rfftfreq(len(TIMES_S), 1 / RATE_HZ), 1 / DURATION_S)
        noise = np.fft.irfft(np.fft.rfft(self.rng.normal(size=len(TIMES_S))) * compute_gain(frequencies_hz))
        return noise / noise.std()

    def draw_band_noise(self, min_q: float, max_q: float) -> np.ndarray:
        center_hz, q = self.draw_log_uniform(0.6, 4), self.draw_log_uniform(min_q, max_q)
        order = self.rng.choice([1, 2, 4])
        return self.draw_noise(lambda hz: (1 + (q * (hz / center_hz - center_hz / hz)) ** (2 * order)) ** -0.5)

    def draw_sensor_noise(self, max_std: float) -> np.ndarray:
        return self.draw_log_uniform(0.003, max_std) * self.draw_noise(lambda hz: hz ** self.rng.choice([0, -0.5]))

    def draw_wander(self, period_s: float) -> np.ndarray:
        knots = self.rng.normal(size=int(DURATION_S / period_s) + 3)
        return interpolate.CubicSpline(period_s * np.arange(len(knots)), knots)(TIMES_S)

    def draw_phase(self, frequency_hz: float, max_drift_hz: float = 0) -> np.ndarray:
        drift_hz = max_drift_hz * self.rng.choice([0, 0.1, 1]) * self.draw_wander(self.draw_log_uniform(8, 60))
        return 2 * np.pi * (np.cumsum(frequency_hz + drift_hz) / RATE_HZ + self.rng.random())

    def draw_flicker(self, frequency_hz: float) -> np.ndarray:
        phase = self.draw_phase(frequency_hz)
        waveforms = [
            signal.sawtooth(phase, self.rng.uniform(0, 0.4)),
            signal.square(phase, self.rng.uniform(0.1, 0.5)),
            np.abs(np.sin(phase / 2)),
            np.sin(phase) + 0.5 * np.sin(2 * phase) + 0.25 * np.sin(3 * phase),
        ]
        waveform = waveforms[self.rng.integers(len(waveforms))]
        return waveform / waveform.std() + self.draw_sensor_noise(0.5)

    def draw_shot_noise(self) -> np.ndarray:
        impulses = self.rng.exponential(size=len(TIMES_S)) * (
            self.rng.random(len(TIMES_S)) < self.draw_log_uniform(0.002, 0.1)
        )
        return signal.lfilter([1], np.poly([0.75, self.rng.uniform(0.9, 0.99)]), impulses) + self.draw_sensor_noise(
            0.05
        )

    def draw_segment(self, recordings: Sequence[Recording], name: str, speed: float = 1.0) -> np.ndarray:
        """Return part of one channel of a real signal, played at `speed` times its rate."""
        source = recordings[int(self.rng.integers(len(recordings)))].signals[name]
        channel = self.rng.choice(source.values.reshape(len(source.values), -1).T)
        length = int((DURATION_S + 1) * source.rate_hz * speed)
        start = self.rng.integers(max(len(channel) - length, 1))
        segment = Signal(np.resize(channel[start:], length), source.rate_hz * speed)
        return resample_signal(segment, RATE_HZ).values[: len(TIMES_S)].astype(np.float64)

    def filter_low(self, samples: np.ndarray) -> np.ndarray:
        sections = signal.butter(4, self.draw_log_uniform(1.5, 5), fs=RATE_HZ, output="sos")
        return signal.sosfilt(sections, samples - samples[0])

    def prepend_pulse(self, samples: np.ndarray) -> np.ndarray:
        """Return DURATION_S of a real pulse, followed by `samples` at 0.01 to 3 times its amplitude."""
        pulse = self.draw_segment(self.wrists, "bvp")
        scale = pulse.std() * self.draw_log_uniform(0.01, 3) / (samples.std() + 1e-9)
        return np.concatenate([pulse, scale * (samples - samples.mean())])
