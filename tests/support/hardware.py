"""What the tests of the engine's Verilog share."""

import pytest

from pulsegate.core.paths import get_cache_directory
from pulsegate_sim.tools import MissingToolError, find_tool
from pulsegate_sim.virtual.ulx3s import build_pin_simulator, generate_design_verilog

PIN_FPGA = "25F"  # the designs differ only in the request FIFO, and this one fills soonest


def require_tools(*names):
    try:
        for name in names:
            find_tool(name)
    except MissingToolError as error:
        pytest.skip(str(error))


def get_pin_simulator():
    """The ULX3S design's simulator. It is built once, in the cache that conftest.py creates for each run."""
    require_tools("clang++", "verilator", "yowasp-ecppll")
    library = get_cache_directory() / "pins.so"
    return library if library.exists() else build_pin_simulator(generate_design_verilog(PIN_FPGA), library)
