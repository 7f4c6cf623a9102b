"""The wheel, built from the source archive, and a git URL, installed on the newest Python outside the checkout."""

import csv
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from support import snapshots
from support.cli import run_cli
from support.manual import ROOT, follow_page, run_shell

pytestmark = pytest.mark.slow

NEWEST_PYTHON = ROOT / ".tools" / "newest-python"
EXTRAS_WITH_BUILDS = "evaluate,classic,cluster,plot,formats,live,pynq"


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def copy_source(directory):
    """Builds use a copy, so that an earlier build's files in the checkout are neither used nor modified."""
    if not NEWEST_PYTHON.exists():
        pytest.skip("needs Python 3.15: make .tools/newest-python")
    build_outputs = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "*.so", "__pycache__")
    source = shutil.copytree(ROOT, directory / "source", ignore=build_outputs)
    shutil.copy(ROOT / ".gitignore", source)
    return source


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    source = copy_source(directory)
    run_uv("build", "--python", NEWEST_PYTHON, source, "--out-dir", directory)
    shutil.rmtree(source)
    return next(directory.glob("*.whl"))


def install_packages(directory, *requirement_lists):
    """Returns a function that runs the installed command."""
    run_uv("venv", "--python", NEWEST_PYTHON, directory / "venv")
    for requirements in requirement_lists:
        run_uv("pip", "install", "--python", directory / "venv", *requirements)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run_command(*arguments):
        command = [directory / "venv/bin/pulsegate", *arguments]
        return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, check=False)

    return run_command


@pytest.fixture(scope="module")
def plain_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("plain")


@pytest.fixture(scope="module")
def run_plain(wheel, plain_directory):
    return install_packages(plain_directory, [wheel])


@pytest.fixture(scope="module")
def run_with_extras(wheel, tmp_path_factory):
    documented = re.search(r'pip install (--no-deps "pynq.*)', (ROOT / "docs/board.md").read_text())[1]
    pynq_requirements = documented.replace('"', "").split()
    return install_packages(tmp_path_factory.mktemp("extras"), [f"{wheel}[{EXTRAS_WITH_BUILDS}]"], pynq_requirements)


def parse_states(result):
    assert result.returncode == 0, result.stderr
    return np.array([row["state"] for row in csv.DictReader(result.stdout.splitlines())])


@pytest.mark.usefixtures("run_plain")
def test_the_wheel_runs_the_first_walkthrough(plain_directory, tmp_path):
    directory = follow_page("tutorial-watch.md", tmp_path, plain_directory / "venv/bin")
    assert "watch.csv" in (directory / "watch.html").read_text()


def test_an_install_from_a_git_url_runs_the_first_walkthrough(tmp_path):
    source = copy_source(tmp_path)
    identity = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
    run_shell(f"git init --quiet && git add . && git {identity} commit --quiet --no-verify --message test", source)
    run_command = install_packages(tmp_path, [f"git+{source.as_uri()}"])
    shutil.rmtree(source)
    assert run_command("--version").stdout.split()[-1] == re.search(r"## (\S+)", (ROOT / "CHANGELOG.md").read_text())[1]
    directory = follow_page("tutorial-watch.md", tmp_path, tmp_path / "venv/bin")
    assert "watch.csv" in (directory / "watch.html").read_text()


@pytest.mark.parametrize("model", ["default", "siamese", "lstm-gru"])
def test_a_plain_install_gives_the_pinned_states(run_plain, data_directory, model):
    actual = parse_states(run_plain("predict", data_directory / snapshots.RECORDINGS["wesad"][0], "--model", model))
    with np.load(snapshots.get_snapshot_path("rows", "wesad", model)) as expected:
        assert np.mean(actual == expected["plain.state"]) >= 0.995


def test_the_extras_predict_and_report_on_python_3_15(run_with_extras, data_directory, tmp_path):
    assert re.search(r"python +3\.15\.", run_with_extras("doctor").stdout)
    recording = data_directory / "stress-predict/S02/S02.zip"
    simulated, virtual = (run_with_extras("predict", recording, "--backend", name) for name in ("csim", "virtual"))
    assert len(parse_states(simulated)) > 200
    assert virtual.stdout == simulated.stdout, virtual.stderr
    assert run_with_extras("report", recording, "-o", tmp_path / "report.html").returncode == 0
    assert "S02" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("kind", ["early-fusion", "stacking", "decision-fusion"])
def test_a_stored_classic_model_predicts_the_same_on_the_newest_scikit_learn(run_with_extras, data_directory, kind):
    model = ROOT / "tests/regression/format_1" / f"{kind}.pgm"
    arguments = ("predict", data_directory / "stress-predict/S02/S02.zip", "--model", model)
    expected = [row["state"] for row in csv.DictReader(run_cli(*arguments).stdout.splitlines())]
    assert np.mean(parse_states(run_with_extras(*arguments)) == expected) >= 0.995


@pytest.mark.parametrize(
    "arguments",
    ["train DATA/wesad -o model.pgm", "evaluate DATA/wesad --split wearer:2 --jobs 1", "export siamese --hls4ml out"],
)
def test_a_command_that_lacks_tensorflow_says_to_use_python_3_14(run_with_extras, data_directory, arguments):
    result = run_with_extras(*(word.replace("DATA", str(data_directory)) for word in arguments.split()))
    assert result.returncode == 1
    assert "use Python 3.14" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("inspect DATA/mitdb/100.hea", "formats"),
        ("predict DATA/cycling/S13.zip DATA/cycling/S14.zip --jobs 2", "cluster"),
        ("train DATA/wesad -o model.pgm", "train"),
        ("evaluate DATA/wesad --model default", "evaluate"),
        ("export siamese --hls4ml project", "hls4ml"),
        ("live lsl --no-page", "live"),
        ("predict DATA/cycling/S13.zip --backend virtual", "pynq"),
    ],
)
def test_a_command_names_the_extra_that_it_lacks(run_plain, data_directory, arguments, extra):
    result = run_plain(*(word.replace("DATA", str(data_directory)) for word in arguments.split()))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert f"pip install 'pulsegate[{extra}]'" in result.stderr
