"""An independent AXI-Stream client gets the same replies from the Verilog."""

import os
from pathlib import Path

import numpy as np
import pytest
from cocotb_tools.runner import get_runner

import pulsegate
from pulsegate.engine.protocol import WORD
from pulsegate.engine.runtime import Engine
from pulsegate_sim.csim import CSimulation
from pulsegate_sim.rtl import TOP, generate_verilog
from pulsegate_sim.tools import find_tool
from support.hardware import require_tools
from support.networks import build_random_network, draw_random_inputs

pytestmark = pytest.mark.slow


class Recorder(CSimulation):
    def __init__(self):
        super().__init__()
        self.exchanges = []

    def exchange_words(self, request, reply_words):
        self.exchanges.append((request.copy(), super().exchange_words(request, reply_words)))
        return self.exchanges[-1][1]


def test_cocotbext_axi(tmp_path, monkeypatch):
    require_tools("clang++", "verilator")
    recorder = Recorder()
    engine = Engine(recorder, "csim")
    for seed, network in enumerate([pulsegate.load_model("siamese").network, *map(build_random_network, range(4))]):
        engine.load_network(network)
        recorder.exchange_words(np.arange(3, dtype=WORD), 1)  # no request at all
        engine.run(draw_random_inputs(network, seed, count=1))
    for number, (request, _) in enumerate(recorder.exchanges):
        request.tofile(tmp_path / f"{number:03}.request")

    monkeypatch.setenv("PATH", f"{Path(find_tool('verilator')).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "support")
    (tmp_path / "engine.v").write_text(generate_verilog())
    runner = get_runner("verilator")
    options = ["-Wno-fatal", "-Wno-lint", "-CFLAGS", "-O0", "-LDFLAGS", "-static-libstdc++"]
    runner.build(
        sources=[tmp_path / "engine.v"],
        hdl_toplevel=TOP,
        build_dir=tmp_path,
        build_args=options,
        timescale=("1ns", "1ps"),
    )
    runner.test(test_module="axi_client", hdl_toplevel=TOP, extra_env={"REQUESTS": str(tmp_path)})

    for number, (_, expected) in enumerate(recorder.exchanges):
        reply = np.fromfile(tmp_path / f"{number:03}.reply", WORD)
        # The pauses change the count of cycles, which is the last four bytes.
        assert reply.tobytes()[:-4] == expected.tobytes()[:-4]
