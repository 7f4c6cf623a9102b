"""Correct the rate where frequent short losses and transmission delays look alike.

Losses that are shorter than the jitter do not show, so counting samples gives a rate that is low by the lost fraction.
Packets of one size are still sent at multiples of one period, which leaves a line in the spectrum of their arrivals.
Conversely, a receiver that ticks slightly faster than packets come leaves some ticks empty, which look like losses.
"""

import numpy as np

_MAX_PACKET_COUNT = 8192  # over more, the sender's clock would drift out of phase
_MIN_LOST_FRACTION, _MAX_LOST_FRACTION = 0.002, 0.25
_MAX_TICK_SAMPLE_COUNT = 1 << 16
_BLOCK_COUNT = 16
_BINS_PER_PERIOD = 8
_PADDING_FACTOR = 4
_MIN_LINE_POWER = 20  # times the median power, which random arrivals exceed at one frequency in a million
_MIN_WANDER_FRACTION = 0.4


def find_lossless_rate(times_s: np.ndarray, ends: np.ndarray | None, counted_rate_hz: float) -> float | None:
    """The sender's rate, or None if the timestamps show no hidden loss.

    `ends` indexes each packet's last sample, and is None if every sample has its own timestamp.
    """
    ends = np.arange(min(len(times_s), _MAX_PACKET_COUNT)) if ends is None else ends[:_MAX_PACKET_COUNT]
    if len(ends) < 8 * _BLOCK_COUNT:
        return None
    sizes = np.diff(ends)
    size = int(np.bincount(sizes).argmax())
    if np.mean(sizes % size == 0) < 0.9:  # packets that queue behind a late one arrive with it
        return None
    period_s, arrivals_s = size / counted_rate_hz, times_s[ends] - times_s[ends[0]]
    # A receiver's own tick leaves a line too, but only loss makes the latency a random walk.
    max_lost_fraction = _estimate_lost_fraction(arrivals_s / period_s - ends / size) / _MIN_WANDER_FRACTION**2
    if max_lost_fraction < _MIN_LOST_FRACTION:
        return None
    periods = arrivals_s[np.abs(arrivals_s) < 2 * _MAX_PACKET_COUNT * period_s] / period_s
    counts = np.bincount(np.rint((periods - periods.min()) * _BINS_PER_PERIOD).astype(np.intp))
    length = 1 << (_PADDING_FACTOR * len(counts)).bit_length()
    ratios = np.fft.rfftfreq(length, 1 / _BINS_PER_PERIOD)  # of each frequency to the counted packet rate
    is_searched = (ratios > 0.99) & (ratios < 1 / (1 - _MAX_LOST_FRACTION))
    powers = np.abs(np.fft.rfft(counts, length)[is_searched]) ** 2
    ratio = float(ratios[is_searched][powers.argmax()])
    has_line = powers.max() > _MIN_LINE_POWER * np.median(powers)
    is_lossy = has_line and _MIN_LOST_FRACTION < 1 - 1 / ratio < max_lost_fraction
    return counted_rate_hz * ratio if is_lossy else None


def has_empty_ticks(positions: np.ndarray, is_gap: np.ndarray) -> bool:
    """Whether the short holes between `positions` recur with the beat of two clocks.

    Their spacing then alternates between two close values. Random losses have any spacing, and a constant one is as
    likely to be a sender that drops every nth packet.
    """
    steps = np.diff(positions[:_MAX_TICK_SAMPLE_COUNT])
    spacings = np.diff(np.flatnonzero((steps > 1.5) & ~is_gap[: len(steps)]))
    if len(spacings) < 20:
        return False
    low, median, high = np.quantile(spacings, [0.1, 0.5, 0.9])
    return bool(0 < high - low < 0.6 * median)


def _estimate_lost_fraction(latencies: np.ndarray) -> float:
    """The rate of independent losses that would make `latencies`, in packet periods, wander as far as they do."""
    block_size = len(latencies) // _BLOCK_COUNT
    steps = np.diff(latencies[: block_size * _BLOCK_COUNT].reshape(_BLOCK_COUNT, -1).mean(axis=1))
    std = 1.48 * float(np.median(np.abs(steps - np.median(steps))))  # robust to outages
    return 1.5 * std**2 / block_size
