"""The board's driver and the real pynq library, on the virtual board, with injected faults."""

import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pynq
import pynqmetadata
import pytest
from pynq.pl_server import global_state

import pulsegate
from pulsegate.core.errors import PulsegateError
from pulsegate.diagnostics.selftest import create_test_inputs
from pulsegate.engine import open_engine, reference
from pulsegate.engine.backends import pynq as real_board
from pulsegate.engine.backends.pynq import design, driver
from pulsegate.engine.backends.pynq import registers as reg
from pulsegate.engine.backends.pynq.device import call_in_event_loop
from pulsegate.engine.backends.pynq.driver import PynqDriver
from pulsegate.engine.backends.pynq.overlay_files import write_overlay_files
from pulsegate.engine.protocol import WORD, Request, encode_header
from pulsegate.engine.runtime import Engine
from pulsegate.synthetic import synthetic_recording
from pulsegate_sim.csim import CSimulation
from pulsegate_sim.simulator import Transfer
from pulsegate_sim.virtual.device import VirtualDevice
from pulsegate_sim.virtual.handoff import write_overlay
from support.cli import parse_rows, run_cli
from support.e4 import write_e4
from support.networks import build_random_network, draw_random_inputs

pytestmark = pytest.mark.timeout(120)

NETWORK = build_random_network(3)
INFO = np.array([encode_header(Request.INFO)], WORD)


class VirtualBoard:
    """A virtual board that exposes its device and files."""

    def __init__(self, directory, family=design.ZYNQ_7000, **dma_parameters):
        self.bitfile = write_overlay(directory, family, design.DMA_PARAMETERS | dma_parameters)
        self.device = call_in_event_loop(lambda: VirtualDevice(family, CSimulation()))
        self.lock = directory / "lock"

    def open_driver(self):
        return PynqDriver(self.bitfile, self.device, self.lock)

    def open_engine(self, network=NETWORK):
        engine = Engine(self.open_driver(), "virtual")
        engine.load_network(network)
        return engine


@pytest.fixture
def virtual_board(tmp_path):
    return VirtualBoard(tmp_path)


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(driver, "TIMEOUT_S", 0.02)


def assert_matches_reference(engine, network=NETWORK, seed=0, count=2):
    inputs = draw_random_inputs(network, seed, count)
    np.testing.assert_equal(engine.run(inputs), reference.run(network, inputs))


