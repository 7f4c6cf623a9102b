"""Translates one clock of C++ into a Verilog module, exactly or not at all.

The source defines

    extern "C" void top(State* __restrict, Memories* __restrict, const Inputs* __restrict, Outputs* __restrict);

Each integer in State becomes a register that starts at zero, and each in Inputs and Outputs a port. clang inlines
and unrolls the function, and its instructions are then run on wires instead of numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pulsegate_sim.tools import run_tool
from pulsegate_sim.translate.execute import Execution
from pulsegate_sim.translate.fields import DebugInfo, Struct
from pulsegate_sim.translate.llvm import Module, TranslationError
from pulsegate_sim.translate.logic import ZERO, Bits, Logic, format_bits, make_named_bits
from pulsegate_sim.translate.rams import Rams
from pulsegate_sim.translate.storage import Storage

TOP = "top"
# -O1 comes first, because a level placed after the -fno flags would turn them back on. -g supplies the names.
CLANG_FLAGS = (
    *("-O1", "-g", "-fstandalone-debug", "-std=c++17", "-DPULSEGATE_RTL", "-S", "-emit-llvm", "-o", "-"),
    *("-fno-vectorize", "-fno-slp-vectorize", "-fno-builtin", "-fno-jump-tables", "-fno-exceptions"),
    *("-fno-stack-protector", "-fno-discard-value-names", "-Werror=pass-failed"),
    # Merging similar code from two branches saves instructions, but turns plain wires into multiplexers.
    *("-mllvm", "-simplifycfg-sink-common=false"),
)


def translate_source(source: Path, module_name: str, flags: Sequence[str] = ()) -> str:
    text = run_tool("clang++", *CLANG_FLAGS, *flags, source)
    module, structs = Module(text, TOP), DebugInfo(text).get_argument_structs(TOP)
    if len(structs) != 4:
        raise TranslationError(f"{TOP} must take the state, the memories, the inputs and the outputs")
    state, memories, inputs, outputs = structs
    state_region, memories_region, inputs_region, outputs_region = module.parameters

    logic = Logic()
    storage = Storage(logic)
    storage.contents = {
        state_region: _make_wires("r", state),
        inputs_region: _make_wires("in", inputs),
        outputs_region: (ZERO,) * outputs.size,
    }
    storage.spans = {
        region: [field.span for field in struct.fields]
        for region, struct in zip(module.parameters, structs, strict=True)
    }
    rams = Rams(memories_region, memories.fields, storage)
    Execution(module, logic, storage, rams).run()

    after, results = storage.contents[state_region], storage.contents[outputs_region]
    ports = [
        "input wire clock",
        *(f"input wire [{field.width - 1}:0] in{field.name}" for field in inputs.fields),
        *(f"output wire [{field.width - 1}:0] out{field.name}" for field in outputs.fields),
    ]
    body = [
        *(f"reg [{field.width - 1}:0] r{field.name} = 0;" for field in state.fields),
        *rams.format_declarations(),
        *logic.format_declarations(),
        *(f"assign out{field.name} = {format_bits(results[field.span])};" for field in outputs.fields),
        *rams.format_processes(),
        "always @(posedge clock) begin",
        *(f"  r{field.name} <= {format_bits(after[field.span])};" for field in state.fields),
        "end",
    ]
    return f"module {module_name} (\n  " + ",\n  ".join(ports) + "\n);\n  " + "\n  ".join(body) + "\nendmodule\n"


def _make_wires(prefix: str, struct: Struct) -> Bits:
    """The struct's bits as named wires. Padding, and the upper bits of a bool, are zero."""
    bits = [ZERO] * struct.size
    for field in struct.fields:
        bits[field.span] = make_named_bits(prefix + field.name, field.width)
    return tuple(bits)
