"""The integer layers that the engine runs. `reference.py` defines their arithmetic exactly.

Every tensor is int16 with shape (steps, channels), and is called by the name of the layer that makes it.
A layer checks itself when it is made, so a damaged model file cannot reach the engine.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pulsegate.core.errors import PulsegateError
from pulsegate.engine import formats

Shape = tuple[int, int]
Integers = NDArray[Any]

# By the kernel's code. A capped ReLU is a ReLU whose scale puts the cap at INT16_MAX, so its saturation is intended.
ACTIVATION_CODES = {"linear": 0, "relu": 1, "capped_relu": 1, "sigmoid": 2, "tanh": 3}
ACTIVATIONS = tuple(ACTIVATION_CODES)
GATES = 4
MAX_SIZE = 1 << 24  # bounds arithmetic on sizes; the engine's own limits are checked on assembly


class NetworkError(PulsegateError):
    """A network that the engine cannot run."""


def require_valid(condition: Any, message: str) -> None:
    if not condition:
        raise NetworkError(message)


def require_integers(values: Any, low: int, high: int, description: str, dimensions: int = 0) -> None:
    array = np.asarray(values)
    require_valid(
        array.dtype.kind in "iu" and array.ndim == dimensions and array.size,
        f"{description}: expected {dimensions}-dimensional integers, got {array.dtype} of shape {array.shape}",
    )
    require_valid(
        low <= int(array.min()) and int(array.max()) <= high,
        f"{description}: expected {low} to {high}, got {array.min()} to {array.max()}",
    )


def require_scale(scale: Any, description: str) -> None:
    require_valid(
        isinstance(scale, float) and 1e-30 < scale < 1e30, f"{description}: expected a positive number, got {scale!r}"
    )


def require_offset(offset: Any, channel_count: int, description: str) -> None:
    require_valid(
        isinstance(offset, tuple)
        and len(offset) in (0, channel_count)
        and all(isinstance(value, float) and abs(value) < 1e30 for value in offset),
        f"{description}: expected no offset or {channel_count} finite numbers, got {offset!r:.80}",
    )


@dataclass(frozen=True, eq=False)
class Rescale:
    """Narrows a 32-bit sum to int16: saturate(round(sum * multiplier / 2**shift) + bias), ties rounding up.

    The bias is in output steps. Layers with weights have a multiplier and a bias for each output channel; the
    others have one of each. The default changes nothing.
    """

    multiplier: Integers = field(default_factory=lambda: np.array([1 << formats.SHIFT_MIN]))
    bias: Integers = field(default_factory=lambda: np.array([0]))
    shift: int = formats.SHIFT_MIN

    def validate_fields(self, layer: str, shape: tuple[int, ...]) -> None:
        require_integers(self.multiplier, 0, formats.MULTIPLIER_MAX, f"{layer}: the multiplier", len(shape))
        require_integers(self.bias, -formats.BIAS_MAX, formats.BIAS_MAX, f"{layer}: the bias", len(shape))
        require_integers(self.shift, formats.SHIFT_MIN, formats.SHIFT_MAX, f"{layer}: the shift")
        require_valid(
            self.multiplier.shape == self.bias.shape == shape,
            f"{layer}: expected a multiplier and a bias of shape {shape}, "
            f"got {self.multiplier.shape} and {self.bias.shape}",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    kind: ClassVar[str]
    name: str

    @property
    def sources(self) -> tuple[str, ...]:
        return ()

    def get_output_shape(self, *shapes: Shape) -> Shape:
        """The shape of the result, given those of the sources. Raises if the layer does not fit them."""
        raise NotImplementedError

    def _require_sizes(self, min_size: int, *names: str) -> None:
        for name in names:
            require_integers(getattr(self, name), min_size, MAX_SIZE, f"{self.name}: {name}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Layer):
    """A tensor from the host, in steps of `scale`. A held one, such as a rest window, can stay in the engine.

    The host first subtracts `offset`, if there is one: a value for each channel.
    """

    kind = "input"
    steps: int
    channels: int
    scale: float
    held: bool = False
    offset: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        self._require_sizes(1, "steps", "channels")
        require_scale(self.scale, f"{self.name}: the scale")
        require_offset(self.offset, self.channels, self.name)

    def get_output_shape(self, *shapes: Shape) -> Shape:
        return self.steps, self.channels


@dataclass(frozen=True, eq=False, kw_only=True)
class Unary(Layer):
    source: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)


@dataclass(frozen=True, eq=False, kw_only=True)
class View(Unary):
    """The source's values from flat index `start` on, in a new shape: flatten, reshape, crop, last step. It is free."""

    kind = "view"
    steps: int
    channels: int
    start: int = 0

    def __post_init__(self) -> None:
        self._require_sizes(1, "steps", "channels")
        self._require_sizes(0, "start")

    def get_output_shape(self, *shapes: Shape) -> Shape:
        fits = self.start + self.steps * self.channels <= shapes[0][0] * shapes[0][1]
        require_valid(fits, f"{self.name}: start={self.start} is out of bounds for {self.source} of shape {shapes[0]}")
        return self.steps, self.channels


