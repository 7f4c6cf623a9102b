"""The translator on its own: against the compiler on random inputs, and what it rejects."""

import subprocess
from pathlib import Path

import pytest

from pulsegate_sim.tools import KERNEL_DIRECTORY, run_tool
from pulsegate_sim.translate import translate_source
from pulsegate_sim.translate.llvm import TranslationError
from support.hardware import require_tools

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).parent / "translator"
SKELETON = """
#include "hw.h"
using namespace pulsegate;
{before}
struct State {{ {state} }};
struct Memories {{ Ram<uint8_t, 1, 16> first, second; }};
struct Inputs {{ uint32_t a, b; }};
struct Outputs {{ uint32_t y; }};
extern "C" void top(State* __restrict s, Memories* __restrict m, Inputs* __restrict in, Outputs* __restrict out) {{
  {body}
}}
"""


@pytest.fixture(autouse=True)
def _clang():
    require_tools("clang++")


def test_equals_the_compiler_on_random_inputs(tmp_path):
    require_tools("verilator")
    (tmp_path / "sample.v").write_text(translate_source(SAMPLES / "sample.cpp", "sample", [f"-I{KERNEL_DIRECTORY}"]))
    run_tool(
        "verilator",
        *("--cc", "--exe", "--build", "-j", "0", "--language", "1364-2001", "-Wno-fatal", "-Wno-lint"),
        *("-CFLAGS", f"-O0 -I{KERNEL_DIRECTORY}", "-LDFLAGS", "-static-libstdc++", "--Mdir", ".", "-o", "compare"),
        *("sample.v", SAMPLES / "compare.cpp"),
        directory=tmp_path,
    )
    process = subprocess.run([tmp_path / "compare"], capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout) == (0, "100000 clocks equal\n")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"body": "out->y = in->a / in->b;"}, "udiv"),
        ({"body": "out->y = int(in->a) % 7;"}, "srem"),
        ({"body": "out->y = float(in->a) * 0.3f;"}, "uitofp"),
        ({"body": "for (uint32_t x = in->a; x > in->b; x = x * 3 + 1) out->y ^= x;"}, "loop"),
        ({"body": "out->y = __builtin_clz(in->a);"}, "llvm.ctlz"),
        ({"before": "int elsewhere(int);", "body": "out->y = elsewhere(in->a);"}, "elsewhere"),
        ({"before": "int counter;", "body": "out->y = counter++;"}, "@counter is not a constant"),
        ({"body": "out->y = *(volatile uint32_t*)&s->x;"}, "volatile"),
        ({"body": "out->y = *(uint32_t*)(uintptr_t)in->a;"}, "inttoptr"),
        ({"state": "uint8_t x[4096];", "body": "out->y = s->x[in->a % 4096];"}, "index has more than 8 bits"),
        ({"state": "uint8_t x[64];", "body": "__builtin_memset(s->x, 1, in->a % 64);"}, "length of a copy"),
        ({"state": "uint32_t x = 5;"}, "State has a constructor or initial values"),
        ({"state": "float x;"}, "x is a float"),
        ({"state": "uint32_t* x;"}, "x is a DW_TAG_pointer_type"),
        ({"state": "uint32_t x : 3;"}, "bit-field"),
        ({"state": "union { uint32_t x; uint8_t low; } both;"}, "union"),
        ({"body": "m->first.read(true, 1); out->y = m->first.data();"}, "ram_first_block_0 must be used in the order"),
        ({"body": "m->first.write(true, 1, 2); m->first.read(true, 1);"}, "in the order"),
        ({"body": "if (in->a) m->first.read(true, 1); m->first.read(true, 2);"}, "once a clock"),
        ({"body": "(in->a ? m->first : m->second).read(true, 1);"}, "one memory, known at compile time"),
        ({"body": "out->y = m->first.block[0];"}, "only through its ports"),
    ],
)
def test_rejects_by_name(parts, message, tmp_path):
    source = tmp_path / "refused.cpp"
    source.write_text(SKELETON.format(**{"before": "", "state": "uint32_t x;", "body": "", **parts}))
    with pytest.raises(TranslationError, match=message):
        translate_source(source, "refused", [f"-I{KERNEL_DIRECTORY}"])
