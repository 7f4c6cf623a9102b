"""The reference implementation, in NumPy. Every backend equals this bit for bit."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulsegate.engine import formats
from pulsegate.engine.layers import (
    Add,
    Computed,
    Concat,
    Conv,
    Distance,
    Input,
    Integers,
    Layer,
    LeakyRelu,
    Pool,
    Recurrent,
    Rescale,
    Reverse,
    View,
)
from pulsegate.engine.network import Network, Tensors

SEGMENT_BITS = 9
TANH_KNOTS = np.rint(np.tanh(np.arange(-64, 65) / 16) / formats.UNIT_SCALE).astype(np.int64)
ONE = 1 << 15


def run(network: Network, inputs: Mapping[str, Integers]) -> Tensors:
    """The outputs by name. Each input and output is (n, steps, channels)."""
    tensors = trace_layers(network, inputs)
    return {name: tensors[output.layer] for name, output in network.outputs.items()}


def trace_layers(network: Network, inputs: Mapping[str, Integers]) -> Tensors:
    """Every layer's tensor, by layer name."""
    tensors: Tensors = {}
    for layer in network.layers:
        sources = [tensors[source].astype(np.int64) for source in layer.sources]
        result = inputs[layer.name] if isinstance(layer, Input) else _apply_layer(layer, *sources)
        tensors[layer.name] = result.astype(np.int16)
    return tensors


def round_shift(values: Integers, bits: int) -> Integers:
    """Divides by 2**bits. Ties round up."""
    return (values + (1 << bits >> 1)) >> bits


def saturate_values(values: Integers, bits: int = 16) -> Integers:
    return np.clip(values, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


def rescale_sums(sums: Integers, rescale: Rescale) -> Integers:
    return saturate_values(round_shift(sums * rescale.multiplier, rescale.shift) + rescale.bias)


def compute_tanh(values: Integers) -> Integers:
    """Linear interpolation between 129 knots, a step lower below zero, where the kernel mirrors its table."""
    segment, offset = np.divmod(values - formats.INT16_MIN, 1 << SEGMENT_BITS)
    return TANH_KNOTS[segment] + round_shift(np.diff(TANH_KNOTS)[segment] * offset, SEGMENT_BITS) - (values < 0)


def compute_sigmoid(values: Integers) -> Integers:
    return (compute_tanh(values) + ONE) >> 1


ACTIVATION_FUNCTIONS = {
    "linear": lambda x: x,
    **dict.fromkeys(("relu", "capped_relu"), lambda x: np.maximum(x, 0)),
    "sigmoid": compute_sigmoid,
    "tanh": compute_tanh,
}


def _apply_layer(layer: Layer, x: Integers, *others: Integers) -> Integers:
    rescale = layer.rescale if isinstance(layer, Computed) else Rescale()
    match layer:
        case View():
            flat = x.reshape(len(x), x.shape[1] * x.shape[2])
            return flat[:, layer.start :][:, : layer.steps * layer.channels].reshape(-1, layer.steps, layer.channels)
        case Recurrent():
            return _run_recurrent(layer, x)
        case Conv():
            padded = np.pad(x, ((0, 0), (layer.pad_before, layer.pad_after), (0, 0)))
            windows = sliding_window_view(padded, layer.span, axis=1)[:, :: layer.stride, :, :: layer.dilation]
            groups = zip(np.split(windows, layer.groups, 2), np.split(layer.weights, layer.groups, 2), strict=True)
            sums = np.concatenate([_multiply_weights(*group, axes=((3, 2), (0, 1))) for group in groups], axis=2)
        case Pool():
            windows = sliding_window_view(np.pad(x, ((0, 0), layer.padding, (0, 0))), layer.size, axis=1)[
                :, :: layer.stride
            ]
            sums = windows.max(axis=3) if layer.mode == "max" else windows.sum(axis=3)
        case LeakyRelu():
            sums = np.maximum(x * layer.positive_gain, x * layer.negative_gain)
        case Reverse():
            sums = x[:, ::-1]
        case Concat():
            widths = [part.shape[2] for part in (x, *others)]
            sums = np.concatenate([x, *others], axis=2) * np.repeat(layer.gains, widths)
            rescale = Rescale(rescale.multiplier.repeat(widths), rescale.bias.repeat(widths), rescale.shift)
        case Add():
            (other,) = others
            sums = np.zeros((len(x), layer.steps, x.shape[2]), np.int64)
            sums[:, layer.left_pad :][:, : x.shape[1]] += x * layer.left_gain
            sums[:, layer.right_pad :][:, : other.shape[1]] += other * layer.right_gain
        case Distance():
            (other,) = others
            return saturate_values(np.abs(rescale_sums(x * layer.left_gain - other * layer.right_gain, rescale)))
        case _:
            raise TypeError(f"no reference for {type(layer).__name__}")
    return ACTIVATION_FUNCTIONS[layer.activation](rescale_sums(sums, rescale))


def _multiply_weights(x: Integers, weights: Integers, axes: int | tuple[tuple[int, ...], tuple[int, ...]]) -> Integers:
    # Sums stay below 2**31, so float64 holds them exactly, and NumPy multiplies floats far faster than integers.
    return np.tensordot(x.astype(np.float64), weights.astype(np.float64), axes).astype(np.int64)


def _run_recurrent(layer: Recurrent, x: Integers) -> Integers:
    step = step_lstm if layer.cell == "lstm" else step_gru
    state = output = np.zeros((len(x), layer.units), np.int64)
    outputs = []
    for step_input in x.swapaxes(0, 1):
        gates = rescale_sums(_multiply_weights(np.hstack([step_input, output]), layer.weights, axes=1), layer.rescale)
        state, hidden = step(state, *gates.swapaxes(0, 1))
        output = round_shift(hidden, layer.output_shift)
        outputs.append(output)
    return np.stack(outputs, axis=1)


def step_lstm(cell: Integers, *gates: Integers) -> tuple[Integers, Integers]:
    """The next cell state and hidden value."""
    input_gate, forget_gate, candidate, output_gate = gates
    cell = round_shift(
        compute_sigmoid(forget_gate) * cell + (compute_sigmoid(input_gate) * compute_tanh(candidate) >> 2), 15
    )
    cell = saturate_values(cell, formats.CELL_BITS)
    return cell, round_shift(compute_sigmoid(output_gate) * compute_tanh(saturate_values(cell)), 15)


def step_gru(hidden: Integers, *gates: Integers) -> tuple[Integers, Integers]:
    """The next hidden value, which is the state too."""
    update, reset, from_input, from_hidden = gates
    candidate = compute_tanh(saturate_values(round_shift(from_input * ONE + compute_sigmoid(reset) * from_hidden, 13)))
    hidden = candidate + round_shift(compute_sigmoid(update) * (hidden - candidate), 15)
    return hidden, hidden
