"""Run the build's scripts with the strict stubs for Vivado and Vitis HLS on the PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SUPPORT = Path(__file__).parent
PROJECT = SUPPORT.parents[1]


def require_program(name, package):
    if not shutil.which(name):
        pytest.skip(f"needs {name}: apt-get install {package}")


def create_stub_environment(directory, **outcomes):
    require_program("tclsh", "tcl")
    tools = directory / "tools"
    tools.mkdir(exist_ok=True)
    for tool in ("vivado", "vitis_hls"):
        (tools / tool).write_text(f'#!/bin/sh\nexec tclsh "{SUPPORT}/{tool}_stub.tcl" "$@"\n')
        (tools / tool).chmod(0o755)
    settings = {f"STUB_{name}": value for name, value in outcomes.items()}
    return {**os.environ, **settings, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}


def run_script(name, *arguments, env=None):
    command = [sys.executable, PROJECT / "bitstream" / name, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True)
