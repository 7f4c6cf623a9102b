"""How model files store a network. The keys are part of the file format, whatever the classes and fields are called."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pulsegate.engine import layers
from pulsegate.engine.network import Network, Output

_LAYER_TYPES: dict[str, type[layers.Layer]] = {
    "input": layers.Input,
    "view": layers.View,
    "conv": layers.Conv,
    "pool": layers.Pool,
    "leaky_relu": layers.LeakyRelu,
    "reverse": layers.Reverse,
    "concat": layers.Concat,
    "add": layers.Add,
    "distance": layers.Distance,
    "recurrent": layers.Recurrent,
}
_KINDS = {layer_type: kind for kind, layer_type in _LAYER_TYPES.items()}
# The stored keys of each type, in stored order. A field that is renamed is mapped here, and its key stays.
_KEYS: dict[type, str] = {
    layers.Input: "name steps channels scale held offset",
    layers.View: "name source steps channels start",
    layers.Conv: "name rescale activation source weights stride pad_before pad_after dilation groups",
    layers.Pool: "name rescale activation source mode size stride padding",
    layers.LeakyRelu: "name rescale activation source positive_gain negative_gain",
    layers.Reverse: "name rescale activation source",
    layers.Concat: "name rescale activation parts gains",
    layers.Add: "name rescale activation left right left_gain right_gain steps left_pad right_pad",
    layers.Distance: "name rescale activation left right left_gain right_gain",
    layers.Recurrent: "name rescale activation source cell weights output_shift",
    layers.Rescale: "multiplier bias shift",
    Output: "layer scale offset",
}
# Keys that the first files of format 1 lack. Each is written only where it differs from this default.
_OPTIONAL_KEYS: dict[str, Any] = {"offset": (), "dilation": 1, "groups": 1, "padding": (0, 0)}
_FIELDS = {stored_type: {key: key for key in keys.split()} for stored_type, keys in _KEYS.items()}


def serialize_network(network: Network) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The network's entry in model.json, and the arrays that the entry names."""
    arrays: dict[str, np.ndarray] = {}

    def serialize_value(value: Any, path: str) -> Any:
        if fields := _FIELDS.get(type(value)):
            return {
                key: serialize_value(getattr(value, field), f"{path}.{key}")
                for key, field in fields.items()
                if key not in _OPTIONAL_KEYS or getattr(value, field) != _OPTIONAL_KEYS[key]
            }
        if isinstance(value, np.ndarray):
            arrays[path] = value.astype("i1" if path.endswith("weights") else "<i4")
            return {"array": path}
        return value.item() if isinstance(value, np.generic) else value

    return {
        "layers": [
            {"kind": _KINDS[type(layer)], **serialize_value(layer, str(index))}
            for index, layer in enumerate(network.layers)
        ],
        "outputs": {name: serialize_value(output, name) for name, output in network.outputs.items()},
    }, arrays


def deserialize_network(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Network:
    def deserialize_value(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(value)
        if not isinstance(value, dict):
            return value
        return arrays[value["array"]] if "array" in value else build_object(layers.Rescale, value)

    def build_object(stored_type: type, entry: Mapping[str, Any]) -> Any:
        fields = _FIELDS[stored_type]
        return stored_type(**{fields[key]: deserialize_value(value) for key, value in entry.items() if key != "kind"})

    try:
        return Network(
            tuple(build_object(_LAYER_TYPES[entry["kind"]], entry) for entry in description["layers"]),
            {name: build_object(Output, entry) for name, entry in description["outputs"].items()},
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise layers.NetworkError(f"the layer list is damaged ({type(error).__name__}: {error})") from error
