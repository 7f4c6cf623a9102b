"""Heartbeats, heart rate and its variability, in one form whether they come from an ECG or from BVP."""

import functools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.features import hrv, quality, statistics
from pulsegate.features.bvp import LOOKAHEAD_S, MIN_COVERAGE, BvpAnalysis, get_history_s, map_bvp_windows
from pulsegate.features.bvp_quality import detect_missing_pulse
from pulsegate.features.bvp_segment import share_bvp_segment
from pulsegate.features.cadence import detect_cadence
from pulsegate.features.dropouts import bridge_dropouts
from pulsegate.features.upstrokes import MAX_INTERVAL_S
from pulsegate.signals.filters import compute_increments
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import MEMORY_S, STEP_S, WINDOW_S, split_batches, tile_windows

SOURCES = ("ecg", "bvp")  # in order of preference
MEASURES = ("heart_rate_bpm", "rmssd_ms", "sdnn_ms", "beat_coverage")
BEAT_COLUMNS = ("time_s", "interval_ms", "source", "status", "reason")
MIN_ECG_RATE_HZ = 100

_MAX_BEATS_PER_S = 4
_MIN_ECG_SEGMENT_S = 8
_MIN_ECG_COVERAGE = 0.5
_GOOD_COVERAGE = 0.75  # an ECG with this much is preferred to any pulse
_MIN_HRV_COUNT = 5  # of intervals for SDNN, and of their differences for RMSSD


@dataclass(frozen=True)
class Heartbeats:
    """The first axis is the windows. Rows of beats are padded with NaN."""

    times_s: np.ndarray  # from the window's end
    intervals_s: np.ndarray  # since the previous beat; NaN unless both beats are clean
    heart_rate_bpm: np.ndarray  # NaN where unreliable
    coverage: np.ndarray  # the fraction of the window that lies in clean intervals
    faults: np.ndarray | str = ""  # `no_pulse` or `motion` where that rejected a window's latest beats

    @functools.cached_property
    def normal_intervals_s(self) -> np.ndarray:
        return hrv.remove_ectopic_intervals(self.intervals_s)


def measure_heart(recording: Recording, ends_s: np.ndarray, window_s: int) -> dict[str, np.ndarray]:
    """Return MEASURES for the `window_s` before each end, with NaN where the signal cannot support a value.

    The recording is at the standard rates. Each window uses the ECG, or the pulse where that covers it better.
    """
    measures = {name: np.full(len(ends_s), np.nan) for name in MEASURES}
    for windows, _, beats, is_chosen in iterate_sources(recording, ends_s, window_s):
        for name, values in summarize_heartbeats(beats).items():
            measures[name][windows[is_chosen]] = values[is_chosen]
    return measures


def summarize_heartbeats(beats: Heartbeats) -> dict[str, np.ndarray]:
    """Return MEASURES for each window of `beats`."""
    intervals_s = np.where(beats.coverage[:, None] >= MIN_COVERAGE, beats.normal_intervals_s, np.nan)
    has_sdnn, has_rmssd = (
        np.isfinite(values).sum(axis=1) >= _MIN_HRV_COUNT for values in (intervals_s, np.diff(intervals_s))
    )
    rmssd_ms = np.where(has_rmssd, 1000 * hrv.compute_rmssd(intervals_s), np.nan)
    sdnn_ms = np.where(has_sdnn, 1000 * statistics.compute_std(intervals_s), np.nan)
    return dict(zip(MEASURES, (beats.heart_rate_bpm, rmssd_ms, sdnn_ms, beats.coverage), strict=True))


def list_beats(recording: Recording) -> dict[str, np.ndarray]:
    """Return `time_s`, `interval_ms`, `source`, `status` and `reason` of every beat. Signals are at standard rates.

    `status` describes the interval since the previous beat: `ok`, `ectopic` (it counts for the heart rate but not for
    variability) or `rejected`. Each beat is taken from the window that has it nearest to its middle.
    """
    start_s = math.floor(min((signal.start_s for signal in recording.signals.values()), default=0))
    end_s = int(recording.duration_s)
    ends_s = np.array([*range(start_s + WINDOW_S, end_s, STEP_S), end_s], dtype=np.int64)
    bounds_s = np.concatenate([[-np.inf], (ends_s[1:] + ends_s[:-1] - WINDOW_S) / 2, [np.inf]])
    parts = [(np.empty(0), np.empty(0), *np.empty((3, 0), dtype=str))]
    for windows, source, beats, is_chosen in iterate_sources(recording, ends_s, WINDOW_S):
        times_s = beats.times_s + ends_s[windows, None]
        is_listed = is_chosen[:, None] & (times_s >= bounds_s[windows, None]) & (times_s < bounds_s[windows + 1, None])
        is_rejected, is_ectopic = np.isnan(beats.intervals_s[is_listed]), np.isnan(beats.normal_intervals_s[is_listed])
        intervals_s = np.where(is_rejected, compute_increments(times_s)[is_listed], beats.intervals_s[is_listed])
        faults = np.broadcast_to(beats.faults, len(windows))[is_listed.nonzero()[0]]
        statuses = np.select([is_rejected, is_ectopic], ["rejected", "ectopic"], "ok")
        reasons = np.select(
            [statuses == "ok", statuses == "ectopic", faults != "", intervals_s <= MAX_INTERVAL_S],
            ["", "irregular", faults, "distorted"],
            "no_previous_beat",
        )
        parts.append((times_s[is_listed], 1000 * intervals_s, np.full(len(statuses), source), statuses, reasons))
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(columns[0])
    return dict(zip(BEAT_COLUMNS, (column[order] for column in columns), strict=True))


