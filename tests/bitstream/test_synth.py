"""`make synth` without its routing: the engine fits, and the netlist that was counted equals the C simulation."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.hardware import require_tools

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "bitstream" / "synth.py"


def test_the_simulated_netlist_fits_a_pynq_z2_within_the_limits(tmp_path):
    require_tools("clang++", "verilator", "yosys")
    subprocess.run([sys.executable, SCRIPT, "--directory", tmp_path, "--no-route"], check=True)
    report = json.loads((tmp_path / "synth.json").read_text())
    for build, max_luts, bram_range in (("default", 9000, range(192, 241)), ("small", 5500, range(32, 101))):
        assert 1000 < report[build]["lut"] <= max_luts
        assert 1000 < report[build]["ff"] <= 7500
        assert 128 <= report[build]["dsp"] <= 160
        assert report[build]["bram18"] in bram_range
    assert report["netlist_clocks_checked"] > 20_000
    assert report["fmax_mhz"] is None
