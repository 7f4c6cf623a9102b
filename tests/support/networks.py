"""Seeded integer networks for testing the engine."""

import numpy as np

from pulsegate.engine import formats
from pulsegate.engine.assemble import assemble_network
from pulsegate.engine.layers import (
    ACTIVATIONS,
    Add,
    Concat,
    Conv,
    Distance,
    Input,
    LeakyRelu,
    NetworkError,
    Pool,
    Recurrent,
    Rescale,
    Reverse,
    View,
)
from pulsegate.engine.network import Network, Output
from pulsegate.engine.protocol import SMALL_SIZES

LAYER_CHOICES = [
    *("conv", "conv", "sparse conv", "pool", "dense", "add", "distance"),
    *("lstm", "gru", "view", "leaky_relu", "reverse", "concat"),
]


class NetworkBuilder:
    """Adds layers with random weights, scaled so that most results are neither zero nor saturated."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.layers, self.shapes = [], {}

    def draw_integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def draw_choice(self, options):
        return options[self.draw_integer(0, len(options) - 1)]

    def add_layer(self, kind, **fields):
        layer = kind(name=f"{kind.kind}{len(self.layers)}", **fields)
        self.shapes[layer.name] = layer.get_output_shape(*(self.shapes[source] for source in layer.sources))
        self.layers.append(layer)
        return layer.name

    def draw_rescale(self, gain, shape=(1,)):
        shift = int(np.clip(11 - np.log2(gain), formats.SHIFT_MIN, formats.SHIFT_MAX))
        multiplier = np.minimum(gain * 2**shift * self.rng.uniform(0.5, 1.5, shape), formats.MULTIPLIER_MAX)
        bias = self.rng.integers(-6000, 6000, shape)
        if bias.size > 4:
            bias.flat[self.draw_integer(0, bias.size - 1)] = self.draw_choice([-formats.BIAS_MAX, formats.BIAS_MAX])
        return Rescale(multiplier.astype(int), bias, shift)

    def draw_weights(self, *shape, terms):
        max_weight = min(formats.WEIGHT_MAX, 65535 // terms)
        return self.rng.integers(-max_weight, max_weight + 1, shape), 1.7 / (max_weight * terms**0.5)

    def add_input(self, steps, channels, held=False):
        return self.add_layer(Input, steps=steps, channels=channels, scale=1.0, held=held)

    def add_conv(self, source, taps, channels, **options):
        inputs = self.shapes[source][1] // options.get("groups", 1)
        weights, gain = self.draw_weights(taps, inputs, channels, terms=taps * inputs)
        return self.add_layer(
            Conv, source=source, weights=weights, rescale=self.draw_rescale(gain, (channels,)), **options
        )

    def add_max_pool(self, source, size):
        return self.add_layer(Pool, source=source, mode="max", size=size, stride=size)

    def add_flatten(self, source):
        steps, channels = self.shapes[source]
        return self.add_layer(View, source=source, steps=1, channels=steps * channels)

    def add_last_step(self, source):
        steps, channels = self.shapes[source]
        return self.add_layer(View, source=source, steps=1, channels=channels, start=(steps - 1) * channels)

    def add_recurrent(self, source, cell, units, output_shift=0):
        inputs = self.shapes[source][1]
        weights, gain = self.draw_weights(inputs + units, 4, units, terms=inputs + units)
        if cell == "gru":
            weights[inputs:, 2] = weights[:inputs, 3] = 0
        rescale = self.draw_rescale(gain * self.draw_choice([0.3, 0.6, 2]), (4, units))
        return self.add_layer(
            Recurrent, source=source, cell=cell, weights=weights, rescale=rescale, output_shift=output_shift
        )

    def build_network(self, *outputs):
        return Network(tuple(self.layers), {f"out_{name}": Output(name, 1.0) for name in outputs})

    def add_random_layer(self, source):
        steps, channels = self.shapes[source]
        activation = self.draw_choice(ACTIVATIONS)
        choice = self.draw_choice(LAYER_CHOICES)
        if choice == "sparse conv":
            taps, dilation = self.draw_integer(1, 4), self.draw_integer(1, 9)
            groups = self.draw_choice([count for count in range(1, min(channels, 60) + 1) if channels % count == 0])
            options = {"stride": self.draw_integer(1, 2), "pad_before": (taps - 1) * dilation, "activation": activation}
            outputs = groups * self.draw_integer(1, 60 // groups)
            return self.add_conv(source, taps, outputs, dilation=dilation, groups=groups, **options)
        if choice == "leaky_relu":
            gains = {"positive_gain": self.draw_integer(64, 127), "negative_gain": self.draw_integer(0, 127)}
            rescale = self.draw_rescale(1 / 127)
            return self.add_layer(LeakyRelu, source=source, rescale=rescale, activation=activation, **gains)
        if choice == "reverse":
            return self.add_layer(Reverse, source=source, activation=activation)
        if choice == "concat":
            same_steps = [name for name, shape in self.shapes.items() if shape[0] == steps]
            parts = (*(self.draw_choice(same_steps) for _ in range(self.draw_integer(1, 2))), source)
            gains, rescale = tuple(self.draw_integer(1, 127) for _ in parts), self.draw_rescale(0.01, (len(parts),))
            return self.add_layer(Concat, parts=parts, gains=gains, rescale=rescale, activation=activation)
        if choice == "conv":
            before, after = self.draw_integer(0, 4), self.draw_integer(0, 4)
            taps, stride = self.draw_integer(1, min(9, before + steps + after)), self.draw_integer(1, 3)
            options = {"stride": stride, "pad_before": before, "pad_after": after, "activation": activation}
            conv = self.add_conv(source, taps, self.draw_integer(1, 36), **options)
            return (
                self.add_max_pool(conv, self.draw_integer(1, min(4, self.shapes[conv][0])))
                if self.draw_integer(0, 1)
                else conv
            )
        if choice == "pool":
            mode, size = self.draw_choice(["max", "sum"]), self.draw_integer(1, min(6, steps))
            rescale = self.draw_rescale(1 / size if mode == "sum" else 1)
            options = {"size": size, "stride": self.draw_integer(1, 4), "rescale": rescale, "activation": activation}
            padding = (self.draw_integer(0, 2), self.draw_integer(0, 2))
            return self.add_layer(Pool, source=source, mode=mode, padding=padding, **options)
        if choice == "dense":
            return self.add_conv(self.add_flatten(source), 1, self.draw_integer(1, 20), activation=activation)
        if choice in ("lstm", "gru"):
            sequence = self.add_recurrent(source, choice, self.draw_integer(1, 20), self.draw_choice([0, 0, 1, 3, 7]))
            return self.add_last_step(sequence) if self.draw_integer(0, 1) else sequence
        if choice == "view":
            step_count = self.draw_integer(1, steps)
            return self.add_layer(
                View, source=source, steps=step_count, channels=channels, start=(steps - step_count) * channels
            )
        return self.add_random_binary(source, choice, activation)

    def add_random_binary(self, left, choice, activation):
        steps, channels = self.shapes[left]
        shape = (steps if choice == "distance" else self.draw_integer(1, 20), channels)
        same_shape = [name for name, other in self.shapes.items() if other == shape and name != left]
        right = (
            self.draw_choice(same_shape) if same_shape else self.add_input(*shape, held=bool(self.draw_integer(0, 1)))
        )
        left_gain, right_gain = (self.draw_choice([-32767, 32767, self.draw_integer(-32767, 32767)]) for _ in range(2))
        both = {"left": left, "right": right, "left_gain": left_gain, "right_gain": right_gain}
        if choice == "distance":
            return self.add_layer(Distance, **both, rescale=self.draw_rescale(2**-15))
        pads = {"left_pad": self.draw_integer(0, 3), "right_pad": self.draw_integer(0, 3)}
        steps = max(steps, shape[0]) + self.draw_integer(3, 5)
        return self.add_layer(
            Add, **both, **pads, steps=steps, rescale=self.draw_rescale(2**-15), activation=activation
        )


def build_random_network(seed):
    """A network that fits the small engine, with every layer's result feeding an output."""
    builder = NetworkBuilder(seed)
    while True:
        builder.layers, builder.shapes = [], {}
        tensors = [builder.add_input(builder.draw_integer(1, 40), builder.draw_integer(1, 12))]
        for _ in range(builder.draw_integer(1, 5)):
            tensors.append(builder.add_random_layer(tensors[-1]))
        network = builder.build_network(tensors[-1], builder.draw_choice(tensors))
        try:
            assemble_network(network, SMALL_SIZES)
        except NetworkError:
            continue
        return network


def draw_random_inputs(network, seed, count=2):
    """Noise with full-scale values in it. The last window is nothing but full-scale values."""
    rng, inputs = np.random.default_rng(seed), {}
    for name, layer in network.inputs.items():
        shape = (count, layer.steps, layer.channels)
        values, extremes = rng.integers(-20000, 20000, shape), rng.choice([-32768, 32767], shape)
        inputs[name] = np.where(rng.random(shape) < 0.05, extremes, values).astype(np.int16)
        inputs[name][-1] = extremes[-1]
    return inputs


def build_lstm_gru_network(steps=60, seed=0):
    builder = NetworkBuilder(seed)
    lstm = builder.add_recurrent(builder.add_conv(builder.add_input(steps, 6), 1, 32), "lstm", 32)
    gru = builder.add_recurrent(lstm, "gru", 32)
    return builder.build_network(gru)


def assert_tensors_equal(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=name, strict=True)
