"""Classifiers turn a front end's inputs into logits.

Each kind is a module here with a class `Classifier`, which is listed in `pulsegate.models.registry`.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from pulsegate.models.frontends import Arrays


class ClassifierSession(Protocol):
    """A classifier that is ready to run."""

    @property
    def backend(self) -> str:
        """The name of the backend that computes the outputs."""

    def run(self, inputs: Arrays, rest: Arrays | None = None) -> Arrays:
        """Float outputs by name, with the windows along the first axis: `logits`, and perhaps `similarity`."""


class Classifier(Protocol):
    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of all outputs."""

    @property
    def class_count(self) -> int:
        """The number of logits for a window."""

    def open(self, backend: str | None = None) -> AbstractContextManager[ClassifierSession]: ...

    def to_arrays(self) -> tuple[dict[str, Any], Mapping[str, np.ndarray]]:
        """A JSON-serializable description, and numeric arrays. The class method `from_arrays` is the inverse."""

    def create_probe_inputs(self) -> Arrays:
        """Deterministic inputs for `run_probe`, or none if a run would be too slow for loading."""

    def run_probe(self, inputs: Arrays) -> Arrays:
        """Float outputs by name, computed without a backend."""


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities, (windows, classes), from a classifier's logits."""
    logits = np.asarray(logits, dtype=np.float64).reshape(len(logits), -1)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