@dataclass(frozen=True, eq=False, kw_only=True)
class Computed(Layer):
    """A layer that makes 32-bit sums, rescales them and applies an activation.

    For sigmoid and tanh the rescale must produce that function's input scale, and the result has UNIT_SCALE.
    """

    rescale: Rescale = field(default_factory=Rescale)
    activation: str = "linear"

    def _validate_output_stage(self, *rescale_shape: int) -> None:
        self.rescale.validate_fields(self.name, rescale_shape)
        require_valid(self.activation in ACTIVATIONS, f"{self.name}: the engine has no {self.activation!r} activation")

    def _validate_weights(self, weights: Integers, dimensions: int) -> None:
        require_integers(weights, -formats.WEIGHT_MAX, formats.WEIGHT_MAX, f"{self.name}: the weights", dimensions)

    def _validate_accumulator(self, matrix: Integers) -> None:
        """`matrix` is (terms, outputs). The worst input is full scale with each weight's sign."""
        max_sum = int(np.abs(matrix.astype(np.int64)).sum(axis=0).max()) * -formats.INT16_MIN
        require_valid(
            max_sum <= formats.ACCUMULATOR_MAX,
            f"{self.name}: the weights could overflow the 32-bit accumulator, with a sum of {max_sum:,}",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Unary, Computed):
    """A 1-D convolution with weights (taps, input channels of a group, output channels) and zero padding in steps.

    With one tap it is a dense layer, applied to each step. With a group for each input channel it is depthwise.
    """

    kind = "conv"
    weights: Integers
    stride: int = 1
    pad_before: int = 0
    pad_after: int = 0
    dilation: int = 1
    groups: int = 1

    def __post_init__(self) -> None:
        self._require_sizes(1, "stride", "dilation", "groups")
        self._require_sizes(0, "pad_before", "pad_after")
        self._validate_weights(self.weights, 3)
        self._validate_output_stage(self.weights.shape[2])
        require_valid(
            self.weights.shape[2] % self.groups == 0,
            f"{self.name}: groups={self.groups} does not divide its {self.weights.shape[2]} output channels",
        )
        self._validate_accumulator(self.weights.reshape(-1, self.weights.shape[2]))

    @property
    def span(self) -> int:
        """The steps from the first tap to the last."""
        return (len(self.weights) - 1) * self.dilation + 1

    def get_output_shape(self, *shapes: Shape) -> Shape:
        (steps, channels), (_, group_channels, outputs) = shapes[0], self.weights.shape
        expected = group_channels * self.groups
        require_valid(channels == expected, f"{self.name} takes {expected} channels, but {self.source} has {channels}")
        padded = self.pad_before + steps + self.pad_after
        require_valid(
            padded >= self.span,
            f"{self.name}: a span of {self.span} exceeds the {padded} padded steps of {self.source}",
        )
        return (padded - self.span) // self.stride + 1, outputs


