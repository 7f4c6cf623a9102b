"""Fit the detectors of `pulsegate.features.detectors`. With --write, a benchmark replaces the shipped one."""

import json
import sys
from dataclasses import asdict

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from pulsegate.features.detectors import DETECTOR_DIRECTORY, MAX_STANDARD_SCORE, Detector

SHOULD_WRITE = "--write" in sys.argv


def fit_detector(estimator: LogisticRegression | MLPClassifier, features: np.ndarray, targets: np.ndarray) -> Detector:
    """Fit `estimator` to the standardized features, skipping rows with NaN."""
    is_complete = ~np.isnan(features).any(axis=1)
    features, targets = features[is_complete], targets[is_complete]
    means, stds = features.mean(axis=0), features.std(axis=0)
    estimator.fit(np.clip((features - means) / stds, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE), targets)
    if isinstance(estimator, MLPClassifier):
        weights, biases = [layer.T for layer in estimator.coefs_], estimator.intercepts_
    else:
        weights, biases = [estimator.coef_], [estimator.intercept_]
    return Detector(means, stds, weights, biases)


def write_detector(name: str, detector: Detector) -> None:
    text = json.dumps(asdict(detector), default=lambda array: array.astype(float).round(4).tolist())
    (DETECTOR_DIRECTORY / f"{name}.json").write_text(text + "\n", encoding="utf-8")
