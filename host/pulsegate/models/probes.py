"""A model file stores probe inputs with the classifier's outputs for them, and loading computes those again.

That detects an edited file, and a version of pulsegate or scikit-learn in which the classifier behaves differently.
The front end is not probed, because a fault in a feature may be fixed.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.models.classifiers import Classifier
from pulsegate.models.frontends import Arrays

_TOLERANCE = 1e-6  # allows for the order of floating-point sums


def create_probe(classifier: Classifier) -> tuple[dict[str, Any] | None, Arrays]:
    """The `probe` entry of model.json, and the arrays that it names."""
    inputs = classifier.create_probe_inputs()
    if not inputs:
        return None, {}
    entry: dict[str, Any] = {"inputs": {}, "outputs": {}}
    arrays = {}
    for role, tensors in (("inputs", inputs), ("outputs", classifier.run_probe(inputs))):
        for index, (name, values) in enumerate(tensors.items()):
            entry[role][name] = f"probe.{role}.{index}"
            arrays[entry[role][name]] = values
    return entry, arrays


def verify_probe(classifier: Classifier, entry: Mapping[str, Any], arrays: Arrays, advice: str) -> None:
    """Raise, with `advice` at the end of the message, unless the classifier reproduces the stored outputs."""
    outputs = classifier.run_probe({name: arrays[key] for name, key in entry["inputs"].items()})
    for name, actual in outputs.items():
        expected = arrays[entry["outputs"][name]].reshape(actual.shape)
        is_different = ~np.isclose(actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE)
        if is_different.any():
            raise PulsegateError(
                f"the model does not reproduce its stored probe output {name!r}: expected "
                f"{expected[is_different][0]:.7g}, got {actual[is_different][0]:.7g}; {advice}"
            )
