"""The inputs of `default` models from version 0.1, which need both signals and name no features."""

from dataclasses import dataclass

import numpy as np

from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays
from pulsegate.models.frontends import default_features as features
from pulsegate.models.frontends.default import compute_medians, validate_scaling
from pulsegate.signals.recording import Recording

_ABSOLUTE = features.find_columns(features.ABSOLUTE_GROUPS)
_NARROW_PLAIN = features.find_columns(features.ABSOLUTE_GROUPS - {"shape", "breathing_in_rate", "breathing_in_size"})
_NARROW_CHANGES = features.find_columns({"rate", "shape"})
_EVERY = np.arange(len(features.FEATURE_NAMES))
# For each input, its blocks of columns in order, as indices into FEATURE_NAMES.
BROAD_BLOCKS = {"plain": _ABSOLUTE, "change": _EVERY, "distance": _EVERY}
NARROW_BLOCKS = {"plain": _NARROW_PLAIN, "change": _NARROW_CHANGES}


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    centers: tuple[float, ...]
    stds: tuple[float, ...]

    signals = features.SIGNALS

    def __post_init__(self) -> None:
        validate_scaling(self.centers, self.stds)

    def summarize_rest(self, recording: Recording, ends_s: np.ndarray) -> Arrays:
        return {"features": compute_medians(self._compute_features(recording, ends_s))}

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        centers, stds = np.array([self.centers, self.stds], dtype=np.float32)
        values = self._compute_features(recording, ends_s)
        plain = (values - centers) / stds
        changes = (values - (baseline["features"] if baseline else np.float32("nan"))) / stds
        return {
            "broad": features.join_columns(plain[:, _ABSOLUTE], changes, features.compute_distances(changes))[:, None],
            "narrow": features.join_columns(plain[:, _NARROW_PLAIN], changes[:, _NARROW_CHANGES])[:, None],
        }

    def _compute_features(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        return features.compute_features(recording, ends_s, dict.fromkeys(self.signals, np.ones(len(ends_s), bool)))
