"""The small fitted classifiers of the quality checks. Each is a file in `fitted/`, which a benchmark writes."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pulsegate.signals.filters import apply_matrix

DETECTOR_DIRECTORY = Path(__file__).parent / "fitted"
MAX_STANDARD_SCORE = 5  # features are clipped, so that one extreme value cannot outweigh all the others


@dataclass(frozen=True)
class Detector:
    """A binary classifier of dense layers with ReLU between them. With one layer it is a logistic regression."""

    means: np.ndarray
    stds: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """The log odds for features along the last axis, or NaN where any of them is NaN."""
        values = ((features - self.means) / self.stds).clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)
        for weights, biases in zip(self.weights, self.biases, strict=True):
            outputs = apply_matrix(weights, np.ascontiguousarray(values)) + biases
            values = np.maximum(outputs, 0)
        return outputs[..., 0]


@cache
def load_detector(name: str) -> Detector:
    fields = json.loads((DETECTOR_DIRECTORY / f"{name}.json").read_text(encoding="utf-8"))
    weights, biases = ([np.array(layer) for layer in fields[key]] for key in ("weights", "biases"))
    return Detector(np.array(fields["means"]), np.array(fields["stds"]), weights, biases)
