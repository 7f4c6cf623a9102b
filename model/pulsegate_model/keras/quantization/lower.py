"""A graph of Keras operations as the engine's integer layers."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from math import gcd
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulsegate.engine import formats
from pulsegate.engine.layers import (
    GATES,
    Add,
    Concat,
    Conv,
    Distance,
    Input,
    Layer,
    LeakyRelu,
    Pool,
    Recurrent,
    Rescale,
    Reverse,
    View,
    require_valid,
)
from pulsegate.engine.network import Network, Output
from pulsegate_model.keras.quantization.calibration import call_with_options
from pulsegate_model.keras.quantization.centering import choose_offset
from pulsegate_model.keras.quantization.folding import (
    ACTIVATION_SCALES,
    GATE_SCALES,
    fold_kernel,
    get_gate_matrices,
)
from pulsegate_model.keras.quantization.graph import Graph, Node
from pulsegate_model.keras.quantization.supported import describe_operation
from pulsegate_model.keras.quantization.weights import RATIO_MAX, choose_multipliers, compute_min_steps, quantize_matrix

HEADROOM = 4  # a new subject may reach four times the calibration's range; 13 bits remain for the range itself
_DENSE_INPUTS_MAX = 2048  # in one sum; with more, the accumulator's limit would leave each weight under 6 bits
_TERMS_MAX = 1 << 22  # values that guide the rounding of one layer's weights


@dataclass(frozen=True)
class Tensor:
    """A layer's result, and its scale. `pad` is zero steps before it that are yet to be made."""

    layer: str
    scale: float
    pad: int = 0
    offset: tuple[float, ...] = ()  # for each channel; see centering.py


def lower_graph(graph: Graph, held: Collection[str]) -> tuple[Network, dict[str, float]]:
    """The integer network for a graph whose values are recorded, and each layer's scale."""
    unknown = set(held) - {node.name for node in graph.inputs}
    require_valid(not unknown, f"the model has no input {', '.join(sorted(unknown))} to hold")
    lowering = _Lowering(graph, held)
    for node in graph.nodes:
        if node not in lowering.fused:
            chain = lowering.collect_chain(node)
            lowering.tensors[chain[-1]] = _RULES[node.kind](lowering, chain)
    results = {name: lowering.tensors[node] for name, node in graph.outputs.items()}
    outputs = {name: Output(result.layer, result.scale, result.offset) for name, result in results.items()}
    return Network(tuple(lowering.layers), outputs), lowering.layer_scales


def _choose_scale(values: Collection[np.ndarray]) -> float:
    peak = max(float(np.abs(part).max()) for part in values)
    return HEADROOM * (peak or 1.0) / formats.INT16_MAX


def _get_cap_scale(node: Node) -> float:
    return float(node.operation.max_value) / formats.INT16_MAX


def _choose_divisor(node: Node, source: Tensor, divisor: int) -> tuple[Rescale, float]:
    """A rescale that divides by about `divisor`, and the output scale with which that is exact."""
    multiplier, shift = choose_multipliers(np.array([1 / divisor]), describe_operation(node.operation))
    return Rescale(multiplier, np.array([0]), shift), source.scale / divisor / (int(multiplier[0]) / 2**shift)


def _get_min_scale(matrix: np.ndarray, bias: np.ndarray) -> float:
    """The finest output scale for which a layer's multipliers and biases fit their fields."""
    return float(max(compute_min_steps(matrix).max() / RATIO_MAX, np.abs(bias).max() / formats.BIAS_MAX) * 2)


def _subtract_offset(values: np.ndarray, offset: tuple[float, ...]) -> np.ndarray:
    return values - np.array(offset, np.float32) if offset else values


