"""How closely an integer network follows the float model that it was made from."""

from typing import Any

import numpy as np

from pulsegate.engine import formats, reference
from pulsegate.engine.layers import Computed, Pool, Reverse, View
from pulsegate.engine.network import Network
from pulsegate.models.frontends import Arrays
from pulsegate_model.keras.quantization.calibration import evaluate_graph
from pulsegate_model.keras.quantization.graph import Graph, Node

_BATCH_VALUES = 1 << 23  # in all tensors of one batch


def measure_fidelity(graph: Graph, network: Network, examples: Arrays) -> dict[str, Any]:
    """For each output its agreement and error, and for each layer the fraction of values at an end of int16."""
    count = len(next(iter(examples.values())))
    saturation = {layer.name: 0.0 for layer in network.layers if not isinstance(layer, View)}
    pairs: dict[str, list[np.ndarray]] = {name: [] for name in network.outputs}
    batch_size, capped = _BATCH_VALUES // graph.values_per_example + 1, _find_capped_layers(network)
    for start in range(0, count, batch_size):
        batch = {name: values[start : start + batch_size] for name, values in examples.items()}
        floats = evaluate_graph(graph, batch)
        inputs = {name: values.reshape(-1, *network.shapes[name]) for name, values in batch.items()}
        integers = reference.trace_layers(network, network.quantize_inputs(inputs))
        for name in saturation.keys() - capped:
            clipped = (integers[name] == formats.INT16_MIN) | (integers[name] == formats.INT16_MAX)
            saturation[name] += float(clipped.mean()) * len(clipped) / count
        for name, output in network.outputs.items():
            actual = network.dequantize_outputs({name: integers[output.layer]})[name]
            pairs[name].append(np.stack([actual, floats[graph.outputs[name]].reshape(actual.shape)]))
    outputs = {
        name: _compare_outputs(graph.outputs[name], np.concatenate(parts, axis=1)) for name, parts in pairs.items()
    }
    return {"examples": count, "outputs": outputs, "saturation": saturation}


def _find_capped_layers(network: Network) -> set[str]:
    """Those whose INT16_MAX is a capped ReLU's exact result."""
    capped: set[str] = set()
    for layer in network.layers:
        is_capped = isinstance(layer, Computed) and layer.activation == "capped_relu"
        if is_capped or (isinstance(layer, Pool | Reverse | View) and layer.source in capped):
            capped.add(layer.name)
    return capped


def _compare_outputs(node: Node, both: np.ndarray) -> dict[str, float]:
    """`both` is the engine's and Keras's values, each (examples, steps, channels).

    Agreement is on the largest channel or, for a single channel, on the side of the decision threshold. Errors are
    relative to Keras's deviation from its mean over the examples, so a constant output has an error of 100% or more.
    """
    threshold = 0.5 if node.activation == "sigmoid" else 0.0
    decisions = both.argmax(axis=-1) if node.shape[1] > 1 else both > threshold
    error = both[0] - both[1]
    squared_errors, variances = np.square(error).mean(axis=(0, 1)), both[1].var(axis=0).mean(axis=0)
    varies = variances > 0
    relative_error = np.sqrt(squared_errors.sum() / variances.sum()) if varies.any() else 1.0
    return {
        "agreement": float(np.mean(decisions[0] == decisions[1])),
        "decisions_vary": bool((decisions[1] != decisions[1][0]).any()),
        "softmax_left_out": node.activation == "softmax",
        "largest_error": float(np.abs(error).max()),
        "relative_error": float(relative_error),
        "worst_channel_error": float(np.sqrt(squared_errors[varies] / variances[varies]).max(initial=relative_error)),
    }
