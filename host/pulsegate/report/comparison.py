"""Compare the states of a recording with its labels."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.signals.labels import NOT, Period, Span, label_windows, normalize_negation
from pulsegate.writers.rows import Row


@dataclass(frozen=True)
class ErrorRun:
    """Consecutive windows with one label that all got the same wrong state."""

    start_s: int
    end_s: int
    label: str
    state: str
    window_count: int


@dataclass(frozen=True)
class Comparison:
    """As in `evaluate`, `unknown` is an error and the rest is not scored. Nor is a label that matches no class."""

    confusion: Counter[tuple[str, str]]  # window counts by label and state
    matching_states: dict[str, list[str]]  # by label; empty for one that is not scored
    is_error: list[bool]  # for each row
    scored_count: int
    error_runs: list[ErrorRun]  # the longest first

    @property
    def error_count(self) -> int:
        return sum(self.is_error)


def list_matching_states(label: str, classes: Sequence[str]) -> list[str]:
    """Return the class that `label` names or, for a label such as `non_stress`, every class but the negated one."""
    if exact := [name for name in classes if name.casefold() == label.casefold()]:
        return exact
    meaning = normalize_negation(label.casefold())
    others = [name for name in classes if NOT + name.casefold() != meaning]
    return others if len(others) < len(classes) else []


def compare_with_labels(
    rows: Sequence[Row], spans: Sequence[Span], classes: Sequence[str], rest: Period | None
) -> Comparison:
    labels = label_windows(spans, np.array([row["end_s"] for row in rows])).tolist()
    pairs = [
        ("" if rest and row["start_s"] < rest[1] and row["end_s"] > rest[0] else label, row["state"])
        for row, label in zip(rows, labels, strict=True)
    ]
    matching = {label: list_matching_states(label, classes) for label, _ in dict.fromkeys(pairs) if label}
    is_error = [bool(matching.get(label)) and state not in matching[label] for label, state in pairs]
    error_runs = []
    for pair, group in itertools.groupby(range(len(rows)), key=pairs.__getitem__):
        indices = list(group)
        if is_error[indices[0]]:
            error_runs.append(ErrorRun(rows[indices[0]]["start_s"], rows[indices[-1]]["end_s"], *pair, len(indices)))
    return Comparison(
        confusion=Counter(pair for pair in pairs if pair[0]),
        matching_states=matching,
        is_error=is_error,
        scored_count=sum(bool(matching.get(label)) for label, _ in pairs),
        error_runs=sorted(error_runs, key=lambda run: -run.window_count),
    )