def record_calls(monkeypatch, owner, name):
    """Wrap a method, and return a list that records the arguments of each call."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


@pytest.mark.slow
@pytest.mark.parametrize("model", ["default", "siamese"])
def test_rows_equal_those_of_the_c_simulation(model, data_directory):
    recording = pulsegate.read(data_directory / "wesad/S2/S2_E4_Data.zip").slice(0, 2400)
    rows = pulsegate.predict(recording, model, backend="virtual", rest=(1200, 1500))
    assert rows == pulsegate.predict(recording, model, backend="csim", rest=(1200, 1500))
    assert len({row["p_stress"] for row in rows}) > 50


def test_models_change_without_programming_or_allocating_again(virtual_board, monkeypatch):
    downloads, allocations = (
        record_calls(monkeypatch, virtual_board.device, "download"),
        record_calls(monkeypatch, virtual_board.device.default_memory, "allocate"),
    )
    with virtual_board.open_engine() as engine:
        for seed in range(5):
            engine.load_network(network := build_random_network(seed))
            assert_matches_reference(engine, network)
    assert (len(downloads), len(allocations)) == (1, 2)


def test_many_windows_go_in_one_transfer(virtual_board, monkeypatch):
    with virtual_board.open_engine() as engine:
        exchanges = record_calls(monkeypatch, engine.transport, "exchange_words")
        assert_matches_reference(engine, count=200)
    assert len(exchanges) == 1


def test_a_reply_survives_the_next_one(virtual_board):
    board = virtual_board.open_driver()
    first = board.exchange_words(INFO, 3)
    expected = first.tolist()
    assert board.exchange_words(np.zeros(1, WORD), 3).tolist() != expected[:1]
    board.close()
    assert first.tolist() == expected
    with pytest.raises(PulsegateError, match="closed"):
        board.exchange_words(INFO, 3)


@pytest.mark.parametrize("family", [design.ZYNQ_7000, design.ZYNQ_ULTRASCALE], ids=["7000", "ultrascale"])
def test_the_clock_is_100_mhz_whatever_dividers_the_hwh_has(family, tmp_path):
    with VirtualBoard(tmp_path, family).open_engine() as engine:
        assert pynq.Clocks.fclk0_mhz == pytest.approx(100, abs=0.01)
        assert_matches_reference(engine)


def test_pynqs_own_dma_driver_gets_the_same_reply_from_the_virtual_dma(virtual_board, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # for loaded.xclbin
    dma = pynq.Overlay(str(virtual_board.bitfile), device=virtual_board.device).dma
    request, reply = (pynq.allocate((words,), WORD, target=virtual_board.device) for words in (1, 8))
    request[:] = INFO
    dma.sendchannel.transfer(request)  # before the receiver, so the reply has to wait in the engine
    dma.recvchannel.transfer(reply)
    dma.sendchannel.wait()
    dma.recvchannel.wait()
    assert dma.recvchannel.transferred == 24
    assert reply[:2].tolist() == CSimulation().exchange_words(INFO, 3)[:2].tolist()


# Each fault replaces a method of the virtual board, and receives the original method.


def drop_request_tlast(transfer, request, capacity):
    return transfer(request, capacity, ends=False, timeout_clocks=10_000)


def drop_reply_tlast(transfer, request, capacity):
    return dataclasses.replace(transfer(request, capacity), reply_ended=False)


def stall_send(transfer, request, capacity):
    return transfer(request[: len(request) // 2], capacity, ends=False, timeout_clocks=10_000)


def stall_receive(transfer, request, capacity):
    return transfer(request, 0, timeout_clocks=10_000)


def extend_reply(transfer, request, capacity):
    return Transfer(len(request), np.zeros(capacity, WORD), False, 0, np.empty(0))


def truncate_reply(transfer, request, capacity):
    complete = transfer(request, capacity)
    return dataclasses.replace(complete, reply=complete.reply[1:])


def do_nothing(*_):
    return None


FAULTS = {
    "request without TLAST": ("kernel", "transfer_words", drop_request_tlast, r"did not finish.*idle.*S2MM .*\(busy\)"),
    "reply without TLAST": ("kernel", "transfer_words", drop_reply_tlast, r"did not finish.*idle.*S2MM .*\(busy\)"),
    "send stalls": ("kernel", "transfer_words", stall_send, r"did not finish.*MM2S status 0x00000000 \(busy\)"),
    "receive stalls": ("kernel", "transfer_words", stall_receive, r"did not finish.*S2MM status 0x00000000 \(busy\)"),
    "reply too long": ("kernel", "transfer_words", extend_reply, r"stopped.*S2MM status 0x00000011 \(halted, internal"),
    "reply cut short": ("kernel", "transfer_words", truncate_reply, "expected a status word|reply has"),
    "bad address": ("default_memory", "find_region", do_nothing, r"stopped.*0x00000041 \(halted, decode error\)"),
    "stale request": ("default_memory", "flush", do_nothing, "expected a status word|did not finish|stopped"),
    "stale reply": ("default_memory", "invalidate", do_nothing, "expected a status word"),
}


def inject_fault(monkeypatch, virtual_board, fault, times):
    part, name, replacement, _ = FAULTS[fault]
    owner = getattr(virtual_board.device, part)
    real, calls = getattr(owner, name), []

    def call_with_fault(*arguments):
        calls.append(fault)
        return replacement(real, *arguments) if len(calls) <= times else real(*arguments)

    monkeypatch.setattr(owner, name, call_with_fault)
    return calls


@pytest.mark.parametrize("fault", FAULTS)
def test_a_transient_fault_is_retried(fault, virtual_board, monkeypatch, short_timeout):
    with virtual_board.open_engine() as engine:
        assert_matches_reference(engine, seed=1)  # so that a stale buffer holds a well-formed message for other inputs
        exchanges = record_calls(monkeypatch, engine.transport, "exchange_words")
        inject_fault(monkeypatch, virtual_board, fault, times=1)
        assert_matches_reference(engine, seed=2)
    assert [int(request[0]) >> 8 & 0xFF for request, _ in exchanges] == [Request.RUN, Request.LOAD, Request.RUN]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_persistent_fault_is_reported_and_the_engine_recovers_after_it(
    fault, virtual_board, monkeypatch, short_timeout
):
    with virtual_board.open_engine() as engine:
        assert_matches_reference(engine, seed=1)
        with monkeypatch.context() as patch:
            inject_fault(patch, virtual_board, fault, times=np.inf)
            with pytest.raises(PulsegateError, match=FAULTS[fault][3]):
                engine.run(draw_random_inputs(NETWORK, 2))
        assert_matches_reference(engine, seed=3)


@pytest.mark.parametrize(("method", "direction"), [("flush", "request"), ("invalidate", "reply")])
def test_one_stale_cache_line_fails_the_checksum(method, direction, virtual_board, monkeypatch):
    memory, stale_count = virtual_board.device.default_memory, 0
    synchronize = getattr(memory, method)

    def skip_second_line(allocation, offset, virtual_address, size):
        nonlocal stale_count
        is_run = allocation.cached[1] == Request.RUN or method == "invalidate"
        synchronize(allocation, 0, virtual_address, 32 if is_run else 64)
        synchronize(allocation, 64, virtual_address, size - 64)
        stale_count += is_run

    with virtual_board.open_engine() as engine:
        assert_matches_reference(engine, seed=1, count=20)
        with monkeypatch.context() as patch:
            patch.setattr(memory, method, skip_second_line)
            with pytest.raises(PulsegateError, match=f"the {direction} was corrupted"):
                engine.run(draw_random_inputs(NETWORK, 2, 20))
        assert stale_count >= 2
        assert_matches_reference(engine, seed=2, count=20)


def test_a_stored_rest_survives_a_reset(virtual_board, monkeypatch, short_timeout):
    network = pulsegate.load_model("siamese").network
    inputs = {name: values[1:2] for name, values in create_test_inputs(network).items()}
    held = {name: values for name, values in inputs.items() if network.inputs[name].held}
    fresh = {name: values for name, values in inputs.items() if name not in held}
    with virtual_board.open_engine(network) as engine:
        engine.hold_inputs(held)
        engine.run(fresh)
        monkeypatch.setattr(virtual_board.device.dma, "kernel", CSimulation())  # an engine after a reset
        np.testing.assert_equal(engine.run(fresh), reference.run(network, inputs))


@pytest.mark.parametrize("is_fixed_by_programming", [True, False])
def test_a_reset_that_never_ends_leads_to_programming_the_fpga_again(
    is_fixed_by_programming, virtual_board, monkeypatch
):
    with virtual_board.open_engine() as engine:
        dma, downloads = virtual_board.device.dma, record_calls(monkeypatch, virtual_board.device, "download")
        control = dma._write_control

        def stay_in_reset(channel, value):
            control(channel, value)
            if not (is_fixed_by_programming and downloads):
                dma.send.registers[reg.CONTROL] = reg.RESET

        monkeypatch.setattr(dma, "_write_control", stay_in_reset)
        dma.receive.mark_halted(reg.SLAVE_ERROR)
        if is_fixed_by_programming:
            assert_matches_reference(engine)
        else:
            with pytest.raises(PulsegateError, match=r"did not leave reset within 0\.1 s: MM2S status"):
                assert_matches_reference(engine)
            monkeypatch.undo()
        assert len(downloads) == 1


def test_ctrl_c_in_mid_transfer_does_not_corrupt_the_next_run(virtual_board, monkeypatch):
    def raise_interrupt(transfer, request, capacity):
        stall_send(transfer, request, capacity)
        raise KeyboardInterrupt

    monkeypatch.setitem(FAULTS, "interrupt", ("kernel", "transfer_words", raise_interrupt, ""))
    with virtual_board.open_engine() as engine:
        inject_fault(monkeypatch, virtual_board, "interrupt", times=1)
        with pytest.raises(KeyboardInterrupt):
            assert_matches_reference(engine, seed=1)
        assert_matches_reference(engine, seed=2)


def test_the_length_limit_comes_from_the_overlay(tmp_path):
    with VirtualBoard(tmp_path, c_sg_length_width=14).open_engine() as engine:
        board = engine.transport
        assert board.max_words == 16_383 // 8
        assert_matches_reference(engine, count=500)  # split over several transfers
        assert len(board.exchange_words(np.zeros(board.max_words, WORD), 1)) == 1
        with pytest.raises(PulsegateError, match="request length: expected 1 to 2047 words for this DMA, got 2048"):
            board.exchange_words(np.zeros(board.max_words + 1, WORD), 1)
        with pytest.raises(PulsegateError, match=r"reply length: .* got 2048"):
            board.exchange_words(INFO, board.max_words + 1)
        assert_matches_reference(engine)


def patch_identity(monkeypatch, virtual_board, change):
    """Alter the sizes that the engine reports, as eight 16-bit numbers."""
    real = virtual_board.device.kernel.transfer_words

    def alter_transfer(request, capacity):
        transfer = real(request, capacity)
        if len(request) == 1:
            change(transfer.reply.view("<u2"))
        return transfer

    monkeypatch.setattr(virtual_board.device.kernel, "transfer_words", alter_transfer)


def test_a_wrong_engine_version_is_rejected_and_frees_the_board(virtual_board, monkeypatch):
    patch_identity(monkeypatch, virtual_board, lambda sizes: sizes.put(0, 99))
    with pytest.raises(PulsegateError, match="engine is version 99"):
        virtual_board.open_engine()
    virtual_board.open_driver().close()


def test_a_model_too_big_for_this_engine_is_rejected(virtual_board, monkeypatch):
    patch_identity(monkeypatch, virtual_board, lambda sizes: sizes.put(4, 1024))
    with pytest.raises(PulsegateError, match="too big for the engine"):
        virtual_board.open_engine(pulsegate.load_model("siamese").network)


def mix_two_builds(bitfile):
    handoff = bitfile.with_suffix(".hwh").read_bytes()
    write_overlay(bitfile.parent, design.ZYNQ_7000, design.DMA_PARAMETERS | {"c_sg_length_width": 20})
    bitfile.with_suffix(".hwh").write_bytes(handoff)


def write_other_design(bitfile):
    write_overlay_files(bitfile, b"", (Path(pynqmetadata.__file__).parent / "tests/hwhs/resizer.hwh").read_bytes())


def override_dma_parameters(**parameters):
    return lambda bitfile: write_overlay(bitfile.parent, design.ZYNQ_7000, design.DMA_PARAMETERS | parameters)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda bitfile: bitfile.with_suffix(".hwh").unlink(), r"pulsegate\.hwh: No such file"),
        (lambda bitfile: bitfile.unlink(), r"pulsegate\.bit: No such file"),
        (lambda bitfile: bitfile.write_bytes(bitfile.read_bytes()[:-1]), "does not belong to pulsegate.bit"),
        (mix_two_builds, "does not belong to pulsegate.bit"),
        (lambda bitfile: write_overlay_files(bitfile, b"", b"<EDKSYSTEM"), "pynq cannot read the overlay"),
        (lambda bitfile: write_overlay(bitfile.parent, design.ZYNQ_ULTRASCALE), "built for another board"),
        (write_other_design, "not a pulsegate overlay"),
        (override_dma_parameters(c_m_axis_mm2s_tdata_width=32), "c_m_axis_mm2s_tdata_width = 32; expected 64"),
        (override_dma_parameters(c_include_sg=1), "c_include_sg = 1"),
    ],
)
def test_a_bad_overlay_is_rejected_before_the_fpga_is_programmed(corrupt, message, virtual_board):
    corrupt(virtual_board.bitfile)
    with pytest.raises(PulsegateError, match=message):
        virtual_board.open_driver()
    assert virtual_board.device.dma is None


def test_the_previous_overlays_axi_masters_are_shut_down(virtual_board, monkeypatch, tmp_path):
    monkeypatch.setattr(global_state, "STATE_DIR", str(tmp_path))
    virtual_board.device.active_shutdown_managers = {0x8001_0000}
    with pytest.raises(PulsegateError, match="could hang"):  # as it would without the state
        virtual_board.open_driver()
    state = global_state.GlobalState(bitfile_name="base.bit", active_name="zcu104", timestamp="")
    state.add("shutdown_hp0", 0x8001_0000)
    global_state.save_global_state(state)
    virtual_board.open_driver().close()
    assert not virtual_board.device.active_shutdown_managers


def test_programming_writes_nothing_to_the_current_directory(virtual_board, monkeypatch, tmp_path):
    (directory := tmp_path / "current").mkdir()
    monkeypatch.chdir(directory)
    loads = record_calls(monkeypatch, virtual_board.device.handle, "load_xclbin")
    virtual_board.open_driver().close()
    assert (len(loads), list(directory.iterdir())) == (1, [])
    pynq.Overlay(str(virtual_board.bitfile), device=virtual_board.device)  # pynq by itself does
    assert [path.name for path in directory.iterdir()] == ["loaded.xclbin"]


@pytest.mark.slow
def test_two_processes_cannot_drive_the_engine_and_a_killed_one_releases_the_lock(virtual_board):
    script = (
        "import sys, pathlib, pulsegate.engine.backends.pynq.lock as lock\n"
        "held = lock.acquire_lock(pathlib.Path(sys.argv[1])); input('!')"
    )
    with subprocess.Popen([sys.executable, "-c", script, virtual_board.lock], stdin=-1, stdout=-1) as other:
        assert other.stdout.read(1) == b"!"
        with pytest.raises(PulsegateError, match=f"in use by process {other.pid}"):
            virtual_board.open_driver()
        assert virtual_board.device.dma is None
        other.kill()
    with virtual_board.open_engine() as engine:
        with pytest.raises(PulsegateError, match="in use"):
            virtual_board.open_driver()
        assert_matches_reference(engine)
    virtual_board.open_driver().close()


@pytest.fixture
def pynq_machine(virtual_board, monkeypatch, tmp_path):
    """What the `pynq` backend looks for, with the virtual device as pynq's active one."""
    monkeypatch.setattr(real_board, "FPGA_MANAGER", tmp_path)
    monkeypatch.setattr(real_board, "LOCK_FILE", virtual_board.lock)
    monkeypatch.setattr("os.geteuid", lambda: 0)
    monkeypatch.setattr(pynq.Device, "_active_device", virtual_board.device, raising=False)
    monkeypatch.setenv("XILINX_XRT", "/usr")
    monkeypatch.setenv("PULSEGATE_OVERLAY", str(virtual_board.bitfile))


