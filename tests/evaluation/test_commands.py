"""`train` and `evaluate` as a user runs them."""

import csv
import io
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from pulsegate import load_model
from support.cli import run_cli
from support.plots import record_figures
from support.studies import run_json, write_labels, write_study

QUICK = ("--recipe", "decision-fusion:logistic", "--signals", "bvp,eda")


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.slow
def test_held_out_rows_are_what_train_and_predict_give(study_dir, own_copy, tmp_path):
    result = run_json("evaluate", study_dir, *QUICK, "--rest", "neutral", "--rows", tmp_path / "rows.csv")
    held_out = parse_csv((tmp_path / "rows.csv").read_text())
    assert (result["task"], result["rest"], result["windows"]) == ("all", True, len(held_out))
    assert result["accuracy"] == pytest.approx(sum(row["state"] == row["label"] for row in held_out) / len(held_out))

    shutil.rmtree(own_copy / "P4")
    model = tmp_path / "model.pgm"
    assert run_cli("train", own_copy, *QUICK, "--rest", "neutral", "-o", model).exit_code == 0
    new = run_cli("predict", study_dir / "P4", "--model", model, "--rest", "neutral")
    predicted = {row["end_s"]: row for row in parse_csv(new.stdout)}
    subject_rows = [row for row in held_out if row["wearer"] == "lab/P4"]
    assert len(subject_rows) == 49
    assert all(predicted[row["end_s"]].items() <= row.items() for row in subject_rows)

    assert "was trained on" not in new.stderr
    assert "was trained on this recording" in run_cli("predict", study_dir / "P1", "--model", model).stderr
    assert [(data["name"], data["wearers"]) for data in load_model(model).card["training_data"]] == [("lab", 3)]

    tested = run_json("evaluate", study_dir, "--model", model, "--rest", "neutral", "--signals", "bvp,eda")
    assert tested["per_wearer"]["lab/P4"] == result["per_wearer"]["lab/P4"]
    assert not tested["unseen_wearers"]

    write_labels(own_copy / "P1", [(0, 360, "sleep")])
    assert "the labels also have sleep" in run_cli("evaluate", own_copy, "--model", model).stderr


@pytest.mark.slow
def test_a_quick_evaluation_says_what_it_traded(study_dir):
    result = run_cli("evaluate", study_dir, *QUICK, "--quick", "--jobs", 1)
    assert "quick: 3 folds of wearers, half the training windows (a rougher score)" in result.stdout
    assert "does not go with --split study" in run_cli("evaluate", study_dir, "--quick", "--split", "study").stderr


@pytest.mark.slow
def test_several_recipes_give_one_table_and_one_plot(study_dir, tmp_path):
    arguments = (
        "evaluate",
        study_dir,
        *QUICK,
        "--recipe",
        "early-fusion:tree",
        "--split",
        "window:2",
        "--task",
        "stress",
    )
    table = run_cli(*arguments, "--jobs", 1, "--plot", tmp_path / "plot.svg").stdout.splitlines()
    assert "NOT what a new subject gets" in table[0]
    for line, described in zip(table[-2:], run_json(*arguments)["recipes"], strict=True):
        assert line.split()[:3] == [described["recipe"], "184", f"{100 * described['accuracy']:.1f}"]
        assert f"{described['recipe']}: windows" in (tmp_path / "plot.svg").read_text()


@pytest.mark.slow
def test_names_stay_text_in_rows_and_plots(own_copy, tmp_path, monkeypatch):
    figures = record_figures(monkeypatch)
    for subject in own_copy.iterdir():
        write_labels(subject, [(0, 360, "=1+1"), (360, 720, "$\\oops$")])
    outputs = ("--rows", tmp_path / "rows.csv", "--plot", tmp_path / "plot.png")
    assert run_cli("evaluate", own_copy, *QUICK, "--split", "wearer:2", "--jobs", 1, *outputs).exit_code == 0
    assert {row["label"] for row in parse_csv((tmp_path / "rows.csv").read_text())} == {"'=1+1", "$\\oops$"}
    assert {"=1+1", "$\\oops$"} == {label.get_text() for label in figures[0].axes[0].get_yticklabels()}


