"""The C simulation against the NumPy reference, bit for bit."""

import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

import pulsegate
from pulsegate.engine import formats, open_engine, reference
from pulsegate.engine.layers import Conv, Pool, Rescale
from pulsegate.engine.protocol import Sizes
from pulsegate.prediction import get_front_end, iterate_batches
from pulsegate.signals.windows import get_window_ends
from support.networks import (
    NetworkBuilder,
    assert_tensors_equal,
    build_lstm_gru_network,
    build_random_network,
    draw_random_inputs,
)


@pytest.fixture
def engine():
    with open_engine("csim") as engine:
        yield engine


def assert_matches_reference(engine, network, inputs):
    engine.load_network(network)
    expected = reference.run(network, inputs)
    assert_tensors_equal(engine.run(inputs), expected)
    return expected


@pytest.mark.slow
def test_random_networks(engine):
    values = []
    for seed in range(500):
        network = build_random_network(seed)
        values += [
            each.ravel()
            for each in assert_matches_reference(engine, network, draw_random_inputs(network, seed)).values()
        ]
    # Results that were nearly all zero or saturated would prove nothing, and so would none at the limits.
    values = np.concatenate(values)
    assert 0.02 < np.isin(values, (formats.INT16_MIN, formats.INT16_MAX)).mean() < 0.4
    assert (values == 0).mean() < 0.3


@pytest.mark.slow
def test_held_inputs_give_the_same_outputs_as_sending_them_each_time(engine):
    checked_count = 0
    for seed in range(300):
        network = build_random_network(seed)
        held = {name for name, layer in network.inputs.items() if layer.held}
        if not held:
            continue
        inputs = draw_random_inputs(network, seed, count=3)
        streamed = {name: values for name, values in inputs.items() if name not in held}
        same_rest = {**streamed, **{name: inputs[name][[0, 0, 0]] for name in held}}
        engine.load_network(network)
        engine.hold_inputs({name: inputs[name][:1] for name in held})
        assert_tensors_equal(engine.run(streamed), reference.run(network, same_rest))
        assert_tensors_equal(engine.run(inputs), reference.run(network, inputs))  # overwrites what was held
        assert_tensors_equal(engine.run(streamed), reference.run(network, same_rest))
        checked_count += 1
    assert checked_count > 30


@pytest.mark.slow
def test_every_wesad_window(engine, data_directory):
    model = pulsegate.load_model("siamese")
    network, windows = model.network, 0
    for export in sorted((data_directory / "wesad").glob("S*/*.zip")):
        recording = pulsegate.read(export)
        for batch in iterate_batches(get_front_end(model), recording, get_window_ends(recording.duration_s)):
            inputs = network.quantize_inputs(batch.inputs)
            inputs |= {f"rest_{name}": values[::-1] for name, values in inputs.items()}
            assert_matches_reference(engine, network, inputs)
            windows += len(inputs["bvp"])
    assert windows > 6000


def test_a_32_unit_lstm_into_a_32_unit_gru_over_120_steps(engine):
    network = build_lstm_gru_network(steps=120)
    (sequence,) = assert_matches_reference(engine, network, draw_random_inputs(network, 0)).values()
    assert sequence.shape == (2, 120, 32)
    assert len(np.unique(sequence)) > 1000


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_the_widest_recurrent_layer(engine, cell):
    builder = NetworkBuilder(1)
    network = builder.build_network(builder.add_recurrent(builder.add_input(5, 8), cell, 248))
    assert_matches_reference(engine, network, draw_random_inputs(network, 1))


def test_an_lstm_cell_saturates_instead_of_wrapping(engine):
    builder = NetworkBuilder(2)
    network = builder.build_network(builder.add_recurrent(builder.add_input(1200, 1), "lstm", 2))
    network.layers[1].rescale.bias[:] = formats.BIAS_MAX  # every gate open: the cell grows by one a step
    network.layers[1].rescale.bias[2, 1] *= -1
    (sequence,) = assert_matches_reference(engine, network, draw_random_inputs(network, 2)).values()
    assert (sequence[:, 10:] * [1, -1] > 32000).all()


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_every_input_of_each_activation(engine, activation):
    builder = NetworkBuilder(0)
    layer = builder.add_layer(
        Pool, source=builder.add_input(256, 16), mode="max", size=1, stride=1, activation=activation
    )
    assert_matches_reference(
        engine, builder.build_network(layer), {"input0": np.arange(-32768, 32768).astype(np.int16).reshape(16, 256, 16)}
    )


def test_the_largest_sums_that_the_host_allows(engine):
    builder = NetworkBuilder(0)
    weights = np.full((1, 516, 2), 127) * [1, -1]
    rescale = Rescale(np.array([1000, 1000]), np.array([0, 0]), formats.SHIFT_MAX)
    network = builder.build_network(
        builder.add_layer(Conv, source=builder.add_input(1, 516), weights=weights, rescale=rescale)
    )
    (sums,) = assert_matches_reference(engine, network, {"input0": np.full((1, 1, 516), -32768, np.int16)}).values()
    assert sums.tolist() == [[[-31998, 31998]]]


def test_host_and_kernel_sizes_are_equal(engine):
    assert engine.sizes == Sizes()


def test_inputs_in_any_memory_order_and_results_that_survive_the_next_run(engine):
    network = build_random_network(3)
    inputs = {name: np.asfortranarray(values) for name, values in draw_random_inputs(network, 3).items()}
    engine.load_network(network)
    first = engine.run(inputs)
    engine.run(draw_random_inputs(network, 4))
    assert_tensors_equal(first, reference.run(network, inputs))


def test_no_windows(engine):
    network = build_random_network(3)
    assert_matches_reference(
        engine, network, {name: values[:0] for name, values in draw_random_inputs(network, 3).items()}
    )


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user on x86")
@pytest.mark.slow
def test_a_processor_without_avx_gives_the_same_output(engine, tmp_path):
    network = build_random_network(7)
    inputs = draw_random_inputs(network, 7)
    requests, exchange = [], engine.transport.exchange_words
    engine.transport.exchange_words = lambda request, words: (
        requests.append((request, exchange(request, words))) or requests[-1][1]
    )
    assert_matches_reference(engine, network, inputs)
    for number, (request, _) in enumerate(requests):
        request.tofile(tmp_path / str(number))
    script = """
import sys
from pulsegate_sim._csim import ffi, lib
kernel, reply = lib.pulsegate_open(), ffi.new("uint64_t[]", 9999)
for name in "01":
    words = ffi.from_buffer("uint64_t[]", open(name, "rb").read())
    transfer = ffi.new("Transfer *", [words, len(words), 1, reply, len(reply), 99999])
    lib.pulsegate_transfer(kernel, transfer)
sys.stdout.buffer.write(ffi.buffer(reply, 8 * transfer.received))
"""
    command = ["qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", script]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout == requests[1][1].tobytes()
