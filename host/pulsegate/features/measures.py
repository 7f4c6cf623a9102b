"""All the measures of a window, for `measure`, `summarize` and explanations."""

import numpy as np

from pulsegate.features import eda_measures, heart, respiration, statistics, tachogram
from pulsegate.features.motion import detect_off_wrist, get_acceleration_axes
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import WINDOW_S, split_batches, tile_windows

MEASURES = (
    *("heart_rate_bpm", "rmssd_ms", "sdnn_ms", "pnn50_percent", *tachogram.MEASURES, "beat_coverage"),
    *respiration.MEASURES,
    *eda_measures.MEASURES,
    *("temperature_c", "temperature_coverage", "activity_g", "activity_coverage"),
)
COVERAGES = tuple(name for name in MEASURES if name.endswith(("_coverage", "_fraction")))  # they describe the signal

_MAX_BATCH_S = 120_000  # the windows' total length, which bounds memory
_EPOCH_S = 5
_SKIN_RANGE_C = (15, 45)


def compute_measures(recording: Recording, ends_s: np.ndarray, window_s: int = WINDOW_S) -> dict[str, np.ndarray]:
    """MEASURES of the `window_s` before each of the ascending `ends_s`. `recording` is at the standard rates."""
    measures = {name: np.full(len(ends_s), np.nan) for name in MEASURES}
    for batch in split_batches(ends_s):
        for part_ends_s in np.array_split(batch, min(1 + len(batch) * window_s // _MAX_BATCH_S, len(batch))):
            indices = ends_s.searchsorted(part_ends_s)
            for measure_group in (_measure_beats, _measure_eda, _measure_temperature, _measure_activity):
                for name, values in measure_group(recording, part_ends_s, window_s).items():
                    measures[name][indices] = values
    return measures


def _measure_beats(recording: Recording, ends_s: np.ndarray, window_s: int) -> dict[str, np.ndarray]:
    measures: dict[str, np.ndarray] = {}
    for windows, source, beats, is_chosen in heart.iterate_sources(recording, ends_s, window_s):
        values, intervals_s = heart.summarize_heartbeats(beats), beats.normal_intervals_s
        values["pnn50_percent"] = np.where(np.isnan(values["rmssd_ms"]), np.nan, tachogram.compute_pnn50(intervals_s))
        values |= tachogram.name_band_powers(*tachogram.measure_band_powers(beats.times_s, intervals_s, window_s))
        rates = respiration.measure_respiration_from_beats(recording.signals[source], beats, ends_s[windows], window_s)
        for name, column in (values | respiration.summarize_respiration(rates)).items():
            measures.setdefault(name, np.full(len(ends_s), np.nan))[windows[is_chosen]] = column[is_chosen]
    if "resp" in recording.signals:
        rates = respiration.measure_respiration_from_signal(recording.signals["resp"], ends_s, window_s)
        measures |= respiration.summarize_respiration(rates)
    return measures


def _measure_eda(recording: Recording, ends_s: np.ndarray, window_s: int) -> dict[str, np.ndarray]:
    return eda_measures.measure_eda(recording, ends_s, window_s) if "eda" in recording.signals else {}


def _measure_temperature(recording: Recording, ends_s: np.ndarray, window_s: int) -> dict[str, np.ndarray]:
    if "temp" not in recording.signals:
        return {}
    epoch_ends_s, indices = tile_windows(ends_s, window_s - window_s % _EPOCH_S, _EPOCH_S)
    samples_c = np.atleast_3d(recording.signals["temp"].windows(epoch_ends_s, _EPOCH_S))[..., 0]
    means_c = statistics.compute_mean(np.where(samples_c == samples_c.clip(*_SKIN_RANGE_C), samples_c, np.nan))
    means_c[detect_off_wrist(recording, epoch_ends_s)] = np.nan
    return _average_epochs(means_c[indices], "temperature_c", "temperature_coverage")


def _measure_activity(recording: Recording, ends_s: np.ndarray, window_s: int) -> dict[str, np.ndarray]:
    """The mean amplitude deviation of Vähä-Ypyä et al. (2015), which needs no calibration of gravity."""
    if "acc" not in recording.signals:
        return {}
    epoch_ends_s, indices = tile_windows(ends_s, window_s - window_s % _EPOCH_S, _EPOCH_S)
    acc, start_s = recording.signals["acc"], int(epoch_ends_s[0]) - _EPOCH_S
    norms = Signal(
        np.sqrt(np.square(get_acceleration_axes(acc, start_s, ends_s[-1])).sum(axis=0)), acc.rate_hz, start_s
    )
    norms_g = norms.windows(epoch_ends_s, _EPOCH_S)
    means_g = statistics.compute_mean(norms_g).astype(np.float32)
    deviations_g = statistics.compute_mean(np.abs(norms_g - means_g[:, None]))
    deviations_g[np.isnan(norms_g).sum(axis=1) > norms_g.shape[1] / 2] = np.nan
    return _average_epochs(deviations_g[indices], "activity_g", "activity_coverage")


def _average_epochs(values: np.ndarray, name: str, coverage_name: str) -> dict[str, np.ndarray]:
    coverage = np.isfinite(values).mean(axis=1)
    return {name: np.where(coverage >= 0.5, statistics.compute_mean(values), np.nan), coverage_name: coverage}
