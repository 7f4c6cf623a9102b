"""Examples of what is and is not skin conductance, each 180 s at 4 Hz, for fitting and scoring the validity check."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pulsegate import Signal
from pulsegate.signals.resample import resample_signal
from pulsegate.signals.windows import MEMORY_S

RATE_HZ = 4
SAMPLE_COUNT = MEMORY_S * RATE_HZ
TIMES_S = np.arange(SAMPLE_COUNT) / RATE_HZ
DEVICE_EFFECTS = (  # repeated in proportion to their probability
    *("smoothing", "smoothing", "lower rate", "hum", "artifacts", "rounding"),
    *("higher rate", "higher rate", "higher rate", "artifacts", "drift", "none"),
)


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_excerpt(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """One in 30 starts with the recording, where a sensor settles."""
    begin = rng.integers(len(samples) - SAMPLE_COUNT) if rng.random() > 1 / 30 else 0
    return samples[begin : begin + SAMPLE_COUNT].astype(np.float64)


def draw_noise(rng: Generator, get_gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Standardized Gaussian noise with the amplitude spectrum `get_gain(frequencies_hz)`."""
    frequencies_hz = np.maximum(np.fft.rfftfreq(2048, 1 / RATE_HZ), RATE_HZ / 2048)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=2048)) * get_gain(frequencies_hz))[:SAMPLE_COUNT]
    return (noise - noise.mean()) / noise.std()


def draw_white_noise(rng: Generator, min_std: float, max_std: float) -> np.ndarray:
    return rng.normal(0, draw_log_uniform(rng, min_std, max_std), SAMPLE_COUNT)


def scale_to_conductance(rng: Generator, waveform: np.ndarray, min_depth: float = 0.01) -> np.ndarray:
    """A waveform of unit size around a plausible level, sometimes with a sensor's noise and resolution."""
    samples = draw_log_uniform(rng, 0.05, 40) * (1 + draw_log_uniform(rng, min_depth, 1) * waveform)
    samples += draw_white_noise(rng, 2e-4, 4e-3) * (rng.random() < 0.4)
    return np.round(samples, rng.choice([3, 6, 6]))


