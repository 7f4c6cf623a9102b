"""`make bitstream`, with the Tcl run under tclsh against strict stubs for the vendor's tools."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pynqmetadata
import pytest

from pulsegate.engine.backends.pynq import design
from pulsegate.engine.backends.pynq.device import call_in_event_loop
from pulsegate.engine.backends.pynq.overlay_files import check_overlay_files
from pulsegate_sim.csim import CSimulation
from pulsegate_sim.virtual.device import VirtualDevice
from pulsegate_sim.virtual.handoff import write_overlay
from support.vendor_tools import PROJECT, SUPPORT, create_stub_environment, require_program, run_script

pytestmark = pytest.mark.slow

VERILOG = PROJECT / "kernel" / "axi_ports.v"  # the top module of `make rtl`, which is all that the stub reads
EXPECTED_FILES = ["power.rpt", "pulsegate.bit", "pulsegate.hwh", "timing.rpt", "utilization.rpt", "work"]


def run_build(directory, *arguments, **outcomes):
    return run_script(
        "build.py", "--directory", directory, *arguments, env=create_stub_environment(directory, **outcomes)
    )


def read_built_design(directory):
    return dict(line.split("\t") for line in (directory / "work" / "design.tsv").read_text().splitlines())


@pytest.mark.parametrize("board", design.BOARDS)
def test_each_board_builds_the_design_that_the_virtual_board_describes(board, tmp_path):
    result = run_build(tmp_path, "--board", board.upper(), "--verilog", VERILOG)
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in (tmp_path / board).iterdir()) == EXPECTED_FILES
    check_overlay_files(tmp_path / board / "pulsegate.bit")
    ElementTree.parse(tmp_path / board / "pulsegate.hwh")  # still XML with its digest comment

    built, target = read_built_design(tmp_path / board), design.BOARDS[board]
    device = call_in_event_loop(lambda: VirtualDevice(target.family, CSimulation()))
    cells = device.get_bitfile_metadata(write_overlay(tmp_path, target.family)).ip_dict
    assert built["part"] == target.part
    assert {name: built[f"vlnv {name}"] for name in cells} == {name: cell["type"] for name, cell in cells.items()}
    dma = cells["dma"]
    assert {name: built[f"parameter dma/{name}"] for name in dma["parameters"]} == dma["parameters"]
    segment, address, size = built["address zynq/Data"].split()
    assert (segment, int(address, 16), int(size, 16)) == ("dma/S_AXI_LITE/Reg", dma["phys_addr"], dma["addr_range"])

    assert int(built["parameter dma/c_sg_length_width"]) >= 20
    assert built["driver engine/s_axis"] == "dma/M_AXIS_MM2S"
    assert built["driver dma/S_AXIS_S2MM"] == "engine/m_axis"
    assert built["driver engine/aresetn"] == "dma/mm2s_prmry_reset_out_n"
    assert len({source for pin, source in built.items() if re.fullmatch(r"driver .*clk", pin, re.I)}) == 1


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ({"SETUP_SLACK": "-0.001"}, "setup timing is not met at 100 MHz: the slack is -0.001 ns"),
        ({"HOLD_SLACK": "-0.2"}, "hold timing is not met"),
        ({"CONSTRAINED": "0"}, "clock is not constrained"),
        ({"FINISHED": "0"}, "implementation did not finish: place_design ERROR"),
    ],
)
def test_a_failed_build_preserves_the_previous_overlay(outcome, message, tmp_path):
    previous = tmp_path / "pynq-z2" / "pulsegate.bit"
    previous.parent.mkdir()
    previous.write_bytes(b"previous")
    result = run_build(tmp_path, "--verilog", VERILOG, **outcome)
    assert result.returncode == 1
    assert message in result.stderr
    assert previous.read_bytes() == b"previous"
    assert not previous.with_suffix(".hwh").exists()


@pytest.mark.parametrize(
    ("hls", "present", "hint"),
    [("open", [], "or use `make bitstream BOARD=ulx3s`"), ("vitis", ["vivado"], "Install Vitis HLS")],
)
def test_without_the_tools_make_stops_before_it_builds_anything(hls, present, hint, tmp_path):
    for tool in present:
        (tmp_path / tool).symlink_to(shutil.which("true"))
    command = [shutil.which("make"), "-f", "bitstream/board.mk", "bitstream", f"HLS={hls}"]
    result = subprocess.run(command, cwd=PROJECT, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode != 0
    assert hint in result.stderr
    assert result.stdout == ""


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    assert run_build(directory, "--verilog", VERILOG).returncode == 0
    return directory / "pynq-z2" / "work"


@pytest.mark.parametrize(
    ("original", "mutation", "message"),
    [
        ("validate_bd_design", "validate_design", 'invalid command name "validate_design"'),
        ("-target_address_space", "-address_space", "unknown option -address_space"),
        ("proc_sys_reset:5.0", "proc_sys_reset:4.0", "unknown IP"),
        ("PCW_USE_M_AXI_GP0", "PCW_USE_M_AXI_GP9", "unknown parameter"),
        ("configure_cell $dma $::dma_parameters", "configure_cell mda $::dma_parameters", "unknown cell mda"),
        ("$dma/axi_resetn", "$dma/axi_reset", "unknown pin dma/axi_reset"),
        ("PCW_USE_S_AXI_HP0 1", "PCW_USE_S_AXI_HP0 0", "unknown pin zynq/S_AXI_HP0"),
        ("$engine/s_axis", "$engine/in", "unknown pin engine/in"),
        ("$engine/s_axis", "$engine/m_axis", "cannot connect"),
        (" memory_bus/S01_ACLK", "", "memory_bus/S01_ACLK is not connected"),
        ("{Data_MM2S Data_S2MM}", "{Data_MM2S}", "dma/Data_S2MM has no address"),
    ],
)
def test_the_stub_for_vivado_detects_a_mutation(original, mutation, message, work_directory, tmp_path):
    for path in (
        work_directory / "settings.tcl",
        work_directory / "pulsegate_engine.v",
        PROJECT / "bitstream" / "vivado.tcl",
    ):
        shutil.copy(path, tmp_path)
    script = (PROJECT / "bitstream" / "block_design.tcl").read_text()
    (tmp_path / "block_design.tcl").write_text(script.replace(original, mutation))
    command = ["vivado", "-mode", "batch", "-source", "vivado.tcl"]
    result = subprocess.run(
        command, cwd=tmp_path, env=create_stub_environment(tmp_path), capture_output=True, text=True
    )
    assert result.returncode == 1
    assert message in result.stderr


def list_names_in_real_designs():
    """By IP type, the names in two .hwh files that Vivado wrote and pynqmetadata ships."""
    names = {}
    for path in (Path(pynqmetadata.__file__).parent / "tests" / "hwhs").glob("*.hwh"):
        for module in ElementTree.parse(path).iter("MODULE"):
            kinds = ("PARAMETER", "PORT", "BUSINTERFACE")
            module_names = {element.get("NAME") for kind in kinds for element in module.iter(kind)}
            names.setdefault(module.get("MODTYPE"), set()).update(module_names)
    return names


def test_the_stub_accepts_only_names_that_the_real_vivado_uses():
    require_program("tclsh", "tcl")
    script = f"""source {SUPPORT}/vivado_catalog.tcl
    dict for {{vlnv ip}} $catalog {{
        foreach name [dict keys [dict get $ip parameters]] {{ puts "$vlnv $name" }}
        foreach pin [dict get $ip pins] {{
            if {{[lindex $pin 1] ni {{space segment}}}} {{ puts "$vlnv [lindex $pin 0]" }}
        }}
    }}"""
    lines = subprocess.run(["tclsh"], input=script, capture_output=True, text=True).stdout.splitlines()
    real = list_names_in_real_designs()
    missing_names = {name for vlnv, name in map(str.split, lines) if name not in real[vlnv.split(":")[2]]}
    assert len(lines) > 60
    # Those designs have these ports switched off. We use the first two; their HP2 equivalents are present.
    assert missing_names == {
        *("S_AXI_HP0_FPD", "saxihp0_fpd_aclk"),
        *("M_AXI_HPM0_LPD", "maxihpm0_lpd_aclk", "M_AXI_SG", "m_axi_sg_aclk"),
    }


@pytest.fixture(scope="module")
def vitis_work_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vitis")
    result = run_build(directory)
    assert result.returncode == 0, result.stderr
    assert re.search(r"^[1-9]\d* requests answered correctly", result.stdout, re.M)
    return directory / "pynq-z2" / "work"


def test_the_vitis_top_matches_the_reference_and_is_added_to_the_design(vitis_work_directory):
    built = read_built_design(vitis_work_directory.parent)
    assert built["vlnv engine"] == "xilinx.com:hls:pulsegate_engine:1.0"
    assert built["driver engine/ap_rst_n"] == "dma/mm2s_prmry_reset_out_n"


def test_the_vitis_testbench_fails_on_one_wrong_bit(vitis_work_directory, tmp_path):
    *lines, last_reply = (vitis_work_directory / "vectors.txt").read_text().splitlines()
    first, remainder = last_reply.split(" ", 1)
    (tmp_path / "vectors.txt").write_text("\n".join([*lines, f"{int(first, 16) ^ 1:x} {remainder}"]))
    result = subprocess.run([vitis_work_directory / "csim.exe"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"word 0: expected {int(first, 16) ^ 1:016x}, got {int(first, 16):016x}" in result.stdout


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ({"CSIM": "false"}, "child process exited abnormally"),
        ({"LOOPS": "<PipelineII>1</PipelineII><PipelineII>2</PipelineII>"}, "not pipelined at II=1"),
        ({"LOOPS": "<Loop/>"}, "not pipelined at II=1"),
        ({"COSIM": "Fail"}, "co-simulation did not pass"),
    ],
)
def test_vitis_stops_before_vivado_unless_every_check_passes(outcome, message, tmp_path):
    result = run_build(tmp_path, **{"CSIM": "true", **outcome})
    assert result.returncode == 1
    assert message in result.stderr
    assert not (tmp_path / "pynq-z2" / "work" / "hls" / "solution" / "impl").exists()
    assert not (tmp_path / "pynq-z2" / "work" / "design.tsv").exists()
