"""The default model's inputs: features of whichever signals are usable, alone and relative to a baseline.

`broad` feeds a hidden layer that separates all states. `narrow` feeds one linear model of stress for each combination
of signals and baseline, called a head, and `head` selects the one that applies to the window.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.stages import time_stage
from pulsegate.features import quality, statistics
from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays, Batch
from pulsegate.models.frontends.default_features import (
    ABSOLUTE_GROUPS,
    FEATURE_NAMES,
    FEATURE_SIGNALS,
    SIGNALS,
    compute_distances,
    compute_features,
    find_columns,
    join_columns,
    mask_present_signals,
)
from pulsegate.signals.recording import Recording

SIGNAL_SETS = ("bvp", "eda", "bvp+eda")
BASELINES = ("none", "rest", "personal")
HEADS = tuple((baseline, signal_set) for baseline in BASELINES for signal_set in SIGNAL_SETS)

_ABSOLUTE = find_columns(ABSOLUTE_GROUPS)
# The groups that still separated stress from calm, with no baseline, when a whole study was left out of training.
_TRANSFERABLE = find_columns({"rate", "rate_swing", "size_swing", "regularity", "climbing", "responses"})
_EVERY = np.arange(len(FEATURE_NAMES))
# For each input, its blocks of columns in order, as indices into FEATURE_NAMES.
BROAD_BLOCKS = {"plain": _ABSOLUTE, "change": _EVERY, "distance": _EVERY}
NARROW_BLOCKS = {"plain": _TRANSFERABLE, "relative": _EVERY}

_SIGNAL_INDICES = np.array([SIGNALS.index(name) for name in FEATURE_SIGNALS])
_FLAG_PRECEDENCE = ("no_pulse", "no_contact", "gap", "motion", quality.OK)  # a later one wins
_MIN_BASELINE_FRACTION = 0.25  # of a baseline's windows, in which a signal must be usable to have a baseline


def validate_scaling(centers: Sequence[float], *scales: Sequence[float]) -> None:
    arrays = [np.array(values, dtype=np.float64) for values in (centers, *scales)]
    is_valid = all(array.shape == _EVERY.shape and (np.abs(array) < 1e6).all() for array in arrays)
    if not is_valid or any((array < 1e-6).any() for array in arrays[1:]):
        raise PulsegateError(f"the default front end needs {len(_EVERY)} finite centres and positive spreads")


def compute_medians(features: np.ndarray) -> np.ndarray:
    """(1, features), ignoring NaN."""
    return statistics.compute_quantiles(features.T, [0.5]).astype(np.float32)


def summarize_features(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median and standard deviation of each feature over a baseline's windows, each (1, features)."""
    has_baseline = mask_present_signals(features).mean(axis=0) >= _MIN_BASELINE_FRACTION
    medians = np.where(has_baseline[_SIGNAL_INDICES], compute_medians(features), np.float32("nan"))
    return medians, statistics.compute_std(features.T.astype(np.float64)).astype(np.float32)[None]


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    """Until training has set `centers` and `stds`, the inputs are the raw `features` and their `changes` from rest."""

    optional_signals: tuple[str, ...] = SIGNALS
    centers: tuple[float, ...] = ()
    stds: tuple[float, ...] = ()
    subject_stds: tuple[float, ...] = ()  # typical within one subject
    baselines: tuple[str, ...] = BASELINES  # those that the model was trained with
    feature_names: tuple[str, ...] = FEATURE_NAMES

    signals = ()

    def __post_init__(self) -> None:
        if not self.optional_signals or not set(self.optional_signals) <= set(SIGNALS):
            raise PulsegateError(f"the default model takes bvp, eda or both, not {list(self.optional_signals)}")
        if self.feature_names != FEATURE_NAMES:
            raise PulsegateError(f"the model takes other features than the {len(FEATURE_NAMES)} of this version")
        if self.centers or self.stds:
            validate_scaling(self.centers, self.stds, self.subject_stds)

    @property
    def uses_rest(self) -> bool:
        return "rest" in self.baselines

    @property
    def has_heads(self) -> bool:
        """Only a model with the class stress has heads, and only heads take a personal baseline."""
        return "personal" in self.baselines

    @cached_property
    def _scaling(self) -> np.ndarray:
        return np.array([self.centers, self.stds], dtype=np.float32)

    def assess_quality(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        return self._assess_signals(recording, ends_s)[0]

    def summarize_rest(self, recording: Recording, ends_s: np.ndarray) -> Arrays:
        features = self.compute_raw_features(recording, ends_s)
        return {"features": summarize_features(features)[0]} if self.uses_rest else {}

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        return self.convert_features(self.compute_raw_features(recording, ends_s), baseline)

    def compute_batch(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Batch:
        flags, usable = self._assess_signals(recording, ends_s)
        with time_stage("features"):
            features = compute_features(recording, ends_s, usable)[flags == quality.OK]
            inputs = self.convert_features(features, baseline) if len(features) else {}
        return Batch(ends_s, flags, inputs, [SIGNAL_SETS[index] for index in _index_signal_sets(features)])

    def compute_raw_features(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        """(windows, features), NaN for a signal that is not usable in the window."""
        return compute_features(recording, ends_s, self._assess_signals(recording, ends_s)[1])

    def convert_features(self, features: np.ndarray, baseline: Arrays | None) -> Arrays:
        """The network's inputs, as one step of many channels."""
        baseline = baseline or {}
        changes = features - baseline.get("features", np.float32("nan"))
        if not self.centers:
            return {"features": features, "changes": changes}
        personal = self.personalize_features(features, baseline) if "personal_medians" in baseline else None
        return {name: values[:, None] for name, values in self.encode_inputs(features, changes, personal).items()}

    def summarize_reference(self, features: np.ndarray) -> Arrays:
        """The baseline for personalization, from the features of a reference recording's usable windows."""
        medians, stds = summarize_features(features)
        # Averaging with the typical variance keeps the noise of a flat recording from being amplified.
        scales = np.sqrt((stds**2 + np.array(self.subject_stds, np.float32) ** 2) / 2)
        return {"personal_medians": medians, "personal_scales": scales}

    def personalize_features(self, features: np.ndarray, baseline: Arrays) -> np.ndarray:
        return (features - baseline["personal_medians"]) / baseline["personal_scales"]

    def encode_inputs(self, features: np.ndarray, changes: np.ndarray, personal: np.ndarray | None = None) -> Arrays:
        """(windows, channels) by input name. A head needs a baseline of every signal that the window has."""
        centers, stds = self._scaling
        plain, changes, is_present = (features - centers) / stds, changes / stds, mask_present_signals(features)
        broad = join_columns(plain[:, _ABSOLUTE], changes, compute_distances(changes), ~is_present)
        if not self.has_heads:
            return {"broad": broad}
        relative, baseline_indices = np.zeros_like(plain), np.zeros(len(plain), np.intp)
        for name, values in (("rest", changes), ("personal", personal)):
            if values is not None and name in self.baselines:
                is_complete = (mask_present_signals(values) >= is_present).all(axis=1)
                relative[is_complete], baseline_indices[is_complete] = values[is_complete], BASELINES.index(name)
        head_indices = len(SIGNAL_SETS) * baseline_indices + _index_signal_sets(features)
        return {
            "broad": broad,
            "narrow": join_columns(plain[:, _TRANSFERABLE], relative),
            "head": np.eye(len(HEADS), dtype=np.float32)[head_indices],
        }

    def _assess_signals(self, recording: Recording, ends_s: np.ndarray) -> tuple[np.ndarray, Arrays]:
        """Each window's quality flag, and the mask of usable windows of each signal that the recording has."""
        present = [name for name in self.optional_signals if name in recording.signals] or self.optional_signals
        flags = quality.assess_signals(recording, ends_s, present)
        usable = {name: values == quality.OK for name, values in flags.items()}
        combined = np.full(len(ends_s), quality.OK, dtype="U10")
        stacked = np.array(list(flags.values()))
        for flag in _FLAG_PRECEDENCE:
            combined[(stacked == flag).any(axis=0)] = flag
        return combined, usable


def _index_signal_sets(features: np.ndarray) -> np.ndarray:
    """Each window's index in SIGNAL_SETS."""
    return mask_present_signals(features) @ [1, 2] - 1
