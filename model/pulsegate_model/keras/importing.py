"""Read a user's Keras model and calibration examples, and compile them like one of our own."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.core.archives import open_archive, read_member
from pulsegate.core.errors import wrap_errors
from pulsegate.models.model import Model

KERAS_BYTES = 64 * 10**6  # unpacked; a network that fits the engine takes a few MB, optimizer included
CALIBRATION_BYTES = 2 * 10**9  # of an .npz file, which is read whole
HELD_OUT_FRACTION = 0.2  # of the calibration, if no held-out file is given


def import_keras(source: Path, calibration: Path, held_out: Path | None = None) -> Model:
    """The files are validated before TensorFlow is imported, so that an invalid one is rejected at once."""
    with wrap_errors(str(source), "not a Keras 3 .keras file"), open_archive(source, KERAS_BYTES) as archive:
        entries = list(_iterate_layers(json.loads(read_member(archive, "config.json"))))
        has_custom_code = any(map(_is_custom_code, entries))
    examples = _read_examples(calibration)
    held_out_examples = _read_examples(held_out) if held_out else HELD_OUT_FRACTION

    import keras
    from pulsegate_model.keras.conversion import quantize_model

    with wrap_errors(str(source), "Keras cannot load it"):
        if has_custom_code:
            _reject_custom_code(entries)
        trained = keras.saving.load_model(source, compile=False)
    model = quantize_model(trained, (), None, examples, held_out=held_out_examples)
    return replace(model, card={"imported_from": source.name, **model.card})


def _iterate_layers(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The entries of a saved model's layers, with nested models expanded."""
    if entry["class_name"] not in ("Functional", "Sequential"):
        yield entry
    for inner in entry["config"].get("layers", []):
        yield from _iterate_layers(inner)


def _is_custom_code(entry: dict[str, Any]) -> bool:
    inner = entry["config"].get("layer")  # of a wrapper
    is_builtin = entry["class_name"] != "Lambda" and str(entry["module"]).partition(".")[0] == "keras"
    return not is_builtin or (inner is not None and _is_custom_code(inner))


def _reject_custom_code(entries: list[dict[str, Any]]) -> None:
    """Keras cannot load a model with a Lambda or a custom layer. Then the other layers are checked one by one."""
    import keras
    from pulsegate_model.keras.quantization import supported

    problems = []
    for entry in entries:
        if _is_custom_code(entry):
            problems.append(supported.describe_missing_layer(entry["config"].get("name"), entry["class_name"]))
        elif entry["class_name"] != "InputLayer":
            problems += supported.list_problems(
                supported.unwrap_operation(keras.saving.deserialize_keras_object(entry))
            )
    supported.reject_problems(problems)


def _read_examples(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    with wrap_errors(str(path), "not a .npy or .npz file of numbers"):
        if path.suffix.lower() != ".npz":
            return np.lib.format.open_memmap(path, mode="r")  # mapped, so a header cannot claim more than the file has
        open_archive(path, CALIBRATION_BYTES).close()
        with np.load(path) as arrays:
            return dict(arrays)
