"""Turn timestamped samples, or segments with their own start times, into an evenly spaced signal."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError
from pulsegate.signals.hidden_loss import find_lossless_rate, has_empty_ticks
from pulsegate.signals.packets import find_packet_ends, find_repeated_packets, fit_packets, round_rate
from pulsegate.signals.recording import Signal
from pulsegate.signals.sample_order import order_samples, repair_timestamps

MIN_GAP_S, _MIN_GAP_PERIODS = 0.15, 2.5  # a step between samples that is longer than both is a gap
_MAX_JITTER_S = 0.1
_MAX_PERIOD_S = 900
_RATE_TOLERANCE = 0.001  # relative, for rounding the rate that samples are interpolated at
_MAX_UNIFORM_ERROR_PERIODS = 0.2  # a timestamp this close to its grid point cannot belong to a neighboring one
_BLOCK_SAMPLES = 1 << 16
_SMOOTHING_S = 10.0  # far longer than jitter, and far shorter than drift


@dataclass(frozen=True, eq=False)
class Grid:
    """Maps timestamped samples to evenly spaced ones. All columns of a table can share one."""

    start_s: float
    rate_hz: float
    indices: np.ndarray | slice  # selects the samples, in order of time
    positions: np.ndarray | None = None  # of the selected samples, in periods; None stands for 0, 1, 2 and so on
    gap_indices: Sequence[int] = ()  # the selected samples that a gap follows

    def build_signal(self, values: np.ndarray) -> Signal:
        values = np.asarray(values, dtype=np.float32)[self.indices]
        if self.positions is not None:
            values = _interpolate_values(self.positions, values, self.gap_indices)
        return Signal(values, self.rate_hz, self.start_s)


def build_signal_from_timestamps(times_s: np.ndarray, values: np.ndarray) -> Signal:
    """A signal at the rate that `times_s` show, with NaN in their gaps.

    Samples that lie on a grid keep their exact values, even if their timestamps are rounded. Others are interpolated.
    """
    return find_grid(times_s, values).build_signal(values)


def find_uniform_grid(times_s: np.ndarray) -> Grid | None:
    """The grid, if no sample is lost or out of step. That is the usual case, and takes one pass."""
    count = len(times_s)
    duration_s = float(times_s[-1]) - float(times_s[0]) if count else 0.0
    if not count / limits.RATE_HZ < duration_s <= limits.RECORDING_S:
        return None
    rate_hz = round_rate((count - 1) / duration_s, min(0.4, 0.002 * count) / duration_s)
    errors = (np.abs((times_s[block] - times_s[0]) * rate_hz - steps).max() for block, steps in _iter_blocks(count))
    with np.errstate(over="ignore"):
        is_uniform = all(error < _MAX_UNIFORM_ERROR_PERIODS for error in errors)
    return Grid(float(times_s[0]), rate_hz, slice(None)) if is_uniform else None


def find_grid(times_s: np.ndarray, values: np.ndarray) -> Grid:
    """`values` serve only to recognize duplicates and the order of overlapping packets."""
    times_s = np.asarray(times_s, dtype=np.float64)
    if grid := find_uniform_grid(times_s):
        return grid
    if not np.isfinite(times_s).all():
        raise PulsegateError(f"sample {np.argmin(np.isfinite(times_s)) + 1} has no timestamp")
    if len(times_s) < 2 or times_s.min() == times_s.max():
        raise PulsegateError("fewer than two distinct timestamps; they may have lost digits in a spreadsheet")
    times_s = repair_timestamps(times_s)
    start_s = float(times_s.min())
    duration_s = float(times_s.max()) - start_s
    if duration_s > limits.RECORDING_S and np.median(np.abs(np.diff(times_s[:1000]))) > _MAX_PERIOD_S:
        raise PulsegateError("the timestamps are too far apart to be seconds; give --unit time=us or --unit time=ns")
    limits.check_extent(duration_s, 0)
    values = np.nan_to_num(np.asarray(values, dtype=np.float32).reshape(len(times_s), -1)[:, 0], posinf=0, neginf=0)
    with np.errstate(over="ignore"):
        indices = order_samples(times_s, values)
        times_s = times_s[indices] - start_s
        packet_ends = find_packet_ends(times_s)
        if packet_ends is not None and (is_repeat := find_repeated_packets(packet_ends, values[indices])).any():
            indices, times_s = np.arange(len(values))[indices][~is_repeat], times_s[~is_repeat]
            packet_ends = find_packet_ends(times_s)
    if packet_ends is None:
        positions, rate_hz, is_gap = _fit_samples(times_s)
    else:
        offset_s, rate_hz, positions = fit_packets(times_s, packet_ends)
        start_s, is_gap = start_s + offset_s, _find_gaps(np.diff(positions) / rate_hz, 1 / rate_hz)
    if has_empty_ticks(positions, is_gap):
        positions /= rate_hz
        positions, rate_hz = _remove_jitter(positions, float(np.diff(positions).mean(where=~is_gap)), is_gap)
    elif lossless_rate_hz := find_lossless_rate(times_s, packet_ends, rate_hz):
        # The losses cannot be located, so the samples keep their times and are interpolated at the true rate.
        lossless_rate_hz = round_rate(lossless_rate_hz, _RATE_TOLERANCE * rate_hz)
        positions *= lossless_rate_hz / rate_hz
        rate_hz = lossless_rate_hz
    limits.check_gaps(len(positions), positions[-1], positions[-1] / rate_hz)
    if all((positions[block] == steps).all() for block, steps in _iter_blocks(len(positions))):
        return Grid(start_s, rate_hz, indices)
    return Grid(start_s, rate_hz, indices, positions, np.flatnonzero(is_gap).tolist())


def join_segments(segments: Sequence[Signal]) -> Signal:
    """One signal at the first segment's rate. Each keeps its own start, so differences in rate cause no drift."""
    first, *others = sorted(segments, key=lambda segment: segment.start_s)
    if not others:
        return first
    duration_s = max(segment.end_s for segment in segments) - first.start_s
    limits.check_gaps(sum(len(segment.values) for segment in segments), duration_s * first.rate_hz, duration_s)
    positions: list[np.ndarray] = [np.arange(len(first.values), dtype=np.float64)]
    values = [first.values]
    for segment in others:
        own_positions = np.arange(len(segment.values)) * (first.rate_hz / segment.rate_hz)
        own_positions += round(segment.start_s - first.start_s, 6) * first.rate_hz
        overlap = own_positions.searchsorted(positions[-1][-1] + 0.5)
        if overlap < len(own_positions):
            positions.append(own_positions[overlap:])
            values.append(segment.values[overlap:])
    steps = np.array([after[0] - before[-1] for before, after in itertools.pairwise(positions)])
    seams = np.cumsum([len(segment_positions) for segment_positions in positions])[:-1] - 1
    gap_indices = seams[_find_gaps(steps / first.rate_hz, 1 / first.rate_hz)].tolist()
    grid = Grid(first.start_s, first.rate_hz, slice(None), np.concatenate(positions), gap_indices)
    return grid.build_signal(np.concatenate(values))


