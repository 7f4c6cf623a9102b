"""`export --engine`: its C driver and its testbench, built against its Verilog with the commands of its README."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pulsegate
from pulsegate.engine import reference
from pulsegate.engine.layers import Input
from pulsegate.engine.network import Network, Output
from pulsegate.models.classifiers.network import Classifier
from pulsegate.models.model import Model
from pulsegate_sim import tools
from support.cli import get_cli_error, run_cli
from support.hardware import require_tools
from support.networks import NetworkBuilder

pytestmark = pytest.mark.slow

HOSTILE_NAME = 'a "b" \\ */ ??/ µ\n'


def build_network():
    builder = NetworkBuilder(0)
    long = builder.add_layer(Input, steps=30, channels=3, scale=0.0037, offset=(101325.0, 0.0, -2.5))
    short = builder.add_layer(Input, steps=5, channels=1, scale=0.25)
    conv = builder.add_max_pool(builder.add_conv(long, 3, 7, activation="relu"), 2)
    last_step = builder.add_last_step(builder.add_recurrent(conv, "gru", 5))
    outputs = {HOSTILE_NAME: Output(last_step, 2**-15), "level": Output(short, 0.1, (1e5,))}
    return Network(tuple(builder.layers), outputs)


def save_model(network, directory):
    Model((), None, Classifier(network)).save(directory / "own.pgm")
    return directory / "own.pgm"


def run_shell(command, directory):
    path = os.pathsep.join([str(Path(tools.find_tool("verilator")).parent), os.environ["PATH"]])
    # The pinned Verilator's compiler is newer than the system's C++ library.
    environment = os.environ | {
        "PATH": path,
        "LDFLAGS": "-static-libstdc++",
        "MAKEFLAGS": "OPT_FAST=-O0 OPT_GLOBAL=-O0",
    }
    return subprocess.run(
        ["sh", "-ec", command], cwd=directory, env=environment, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    require_tools("clang++", "verilator")
    directory = tmp_path_factory.mktemp("export") / "engine"
    result = run_cli("export", save_model(build_network(), directory.parent), "--engine", directory)
    assert result.exit_code == 0, result.stderr
    commands = re.search(r"```sh\n(.*?)```", (directory / "README.md").read_text(), re.DOTALL)[1]
    process = run_shell(commands, directory)
    assert process.returncode == 0, process.stderr[-2000:]
    assert "PASS: 15 reply words" in process.stdout
    assert "PASS: 3 golden windows" in process.stderr
    return directory


def test_the_c_driver_gives_the_reference_bits_from_floats(exported):
    network, rng = build_network(), np.random.default_rng(0)
    long = (rng.normal(0, 30, (20, 30, 3)) + network.inputs["input0"].offset).astype("f")
    short = (rng.integers(-99, 99, (20, 5, 1)) / 8).astype("f")  # half of these are ties
    short[-1, :2, 0] = [1e9, -np.inf]
    np.hstack([short.reshape(20, -1), long.reshape(20, -1)]).tofile(exported / "windows.bin")
    process = run_shell("example_build/Vpulsegate_engine windows.bin", exported)
    outputs = reference.run(network, network.quantize_inputs({"input0": long, "input1": short}))
    expected = np.hstack([values.reshape(20, -1) for values in network.dequantize_outputs(outputs).values()])
    assert len(np.unique(expected[:, :5])) > 50
    # One integer step is at least 1e-6 of a value. The tolerance allows a fused multiply-add in dequantizing.
    np.testing.assert_allclose(np.loadtxt(process.stdout.splitlines()), expected, rtol=1e-14)
    assert "warning: 2 values of input1 saturate" in process.stderr


def test_the_testbench_detects_a_wrong_word(exported):
    golden = exported / "golden_reply.hex"
    original = golden.read_text()
    golden.write_text(f"{int(original[:16], 16) ^ 1:016x}{original[16:]}")
    process = run_shell("testbench_build/Vtestbench", exported)
    golden.write_text(original)
    assert process.returncode != 0
    assert "FAIL: reply word 1: expected" in process.stdout


@pytest.mark.parametrize(("taps", "group", "status"), [(8, 16, 0), (4, 16, -1), (8, 8, -1)])
def test_the_driver_rejects_an_engine_with_other_lanes(taps, group, status, exported):
    (exported / "lanes.c").write_text(
        f"""#include <stdio.h>
        #include "pulsegate_driver.h"
        static size_t exchange_words(void* context, const uint64_t* request, size_t request_words, uint64_t* reply,
                                     size_t reply_capacity) {{
          const size_t count = request_words == 1 ? 3 : 1;
          reply[0] = PULSEGATE_VERSION | {taps << 16 | group << 32 | 20 << 48}u;
          reply[count - 1] = 0xD300 | (request[0] & 0xFF);
          return count;
        }}
        static pulsegate_engine engine = {{exchange_words}};
        int main(void) {{ printf("%d", pulsegate_load_model(&engine)); }}
        """
    )
    process = run_shell("cc lanes.c pulsegate_driver.c pulsegate_model.c -o lanes && ./lanes", exported)
    assert process.stdout == str(status), process.stderr


def test_the_driver_is_freestanding_c99(exported):
    flags = "-std=c99 -pedantic -Wall -Wextra -Werror -ffreestanding -fno-stack-protector -nostdlib -fPIC -shared"
    process = run_shell(f"cc {flags} -Wl,--no-undefined pulsegate_driver.c pulsegate_model.c -o driver.so", exported)
    assert process.returncode == 0, process.stderr


def test_the_small_build_takes_a_shipped_model_and_rejects_a_larger_one(tmp_path):
    require_tools("clang++")
    assert run_cli("export", "default", "--engine", tmp_path / "default", "--small").exit_code == 0
    assert "[0:2047]" in (verilog := (tmp_path / "default" / "pulsegate_engine.v").read_text())
    assert "[0:8191]" not in verilog
    assert f'"{pulsegate.load_model().classes[0]}"' in (tmp_path / "default" / "pulsegate_model.c").read_text()
    builder = NetworkBuilder(0)
    path = save_model(builder.build_network(builder.add_max_pool(builder.add_input(9000, 2), 2)), tmp_path)
    assert "the limit is 16,384" in get_cli_error("export", path, "--engine", tmp_path / "large", "--small")
    assert not (tmp_path / "large").exists()


def test_a_missing_tool_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "PINNED_DIRECTORY", tmp_path)
    monkeypatch.setenv("PATH", "")
    assert "clang++ is not installed" in get_cli_error("export", "default", "--engine", tmp_path / "engine")
    assert not (tmp_path / "engine").exists()