def detect_heartbeats(recording: Recording, source: str, ends_s: np.ndarray, duration_s: int) -> Heartbeats:
    """Return the beats in the `duration_s` before each end. Whether BVP holds a pulse at all is not checked."""
    signal = recording.signals[source]
    if source == "ecg":
        return _detect_ecg_beats(signal, ends_s, duration_s)
    gather_beats = functools.partial(_gather_bvp_beats, duration_s=duration_s)
    return Heartbeats(**map_bvp_windows(signal, ends_s, gather_beats, duration_s))


def get_waveforms(recording: Recording, source: str, ends_s: np.ndarray) -> np.ndarray:
    """Return each window's samples, (windows, samples). An ECG is filtered."""
    signal = recording.signals[source]
    if source == "ecg":
        return _import_ecg(signal).filter_ecg(_get_ecg_segments(signal, ends_s, WINDOW_S), signal.rate_hz)
    return signal.windows(ends_s, WINDOW_S).astype(np.float64)


def assess_quality_with_ecg(recording: Recording, ends_s: np.ndarray, signals: Collection[str]) -> np.ndarray:
    """Return the windows' quality flags, with `no_pulse` also where an ECG is among `signals` and has no beats."""
    quality_flags = quality.assess_quality(recording, ends_s, signals)
    usable = np.flatnonzero(quality_flags == quality.OK)
    if "ecg" in signals and len(usable):
        coverage = detect_heartbeats(recording, "ecg", ends_s[usable], WINDOW_S).coverage
        quality_flags[usable[coverage < _MIN_ECG_COVERAGE]] = "no_pulse"
    return quality_flags


def iterate_sources(
    recording: Recording, ends_s: np.ndarray, window_s: int
) -> Iterator[tuple[np.ndarray, str, Heartbeats, np.ndarray]]:
    """Yield the indices of some windows, a source, its beats in them, and whether it is the best source for each."""
    sources = [source for source in SOURCES if source in recording.signals]
    if len(sources) > 1 and recording.signals["ecg"].rate_hz < MIN_ECG_RATE_HZ:
        sources.remove("ecg")
    for batch in split_batches(ends_s) if sources else ():
        windows = ends_s.searchsorted(batch)
        candidates = [_detect_valid_beats(recording, source, batch, window_s) for source in sources]
        scores = [
            np.minimum(beats.coverage, _GOOD_COVERAGE) + np.isfinite(beats.heart_rate_bpm) for beats in candidates
        ]
        for index, (source, beats) in enumerate(zip(sources, candidates, strict=True)):
            yield windows, source, beats, np.argmax(scores, axis=0) == index


