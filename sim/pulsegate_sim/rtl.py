"""The `rtl` backend: the kernel as Verilog, in Verilator. `python -m pulsegate_sim.rtl FILE` writes that Verilog."""

from __future__ import annotations

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cffi import FFI

from pulsegate.core.files import write_atomically
from pulsegate.core.paths import get_cache_directory
from pulsegate_sim.simulator import Simulator
from pulsegate_sim.tools import KERNEL_DIRECTORY, run_tool
from pulsegate_sim.translate import translate_source

TOP = "pulsegate_engine"
BUILD_FLAGS = {"default": [], "small": ["-DPULSEGATE_SMALL"]}  # the configurations of kernel/sizes.h
NATIVE_DIRECTORY = Path(__file__).parent / "native"


def generate_verilog(flags: Sequence[str] = (), kernel: Path = KERNEL_DIRECTORY) -> str:
    """One self-contained Verilog-2001 file. `flags` go to the C++ compiler."""
    core = translate_source(kernel / "rtl_top.cpp", "pulsegate_core", flags)
    ports = (kernel / "axi_ports.v").read_text()
    return f"// Translated from kernel/ by `make rtl`. Edit the C++, not this.\n{core}\n{ports}"


def build_simulator(
    verilog: str, library: Path, optimize: str = "-O1", top: str = TOP, harness: Path = NATIVE_DIRECTORY / "verilog.cpp"
) -> Path:
    """Compiles Verilog into a shared library. The default `harness` gives it the C simulation's interface."""
    library.parent.mkdir(parents=True, exist_ok=True)
    # Verilator's makefiles take no path with a space, as the package's or the cache's may be. So all is copied here.
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "engine.v").write_text(verilog)
        for source in (*KERNEL_DIRECTORY.glob("*.h"), *NATIVE_DIRECTORY.glob("*.h"), harness):
            shutil.copy(source, directory)
        run_tool(
            "verilator",
            *("--cc", "--exe", "--build", "-j", "0", "-O3", "--top-module", top, "-Wno-fatal", "-Wno-lint"),
            *("--x-assign", "0", "--x-initial", "0", "--no-timing", "-MAKEFLAGS", f"OPT_FAST={optimize}"),
            # Verilator's compiler may be newer than the C++ library that this process has already loaded.
            *("-CFLAGS", "-fPIC", "-LDFLAGS", "-shared -static-libstdc++ -static-libgcc"),
            *("-LDFLAGS", "-Wl,--exclude-libs,ALL,-Bsymbolic"),
            *("--Mdir", ".", "-o", "engine.so", "engine.v", harness.name),
            directory=directory,
        )
        with write_atomically(library, "wb") as file:
            file.write((directory / "engine.so").read_bytes())
    return library


def get_simulator_library() -> Path:
    """The simulator of this kernel. It is built once, and kept in the user's cache under its sources' digest."""
    sources = [
        *KERNEL_DIRECTORY.glob("*.*"),
        *NATIVE_DIRECTORY.glob("*.*"),
        *(NATIVE_DIRECTORY.parent / "translate").glob("*.py"),
        Path(__file__),
    ]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sorted(sources))).hexdigest()
    library = get_cache_directory() / "rtl" / f"{digest[:16]}.so"
    if not library.exists():
        verilog = generate_verilog()
        print("Building the RTL simulator, which is done once...", file=sys.stderr)
        build_simulator(verilog, library)
    return library


class RtlSimulation(Simulator):
    def __init__(self, library: Path | None = None) -> None:
        ffi = FFI()
        ffi.cdef((NATIVE_DIRECTORY / "simulator.h").read_text())
        super().__init__(ffi, ffi.dlopen(str(library or get_simulator_library())))


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(generate_verilog())
