"""The pragmas of the Vitis top, checked against the kernel without Vitis."""

import re
import runpy
import shutil
import subprocess

import pytest

from pulsegate_sim.rtl import generate_verilog
from support.hardware import require_tools
from support.vendor_tools import PROJECT, SUPPORT

pytestmark = pytest.mark.slow

TOP = (PROJECT / "kernel" / "vitis" / "top.cpp").read_text()
PARTITION = re.compile(r"#pragma HLS ARRAY_PARTITION variable=(\S+) type=complete dim=(\d)")
COMPILER = ["g++", "-std=c++14", "-DPULSEGATE_VITIS", f"-I{SUPPORT / 'vitis_include'}", "-I.", "-Ivitis"]


@pytest.fixture
def kernel_copy(tmp_path):
    return shutil.copytree(PROJECT / "kernel", tmp_path / "kernel")


def test_each_partition_names_an_array(kernel_copy):
    assertions = PARTITION.sub(r'static_assert(std::is_array<decltype(\1)>::value, "\1");', TOP)
    assert "ARRAY_PARTITION" not in assertions
    (kernel_copy / "checked.cpp").write_text("#include <type_traits>\n" + assertions)
    subprocess.run([*COMPILER, "-fsyntax-only", "checked.cpp"], cwd=kernel_copy, check=True)


def test_every_register_array_and_memory_block_is_partitioned():
    require_tools("clang++")
    # The Verilog names each register and block by its path in C++, with underscores: r_path_dense_sum_3.
    names = re.findall(r"\breg (?:\[\d+:0\] )?((?:r|ram)_\w+)", generate_verilog())
    paths = {re.sub(r"_\d+(?=_|$)", "[]", name) for name in names}
    expected = {(path.partition("[]")[0], "0") for path in paths if path.startswith("r_") and "[]" in path}
    expected |= {(path[: index.start()], "1") for path in paths if "ram_" in path for index in re.finditer(r"\[", path)}
    actual = {
        (variable.replace("state.", "r.").replace("memories.", "ram.").replace(".", "_").replace("[tap]", "[]"), dim)
        for variable, dim in PARTITION.findall(TOP)
    }
    assert actual == expected


def test_the_only_denied_dependence_does_not_exist(kernel_copy):
    """With a wrong value from each read of a row that the same iteration writes, the vectors still pass."""
    assert re.findall(r"#pragma HLS DEPENDENCE (.*)", TOP) == ["class=array type=intra direction=WAR dependent=false"]
    block = kernel_copy / "vitis" / "block.h"
    source = block.read_text()
    for anchor, addition in {
        "  ap_uint<Bits> latched;": "  uint32_t read_row;",
        "  if (enable) block->latched =": "  block->read_row = enable ? row % Depth : Depth;",
        "  if (enable) block->rows[": "  if (enable && block->read_row == row % Depth) block->latched = 0x5A5A;",
    }.items():
        assert anchor in source
        source = source.replace(anchor, f"{addition}\n{anchor}")
    block.write_text(source)
    vectors = runpy.run_path(str(PROJECT / "bitstream" / "build.py"))["build_vitis_vectors"]()
    (kernel_copy / "vectors.txt").write_text(vectors)
    subprocess.run(
        [*COMPILER, "-Og", "vitis/top.cpp", "vitis/testbench.cpp", "-o", "csim"], cwd=kernel_copy, check=True
    )
    result = subprocess.run(["./csim"], cwd=kernel_copy, capture_output=True, text=True)
    assert result.stdout == f"{len(vectors.splitlines()) // 2} requests answered correctly\n"