def test_the_pynq_backend_drives_pynqs_active_device(pynq_machine, virtual_board):
    with open_engine("pynq") as engine:
        engine.load_network(NETWORK)
        assert_matches_reference(engine)
    assert virtual_board.device.dma is not None


@pytest.mark.slow
def test_latency_on_a_board_takes_the_kernels_time_from_its_cycles(pynq_machine):
    from pulsegate.bench.latency import measure_latency

    latency = measure_latency(pulsegate.load_model("siamese"), "pynq", windows=3)
    assert latency.times_us["kernel"] == pytest.approx(latency.against_rest.cycles / 100)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda patch: patch.setattr(real_board, "FPGA_MANAGER", Path("no such directory")), "has no FPGA"),
        (lambda patch: patch.setattr("os.geteuid", lambda: 1000), "needs root: run `sudo -i`.*systemd"),
        (lambda patch: patch.delenv("XILINX_XRT"), "XILINX_XRT is not set.*`sudo -i`.*systemd"),
        (lambda patch: patch.delenv("PULSEGATE_OVERLAY"), "share/pulsegate/pulsegate.bit.*make bitstream"),
    ],
)
def test_the_pynq_backend_reports_a_misconfigured_machine(corrupt, message, pynq_machine, monkeypatch):
    corrupt(monkeypatch)
    with pytest.raises(PulsegateError, match=message):
        open_engine("pynq")


