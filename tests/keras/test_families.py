"""Whole Keras networks: within 3% of Keras, and the same bits on the reference, the C simulation and the Verilog."""

import numpy as np
import pytest

import keras
from keras import layers
from pulsegate.engine import reference
from pulsegate.engine.runtime import Engine
from pulsegate_model.keras.quantization import compile_network
from pulsegate_sim.lockstep import Lockstep
from pulsegate_sim.rtl import RtlSimulation
from support.hardware import require_tools
from support.keras_models import draw_examples, randomize_weights
from support.networks import assert_tensors_equal

pytestmark = pytest.mark.slow


def assert_follows_keras(model, calibration_count=96, engine_count=2):
    """The error is relative to the deviation from the mean, on inputs that the compiler has not seen."""
    require_tools("clang++", "verilator")
    network, _ = compile_network(randomize_weights(model), draw_examples(model, calibration_count, seed=1))
    x = draw_examples(model, 24, seed=2)["x"]
    inputs = network.quantize_inputs({"x": x.reshape(-1, *network.shapes["x"])})
    outputs, expected = reference.run(network, inputs), np.asarray(model(x))
    (actual,) = network.dequantize_outputs(outputs).values()
    error = np.linalg.norm(actual.reshape(expected.shape) - expected) / np.linalg.norm(expected - expected.mean(axis=0))
    assert error < 0.03
    with Engine(Lockstep(RtlSimulation()), "lockstep") as engine:
        engine.load_network(network)
        engine_outputs = engine.run({"x": inputs["x"][:engine_count]})
    assert_tensors_equal(engine_outputs, {name: values[:engine_count] for name, values in outputs.items()})


def build_blocks(rng):
    """For each supported layer, a function from a sequence to a sequence, with random options."""

    def draw_choice(*options):
        return options[rng.integers(len(options))]

    def draw_width():
        return int(rng.integers(2, 36))

    def draw_conv_options():
        stride, dilation = draw_choice((1, 1), (2, 1), (1, 2), (1, 5))
        activation = draw_choice(None, "relu", "relu6", "leaky_relu", "tanh")
        size = draw_choice(2, 3, 4)
        return {"kernel_size": size, "strides": stride, "dilation_rate": dilation, "activation": activation}

    def build_recurrent(cell, **options):
        return cell(int(rng.integers(2, 12)), return_sequences=True, **options)

    def build_branch(x):
        return layers.Dense(x.shape[-1])(x)

    return [
        lambda x: layers.Conv1D(draw_width(), padding=draw_choice("same", "causal"), **draw_conv_options())(x),
        lambda x: layers.Conv1D(4 * draw_choice(1, 9), groups=4, padding="causal", **draw_conv_options())(
            layers.Dense(24)(x)
        ),
        lambda x: layers.DepthwiseConv1D(depth_multiplier=draw_choice(1, 2), padding="same", **draw_conv_options())(x),
        lambda x: layers.SeparableConv1D(draw_width(), padding="same", **draw_conv_options())(x),
        lambda x: layers.TimeDistributed(layers.Dense(draw_width(), "sigmoid"))(x),
        lambda x: build_recurrent(layers.LSTM, go_backwards=draw_choice(False, True))(x),
        lambda x: build_recurrent(layers.GRU, go_backwards=draw_choice(False, True))(x),
        lambda x: build_recurrent(layers.SimpleRNN)(x),
        lambda x: layers.Bidirectional(build_recurrent(layers.LSTM), draw_choice("concat", "sum", "ave"))(x),
        lambda x: layers.Bidirectional(build_recurrent(layers.GRU))(x),
        lambda x: layers.Concatenate()([x, layers.Conv1D(draw_width(), 3, padding="same")(x), build_branch(x)]),
        lambda x: layers.Concatenate(axis=1)([x, build_branch(x)]),
        lambda x: draw_choice(layers.Add, layers.Subtract, layers.Average)()([x, build_branch(x)]),
        lambda x: abs(x - build_branch(x)),
        lambda x: layers.LeakyReLU(draw_choice(0.01, 0.1, 0.3))(x),
        lambda x: layers.ReLU(draw_choice(None, 1.0, 2.5))(x),
        lambda x: layers.Dropout(0.5)(draw_choice(layers.BatchNormalization(), layers.Rescaling(2, -1))(x)),
        lambda x: draw_choice(layers.MaxPooling1D, layers.AveragePooling1D)(min(3, x.shape[1]), draw_choice(1, 3))(x),
        lambda x: x[:, draw_choice(slice(None, None, -1), slice(None, None, 2), slice(-5, None)), :],
        lambda x: layers.Cropping1D((1, 1))(layers.ZeroPadding1D((2, 1))(x)),
        lambda x: layers.UpSampling1D(2)(x),
    ]


HEADS = [
    lambda x: x,
    lambda x: x[:, -1, :],
    lambda x: layers.Dense(5)(layers.Flatten()(x)),
    lambda x: layers.GlobalMaxPooling1D()(x),
    lambda x: layers.GlobalAveragePooling1D()(x),
    lambda x: layers.Bidirectional(layers.GRU(5))(x),
    lambda x: layers.LSTM(9)(x),
]


@pytest.mark.parametrize("seed", range(21))
def test_random_networks_of_all_supported_layers(seed):
    rng = np.random.default_rng(seed)
    blocks = build_blocks(rng)
    assert len(blocks) == 21  # so each is in its own seed's network
    x = inputs = keras.Input((int(rng.integers(8, 24)), int(rng.integers(1, 7))), name="x")
    for index in rng.permutation([seed, *rng.integers(len(blocks), size=2)]):
        x = blocks[index](x)
    assert_follows_keras(keras.Model(inputs, HEADS[seed % len(HEADS)](x)))


def apply_tcn(x):
    x = layers.Conv1D(32, 1)(x)
    for dilation in (1, 2, 4, 8, 16, 32):
        x = x + layers.Conv1D(32, 3, padding="causal", dilation_rate=dilation, activation="relu")(x)
    return layers.Dense(4)(x[:, -1, :])


def apply_inception(x):
    branches = [layers.Conv1D(16, size, padding="same", activation="relu")(x) for size in (1, 5, 11)]
    branches.append(layers.Conv1D(16, 1)(layers.MaxPooling1D(3, 1, "same")(x)))
    return layers.Dense(4)(layers.GlobalMaxPooling1D()(layers.Concatenate()(branches)))


def apply_stack(*stack):
    return lambda x: keras.Sequential(stack)(x)


NETWORKS = {
    "dilated TCN": ((128, 3), lambda: apply_tcn),
    "inception": ((128, 3), lambda: apply_inception),
    "MLP of 256-256": ((204,), lambda: apply_stack(*(layers.Dense(256, "relu") for _ in "12"), layers.Dense(4))),
    "GRU over 512 steps": ((512, 3), lambda: apply_stack(layers.GRU(32), layers.Dense(4))),
    "16 filters over 1,920 samples": (
        (1920, 3),
        lambda: apply_stack(
            layers.Conv1D(16, 7, padding="same", activation="relu"),
            layers.AveragePooling1D(4),
            layers.Flatten(),
            layers.Dense(4),
        ),
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_typical_networks_fit_the_default_engine(name):
    shape, build_body = NETWORKS[name]
    x = keras.Input(shape, name="x")
    assert_follows_keras(keras.Model(x, build_body()(x)), engine_count=1)
