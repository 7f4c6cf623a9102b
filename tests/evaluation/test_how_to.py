"""Follow docs/own-study.md, command by command, from a directory of recordings to the virtual board."""

import csv
import re
import shlex
from pathlib import Path

import pytest

from pulsegate.synthetic import synthetic_recording
from support.cli import run_cli
from support.e4 import write_e4
from support.manual import list_blocks


def extract_blocks(language):
    return "".join(list_blocks("docs/own-study.md", language))


@pytest.mark.slow
def test_the_how_to_leads_to_a_working_model_on_the_virtual_board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # so that TensorFlow is imported once, not in each worker too
    for seed, path in enumerate(["study/ann.zip", "study/ben.zip", "study/cat.zip", "dan.zip"]):
        write_e4(synthetic_recording(seed=seed)[0], path)
    Path("study/labels.csv").write_text(extract_blocks("csv"))

    commands = {words[1]: words[1:] for words in map(shlex.split, extract_blocks("sh").splitlines())}
    results = {name: run_cli(*words) for name, words in commands.items()}
    assert {name: result.exit_code for name, result in results.items()} == dict.fromkeys(
        ["evaluate", "train", "inspect", "predict"], 0
    ), [result.stderr for result in results.values()]
    assert float(re.search(r"^accuracy +([\d.]+)", results["evaluate"].stdout, re.MULTILINE)[1]) > 85

    on_board = Path("dan.csv").read_text()
    states = {int(row["end_s"]): row["state"] for row in csv.DictReader(on_board.splitlines())}
    assert {states[end_s] for end_s in range(480, 720, 15)} == {"stress"}
    assert {states[end_s] for end_s in range(900, 1080, 15)} == {"calm"}
    run_cli(*(word.replace("virtual", "csim") for word in commands["predict"]))
    assert Path("dan.csv").read_text() == on_board