def _detect_valid_beats(recording: Recording, source: str, ends_s: np.ndarray, window_s: int) -> Heartbeats:
    """Return the beats without those of each 30 s of BVP that holds no pulse, or that follows the arm's movement."""
    if source == "ecg":
        return detect_heartbeats(recording, source, ends_s, window_s)
    segment_ends_s, segments = tile_windows(ends_s, window_s, WINDOW_S)
    history_s = max(get_history_s(window_s), int(ends_s[0] - segment_ends_s[0]) + MEMORY_S)
    recording = share_bvp_segment(recording, ends_s, history_s)
    beats = detect_heartbeats(recording, source, ends_s, window_s)
    width = max(np.isfinite(beats.times_s).any(axis=0).sum(), _MIN_HRV_COUNT)  # most of each row is padding
    times_s, intervals_s = beats.times_s[:, :width].copy(), beats.intervals_s[:, :width].copy()
    has_no_pulse = detect_missing_pulse(recording.signals["bvp"], segment_ends_s)[segments]
    follows_arm = np.zeros(len(ends_s), dtype=bool)
    if "acc" in recording.signals and (has_rate := np.isfinite(beats.heart_rate_bpm)).any():
        follows_arm[has_rate] = detect_cadence(
            recording.signals["acc"], ends_s[has_rate], min(window_s, MEMORY_S), beats.heart_rate_bpm[has_rate] / 60
        )
    is_missing = has_no_pulse | follows_arm[:, None]
    if (windows := is_missing.any(axis=1).nonzero()[0]).size:
        beat_segments = (np.fmin(times_s[windows], -1) // WINDOW_S).astype(np.intp)  # negative: from the last
        intervals_s[windows] = np.where(is_missing[windows[:, None], beat_segments], np.nan, intervals_s[windows])
    remainder = _summarize_intervals(times_s, intervals_s, window_s - LOOKAHEAD_S)
    rates_bpm = np.where(is_missing.any(axis=1), remainder.heart_rate_bpm, beats.heart_rate_bpm)
    faults = np.where(has_no_pulse[:, -1], "no_pulse", np.where(follows_arm, "motion", ""))
    return replace(remainder, heart_rate_bpm=rates_bpm, faults=faults)


def _gather_bvp_beats(analysis: BvpAnalysis, ends_s: np.ndarray, duration_s: int) -> dict[str, np.ndarray]:
    beats, width = analysis.select_beats(ends_s, duration_s), _MAX_BEATS_PER_S * duration_s
    rates = analysis.estimate_heart_rate(ends_s, duration_s)
    return {
        "times_s": beats.gather_rows(analysis.beats_s, width) - ends_s[:, None],
        "intervals_s": beats.gather_rows(analysis.intervals_s, width),
        "heart_rate_bpm": np.where(rates.is_reliable, rates.bpm, np.nan),
        "coverage": rates.coverage,
    }


def _detect_ecg_beats(signal: Signal, ends_s: np.ndarray, duration_s: int) -> Heartbeats:
    """Search each segment of up to 30 s once, however many windows share it."""
    ecg = _import_ecg(signal)
    segment_s = max(math.ceil(duration_s / math.ceil(duration_s / WINDOW_S)), _MIN_ECG_SEGMENT_S)
    segment_ends_s, segments = tile_windows(ends_s, duration_s, segment_s)
    filtered = ecg.filter_ecg(_get_ecg_segments(signal, segment_ends_s, segment_s), signal.rate_hz)
    beats_s = ecg.detect_r_peaks(filtered, signal.rate_hz)
    segment_intervals_s = ecg.compute_intervals(filtered, signal.rate_hz, beats_s)
    beats_s[np.isnan(segment_intervals_s).all(axis=1)] = np.nan
    offsets_s = segment_ends_s[segments] - segment_s - ends_s[:, None]
    times_s = (beats_s[segments] + offsets_s[..., None]).reshape(len(ends_s), -1)
    intervals_s = segment_intervals_s[segments].reshape(times_s.shape)
    times_s, intervals_s = np.where(times_s >= -duration_s, [times_s, intervals_s], np.nan)
    return _summarize_intervals(times_s, intervals_s, duration_s)


def _summarize_intervals(times_s: np.ndarray, intervals_s: np.ndarray, duration_s: int) -> Heartbeats:
    coverage = np.minimum(np.nansum(intervals_s, axis=1) / max(duration_s, 1), 1)
    is_reliable = (coverage >= MIN_COVERAGE) & (np.isfinite(intervals_s).sum(axis=1) >= hrv.MIN_INTERVAL_COUNT)
    rates_bpm = np.where(is_reliable, 60 / statistics.compute_mean(intervals_s), np.nan)
    return Heartbeats(times_s, intervals_s, rates_bpm, coverage)


def _get_ecg_segments(signal: Signal, ends_s: np.ndarray, duration_s: int) -> np.ndarray:
    """Return (segments, samples). A segment with a gap that cannot be bridged becomes flat, so it has no beats."""
    segments = bridge_dropouts(signal.slice(ends_s[0] - duration_s - 1, ends_s[-1])).windows(ends_s, duration_s)
    segments[~np.isfinite(segments).all(axis=1)] = 0
    return segments


def _import_ecg(signal: Signal) -> ModuleType:
    """Validate the ECG's rate, and import its module only now, since scipy.signal takes half a second."""
    if signal.rate_hz < MIN_ECG_RATE_HZ:
        raise PulsegateError(
            f"ecg is sampled at {signal.rate_hz:g} Hz, and beat detection needs at least {MIN_ECG_RATE_HZ} Hz"
        )
    from pulsegate.features import ecg

    return ecg
