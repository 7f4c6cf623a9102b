"""A model, and the file that holds it: a zip of JSON and .npy arrays, so that loading it runs no code from it."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulsegate.core import limits
from pulsegate.core.archives import open_archive, read_member
from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.core.files import PathLike, write_atomically
from pulsegate.engine.network import Network
from pulsegate.models import probes, registry
from pulsegate.models.classifiers import Classifier
from pulsegate.models.classifiers.classic import Classifier as ClassicClassifier
from pulsegate.models.classifiers.network import Classifier as NetworkClassifier
from pulsegate.models.frontends import FrontEnd

FORMAT_VERSION = 1
SHIPPED_DIRECTORY = Path(__file__).parent / "shipped"

MANIFEST = "model.json"


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier with its classes, its front end (an imported network has none) and its card."""

    classes: tuple[str, ...]
    front_end: FrontEnd | None
    classifier: Classifier
    card: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        signals = self.front_end.signals + self.front_end.optional_signals if self.front_end else ("arrays",)
        datasets = ", ".join(str(data.get("name")) for data in self.card.get("training_data", ()))
        summary = f"{', '.join(signals)} -> {', '.join(self.classes) or 'outputs'}"
        return f"<Model {self.card.get('recipe', 'imported')}: {summary}{f'; trained on {datasets}' * bool(datasets)}>"

    @property
    def network(self) -> Network:
        """The integer network, for a model that runs on the engine."""
        if not isinstance(self.classifier, NetworkClassifier):
            raise PulsegateError("this model is not a network, and does not run on the engine")
        return self.classifier.network

    def run(self, inputs: ArrayLike | Mapping[str, ArrayLike], backend: str | None = None) -> Any:
        """Run the network on your own float inputs: one array of examples, or several by name.

        Returns one array if the network has one output, and otherwise a dict of them.
        """
        layers = self.network.inputs
        provided = inputs if isinstance(inputs, Mapping) else {next(iter(layers)): inputs}
        required = [name for name, layer in layers.items() if not layer.held]
        if not set(required) <= set(provided) <= set(layers):
            raise PulsegateError(f"the network takes the inputs {', '.join(required)}, and got {', '.join(provided)}")
        arrays = {
            name: _convert_to_examples(name, values, self.network.shapes[name]) for name, values in provided.items()
        }
        self.network.warn_on_saturation(arrays)
        held = {name: arrays.pop(name) for name in provided if layers[name].held}
        with self.classifier.open(backend) as session:
            outputs = session.run(arrays, held or None)
        outputs = {name: values[:, 0] if values.shape[1] == 1 else values for name, values in outputs.items()}
        return outputs if len(outputs) > 1 else next(iter(outputs.values()))

    def save(self, path: PathLike) -> None:
        """Write the model file. The same network gives the same bytes."""
        description, arrays = self.classifier.to_arrays()
        probe, probe_arrays = probes.create_probe(self.classifier)
        manifest = {
            "format_version": FORMAT_VERSION,
            "classes": list(self.classes),
            "front_end": registry.describe_front_end(self.front_end) if self.front_end else None,
            "classifier": {"kind": registry.get_classifier_kind(self.classifier), "description": description},
            "probe": probe,
            "card": dict(self.card),
        }
        members = {MANIFEST: json.dumps(manifest, indent=1).encode()}
        for name, array in {**arrays, **probe_arrays}.items():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            members[f"{name}.npy"] = content.getvalue()
        limits.check_size(sum(map(len, members.values())), limits.MODEL_BYTES, "the model")
        with write_atomically(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def _convert_to_examples(name: str, values: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    array = np.asarray(values, dtype=np.float32)
    if array.shape[1:] not in (shape, tuple(size for size in shape if size != 1)):
        raise PulsegateError(f"input {name} has shape {array.shape}, where (n, {shape[0]}, {shape[1]}) is expected")
    return array.reshape(len(array), *shape)


def list_shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED_DIRECTORY.glob("*.pgm"))}


def get_model_path(model: PathLike) -> Path:
    """The file of a shipped model, given by name, or else `model` as a path."""
    return list_shipped_models().get(model, Path(model)) if isinstance(model, str) else Path(model)


def load_model(model: PathLike = "default") -> Model:
    """Load a shipped model by its name, or a model file by its path."""
    path = get_model_path(model)
    if not path.is_file():
        raise PulsegateError(
            f"{model}: no such model file, and not a shipped model ({', '.join(list_shipped_models())})"
        )
    with (
        wrap_errors(str(model), "a damaged model file, or not one at all"),
        open_archive(path, limits.MODEL_BYTES) as archive,
    ):
        limits.check_size(archive.getinfo(MANIFEST).file_size, limits.MANIFEST_BYTES, MANIFEST)
        manifest = json.loads(read_member(archive, MANIFEST))
        if manifest["format_version"] != FORMAT_VERSION:
            raise PulsegateError(
                f"unsupported format version {manifest['format_version']!r}; this pulsegate reads {FORMAT_VERSION}"
            )
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name.removesuffix(".npy"): _parse_array(read_member(archive, name)) for name in names}
        return _restore_model(manifest, arrays)


def _parse_array(data: bytes) -> np.ndarray:
    """np.load would allocate whatever size the header declares before it reads the data."""
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "biuf":
        raise ValueError(f"an array of {dtype}")
    return np.frombuffer(data, dtype, offset=file.tell()).reshape(shape, order="F" if fortran_order else "C")


def _restore_model(manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Model:
    classes, stored = manifest["classes"], manifest["classifier"]
    if not isinstance(classes, list) or len({name for name in classes if isinstance(name, str)}) != len(classes):
        raise ValueError("the classes are not distinct names")
    model = Model(
        tuple(classes),
        registry.restore_front_end(manifest["front_end"]) if manifest["front_end"] else None,
        registry.restore_classifier(stored["kind"], stored["description"], arrays),
        dict(manifest["card"]),
    )
    if model.front_end:  # an imported network may have any outputs
        _check_outputs(model.classifier, len(classes))
    _check_behavior(model.classifier, manifest.get("probe"), arrays)
    return model


def _check_behavior(classifier: Classifier, probe: Mapping[str, Any] | None, arrays: Mapping[str, np.ndarray]) -> None:
    """Files from pulsegate 0.1.0 have no probe, so only a difference of versions can be reported for them."""
    version = classifier.other_sklearn_version if isinstance(classifier, ClassicClassifier) else None
    if probe is not None:
        advice = (
            f"install scikit-learn {version}, which saved it, or train it again" if version else "the file is damaged"
        )
        probes.verify_probe(classifier, probe, dict(arrays), advice)
    elif version:
        issue_warning(
            f"the model was saved with scikit-learn {version}, and may predict differently in this one; train it again"
        )


def _check_outputs(classifier: Classifier, class_count: int) -> None:
    if classifier.class_count != class_count:
        raise ValueError(f"{class_count} classes for {classifier.class_count} logits")
    has_similarity = "similarity" in classifier.outputs
    if has_similarity and isinstance(classifier, NetworkClassifier) and classifier.get_output_size("similarity") != 1:
        raise ValueError("the similarity is not one number")
