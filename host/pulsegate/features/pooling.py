"""Measures of labelled spans. Variability comes from all their clean beats, and the others from their windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.features import hrv, statistics, tachogram
from pulsegate.features.measures import MEASURES
from pulsegate.signals.labels import Period

MIN_BEAT_COVERAGE = 0.2
MIN_DIFFERENCE_COUNT = 25

_SCR_SHAPES = ("skin_response_amplitude_us", "skin_response_rise_s")


@dataclass(frozen=True)
class SpanMeasures:
    duration_s: float
    ends_s: np.ndarray  # of the windows that lie wholly inside the span
    windows: Mapping[str, np.ndarray]  # their measures
    beats_s: np.ndarray  # from the span's end
    intervals_s: np.ndarray  # that end at each beat; NaN unless normal-to-normal and wholly inside the span


def select_span(
    period: Period,
    ends_s: np.ndarray,
    all_ends_s: np.ndarray,
    measures: Mapping[str, np.ndarray],
    beats: Mapping[str, np.ndarray],
) -> SpanMeasures:
    """`measures` belong to `all_ends_s`, which include the span's `ends_s`. `beats` are from `list_beats`."""
    inside, indices = slice(*beats["time_s"].searchsorted(period)), all_ends_s.searchsorted(ends_s)
    intervals_s = np.where(beats["status"][inside] == "ok", beats["interval_ms"][inside] / 1000, np.nan)
    intervals_s[:1] = np.nan
    windows = {name: values[indices] for name, values in measures.items()}
    return SpanMeasures(period[1] - period[0], ends_s, windows, beats["time_s"][inside] - period[1], intervals_s)


def pool_measures(spans: Sequence[SpanMeasures]) -> dict[str, float]:
    """MEASURES and `n_intervals` of several spans together, with NaN where the signal cannot support a value."""
    windows = {name: np.concatenate([span.windows[name] for span in spans]) for name in MEASURES}
    pooled = {name: statistics.compute_mean(values) for name, values in windows.items()}
    for name in _SCR_SHAPES:
        pooled[name] = compute_weighted_mean(windows[name], windows["skin_responses_per_min"])
    if not pooled["respiration_coverage"] >= MIN_BEAT_COVERAGE:
        pooled["respiration_per_min"] = np.array(np.nan)
    # Each span starts with NaN, so no difference is taken between two spans.
    intervals_s = np.concatenate([span.intervals_s for span in spans])
    durations_s = np.array([span.duration_s for span in spans])
    coverage = np.nansum(intervals_s) / durations_s.sum()
    is_supported = coverage >= MIN_BEAT_COVERAGE and np.isfinite(np.diff(intervals_s)).sum() >= MIN_DIFFERENCE_COUNT
    deviations_s = np.concatenate([span.intervals_s - statistics.compute_mean(span.intervals_s) for span in spans])
    variability = {
        "rmssd_ms": 1000 * hrv.compute_rmssd(intervals_s),
        "sdnn_ms": 1000 * statistics.compute_std(deviations_s),
        "pnn50_percent": tachogram.compute_pnn50(intervals_s),
    }
    pooled |= {name: np.where(is_supported, value, np.nan) for name, value in variability.items()}
    powers = np.hstack(
        [tachogram.measure_band_powers(s.beats_s[None], s.intervals_s[None], s.duration_s) for s in spans]
    ).T
    powers[:, durations_s @ np.isfinite(powers) < durations_s.sum() / 2] = np.nan  # a few spans do not stand for all
    pooled |= tachogram.name_band_powers(*(compute_weighted_mean(band, durations_s) for band in powers.T))
    has_beats = len(intervals_s) > 0 or np.isfinite(pooled["beat_coverage"])  # the latter is NaN without the signal
    counts = {
        "beat_coverage": float(coverage if has_beats else np.nan),
        "n_intervals": int(np.isfinite(intervals_s).sum()),
    }
    return {name: float(value) for name, value in pooled.items()} | counts


def compute_weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return statistics.divide_safely(np.nansum(values * weights), np.nansum(weights[np.isfinite(values)]))
