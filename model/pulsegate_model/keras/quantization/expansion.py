"""Composite Keras layers as sequences of simple ones with the same weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import keras
from keras import layers
from pulsegate.engine.layers import require_valid
from pulsegate_model.keras.quantization.supported import describe_operation

KerasShape = tuple[int, ...]  # of one example

_ACTIVATION_LAYERS = {"leaky_relu": {"negative_slope": 0.2}, "relu6": {"max_value": 6.0}}  # as options of a ReLU


@dataclass(frozen=True, eq=False)
class TimeSlice:
    """x[:, index]"""

    name: str
    index: int | slice

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.index]

    def get_steps(self, step_count: int) -> range:
        steps = range(step_count)[self.index]
        return steps if isinstance(steps, range) else range(steps, steps + 1)


def parse_slice(operation: Any, key: Any, shape: KerasShape) -> TimeSlice:
    """The operation x[key], on a tensor of this shape."""
    indices, whole = list(key) if isinstance(key, tuple | list) else [key], slice(None)
    if not any(index is Ellipsis for index in indices):
        indices.append(Ellipsis)
    position = next(position for position, index in enumerate(indices) if index is Ellipsis)
    indices[position : position + 1] = [whole] * (len(shape) + 2 - len(indices))
    require_valid(
        len(shape) == 2
        and [isinstance(index, int | slice) for index in indices] == [True] * 3
        and indices[0] == indices[2] == whole,
        f"{describe_operation(operation)}: the index {key} is not supported; slice a sequence in time, "
        "as in x[:, -1, :]",
    )
    return TimeSlice(operation.name, indices[1])


def clone_layer(layer: keras.Layer, shape: KerasShape, **options: Any) -> keras.Layer:
    """A copy with these options changed, for inputs of this shape."""
    return _load_weights(type(layer).from_config({**layer.get_config(), **options}), shape, layer.get_weights())


def expand_layer(layer: Any, shape: KerasShape) -> list[tuple[Any, KerasShape]]:
    """The operations that compute `layer` in sequence, each with its input shape. The last has the layer's name."""
    if getattr(layer, "go_backwards", False):
        reverse = TimeSlice(f"{layer.name}_reversed", slice(None, None, -1))
        return [(reverse, shape), (clone_layer(layer, shape, go_backwards=False), shape)]
    if isinstance(layer, layers.SeparableConv1D):
        first, second = _split_separable(layer, shape)
    elif activation := _build_activation_layer(layer):
        if isinstance(layer, layers.Activation):
            return [(activation, shape)]
        first, second = clone_layer(layer, shape, name=f"{layer.name}_linear", activation="linear"), activation
    else:
        return [(layer, shape)]
    return [(first, shape), *expand_layer(second, tuple(first.compute_output_shape((None, *shape))[1:]))]


def _build_activation_layer(layer: Any) -> keras.Layer | None:
    """For an `activation` option that the compiler takes only as a layer of its own."""
    activation = getattr(layer, "activation", None)
    if isinstance(activation, keras.Layer):
        return type(activation).from_config({**activation.get_config(), "name": layer.name})
    options = _ACTIVATION_LAYERS.get(getattr(activation, "__name__", ""))
    return layers.ReLU(name=layer.name, **options) if options else None


def _split_separable(layer: keras.Layer, shape: KerasShape) -> tuple[keras.Layer, keras.Layer]:
    config, (depthwise_kernel, pointwise_kernel, *bias) = layer.get_config(), layer.get_weights()
    options = {key: config[key] for key in ("kernel_size", "strides", "padding", "depth_multiplier", "dilation_rate")}
    depthwise = layers.DepthwiseConv1D(name=f"{layer.name}_depthwise", use_bias=False, **options)
    pointwise = layers.Dense(layer.filters, layer.activation, use_bias=layer.use_bias, name=layer.name)
    return (
        _load_weights(depthwise, shape, [depthwise_kernel]),
        _load_weights(pointwise, pointwise_kernel.shape[:2], [pointwise_kernel[0], *bias]),
    )


def _load_weights(layer: keras.Layer, shape: KerasShape, weights: list[np.ndarray]) -> keras.Layer:
    layer.build((None, *shape))
    layer.set_weights(weights)
    return layer
