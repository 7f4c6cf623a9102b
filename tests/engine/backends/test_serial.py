"""The serial backend in the commands, and its errors. test_serial_pins.py tests it against the hardware's Verilog."""

import json
import os
import sys

import numpy as np
import pytest

from pulsegate import doctor
from pulsegate.core.errors import PulsegateError
from pulsegate.engine import open_engine, reference
from pulsegate.engine.backends.serial import driver
from pulsegate.engine.backends.serial.framing import ESCAPE, FLAG, decode_frame, encode_frame
from pulsegate.engine.protocol import WORD, TransportError
from pulsegate.synthetic import synthetic_recording
from pulsegate_sim.csim import CSimulation
from pulsegate_sim.virtual.ulx3s import VirtualSerialPort
from support.cli import get_cli_error, parse_rows, run_cli
from support.e4 import write_e4
from support.networks import assert_tensors_equal, build_random_network, draw_random_inputs


class FrameSimulation:
    """The board a frame at a time, in front of the C simulation, which is fast enough for whole commands."""

    def __init__(self):
        self.kernel, self.received = CSimulation(), bytearray()

    def run_line(self, data, idle_clocks=0):
        self.received += data
        reply = b""
        while FLAG in data and FLAG in self.received:
            frame, _, self.received = self.received.partition(FLAG)
            try:
                reply += encode_frame(self.kernel.exchange_words(decode_frame(bytes(frame)), 1 << 14))
            except TransportError:
                self.kernel.reset_engine()
                reply += FLAG
        return reply


@pytest.fixture
def port(monkeypatch):
    with VirtualSerialPort(FrameSimulation()) as port:
        monkeypatch.setattr(driver, "monotonic", port.get_idle_time_s)
        monkeypatch.setattr(driver, "TIMEOUT_S", 0.2)
        yield port


def test_a_frame_has_the_documented_bytes():
    words = np.frombuffer(b"123456" + FLAG + ESCAPE, WORD)
    frame = encode_frame(words)
    assert frame.startswith(b"123456\x7d\x5e\x7d\x5d")
    assert frame.index(FLAG) == len(frame) - 1
    assert decode_frame(frame[:-1]) == words


@pytest.mark.slow
def test_random_faults_never_give_wrong_outputs(port):
    rng, network, outcomes = np.random.default_rng(0), build_random_network(3), []

    def corrupt_byte(byte):
        if rng.random() > 3e-4:
            return byte
        other = rng.choice([FLAG, ESCAPE, b"\x01"])
        return [b"", other, other + byte][rng.integers(3)]

    with open_engine(f"serial:{port.path}") as engine:
        engine.load_network(network)
        port.filter_request = port.filter_reply = corrupt_byte
        for seed in range(40):
            inputs = draw_random_inputs(network, seed)
            try:
                outputs = engine.run(inputs)
            except TransportError:
                outcomes.append("error")
            else:
                assert_tensors_equal(outputs, reference.run(network, inputs))
                outcomes.append("correct")
    assert "correct" in outcomes[outcomes.index("error") :]


@pytest.mark.slow
def test_predict_opens_the_port_once_for_all_recordings_whatever_the_jobs(port, tmp_path, monkeypatch):
    recordings, opened_ports, open_port = [tmp_path / "first.zip", tmp_path / "second.zip"], [], driver.SerialDriver
    monkeypatch.setattr(driver, "SerialDriver", lambda path: opened_ports.append(path) or open_port(path))
    for seed, path in enumerate(recordings):
        write_e4(synthetic_recording(60, seed)[0], path)
    rows = parse_rows(run_cli("predict", *recordings, "--backend", f"serial:{port.path}", "--jobs", 2))
    assert rows == parse_rows(run_cli("predict", *recordings))
    assert len({row["recording"] for row in rows}) == 2
    assert opened_ports == [port.path]
    open_engine(f"serial:{port.path}").close()  # the command has released it


@pytest.mark.slow
def test_bench_takes_the_kernels_time_from_its_cycles_at_60_mhz(port):
    result = run_cli("bench", "latency", "--backend", f"serial:{port.path}", "--windows", 2, "--engine-only", "--json")
    report = json.loads(result.stdout)
    assert report["clock_mhz"] == 60
    assert report["stages"]["kernel"]["median_us"] == pytest.approx(report["cycles"] / 60)


@pytest.mark.slow
def test_doctor_runs_the_self_test(port, monkeypatch):
    monkeypatch.setattr(doctor, "list_backends", list)
    verdicts = {finding.component: finding.verdict for finding in doctor.examine(f"serial:{port.path}")}
    assert verdicts[f"backend serial:{port.path}"] == verdicts["predict"] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("reply", [b"", b"login: ", b"~"], ids=["silent", "text", "flags"])
def test_a_port_without_an_engine_is_reported(reply, port, monkeypatch):
    monkeypatch.setattr(driver, "TIMEOUT_PER_WORD_S", 0)
    port.filter_reply = lambda byte: reply
    with pytest.raises(PulsegateError, match=f"{port.path}: no valid reply from an engine.*BOARD=ulx3s"):
        open_engine(f"serial:{port.path}")


def test_a_second_engine_on_the_port_is_rejected(port):
    with open_engine(f"serial:{port.path}"), pytest.raises(PulsegateError, match="another process or engine"):
        open_engine(f"serial:{port.path}")


def test_an_invalid_port_is_reported(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("content")
    for backend, message in {
        f"serial:{tmp_path}/absent": f"cannot open the serial port {tmp_path}/absent: {os.strerror(2)}",
        f"serial:{tmp_path}/file": f"cannot open the serial port {tmp_path}/file",
        "serial:": "serial:PORT",
        "serial": "serial:PORT",
    }.items():
        assert message in get_cli_error("bench", "latency", "--backend", backend)
    assert (tmp_path / "file").read_text() == "content"
    monkeypatch.setitem(sys.modules, "serial", None)
    assert "pulsegate[serial]" in get_cli_error("bench", "latency", "--backend", f"serial:{tmp_path}/absent")
