import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "find_python.sh"


@pytest.fixture
def run_script(tmp_path):
    """Runs the script with shell stand-ins for uv and micromamba, and nothing else on the PATH."""

    def run(uv, micromamba=None):
        for path, body in ((tmp_path / "uv/bin/uv", uv), (tmp_path / "micromamba", micromamba)):
            if body:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"#!/bin/sh\n{body}\n")
                path.chmod(0o755)
        return subprocess.run([SCRIPT, "3.14", tmp_path], env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    return run


def test_an_installed_python_is_preferred(run_script):
    assert run_script(f"echo {sys.executable}", micromamba="exit 0").stdout == f"{sys.executable}\n"


def test_conda_forge_is_next(run_script, tmp_path):
    result = run_script("exit 2", micromamba=f'echo "$@" > {tmp_path}/arguments')
    assert (result.returncode, result.stdout) == (0, f"{tmp_path}/python3.14/bin/python\n")
    assert (tmp_path / "arguments").read_text().endswith("--channel conda-forge python=3.14\n")


def test_one_line_says_how_to_get_a_python_that_cannot_be_fetched(run_script):
    result = run_script("echo noise >&2; exit 2")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "pyenv install 3.14" in result.stderr
