"""The ULX3S design as Verilog, its simulation at the pins, and a pseudo-terminal in front of that simulation."""

from __future__ import annotations

import os
import select
import threading
import tty
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from cffi import FFI

from pulsegate.engine.backends.serial import design
from pulsegate_sim.rtl import BUILD_FLAGS, build_simulator, generate_verilog
from pulsegate_sim.tools import KERNEL_DIRECTORY, run_tool

TOP = "ulx3s_top"
OSCILLATOR_MHZ = 25
# 32 lanes. The line limits the speed, and more lanes would only slow the clock and the build.
KERNEL_FLAGS = (*BUILD_FLAGS["small"], "-DPULSEGATE_TAPS=4", "-DPULSEGATE_GROUP=8")
IDLE_SLICE_CLOCKS = 2000
MAX_LATENCY_CLOCKS = 60_000  # the simulation pauses after this long with no byte in either direction
POLL_INTERVAL_S = 0.01

ByteFilter = Callable[[bytes], bytes]


def generate_design_verilog(fpga: str) -> str:
    """The whole design in one file. The only primitive that it instantiates is the PLL."""
    with TemporaryDirectory() as directory:
        # --highres takes the clock from a second output, so that the phase detector runs at the full 25 MHz.
        frequencies = "--clkin", str(OSCILLATOR_MHZ), "--clkout0", str(design.CLOCK_MHZ), "--highres"
        run_tool("yowasp-ecppll", *frequencies, "--file", "pll.v", directory=Path(directory))
        pll = Path(directory, "pll.v").read_text()
    macros = f"`define CLOCKS_PER_BIT {design.CLOCKS_PER_BIT}\n`define FIFO_WORDS {design.FIFO_WORDS[fpga]}\n"
    sources = [path.read_text() for path in sorted((KERNEL_DIRECTORY / "ulx3s").glob("*.v"))]
    return "\n".join([macros, pll, *sources, generate_verilog(KERNEL_FLAGS)])


def build_pin_simulator(verilog: str, library: Path, optimize: str = "-O1") -> Path:
    """Compile the design, or its netlist with models of its cells, into a library for `PinSimulation`."""
    directory = Path(__file__).parent
    pll_model = (directory / "ecp5_pll.v").read_text()
    return build_simulator(pll_model + verilog, library, optimize, TOP, directory / "ulx3s_pins.cpp")


class PinSimulation:
    """A board that has just been configured. The host's UART runs faster than the board's by `baud_error`."""

    def __init__(self, library: Path, baud_error: float = 0.0) -> None:
        self._ffi = ffi = FFI()
        ffi.cdef(
            "void* ulx3s_open(void); void ulx3s_close(void*);"
            "uint32_t ulx3s_run(void*, double, bool, const uint8_t*, uint32_t, uint32_t, uint8_t*);"
        )
        self._library = ffi.dlopen(str(library))
        self._handle = ffi.gc(self._library.ulx3s_open(), self._library.ulx3s_close)
        self._clocks_per_bit = design.CLOCKS_PER_BIT / (1 + baud_error)
        self.run_line(b"", IDLE_SLICE_CLOCKS)  # until the PLL has locked

    def run_line(self, data: bytes, idle_clocks: int = 0, is_reset_pressed: bool = False) -> bytes:
        """Send `data` bit by bit, then idle. Returns the bytes that the board sent meanwhile."""
        output = self._ffi.new("uint8_t[]", 2 * len(data) + idle_clocks // design.CLOCKS_PER_BIT + 1)
        count = self._library.ulx3s_run(
            self._handle, self._clocks_per_bit, is_reset_pressed, data, len(data), idle_clocks, output
        )
        return bytes(self._ffi.buffer(output, count))


class VirtualSerialPort:
    """A pseudo-terminal at `path`, whose other end is a simulation that runs in a thread.

    The two filters receive each byte and return what passes in its place. They run in that thread, and may call
    `press_reset` or `unplug_cable`. A simulation is far slower than a board, so a driver should measure its timeouts
    by `get_idle_time_s`.
    """

    def __init__(self, simulation: PinSimulation) -> None:
        self.filter_request: ByteFilter = bytes
        self.filter_reply: ByteFilter = bytes
        self._simulation = simulation
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.path = os.ttyname(self._slave)
        self._idle_time_s = 0.0
        self._is_connected = True
        self._thread = threading.Thread(target=self._serve_port)
        self._thread.start()

    def __enter__(self) -> VirtualSerialPort:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug_cable()
        self._thread.join()
        os.close(self._slave)

    def get_idle_time_s(self) -> float:
        """For how long the simulation has had nothing to do."""
        return self._idle_time_s

    def press_reset(self) -> None:
        self._simulation.run_line(b"", 10, is_reset_pressed=True)
        self._simulation.run_line(b"", 10)  # until the board has left reset

    def unplug_cable(self) -> None:
        self._is_connected = False

    def _serve_port(self) -> None:
        pending, idle_clocks = bytearray(), MAX_LATENCY_CLOCKS
        with open(self._master, "r+b", buffering=0) as master:  # noqa: PTH123 (a file descriptor)
            while self._is_connected:
                is_paused = not pending and idle_clocks >= MAX_LATENCY_CLOCKS
                if select.select([master], [], [], POLL_INTERVAL_S * is_paused)[0]:
                    pending += master.read(1 << 16)
                if pending:
                    reply, idle_clocks = self._simulation.run_line(self.filter_request(bytes(pending[:1]))), 0
                    del pending[:1]
                elif is_paused:
                    self._idle_time_s += POLL_INTERVAL_S
                    continue
                else:
                    reply = self._simulation.run_line(b"", IDLE_SLICE_CLOCKS)
                    idle_clocks = 0 if reply else idle_clocks + IDLE_SLICE_CLOCKS
                if reply := b"".join(self.filter_reply(bytes([byte])) for byte in reply):
                    master.write(reply)
