"""The kernel's testbenches as 32-bit ARM, where `char` is unsigned and `long` has 32 bits, on an emulated Cortex-A9."""

import runpy
import subprocess

import pytest

from support.vendor_tools import PROJECT, SUPPORT, require_program

pytestmark = pytest.mark.slow

KERNEL = PROJECT / "kernel"
UNIT_TESTBENCHES = sorted((KERNEL / "tests").glob("*_tb.cpp"))


def run_on_arm(directory, *arguments):
    require_program("arm-linux-gnueabihf-g++", "g++-arm-linux-gnueabihf")
    require_program("qemu-arm", "qemu-user")
    command = ["arm-linux-gnueabihf-g++", "-std=c++17", "-O1", "-static", f"-I{KERNEL}", *arguments, "-o", "testbench"]
    subprocess.run(command, cwd=directory, check=True)
    result = subprocess.run(
        ["qemu-arm", "-cpu", "cortex-a9", "testbench"], cwd=directory, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_there_are_unit_testbenches():
    assert UNIT_TESTBENCHES


@pytest.mark.parametrize("testbench", UNIT_TESTBENCHES, ids=lambda path: path.stem)
def test_unit_testbench_passes(testbench, tmp_path):
    run_on_arm(tmp_path, testbench)


def test_the_whole_engine_gives_the_same_replies_as_on_this_machine(tmp_path):
    vectors = runpy.run_path(str(PROJECT / "bitstream" / "build.py"))["build_vitis_vectors"]()
    (tmp_path / "vectors.txt").write_text(vectors)
    report = run_on_arm(tmp_path, f"-I{SUPPORT / 'vitis_include'}", *sorted((KERNEL / "vitis").glob("*.cpp")))
    assert report == f"{len(vectors.splitlines()) // 2} requests answered correctly\n"
