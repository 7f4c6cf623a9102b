"""Repair stray timestamps, put samples in order of time, and drop duplicates."""

from itertools import pairwise

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.signals.timestamps import get_unix_unit_s

_MAX_REORDERING_S = 5.0  # wireless packets overtake each other by less; a longer step back is a clock reset
_MAX_PACKET_OVERLAP_S = 1.0
_MAX_STRAY_DURATION_S = 1.0  # one packet may share a wrong timestamp
_MIN_OUTER_STRAY_JUMP_S = 3600.0  # at either end of a recording, a shorter jump forward may be a real gap
_MAX_JUMP_COUNT = 10_000


def repair_timestamps(times_s: np.ndarray) -> np.ndarray:
    """Interpolate stray timestamps from their neighbors, and undo the jump of a clock that is set to the date."""
    steps_s = np.diff(times_s)
    if _has_unpadded_fractions(times_s, steps_s):
        return np.floor(times_s)
    jumps = np.flatnonzero(np.abs(steps_s) > _MAX_REORDERING_S) + 1
    if not 0 < len(jumps) < min(len(times_s) / 20, _MAX_JUMP_COUNT):
        return times_s
    times_s, bounds = times_s.copy(), [0, *jumps.tolist(), len(times_s)]
    longest = int(np.diff(bounds).argmax())
    period_s = (times_s[bounds[longest + 1] - 1] - times_s[bounds[longest]]) / max(np.diff(bounds)[longest] - 1, 1)
    if period_s <= 0:
        return times_s
    for first, end in pairwise(bounds):
        run_s = times_s[first:end]
        before_s = times_s[first - 1] if first else None
        after_s = times_s[end] if end < len(times_s) else None
        if before_s is not None and after_s is not None:
            is_stray = before_s - _MAX_REORDERING_S <= after_s and not before_s <= run_s[0] <= after_s
            replacement_s = np.linspace(before_s, after_s, len(run_s) + 2)[1:-1]
        elif before_s is not None:
            is_stray = not 0 <= run_s[0] - before_s <= _MIN_OUTER_STRAY_JUMP_S
            replacement_s = before_s + period_s * np.arange(1, len(run_s) + 1)
        else:
            is_stray = not 0 <= times_s[end] - run_s[-1] <= _MIN_OUTER_STRAY_JUMP_S
            replacement_s = times_s[end] - period_s * np.arange(len(run_s), 0, -1)
        if is_stray and np.ptp(run_s) <= _MAX_STRAY_DURATION_S and len(run_s) < len(times_s) / 20:
            run_s[:] = replacement_s
    for index in jumps.tolist():
        if (get_unix_unit_s(times_s[index - 1]) == 1) != (is_set := get_unix_unit_s(times_s[index]) == 1):
            issue_warning(
                f"the clock changes between Unix time and another origin at sample {index + 1}; no gap is assumed"
            )
            jump_s = times_s[index] - times_s[index - 1] - period_s
            times_s[slice(index) if is_set else slice(index, None)] += jump_s if is_set else -jump_s
    return times_s


def _has_unpadded_fractions(times_s: np.ndarray, steps_s: np.ndarray) -> bool:
    """Whether seconds and milliseconds were printed as one number without padding, so that 15 ms became .15."""
    step_back_count = np.count_nonzero(steps_s < -0.1)
    if step_back_count < max(np.ptp(times_s) / 4, 2) or (np.diff(np.floor(times_s)) < 0).any():
        return False
    fractions_s = times_s % 1
    return not ((fractions_s > 0) & (fractions_s < 0.0999)).any()


def order_samples(times_s: np.ndarray, values: np.ndarray) -> np.ndarray | slice:
    """The indices of the samples in order of time, without duplicates."""
    steps_s = np.diff(times_s)
    if steps_s.min() > 0:
        return slice(None)  # an array of indices takes 44 MB for a day of BVP
    if steps_s.min() >= 0:
        indices = np.arange(len(times_s))
    elif steps_s.max() <= 0:
        indices = np.arange(len(times_s))[::-1]
    else:
        indices = _sort_samples(times_s, values)
        steps_s = np.diff(times_s[indices])
    if steps_s.all():
        return indices
    # Samples that share a timestamp are a packet if their values vary as others do, and otherwise copies.
    is_same_time, is_same_value = np.diff(times_s[indices]) == 0, np.diff(values[indices]) == 0
    if 100 * np.count_nonzero(is_same_time & ~is_same_value) < np.count_nonzero(~is_same_time & ~is_same_value):
        return indices[np.append(True, ~(is_same_time & is_same_value))]
    return indices


def _sort_samples(times_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    lags_s = np.maximum.accumulate(times_s) - times_s
    if lags_s.max() > _MAX_REORDERING_S:
        return _merge_sessions(times_s, values, lags_s)
    indices = np.argsort(times_s, kind="stable")
    if lags_s.max() < _MAX_PACKET_OVERLAP_S:
        # Packets that are stamped on arrival overlap, and sorting would interleave them. The right order is smoother.
        file_roughness, sorted_roughness = (np.square(np.diff(series)).sum() for series in (values, values[indices]))
        if file_roughness < sorted_roughness:
            return np.arange(len(times_s))
    return indices


def _merge_sessions(times_s: np.ndarray, values: np.ndarray, lags_s: np.ndarray) -> np.ndarray:
    """Order joined files that repeat each other's rows, or whose dates do not overlap."""
    sessions = np.append(0, np.cumsum(np.diff(times_s) < -_MAX_REORDERING_S))
    _, first_indices, inverse = np.unique(times_s + 1j * values, return_index=True, return_inverse=True)
    indices = np.flatnonzero(sessions[first_indices[inverse]] == sessions)
    indices = indices[np.argsort(times_s[indices], kind="stable")]
    session_steps = np.diff(sessions[indices])
    is_dated = get_unix_unit_s(times_s.min()) == 1
    if not 0 < sessions[-1] >= np.count_nonzero(session_steps) or (session_steps.min() < 0 and not is_dated):
        index = np.argmax(lags_s > _MAX_REORDERING_S)
        raise PulsegateError(
            f"time steps back by {lags_s[index]:.6g} s at sample {index + 1}, as after a clock reset or in joined "
            "sessions; split or sort the file"
        )
    return indices
