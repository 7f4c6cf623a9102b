"""The pack, installed as the docs say into a replica of the board's Python: 3.10, NumPy 1.21 and SciPy 1.8."""

import csv
import json
import os
import subprocess
import tarfile

import pytest

import pulsegate
from pulsegate.engine.backends.pynq import design
from pulsegate.models.model import list_shipped_models
from pulsegate_sim.virtual.handoff import write_overlay
from support.plots import count_pixels
from support.vendor_tools import PROJECT, run_script

pytestmark = pytest.mark.slow

IMAGE = PROJECT / ".tools" / "image-python"
WHEELS = PROJECT / ".tools" / "pack-wheels"
SITE = "lib/python3.10/site-packages"


def run_pack(directory):
    return run_script("pack.py", "--overlays", directory, "--wheels", WHEELS, "--directory", directory / "dist")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    if not ((IMAGE / "ready").exists() and (WHEELS / "ready").exists()):
        pytest.skip("needs the board's Python: make board-tools")
    directory = tmp_path_factory.mktemp("board")
    (directory / "pynq-z2").mkdir()
    write_overlay(directory / "pynq-z2", design.ZYNQ_7000)
    result = run_pack(directory)
    assert result.returncode == 0, result.stderr
    with tarfile.open(directory / "dist" / "pulsegate-pynq-z2.tar.gz") as archive:
        archive.extractall(directory, filter="data")

    # As on the board: a virtual environment on top of the system's packages.
    venv = directory / "pynq-venv"
    subprocess.run([IMAGE / "bin" / "python", "-m", "venv", "--without-pip", venv], check=True)
    (venv / SITE / "image.pth").write_text(str(IMAGE / SITE))
    run_on_board(venv, directory / "pulsegate-pynq-z2" / "install.sh")
    return venv


def run_on_board(venv, *command):
    environment = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.defpath}", "HOME": str(venv), "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(command, cwd=venv, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_there_is_no_pack_without_an_overlay(tmp_path):
    result = run_pack(tmp_path)
    assert result.returncode == 1
    assert "make bitstream" in result.stderr
    assert not (tmp_path / "dist").exists()


def test_the_install_adds_pulsegate_and_its_overlay_and_nothing_else(venv):
    assert {path.name.split("-")[0] for path in (venv / SITE).glob("*.dist-info")} == {"pulsegate", "platformdirs"}
    run_on_board(
        venv,
        "python3",
        "-c",
        "from pulsegate.engine.backends.pynq import get_overlay_path, overlay_files\n"
        "overlay_files.check_overlay_files(get_overlay_path())",
    )


def test_every_host_module_imports(venv):
    script = """
import importlib, pkgutil, pulsegate
for module in pkgutil.walk_packages(pulsegate.__path__, "pulsegate."):
    try:
        importlib.import_module(module.name)
    except (ModuleNotFoundError, pulsegate.core.errors.PulsegateError) as error:
        print((error.__cause__ or error).name.split(".")[0])
"""
    extras = {"sklearn", "skops", "fastavro", "edfio", "wfdb", "serial", "pylsl", "joblib", "distributed"}
    extras.add("pandas")  # for readers/long_blocks.py, which is imported only where pandas is installed
    assert set(run_on_board(venv, "python3", "-c", script).split()) <= extras


def test_doctor_passes(venv):
    report = run_on_board(venv, "pulsegate", "doctor", "--backend", "virtual")
    assert "3.10." in report
    assert "numpy 1.21.5, scipy 1.8.0" in report
    assert "ok       backend csim" in report


@pytest.mark.parametrize("model", list_shipped_models())
def test_a_real_recording_gets_the_same_states(model, venv, data_directory):
    recording = data_directory / "wesad/S2/S2_E4_Data.zip"
    text = run_on_board(venv, "pulsegate", "predict", recording, "--model", model, "--rest", "1200:1500")
    actual = [row["state"] for row in csv.DictReader(text.splitlines())]
    expected = [row["state"] for row in pulsegate.predict(recording, model, rest=(1200, 1500))]
    assert expected.count("unknown") < len(expected) / 2
    assert sum(a == b for a, b in zip(expected, actual, strict=True)) >= 0.995 * len(expected)


def test_the_other_commands_of_the_board_run(venv, data_directory):
    recording = data_directory / "cycling" / "S13.zip"
    arguments = "--backend", "virtual", "--windows", "3", "--json", "--plot", "latency.png"
    assert json.loads(run_on_board(venv, "pulsegate", "bench", "latency", *arguments))["cycles"] > 0
    assert all(count_pixels(venv / "latency.png", color) > 50 for color in ("C0", "C1", "C2"))  # the three markers
    assert (
        json.loads(run_on_board(venv, "pulsegate", "inspect", recording, "--json"))["signals"]["bvp"]["rate_hz"] == 64
    )
    run_on_board(venv, "pulsegate", "report", recording, "-o", "report.html")
    assert (venv / "report.html").read_text().startswith("<!doctype html>")