def add_artifacts(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """A few spikes, and sometimes a step."""
    gains = np.ones(SAMPLE_COUNT)
    gains[rng.integers(SAMPLE_COUNT, size=rng.integers(1, 8))] = 1 + rng.uniform(-1, 1.5)
    gains[rng.integers(SAMPLE_COUNT) :] *= rng.choice([1, draw_log_uniform(rng, 0.5, 2)])
    return samples * gains


def simulate_other_device(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """Smoothed, resampled, quantized or slightly damaged. Both classes get this, so it is evidence of neither."""
    match rng.choice(DEVICE_EFFECTS):
        case "smoothing":
            taps = np.hanning(rng.choice([5, 7, 9]))
            return np.convolve(np.pad(samples, len(taps) // 2, "edge"), taps / taps.sum(), "valid")
        case "lower rate":
            step = rng.choice([2, 4])
            return rng.choice([samples[::step].repeat(step), np.interp(TIMES_S, TIMES_S[::step], samples[::step])])
        case "hum":
            hum_us = min(draw_log_uniform(rng, 0.001, 0.03), 0.1 * samples.mean())
            return samples + hum_us * np.sin(2 * np.pi * rng.uniform(1.9, 2) * TIMES_S)
        case "artifacts":
            return add_artifacts(rng, samples)
        case "drift":
            cycles = TIMES_S / draw_log_uniform(rng, 600, 3600) + rng.random()
            return samples + draw_log_uniform(rng, 0.03, 0.3) * samples.mean() * np.sin(2 * np.pi * cycles)
        case "rounding":
            return np.round(samples, 2)
        case "higher rate":
            rate_hz = int(rng.choice([8, 15, 32, 64]))
            times_s = np.arange(MEMORY_S * rate_hz) / rate_hz
            held, interpolated = samples[(times_s * RATE_HZ).astype(int)], np.interp(times_s, TIMES_S, samples)
            return resample_signal(Signal(rng.choice([held, interpolated]), rate_hz), RATE_HZ).values
    return samples


def generate_responses(rng: Generator) -> np.ndarray:
    """Textbook SCRs of three shapes, at random or at a fixed interval, as palm electrodes or a simulator give them."""
    interval_s, rise_s, decay_s = (draw_log_uniform(rng, *limits) for limits in ((7, 40), (0.4, 1.3), (2, 10)))
    intervals_s = 1 + rng.exponential(interval_s, 60) if rng.random() < 0.6 else np.full(60, interval_s)
    onsets_s = np.cumsum(intervals_s) - rng.uniform(40, 80)
    ages_s = np.maximum(TIMES_S[:, None] - onsets_s[onsets_s < MEMORY_S], 0)
    match rng.integers(3):
        case 0:
            shapes = np.exp(-ages_s / decay_s) - np.exp(-ages_s / rise_s)
        case 1:
            shapes = (1 - np.exp(-((ages_s / rise_s / 1.3) ** 2))) * np.exp(-ages_s / decay_s)
        case _:
            rise = np.sin(np.pi / 4 * ages_s / rise_s) ** 2
            shapes = np.where(ages_s < 2 * rise_s, rise, np.exp((2 * rise_s - ages_s) / decay_s))
    amplitudes = draw_log_uniform(rng, 0.01, 0.4) * rng.lognormal(0, rng.choice([0, 0.3, 0.7]), shapes.shape[1])
    drift = draw_log_uniform(rng, 0.002, 0.04) * draw_noise(rng, lambda hz: (1 + (hz / 0.008) ** 4) ** -0.5)
    samples = draw_log_uniform(rng, 0.2, 25) * (1 + shapes @ amplitudes + drift * (rng.random() < 0.7))
    return samples + min(np.ptp(samples) / 15, 0.01) * draw_white_noise(rng, 0.03, 1) * (rng.random() < 0.75)


def generate_white_noise(rng: Generator) -> np.ndarray:
    normal = rng.normal(size=SAMPLE_COUNT)
    uniform, laplace = rng.uniform(-1.7, 1.7, SAMPLE_COUNT), rng.laplace(size=SAMPLE_COUNT) / 1.4
    noise = rng.choice([normal, normal, normal, uniform, laplace, np.abs(normal), np.round(uniform)])
    return scale_to_conductance(rng, noise + rng.choice([0, rng.random()]) * np.roll(noise, 1), 0.003)


def generate_power_law_noise(rng: Generator) -> np.ndarray:
    exponent = rng.uniform(-2, 1.5)
    return scale_to_conductance(rng, draw_noise(rng, lambda hz: hz ** (-exponent / 2)))


def generate_random_walk(rng: Generator) -> np.ndarray:
    exponent = rng.choice([2, rng.uniform(1.5, 3)])
    candidates = [draw_noise(rng, lambda hz: hz ** (-exponent / 2)), np.cumsum(rng.normal(0, 0.1, SAMPLE_COUNT))]
    return scale_to_conductance(rng, rng.choice(candidates), 0.02)


def generate_low_pass_noise(rng: Generator) -> np.ndarray:
    cutoff_hz, order = draw_log_uniform(rng, 0.03, 1.5), rng.choice([1, 2, 4, 8])
    return scale_to_conductance(rng, draw_noise(rng, lambda hz: (1 + (hz / cutoff_hz) ** (2 * order)) ** -0.5), 0.02)


def generate_band_pass_noise(rng: Generator) -> np.ndarray:
    center_hz, width = draw_log_uniform(rng, 0.04, 1.8), draw_log_uniform(rng, 0.1, 1)
    return scale_to_conductance(rng, draw_noise(rng, lambda hz: np.exp(-((np.log(hz / center_hz) / width) ** 2))))


def generate_tones(rng: Generator) -> np.ndarray:
    """Up to three sines, some of them swept, with or without noise."""
    waveform = draw_white_noise(rng, 0.005, 0.5) * (rng.random() < 0.5)
    for amplitude in [1, rng.random(), rng.random()][: rng.choice([1, 1, 1, 2, 3])]:
        frequency_hz = rng.choice([draw_log_uniform(rng, 0.015, 2), rng.integers(1, 21) / 10], p=[0.8, 0.2])
        cycles = frequency_hz * TIMES_S * (1 + rng.choice([0, 0, 0.002]) * TIMES_S)
        waveform += amplitude * np.sin(2 * np.pi * (cycles + rng.random()))
    return scale_to_conductance(rng, waveform)


def generate_periodic_wave(rng: Generator) -> np.ndarray:
    """A square, sawtooth or triangle wave."""
    phase = (draw_log_uniform(rng, 0.03, 1) * TIMES_S + rng.random()) % 1
    candidates = [np.sign(phase - 0.5), 2 * phase - 1, 1 - 2 * phase, 4 * np.abs(phase - 0.5) - 1]
    return scale_to_conductance(rng, rng.choice(candidates))


def generate_stuck_sensor(rng: Generator) -> np.ndarray:
    """A constant, at a floor, a ceiling or anywhere between, with the noise of the electronics."""
    level_us = draw_log_uniform(rng, *[(0.03, 0.08), (0.08, 100)][rng.integers(2)])
    noise = draw_white_noise(rng, 1e-6, 1e-2)
    return np.round(level_us + noise + rng.choice([0, rng.random()]) * np.roll(noise, 1), rng.choice([3, 6, 6]))


def generate_counter(rng: Generator) -> np.ndarray:
    return draw_log_uniform(rng, 0.1, 50) * (1 + rng.choice([-1, 1]) * draw_log_uniform(rng, 1e-5, 5e-3) * TIMES_S)


def generate_vital_sign(rng: Generator) -> np.ndarray:
    """A heart rate or an oxygen saturation, reported once a second."""
    cutoff_hz = draw_log_uniform(rng, 0.005, 0.15)
    noise = draw_log_uniform(rng, 0.5, 8) * draw_noise(rng, lambda hz: (1 + (hz / cutoff_hz) ** 4) ** -0.5)
    values = np.round(rng.uniform(50, 100) + noise[::RATE_HZ], rng.choice([0, 2]))
    return rng.choice([values.repeat(RATE_HZ), np.interp(TIMES_S, TIMES_S[::RATE_HZ], values)])


def generate_resistance(rng: Generator) -> np.ndarray:
    return draw_log_uniform(rng, 1, 100) / generate_responses(rng)


NON_SIGNAL_GENERATORS = {
    "white noise": generate_white_noise,
    "blue to pink noise": generate_power_law_noise,
    "random walk": generate_random_walk,
    "low-pass noise": generate_low_pass_noise,
    "band-pass noise": generate_band_pass_noise,
    "tones": generate_tones,
    "square, sawtooth, triangle": generate_periodic_wave,
    "stuck sensor": generate_stuck_sensor,
    "counter": generate_counter,
    "vital sign": generate_vital_sign,
    "resistance with SCRs": generate_resistance,
}
