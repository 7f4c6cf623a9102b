"""The Verilog beside the C simulation: every port in every clock, under random stalls, for good and bad requests."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate.engine import open_engine, reference
from pulsegate.engine.assemble import assemble_network
from pulsegate.engine.instruction import Instruction, Kind, Operand
from pulsegate.engine.layers import Reverse, View
from pulsegate.engine.protocol import (
    SMALL_SIZES,
    WORD,
    Request,
    Sizes,
    Status,
    build_load_request,
    compute_checksum,
    encode_header,
    read_status,
)
from pulsegate.engine.runtime import Engine
from pulsegate_sim import rtl
from pulsegate_sim.csim import CSimulation
from pulsegate_sim.lockstep import Lockstep, MismatchError
from pulsegate_sim.rtl import BUILD_FLAGS, RtlSimulation, build_simulator, generate_verilog
from pulsegate_sim.tools import KERNEL_DIRECTORY
from support.hardware import require_tools
from support.networks import (
    NetworkBuilder,
    assert_tensors_equal,
    build_lstm_gru_network,
    build_random_network,
    draw_random_inputs,
)

SEEDS = range(1000, 1350)

pytestmark = pytest.mark.slow


@pytest.fixture
def lockstep():
    require_tools("clang++", "verilator")
    return Lockstep(RtlSimulation())


def assert_matches_reference(engine, network, seed=0):
    inputs = draw_random_inputs(network, seed)
    engine.load_network(network)
    assert_tensors_equal(engine.run(inputs), reference.run(network, inputs))


def test_random_networks_that_cover_every_unit(lockstep):
    engine, kinds = Engine(lockstep, "both"), []
    for seed in SEEDS:
        network = build_random_network(seed)
        assert_matches_reference(engine, network, seed)
        for step in assemble_network(network).whole.entries:
            pool = "average pool" if step.instruction.sums_window else "max pool"
            kinds += ["alternating"] * (step.instruction.output_gap < 0)
            kinds += ["tap by tap"] * (step.kind == "conv" and step.instruction.element_weights)
            kinds += [pool if step.kind == "pool" else step.kind, step.instruction.activation]
    units = ["conv", "conv + pool", "dense", "max pool", "average pool", "add", "distance", "lstm", "gru"]
    units += ["leaky_relu", "reverse", "concat", "alternating", "tap by tap"]
    assert all(kinds.count(unit) >= 20 for unit in [*units, "relu", "sigmoid", "tanh"])


@pytest.mark.parametrize("name", ["siamese", "lstm-gru", "default"])
def test_shipped_models(lockstep, name):
    assert_matches_reference(Engine(lockstep, "both"), pulsegate.load_model(name).network)


def test_addresses_over_the_whole_memory(lockstep):
    builder = NetworkBuilder(0)
    reversed_input = builder.add_layer(Reverse, source=builder.add_input(2, 16000))
    steps = builder.add_layer(View, source=reversed_input, steps=2000, channels=16)
    conv = builder.add_conv(steps, 3, 16, dilation=1900, pad_before=3800, stride=100)
    assert_matches_reference(Engine(lockstep, "lockstep"), builder.build_network(conv))


def test_a_32_unit_lstm_into_a_32_unit_gru(lockstep):
    assert_matches_reference(Engine(lockstep, "both"), build_lstm_gru_network())


def test_the_siamese_pair_meets_its_budget():
    require_tools("clang++", "verilator")
    network = pulsegate.load_model("siamese").network
    with open_engine("rtl") as engine:
        engine.load_network(network)
        profile = engine.profile_window(draw_random_inputs(network, 0))
    assert profile.macs >= 600_000
    assert profile.cycles == sum(layer.cycles for layer in profile.layers) <= 6_600


@pytest.mark.parametrize(("group", "weight_rows"), [(16, 1024), (8, 2048)])
def test_a_small_build_with_fewer_lanes_gives_the_same_outputs(group, weight_rows, tmp_path):
    require_tools("clang++", "verilator")
    verilog = generate_verilog([*BUILD_FLAGS["small"], "-DPULSEGATE_TAPS=4", f"-DPULSEGATE_GROUP={group}"])
    engine = Engine(RtlSimulation(build_simulator(verilog, tmp_path / "narrow.so", optimize="-O0")), "narrow")
    assert engine.sizes == replace(SMALL_SIZES, taps=4, group=group, weight_rows=weight_rows)
    for seed in SEEDS[:30]:
        assert_matches_reference(engine, build_random_network(seed), seed)
    assert_matches_reference(engine, pulsegate.load_model("siamese").network)
    assert_matches_reference(engine, build_lstm_gru_network(steps=8))
    # In the default build, every 16-bit bound is an address.
    for operand in (Operand(address=16384, chunks=4), Operand(address=16380, size=5, chunks=4)):
        load_list(engine.transport, RECEIVE, replace(COPY, first=operand))
        assert send_request(engine.transport, make_words(encode_header(Request.RUN), 0))[0] == Status.BAD_LAYER


def test_a_mutation_is_detected(tmp_path):
    require_tools("clang++", "verilator")
    kernel = shutil.copytree(KERNEL_DIRECTORY, tmp_path / "kernel")
    source = (kernel / "gru.h").read_text()
    rounded = "round_shift(unit.multiply.change, UNIT_BITS)"
    assert rounded in source
    (kernel / "gru.h").write_text(source.replace(rounded, "(unit.multiply.change >> UNIT_BITS)"))
    library = build_simulator(generate_verilog(kernel=kernel), tmp_path / "faulty.so", optimize="-O0")
    engine = Engine(Lockstep(RtlSimulation(library)), "faulty")
    with pytest.raises(MismatchError, match="in clock"):
        for seed in SEEDS:
            assert_matches_reference(engine, build_random_network(seed), seed)


def make_words(*values):
    return np.array(values, WORD)


def build_small_network():
    builder = NetworkBuilder(5)
    return builder.build_network(
        builder.add_recurrent(builder.add_max_pool(builder.add_conv(builder.add_input(24, 3), 3, 18), 2), "lstm", 5)
    )


NETWORK = build_small_network()
IMAGE, INPUTS = assemble_network(NETWORK), draw_random_inputs(NETWORK, 5)
RUN = np.concatenate([make_words(encode_header(Request.RUN, 0, 1)), INPUTS["input0"].ravel().view(WORD)])
RECEIVE = Instruction(Kind.RECEIVE, positions=1)
COPY = Instruction(Kind.POOL, positions=1, channels=16, first=Operand(chunks=4))
CONV = replace(COPY, kind=Kind.CONV)


def send_request(transport, request):
    transfer = transport.transfer_words(request, 100_000)
    assert transfer.reply_ended
    assert transfer.sent == len(request)
    return read_status(int(transfer.reply[-1]), int(request[0]) & 0xFF)[0], transfer.reply[:-1]


def assert_recovers(transport, reload):
    if reload:
        assert send_request(transport, IMAGE.load)[0] == Status.OK
    status, reply = send_request(transport, RUN)
    (expected,) = reference.run(NETWORK, INPUTS).values()
    assert status == Status.OK
    assert reply[-1] == compute_checksum(reply[:-1]) << 32 | compute_checksum(RUN[1:])
    np.testing.assert_array_equal(reply[:-1].view("<i2").reshape(2, -1)[:, : expected[0].size], expected.reshape(2, -1))


@pytest.mark.parametrize(
    ("invalid_request", "status"),
    [
        (make_words(0), Status.UNKNOWN_REQUEST),
        (make_words(2**64 - 1, *RUN), Status.UNKNOWN_REQUEST),
        (make_words(encode_header(Request.INFO), 0), Status.TOO_LONG),
        (RUN[:1], Status.TOO_SHORT),
        (RUN[:19], Status.TOO_SHORT),  # exactly the first of two windows
        (RUN[:-1], Status.TOO_SHORT),
        (np.concatenate([RUN, make_words(0)]), Status.TOO_LONG),
        (np.concatenate([RUN, RUN]), Status.TOO_LONG),
        (
            make_words(encode_header(Request.RUN, 6), 0),
            Status.BAD_LAYER,
        ),  # a program that does not begin with its inputs
        (make_words(encode_header(Request.RUN, 512), 0), Status.BAD_LAYER),
    ],
)
def test_a_bad_request_leaves_the_model_loaded(lockstep, invalid_request, status):
    send_request(lockstep, IMAGE.load)
    assert send_request(lockstep, invalid_request)[0] == status
    assert_recovers(lockstep, reload=False)


@pytest.mark.parametrize(
    ("invalid_request", "status"),
    [
        (IMAGE.load[:1], Status.TOO_SHORT),
        (IMAGE.load[:-1], Status.TOO_SHORT),
        (np.concatenate([IMAGE.load, make_words(0)]), Status.TOO_LONG),
        (IMAGE.load ^ (np.arange(len(IMAGE.load)) == 99).astype(WORD) << np.uint64(40), Status.BAD_CHECKSUM),
        (make_words(encode_header(Request.LOAD, 1024), 0), Status.TOO_BIG),
        (make_words(encode_header(Request.LOAD, 0, 1024), 0), Status.TOO_BIG),
        (make_words(encode_header(Request.LOAD, 0, 0, 32768), 0), Status.TOO_BIG),
    ],
)
def test_nothing_runs_until_a_load_is_complete_and_checked(lockstep, invalid_request, status):
    assert send_request(lockstep, RUN)[0] == Status.NOT_LOADED
    send_request(lockstep, IMAGE.load)
    assert send_request(lockstep, invalid_request)[0] == status
    assert send_request(lockstep, RUN)[0] == Status.NOT_LOADED
    assert_recovers(lockstep, reload=True)


def load_list(transport, *instructions, ends=True):
    encoded = [each.encode_words(Sizes(), ends and each is instructions[-1]) for each in instructions]
    assert (
        send_request(transport, build_load_request(np.concatenate(encoded), make_words(0), make_words(0)))[0]
        == Status.OK
    )


@pytest.mark.parametrize(
    "layers",
    [
        [RECEIVE, replace(COPY, positions=2, output_gap=-20)],
        [RECEIVE, replace(COPY, output=65521)],
        [RECEIVE, replace(COPY, positions=65536)],
        [RECEIVE, replace(CONV, weight_row=2045)],
        [RECEIVE, replace(CONV, scale_row=509)],
        [RECEIVE, replace(COPY, kind=15)],
        [RECEIVE, replace(RECEIVE)],
        [replace(RECEIVE, output=65533)],
    ],
)
def test_a_layer_list_that_points_outside_memory(lockstep, layers):
    load_list(lockstep, *layers)
    assert send_request(lockstep, make_words(encode_header(Request.RUN), 0))[0] == Status.BAD_LAYER
    assert_recovers(lockstep, reload=True)


def test_a_layer_list_with_no_end(lockstep):
    load_list(lockstep, RECEIVE, COPY, ends=False)
    assert send_request(lockstep, make_words(encode_header(Request.RUN), 0))[0] == Status.BAD_LAYER
    assert_recovers(lockstep, reload=True)


def test_a_layer_that_never_finishes_times_out(lockstep):
    # Its sums come too close together, so the step that it waits for is never written.
    load_list(lockstep, RECEIVE, Instruction(Kind.LSTM, positions=9, channels=64, second=Operand()))
    assert send_request(lockstep, make_words(encode_header(Request.RUN), 0))[0] == Status.TIMEOUT
    assert_recovers(lockstep, reload=True)


@pytest.mark.parametrize("request_words", [IMAGE.load, RUN], ids=["load", "run"])
def test_a_reset_in_mid_request(lockstep, request_words):
    rng = np.random.default_rng(0)
    for _ in range(40):
        send_request(lockstep, IMAGE.load)
        cut = rng.integers(1, len(request_words))
        lockstep.transfer_words(
            request_words[:cut], rng.integers(0, 20), ends=False, timeout_clocks=rng.integers(2, 200)
        )
        lockstep.reset_engine()
        assert send_request(lockstep, request_words[cut:])[0] != Status.OK  # the sender knew nothing of the reset
        assert send_request(lockstep, RUN)[0] == Status.NOT_LOADED
        assert_recovers(lockstep, reload=True)


def test_damaged_layer_lists_always_get_a_reply():
    rng, kernel, statuses = np.random.default_rng(0), CSimulation(), set()
    length = len(IMAGE.whole.entries) * 6
    scales = (int(IMAGE.load[0]) >> 32 & 0xFFFF) + 1
    for _ in range(400):
        layer_list, scale_words, weights = np.split(IMAGE.load[1:-1].copy(), [length, length + scales])
        for _ in range(rng.integers(1, 4)):
            layer_list[rng.integers(length)] ^= np.uint64(1 << int(rng.integers(64)))
        assert send_request(kernel, build_load_request(layer_list, scale_words, weights))[0] == Status.OK
        transfer = kernel.transfer_words(RUN, 1 << 20)
        assert transfer.reply_ended
        statuses.add(read_status(int(transfer.reply[-1]), 0)[0])
        assert_recovers(kernel, reload=True)
    assert statuses >= {Status.OK, Status.BAD_LAYER, Status.TIMEOUT}


def test_the_engine_counts_from_the_first_word_in_to_the_last_word_out():
    kernel = CSimulation()
    send_request(kernel, IMAGE.load)
    transfer = kernel.transfer_words(RUN, 1000)
    assert read_status(int(transfer.reply[-1]), 0)[1] == transfer.clocks


def test_the_simulator_builds_where_paths_have_spaces(tmp_path, monkeypatch):
    require_tools("clang++", "verilator")
    kernel = shutil.copytree(KERNEL_DIRECTORY, tmp_path / "my packages" / "kernel")
    monkeypatch.setattr(rtl, "KERNEL_DIRECTORY", kernel)
    monkeypatch.setattr(
        rtl, "NATIVE_DIRECTORY", shutil.copytree(rtl.NATIVE_DIRECTORY, tmp_path / "my packages" / "native")
    )
    library = build_simulator(generate_verilog(kernel=kernel), tmp_path / "my cache" / "engine.so", optimize="-O0")
    assert_matches_reference(Engine(RtlSimulation(library), "rtl"), build_small_network())
