"""Describes the C simulation to cffi. setup.py builds it, from the project's root, when the package is installed."""

from pathlib import Path

from cffi import FFI

NATIVE_DIRECTORY = Path("sim/pulsegate_sim/native")

builder = FFI()
builder.cdef((NATIVE_DIRECTORY / "simulator.h").read_text())
builder.set_source(
    "pulsegate_sim._csim",
    '#include <stdint.h>\nextern "C" {\n#include "simulator.h"\n}',
    source_extension=".cpp",
    sources=[str(NATIVE_DIRECTORY / "csim.cpp")],
    depends=[str(header) for directory in (NATIVE_DIRECTORY, Path("kernel")) for header in directory.glob("*.h")],
    include_dirs=[str(NATIVE_DIRECTORY), "kernel"],
    # With type-based alias analysis, GCC 12 has moved loads out of the clock loop that it should have left in.
    extra_compile_args=["-std=c++17", "-O3", "-g0", "-fno-wrapv", "-fno-strict-aliasing"],
)