def _find_gaps(steps_s: np.ndarray, period_s: float) -> np.ndarray:
    return steps_s > max(MIN_GAP_S, _MIN_GAP_PERIODS * period_s)


def _fit_samples(times_s: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The positions, the rate and the mask of gaps, for samples that each have their own timestamp."""
    steps_s = np.diff(times_s)
    long_step_s = np.percentile(steps_s[:100_000], 90) or steps_s.max()
    period_s = float(steps_s.mean(where=steps_s <= max(1.5 * long_step_s, MIN_GAP_S)))
    if period_s < 1 / limits.RATE_HZ:
        raise PulsegateError(
            f"the timestamps give a rate of over {limits.RATE_HZ:,} Hz; specify their unit with --unit time=UNIT"
        )
    is_gap = _find_gaps(steps_s, period_s)
    # Where many samples are lost, the mean step overstates the period.
    lossless_period_s = float(steps_s.mean(where=steps_s <= 1.5 * np.median(steps_s[:100_000]))) or period_s
    del steps_s  # 44 MB for a day of BVP
    fit = _snap_to_grid(times_s, period_s)
    if fit is None and 0.6 * period_s < lossless_period_s < period_s:
        fit = _snap_to_grid(times_s, lossless_period_s)
    return *(fit or _remove_jitter(times_s, period_s, is_gap)), is_gap


def _snap_to_grid(times_s: np.ndarray, period_s: float) -> tuple[np.ndarray, float] | None:
    """Integer positions and the rate, if every timestamp is within half a period of a grid point."""
    positions = np.zeros(len(times_s))
    strides = np.subtract(times_s[1:], times_s[:-1], out=positions[1:])
    strides /= period_s
    advance_count = np.count_nonzero(strides > 0)
    if np.count_nonzero(np.rint(strides, out=strides) > 0) < advance_count:  # two times would share a position
        return None
    np.cumsum(strides, out=strides)
    rate_hz = round_rate(float(positions[-1] / times_s[-1]), 0.4 / times_s[-1])
    errors = (np.abs(times_s[block] * rate_hz - positions[block]).max() for block, _ in _iter_blocks(len(positions)))
    return (positions, rate_hz) if all(error < 0.5 for error in errors) else None


def _remove_jitter(times_s: np.ndarray, period_s: float, is_gap: np.ndarray) -> tuple[np.ndarray, float]:
    """Fractional positions and the rate. A segment whose timestamps only jitter about a line is put on that line."""
    count, stride = len(times_s), max(1, round(_SMOOTHING_S / period_s))
    gap_ends = np.flatnonzero(is_gap) + 1
    segment_starts = np.union1d(np.arange(0, max(count - stride // 2, 1), stride), gap_ends)
    sizes = np.diff(segment_starts, append=count)
    latencies_s = np.linspace(0, (1 - count) * period_s, count)
    latencies_s += times_s
    means_s = np.add.reduceat(latencies_s, segment_starts) / sizes
    # The line runs through the middle of each segment, and stays level from there to a gap.
    before_gaps = segment_starts.searchsorted(gap_ends) - 1
    knots = np.concatenate([segment_starts + (sizes - 1) / 2, gap_ends - 0.75, gap_ends - 0.25])
    knot_values_s = np.concatenate([means_s, means_s[before_gaps], means_s[before_gaps + 1]])
    order = knots.argsort()
    knots, knot_values_s, jitter_s = knots[order], knot_values_s[order], latencies_s
    for block, steps in _iter_blocks(count):
        jitter_s[block] -= np.interp(steps, knots, knot_values_s)
    max_jitter_s = np.maximum(
        np.maximum.reduceat(jitter_s, segment_starts), -np.minimum.reduceat(jitter_s, segment_starts)
    )
    jitter_s *= (max_jitter_s <= _MAX_JITTER_S).repeat(sizes)
    rate_hz = round_rate(1 / period_s, _RATE_TOLERANCE / period_s)
    positions = np.subtract(times_s, jitter_s, out=jitter_s)
    positions -= positions[0]
    positions *= rate_hz
    return np.maximum.accumulate(positions, out=positions), rate_hz


def _interpolate_values(positions: np.ndarray, values: np.ndarray, gap_indices: Sequence[int]) -> np.ndarray:
    result = np.empty((round(positions[-1]) + 1, *values.shape[1:]), dtype=np.float32)
    for block, steps in _iter_blocks(len(result)):
        first = max(int(positions.searchsorted(steps[0])) - 1, 0)
        nearby = slice(first, positions.searchsorted(steps[-1], "right") + 1)
        for axis in np.ndindex(values.shape[1:]):
            result[(block, *axis)] = np.interp(steps, positions[nearby], values[(nearby, *axis)])
    for index in gap_indices:
        result[int(positions[index]) + 1 : int(np.ceil(positions[index + 1]))] = np.nan
    return result


def _iter_blocks(count: int) -> Iterator[tuple[slice, np.ndarray]]:
    """The indices below `count` as a slice and as floats, a block at a time to save memory."""
    for begin in range(0, count, _BLOCK_SAMPLES):
        end = min(begin + _BLOCK_SAMPLES, count)
        yield slice(begin, end), np.arange(begin, end, dtype=np.float64)
