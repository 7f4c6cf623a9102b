"""Bridge single lost samples, which the filters would widen to seconds of missing signal."""

from dataclasses import replace

import numpy as np

from pulsegate.signals.filters import delay_series
from pulsegate.signals.recording import Signal

_MAX_HOLD_S = 0.05  # a seventh of the shortest heartbeat


def bridge_dropouts(signal: Signal) -> Signal:
    """Hold the last finite value of a one-channel signal for up to _MAX_HOLD_S, and for at least one sample."""
    values = signal.values
    if np.isfinite(values).all():
        return signal
    for _ in range(max(1, int(_MAX_HOLD_S * signal.rate_hz))):
        values = np.where(np.isfinite(values), values, delay_series(values, 1))
    return replace(signal, values=values)
