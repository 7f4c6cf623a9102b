import ast
import subprocess
import sys
from pathlib import Path

import pytest

import pulsegate
from pulsegate.core.extras import import_optional


def iter_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or ""
        elif isinstance(node, ast.Call):  # such as import_module("name")
            yield from (str(argument.value) for argument in node.args[:1] if isinstance(argument, ast.Constant))


def test_host_imports_neither_model_nor_sim():
    packages = {
        name.partition(".")[0]
        for path in Path(pulsegate.__file__).parent.rglob("*.py")
        for name in iter_imported_modules(path)
    }
    assert "numpy" in packages
    assert not packages & {"pulsegate_model", "pulsegate_sim"}


def test_the_public_names_are_all_there():
    assert {"read", "load_model", "predict", "emd"} <= set(pulsegate.__all__)
    assert all(callable(getattr(pulsegate, name)) for name in pulsegate.__all__)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "edfio", None)
    with pytest.raises(pulsegate.PulsegateError, match=r"edfio is not installed.*pip install 'pulsegate\[formats\]'"):
        import_optional("edfio", "formats")


def test_importing_the_package_has_no_side_effects():
    script = """
import os, signal, sys, tracemalloc, warnings
get_state = lambda: (dict(os.environ), list(warnings.filters), signal.getsignal(signal.SIGTERM))
expected = get_state()
tracemalloc.start()
import pulsegate
assert tracemalloc.get_traced_memory()[1] < 10**7, "a large block was allocated"
assert get_state() == expected and "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
