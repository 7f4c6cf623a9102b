"""A quantized network: integer layers in running order, and its named outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pulsegate.core.errors import issue_warning
from pulsegate.engine import formats
from pulsegate.engine.layers import (
    Conv,
    Input,
    Integers,
    Layer,
    Recurrent,
    Shape,
    require_offset,
    require_scale,
    require_valid,
)

Tensors = dict[str, NDArray[np.int16]]
MAX_LAYERS = 1024
CACHED_VALUES = 1 << 15  # quantized at a time, so that the passes over them stay in the processor's cache


@dataclass(frozen=True)
class Output:
    """The layer whose tensor is sent back, and its real value per integer step.

    The host then adds `offset`, if there is one: a value for each channel.
    """

    layer: str
    scale: float
    offset: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]
    outputs: Mapping[str, Output]
    shapes: dict[str, Shape] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        require_valid(len(self.layers) <= MAX_LAYERS, f"the network has more than {MAX_LAYERS} layers")
        for layer in self.layers:
            require_valid(
                isinstance(layer.name, str) and layer.name not in self.shapes, f"two layers are {layer.name!r}"
            )
            for source in layer.sources:
                require_valid(source in self.shapes, f"{layer.name} reads {source!r}, which no earlier layer makes")
            self.shapes[layer.name] = layer.get_output_shape(*(self.shapes[source] for source in layer.sources))
        require_valid(self.outputs, "the network has no output")
        for name, output in self.outputs.items():
            require_valid(output.layer in self.shapes, f"output {name} comes from {output.layer!r}, which is no layer")
            require_scale(output.scale, f"output {name}: the scale")
            require_offset(output.offset, self.shapes[output.layer][1], f"output {name}")

    @property
    def inputs(self) -> dict[str, Input]:
        return {layer.name: layer for layer in self.layers if isinstance(layer, Input)}

    @property
    def macs(self) -> int:
        """Multiply-accumulates for one run on all inputs."""
        return sum(self.count_layer_macs(layer) for layer in self.layers)

    def count_layer_macs(self, layer: Layer) -> int:
        steps = self.shapes[layer.name][0]
        if isinstance(layer, Recurrent) and layer.cell == "gru":
            return steps * layer.weights.size * 3 // 4  # the candidate's two halves are one gate's work
        return steps * layer.weights.size if isinstance(layer, Conv | Recurrent) else 0

    def select_outputs(self, outputs: Iterable[str]) -> Network:
        """The part of the network that these outputs need."""
        selected = {name: self.outputs[name] for name in outputs}
        needed = {output.layer for output in selected.values()}
        for layer in reversed(self.layers):
            if layer.name in needed:
                needed.update(layer.sources)
        return replace(self, layers=tuple(layer for layer in self.layers if layer.name in needed), outputs=selected)

    def quantize_inputs(self, inputs: Mapping[str, ArrayLike]) -> Tensors:
        """Float inputs by name, each (n, steps, channels), as int16. Values out of range saturate."""
        tensors, input_layers = {}, self.inputs
        for name, values in inputs.items():
            require_valid(
                name in input_layers, f"the network has no input {name!r}; it takes {', '.join(input_layers)}"
            )
            floats = np.asarray(values, dtype=np.float32)
            if offset := input_layers[name].offset:
                floats = floats - np.array(offset, np.float32)
            tensors[name] = np.empty(floats.shape, np.int16)
            source, target = floats.reshape(-1), tensors[name].reshape(-1)
            for start in range(0, len(source), CACHED_VALUES):
                steps = source[start : start + CACHED_VALUES] * np.float32(1 / input_layers[name].scale)
                # Values are seldom out of range, and a range check is faster than clipping. NaN fails this test too.
                if not formats.INT16_MIN <= steps.min() <= steps.max() <= formats.INT16_MAX:
                    require_valid(not np.isnan(steps).any(), f"input {name} holds values that are not numbers")
                    np.clip(steps, formats.INT16_MIN, formats.INT16_MAX, out=steps)
                target[start : start + CACHED_VALUES] = np.rint(steps, out=steps)
        return tensors

    def warn_on_saturation(self, inputs: Mapping[str, NDArray[np.float32]]) -> None:
        """Warns for each float input, (n, steps, channels), that `quantize_inputs` would clip."""
        for name, values in inputs.items():
            layer = self.inputs[name]
            half_width, offset = layer.scale * -formats.INT16_MIN, np.array(layer.offset or 0.0, np.float32)
            if (is_clipped := np.abs(values - offset) > half_width).any():
                channel = int(is_clipped.sum(axis=(0, 1)).argmax())
                center, actual = layer.offset[channel] if layer.offset else 0.0, values[..., channel]
                issue_warning(
                    f"input {name} saturates in {is_clipped.sum():,} of {values.size:,} values, so the outputs are "
                    f"unreliable: channel {channel} spans {actual.min():.6g} to {actual.max():.6g}, and the calibrated "
                    f"range is {center - half_width:.6g} to {center + half_width:.6g}; scale the inputs like the "
                    "calibration, or import the model again with typical inputs"
                )

    def dequantize_outputs(self, outputs: Mapping[str, Integers]) -> dict[str, NDArray[np.float64]]:
        return {
            name: values * self.outputs[name].scale + (self.outputs[name].offset or 0.0)
            for name, values in outputs.items()
        }
