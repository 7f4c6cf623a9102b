"""`make bitstream BOARD=ulx3s`, without the place-and-route, which takes minutes."""

import json
import re
import runpy
import shutil

import pytest
from click.testing import CliRunner

from pulsegate.core.errors import PulsegateError
from pulsegate_sim.tools import run_tool
from support.hardware import require_tools
from support.vendor_tools import PROJECT


@pytest.fixture
def run_build(tmp_path):
    """Runs the script with tools that write only their output files, with the given result of the timing analysis."""

    def run_with_clocks(clocks):
        def write_outputs(name, *arguments, directory):
            utilization = dict.fromkeys(script["RESOURCES"], {"used": 1, "available": 2})  # noqa: RUF024
            (directory / "timing.json").write_text(json.dumps({"fmax": clocks, "utilization": utilization}))
            (directory / "design.bit").write_bytes(b"new")

        script = runpy.run_path(str(PROJECT / "bitstream" / "ulx3s.py"))["main"].callback.__globals__
        script.update(run_tool=write_outputs, generate_design_verilog=str)
        return CliRunner().invoke(script["main"], ["--directory", tmp_path], catch_exceptions=False)

    (tmp_path / "pulsegate.bit").write_bytes(b"previous")
    return run_with_clocks


def test_a_build_that_meets_timing_writes_the_bitstream_and_its_report(run_build, tmp_path):
    assert run_build({"clock": {"constraint": 60.0024, "achieved": 66.66}}).exit_code == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["fpga"], report["clock_mhz"], report["fmax_mhz"]) == ("85F", 60, 66.7)
    assert report["utilization"]["multiplier"] == {"used": 1, "available": 2}
    assert (tmp_path / "pulsegate.bit").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("clocks", "message"),
    [
        ({"clock": {"constraint": 60, "achieved": 59.99}}, "expected at least 60 MHz, reached 59.99 MHz"),
        ({"clock": {"constraint": 12, "achieved": 70}}, "expected one clock of 60 MHz"),
        ({}, "expected one clock of 60 MHz"),
    ],
)
def test_a_build_that_misses_timing_preserves_the_previous_bitstream(clocks, message, run_build, tmp_path):
    result = run_build(clocks)
    assert result.exit_code == 1
    assert message in result.stderr
    assert (tmp_path / "pulsegate.bit").read_bytes() == b"previous"
    assert not (tmp_path / "report.json").exists()


@pytest.mark.slow
def test_the_multiplier_made_of_carry_chains_equals_the_operator(tmp_path):
    """A proof for every weight and every 4-bit input. The map repeats one slice for wider inputs."""
    require_tools("yosys")
    shutil.copy(PROJECT / "bitstream" / "ecp5_multiplier.v", tmp_path)
    (tmp_path / "cells.v").write_text(
        runpy.run_path(str(PROJECT / "bitstream" / "check_ulx3s.py"))["read_cell_models"]()
    )
    (tmp_path / "operator.v").write_text(
        "module operator(input signed [7:0] a, input signed [3:0] b, output [11:0] y); assign y = a * b; endmodule"
    )
    commands = [
        *("read_verilog -sv -defer cells.v", "read_verilog operator.v", "wreduce", "copy operator mapped"),
        *("techmap -map ecp5_multiplier.v mapped", "select -assert-none mapped/t:$mul"),
        *("miter -equiv operator mapped miter", "hierarchy -top miter", "proc", "flatten -wb"),
        "sat -verify -prove trigger 0 miter",
    ]
    run_tool("yosys", "-q", "-p", "; ".join(commands), directory=tmp_path)


def test_the_unpacked_bitstream_must_have_the_routed_arcs(tmp_path):
    check_bitstream = runpy.run_path(str(PROJECT / "bitstream" / "check_ulx3s.py"))["check_bitstream"]
    check_bitstream.__globals__["run_tool"] = lambda *arguments, directory: None
    (tmp_path / "pulsegate.bit").touch()
    (tmp_path / "design.config").write_text(".tile R2C2:PLC2\narc: A0 H02E0501\narc: F0 F0_SLICE\n")
    (tmp_path / "unpacked.config").write_text(".tile R2C2:PLC2\narc: A0 H02E0501\n")
    assert check_bitstream(tmp_path / "pulsegate.bit", tmp_path) == 1
    (tmp_path / "unpacked.config").write_text(".tile R2C3:PLC2\narc: A0 H02E0501\n")
    with pytest.raises(PulsegateError, match=r"differs from design\.config in 2 routing arcs"):
        check_bitstream(tmp_path / "pulsegate.bit", tmp_path)


def test_every_port_of_the_top_level_has_a_pin_and_a_voltage():
    top = (PROJECT / "kernel" / "ulx3s" / "top.v").read_text()
    ports = set(re.findall(r"(?:input|output) wire (?:\[.*\] )?(\w+)", top))
    constraints = (PROJECT / "bitstream" / "ulx3s.lpf").read_text()
    sites = dict(re.findall(r'LOCATE COMP "(\S+)" SITE "(\w+)"', constraints))
    assert {name.partition("[")[0] for name in sites} == ports
    assert set(re.findall(r'IOBUF PORT "(\S+)" IO_TYPE=LVCMOS33', constraints)) == set(sites)
    assert [sites[name] for name in ("clock_25mhz", "uart_rx", "uart_tx")] == ["G2", "M1", "L4"]
