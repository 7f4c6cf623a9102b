"""A Keras model as a list of operations, with nested models and composite layers expanded and dropout removed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

import keras
from keras import layers
from pulsegate.engine.layers import NetworkError, Shape, require_valid
from pulsegate.engine.protocol import QUAD, Sizes
from pulsegate_model.keras.quantization.expansion import KerasShape, TimeSlice, expand_layer, parse_slice
from pulsegate_model.keras.quantization.supported import (
    describe_operation,
    get_activation,
    get_kind,
    list_problems,
    reject_problems,
    unwrap_operation,
)

# Assembly has the exact limits. These looser limits keep a huge model from being calibrated first.
_ENGINE = Sizes()
_VALUES_MAX = 4 * _ENGINE.tensor_values  # a convolution's result is not stored if a pool follows
_TERMS_MAX = _ENGINE.weight_rows * _ENGINE.taps
_CHANNELS_MAX = _ENGINE.scale_rows * QUAD
_MERGE_LAYERS = {"concat": layers.Concatenate, "sum": layers.Add, "ave": layers.Average}


@dataclass(eq=False)
class Node:
    """One use of a Keras operation. A shared layer has a node for each use."""

    name: str
    kind: str
    operation: Any
    sources: list[Node]
    keras_shape: KerasShape
    activation: str = "linear"
    readers: list[Node] = field(default_factory=list)
    values: np.ndarray = field(default_factory=lambda: np.empty(0))  # on the calibration examples

    @property
    def shape(self) -> Shape:
        """(steps, channels). A vector is one step."""
        return (1, *self.keras_shape)[-2], self.keras_shape[-1]

    @property
    def window(self) -> tuple[int, int]:
        """The span and the stride, in steps, of a convolution's or a pool's window."""
        default = (self.sources[0].shape[0] if self.kind in ("max", "mean") else 1,)
        (size,) = getattr(self.operation, "kernel_size", None) or getattr(self.operation, "pool_size", default)
        return (size - 1) * self.dilation + 1, getattr(self.operation, "strides", default)[0]

    @property
    def dilation(self) -> int:
        return int(getattr(self.operation, "dilation_rate", (1,))[0])

    @property
    def groups(self) -> int:
        is_depthwise = isinstance(self.operation, layers.DepthwiseConv1D)
        return self.sources[0].shape[1] if is_depthwise else int(getattr(self.operation, "groups", 1))

    @property
    def padding(self) -> tuple[int, int]:
        """The zero steps that Keras puts before and after the input. Of an odd number, the extra one comes last."""
        span, stride = self.window
        total = max((self.shape[0] - 1) * stride + span - self.sources[0].shape[0], 0)
        before = span - 1 if getattr(self.operation, "padding", None) == "causal" else total // 2
        return before, max(total - before, 0)


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[str, Node] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.nodes if node.kind == "input"]

    @property
    def values_per_example(self) -> int:
        return sum(prod(node.keras_shape) for node in self.nodes)


def build_graph(model: keras.Model) -> Graph:
    """Traverse a model from its outputs. One error lists all that the engine cannot run."""
    builder = _GraphBuilder()
    inputs, outputs = _get_endpoints(model)
    nodes = [builder.add_node("input", tensor._keras_history.operation, [], tensor.shape[1:]) for tensor in inputs]
    results, graph = builder.add_model(model, nodes), builder.graph
    reject_problems([*builder.problems, *_list_node_problems(graph, results, check_shapes=not builder.problems)])

    if not isinstance(model, keras.Sequential) and isinstance(model.output, dict):
        names = [path[0] for path, _ in keras.tree.flatten_with_path(model.output)]
    else:
        names = [node.name for node in results]
    require_valid(
        len(set(names)) == len(outputs),
        f"{describe_operation(model)}: each output must be one tensor with its own name",
    )
    graph.outputs = dict(zip(names, results, strict=True))
    _pool_before_leaky_relu(graph)
    return graph


def _get_endpoints(model: keras.Model) -> tuple[list[Any], list[Any]]:
    is_graph = type(model) is keras.Sequential or type(model).__name__ == "Functional"
    require_valid(
        is_graph and hasattr(model, "inputs"),
        f"{describe_operation(model)}: only functional models, and sequential ones with a known input shape, "
        "can be compiled",
    )
    return model.inputs, model.outputs


class _GraphBuilder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.problems: list[str] = []
        # By the id of a composite layer. All uses of a shared layer must expand to the same operations.
        self._expansions: dict[int, list[Any]] = {}

    def add_node(self, kind: str, operation: Any, sources: list[Node], shape: KerasShape) -> Node:
        name, existing_names = operation.name, {node.name for node in self.graph.nodes}
        uses = itertools.count(2)
        while name in existing_names:
            name = f"{operation.name}#{next(uses)}"
        activation = get_activation(operation) if kind in ("conv", "activation") else "linear"
        node = Node(name, kind, operation, sources, tuple(shape), activation)
        for source in sources:
            source.readers.append(node)
        self.graph.nodes.append(node)
        return node

    def add_model(self, model: keras.Model, input_nodes: list[Node]) -> list[Node]:
        """Add one use of `model`, and return the nodes of its outputs."""
        inputs, outputs = _get_endpoints(model)
        nodes_by_tensor = {id(tensor): node for tensor, node in zip(inputs, input_nodes, strict=True)}

        def visit_tensor(tensor: Any) -> Node:
            if id(tensor) not in nodes_by_tensor:
                operation, use, _ = tensor._keras_history
                call = operation._inbound_nodes[use]
                sources = [visit_tensor(source) for source in call.input_tensors]
                results = self._add_call(unwrap_operation(operation), call, sources)
                nodes_by_tensor.update(zip(map(id, call.output_tensors), results, strict=True))
            return nodes_by_tensor[id(tensor)]

        return [visit_tensor(tensor) for tensor in outputs]

    def _add_call(self, operation: Any, call: Any, sources: list[Node]) -> list[Node]:
        """An unsupported call gets placeholder nodes, so that the traversal continues and finds the other problems."""
        problems = [] if isinstance(operation, keras.Model) else list_problems(operation)
        if call.arguments.kwargs.get("training"):
            problems.append(f"{describe_operation(operation)}: training=True is not supported")
        try:
            if not problems and isinstance(operation, keras.Model):
                return self.add_model(operation, sources)
            if not problems:
                return [self._add_supported_call(operation, call, sources)]
        except NetworkError as error:
            problems.append(str(error))
        self.problems += problems
        return [self.add_node("unsupported", operation, sources, tensor.shape[1:]) for tensor in call.output_tensors]

    def _add_supported_call(self, operation: Any, call: Any, sources: list[Node]) -> Node:
        kind, shape = get_kind(operation), tuple(call.output_tensors[0].shape[1:])
        _validate_operands(kind, operation, sources)
        match kind:
            case "identity":
                return sources[0]
            case "slice":
                key = (*call.arguments.args, *call.arguments.kwargs.values())[1]
                return self.add_node(kind, parse_slice(operation, key, sources[0].keras_shape), sources, shape)
            case "bidirectional":
                return self._add_bidirectional(operation, sources[0], shape)
            case "conv" | "activation" | "lstm" | "gru":
                return self._add_expansion(operation, sources[0], shape)
        return self.add_node(kind, operation, sources, shape)

    def _add_expansion(self, layer: keras.Layer, node: Node, output_shape: KerasShape) -> Node:
        operations, input_shapes = zip(*expand_layer(layer, node.keras_shape), strict=True)
        operations = self._expansions.setdefault(id(layer), list(operations))
        for operation, shape in zip(operations, [*input_shapes[1:], output_shape], strict=True):
            kind = "slice" if isinstance(operation, TimeSlice) else get_kind(operation)
            node = self.add_node(kind, operation, [node], shape)
        return node

    def _add_bidirectional(self, layer: keras.Layer, source: Node, shape: KerasShape) -> Node:
        forward, backward = (
            self._add_expansion(inner, source, (*shape[:-1], inner.units))
            for inner in (layer.forward_layer, layer.backward_layer)
        )
        reverse, merge = self._expansions.setdefault(
            id(layer),
            [
                TimeSlice(f"{layer.name}_aligned", slice(None, None, -1)),
                _MERGE_LAYERS[layer.merge_mode](name=layer.name),
            ],
        )
        if layer.return_sequences:
            backward = self.add_node("slice", reverse, [backward], backward.keras_shape)
        return self.add_node(get_kind(merge), merge, [forward, backward], shape)


def _validate_operands(kind: str, operation: Any, sources: list[Node]) -> None:
    name, rank = describe_operation(operation), len(sources[0].keras_shape) + 1
    if kind in ("sum", "average", "difference"):
        require_valid(len(sources) > 1 or isinstance(operation, keras.Layer), f"{name}: both sides must vary")
        shapes = sorted({str(source.keras_shape) for source in sources})
        require_valid(len(shapes) == 1, f"{name}: broadcasting {' with '.join(shapes)} is not supported")
    elif kind == "concatenate":
        require_valid(operation.axis % rank, f"{name}: axis={operation.axis} would join examples to each other")
    elif kind != "slice":
        require_valid(len(sources) == 1, f"{name}: a mask or an initial_state is not supported")
    if isinstance(operation, layers.BatchNormalization):
        require_valid(operation.axis % rank == rank - 1, f"{name}: an axis other than the channels is not supported")


def _has_valid_shape(node: Node) -> bool:
    return len(node.keras_shape) in (1, 2) and all(node.keras_shape)


def _list_node_problems(graph: Graph, results: list[Node], check_shapes: bool) -> Iterator[str]:
    """Without `check_shapes`, an image model's error names its Conv2D layers and not also their shapes."""
    for node in graph.nodes:
        name = describe_operation(node.operation)
        if node.kind == "unsupported" or not all(map(_has_valid_shape, node.sources)):
            continue
        if not _has_valid_shape(node):
            if check_shapes:
                yield f"{name} has shape {node.keras_shape}; use a fixed shape, (steps, channels) or (channels,)"
            continue
        if node.activation == "softmax" and (node not in results or node.readers):
            yield f"{name}: softmax is the host's job, so it can only come last"
        if node.kind == "mean" and node.padding != (0, 0):
            yield f"{name}: padding=same is not supported where it pads; use ZeroPadding1D and padding=valid"
        sizes = [(prod(node.shape), _VALUES_MAX, "values")]
        if node.kind in ("conv", "affine", "lstm", "gru"):
            terms = node.sources[0].shape[1] // node.groups * getattr(node.operation, "kernel_size", (1,))[0]
            sizes += [(node.shape[1], _CHANNELS_MAX, "output channels"), (terms, _TERMS_MAX, "weights for each output")]
        for size, limit, resource in sizes:
            if size > limit:
                yield f"{name} is too big for the engine: {size:,} {resource}, over {limit:,}"


def _pool_before_leaky_relu(graph: Graph) -> None:
    """The two commute, and a max pool directly after a convolution runs as part of it."""
    for node in graph.nodes:
        if node.kind == "leaky_relu" and [reader.kind for reader in node.readers] == ["max"]:
            (pool,) = node.readers
            if node not in graph.outputs.values():
                node.name, pool.name = pool.name, node.name
                node.kind, pool.kind = pool.kind, node.kind
                node.operation, pool.operation = pool.operation, node.operation
                node.keras_shape = pool.keras_shape
