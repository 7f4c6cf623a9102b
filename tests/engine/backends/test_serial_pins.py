"""The serial backend, through a pseudo-terminal, against the whole ULX3S top level, bit by bit on the UART's wires."""

import itertools

import numpy as np
import pytest

import pulsegate
from pulsegate.core.errors import PulsegateError
from pulsegate.engine import open_engine, reference
from pulsegate.engine.assemble import assemble_network
from pulsegate.engine.backends.serial import design, driver
from pulsegate.engine.backends.serial.framing import ESCAPE, FLAG, decode_frame, encode_frame
from pulsegate.engine.layers import Pool
from pulsegate.engine.protocol import WORD, Request, Sizes, encode_header
from pulsegate.models.model import list_shipped_models
from pulsegate.synthetic import synthetic_recording
from pulsegate_sim.virtual.ulx3s import PinSimulation, VirtualSerialPort
from support.hardware import PIN_FPGA, get_pin_simulator
from support.networks import NetworkBuilder, assert_tensors_equal, draw_random_inputs

pytestmark = pytest.mark.slow

INFO_FRAME = encode_frame(np.array([encode_header(Request.INFO)], WORD))


def build_pooling_network(step_count, channel_count=4):
    """Its outputs are its inputs, so a test chooses the bytes in both directions. Loading it takes few words."""
    builder = NetworkBuilder(0)
    source = builder.add_input(step_count, channel_count)
    return builder.build_network(builder.add_layer(Pool, source=source, mode="max", size=1, stride=1))


NETWORK = build_pooling_network(2)


@pytest.fixture(scope="module")
def library():
    return get_pin_simulator()


@pytest.fixture
def port(request, library, monkeypatch):
    with VirtualSerialPort(PinSimulation(library, baud_error=getattr(request, "param", 0.02))) as port:
        monkeypatch.setattr(driver, "monotonic", port.get_idle_time_s)
        monkeypatch.setattr(driver, "TIMEOUT_S", 0.3)
        yield port


@pytest.fixture
def engine(port):
    with open_engine(f"serial:{port.path}") as engine:
        engine.load_network(NETWORK)
        yield engine


def assert_matches_reference(engine, seed, network=NETWORK, count=2):
    inputs = draw_random_inputs(network, seed, count)
    assert_tensors_equal(engine.run(inputs), reference.run(network, inputs))


def record_requests(engine):
    """The list that receives the code of each request from now on."""
    codes, exchange = [], engine.transport.exchange_words
    engine.transport.exchange_words = lambda request, words: (
        codes.append(int(request[0]) >> 8 & 0xFF) or exchange(request, words)
    )
    return codes


def inject_fault(port, direction, position, fault):
    """Apply a fault once: to the byte with index `position` from now, or to the next byte that equals `position`."""
    indices, calls = itertools.count(), []

    def filter_byte(byte):
        if position not in (next(indices), byte) or calls:
            return byte
        calls.append(byte)
        return FAULTS[fault](port, byte)

    setattr(port, f"filter_{direction}", filter_byte)
    return calls


FAULTS = {
    "damaged": lambda port, byte: bytes([byte[0] ^ 0x10]),
    "lost": lambda port, byte: b"",
    "extra": lambda port, byte: b"\x55" + byte,
    "extra flag": lambda port, byte: FLAG + byte,
    "reset": lambda port, byte: port.press_reset() or byte,
    "unplugged": lambda port, byte: port.unplug_cable() or b"",
}


def test_rows_equal_those_of_the_c_simulation(port):
    recording, _ = synthetic_recording(75)
    calls = inject_fault(port, "request", 5, "extra")  # while the driver synchronizes
    rows = pulsegate.predict(recording, backend=f"serial:{port.path}")
    assert rows == pulsegate.predict(recording, backend="csim")
    assert len({row["p_stress"] for row in rows}) == len(rows) > 2
    assert calls


