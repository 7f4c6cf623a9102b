"""The geometry of the study page's figures: a measure by group, with a line for each subject."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.features import statistics

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 440, 74, 430, 30, 220  # in the SVG's units; labels of groups lie below BOTTOM

_MAX_TICK_COUNT = 5
_MAX_GROUP_LABELS = 16


@dataclass(frozen=True)
class GroupMark:
    name: str
    x: float
    subject_count: int
    quartiles_y: Sequence[float]  # lower quartile, median and upper quartile
    median: float
    is_labelled: bool


@dataclass(frozen=True)
class Figure:
    column: str
    title: str
    ticks: Mapping[str, float]  # y by label
    groups: Sequence[GroupMark]
    paths: Mapping[str, tuple[str, str]]  # by subject: the SVG path of the lines, and that of the points


def build_figure(column: str, title: str, values: np.ndarray, subjects: Sequence[str], groups: Sequence[str]) -> Figure:
    """`values` is (subjects, groups) with NaN for an empty cell, and has at least one value."""
    low, high = (0.0, 1.0) if column.startswith("p_") else (float(np.nanmin(values)), float(np.nanmax(values)))
    ticks = _choose_ticks(low, high)

    def convert_to_y(values: np.ndarray) -> np.ndarray:
        return np.round(BOTTOM - (BOTTOM - TOP) * (values - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    xs = np.round(LEFT + (RIGHT - LEFT) * (np.arange(len(groups)) + 0.5) / len(groups), 1).tolist()
    quartiles = statistics.compute_quantiles(values.T, [0.25, 0.5, 0.75]).T
    counts, label_step = np.isfinite(values).sum(axis=0), math.ceil(len(groups) / _MAX_GROUP_LABELS)
    marks = [
        GroupMark(
            name, xs[i], int(counts[i]), convert_to_y(quartiles[i]).tolist(), quartiles[i, 1], i % label_step == 0
        )
        for i, name in enumerate(groups)
    ]
    paths = {
        subject: _build_paths(xs, ys)
        for subject, ys in zip(subjects, convert_to_y(values), strict=True)
        if np.isfinite(ys).any()
    }
    labels = {
        f"{round(tick, 10) + 0:g}".replace("-", "−"): y for tick, y in zip(ticks, convert_to_y(ticks), strict=True)
    }
    return Figure(column, title, labels, marks, paths)


def _choose_ticks(low: float, high: float) -> np.ndarray:
    """Multiples of 1, 2 or 5 times a power of ten that enclose the range."""
    min_step = max(high - low, 1e-3 * abs(high), 1e-4) / _MAX_TICK_COUNT
    step = next(
        step for factor in (1, 2, 5, 10) if (step := factor * 10 ** math.floor(math.log10(min_step))) >= min_step
    )
    first = math.floor(low / step)
    return step * np.arange(first, max(math.ceil(high / step), first + 1) + 1)


def _build_paths(xs: Sequence[float], ys: np.ndarray) -> tuple[str, str]:
    """A line joins only neighboring groups, so that it never suggests a value for an empty one."""
    indices = np.flatnonzero(np.isfinite(ys)).tolist()
    lines = "".join(f"{'L' if i and np.isfinite(ys[i - 1]) else 'M'}{xs[i]:g} {ys[i]:g}" for i in indices)
    return lines, "".join(f"M{xs[i]:g} {ys[i]:g}h0" for i in indices)
