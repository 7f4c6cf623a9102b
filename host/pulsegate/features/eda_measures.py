"""The measures of skin conductance in a window, and each response (SCR) with its timing."""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.eda import LAG_S, MIN_SCR_US, RATE_HZ, EdaAnalysis, analyze_eda
from pulsegate.features.eda_artifacts import estimate_artifact_fraction, split_windows
from pulsegate.features.eda_quality import detect_invalid_eda
from pulsegate.features.motion import detect_off_wrist
from pulsegate.features.ranges import IndexRanges
from pulsegate.signals.filters import compute_increments
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import MEMORY_S, WINDOW_S, find_central_windows, find_distinct_seconds, split_batches

MEASURES = (
    *("skin_level_us", "skin_slope_us_per_min", "skin_responses_per_min", "skin_response_amplitude_us"),
    *("skin_response_rise_s", "eda_coverage", "eda_artifact_fraction"),
)
SCR_COLUMNS = ("onset_s", "peak_s", "amplitude_us", "rise_time_s", "peak_level_us", "status", "reason")

_ONSET_FRACTION = 0.15  # of the amplitude; the low-pass filter spreads this much of a rise to before its true onset
_RISE_OFFSETS = np.arange(8 * RATE_HZ + 1)  # samples before the peak
_MIN_COVERAGE = 0.5
_RESOLUTION_US = 2.0**-20  # sums of its multiples are exact, wherever the series starts


def measure_eda(recording: Recording, ends_s: np.ndarray, window_s: float = WINDOW_S) -> dict[str, np.ndarray]:
    """MEASURES of each window. `recording` is at the standard rates, and `ends_s` are ascending, at least one.

    The level and the responses use the window's valid segments of WINDOW_S, and are NaN if those cover less than half
    of it. The artifact fraction is NaN only if all samples are missing.
    """
    recent = recording.slice(ends_s[0] - window_s - MEMORY_S, ends_s[-1])
    eda = recent.signals["eda"]
    starts_s, segment_ends_s = split_windows(ends_s, window_s, WINDOW_S)
    # The oldest segment may be short. It is validated with the samples after it, since none may exist before it.
    checked_ends_s = np.minimum(np.ceil(starts_s).astype(np.int64) + WINDOW_S, ends_s[:, None])
    unique_ends_s, indices = find_distinct_seconds(checked_ends_s)
    is_invalid = _detect_invalid_windows(recent, unique_ends_s)[indices]
    segment_ends_s = np.where(is_invalid, starts_s, np.minimum(segment_ends_s, ends_s[:, None] - LAG_S))

    analysis = analyze_eda(eda)
    samples = IndexRanges.from_times(analysis.times_s, starts_s, segment_ends_s)
    sample_count = samples.count_values(analysis.smooth_us).sum(axis=1)
    level_us = statistics.divide_safely(samples.compute_sum(analysis.smooth_us).sum(axis=1), sample_count)
    is_scr = (analysis.amplitudes_us >= MIN_SCR_US) & ~analysis.is_artifact
    scrs = IndexRanges.from_times(analysis.peak_times_s[is_scr], starts_s, segment_ends_s)
    scr_count = (scrs.end - scrs.begin).sum(axis=1)
    shapes = np.array([analysis.amplitudes_us[is_scr], _measure_rise_times(analysis, is_scr)])
    values = [
        level_us,
        _fit_slopes(analysis, samples),
        statistics.divide_safely(60 * RATE_HZ * scr_count, sample_count),
        *statistics.divide_safely(scrs.compute_sum(shapes).sum(axis=2), scr_count),
    ]
    coverage = sample_count / max(RATE_HZ * (window_s - LAG_S), 1)
    artifact_fraction = estimate_artifact_fraction(eda, ends_s, window_s)
    columns = (*np.where(coverage >= _MIN_COVERAGE, values, np.nan), coverage, artifact_fraction)
    return dict(zip(MEASURES, columns, strict=True))


def list_scrs(recording: Recording) -> dict[str, np.ndarray]:
    """SCR_COLUMNS of every rise of at least MIN_SCR_US. `recording` is at the standard rates, and lasts WINDOW_S."""
    analysis = analyze_eda(recording.signals["eda"])
    is_listed = analysis.amplitudes_us >= MIN_SCR_US
    peaks_s, rise_times_s = analysis.peak_times_s[is_listed], _measure_rise_times(analysis, is_listed)
    ends_s, windows = find_central_windows(recording.duration_s, peaks_s)
    is_invalid = np.concatenate([_detect_invalid_windows(recording, batch) for batch in split_batches(ends_s)])
    reasons = np.select([analysis.is_artifact[is_listed], is_invalid[windows]], ["abrupt", "no_contact"], "")
    columns = (
        *(peaks_s - rise_times_s, peaks_s, analysis.amplitudes_us[is_listed], rise_times_s),
        *(analysis.peak_levels_us[is_listed], np.where(reasons == "", "ok", "rejected"), reasons),
    )
    return dict(zip(SCR_COLUMNS, columns, strict=True))


def _measure_rise_times(analysis: EdaAnalysis, is_selected: np.ndarray) -> np.ndarray:
    peaks = analysis.times_s.searchsorted(analysis.peak_times_s[is_selected])
    onset_us = (analysis.peak_levels_us - (1 - _ONSET_FRACTION) * analysis.amplitudes_us)[is_selected]
    heights_us = analysis.smooth_us.take(peaks[:, None] - _RISE_OFFSETS, mode="clip") - onset_us[:, None]
    rows, offsets = np.arange(len(peaks)), (heights_us <= 0).argmax(axis=1)
    below_us, above_us = heights_us[rows, offsets], heights_us[rows, offsets - 1]
    return (offsets + below_us / (above_us - below_us)) / RATE_HZ


def _detect_invalid_windows(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    return detect_invalid_eda(recording.signals["eda"], ends_s) | detect_off_wrist(recording, ends_s)


def _fit_slopes(analysis: EdaAnalysis, samples: IndexRanges) -> np.ndarray:
    """The least-squares slope in µS a minute over each window's segments. A shift of the electrodes is no trend."""
    levels = np.rint(analysis.smooth_us / _RESOLUTION_US)
    step_totals = np.append(0, statistics.fill_missing(compute_increments(levels) * analysis.is_step).cumsum())
    levels -= step_totals[1:]
    is_valid = ~np.isnan(levels)
    indices = np.arange(len(levels)) * is_valid
    counts, t, tt, x, tx = samples.compute_sum(np.array([is_valid, indices, indices**2, levels, indices * levels]))
    # Only the steps in a window's valid segments count, and those run from the newest segment to the oldest.
    steps = step_totals[samples.end] - step_totals[samples.begin]
    offsets = step_totals[samples.end] - steps[:, ::-1].cumsum(axis=1)[:, ::-1]
    x, tx = x + offsets * counts, tx + offsets * t
    origins = samples.begin[:, -1:]
    tt, tx, t = tt - origins * (2 * t - origins * counts), tx - origins * x, t - origins * counts
    counts, t, tt, x, tx = np.sum([counts, t, tt, x, tx], axis=2)
    return statistics.divide_safely(counts * tx - t * x, counts * tt - t * t) * (_RESOLUTION_US * 60 * RATE_HZ)