def _sample_rows(terms: np.ndarray, width: int) -> np.ndarray:
    """(examples, steps, ...) as rows of `width`, from as many examples as are worth the time."""
    return terms[: max(_TERMS_MAX // terms[0].size, 1)].reshape(-1, width)


class _Lowering:
    """Each rule takes a chain of nodes that become one layer, appends that layer, and returns its tensor."""

    def __init__(self, graph: Graph, held: Collection[str]) -> None:
        self.graph, self.held = graph, held
        self.layers: list[Layer] = []
        self.layer_scales: dict[str, float] = {}
        self.tensors: dict[Node, Tensor] = {}
        self.fused: set[Node] = set()

    def collect_chain(self, node: Node) -> list[Node]:
        """The node, and those after it that its layer can do at no cost."""
        chain = [node]
        while len(chain[-1].readers) == 1 and chain[-1] not in self.graph.outputs.values():
            last, (reader,) = chain[-1], chain[-1].readers
            fits = {
                "affine": node.kind in ("conv", "affine"),
                "abs": last.kind == "difference",
                "activation": last.kind in ("conv", "affine", "sum", "average", "difference"),
            }
            if last.activation != "linear" or not fits.get(reader.kind):
                break
            chain.append(reader)
        self.fused.update(chain[1:])
        return chain

    def list_uses(self, node: Node) -> list[Node]:
        """All uses of the node's operation. They get one scale, so a shared layer keeps one set of weights."""
        if node.kind == "input":
            first = [reader.operation for reader in node.readers]
            return [
                other
                for other in self.graph.inputs
                if other is node or any(r.operation in first for r in other.readers)
            ]
        return [other for other in self.graph.nodes if other.operation is node.operation]

    def get_activation(self, chain: list[Node]) -> str:
        last = chain[-1]
        if last.activation == "capped_relu":
            # The cap is the end of int16's range. A cap beyond the usual range is never reached, and is left out.
            scale = _choose_scale([use.values for use in self.list_uses(last)])
            return "capped_relu" if _get_cap_scale(last) <= scale else "relu"
        return "linear" if last.activation == "softmax" else last.activation

    def choose_scales(
        self, chain: list[Node], min_scale: float = 0.0, offset: tuple[float, ...] = ()
    ) -> tuple[float, float]:
        """The scale that the chain's rescale must produce, and that of its result."""
        if self.get_activation(chain) in ACTIVATION_SCALES:
            return ACTIVATION_SCALES[self.get_activation(chain)], formats.UNIT_SCALE
        if self.get_activation(chain) == "capped_relu":
            return _get_cap_scale(chain[-1]), _get_cap_scale(chain[-1])
        values = [_subtract_offset(use.values, offset) for use in self.list_uses(chain[-1])]
        scale = max(_choose_scale(values), float(min_scale))
        return scale, scale

    def get_source(self, node: Node) -> Tensor:
        return self.tensors[node.sources[0]]

    def emit_layer(self, layer: Layer, scale: float, offset: tuple[float, ...] = ()) -> Tensor:
        self.layers.append(layer)
        self.layer_scales[layer.name] = scale
        return Tensor(layer.name, scale, offset=offset)

    def lower_input(self, chain: list[Node]) -> Tensor:
        (node,) = chain
        offset = choose_offset(self.list_uses(node))
        _, scale = self.choose_scales(chain, offset=offset)
        steps, channels = node.shape
        layer = Input(
            name=node.name, steps=steps, channels=channels, scale=scale, held=node.name in self.held, offset=offset
        )
        return self.emit_layer(layer, scale, offset)

    def lower_conv(self, chain: list[Node]) -> Tensor:
        node, source = chain[0], self.get_source(chain[0])
        kernel, bias = fold_kernel(chain)
        offset, groups = choose_offset(self.list_uses(chain[-1])), node.groups
        source_offsets = np.resize(source.offset, (groups, kernel.shape[1])).repeat(len(bias) // groups, axis=0)
        bias = bias + np.einsum("oi,tio->o", source_offsets, kernel) - (offset or 0.0)
        inputs = [
            np.pad(_subtract_offset(use.sources[0].values, source.offset), ((0, 0), use.padding, (0, 0)))
            for use in self.list_uses(node)
        ]
        if all(values.shape[1] == 1 for values in inputs) and kernel.shape[1] > _DENSE_INPUTS_MAX and groups == 1:
            parts = self.emit_partial_sums(node, kernel, bias, np.concatenate(inputs))
            return self.emit_sum(chain, parts, 1, sum(part.scale for part in parts), offset)

        min_scale = _get_min_scale(kernel.reshape(-1, len(bias)) * source.scale, bias)
        if chain[-1].activation == "capped_relu" and min_scale > _get_cap_scale(chain[-1]):
            layer = self.build_conv(node, f"{node.name}/uncapped", source, kernel, bias, inputs, min_scale)
            return self.emit_sum(chain, [self.emit_layer(layer, min_scale)], node.shape[0], min_scale)
        inner, scale = self.choose_scales(chain, min_scale, offset)
        layer = self.build_conv(node, node.name, source, kernel, bias, inputs, inner)
        return self.emit_layer(replace(layer, activation=self.get_activation(chain)), scale, offset)

    def build_conv(
        self,
        node: Node,
        name: str,
        source: Tensor,
        kernel: np.ndarray,
        bias: np.ndarray,
        inputs: list[np.ndarray],
        scale: float,
    ) -> Conv:
        """A linear layer with the node's geometry. `inputs` are the padded calibration values of each use."""
        (span, stride), (before, after), groups = node.window, node.padding, node.groups
        matrix = kernel.reshape(-1, len(bias)) * source.scale
        windows = [sliding_window_view(values, span, axis=1)[:, ::stride, :, :: node.dilation] for values in inputs]
        rows = np.concatenate([_sample_rows(part.swapaxes(2, 3), groups * len(matrix)) for part in windows])
        terms = np.moveaxis(rows.reshape(len(rows), len(kernel), groups, -1), 2, 0).reshape(groups, len(rows), -1)
        weights, rescale = quantize_matrix(
            matrix / scale, bias / scale, terms / source.scale, describe_operation(node.operation)
        )
        return Conv(
            name=name,
            source=source.layer,
            weights=weights.reshape(kernel.shape),
            stride=stride,
            pad_before=before,
            pad_after=after,
            dilation=node.dilation,
            groups=groups,
            rescale=rescale,
        )

    def emit_partial_sums(self, node: Node, kernel: np.ndarray, bias: np.ndarray, inputs: np.ndarray) -> list[Tensor]:
        """A dense layer on a long vector, as layers on its sections. All but the first have a mean of zero."""
        starts = range(0, kernel.shape[1], _DENSE_INPUTS_MAX)
        sections = [slice(start, start + _DENSE_INPUTS_MAX) for start in starts]
        sums = [inputs[:, 0, section] @ kernel[0, section] for section in sections]
        biases = [-values.mean(axis=0) for values in sums]
        biases[0] = bias - sum(biases[1:])
        source, parts = replace(self.get_source(node), offset=()), []
        for index, section in enumerate(sections):
            name, weights = f"{node.name}/sum{index}", kernel[:, section]
            view = self.emit_view(f"{name}/inputs", source, 1, weights.shape[1], section.start)
            scale = _choose_scale([sums[index] + biases[index]])
            scale = max(scale, _get_min_scale(weights[0] * source.scale, biases[index]))
            layer = self.build_conv(node, name, view, weights, biases[index], [inputs[:, :, section]], scale)
            parts.append(self.emit_layer(layer, scale))
        return parts

    def lower_leaky_relu(self, chain: list[Node]) -> Tensor:
        (node,), source = chain, self.get_source(chain[0])
        slope = Fraction(float(node.operation.negative_slope)).limit_denominator(formats.WEIGHT_MAX)
        rescale, scale = _choose_divisor(node, source, slope.denominator)
        gains: dict[str, Any] = {"positive_gain": slope.denominator, "negative_gain": slope.numerator}
        return self.emit_layer(LeakyRelu(name=node.name, source=source.layer, rescale=rescale, **gains), scale)

    def lower_slice(self, chain: list[Node]) -> Tensor:
        (node,), tensor = chain, self.get_source(chain[0])
        steps, channels = node.operation.get_steps(node.sources[0].shape[0]), node.shape[1]
        (first, last), stride = sorted((steps[0], steps[-1])), abs(steps.step)
        tensor = self.emit_view(node.name, tensor, last - first + 1, channels, first * channels)
        if len(steps) > 1 and stride > 1:
            pool = Pool(name=f"{node.name}/strided", source=tensor.layer, mode="max", size=1, stride=stride)
            tensor = self.emit_layer(pool, tensor.scale, tensor.offset)
        if len(steps) > 1 and steps.step < 0:
            reverse = Reverse(name=f"{node.name}/reversed", source=tensor.layer)
            tensor = self.emit_layer(reverse, tensor.scale, tensor.offset)
        return tensor

    def lower_upsample(self, chain: list[Node]) -> Tensor:
        """Copies side by side are, in memory, repeated steps."""
        (node,), source = chain, self.get_source(chain[0])
        copies = self.emit_concat(f"{node.name}/copies", [source] * node.operation.size, source.scale)
        return self.emit_view(node.name, copies, *node.shape)

    def emit_concat(self, name: str, parts: list[Tensor], scale: float) -> Tensor:
        """The gains take most of the ratio between the parts' scales, so that every multiplier keeps its precision."""
        ratios = np.array([part.scale for part in parts]) / scale
        gains = np.ceil(ratios / ratios.max() * formats.WEIGHT_MAX).astype(int)
        multiplier, shift = choose_multipliers(ratios / gains, name)
        layer = Concat(
            name=name,
            parts=tuple(part.layer for part in parts),
            gains=tuple(gains.tolist()),
            rescale=Rescale(multiplier, np.zeros(len(parts), int), shift),
        )
        return self.emit_layer(layer, scale)

    def lower_recurrent(self, chain: list[Node]) -> Tensor:
        (node,), source = chain, self.get_source(chain[0])
        from_input, from_hidden, bias = get_gate_matrices(node)
        bias = bias + np.resize(source.offset, len(from_input)) @ from_input
        # Both kinds of weight share one int8 step, so coarsen the output until they are about the same size.
        imbalance = from_input.std() * source.scale / (from_hidden.std() * formats.UNIT_SCALE or 1.0)
        output_shift = int(np.rint(np.log2(np.clip(imbalance, 1, 2**formats.OUTPUT_SHIFT_MAX))))
        scale, units = formats.UNIT_SCALE * 2**output_shift, len(from_hidden)
        inner = np.repeat(GATE_SCALES[node.kind], units)
        matrix = np.vstack([from_input * source.scale, from_hidden * scale]) / inner

        def get_terms(inputs: np.ndarray) -> np.ndarray:
            hidden = np.asarray(call_with_options(node.operation, inputs, return_sequences=True))
            previous = np.pad(hidden, ((0, 0), (1, 0), (0, 0)))[:, :-1]
            centered = _subtract_offset(inputs, source.offset)
            return _sample_rows(np.concatenate([centered / source.scale, previous / scale], axis=2), len(matrix))

        terms = np.concatenate([get_terms(use.sources[0].values) for use in self.list_uses(node)])
        weights, flat = quantize_matrix(matrix, bias / inner, terms[None], describe_operation(node.operation))
        layer = Recurrent(
            name=node.name,
            source=source.layer,
            cell=node.kind,
            weights=weights.reshape(-1, GATES, units),
            rescale=Rescale(flat.multiplier.reshape(GATES, units), flat.bias.reshape(GATES, units), flat.shift),
            output_shift=output_shift,
        )
        sequence = self.emit_layer(layer, scale)
        if node.operation.return_sequences:
            return sequence
        return self.emit_view(f"{node.name}/last", sequence, 1, units, start=(node.sources[0].shape[0] - 1) * units)

    def lower_pool(self, chain: list[Node]) -> Tensor:
        (node,), source = chain, self.get_source(chain[0])
        size, stride = node.window
        layer = Pool(name=node.name, source=source.layer, mode="max", size=size, stride=stride, padding=node.padding)
        if any(node.padding) and node.sources[0].activation not in ("relu", "capped_relu", "sigmoid"):
            # The engine pads with zeros, which must not be a maximum: map to 0..INT16_MAX, and shift back.
            middle = np.array([-formats.INT16_MIN // 2])
            halve = Rescale(bias=middle, shift=formats.SHIFT_MIN + 1)
            shifted = Pool(
                name=f"{node.name}/shifted", source=source.layer, mode="max", size=1, stride=1, rescale=halve
            )
            source = self.emit_layer(shifted, 2 * source.scale, source.offset)
            layer = replace(layer, source=source.layer, rescale=Rescale(bias=-middle))
        if node.kind == "max":
            return self.emit_layer(layer, source.scale, source.offset)
        rescale, scale = _choose_divisor(node, source, size)
        return self.emit_layer(replace(layer, mode="sum", rescale=rescale), scale, source.offset)

    def emit_view(self, name: str, source: Tensor, steps: int, channels: int, start: int = 0) -> Tensor:
        layer = View(name=name, source=source.layer, steps=steps, channels=channels, start=start)
        offset = source.offset * (channels // (len(source.offset) or 1))  # repeated, if the steps are flattened
        return self.emit_layer(layer, source.scale, offset)

    def lower_reshape(self, chain: list[Node]) -> Tensor:
        (node,) = chain
        start = node.operation.cropping[0] * node.shape[1] if node.kind == "crop" else 0
        return self.emit_view(node.name, self.get_source(node), *node.shape, start)

    def build_binary(
        self, kind: type[Add | Distance], name: str, left: Tensor, right: Tensor, inner: float, **options: Any
    ) -> Layer:
        """A layer that brings two tensors to the scale `inner`. A tensor's scale carries its sign and coefficient."""
        ratios = np.array([left.scale, right.scale]) / inner
        multiplier, shift = choose_multipliers(np.abs(ratios).max(keepdims=True) / formats.INT16_MAX, name)
        left_gain, right_gain = (round(ratio * 2**shift / int(multiplier[0])) for ratio in ratios)
        options |= {"left_gain": left_gain, "right_gain": right_gain}
        if kind is Add:
            options |= {"left_pad": left.pad, "right_pad": right.pad}
        rescale = Rescale(multiplier, np.array([0]), shift)
        return kind(name=name, left=left.layer, right=right.layer, rescale=rescale, **options)

    def emit_sum(
        self, chain: list[Node], parts: list[Tensor], steps: int, partial_scale: float, offset: tuple[float, ...] = ()
    ) -> Tensor:
        """The sum of any number of tensors, two at a time."""
        name, (inner, scale) = chain[0].name, self.choose_scales(chain, offset=offset)
        total, *others = parts if len(parts) > 1 else [parts[0], replace(parts[0], scale=0.0)]
        for index, part in enumerate(others[:-1]):
            layer = self.build_binary(Add, f"{name}/{index}", total, part, partial_scale, steps=steps)
            total = self.emit_layer(layer, partial_scale)
        layer = self.build_binary(
            Add, name, total, others[-1], inner, steps=steps, activation=self.get_activation(chain)
        )
        return self.emit_layer(layer, scale, offset)

    def lower_elementwise(self, chain: list[Node]) -> Tensor:
        node, count = chain[0], len(chain[0].sources)
        parts = [self.tensors[source] for source in node.sources]
        if node.kind == "activation" and self.get_activation(chain) == "linear":
            return parts[0]
        if any(link.kind == "abs" for link in chain):
            _, scale = self.choose_scales(chain)
            right = parts[1] if count > 1 else replace(parts[0], scale=0.0)
            return self.emit_layer(self.build_binary(Distance, node.name, parts[0], right, scale), scale)
        coefficients = (
            [1.0, -1.0] if node.kind == "difference" else [1 / count if node.kind == "average" else 1.0] * count
        )
        parts = [
            replace(part, scale=part.scale * coefficient) for part, coefficient in zip(parts, coefficients, strict=True)
        ]
        return self.emit_sum(chain, parts, node.shape[0], partial_scale=sum(abs(part.scale) for part in parts))

    def lower_pad(self, chain: list[Node]) -> Tensor:
        (node,) = chain
        padded = replace(self.get_source(node), pad=node.operation.padding[0])
        if node not in self.graph.outputs.values() and all(reader.kind == "sum" for reader in node.readers):
            return padded  # the add pads as it goes
        return self.emit_sum(chain, [padded], node.shape[0], padded.scale)

    def lower_concatenate(self, chain: list[Node]) -> Tensor:
        (node,) = chain
        if node.shape[0] > 1 and node.operation.axis in (-1, 2):
            parts = [self.tensors[source] for source in node.sources]
            _, scale = self.choose_scales(chain, min_scale=max(part.scale for part in parts) / formats.WEIGHT_MAX)
            return self.emit_concat(node.name, parts, scale)
        sizes = [source.values[0].size for source in node.sources]
        # End to end in memory, as rows of the widest width that divides every part.
        width, starts = gcd(*sizes), np.cumsum([0, *sizes]).tolist()
        parts = [
            replace(
                self.emit_view(f"{node.name}/part{index}", self.tensors[source], size // width, width),
                pad=start // width,
            )
            for index, (source, size, start) in enumerate(zip(node.sources, sizes, starts, strict=False))
        ]
        joined = self.emit_sum(chain, parts, starts[-1] // width, partial_scale=max(part.scale for part in parts))
        return self.emit_view(f"{node.name}/joined", joined, *node.shape)


_RULES: dict[str, Callable[[_Lowering, list[Node]], Tensor]] = {
    "input": _Lowering.lower_input,
    "leaky_relu": _Lowering.lower_leaky_relu,
    "slice": _Lowering.lower_slice,
    "upsample": _Lowering.lower_upsample,
    "pad": _Lowering.lower_pad,
    "concatenate": _Lowering.lower_concatenate,
    **dict.fromkeys(("conv", "affine"), _Lowering.lower_conv),
    **dict.fromkeys(("lstm", "gru"), _Lowering.lower_recurrent),
    **dict.fromkeys(("max", "mean"), _Lowering.lower_pool),
    **dict.fromkeys(("reshape", "crop"), _Lowering.lower_reshape),
    **dict.fromkeys(("sum", "average", "difference", "abs", "activation"), _Lowering.lower_elementwise),
}
