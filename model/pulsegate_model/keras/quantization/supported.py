"""Which Keras layers and operations the engine has, and with which options."""

from collections.abc import Iterable
from typing import Any

import keras
from keras import layers
from pulsegate.engine.layers import require_valid

_operand = keras.KerasTensor((None, 1))
_SUM, _DIFFERENCE, _ABS, _ABSOLUTE, _GET_ITEM = (
    type(result._keras_history.operation)  # Keras does not export these classes
    for result in (_operand + _operand, _operand - _operand, keras.ops.abs(_operand), abs(_operand), _operand[:, :])
)

_SEQUENCE = {"data_format": ("channels_last",)}
_ACTIVATION = {"activation": ("linear", "relu", "relu6", "leaky_relu", "sigmoid", "tanh", "softmax")}
_RECURRENT = {"activation": ("tanh",), "return_state": (False,), "stateful": (False,)}
_GATED = {**_RECURRENT, "recurrent_activation": ("sigmoid",)}

# For each class: what it is to the compiler, and the values that its options may have. Subclasses are left out on
# purpose, because they may compute anything.
SUPPORTED: dict[type, tuple[str, dict[str, tuple[Any, ...]]]] = {
    layers.Conv1D: ("conv", {**_SEQUENCE, **_ACTIVATION}),
    layers.DepthwiseConv1D: ("conv", {**_SEQUENCE, **_ACTIVATION}),
    layers.SeparableConv1D: ("conv", {**_SEQUENCE, **_ACTIVATION}),
    layers.Dense: ("conv", _ACTIVATION),
    layers.BatchNormalization: ("affine", {}),
    layers.Normalization: ("affine", {}),
    layers.Rescaling: ("affine", {}),
    layers.Activation: ("activation", _ACTIVATION),
    layers.ReLU: ("activation", {"threshold": (0,)}),
    layers.LeakyReLU: ("leaky_relu", {}),
    layers.Softmax: ("activation", {"axis": (-1,)}),
    layers.MaxPooling1D: ("max", _SEQUENCE),
    layers.GlobalMaxPooling1D: ("max", _SEQUENCE),
    layers.AveragePooling1D: ("mean", _SEQUENCE),
    layers.GlobalAveragePooling1D: ("mean", _SEQUENCE),
    layers.LSTM: ("lstm", _GATED),
    layers.GRU: ("gru", {**_GATED, "reset_after": (True,)}),
    layers.SimpleRNN: ("gru", _RECURRENT),
    layers.Bidirectional: ("bidirectional", {"merge_mode": ("concat", "sum", "ave")}),
    layers.Add: ("sum", {}),
    _SUM: ("sum", {}),
    layers.Average: ("average", {}),
    layers.Subtract: ("difference", {}),
    _DIFFERENCE: ("difference", {}),
    _ABS: ("abs", {}),
    _ABSOLUTE: ("abs", {}),
    layers.Concatenate: ("concatenate", {}),
    layers.ZeroPadding1D: ("pad", _SEQUENCE),
    layers.Cropping1D: ("crop", {}),
    _GET_ITEM: ("slice", {}),
    layers.UpSampling1D: ("upsample", {}),
    layers.Flatten: ("reshape", _SEQUENCE),
    layers.Reshape: ("reshape", {}),
    layers.Identity: ("identity", {}),
    layers.Dropout: ("identity", {}),
    layers.SpatialDropout1D: ("identity", {}),
    layers.GaussianDropout: ("identity", {}),
    layers.GaussianNoise: ("identity", {}),
    layers.ActivityRegularization: ("identity", {}),
}

_REMEDIES = {
    **dict.fromkeys(("LayerNormalization", "GroupNormalization", "RMSNormalization"), "use BatchNormalization"),
    **dict.fromkeys(("PReLU", "ELU"), "use LeakyReLU"),
    **dict.fromkeys(("Conv2D", "SeparableConv2D", "DepthwiseConv2D"), "use the 1D layer, with one axis as channels"),
    **dict.fromkeys(("Attention", "AdditiveAttention", "MultiHeadAttention"), "use global pooling, an LSTM or a GRU"),
    "Conv1DTranspose": "use UpSampling1D and Conv1D",
    "Embedding": "look the vectors up before the model",
    "Lambda": "write it with built-in layers, a slice such as x[:, -1, :], +, - or abs",
    "Masking": "train on windows of one length, without a mask",
    "Permute": "transpose the inputs before the model",
    "RepeatVector": "use Reshape((1, -1)) and UpSampling1D",
    "TimeDistributed": "only Dense can be wrapped",
}


def describe_operation(operation: Any) -> str:
    """How messages name a Keras layer or operation."""
    return f"{operation.name} ({type(operation).__name__})"


def unwrap_operation(operation: Any) -> Any:
    """A dense layer works on each step anyway, so TimeDistributed adds nothing to it."""
    is_wrapped = type(operation) is layers.TimeDistributed and type(operation.layer) is layers.Dense
    return operation.layer if is_wrapped else operation


def describe_missing_layer(name: str, class_name: str) -> str:
    remedy = _REMEDIES.get(class_name)
    return f"{name} ({class_name}): the engine has no such layer" + (f"; {remedy}" if remedy else "")


def list_problems(operation: Any) -> list[str]:
    """A message for each reason, in its class or its options, why the engine cannot run an operation."""
    if type(operation) not in SUPPORTED:
        return [describe_missing_layer(operation.name, type(operation).__name__)]
    if not isinstance(operation, keras.Layer):
        return []
    options = {"dtype": ("float32", "float64"), **SUPPORTED[type(operation)][1]}
    config = operation.get_config() | {"dtype": operation.dtype_policy.name}
    inner_layers = (
        [operation.forward_layer, operation.backward_layer] if type(operation) is layers.Bidirectional else []
    )
    if isinstance(getattr(operation, "activation", None), keras.Layer) and not isinstance(operation, layers.RNN):
        inner_layers.append(operation.activation)
        del options["activation"]
    problems = [
        f"{option}={config[option]} is not supported; use {' or '.join(map(str, allowed))}"
        for option, allowed in options.items()
        if config[option] not in allowed
    ]
    if (slope := config.get("negative_slope", 0)) > 1:
        problems.append(f"negative_slope={slope} is not supported; use 0 to 1")
    if slope and config.get("max_value") is not None:
        problems.append(
            f"max_value={config['max_value']} with negative_slope={slope} is not supported; use one of them"
        )
    problems += [problem for inner in inner_layers for problem in list_problems(inner)]
    return [f"{describe_operation(operation)}: {problem}" for problem in problems]


def reject_problems(problems: Iterable[str]) -> None:
    """Raises one error with all the messages, if there are any."""
    distinct = list(dict.fromkeys(problems))
    numbered = " ".join(f"({number}) {problem}." for number, problem in enumerate(distinct, 1))
    require_valid(not distinct, distinct[0] if len(distinct) == 1 else f"{len(distinct)} unsupported parts: {numbered}")


def get_kind(operation: Any) -> str:
    """What a supported operation is to the compiler."""
    is_leaky = type(operation) is layers.ReLU and operation.negative_slope > 0
    return "leaky_relu" if is_leaky else SUPPORTED[type(operation)][0]


def get_activation(operation: Any) -> str:
    """The activation that a convolution, dense or activation layer ends with."""
    if isinstance(operation, layers.ReLU):
        return "relu" if operation.max_value is None else "capped_relu"
    return "softmax" if isinstance(operation, layers.Softmax) else str(operation.get_config()["activation"])
