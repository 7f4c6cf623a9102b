"""Finds and runs the open hardware tools: clang, Verilator and Yosys."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pulsegate_kernel

from pulsegate.core.errors import PulsegateError

KERNEL_DIRECTORY = Path(pulsegate_kernel.__file__).parent
# In a checkout, `make tools` puts the pinned versions here.
PINNED_DIRECTORY = KERNEL_DIRECTORY.parent / ".tools" / "eda" / "bin"
INSTALL_HINT = "put it on the PATH (clang 16-19, Verilator 5.036+, Yosys), or in a checkout run `make tools`"


class MissingToolError(PulsegateError):
    pass


def find_tool(name: str) -> str:
    directories = [str(PINNED_DIRECTORY), str(Path(sys.executable).parent), os.environ.get("PATH", "")]
    if path := shutil.which(name, path=os.pathsep.join(directories)):
        return path
    raise MissingToolError(f"{name} is not installed: {INSTALL_HINT}")


def run_tool(name: str, *arguments: str | Path, directory: Path | None = None) -> str:
    """The tool's standard output. A failure raises, with the tool's first error line."""
    tool = find_tool(name)
    # Verilator runs make and a compiler, and those installed beside it are the ones that it was built for.
    environment = {**os.environ, "PATH": os.pathsep.join([str(Path(tool).parent), os.environ.get("PATH", "")])}
    process = subprocess.run(
        [tool, *arguments], cwd=directory, env=environment, capture_output=True, text=True, check=False
    )
    if process.returncode:
        lines = (process.stderr or process.stdout).strip().splitlines() or [f"exit status {process.returncode}"]
        error_line = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise PulsegateError(f"{name} failed: {error_line.strip()}")
    return process.stdout
