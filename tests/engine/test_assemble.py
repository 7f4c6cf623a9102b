"""What the host rejects before it reaches the engine, and how it stores networks."""

import json

import numpy as np
import pytest

from pulsegate.core.errors import PulsegateError
from pulsegate.engine import open_engine, reference
from pulsegate.engine.assemble import assemble_network
from pulsegate.engine.layers import Conv, NetworkError, Rescale, Reverse
from pulsegate.models.classifiers.network_format import deserialize_network, serialize_network
from support.networks import NetworkBuilder, assert_tensors_equal, build_random_network, draw_random_inputs


def add_pool_chain(builder, length):
    tensor = builder.add_input(4, 4)
    for _ in range(length):
        tensor = builder.add_max_pool(tensor, 1)
    return tensor


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (
            lambda b: b.add_max_pool(b.add_input(16000, 4), 2),
            r"96,000 values .* limit is 65,536; the largest layers are input0 \(64,000\), pool1 \(32,000\)",
        ),
        (lambda b: b.add_conv(b.add_input(1, 16392), 1, 4), "2,049 rows of 8 × 16 weights, and the limit is 2,048"),
        (
            lambda b: b.add_conv(b.add_conv(b.add_input(1, 256), 1, 512), 1, 272),
            r"2,112 rows .*; the largest layers are conv2 \(1,088\), conv1 \(1,024\)",
        ),
        (lambda b: b.add_conv(b.add_input(1, 4), 1, 2049), "2,052 output channels, and the limit is 2,048"),
        (lambda b: add_pool_chain(b, 169), "171 entries in the layer list, and the limit is 170"),
        (lambda b: b.add_conv(b.add_input(8000, 1), 4000, 1), "clocks for a window"),
        (lambda b: b.add_conv(b.add_input(4, 1), 1, 1, pad_before=140000, stride=9999), "more padding"),
    ],
)
def test_a_network_that_does_not_fit_is_rejected_with_the_limit(build, limit):
    builder = NetworkBuilder(0)
    with pytest.raises(NetworkError, match=limit):
        assemble_network(builder.build_network(build(builder)))


@pytest.mark.parametrize(
    "build",
    [
        lambda b: b.add_max_pool(b.add_input(8192, 4), 1),
        lambda b: b.add_conv(b.add_input(1, 16384), 1, 4),
        lambda b: b.add_conv(b.add_input(1, 4), 1, 2048),
        lambda b: add_pool_chain(b, 168),
        lambda b: b.add_conv(b.add_input(4, 1), 3, 1, pad_before=130000, stride=65000),
        lambda b: b.add_layer(Reverse, source=b.add_input(2, 16384)),
        lambda b: b.add_last_step(b.add_recurrent(b.add_input(3000, 1), "gru", 32)),  # 96,000 values as a sequence
    ],
)
def test_a_network_at_a_limit_runs(build):
    builder = NetworkBuilder(0)
    network = builder.build_network(build(builder))
    inputs = draw_random_inputs(network, 0)
    with open_engine("csim") as engine:
        engine.load_network(network)
        assert_tensors_equal(engine.run(inputs), reference.run(network, inputs))


def test_weights_that_could_overflow_the_accumulator_are_rejected():
    rescale = Rescale(np.array([1]), np.array([0]), 20)
    with pytest.raises(NetworkError, match="could overflow"):
        Conv(name="wide", source="x", weights=np.full((1, 517, 1), 127), rescale=rescale)


@pytest.mark.slow
def test_a_network_survives_storage():
    for seed in range(40):
        network = build_random_network(seed)
        description, arrays = serialize_network(network)
        restored = deserialize_network(json.loads(json.dumps(description)), arrays)
        np.testing.assert_array_equal(assemble_network(restored).load, assemble_network(network).load)


@pytest.mark.slow
def test_a_damaged_description_is_rejected_or_runs_like_the_reference():
    rng = np.random.default_rng(0)
    invalid_values = [None, -1, 0, 1, 3, 2**40, 10**30, 0.5, "input0", "nothing", [], {}, {"array": "missing"}, True]
    rejected_count = 0
    with open_engine("csim") as engine:
        for seed in range(600):
            description, arrays = serialize_network(build_random_network(seed % 30))
            layer = description["layers"][rng.integers(len(description["layers"]))]
            layer[rng.choice(list(layer))] = invalid_values[rng.integers(len(invalid_values))]
            try:
                network = deserialize_network(description, arrays)
                engine.load_network(network)
            except NetworkError:
                rejected_count += 1
                continue
            inputs = draw_random_inputs(network, seed)
            assert_tensors_equal(engine.run(inputs), reference.run(network, inputs))
    assert 400 < rejected_count < 600


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "takes the inputs input0, not none"),
        ({"input0": np.zeros((1, 4, 4))}, "must be int16"),
        ({"input0": np.zeros((1, 4, 5), np.int16)}, r"must be int16 \(1, 4, 4\)"),
    ],
)
def test_wrong_inputs_are_named(inputs, message):
    builder = NetworkBuilder(0)
    with open_engine("csim") as engine:
        engine.load_network(builder.build_network(add_pool_chain(builder, 1)))
        with pytest.raises(PulsegateError, match=message):
            engine.run(inputs)


def test_an_unknown_backend_lists_the_real_ones():
    with pytest.raises(PulsegateError, match="csim, pynq, rtl, virtual"):
        open_engine("gpu")


def test_quantizing_rounds_saturates_and_rejects_what_is_not_a_number():
    builder = NetworkBuilder(0)
    network = builder.build_network(builder.add_input(8000, 2))
    floats = np.random.default_rng(0).normal(0, 100, (5, 8000, 2)).astype(np.float32)[:, ::-1]
    floats[4, :2] = [[np.inf, -1e9], [32767.6, -32768.6]]
    expected = np.rint(floats.clip(-32768, 32767)).astype(np.int16)
    assert_tensors_equal(network.quantize_inputs({"input0": floats}), {"input0": expected})
    floats[3, 7, 0] = np.nan
    with pytest.raises(NetworkError, match="input0 holds values that are not numbers"):
        network.quantize_inputs({"input0": floats})