def test_every_shipped_model_fits(engine):
    assert engine.sizes.lanes == 32
    loads = [assemble_network(pulsegate.load_model(name).network, engine.sizes).load for name in list_shipped_models()]
    assert min(map(len, loads)) > design.FIFO_WORDS[PIN_FPGA]  # so the test of the rows also fills the FIFO


def test_a_window_longer_than_the_request_fifo_runs_without_a_retry(engine):
    step_count = design.FIFO_WORDS[PIN_FPGA] + 8
    builder = NetworkBuilder(0)
    pool = builder.add_layer(Pool, source=builder.add_input(step_count, 4), mode="max", size=24, stride=24)
    network = builder.build_network(pool)
    requests = record_requests(engine)
    engine.load_network(network)
    assert_matches_reference(engine, 0, network, count=1)
    assert requests == [Request.LOAD, Request.RUN]


@pytest.mark.parametrize("port", [-0.02, 0.02], indirect=True)
def test_every_byte_value_passes_in_both_directions_without_a_retry(engine):
    network = build_pooling_network(34)
    inputs = {"input0": np.frombuffer(bytes(range(256)) + 4 * (FLAG + ESCAPE + ESCAPE + b"\x5e"), "<i2")}
    inputs["input0"] = inputs["input0"].reshape(1, 34, 4)
    requests = record_requests(engine)
    engine.load_network(network)
    (outputs,) = engine.run(inputs).values()
    np.testing.assert_array_equal(outputs, inputs["input0"])
    assert requests == [Request.LOAD, Request.RUN]


def test_a_reply_longer_than_its_fifo_stalls_the_engine(engine):
    requests = record_requests(engine)
    assert_matches_reference(engine, 0, count=270)
    assert requests == [Request.RUN]


@pytest.mark.parametrize("direction", ["request", "reply"])
@pytest.mark.parametrize(
    ("fault", "position"),
    [*itertools.product(["damaged", "lost", "extra"], [11, FLAG]), ("extra flag", 11), ("reset", 11)],
)
def test_a_transient_fault_is_retried(direction, fault, position, engine, port):
    requests = record_requests(engine)
    inject_fault(port, direction, position, fault)
    assert_matches_reference(engine, 1)
    assert requests == [Request.RUN, Request.LOAD, Request.RUN]


def test_a_reset_between_requests_reloads_the_model(engine, port):
    requests = record_requests(engine)
    inject_fault(port, "request", 0, "reset")
    assert_matches_reference(engine, 1)
    assert requests == [Request.RUN, Request.LOAD, Request.RUN]


def test_a_persistent_fault_is_reported_and_the_engine_recovers_after_it(engine, port):
    port.filter_request = lambda byte: b"" if byte == bytes([Request.RUN]) else byte
    with pytest.raises(PulsegateError, match=f"{port.path}: the board received a corrupted request"):
        assert_matches_reference(engine, 1)
    port.filter_request = bytes
    assert_matches_reference(engine, 2)


@pytest.mark.parametrize("direction", ["request", "reply"])
def test_an_unplugged_cable_is_reported(direction, engine, port):
    inject_fault(port, direction, 11, "unplugged")
    with pytest.raises(PulsegateError, match=f"{port.path}: the port failed; is the cable unplugged"):
        assert_matches_reference(engine, 1)


def test_the_board_rejects_every_single_bit_error(library):
    simulation = PinSimulation(library)
    for bit in range(8 * (len(INFO_FRAME) - 1)):
        frame = (int.from_bytes(INFO_FRAME, "little") ^ 1 << bit).to_bytes(len(INFO_FRAME), "little")
        assert set(simulation.run_line(frame, 500)) == set(FLAG)
    assert Sizes.from_words(decode_frame(simulation.run_line(INFO_FRAME, 8000)[:-1])[:2]).lanes == 32


@pytest.mark.parametrize("baud_error", [-0.1, 0.1])
def test_a_wrong_baud_rate_gives_no_reply(baud_error, library):
    assert len(PinSimulation(library, baud_error).run_line(INFO_FRAME, 8000)) <= 1