def test_an_output_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    result = run_cli("train", tmp_path / "no such study", "-o", tmp_path / "missing" / "model.pgm")
    assert (result.exit_code, result.stderr.startswith("Error: cannot write")) == (1, True)


@pytest.mark.parametrize("command", [("summarize", "-o"), ("evaluate", "--model", "default", "--jobs", 1, "--rows")])
@pytest.mark.slow
def test_a_table_may_replace_an_earlier_one_in_the_study_but_not_its_labels(own_copy, command):
    labels = own_copy / "P1" / "labels.csv"
    before = labels.read_text()
    assert "would be lost" in run_cli(*command, labels, own_copy).stderr
    assert labels.read_text() == before
    assert [run_cli(*command, own_copy / "table.csv", own_copy).exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(("recipe", "extra"), [("stacking:svm", "classic"), ("siamese", "train")])
def test_a_base_install_is_told_the_extra_that_the_recipe_needs(tmp_path, monkeypatch, recipe, extra):
    for module in ("pulsegate_model.interface", "pulsegate_model.datasets.study"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, "joblib", None)
    assert f"the '{extra}' extra" in run_cli("train", tmp_path, "--recipe", recipe, "-o", tmp_path / "m.pgm").stderr


@pytest.mark.parametrize("failure", ["full disk", "kill"])
@pytest.mark.slow
def test_a_failure_while_train_writes_leaves_the_earlier_model_whole(study_dir, tmp_path, failure):
    model = tmp_path / "out" / "model.pgm"
    model.parent.mkdir()
    model.write_bytes(b"the earlier model")
    # Past its limit on file size a process gets SIGXFSZ, which kills it. If it ignores that, its write fails instead.
    action = "SIG_DFL" if failure == "kill" else "SIG_IGN"
    script = (
        f"import resource, signal; signal.signal(signal.SIGXFSZ, signal.{action})\n"
        "from pulsegate import Model; from pulsegate.cli.main import main; save = Model.save\n"
        "Model.save = lambda *given: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)) or save(*given)\n"
        "main()"
    )
    result = subprocess.run(
        [sys.executable, "-B", "-c", script, "train", study_dir, *QUICK, "-o", model, "--overwrite"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )
    assert model.read_bytes() == b"the earlier model"
    if failure == "kill":
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert result.stderr.splitlines()[-1] == f"Error: cannot write {model}: File too large"
        assert list(model.parent.iterdir()) == [model]


@pytest.mark.slow
def test_a_study_with_partial_labels_is_left_out_or_only_trained_on(study_dir, tmp_path):
    other = write_study(tmp_path / "other", 2, seconds=720, first_seed=10)
    for subject in list(other.iterdir()):
        write_labels(subject, [(0, 360, "not stress"), (360, 720, "stress")])
        subject.rename(other / subject.name.replace("P", "Q"))
    left_out = run_json("evaluate", other, "--also-train", study_dir, "--split", "study", *QUICK)
    assert (left_out["study"], left_out["task"], list(left_out["per_wearer"])) == (
        "other",
        "stress",
        ["other/Q1", "other/Q2"],
    )
    assert left_out["auroc"] > 0.9
    for recipe in ("siamese", "lstm-gru"):  # they would be left with stress alone, and predict it every time
        rejected = run_cli(
            "evaluate", study_dir, "--also-train", other, "--split", "study", "--recipe", recipe, "--jobs", 1
        )
        assert "cannot learn from labels such as 'not stress'" in rejected.stderr
    both = run_json("evaluate", study_dir, other, "--split", "wearer:2", *QUICK)
    assert (both["study"], both["task"], len(both["per_wearer"])) == ("all", "stress", 6)
    scored = [(result["study"], result["rest"]) for result in both["results"] if result["task"] == "all"]
    assert scored == [("lab", False), ("lab", True)]
