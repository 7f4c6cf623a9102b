"""Run the commands of a page of the manual as they are written, and compare their output with the page's.

A `console` block holds commands after `$ `, each followed by its standard output, in which `...` stands for any text.
A block after the words "Save this as `NAME`" is a file.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

_STEP = re.compile(r"Save this as `([\w.]+)`.*?```\w+\n(.*?)```|```console\n(.*?)```", re.DOTALL)
_DECIMAL = re.compile(r"(\d+\.\d+)")
_RELATIVE_TOLERANCE = 0.02  # other processors and library versions round differently


def list_blocks(path, language):
    """The fenced blocks of one language in a page, whose path is relative to the project."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / path).read_text(), re.DOTALL)


def split_commands(block):
    """Each command of a `console` block, with the output that is shown for it."""
    return [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", block)[1:]]


def assert_output_matches(actual, shown):
    """Text and integers must be equal. A decimal may differ by 2%, or by one in its last digit."""
    actual = "".join(f"{line.rstrip()}\n" for line in actual.splitlines())
    pattern = "".join(
        _DECIMAL.pattern
        if _DECIMAL.fullmatch(part)
        else {"...\n": r"(?:.*\n)+?", "...": ".*?"}.get(part, re.escape(part))
        for part in re.split(r"(?m)(^\.\.\.\n|\.\.\.|\d+\.\d+)", shown)
    )
    match = re.fullmatch(pattern, actual)
    assert match, f"the page shows:\n{shown}\nthe command printed:\n{actual}"
    for number, expected in zip(match.groups(), _DECIMAL.findall(shown), strict=True):
        last_digit = 10.0 ** -len(expected.partition(".")[2])
        assert float(number) == pytest.approx(float(expected), rel=_RELATIVE_TOLERANCE, abs=1.01 * last_digit), actual


def run_shell(command, directory, bin_directory=Path(sys.executable).parent):
    """The standard output of a command that must succeed, with the programs in `bin_directory` first on the PATH."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "COLUMNS")}
    environment["PATH"] = f"{bin_directory}{os.pathsep}{environment['PATH']}"
    environment["LOKY_MAX_CPU_COUNT"] = "1"  # so that TensorFlow is imported once, not in each worker too
    result = subprocess.run(
        ["bash", "-c", command], cwd=directory, env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, f"{command}\n{result.stderr}"
    return result.stdout


def follow_page(name, directory, bin_directory=Path(sys.executable).parent):
    """Do each step of docs/`name`, starting in `directory`. Returns the last working directory."""
    steps = _STEP.findall((ROOT / "docs" / name).read_text())
    assert steps
    for file_name, content, block in steps:
        if file_name:
            (directory / file_name).write_text(content)
        for command, shown in split_commands(block):
            if command.startswith("cd "):
                directory /= command.removeprefix("cd ")
            else:
                assert_output_matches(run_shell(command, directory, bin_directory), shown)
    return directory
