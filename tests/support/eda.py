"""Skin conductance with known responses, and recordings with one signal replaced."""

from dataclasses import replace

import numpy as np

from pulsegate import Recording, Signal


def generate_scr_train(duration_s, interval_s=15, amplitude_us=0.2, level_us=2.0):
    """Samples at 4 Hz with one SCR every `interval_s`, the first 2 s after the start, and an E4's noise."""
    ages_s = np.maximum(
        np.arange(4 * duration_s)[:, None] / 4 - np.arange(2 - 4 * interval_s, duration_s, interval_s), 0
    )
    shapes = np.exp(-ages_s / 4) - np.exp(-ages_s / 0.75)
    noise = np.random.default_rng(0).normal(0, 0.001, len(ages_s))
    return level_us + amplitude_us * shapes.sum(axis=1) / shapes.max() + noise


def create_eda_recording(samples_us):
    return Recording("eda", {"eda": Signal(samples_us, 4)})


def replace_segment(recording, name, values, start_s=300, end_s=600):
    original = recording.signals[name]
    samples = original.values.copy()
    samples[original.find_index(start_s) : original.find_index(end_s)] = values
    return replace(recording, signals={**recording.signals, name: replace(original, values=samples)})


def select_signals(recording, *names):
    return replace(recording, signals={name: recording.signals[name] for name in names})
