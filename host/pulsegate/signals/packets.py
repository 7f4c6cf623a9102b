"""Recover sample times from packets that share a timestamp or were stamped on arrival.

A packet's latency is its timestamp minus the time that its sample count accounts for. Transmission delays raise the
latency briefly, while lost samples raise it for good. So the minimum latency gives the clock, and its steps the gaps.
"""

from typing import NamedTuple

import numpy as np

from pulsegate.core.errors import PulsegateError

MAX_BURST_STEP_S = 0.005  # between the samples of a packet that are stamped one by one
_MAX_BURST_DURATION_S = 1.0
_MIN_BURST_FRACTION = 0.2
_MAX_PACKET_INTERVAL_S = 20.0
_CATCH_UP_S, _CATCH_UP_PACKETS = 5.0, 24  # a delay lasts no longer than the longer of these
_FALSE_LOSS_PROBABILITY = 1e-6
_DRIFT_BLOCK_S = 30.0
_MAX_IGNORED_DRIFT_S = 0.1
_FIT_ITERATIONS = 4
_LOSS_COST = 4  # in nats: what a fit pays for each loss that it assumes
_ROUNDING_ERROR_S = 3e-6


class PacketFit(NamedTuple):
    start_s: float
    rate_hz: float
    positions: np.ndarray  # of each sample, in periods from the first


def round_rate(rate_hz: float, tolerance_hz: float) -> float:
    """The roundest rate within `tolerance_hz` of the measured one."""
    rounded_rates = (round(rate_hz, digit_count) for digit_count in range(4))
    return next((rate for rate in rounded_rates if rate > 0 and abs(rate - rate_hz) <= tolerance_hz), rate_hz)


