"""`pulsegate doctor`, and the notebook that does the same."""

import base64
import io
from importlib import metadata

import nbclient
import nbformat
import numpy as np
import pytest
from click.testing import CliRunner

from pulsegate import doctor
from pulsegate.cli.main import main
from pulsegate.diagnostics.selftest import create_test_inputs
from pulsegate.engine import reference
from pulsegate.engine.runtime import Engine
from pulsegate.models.model import list_shipped_models, load_model
from pulsegate_sim.csim import CSimulation
from support.plots import count_pixels
from support.vendor_tools import PROJECT


@pytest.fixture
def run_doctor(monkeypatch):
    """Gives the exit code and the lines by component. The notebook's run covers the rtl backend too."""
    monkeypatch.setattr(doctor, "list_backends", lambda: ["csim", "pynq", "virtual"])

    def run(*arguments):
        result = CliRunner().invoke(main, ["doctor", *arguments])
        return result.exit_code, {line[9:26].strip(): line for line in result.stdout.splitlines()}

    return run


def test_a_missing_board_matters_only_when_it_is_asked_for(run_doctor):
    exit_code, lines = run_doctor()
    assert exit_code == 0
    assert [lines[f"backend {name}"].split()[0] for name in ("csim", "virtual", "pynq")] == ["ok", "ok", "missing"]
    assert lines["predict"].startswith("ok")
    exit_code, lines = run_doctor("--backend", "pynq")
    assert exit_code == 1
    assert lines["backend pynq"].startswith("FAILED")


def test_one_wrong_bit_fails(run_doctor, monkeypatch):
    original = CSimulation.exchange_words

    def flip_one_bit(self, request, reply_words):
        reply = original(self, request, reply_words)
        reply[0] ^= np.uint64(len(reply) > 3)
        return reply

    monkeypatch.setattr(CSimulation, "exchange_words", flip_one_bit)
    exit_code, lines = run_doctor("--backend", "virtual")
    assert exit_code == 1
    assert "the reply was corrupted" in lines["backend csim"]


def test_a_wrong_output_with_a_valid_checksum_fails(run_doctor, monkeypatch):
    original = Engine.run
    monkeypatch.setattr(Engine, "run", lambda *arguments: {k: v ^ 1 for k, v in original(*arguments).items()})
    exit_code, lines = run_doctor()
    assert exit_code == 1
    assert "wrong output from" in lines["backend csim"]


def test_a_missing_package_is_named_with_each_extra_that_needs_it(run_doctor, monkeypatch):
    original = metadata.distributions
    monkeypatch.setattr(
        metadata, "distributions", lambda **by: [] if by.get("name") == "matplotlib" else original(**by)
    )
    exit_code, lines = run_doctor()
    assert exit_code == 0
    assert "lacks matplotlib: pip install 'pulsegate[plot]'" in lines["extra plot"]
    assert "lacks matplotlib" in lines["extra train"]
    assert lines["extra formats"].startswith("ok")


@pytest.mark.parametrize("model", list_shipped_models())
def test_the_expected_outputs_vary(model):
    network = load_model(model).network
    logits = reference.run(network, create_test_inputs(network))["logits"]
    assert len(np.unique(logits)) > logits.size / 2


@pytest.mark.slow
def test_the_notebook_runs_on_the_virtual_board():
    notebook = nbformat.read(PROJECT / "notebooks" / "pulsegate.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert "ok       backend virtual" in text
    assert "rows on virtual, equal to the C simulation's" in text
    assert "cycles from first word in to last word out" in text
    plots = [
        base64.b64decode(output["data"]["image/png"]) for output in outputs if "image/png" in output.get("data", {})
    ]
    assert plots
    assert all(count_pixels(io.BytesIO(plot), "C0") > 50 for plot in plots)
