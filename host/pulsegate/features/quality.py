"""Combine the checks of each signal into one quality flag for each window."""

from collections.abc import Collection

import numpy as np

from pulsegate.features.bvp_quality import detect_heavy_clipping, detect_missing_pulse
from pulsegate.features.bvp_segment import share_bvp_segment
from pulsegate.features.eda_quality import detect_invalid_eda
from pulsegate.features.exercise import detect_exercise
from pulsegate.features.motion import detect_off_wrist, detect_rhythmic_motion
from pulsegate.features.quantization import detect_coarse_bvp, detect_coarse_eda
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S

OK = "ok"
QUALITY_FLAGS = (OK, "gap", "no_pulse", "no_contact", "motion")

_FLAGS_BY_RANK = np.array(["gap", "no_contact", "motion", "no_pulse", OK])  # the lowest rank that applies is reported
_GAP, _NO_CONTACT, _MOTION, _NO_PULSE, _OK = range(len(_FLAGS_BY_RANK))
_MAX_DROPOUT_FRACTION = 0.08


def assess_quality(recording: Recording, ends_s: np.ndarray, signals: Collection[str]) -> np.ndarray:
    """The quality flag of each window for a model that needs all of `signals`. They are at the standard rates.

    Besides `signals`, the accelerometer and the thermometer are used if the recording has them.
    """
    has_gap = {name: _compute_missing_fraction(recording, ends_s, name) > 0 for name in signals}
    shared_ranks, ranks = _rank_windows(recording, ends_s, has_gap)
    return _FLAGS_BY_RANK[np.min([shared_ranks, *ranks.values()], axis=0)]


def assess_signals(recording: Recording, ends_s: np.ndarray, signals: Collection[str]) -> dict[str, np.ndarray]:
    """The quality flags of each of `signals`, for a model that can work from some of them and tolerates NaN.

    Beside a complete signal, a short dropout is no gap: discarding the whole signal would change the state more.
    """
    fractions = {name: _compute_missing_fraction(recording, ends_s, name) for name in signals}
    max_fraction = _MAX_DROPOUT_FRACTION * np.any([fraction == 0 for fraction in fractions.values()], axis=0)
    shared_ranks, ranks = _rank_windows(recording, ends_s, {name: fractions[name] > max_fraction for name in signals})
    return {name: _FLAGS_BY_RANK[np.minimum(shared_ranks, ranks[name])] for name in signals}


def _compute_missing_fraction(recording: Recording, ends_s: np.ndarray, name: str) -> np.ndarray:
    if name not in recording.signals:
        return np.ones(len(ends_s))
    if not len(ends_s) or np.isfinite(recording.signals[name].get_segment(ends_s[0] - WINDOW_S, ends_s[-1])).all():
        return np.zeros(len(ends_s))
    is_missing = ~np.isfinite(recording.signals[name].windows(ends_s, WINDOW_S))
    return is_missing.mean(axis=tuple(range(1, is_missing.ndim)))


def _rank_windows(
    recording: Recording, ends_s: np.ndarray, has_gap: dict[str, np.ndarray]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The ranks from the checks that concern all signals, and those of each signal in `has_gap`."""
    ranks = {name: np.where(has_gap[name], _GAP, _OK) for name in has_gap}
    if not len(ends_s):
        return np.full(0, _OK), ranks
    recording = share_bvp_segment(recording.slice(int(ends_s[0]) - MEMORY_S, int(ends_s[-1])), ends_s)
    names = [name for name in ("bvp", "eda") if name in ranks and name in recording.signals]
    with np.errstate(invalid="ignore", divide="ignore"):  # missing and flat frames give NaN, which compares false
        for name in names:
            ranks[name] = np.minimum(ranks[name], _rank_signal(name, recording.signals[name], ends_s))
        return _rank_context(recording, ends_s, {name: ranks[name] == _OK for name in names}), ranks


def _rank_signal(name: str, signal: Signal, ends_s: np.ndarray) -> np.ndarray:
    if name == "bvp":
        return np.where(detect_missing_pulse(signal, ends_s) | detect_heavy_clipping(signal, ends_s), _NO_PULSE, _OK)
    return np.where(detect_invalid_eda(signal, ends_s), _NO_CONTACT, _OK)


def _rank_context(recording: Recording, ends_s: np.ndarray, is_valid: dict[str, np.ndarray]) -> np.ndarray:
    """Exercise, coarse quantization and a band off the wrist. `is_valid` says where bvp and eda passed their checks."""
    is_motion = has_acc = np.zeros(len(ends_s), dtype=bool)
    if "acc" in recording.signals:
        is_motion, has_acc = detect_rhythmic_motion(recording.signals["acc"], ends_s)
    is_evidence = {name: is_valid[name] & ~has_acc for name in is_valid}
    ranks = np.where(is_motion | detect_exercise(recording, ends_s, is_evidence), _MOTION, _OK)
    # Falling back to the other signal would change more states than the quantization does, so neither is used.
    if "bvp" in is_valid:
        ranks[detect_coarse_bvp(recording.signals["bvp"], ends_s, is_valid["bvp"]) & (ranks == _OK)] = _NO_PULSE
    if "eda" in is_valid:
        ranks[detect_coarse_eda(recording.signals["eda"], ends_s)] = _NO_CONTACT
    if is_valid:
        ranks[detect_off_wrist(recording, ends_s)] = _NO_CONTACT
    return ranks
