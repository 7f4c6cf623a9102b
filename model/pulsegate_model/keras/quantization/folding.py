"""The float weights of Keras layers, laid out as the engine's layers take them."""

from typing import Any

import numpy as np

from keras import layers
from pulsegate.engine import formats
from pulsegate.engine.layers import require_valid
from pulsegate_model.keras.quantization.graph import Node
from pulsegate_model.keras.quantization.supported import describe_operation

# The input scale of each function.
ACTIVATION_SCALES = {"sigmoid": formats.SIGMOID_INPUT_SCALE, "tanh": formats.TANH_INPUT_SCALE}
GATE_SCALES = {
    "lstm": [formats.SIGMOID_INPUT_SCALE] * 2 + [formats.TANH_INPUT_SCALE, formats.SIGMOID_INPUT_SCALE],
    "gru": [formats.SIGMOID_INPUT_SCALE] * 2 + [formats.GRU_CANDIDATE_SCALE] * 2,
}


def _to_array(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.numpy(), np.float64)


def fold_kernel(chain: list[Node]) -> tuple[np.ndarray, np.ndarray]:
    """The kernel (taps, inputs of a group, outputs) and bias of a conv or dense layer and the batch norms after it.

    A chain that starts with a batch norm gets a diagonal kernel.
    """
    layer, channels = chain[0].operation, chain[0].shape[1]
    kernel, bias = np.eye(channels)[None], np.zeros(channels)
    if chain[0].kind == "conv":
        kernel = _to_array(layer.kernel).reshape(-1, chain[0].sources[0].shape[1] // chain[0].groups, channels)
        bias = _to_array(layer.bias) if layer.use_bias else bias
    for node in chain:
        if node.kind == "affine":
            gain, offset = _measure_affine(node)
            kernel, bias = kernel * gain, bias * gain + offset
    return kernel, bias


def _measure_affine(node: Node) -> tuple[np.ndarray, np.ndarray]:
    """Measured on the layer itself, which covers every option of batch norm, normalization and rescaling."""
    far = 2.0**16  # two points far apart keep float32's rounding out of the slope
    points = np.multiply.outer([0, far], np.ones(node.keras_shape)).astype(np.float32)
    at_zero, at_far = _to_array(node.operation(points)).reshape(2, *node.shape)
    require_valid(
        np.allclose(at_zero, at_zero[0]) and np.allclose(at_far, at_far[0]),
        f"{describe_operation(node.operation)}: an axis other than the channels is not supported",
    )
    return (at_far[0] - at_zero[0]) / far, at_zero[0]


def get_gate_matrices(node: Node) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A recurrent layer's input weights, recurrent weights and bias, each with a last axis of 4 gates by units."""
    cell, units = node.operation.cell, node.operation.units
    from_input, from_hidden = _to_array(cell.kernel), _to_array(cell.recurrent_kernel)
    if node.kind == "lstm":
        return from_input, from_hidden, _to_array(cell.bias) if cell.use_bias else np.zeros(4 * units)
    if isinstance(node.operation, layers.SimpleRNN):  # a GRU whose update gate is closed, with one half of a candidate
        gates = np.array([0, 0, 1, 0])
        bias = np.kron(gates, _to_array(cell.bias) if cell.use_bias else np.zeros(units))
        bias[:units] = 2 * formats.INT16_MIN * formats.SIGMOID_INPUT_SCALE
        return np.kron(gates, from_input), np.kron(gates, from_hidden), bias

    # The reset gate multiplies only the recurrent half of a GRU's candidate, bias included, so the halves stay apart.
    def as_input_half(values: np.ndarray) -> np.ndarray:
        return np.insert(values, [3 * units] * units, 0, axis=-1)

    def as_recurrent_half(values: np.ndarray) -> np.ndarray:
        return np.insert(values, [2 * units] * units, 0, axis=-1)

    input_bias, hidden_bias = _to_array(cell.bias) if cell.use_bias else np.zeros((2, 3 * units))
    bias = as_input_half(input_bias) + as_recurrent_half(hidden_bias)
    return as_input_half(from_input), as_recurrent_half(from_hidden), bias
