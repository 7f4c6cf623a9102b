"""What `pulsegate inspect` shows for a model: metadata for JSON, and the same as text."""

from typing import Any

import numpy as np

from pulsegate.core.errors import wrap_errors
from pulsegate.engine import open_engine
from pulsegate.engine.layers import Computed, Conv, Layer, Pool, Recurrent
from pulsegate.engine.network import Network
from pulsegate.models import registry
from pulsegate.models.classifiers.network import Classifier as NetworkClassifier
from pulsegate.models.model import Model
from pulsegate.writers.tables import format_fields, format_table

_INT16_STEPS = 32768


def describe_model(model: Model) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "classes": list(model.classes),
        "front_end": registry.describe_front_end(model.front_end) if model.front_end else None,
        "signals": [*model.front_end.signals, *model.front_end.optional_signals] if model.front_end else [],
        "classifier": registry.get_classifier_kind(model.classifier),
    }
    if isinstance(model.classifier, NetworkClassifier):
        metadata |= _describe_network(model.network, model.card.get("quantisation", {}))
    return metadata | {"card": dict(model.card)}


def _describe_network(network: Network, quantization: dict[str, Any]) -> dict[str, Any]:
    with open_engine() as engine:
        engine.load_network(network)
        # The engine's timing does not depend on the values.
        profile = engine.profile_window(
            {name: np.zeros((1, *network.shapes[name]), np.int16) for name in network.inputs}
        )
        backend = engine.name
    cycle_counts = {cost.name: cost.cycles for cost in profile.layers}
    with wrap_errors("the model's card", "damaged"):
        scales, saturation = (
            {name: float(value) for name, value in quantization.get(key, {}).items()}
            for key in ("scales", "saturation")
        )
        agreement = {name: float(output["agreement"]) for name, output in quantization.get("outputs", {}).items()}
    scales |= {name: layer.scale for name, layer in network.inputs.items()}
    layers = [
        {
            "name": layer.name,
            "kind": _format_layer_kind(layer),
            "shape": list(network.shapes[layer.name]),
            "weights": layer.weights.size if isinstance(layer, Conv | Recurrent) else 0,
            "range": scales[layer.name] * _INT16_STEPS if layer.name in scales else None,
            "saturation": saturation.get(layer.name),
            "macs": network.count_layer_macs(layer),
            "cycles": cycle_counts.get(layer.name),
        }
        for layer in network.layers
    ]
    return {
        "layers": layers,
        "agreement": agreement,
        "macs": network.macs,
        "cycles": profile.cycles,
        "backend": backend,
    }


def _format_layer_kind(layer: Layer) -> str:
    terms = [layer.kind]
    if isinstance(layer, Pool):
        terms.append(layer.mode)
    if isinstance(layer, Recurrent):
        terms.append(layer.cell)
    if isinstance(layer, Computed) and layer.activation != "linear":
        terms.append(layer.activation)
    return " ".join(terms)


def format_model(metadata: dict[str, Any]) -> str:
    front_end = metadata["front_end"]
    fields = [
        ("classes", ", ".join(metadata["classes"])),
        ("signals", ", ".join(metadata["signals"])),
        ("front end", front_end["name"] if front_end else "none: it takes arrays through model.run"),
        ("classifier", metadata["classifier"]),
        *((key, str(value)) for key, value in metadata["card"].items() if isinstance(value, str | int | float)),
    ]
    if "layers" not in metadata:
        return format_fields(fields)
    fields += [
        ("formats", "int16 activations within ± each layer's range; int8 weights, scaled by output channel"),
        (
            "agreement with float",
            ", ".join(f"{name} {fraction:.2%}" for name, fraction in metadata["agreement"].items()),
        ),
        ("one run", f"{metadata['macs']:,} MACs in {metadata['cycles']:,} cycles, counted by {metadata['backend']}"),
    ]
    formats = {"weights": ",", "range": ".4g", "saturation": ".4%", "macs": ",", "cycles": ","}
    layers = [
        (
            layer["name"],
            layer["kind"],
            " × ".join(map(str, layer["shape"])),
            *("" if layer[key] is None else format(layer[key], spec) for key, spec in formats.items()),
        )
        for layer in metadata["layers"]
    ]
    return f"{format_fields(fields)}\n\n{format_table([('layer', 'kind', 'shape', *formats), *layers], 2)}"
