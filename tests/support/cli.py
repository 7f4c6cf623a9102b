"""Run the command line in tests."""

import csv
import io
import resource
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from pulsegate.cli.main import main

PULSEGATE = Path(sys.executable).with_name("pulsegate")


def run_cli(*arguments):
    """In this process. An exception that the command line does not catch fails the test."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def parse_rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def get_cli_error(*arguments):
    """The one-line error with which the command fails."""
    result = run_cli(*arguments)
    assert result.exit_code == 1
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def run_limited(*arguments, **limits):
    """In a subprocess, under resource limits such as `AS=2**30` or `FSIZE=1000`."""

    def apply_limits():
        for name, max_value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (max_value, max_value))

    command = [PULSEGATE, *map(str, arguments)]
    return subprocess.run(command, preexec_fn=apply_limits, capture_output=True, text=True, check=False)
