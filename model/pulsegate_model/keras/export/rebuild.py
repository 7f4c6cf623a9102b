"""An integer network as a float Keras model, made only of layers that hls4ml knows."""

import itertools
import re
from collections.abc import Mapping
from math import gcd, isclose, prod
from typing import Any

import numpy as np
from scipy.linalg import block_diag

import keras
from keras import layers
from pulsegate.engine.layers import (
    Add,
    Binary,
    Computed,
    Concat,
    Conv,
    Distance,
    Input,
    Layer,
    LeakyRelu,
    Pool,
    Recurrent,
    Shape,
    View,
)
from pulsegate.engine.network import Network
from pulsegate_model.keras.quantization.folding import ACTIVATION_SCALES, GATE_SCALES

_SAME_SCALE = 1e-3  # a factor this close to one is only the rounding of an integer gain


def rebuild_in_keras(network: Network, scales: Mapping[str, float]) -> keras.Model:
    """`scales` has each integer layer's real value per step.

    Inputs and outputs keep the network's order, and a tensor of one step is a vector.
    """
    builder = _Builder(network, scales)
    for layer in network.layers:
        builder.add_layer(layer)
    inputs = builder.inputs
    outputs = [
        builder.add_offset(builder.get_tensor(output.layer), np.array(output.offset))
        for output in network.outputs.values()
    ]
    return keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)


