"""Runs inside the simulator: cocotbext-axi sends recorded requests, with pauses, and records the replies."""

import itertools
import os
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def replay_requests(engine):
    cocotb.start_soon(Clock(engine.aclk, 10, "ns").start())
    wiring = {"clock": engine.aclk, "reset": engine.aresetn, "reset_active_level": False}
    source = AxiStreamSource(AxiStreamBus.from_prefix(engine, "s_axis"), **wiring)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(engine, "m_axis"), **wiring)
    rng = random.Random(0)
    for end in (source, sink):
        end.log.setLevel("WARNING")
        end.set_pause_generator(rng.random() < 0.3 for _ in itertools.count())
    engine.aresetn.value = 0
    await ClockCycles(engine.aclk, 4)
    engine.aresetn.value = 1

    requests = sorted(Path(os.environ["REQUESTS"]).glob("*.request"))
    for request in requests:  # all queued at once, so each waits right behind the one before
        await source.send(request.read_bytes())
    for request in requests:
        request.with_suffix(".reply").write_bytes(bytes((await sink.recv()).tdata))
