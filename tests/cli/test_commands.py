import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pulsegate import load_model
from pulsegate.engine.layers import Conv, Input, Rescale, View
from pulsegate.engine.network import Network, Output
from pulsegate.models.classifiers.network import Classifier
from pulsegate.models.frontends import stacking
from pulsegate.signals.fingerprints import compute_digest
from pulsegate.synthetic import synthetic_recording
from support.cli import get_cli_error, parse_rows, run_cli
from support.e4 import format_e4_files, write_e4, write_files

RECORDING, _ = synthetic_recording(240)


@pytest.fixture
def export(tmp_path):
    return write_e4(RECORDING, tmp_path / "subject/export.zip")


def test_predict_writes_the_documented_columns(export):
    lines = run_cli("predict", export).stdout.splitlines()
    assert lines[0] == "start_s,end_s,state,p_neutral,p_stress,p_amusement,p_meditation,quality,time,signals_used"
    assert len(lines) == 1 + 15
    assert lines[1].startswith("0,30,")
    assert lines[1].endswith(",ok,2023-11-14T22:13:50Z,bvp+eda")


@pytest.mark.slow
def test_a_real_export_gets_a_row_for_every_window(data_directory):
    rows = parse_rows(run_cli("predict", data_directory / "wesad/S2/S2_E4_Data.zip", "--model", "siamese"))
    assert [int(row["start_s"]) for row in rows] == list(range(0, 7845, 15))
    stress_task_states = [row["state"] for row in rows if 3820 <= int(row["start_s"]) <= 4400]
    assert max(stress_task_states, key=stress_task_states.count) == "stress"


def test_a_rest_by_label_is_that_span(export):
    (export.parent / "labels.csv").write_text("start_s,end_s,label\n20,110,Calm\n")
    by_label, by_time = (
        parse_rows(run_cli("predict", export, "--model=siamese", "--rest", rest)) for rest in ("calm", "20:110")
    )
    assert by_label == by_time
    assert list(by_label[0])[-2:] == ["rest_similarity", "signals_used"]


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_bad_recording_among_many_is_reported_and_the_others_are_finished(export, tmp_path, jobs):
    other = write_e4(synthetic_recording(60, seed=1)[0], tmp_path / "other")
    result = run_cli("predict", export, tmp_path / "gone.zip", other, "--jobs", jobs, "-o", tmp_path / "rows.csv")
    assert result.exit_code == 1
    assert result.stderr == f"Error: {tmp_path / 'gone.zip'}: no such file or directory\n"
    header, *rows = (tmp_path / "rows.csv").read_text().splitlines()
    assert header.startswith("recording,start_s,")
    assert rows == [
        f"{path},{row}" for path in (export, other) for row in run_cli("predict", path).stdout.splitlines()[1:]
    ]


def test_names_stay_text_in_a_spreadsheet(export, tmp_path):
    replace(load_model("siamese"), classes=("=1+1", "=2,x", "@a", "-b")).save(tmp_path / "m.pgm")
    rows = parse_rows(run_cli("predict", export, "--model", tmp_path / "m.pgm"))
    assert {row["state"] for row in rows} <= {"'=1+1", "'=2,x", "'@a", "'-b"}


def save_oversized_model(path):
    weights = np.ones((1, 480, 1000), dtype=np.int8)
    layers = (
        Input(name="bvp", steps=1920, channels=3, scale=1.0),
        View(name="flat", source="bvp", steps=1, channels=480),
        Conv(name="wide", source="flat", weights=weights, rescale=Rescale(np.ones(1000, int), np.ones(1000, int))),
        View(name="four", source="wide", steps=1, channels=4),
    )
    replace(load_model("siamese"), classifier=Classifier(Network(layers, {"logits": Output("four", 1.0)}))).save(path)
    return path


def truncate_file(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path


def save_model(path):
    load_model("siamese").save(path)
    return path


BAD_INPUTS = {
    "no such file": lambda export, directory: [directory / "gone.zip"],
    "the file is empty": lambda export, directory: [truncate_file(export, 0)],
    "cut off": lambda export, directory: [truncate_file(export, 5000)],
    "no recording in a supported format": lambda export, directory: [
        write_files({"a.png": b"\x89PNG"}, directory / "a") / "a.png"
    ],
    "EDA.csv: the file is empty": lambda export, directory: [
        write_files(format_e4_files(RECORDING) | {"EDA.csv": ""}, directory / "a")
    ],
    "lasts 29 s": lambda export, directory: [write_e4(RECORDING.slice(0, 29), directory / "a")],
    "damaged model": lambda export, directory: [
        export,
        "--model",
        truncate_file(save_model(directory / "m.pgm"), 4000),
    ],
    "not a shipped model": lambda export, directory: [export, "--model", "best"],
    "too big for the engine": lambda export, directory: [export, "--model", save_oversized_model(directory / "m.pgm")],
    "no backend 'gpu'": lambda export, directory: [export, export, "--backend", "gpu"],
    "200:500 lies outside": lambda export, directory: [export, "--rest", "200:500"],
    "shorter than one window": lambda export, directory: [export, "--rest", "20:49"],
    "50:20 ends before it starts": lambda export, directory: [export, "--rest", "50:20"],
    "not START:END": lambda export, directory: [export, "--rest", "1:2:3"],
    "needs a labels.csv": lambda export, directory: [export, "--rest", "calm"],
    "'edaa', which is no signal": lambda export, directory: [export, "--unit", "edaa=kOhm"],
    "64 Hz, not the 32 Hz of --rate": lambda export, directory: [export, "--rate", "32"],
    "unknown time zone": lambda export, directory: [export, "--timezone", "Mars/Olympus"],
}


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input_gets_one_line_and_loses_nothing(export, tmp_path, cause):
    output = write_files({"rows.csv": "earlier"}, tmp_path / "out") / "rows.csv"
    assert cause in get_cli_error("predict", *BAD_INPUTS[cause](export, tmp_path), "-o", output, "--overwrite")
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]