@pytest.mark.parametrize("has_failed_before", [False, True])
def test_a_thread_without_an_event_loop_can_open_the_board(has_failed_before, pynq_machine, monkeypatch):
    device_class = SimpleNamespace(_probe_=lambda: [VirtualDevice(design.ZYNQ_7000, CSimulation())])
    monkeypatch.setattr(type(pynq.Device), "_subclasses", {0: device_class})
    monkeypatch.setattr(pynq.Device, "_devices", [], raising=False)  # so that the probe's result is removed afterwards
    del pynq.Device._active_device, pynq.Device._devices
    with ThreadPoolExecutor(1) as pool:
        if has_failed_before:
            assert "no current event loop" in str(pool.submit(lambda: pynq.Device.active_device).exception())
        with pool.submit(open_engine, "pynq").result() as engine:
            engine.load_network(NETWORK)
            assert_matches_reference(engine)


@pytest.mark.parametrize("backend", ["pynq", "virtual"])
def test_pynq_3_0_is_rejected(backend, pynq_machine, monkeypatch):
    monkeypatch.setattr(pynq, "__version__", "3.0.1")
    with pytest.raises(PulsegateError, match=r"pynq 3\.0\.1 is installed, expected 3\.1 or later"):
        open_engine(backend)


@pytest.mark.slow
def test_predict_programs_the_fpga_once_for_all_recordings(pynq_machine, virtual_board, tmp_path, monkeypatch):
    downloads, recordings = (
        record_calls(monkeypatch, virtual_board.device, "download"),
        [tmp_path / "first.zip", tmp_path / "second.zip"],
    )
    for seed, path in enumerate(recordings):
        write_e4(synthetic_recording(60, seed)[0], path)
    rows = parse_rows(run_cli("predict", *recordings, "--backend", "pynq", "--jobs", 2))
    assert (len({row["recording"] for row in rows}), len(downloads)) == (2, 1)
