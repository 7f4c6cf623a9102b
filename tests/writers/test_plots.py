"""Plots show the same values as the JSON of the same run."""

import json

import numpy as np
import pytest

from support.cli import run_cli
from support.plots import count_pixels, record_figures

pytestmark = pytest.mark.slow


def test_the_latency_plot_marks_the_statistics_of_each_stage(tmp_path, monkeypatch):
    figures = record_figures(monkeypatch)
    result = run_cli("bench", "latency", "--windows", 5, "--json", "--plot", tmp_path / "plot.png")
    stages = json.loads(result.stdout)["stages"]
    (axes,) = figures[0].axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == [name for name, statistics in stages.items() if statistics["worst_us"] > 0]
    lines = {line.get_label(): line for line in axes.lines}
    for label, key in (("median", "median_us"), ("99th percentile", "p99_us"), ("worst", "worst_us")):
        np.testing.assert_allclose(lines[label].get_xdata(), [stages[name][key] for name in names], atol=0.1)
        assert count_pixels(tmp_path / "plot.png", lines[label].get_color()) > 50


def test_the_evaluation_plot_shows_the_confusion_matrix_and_each_subject(study_dir, tmp_path, monkeypatch):
    figures = record_figures(monkeypatch)
    result = run_cli(
        "evaluate", study_dir, "--model", "default", "--jobs", 1, "--json", "--plot", tmp_path / "plot.png"
    )
    scores = json.loads(result.stdout)
    confusion_axes, subject_axes = figures[0].axes
    assert [int(text.get_text()) for text in confusion_axes.texts] == np.ravel(scores["confusion"]["counts"]).tolist()
    accuracies = sorted(100 * subject["accuracy"] for subject in scores["per_wearer"].values())
    assert [bar.get_height() for bar in subject_axes.patches] == pytest.approx(accuracies)
    assert count_pixels(tmp_path / "plot.png", subject_axes.patches[0].get_facecolor()) > 1000
