"""Import optional packages, and name the extra that provides one that is missing."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from pulsegate.core.errors import PulsegateError

_TENSORFLOW_EXTRAS = ("train", "hls4ml")
_NEWEST_TENSORFLOW_PYTHON = (3, 14)


def format_install_command(extra: str) -> str:
    command = f"pip install 'pulsegate[{extra}]'"
    if extra == "pynq":
        return f"{command} && pip install --no-deps 'pynq>=3.1.2,<4' pynqutils"
    if extra in _TENSORFLOW_EXTRAS and sys.version_info[:2] > _NEWEST_TENSORFLOW_PYTHON:
        return f"use Python 3.14, the newest for which TensorFlow has a build, and there run {command}"
    return command


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Wrap imports that work only once `pulsegate[extra]` is installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PulsegateError(
            f"{error.name} is not installed; it comes with the '{extra}' extra: {format_install_command(extra)}"
        ) from error


def import_optional(module: str, extra: str) -> ModuleType:
    """Import a module that comes with `pulsegate[extra]`."""
    with require_extra(extra):
        return importlib.import_module(module)
