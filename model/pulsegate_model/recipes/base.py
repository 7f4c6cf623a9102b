"""What every recipe takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pulsegate.models.classifiers import compute_softmax
from pulsegate.models.frontends import Arrays, FrontEnd
from pulsegate.models.model import Model
from pulsegate_model.datasets.examples import Examples

Progress = Callable[[float], None]  # called with the completed fraction


@dataclass(frozen=True)
class Fitted:
    """The result of training."""

    model: Model
    curves: dict[str, list[float]] = field(default_factory=dict)  # loss and the like, by epoch
    # (examples, with their rest or not) -> (windows, classes), before quantization
    float_probabilities: Callable[[Examples, bool], np.ndarray] | None = None


class Recipe(Protocol):
    """A recipe is pickled for worker processes, so it holds only plain values."""

    @property
    def front_end(self) -> FrontEnd:
        """Computes the inputs for `fit`. It runs once for all folds, so it must not be fitted to the data."""

    @property
    def trains_on_pairs(self) -> bool:
        """Whether a split by pair is meaningful."""

    def fit(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        """Train a model that has all of `examples.classes`, even those that have no window in `examples`."""


def build_fitted(
    model: Model, curves: dict[str, list[float]], compute_logits: Callable[[Arrays], np.ndarray]
) -> Fitted:
    """For a network whose logits do not depend on a rest. `compute_logits` is the float network."""

    def compute_probabilities(examples: Examples, with_rest: bool) -> np.ndarray:
        return compute_softmax(compute_logits(examples.inputs))

    return Fitted(model, curves, compute_probabilities)
