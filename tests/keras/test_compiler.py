"""The compiler against Keras itself."""

import numpy as np
import pytest

import keras
from keras import layers
from pulsegate.engine import formats, reference
from pulsegate.engine.assemble import assemble_network
from pulsegate.engine.layers import Add, Conv, Distance, NetworkError, View
from pulsegate.models.classifiers.network_format import deserialize_network, serialize_network
from pulsegate_model.keras.quantization import compile_network
from support.keras_models import build_sequential, build_two_input_model, draw_examples

pytestmark = pytest.mark.slow


def run_reference(network, inputs):
    shaped = {name: values.reshape(-1, *network.shapes[name]) for name, values in inputs.items()}
    return network.dequantize_outputs(reference.run(network, network.quantize_inputs(shaped)))


def measure_error(model):
    """On examples that the compiler has not seen, after a trip through the model file's form."""
    network, _ = compile_network(model, draw_examples(model, 128, seed=1))
    inputs = draw_examples(model, 32, seed=2)
    (actual,) = run_reference(deserialize_network(*serialize_network(network)), inputs).values()
    expected = np.asarray(
        model(keras.tree.pack_sequence_as(model.input, list(inputs.values())))
        if len(inputs) > 1
        else model(*inputs.values())
    )
    return np.linalg.norm(actual.reshape(expected.shape) - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("padding", ["valid", "same", "causal"])
@pytest.mark.parametrize(("steps", "taps", "stride"), [(20, 4, 1), (21, 4, 3), (20, 5, 2), (21, 2, 4), (20, 7, 3)])
def test_padding_follows_keras(padding, steps, taps, stride):
    assert measure_error(build_sequential(layers.Conv1D(5, taps, stride, padding), shape=(steps, 3))) < 0.01


STACKS = {
    "folded batch norm": lambda: [layers.Conv1D(6, 3, use_bias=False), layers.BatchNormalization(), layers.ReLU()],
    "batch norm after relu": lambda: [layers.Dense(6, "relu"), layers.BatchNormalization(scale=False)],
    "normalisation": lambda: [layers.Normalization(mean=[1, 2, 3], variance=[1, 9, 400]), layers.Rescaling(3, -1)],
    "sigmoid and tanh": lambda: [layers.Dense(8, "tanh"), layers.Dropout(0.5), layers.Dense(4, "sigmoid")],
    "lone activations": lambda: [layers.Activation("tanh"), layers.ReLU(), layers.Activation("sigmoid")],
    "pools": lambda: [layers.MaxPooling1D(3, 2), layers.AveragePooling1D(3), layers.GlobalMaxPooling1D()],
    "same pool that needs no padding": lambda: [layers.MaxPooling1D(7, padding="same")],
    "padded max pools": lambda: [layers.MaxPooling1D(4, 1, "same"), layers.ReLU(), layers.MaxPooling1D(2, 2, "same")],
    "global average": lambda: [layers.GlobalAveragePooling1D(keepdims=True)],
    "views": lambda: [layers.Cropping1D((2, 3)), layers.Reshape((8, 6)), layers.Flatten(), layers.Dense(3)],
    "padding": lambda: [layers.ZeroPadding1D((1, 4)), layers.Conv1D(2, 3)],
    "time distributed": lambda: [layers.TimeDistributed(layers.Dense(4, "relu"))],
    "lstm": lambda: [layers.LSTM(7, return_sequences=True)],
    "gru": lambda: [layers.GRU(7, return_sequences=True)],
    "last steps": lambda: [layers.GRU(6, use_bias=False, return_sequences=True), layers.LSTM(5, use_bias=False)],
    "coarse input to a gru": lambda: [layers.Dense(8, "relu"), layers.Rescaling(3), layers.GRU(9)],
    "dilated": lambda: [layers.Dense(20), layers.Conv1D(4, 4, 1, "same", dilation_rate=3)],
    "depthwise": lambda: [layers.DepthwiseConv1D(4, 2, "same", depth_multiplier=7), layers.BatchNormalization()],
    "separable": lambda: [layers.SeparableConv1D(5, 3, depth_multiplier=2, dilation_rate=2, activation="leaky_relu")],
    "grouped": lambda: [layers.Conv1D(6, 3, groups=3, activation=layers.LeakyReLU(0.01))],
    "backwards": lambda: [layers.GRU(4, go_backwards=True, return_sequences=True)],
    "simple rnn": lambda: [layers.SimpleRNN(6, return_sequences=True)],
    "upsampling": lambda: [layers.UpSampling1D(3)],
    "caps": lambda: [layers.Rescaling(4), layers.Dense(8, "relu6"), layers.MaxPooling1D(), layers.ReLU(1.5)],
    "a cap that is never reached": lambda: [layers.Dense(4), layers.ReLU(1e6)],
    "a cap below the rescale's range": lambda: [layers.Dense(30), layers.Dense(30), layers.ReLU(1e-3)],
    "a long dense layer": lambda: [layers.Dense(300, "relu"), layers.Flatten(), layers.Dense(4, "tanh")],
    "nested": lambda: [keras.Sequential([layers.Conv1D(4, 2), keras.Sequential([layers.Dense(3, "tanh")])])],
}


@pytest.mark.parametrize("name", STACKS)
def test_layers_follow_keras(name):
    # At a tiny cap the result is a sign, which rounding flips for a few values.
    assert measure_error(build_sequential(*STACKS[name]())) < (0.1 if "cap below" in name else 0.02)


JOINS = {
    "add": lambda a, b: a + layers.Dense(4)(b),
    "subtract": lambda a, b: layers.ReLU()(layers.Subtract()([a, b])),
    "distance": lambda a, b: keras.ops.abs(a - layers.Rescaling(5)(b)),
    "lone abs": lambda a, b: abs(a) - b,
    "average of three": lambda a, b: layers.Average()([a, b, layers.Dense(4)(a)]),
    "join channels": lambda a, b: layers.Concatenate()([a, layers.Dense(19, "sigmoid")(b), a]),
    "slices": lambda a, b: layers.Concatenate(axis=1)([a[:, 2:-1], b[:, ::-3, :], a[..., 1::4, :]]),
    "last step": lambda a, b: a[:, -1, :] + b[:, 3],
    "join in time": lambda a, b: layers.Concatenate(axis=1)([a, b, a]),
    "join vectors": lambda a, b: layers.Concatenate()([layers.Flatten()(a), layers.Dense(7)(layers.Flatten()(b))]),
    "batch norm on a fork": lambda a, b: layers.Add()([x := layers.Dense(4)(a), layers.BatchNormalization()(x), b]),
}


@pytest.mark.parametrize("name", JOINS)
def test_joins_follow_keras(name):
    assert measure_error(build_two_input_model(JOINS[name])) < 0.01


def test_a_small_part_of_a_concatenation_keeps_its_size():
    model = build_two_input_model(lambda a, b: layers.Concatenate()([a, b]))
    inputs = draw_examples(model, 32, 0)
    inputs["b"] /= 100
    (joined,) = run_reference(compile_network(model, inputs)[0], inputs).values()
    assert np.std(joined[..., 4:]) / np.std(inputs["b"]) == pytest.approx(1, abs=0.002)


def test_a_leaky_relu_does_not_keep_a_pool_from_its_convolution():
    model = build_sequential(layers.Conv1D(4, 3), layers.LeakyReLU(), layers.MaxPooling1D(3))
    network, _ = compile_network(model, draw_examples(model, 16, 0))
    kinds = [entry.kind for entry in assemble_network(network).whole.entries]
    assert kinds == ["receive", "conv + pool", "leaky_relu", "send"]
    assert measure_error(model) < 0.01


def test_a_cap_is_not_reported_as_saturation():
    model = build_sequential(layers.Dense(4), layers.ReLU(0.5), layers.MaxPooling1D(3, 1))
    assert not any(compile_network(model, draw_examples(model, 16, 0))[1]["saturation"].values())


def test_padding_and_distance_cost_no_layer_of_their_own():
    model = build_two_input_model(
        lambda a, b: abs(layers.Add()([a, layers.ZeroPadding1D((1, 2))(b)]) - a), ((12, 4), (9, 4))
    )
    network, _ = compile_network(model, draw_examples(model, 16, 0))
    assert [type(layer) for layer in network.layers[2:]] == [Add, Distance]
    assert measure_error(model) < 0.001


def test_a_shared_convolution_pads_each_input_for_its_own_length():
    conv = layers.Conv1D(4, 5, 2, "same")
    model = build_two_input_model(lambda a, b: layers.Concatenate(axis=1)([conv(a), conv(b)]), ((12, 4), (1, 4)))
    assert measure_error(model) < 0.01


def test_a_shared_branch_keeps_one_set_of_weights():
    branch = keras.Sequential([layers.Conv1D(4, 3, name="conv"), layers.BatchNormalization(), layers.ReLU()])
    model = build_two_input_model(lambda a, b: {"gap": abs(branch(b) - (own := branch(a))), "own": own})
    calibration = draw_examples(model, 64, 0)
    network, _ = compile_network(model, {**calibration, "b": calibration["b"] * 2}, held=["b"])
    a, b, first, second, _ = network.layers
    assert (a.name, a.held, b.name, b.held) == ("a", False, "b", True)
    assert np.array_equal(first.weights, second.weights)
    outputs = run_reference(network, {"a": calibration["a"], "b": calibration["a"]})
    assert not outputs["gap"].any()
    np.testing.assert_allclose(outputs["own"], branch(calibration["a"]), atol=0.05)


@pytest.mark.parametrize("head", [lambda: [layers.Dense(4, "softmax")], lambda: [layers.Dense(4), layers.Softmax()]])
def test_a_final_softmax_is_left_to_the_host(head):
    model = build_sequential(layers.Flatten(), *head())
    inputs = draw_examples(model, 200, 0)
    network, report = compile_network(model, inputs)
    (logits,) = run_reference(network, inputs).values()
    probabilities = np.asarray(model(inputs["x"]))
    np.testing.assert_allclose(keras.ops.softmax(logits[:, 0]), probabilities, atol=0.02)
    (output,) = report["outputs"].values()
    assert output["agreement"] == np.mean(logits[:, 0].argmax(1) == probabilities.argmax(1)) >= 0.98


def test_a_long_sum_of_equal_weights_cannot_overflow():
    model = build_sequential(layers.Flatten(), layers.Dense(1, use_bias=False), shape=(1000, 2))
    model.set_weights([np.ones((2000, 1))])
    network, _ = compile_network(model, draw_examples(model, 8, 0))
    (dense,) = (layer for layer in network.layers if isinstance(layer, Conv))
    assert 2**30 < np.abs(dense.weights.astype(int)).sum() * 2**15 < 2**31
    (full_scale,) = reference.run(network, {"x": np.full((1, 1000, 2), formats.INT16_MIN)}).values()
    assert full_scale.item() == formats.INT16_MIN


def test_one_calibration_example_is_enough_to_compile():
    model = build_sequential(layers.Dense(3), shape=(40,))
    network, _ = compile_network(model, draw_examples(model, 1, 0)["x"])
    inputs = draw_examples(model, 20, 1)
    np.testing.assert_allclose(
        run_reference(network, inputs)[model.layers[0].name][:, 0], model(inputs["x"]), atol=0.05
    )


def test_rounding_beats_plain_rounding_on_a_smooth_signal():
    model = build_sequential(layers.Conv1D(8, 32), shape=(200, 1))
    smooth = np.random.default_rng(0).normal(size=(2, 64, 200, 1)).cumsum(axis=2).astype("f")
    network, _ = compile_network(model, {"x": smooth[0]})
    exact, (actual,) = np.asarray(model(smooth[1])), run_reference(network, {"x": smooth[1]}).values()
    kernel, bias = model.get_weights()
    step = np.abs(kernel).max(axis=0) / 127
    model.set_weights([np.rint(kernel / step) * step, bias])
    assert np.std(actual - exact) < np.std(model(smooth[1]) - exact) / 2


def test_saturation_is_counted_on_examples_beyond_the_fitted_ones():
    model = build_sequential(layers.Flatten(), layers.Dense(2), shape=(2, 1))
    inputs = draw_examples(model, 2000, 0)
    inputs["x"][np.random.default_rng(0).permutation(2000)[-4:], 0] = 1000
    network, report = compile_network(model, inputs)
    assert report["saturation"]["x"] == pytest.approx(4 / 4000)
    assert set(report["saturation"]) == {layer.name for layer in network.layers if not isinstance(layer, View)}


class Doubled(layers.Dense):
    def call(self, inputs):
        return 2 * super().call(inputs)


REJECTED = {
    r"odd \(LayerNormalization\)": lambda: [layers.LayerNormalization(name="odd")],
    r"\(Doubled\)": lambda: [Doubled(2)],
    r"\(Lambda\)": lambda: [layers.Lambda(lambda x: x)],
    "activation=gelu": lambda: [layers.Dense(2, "gelu")],
    "recurrent_activation=hard_sigmoid": lambda: [layers.LSTM(2, recurrent_activation="hard_sigmoid")],
    "reset_after=False": lambda: [layers.GRU(2, reset_after=False)],
    "data_format=channels_first": lambda: [layers.MaxPooling1D(2, data_format="channels_first")],
    "padding=same": lambda: [layers.AveragePooling1D(4, padding="same")],
    "max_value=6.0 with negative_slope=0.1": lambda: [layers.ReLU(6.0, 0.1)],
    "negative_slope=2": lambda: [layers.LeakyReLU(2)],
    "merge_mode=mul": lambda: [layers.Bidirectional(layers.LSTM(2), merge_mode="mul")],
    r"\(Bidirectional\): forward_.* activation=relu": lambda: [layers.Bidirectional(layers.GRU(2, "relu"))],
    r"\(Dense\): .*\(PReLU\).* use LeakyReLU": lambda: [layers.Dense(2, layers.PReLU())],
    "dtype=mixed_float16": lambda: [layers.Dense(2, dtype="mixed_float16")],
    "axis other than the channels": lambda: [layers.BatchNormalization(axis=1)],
    "softmax is the host's job": lambda: [layers.Dense(2, "softmax"), layers.Dense(2)],
    r"shape \(7, 3, 3\)": lambda: [layers.Reshape((7, 3, 3))],
    "model is too big for the engine": lambda: [layers.Dense(600), layers.Dense(600)],
    "16,800 weights for each output": lambda: [layers.Dense(800), layers.Flatten(), layers.Dense(2)],
    r"\(Conv2D\)": lambda: [layers.Reshape((7, 3, 3)), layers.Conv2D(2, 2)],
    "too large for its activation": lambda: [layers.Rescaling(1e5), layers.LSTM(2)],
}


@pytest.mark.parametrize("message", REJECTED)
def test_other_layers_and_options_are_rejected_by_name(message):
    model = build_sequential(*REJECTED[message]())
    with pytest.raises(NetworkError, match=message):
        compile_network(model, draw_examples(model, 4, 0))


def build_reversed_input_model():
    a, b = (keras.Input((10, 4), name=name) for name in "ab")
    return keras.Model([b, a], a - b)


REJECTED_JOINS = {
    r"\(Multiply\)": lambda a, b: a * b,
    r"the index .* slice a sequence in time": lambda a, b: (a + b)[:, :, 0],
    "both sides must vary": lambda a, b: a + b + 1,
    "broadcasting": lambda a, b: a + layers.Dense(1)(b),
    "initial_state": lambda a, b: layers.GRU(4)(a, initial_state=layers.GlobalMaxPooling1D()(b)),
    "training=True": lambda a, b: layers.Dropout(0.5)(a + b, training=True),
    "axis=0": lambda a, b: layers.Concatenate(axis=0)([a, b]),
    "a constant operand": lambda a, b: layers.Add()([a, b, keras.ops.ones((1, 10, 4))]),
    "a dict given to a nested model": lambda a, b: build_reversed_input_model()({"a": a, "b": b}),
}


@pytest.mark.parametrize("message", REJECTED_JOINS)
def test_other_joins_are_rejected_by_name(message):
    model = build_two_input_model(REJECTED_JOINS[message])
    with pytest.raises(NetworkError, match=message):
        compile_network(model, draw_examples(model, 4, 0))


def test_an_integer_input_takes_whole_numbers_and_rejects_fractions():
    x = keras.Input((4,), dtype="int32", name="x")
    model, counts = keras.Model(x, layers.Rescaling(0.5)(x)), np.arange(80).reshape(20, 4) % 5
    (halves,) = run_reference(compile_network(model, counts)[0], {"x": counts}).values()
    np.testing.assert_allclose(halves[:, 0], counts / 2, atol=0.01)
    with pytest.raises(NetworkError, match="fractions given to an integer input"):
        compile_network(model, counts + 0.5)


@pytest.mark.parametrize(
    ("calibration", "message"),
    [
        ({"y": np.ones((4, 21, 3))}, "the model's inputs are x"),
        ({"x": np.ones((4, 3, 21))}, r"must be \(examples, 21, 3\)"),
        ({"x": np.ones((0, 21, 3))}, r"must be \(examples, 21, 3\)"),
        ({"x": np.full((4, 21, 3), np.nan)}, "not finite"),
        ({"x": np.zeros((4, 21, 3))}, "all zeros"),
        ({"x": np.full((4, 21, 3), "a")}, "must hold numbers"),
    ],
)
def test_bad_calibration_is_rejected(calibration, message):
    with pytest.raises(NetworkError, match=message):
        compile_network(build_sequential(layers.Dense(2)), calibration)
