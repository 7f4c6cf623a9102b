"""The signals and events of a report, in as much detail as a file that can be mailed holds."""

import math
from typing import Any

import numpy as np

from pulsegate.signals.recording import Recording, Signal
from pulsegate.web.descriptions import SIGNALS
from pulsegate.web.events import find_beat_events, find_scr_events
from pulsegate.web.series import encode_events, encode_series, split_blocks

_MAX_SAMPLE_COUNT = 7_500_000  # of all signals, at 1.5 bytes each: a day of an E4 keeps every BVP and EDA sample
_SAMPLE_WEIGHTS = {"ecg": 32, "bvp": 16, "eda": 2}  # how a longer recording divides that count; other signals have 1


def reduce_signal(signal: Signal, max_sample_count: float) -> Signal:
    """Keep the minimum and maximum of each bin, in order of time. Unlike a mean, that preserves every spike."""
    values = signal.values
    if values.ndim > 1:
        values = np.sqrt(np.einsum("ij,ij->i", values, values))
    if len(values) <= max_sample_count:
        return Signal(values, signal.rate_hz, signal.start_s)
    bin_size = math.ceil(2 * len(values) / max_sample_count)
    bins = split_blocks(values, bin_size)
    extremes = np.stack([np.fmin.reduce(bins, axis=1), np.fmax.reduce(bins, axis=1)], axis=1)
    is_falling = (bins == extremes[:, :1]).argmax(axis=1) > (bins == extremes[:, 1:]).argmax(axis=1)
    extremes[is_falling] = extremes[is_falling, ::-1]
    return Signal(extremes.ravel(), 2 * signal.rate_hz / bin_size, signal.start_s)


def build_traces(recording: Recording) -> list[dict[str, Any]]:
    names = [name for name in dict.fromkeys([*SIGNALS, *recording.signals]) if name in recording.signals]
    weights = {
        name: _SAMPLE_WEIGHTS.get(name, 1) for name in names if np.isfinite(recording.signals[name].values).any()
    }
    traces = []
    for name, weight in weights.items():
        signal = reduce_signal(recording.signals[name], _MAX_SAMPLE_COUNT * weight / sum(weights.values()))
        title, unit = SIGNALS.get(name, (name, ""))
        trace: dict[str, Any] = {"name": name, "title": title, "unit": unit, "series": encode_series(signal)}
        if name == "eda":
            trace |= {"event_name": "response", "events": encode_events(find_scr_events(recording))}
        elif name in ("bvp", "ecg"):
            trace |= {"event_name": "beat", "events": encode_events(find_beat_events(recording, name))}
        traces.append(trace)
    return traces