@dataclass(frozen=True, eq=False, kw_only=True)
class Pool(Unary, Computed):
    """The maximum or the sum of `size` steps, with zero padding. For an average, the rescale divides the sum.

    With size 1 it only rescales and applies its activation.
    """

    kind = "pool"
    mode: str  # "max" or "sum"
    size: int
    stride: int
    padding: tuple[int, int] = (0, 0)  # steps before and after

    def __post_init__(self) -> None:
        self._require_sizes(1, "size", "stride")
        require_integers(self.padding, 0, MAX_SIZE, f"{self.name}: padding", 1)
        require_valid(len(self.padding) == 2, f"{self.name}: expected two values of padding, got {self.padding}")
        self._validate_output_stage(1)
        require_valid(self.mode in ("max", "sum"), f"{self.name}: the engine has no {self.mode!r} pooling")

    def get_output_shape(self, *shapes: Shape) -> Shape:
        steps, channels = shapes[0][0] + sum(self.padding), shapes[0][1]
        require_valid(steps >= self.size, f"{self.name}: size={self.size} exceeds the {steps} steps of {self.source}")
        return (steps - self.size) // self.stride + 1, channels


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakyRelu(Unary, Computed):
    """The larger of x * positive_gain and x * negative_gain, for each element."""

    kind = "leaky_relu"
    positive_gain: int
    negative_gain: int

    def __post_init__(self) -> None:
        self._validate_output_stage(1)
        for gain in (self.positive_gain, self.negative_gain):
            require_integers(gain, 0, formats.WEIGHT_MAX, f"{self.name}: a gain")

    def get_output_shape(self, *shapes: Shape) -> Shape:
        return shapes[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Reverse(Unary, Computed):
    """The source's steps in reverse order."""

    kind = "reverse"

    def __post_init__(self) -> None:
        self._validate_output_stage(1)

    def get_output_shape(self, *shapes: Shape) -> Shape:
        return shapes[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Concat(Computed):
    """The channels of tensors with equal steps, side by side. Each part has its own gain, multiplier and bias."""

    kind = "concat"
    parts: tuple[str, ...]
    gains: tuple[int, ...]

    def __post_init__(self) -> None:
        require_valid(isinstance(self.parts, tuple), f"{self.name}: expected a list of parts, got {self.parts!r:.80}")
        self._validate_output_stage(len(self.parts))
        require_integers(self.gains, 0, formats.WEIGHT_MAX, f"{self.name}: the gains", 1)
        require_valid(
            len(self.gains) == len(self.parts), f"{self.name}: expected {len(self.parts)} gains, got {len(self.gains)}"
        )

    @property
    def sources(self) -> tuple[str, ...]:
        return self.parts

    def get_output_shape(self, *shapes: Shape) -> Shape:
        steps, channels = zip(*shapes, strict=True)
        require_valid(len(set(steps)) == 1, f"{self.name}: expected parts with equal steps, got {steps}")
        return steps[0], sum(channels)


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Computed):
    """Two tensors, each multiplied by a gain that brings them to one scale."""

    left: str
    right: str
    left_gain: int = 1
    right_gain: int = 1

    def __post_init__(self) -> None:
        self._validate_output_stage(1)
        for gain in (self.left_gain, self.right_gain):
            require_integers(gain, -formats.INT16_MAX, formats.INT16_MAX, f"{self.name}: a gain")

    @property
    def sources(self) -> tuple[str, ...]:
        return self.left, self.right


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Binary):
    """The sum of two tensors, each zero-padded to `steps`, with `left_pad` and `right_pad` steps before them.

    Tensors placed end to end are concatenated; a gain of zero leaves the other tensor padded.
    """

    kind = "add"
    steps: int
    left_pad: int = 0
    right_pad: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_sizes(1, "steps")
        self._require_sizes(0, "left_pad", "right_pad")

    def get_output_shape(self, *shapes: Shape) -> Shape:
        left, right = shapes
        require_valid(left[1] == right[1], f"{self.name} adds tensors with {left[1]} and {right[1]} channels")
        longest = max(self.left_pad + left[0], self.right_pad + right[0])
        require_valid(
            longest <= self.steps, f"{self.name}: steps={self.steps} is less than a padded operand's {longest}"
        )
        return self.steps, left[1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Distance(Binary):
    """The magnitude of left * left_gain - right * right_gain, taken after the rescale, for each element."""

    kind = "distance"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_valid(self.activation == "linear", f"{self.name}: a distance takes no further activation")

    def get_output_shape(self, *shapes: Shape) -> Shape:
        require_valid(shapes[0] == shapes[1], f"{self.name} compares shapes {shapes[0]} and {shapes[1]}")
        return shapes[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Recurrent(Unary, Computed):
    """An LSTM or GRU that starts from a zero state and returns its whole sequence.

    `weights` is (input channels + units, 4, units): the rows for the input, then those for the previous step's
    output. The rescale is (4, units), and must bring each gate to its scale in `formats`:

        lstm   input (sigmoid), forget (sigmoid), candidate (tanh), output (sigmoid)
        gru    update (sigmoid), reset (sigmoid), the candidate's input half, its recurrent half

    The GRU is Keras's `reset_after` form: each half of the candidate has its own bias, and zero weights for the
    other half's rows. The output has scale UNIT_SCALE * 2**output_shift. Input and recurrent rows share an
    accumulator, so a coarser output keeps the recurrent weights from vanishing beside a coarse input's.
    """

    kind = "recurrent"
    cell: str  # "lstm" or "gru"
    weights: Integers
    output_shift: int = 0

    def __post_init__(self) -> None:
        require_valid(self.cell in ("lstm", "gru"), f"{self.name}: the engine has no {self.cell!r} cell")
        require_valid(self.activation == "linear", f"{self.name}: a recurrent layer takes no further activation")
        require_integers(self.output_shift, 0, formats.OUTPUT_SHIFT_MAX, f"{self.name}: the output shift")
        self._validate_weights(self.weights, 3)
        require_valid(self.weights.shape[1] == GATES, f"{self.name}: the weights must have {GATES} gates")
        self._validate_output_stage(GATES, self.units)
        self._validate_accumulator(self.weights.reshape(len(self.weights), -1))

    @property
    def units(self) -> int:
        return int(self.weights.shape[2])

    def get_output_shape(self, *shapes: Shape) -> Shape:
        (steps, channels), expected = shapes[0], len(self.weights) - self.units
        require_valid(channels == expected, f"{self.name} takes {expected} channels, but {self.source} has {channels}")
        return steps, self.units
