"""Real recordings of any length for the benchmarks."""

from timing import QUICK, get_data_directory

# isort: split
import itertools

import numpy as np
import pandas as pd

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.readers.names import AXES
from pulsegate.signals.resample import STANDARD_RATES_HZ

LENGTHS_S = {"1 minute": 60, "2 hours": 7200} | ({} if QUICK else {"24 hours": 86_400})


def build_long_recording(seconds: int) -> Recording:
    """Stress-Predict's recordings, one after the other."""
    parts, total_s = [], 0
    for path in itertools.cycle(sorted((get_data_directory() / "stress-predict").glob("*/*.zip"))):
        recording = pulsegate.read(path)
        part_s = min(int(min(signal.end_s for signal in recording.signals.values())), seconds - total_s)
        parts.append(recording.slice(0, part_s))
        total_s += part_s
        if total_s == seconds:
            break
    signals = {
        name: Signal(np.concatenate([part.signals[name].values for part in parts]), rate_hz)
        for name, rate_hz in STANDARD_RATES_HZ.items()
    }
    return Recording("joined", signals, parts[0].start_unix_s)


def build_frame(recording: Recording, jitter_s: float = 0.0) -> pd.DataFrame:
    """As a logger writes it: a row for each BVP sample, in which the slower signals repeat their values."""
    count = len(recording.signals["bvp"].values)
    latencies_s = np.random.default_rng(0).uniform(0, jitter_s, count)
    columns = {"time": (recording.start_unix_s or 0) + np.arange(count) / STANDARD_RATES_HZ["bvp"] + latencies_s}
    for name, signal in recording.signals.items():
        channels = signal.values.reshape(len(signal.values), -1).repeat(count // len(signal.values), axis=0).T
        columns |= dict(zip(AXES if name == "acc" else [name], channels, strict=True))
    return pd.DataFrame(columns, dtype=np.float64).round({"bvp": 2, "temp": 2, "time": 6, "eda": 6})
