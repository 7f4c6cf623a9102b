"""The README and the three walkthroughs, run as they are written."""

import re
import runpy
import subprocess
import sys

import pytest

from pulsegate import load_model
from pulsegate.engine.backends.serial import driver
from pulsegate_sim.virtual.ulx3s import PinSimulation, VirtualSerialPort
from support.hardware import get_pin_simulator, require_tools
from support.manual import ROOT, assert_output_matches, follow_page, list_blocks, run_shell, split_commands

pytestmark = pytest.mark.slow


def list_make_commands(*arguments):
    """What make would run. Running it would set up the environment that the tests are using."""
    command = ["make", "--dry-run", "--no-print-directory", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize(
    "actual", ["a 1.00\nb 2\n", "a 0.50\nskipped\nb 3\n", "a 0.53\nskipped\nb 2\n", "a 0.50\nskipped\nb 2\nmore\n"]
)
def test_output_that_differs_from_the_page_fails(actual):
    assert_output_matches("a 0.51\nskipped\nb 2\n", "a 0.50\n...\nb 2\n")
    with pytest.raises(AssertionError):
        assert_output_matches(actual, "a 0.50\n...\nb 2\n")


def test_the_readme_shows_the_output_of_make_demo():
    ((command, shown),) = split_commands(*list_blocks("README.md", "console"))
    assert command == "make demo"
    assert_output_matches(run_shell(list_make_commands("demo")[-1], ROOT), shown)


def test_a_watchs_file_becomes_a_report(tmp_path):
    page = (follow_page("tutorial-watch.md", tmp_path) / "watch.html").read_text()
    assert "watch.csv" in page
    assert re.search(r'data-name="stress".*?<td>(.*?)</td>', page, re.DOTALL)[1].split() == ["5", "min"]


def test_a_study_becomes_a_table_a_figure_and_an_adapted_model(tmp_path):
    directory = follow_page("tutorial-study.md", tmp_path)
    assert len((directory / "summary.csv").read_text().splitlines()) == 1 + 6 * 3
    assert "We analyzed 6 recordings of 6 subjects" in (directory / "study.html").read_text()
    assert (directory / "scores.png").read_bytes().startswith(b"\x89PNG")
    assert [data["name"] for data in load_model(directory / "adapted.pgm").card["training_data"]][:2] == [
        "study",
        "WESAD",
    ]


def test_a_keras_network_runs_on_the_simulated_fpga_and_at_the_pins_of_the_bitstreams_design(
    tmp_path, monkeypatch, capsys
):
    """The last step is not run in full: routing takes minutes, and loading the result needs a board."""
    require_tools("clang++", "verilator", "yowasp-ecppll")
    monkeypatch.chdir(follow_page("tutorial-keras.md", tmp_path))

    build, load, run = (line.split() for line in list_blocks("docs/tutorial-keras.md", "sh")[0].splitlines())
    assert build[:3] == ["make", "-C", ".."]
    output_directory = re.search(r"bitstream/ulx3s\.py --directory (\S+)", list_make_commands(*build[3:])[-1])[1]
    assert load[-1] == f"../{output_directory}/pulsegate.bit"

    with VirtualSerialPort(PinSimulation(get_pin_simulator())) as port:
        monkeypatch.setattr(driver, "monotonic", port.get_idle_time_s)
        monkeypatch.setattr(sys, "argv", [word.replace("/dev/ttyUSB0", port.path) for word in run[1:]])
        capsys.readouterr()
        runpy.run_path(sys.argv[0])
    ((_, shown),) = split_commands(list_blocks("docs/tutorial-keras.md", "console")[-1])
    assert capsys.readouterr().out == shown
