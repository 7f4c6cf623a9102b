"""Evaluations as one figure: a comparison, and for each its confusion matrix, subjects and training curves."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pulsegate.writers.plots import EVALUATION_CREATOR, save_figure
from pulsegate_model.evaluation.results import Result
from pulsegate_model.evaluation.run import Evaluation
from pulsegate_model.evaluation.tables import format_title

_BLUE = "#2b6cb0"


def save_plot(path: Path, evaluations: Sequence[Evaluation], results: Sequence[Result]) -> None:
    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        is_comparison = len(evaluations) > 1
        has_curves = any(any(evaluation.predictions.curves) for evaluation in evaluations)
        row_count, column_count = is_comparison + len(evaluations), 2 + has_curves
        figure = Figure(figsize=(5 * column_count, 3.8 * row_count + 0.4), layout="constrained")
        figure.suptitle(format_title(evaluations[0], results[0]), wrap=True)
        grid = figure.add_gridspec(row_count, column_count)
        if is_comparison:
            _draw_comparison(figure.add_subplot(grid[0, :]), [evaluation.name for evaluation in evaluations], results)
        for row, (evaluation, result) in enumerate(zip(evaluations, results, strict=True), is_comparison):
            _draw_confusion(figure.add_subplot(grid[row, 0], title=f"{evaluation.name}: windows"), result["confusion"])
            _draw_subjects(figure.add_subplot(grid[row, 1], title="Accuracy by subject"), result)
            if any(evaluation.predictions.curves):
                _draw_curves(figure.add_subplot(grid[row, 2], title="Training, by fold"), evaluation.predictions.curves)
        save_figure(figure, path, EVALUATION_CREATOR, dpi=110)


def _draw_comparison(axes: Axes, names: list[str], results: Sequence[Result]) -> None:
    axes.bar_label(
        axes.barh(names, [100 * result["accuracy"] for result in results], 0.6, color="#bcd4ee"),
        fmt="%.1f",
        label_type="center",
    )
    for row, result in enumerate(results):
        if interval := result["intervals"].get("accuracy"):
            axes.plot(100 * np.array(interval), [row, row], color=_BLUE, marker="|")
    for name, style in (("majority", ":"), ("clock", "--")):
        if control := results[0]["controls"].get(name):
            axes.axvline(100 * control["accuracy"], color="grey", linestyle=style, label=f"{name} alone")
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    axes.set(xlim=(0, 100), xlabel="accuracy in percent, with its 95% interval over wearers")
    axes.invert_yaxis()


def _draw_confusion(axes: Axes, confusion: Result) -> None:
    counts = np.array(confusion["counts"])
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if fractions[row, column] > 0.6 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=color)
    axes.set_xticks(range(counts.shape[1]), confusion["answer"], rotation=30, ha="right")
    axes.set_yticks(range(counts.shape[0]), confusion["truth"])
    axes.set(xlabel="prediction", ylabel="label")


def _draw_subjects(axes: Axes, result: Result) -> None:
    ranked = sorted((100 * scores["accuracy"], name) for name, scores in result["per_wearer"].items())
    axes.bar(range(len(ranked)), [accuracy for accuracy, _ in ranked], color=_BLUE)
    axes.axhline(100 * result["accuracy"], color="grey", linestyle="--")
    labeled = ranked if len(ranked) <= 40 else []
    axes.set_xticks(range(len(labeled)), [name.partition("/")[2] for _, name in labeled], rotation=90, fontsize=8)
    axes.set(ylim=(0, 100), ylabel="percent")


def _draw_curves(axes: Axes, folds: Sequence[dict[str, list[float]]]) -> None:
    for index, curves in enumerate(folds):
        for color, (name, values) in enumerate(curves.items()):
            label = None if index else name
            axes.plot(range(1, len(values) + 1), values, color=f"C{color}", alpha=0.6, linewidth=1, label=label)
    axes.set(xlabel="epoch")
    axes.legend(frameon=False)
