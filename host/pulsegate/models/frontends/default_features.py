"""The features that the default model takes. A model file stores their names, so a name keeps its meaning."""

from collections.abc import Collection, Mapping

import numpy as np

from pulsegate.features.bvp_features import compute_bvp_features
from pulsegate.features.eda import analyze_eda
from pulsegate.features.eda_features import compute_eda_features
from pulsegate.features.statistics import fill_missing
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import MEMORY_S

SIGNALS = ("bvp", "eda")
_GROUP_SIZES = {
    "bvp": {
        "rate": 18,
        "rate_swing": 6,
        "size": 12,
        "size_swing": 12,
        "regularity": 24,
        "shape": 33,
        "breathing_in_rate": 18,
        "breathing_in_size": 18,
    },
    "eda": {"level": 3, "trend": 18, "climbing": 15, "responses": 27},
}
FEATURE_NAMES = tuple(
    f"{signal}.{group}.{index}"
    for signal, sizes in _GROUP_SIZES.items()
    for group, size in sizes.items()
    for index in range(size)
)
FEATURE_SIGNALS, FEATURE_GROUPS, _ = np.array([name.split(".") for name in FEATURE_NAMES]).T

ALL_GROUPS = frozenset(FEATURE_GROUPS.tolist())
# Unless they are compared with a baseline, these describe the subject, the strap and the device.
ABSOLUTE_GROUPS = ALL_GROUPS - {"size", "level"}

_SIGNAL_EDGES = np.cumsum([0, *(sum(_GROUP_SIZES[name].values()) for name in SIGNALS)])
_SIGNAL_COLUMNS = dict(zip(SIGNALS, map(slice, _SIGNAL_EDGES, _SIGNAL_EDGES[1:]), strict=True))
_CLIP_STDS = 3
_TYPICAL_DISTANCE = 0.7


def find_columns(groups: Collection[str]) -> np.ndarray:
    return np.flatnonzero(np.isin(FEATURE_GROUPS, list(groups)))


def compute_features(recording: Recording, ends_s: np.ndarray, usable: Mapping[str, np.ndarray]) -> np.ndarray:
    """float32 (windows, features). NaN outside the signal's mask in `usable`, and where a value is unsupported."""
    features = np.full((len(ends_s), len(FEATURE_NAMES)), np.nan, np.float32)
    for name, mask in usable.items():
        if len(usable_ends_s := ends_s[mask]):
            signal = recording.signals[name]
            if name == "bvp":
                groups = compute_bvp_features(signal, usable_ends_s)
            else:
                recent = signal.slice(int(usable_ends_s[0]) - MEMORY_S, int(usable_ends_s[-1]))
                groups = compute_eda_features(analyze_eda(recent), usable_ends_s)
            values = np.concatenate([feature for group in _GROUP_SIZES[name] for feature in groups[group]])
            features[mask, _SIGNAL_COLUMNS[name]] = values.T
    return features


def mask_present_signals(features: np.ndarray) -> np.ndarray:
    """bool (windows, SIGNALS): whether any feature of the signal has a value."""
    return ~np.logical_and.reduceat(np.isnan(features), _SIGNAL_EDGES[:-1], axis=1)


def compute_distances(standardized_changes: np.ndarray) -> np.ndarray:
    """The size of each change, centered so that a missing one, as zero, is typical."""
    return np.abs(standardized_changes) - _TYPICAL_DISTANCE


def join_columns(*standardized_parts: np.ndarray) -> np.ndarray:
    """One network input: the parts side by side, with outliers clipped and zero for NaN."""
    return fill_missing(np.concatenate(standardized_parts, axis=1).clip(-_CLIP_STDS, _CLIP_STDS))
