"""Fitted scikit-learn estimators as a classifier: one alone, or several that vote. They run on the host."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from pulsegate import estimators
from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.features.named import stack_features
from pulsegate.models.frontends import Arrays

_MIN_PROBABILITY = 1e-9  # keeps the logit of an impossible class finite
_PROBE_WINDOW_COUNT = 32


@dataclass(frozen=True)
class Voter:
    """An estimator, and the features that it reads. Its classes are indices into the model's list of classes."""

    features: tuple[str, ...]
    estimator: Any


def fuse_votes(probabilities: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    """Fuse (voters, windows, classes) into (windows, classes), using the voters that `is_present` marks in a window.

    Each casts one vote, and their mean probabilities are added as one more. That breaks a tie, and can never overturn
    a majority.
    """
    votes = probabilities.argmax(axis=2)[:, :, None] == np.arange(probabilities.shape[2])
    is_counted = is_present[:, :, None]
    voter_count = is_counted.sum(axis=0)
    return ((votes * is_counted).sum(axis=0) + (probabilities * is_counted).sum(axis=0) / voter_count) / (
        voter_count + 1
    )


@dataclass(frozen=True)
class Classifier:
    """Needs no setup, so it is its own session."""

    voters: Sequence[Voter]
    class_count: int
    other_sklearn_version: str | None = None  # the version that saved the estimators, if not the installed one

    outputs = ("logits",)
    backend = "scikit-learn"

    def open(self, backend: str | None = None) -> AbstractContextManager["Classifier"]:
        if backend is not None:
            raise PulsegateError(f"this model runs in scikit-learn and not on the engine; omit --backend {backend}")
        return nullcontext(self)

    def run(self, inputs: Arrays, rest: Arrays | None = None) -> Arrays:
        with wrap_errors("the model", "the estimators do not match the features"):
            feature_matrices = [stack_features(inputs, voter.features) for voter in self.voters]
            by_voter = np.array(
                [self._predict_probabilities(*pair) for pair in zip(self.voters, feature_matrices, strict=True)]
            )
        is_present = np.array([~np.isnan(features).all(axis=1) for features in feature_matrices])
        # In a window where every feature is missing, all voters vote, on the imputed training medians.
        fused = by_voter[0] if len(by_voter) == 1 else fuse_votes(by_voter, is_present | ~is_present.any(axis=0))
        return {"logits": np.log(np.maximum(fused, _MIN_PROBABILITY))}

    def _predict_probabilities(self, voter: Voter, features: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(features), self.class_count))
        probabilities[:, voter.estimator.classes_] = voter.estimator.predict_proba(features)
        return probabilities

    def create_probe_inputs(self) -> Arrays:
        """For each voter, random windows from each feature's training distribution. The first has missing features."""
        rng, inputs = np.random.default_rng(0), {}
        for index, voter in enumerate(self.voters):
            ranker = voter.estimator["rank"]
            features = ranker.inverse_transform(rng.random((_PROBE_WINDOW_COUNT, ranker.n_features_in_)))
            features[0, ::2] = np.nan
            inputs[f"voter {index}"] = features
        return inputs

    def run_probe(self, inputs: Arrays) -> Arrays:
        return {
            f"voter {index}": self._predict_probabilities(voter, inputs[f"voter {index}"][:_PROBE_WINDOW_COUNT])
            for index, voter in enumerate(self.voters)
        }

    def to_arrays(self) -> tuple[dict[str, Any], Mapping[str, np.ndarray]]:
        description = {"class_count": self.class_count, "features": [list(voter.features) for voter in self.voters]}
        stored = estimators.serialize_estimators([voter.estimator for voter in self.voters])
        return description, {"estimators.skops": np.frombuffer(stored, dtype=np.uint8)}

    @classmethod
    def from_arrays(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Classifier":
        loaded, other_version = estimators.deserialize_estimators(arrays["estimators.skops"].tobytes())
        voters = [
            Voter(tuple(names), estimator) for names, estimator in zip(description["features"], loaded, strict=True)
        ]
        return cls(voters, description["class_count"], other_version)