def test_a_warning_comes_with_rows_and_never_with_an_error(export, tmp_path):
    model = tmp_path / "m.pgm"
    replace(load_model("siamese"), card={"training_recordings": [compute_digest(RECORDING)]}).save(model)
    assert run_cli("predict", export, "--model", model).stderr.startswith(
        f"Warning: {export}: the model was trained on"
    )
    assert "lies outside" in get_cli_error("predict", export, "--model", model, "--rest", "0:999")
    assert "cannot write" in get_cli_error("predict", export, "--model", model, "-o", tmp_path / "no/such/directory")


def test_inspect_a_recording(export):
    (export.parent / "labels.csv").write_text("start_s,end_s,label\n0,100,calm\n")
    metadata = json.loads(run_cli("inspect", export, "--json").stdout)
    assert (metadata["duration_s"], metadata["labelled_windows"]) == (240, {"calm": 6})
    assert metadata["signals"]["bvp"] == {
        "source": "'BVP.csv'",
        "rate_hz": 64,
        "samples": 15360,
        "channels": 1,
        "start_s": 0,
        "missing": 0,
    }
    assert "2023-11-14T22:13:20Z" in run_cli("inspect", export).stdout


def test_inspect_a_model_under_any_name(tmp_path):
    model = load_model("siamese")
    metadata = json.loads(run_cli("inspect", save_model(tmp_path / "mine.zip"), "--json").stdout)
    assert [layer["name"] for layer in metadata["layers"]] == [layer.name for layer in model.network.layers]
    assert (
        sum(layer["cycles"] or 0 for layer in metadata["layers"])
        <= metadata["cycles"]
        < metadata["macs"]
        == model.network.macs
    )
    saturation = {layer["name"]: layer["saturation"] for layer in metadata["layers"] if layer["saturation"] is not None}
    assert saturation == model.card["quantisation"]["saturation"]
    assert f"{metadata['cycles']:,} cycles, counted by csim" in run_cli("inspect", "siamese").stdout


def test_inspect_lists_the_signals_that_a_model_can_do_without(tmp_path):
    replace(load_model("siamese"), front_end=stacking.FrontEnd(("eda",), ("co2",))).save(tmp_path / "m.pgm")
    assert json.loads(run_cli("inspect", tmp_path / "m.pgm", "--json").stdout)["signals"] == ["eda", "co2"]


def test_the_demo_says_that_it_is_synthetic_and_finds_the_stress_in_the_middle(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    text = run_cli("demo").stdout
    assert "synthetic" in text
    bars = next(line for line in text.splitlines() if line.strip().startswith("stress │")).split("│")[1]
    height = np.array([" ▁▂▃▄▅▆▇█".index(bar) for bar in bars[:71]])
    assert height[27:45].mean() > max(height[:20].mean(), height[52:].mean()) + 1


def test_the_demo_finds_each_state_that_it_says_it_imitates():
    minutes = dict(re.findall(r"(\w+) │.* (\d+) min", run_cli("demo").stdout))
    assert all(int(minutes[state]) >= 4 for state in ("neutral", "stress", "meditation"))


@pytest.mark.slow
def test_the_demos_inputs_replace_no_changed_file_without_overwrite(tmp_path):
    sheet, watch = tmp_path / "study/labels.csv", tmp_path / "watch.csv"
    assert run_cli("demo", "--write", tmp_path).exit_code == 0
    assert run_cli("demo", "--write", tmp_path).exit_code == 0
    original = sheet.read_text()
    sheet.write_text("my labels")
    watch.unlink()
    assert "labels.csv exists and is not an unchanged demo input" in run_cli("demo", "--write", tmp_path).stderr
    assert (sheet.read_text(), watch.exists()) == ("my labels", False)
    assert run_cli("demo", "--write", tmp_path, "--overwrite").exit_code == 0
    assert (sheet.read_text(), watch.exists()) == (original, True)


def test_the_demo_of_a_recording_is_not_called_synthetic(export):
    text = run_cli("demo", export).stdout
    assert "synthetic" not in text
    assert "15 windows" in text


def list_imported_modules(*arguments):
    script = (
        "import sys; from pulsegate.cli.main import main\n"
        "main(sys.argv[1:], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(result.stderr.split())


def test_help_does_not_import_numpy():
    assert "numpy" not in list_imported_modules("--help")


@pytest.mark.slow
def test_predict_imports_nothing_heavy(export):
    heavy = {"scipy", "tensorflow", "keras", "sklearn", "pandas", "joblib", "pulsegate_model"}
    assert not heavy & list_imported_modules("predict", str(export))