def find_packet_ends(times_s: np.ndarray) -> np.ndarray | None:
    """The index of each packet's last sample, or None if the timestamps are the samples' own."""
    lag = min(max(len(times_s) // 5, 1), 4096)
    stride = len(times_s) // 10_000 + 1
    period_s = np.median(times_s[lag::stride] - times_s[:-lag:stride]) / lag or np.ptp(times_s) / len(times_s)
    steps_s = np.diff(times_s)
    median_step_s = float(np.median(steps_s[:100_000]))
    if steps_s.min() < 0 or _is_dated_back(steps_s[:100_000], median_step_s):
        tolerance_s = period_s / 4 if steps_s.min() < 0 else _ROUNDING_ERROR_S
        return np.flatnonzero(np.append(np.abs(steps_s - median_step_s) > tolerance_s, True))
    is_inside = steps_s < min(period_s / 2, MAX_BURST_STEP_S)
    inside_count = np.count_nonzero(is_inside)
    has_stall = inside_count and ((steps_s[:-2] > 3 * period_s) & is_inside[1:-1] & is_inside[2:]).any()
    if inside_count < _MIN_BURST_FRACTION * len(steps_s) and not has_stall:
        return None
    ends = np.flatnonzero(np.append(~is_inside, True))
    durations_s = times_s[ends] - times_s[np.append(0, ends[:-1] + 1)]
    return ends if len(ends) > 1 and np.median(durations_s) < _MAX_BURST_DURATION_S else None


def _is_dated_back(steps_s: np.ndarray, median_step_s: float) -> bool:
    """Whether each packet is dated back from its arrival at the nominal rate, as LSL does it.

    Then the steps within packets are equal, and the others are neither whole periods nor whole milliseconds.
    """
    others_s = steps_s[np.abs(steps_s - median_step_s) > _ROUNDING_ERROR_S]
    if median_step_s < 1e-3 or not 20 < len(others_s) < 0.6 * len(steps_s):
        return False
    errors_s = [np.abs(others_s - np.rint(others_s / unit_s) * unit_s) for unit_s in (median_step_s, 1e-3)]
    return bool(np.median(errors_s[0]) > 2e-4 and np.median(errors_s[1]) > _ROUNDING_ERROR_S)


def find_repeated_packets(ends: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A mask of the samples in packets that repeat the packet before. A copy may arrive in its original's burst."""
    sizes = np.diff(ends, prepend=-1)
    is_repeat = np.zeros(len(values), dtype=bool)
    common_sizes = np.argsort(-np.bincount(sizes), kind="stable")[:32].tolist()
    lengths = {size // count for size in common_sizes for count in (1, 2, 3, 4, 8) if size % count == 0}
    for length in sorted(lengths - {0, 1}, reverse=True):
        fits = sizes % length == 0
        if sizes[fits].sum() < length:
            continue
        indices = np.flatnonzero(fits.repeat(sizes)).reshape(-1, length)
        # Other lags show how often samples match by chance, as in a coarsely quantized or exactly periodic signal.
        matches, *chance_matches = (_match_at_lag(values, indices, lag) for lag in (length, length + 1, 3 * length))
        matches &= ~is_repeat[indices[:, 0]]
        if not matches.any():
            continue
        change_counts = np.count_nonzero(np.diff(values[indices]), axis=1)
        if change_counts[matches].sum() > 6 + 10 * sum(change_counts[match].sum() for match in chance_matches):
            is_flat = change_counts == 0
            if matches[~is_flat].mean() < 0.4:
                matches &= ~is_flat
            else:  # every packet comes twice, so half of a flat segment is copies too
                matches &= ~is_flat | (np.arange(len(matches)) % 2 == 1)
            is_repeat[indices[matches]] = True
    return is_repeat


def _match_at_lag(values: np.ndarray, indices: np.ndarray, lag: int) -> np.ndarray:
    """Whether the values at each row of `indices` equal those `lag` samples earlier."""
    matches = (indices[:, 0] >= lag) & (values[indices[:, 0]] == values.take(indices[:, 0] - lag, mode="clip"))
    matches[matches] = (values[indices[matches]] == values[indices[matches] - lag]).all(axis=1)
    return matches


def fit_packets(times_s: np.ndarray, ends: np.ndarray) -> PacketFit:
    starts = np.append(0, ends[:-1] + 1)
    interval_s = float(np.median(np.diff(times_s[ends])))
    if interval_s > _MAX_PACKET_INTERVAL_S:
        raise PulsegateError(
            f"the timestamps have a resolution of {interval_s:.3g} s, expected at most {_MAX_PACKET_INTERVAL_S:g} s; "
            "they may have lost digits in a spreadsheet"
        )
    anchors, packets = _find_anchors(times_s, starts, ends)
    anchors, starts, arrivals_s = anchors[packets].astype(np.float64), starts[packets], times_s[ends[packets]]
    starts[0] = 0
    fits = (_fit_segments(anchors, arrivals_s, *estimate) for estimate in _estimate_periods(anchors, arrivals_s))
    best = min(fits, key=lambda fit: fit[0])
    # A period that is too long hides the shortest losses, which then keep it too long, so shorter ones are tried.
    for _ in range(_FIT_ITERATIONS if len(best[3]) > 3 else 0):
        retry = _fit_segments(anchors, arrivals_s, 0.99 * best[1], best[1] / 50)
        if retry[0] >= best[0] - 1e-3:
            break
        best = retry
    _, period_s, relative_error, segment_starts = best
    rate_hz = round_rate(1 / period_s, max(min(3 * relative_error, 0.002), 0.4 / len(times_s)) / period_s)
    block_size = max(_CATCH_UP_PACKETS, round(_DRIFT_BLOCK_S / max(interval_s, period_s)))
    return _follow_latency(arrivals_s - anchors / rate_hz, starts, segment_starts, block_size, rate_hz, len(times_s))


def _find_anchors(times_s: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, slice]:
    """The sample that each packet's timestamp belongs to, and the packets to fit.

    A shared timestamp is the first sample's, unless the intervals follow the size of the packet that they end with.
    """
    sizes, intervals_s = ends - starts + 1, np.diff(times_s[ends])
    is_first = np.mean(times_s[starts] == times_s[ends]) > 0.9
    if len(ends) < 4:
        return starts if is_first else ends, slice(None)
    if is_first:
        first_error, last_error = (
            np.minimum(np.abs(intervals_s[1:-1] / counts / np.median(intervals_s[1:-1] / counts) - 1), 0.5).mean()
            for counts in (sizes[1:-2], sizes[2:-1])
        )
        is_first = last_error >= 0.9 * first_error - 1e-6
    # The recording may have cut the anchor off an outer packet.
    outer = 0 if is_first else -1
    is_partial = sizes[outer] < np.median(sizes) and intervals_s[outer] < 1.5 * np.median(intervals_s)
    packets = slice(None) if not is_partial else slice(1, None) if is_first else slice(-1)
    return starts if is_first else ends, packets


def _estimate_periods(anchors: np.ndarray, arrivals_s: np.ndarray) -> list[tuple[float, float]]:
    """Candidates, each with its uncertainty. Loss lengthens the period over long lags, and jitter scatters it."""
    estimates_s = []
    for lag in (2**power for power in range(10) if power == 0 or 2**power < len(anchors) / 2):
        periods_s = (arrivals_s[lag:] - arrivals_s[:-lag]) / (anchors[lag:] - anchors[:-lag])
        # The narrowest range with 40% of the values finds the lossless ones, even if they are a minority.
        quantiles_s = np.quantile(periods_s[:: len(periods_s) // 10_000 + 1], np.linspace(0, 1, 21))
        widths_s = quantiles_s[8:] - quantiles_s[:-8]
        period_s = float(quantiles_s[widths_s.argmin() + 4])
        estimates_s.append((period_s, min(max(float(widths_s.min()), period_s / 50), period_s / 2)))
    precise_s = [estimate for estimate in estimates_s if estimate[1] < estimate[0] / 4]
    candidates_s: list[tuple[float, float]] = []
    for period_s, uncertainty_s in (*precise_s, estimates_s[-1]):
        if period_s > 0 and all(abs(period_s / other_s - 1) > 0.01 for other_s, _ in candidates_s):
            candidates_s.append((period_s, uncertainty_s))
    if not candidates_s:
        raise PulsegateError("the timestamps do not increase, so there is no sampling rate")
    return candidates_s


def _fit_segments(
    anchors: np.ndarray, arrivals_s: np.ndarray, estimate_s: float, uncertainty_s: float
) -> tuple[float, float, float, np.ndarray]:
    """Alternately find the losses and fit the period between them.

    Returns the description length of the fit, the period, its relative standard error, and where segments start.
    """
    packet_sizes, period_s = np.diff(anchors), estimate_s
    min_loss_s = min(float(np.quantile(packet_sizes, 0.1)) * period_s / 2, 0.1)
    window = max(_CATCH_UP_PACKETS, round(min(_CATCH_UP_S / period_s / np.median(packet_sizes), len(anchors))))
    for _ in range(_FIT_ITERATIONS):
        segment_starts = _find_segments(arrivals_s - anchors * period_s, window, min_loss_s)
        sizes = np.diff(segment_starts, append=len(anchors))
        x, y = (one - (np.add.reduceat(one, segment_starts) / sizes).repeat(sizes) for one in (anchors, arrivals_s))
        if x @ y > 0:  # least squares would follow a few overfull packets too far
            period_s = min(max(float(x @ y / (x @ x)), estimate_s - uncertainty_s), estimate_s + uncertainty_s)
    residuals_s = y - period_s * x
    order = np.lexsort((residuals_s, segment_starts.repeat(sizes)))
    medians_s = residuals_s[order[segment_starts + sizes // 2]].repeat(sizes)
    cost = np.log(np.abs(residuals_s - medians_s) + period_s / 4).mean() + _LOSS_COST * len(segment_starts) / len(
        anchors
    )
    return cost, period_s, float(residuals_s.std() / np.sqrt(x @ x or 1) / period_s), segment_starts


def _compute_forward_minimum(values: np.ndarray, window: int) -> np.ndarray:
    """The minimum of each value and the `window - 1` after it. Importing scipy.ndimage takes longer than reading."""
    minima, width = values.copy(), 1
    while width < window:
        shift = min(width, window - width)
        minima[:-shift] = np.minimum(minima[:-shift], minima[shift:])
        width += shift
    return minima


def _find_segments(latencies_s: np.ndarray, window: int, min_loss_s: float) -> np.ndarray:
    """The index of the first packet, and of each packet that follows a loss."""
    floor_s = _compute_forward_minimum(latencies_s, window)
    # By chance, the minimum of n delays exceeds the nth of these only with _FALSE_LOSS_PROBABILITY.
    quantiles = 1 - _FALSE_LOSS_PROBABILITY ** (1 / np.arange(1, window + 1))
    thresholds_s = np.maximum(1.3 * np.quantile(latencies_s - floor_s, quantiles), min_loss_s)
    segment_starts = [len(floor_s)]
    for index in (np.flatnonzero(np.diff(floor_s) > min_loss_s / 2) + 1)[::-1].tolist():
        packet_count = segment_starts[-1] - index
        # A late packet just before a loss splits the rise in two.
        rise_s = floor_s[index + min(packet_count - 1, 3)] - floor_s[index - 1]
        if rise_s > thresholds_s[min(packet_count, window) - 1]:
            segment_starts.append(index)
    return np.array([0, *segment_starts[:0:-1]])


def _follow_latency(
    latencies_s: np.ndarray,
    starts: np.ndarray,
    segment_starts: np.ndarray,
    block_size: int,
    rate_hz: float,
    sample_count: int,
) -> PacketFit:
    """Shift each segment by its minimum latency: by whole samples if that is constant, so that values stay exact."""
    knots, offsets, start_s = [], [], None
    packet_bounds, sample_bounds = np.append(segment_starts, len(starts)), np.append(starts, sample_count)
    for first, end in zip(packet_bounds[:-1].tolist(), packet_bounds[1:].tolist(), strict=True):
        block_starts = np.arange(0, max(end - first - block_size // 2, 1), block_size)
        minima_s = np.minimum.reduceat(latencies_s[first:end], block_starts)
        is_constant = np.ptp(minima_s) <= _MAX_IGNORED_DRIFT_S
        if is_constant:
            minima_s[:] = minima_s.min()
        start_s = float(minima_s[0]) if start_s is None else start_s
        shifts = (minima_s - start_s) * rate_hz
        shifts = np.rint(shifts) if is_constant else shifts
        knots += [*starts[first + block_starts], sample_bounds[end] - 1]
        offsets += [*shifts, shifts[-1]]
    positions = np.arange(sample_count, dtype=np.float64)
    positions += np.interp(positions, knots, offsets)
    return PacketFit(start_s or 0.0, rate_hz, np.maximum.accumulate(positions, out=positions))
