"""The kernel's own C++ testbenches: they pass under the sanitizers, and each detects a mutation of its unit."""

import shutil
import subprocess

import pytest

from pulsegate_sim.tools import KERNEL_DIRECTORY

pytestmark = pytest.mark.slow

SANITIZERS = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wall", "-Wextra", "-Werror"]
# For each testbench: a header, a fragment of it, and the mutated fragment.
MUTATIONS = {
    "address_generator": ("reader.h", "operand.last - address", "operand.last + 1 - address"),
    "dense": ("dense.h", "dense.sum[c] > dense.maximum[c]", "uint32_t(dense.sum[c]) > uint32_t(dense.maximum[c])"),
    "add": ("add.h", "add.previous.lane[upper]", "add.previous.lane[i]"),
    "distance": ("distance.h", " && difference != INT16_MIN", ""),
    "lstm": ("lstm.h", "unit.multiply.gated_input >> 2", "unit.multiply.gated_input >> 3"),
    "gru": ("gru.h", "unit.update_gate[4];", "unit.update_gate[3];"),
    "rescale": ("rescale.h", "lane[i] | 1", "lane[i]"),
    "tanh": ("tanh.h", "2045", "2145"),
    "tensor_memory": ("tensor_memory.h", "TAPS - 1 - bank", "TAPS - bank"),
    "engine": ("control.h", "if (!s.request_ended || ", "if ("),
}


def run_testbench(kernel, name, flags, directory):
    program = directory / name
    subprocess.run(
        ["g++", "-std=c++17", *flags, "-I", kernel, kernel / "tests" / f"{name}_tb.cpp", "-o", program], check=True
    )
    return subprocess.run([program], capture_output=True, text=True, check=False)


def test_every_testbench_is_listed():
    assert {path.name.removesuffix("_tb.cpp") for path in (KERNEL_DIRECTORY / "tests").glob("*_tb.cpp")} == set(
        MUTATIONS
    )


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *((name, []) for name in MUTATIONS),
        ("engine", ["-DPULSEGATE_CSIM", "-DPULSEGATE_SMALL", "-funsigned-char"]),
        ("dense", ["-DPULSEGATE_CSIM"]),
    ],
)
def test_passes_under_the_sanitizers(name, flags, tmp_path):
    process = run_testbench(KERNEL_DIRECTORY, name, SANITIZERS + flags, tmp_path)
    assert process.returncode == 0, process.stdout + process.stderr
    assert "values correct" in process.stdout


@pytest.mark.parametrize("name", MUTATIONS)
def test_fails_on_a_mutation(name, tmp_path):
    header, original, mutated = MUTATIONS[name]
    kernel = shutil.copytree(KERNEL_DIRECTORY, tmp_path / "kernel")
    source = (kernel / header).read_text()
    assert source.count(original) == 1
    (kernel / header).write_text(source.replace(original, mutated))
    process = run_testbench(kernel, name, [], tmp_path)
    assert process.returncode == 1
    assert "expected" in process.stdout
