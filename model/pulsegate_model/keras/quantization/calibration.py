"""Calibration examples, and what Keras computes from them at each node of a graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

import keras
from pulsegate.engine.layers import require_valid
from pulsegate.models.frontends import Arrays
from pulsegate_model.keras.quantization.expansion import clone_layer
from pulsegate_model.keras.quantization.graph import Graph, Node
from pulsegate_model.keras.quantization.supported import describe_operation

Calibration = np.ndarray | Mapping[str, np.ndarray]

_TOLERANCE = 1e-3  # of an output's size


def draw_examples(graph: Graph, calibration: Calibration, max_count: int, role: str = "calibration") -> Arrays:
    """Up to `most` examples in random order, by input name, as float32 in the model's own shapes."""
    names = [node.name for node in graph.inputs]
    provided = calibration if isinstance(calibration, Mapping) else {names[0]: calibration}
    require_valid(
        set(provided) == set(names),
        f"the model's inputs are {', '.join(names)}, and the {role} must hold an array for each by name (.npz)",
    )
    for node in graph.inputs:
        values, description = provided[node.name], f"the {role} for {node.name}"
        require_valid(values.dtype.kind in "fiub", f"{description} must hold numbers, not {values.dtype}")
        without_ones = tuple(size for size in node.shape if size != 1)
        require_valid(
            values.shape[1:] in (node.keras_shape, node.shape, without_ones) and values.ndim and values.size,
            f"{description} has shape {values.shape}, but must be (examples, {', '.join(map(str, node.keras_shape))})",
        )
    counts = {len(values) for values in provided.values()}
    require_valid(len(counts) == 1, f"the {role} must have the same number of examples for each input")
    rows = np.random.default_rng(0).permutation(counts.pop())[:max_count]
    examples = {
        node.name: np.array(provided[node.name][rows], np.float32).reshape(-1, *node.keras_shape)
        for node in graph.inputs
    }
    for name, values in examples.items():
        require_valid(np.isfinite(values).all(), f"the {role} for {name} holds values that are not finite")
    require_valid(any(values.any() for values in examples.values()), f"the {role} is all zeros, which shows no range")
    return examples


def evaluate_graph(graph: Graph, examples: Arrays) -> dict[Node, np.ndarray]:
    """What Keras computes at each node, short of a final softmax."""
    values: dict[Node, np.ndarray] = {}
    for node in graph.nodes:
        if node.kind == "input":
            values[node] = examples[node.name]
        else:
            values[node] = keras.ops.convert_to_numpy(_call_node(node, [values[source] for source in node.sources]))
            require_valid(
                np.isfinite(values[node]).all(),
                f"{describe_operation(node.operation)} gives values that are not finite",
            )
    return values


def check_against_keras(graph: Graph, model: keras.Model, examples: Arrays) -> None:
    """Later steps compare with the graph only, so they would not notice one that is not the model."""
    provided = list(examples.values())
    keras_outputs = model(
        provided[0] if isinstance(model, keras.Sequential) else keras.tree.pack_sequence_as(model.input, provided)
    )
    values = evaluate_graph(graph, examples)
    for (name, node), tensor in zip(graph.outputs.items(), keras.tree.flatten(keras_outputs), strict=True):
        actual, expected = (
            softmax(values[node], axis=-1) if node.activation == "softmax" else values[node],
            np.asarray(tensor),
        )
        require_valid(
            np.linalg.norm(actual - expected) <= _TOLERANCE * np.linalg.norm(expected),
            f"{name} cannot be compiled as Keras computes it; the usual causes are a constant operand, "
            "fractions given to an integer input, and a dict given to a nested model that takes a list",
        )


def record_values(graph: Graph, examples: Arrays) -> None:
    """Give each node its values, as (examples, steps, channels)."""
    for node, values in evaluate_graph(graph, examples).items():
        node.values = values.reshape(-1, *node.shape)


def _call_node(node: Node, operands: list[np.ndarray]) -> Any:
    operation = node.operation
    if node.activation == "softmax":
        return (
            operands[0] if node.kind == "activation" else call_with_options(operation, operands[0], activation="linear")
        )
    if isinstance(operation, keras.Layer) and node.kind in ("sum", "average", "difference", "concatenate"):
        return operation(operands)
    return operation(*operands)


def call_with_options(layer: keras.Layer, operand: np.ndarray, **options: Any) -> Any:
    """What a layer would give with these options changed."""
    return clone_layer(layer, operand.shape[1:], **options)(operand)