class _Builder:
    def __init__(self, network: Network, scales: Mapping[str, float]) -> None:
        self.network, self.scales = network, scales
        self.tensors: dict[str, Any] = {}  # the right values in the right order; each reader gives them their shape
        self.inputs: list[Any] = []
        self.numbers = itertools.count()
        self.current = ""  # the integer layer that is being rebuilt

    def add_layer(self, layer: Layer) -> None:
        self.current = layer.name
        match layer:
            case Input():
                shape = (layer.steps, layer.channels) if layer.steps > 1 else (layer.channels,)
                self.inputs.append(keras.Input(shape, name=self.make_name("input")))
                result = self.add_offset(self.inputs[-1], -np.array(layer.offset))
            case View():
                result = self.rebuild_view(layer)
            case Conv():
                result = self.apply_activation(layer, self.rebuild_conv(layer))
            case Pool():
                pooling = layers.MaxPooling1D if layer.mode == "max" else layers.AveragePooling1D
                result = self.apply_layer(pooling, self.get_sequence(layer.source), layer.size, layer.stride)
            case LeakyRelu():
                slope = layer.negative_gain / layer.positive_gain
                result = self.apply_layer(layers.LeakyReLU, self.get_tensor(layer.source), slope)
            case Concat():
                result = self.rebuild_concat(layer)
            case Add():
                result = self.apply_activation(layer, self.rebuild_add(layer))
            case Distance():
                result = self.rebuild_distance(layer)
            case Recurrent():
                result = self.rebuild_recurrent(layer)
        self.tensors[layer.name] = result

    def make_name(self, role: str) -> str:
        """A name that is safe in C++: the user's own may be a keyword, or hold any character."""
        return "_".join(re.findall("[a-z0-9]+", f"{role} {next(self.numbers)} {self.current}".lower()))

    def apply_layer(self, kind: Any, x: Any, *arguments: Any, weights: Any = (), **options: Any) -> Any:
        layer = kind(*arguments, name=self.make_name(kind.__name__), **options)
        result = layer(x)
        layer.set_weights(weights)
        return result

    def apply_affine(self, x: Any, gain: float, offset: np.ndarray | float) -> Any:
        """Batch norm is hls4ml's multiply-add."""
        weights = [np.full(x.shape[-1], value, float) for value in (gain, offset, 0, 1)]
        return self.apply_layer(layers.BatchNormalization, x, epsilon=0.0, weights=weights)

    def add_offset(self, x: Any, offset: np.ndarray) -> Any:
        return self.apply_affine(x, 1, offset) if offset.size else x

    def reshape_tensor(self, x: Any, shape: Shape) -> Any:
        if tuple(x.shape[1:]) == shape:
            return x
        # hls4ml streams a step at a time, and regroups wrongly unless one step's width divides the other's.
        if (common := gcd(x.shape[-1], shape[1])) not in (x.shape[-1], shape[1]):
            x = self.apply_layer(layers.Reshape, x, (prod(shape) // common, common))
        return self.apply_layer(layers.Reshape, x, shape)

    def flatten_tensor(self, x: Any) -> Any:
        """hls4ml's Flatten does not regroup, so of a longer sequence it suits only a dense layer, directly."""
        return self.apply_layer(layers.Flatten, x) if len(x.shape) > 2 else x

    def get_tensor(self, source: str) -> Any:
        """A tensor as a sequence, or as a vector if it has one step."""
        x, (steps, channels) = self.tensors[source], self.network.shapes[source]
        if steps > 1:
            return self.get_sequence(source)
        return self.flatten_tensor(x if x.shape[-1] == channels else self.get_sequence(source))

    def get_sequence(self, source: str, before: int = 0, after: int = 0) -> Any:
        """A tensor as (steps, channels), with zero steps around it."""
        x = self.reshape_tensor(self.tensors[source], self.network.shapes[source])
        return self.apply_layer(layers.ZeroPadding1D, x, (before, after)) if before or after else x

    def get_sum_scale(self, layer: Computed) -> float:
        """The scale before the activation."""
        return ACTIVATION_SCALES.get(layer.activation, self.scales[layer.name])

    def apply_activation(self, layer: Computed, x: Any) -> Any:
        return x if layer.activation == "linear" else self.apply_layer(layers.Activation, x, layer.activation)

    def gives_last_step_only(self, layer: Layer) -> bool:
        if not isinstance(layer, Recurrent) or any(out.layer == layer.name for out in self.network.outputs.values()):
            return False
        last = prod(self.network.shapes[layer.name]) - layer.units
        readers = [other for other in self.network.layers if layer.name in other.sources]
        return all(
            isinstance(reader, View) and (reader.start, reader.steps * reader.channels) == (last, layer.units)
            for reader in readers
        )

    def rebuild_view(self, layer: View) -> Any:
        x, size = self.tensors[layer.source], layer.steps * layer.channels
        total = prod(x.shape[1:])
        if total == size:
            return x
        width = gcd(layer.start, size, x.shape[-1])
        cropping = layer.start // width, (total - layer.start - size) // width
        return self.apply_layer(layers.Cropping1D, self.reshape_tensor(x, (total // width, width)), cropping)

    def rebuild_conv(self, layer: Conv) -> Any:
        scale, taps, channels = self.get_sum_scale(layer), layer.span, layer.weights.shape[2]
        kernel, bias = (
            _expand_weights(layer) * _get_gain(layer) * scale / self.scales[layer.source],
            layer.rescale.bias * scale,
        )
        if self.network.shapes[layer.source][0] == taps == 1:
            return self.apply_layer(
                layers.Dense, self.flatten_tensor(self.tensors[layer.source]), channels, weights=[kernel[0], bias]
            )
        x = self.get_sequence(layer.source, layer.pad_before, layer.pad_after)
        return self.apply_layer(layers.Conv1D, x, channels, taps, layer.stride, weights=[kernel, bias])

    def rebuild_concat(self, layer: Concat) -> Any:
        """hls4ml concatenates two tensors at a time."""
        result, *others = (self.get_sequence(part) for part in layer.parts)
        for other in others:
            result = self.apply_layer(layers.Concatenate, [result, other])
        return result

    def scale_operand(self, layer: Binary, x: Any, source: str, gain: int) -> Any:
        """One side of an add or a distance, times its coefficient."""
        factor = gain * _get_gain(layer).item() * self.get_sum_scale(layer) / self.scales[source]
        return x if isclose(factor, 1, abs_tol=_SAME_SCALE) else self.apply_affine(x, factor, 0)

    def rebuild_add(self, layer: Add) -> Any:
        sides = (layer.left, layer.left_gain, layer.left_pad), (layer.right, layer.right_gain, layer.right_pad)
        terms = []
        for source, gain, before in sides:
            if gain:
                after = layer.steps - before - self.network.shapes[source][0]
                x = self.get_sequence(source, before, after) if layer.steps > 1 else self.get_tensor(source)
                terms.append(self.scale_operand(layer, x, source, gain))
        return self.apply_layer(layers.Add, terms) if len(terms) > 1 else terms[0]

    def rebuild_distance(self, layer: Distance) -> Any:
        sides = (layer.left, layer.left_gain), (layer.right, layer.right_gain)
        terms = [self.scale_operand(layer, self.get_tensor(source), source, gain) for source, gain in sides if gain]
        difference = self.apply_layer(layers.Subtract, terms) if len(terms) > 1 else terms[0]
        # hls4ml has no abs. A PReLU with a slope of -1 is the same function.
        return self.apply_layer(layers.PReLU, difference, weights=[-np.ones(difference.shape[1:])])

    def rebuild_recurrent(self, layer: Recurrent) -> Any:
        gate_scales = np.array(GATE_SCALES[layer.cell])[:, None]
        weights, bias = layer.weights * _get_gain(layer) * gate_scales, layer.rescale.bias * gate_scales
        from_input = weights[: -layer.units] / self.scales[layer.source]
        from_hidden = weights[-layer.units :] / self.scales[layer.name]
        kind, bias_shape = layers.LSTM, [-1]
        if layer.cell == "gru":  # the last two gates are the two halves of Keras's third
            kind, bias_shape = layers.GRU, [2, -1]
            from_input, from_hidden = from_input[:, :3], from_hidden[:, [0, 1, 3]]
            bias = np.concatenate([bias[:3], np.zeros_like(bias[:2]), bias[3:]])
        arrays = [
            from_input.reshape(len(from_input), -1),
            from_hidden.reshape(layer.units, -1),
            bias.reshape(bias_shape),
        ]
        sequences = not self.gives_last_step_only(layer)
        return self.apply_layer(
            kind, self.get_sequence(layer.source), layer.units, return_sequences=sequences, weights=arrays
        )


def _expand_weights(layer: Conv) -> np.ndarray:
    """As the kernel of a convolution without dilation or groups, which hls4ml's streams lack."""
    blocks = [block_diag(*np.hsplit(tap, layer.groups)) for tap in layer.weights]
    kernel = np.zeros((layer.span, *blocks[0].shape))
    kernel[:: layer.dilation] = blocks
    return kernel


def _get_gain(layer: Computed) -> np.ndarray:
    return layer.rescale.multiplier / 2.0**layer.rescale.shift
