"""The classification tasks that one model's probabilities are scored on."""

from dataclasses import dataclass

import numpy as np

from pulsegate.signals.labels import STATES
from pulsegate_model.datasets.examples import Examples


@dataclass(frozen=True)
class Task:
    name: str
    groups: dict[str, tuple[str, ...]]  # each possible prediction, and the model's classes that count towards it
    excluded_class: str | None = None  # in a study that has this class, neither its windows nor its output count

    def compute_truth(self, windows: Examples) -> np.ndarray:
        """Each window's group, or -1 for one that the task does not score."""
        possible = windows.allowed @ self._build_membership(windows.classes)
        is_scored = possible.sum(axis=1) == 1
        if self.excluded_class:
            is_scored &= windows.labels != windows.classes.index(self.excluded_class)
        # A study with partial labels would otherwise be scored on its exact ones alone: all of them stress.
        ambiguous_studies = np.unique(windows.study[possible.sum(axis=1) > 1])
        return np.where(is_scored & ~np.isin(windows.study, ambiguous_studies), possible.argmax(axis=1), -1)

    def group_probabilities(self, windows: Examples, class_probabilities: np.ndarray) -> np.ndarray:
        """(windows, groups), summing to 1. An unknown window stays NaN."""
        class_probabilities = class_probabilities + 1e-12  # keeps the sum positive when the excluded class has it all
        if self.excluded_class:
            index = windows.classes.index(self.excluded_class)
            class_probabilities[np.isin(windows.study, np.unique(windows.study[windows.labels == index])), index] = 0
        sums = class_probabilities @ self._build_membership(windows.classes)
        return sums / sums.sum(axis=1, keepdims=True)

    def _build_membership(self, classes: tuple[str, ...]) -> np.ndarray:
        return np.array([[name in group for group in self.groups.values()] for name in classes])


def list_tasks(windows: Examples) -> list[Task]:
    """The tasks that the labels allow, the one with the most classes last."""
    classes = windows.classes
    tasks = [_build_stress_task(classes, "stress", "meditation")] if "stress" in classes else []
    if set(classes) in (set(STATES), set(STATES[:3])):
        tasks.append(Task("three", {name: (name,) for name in STATES[:3]}))
    if set(classes) != set(STATES[:3]) and not (tasks and len(classes) == 2):
        tasks.append(Task("four" if set(classes) == set(STATES) else "all", {name: (name,) for name in classes}))
    return [task for task in tasks if (task.compute_truth(windows) >= 0).any()]


def build_no_neutral_task(windows: Examples) -> Task | None:
    """A control. Neutral always comes first in WESAD, so elapsed time alone separates it from stress."""
    labels = {windows.classes[label] for label in set(windows.labels) if label >= 0}
    return _build_stress_task(windows.classes, "no neutral", "neutral") if labels > {"neutral", "stress"} else None


def _build_stress_task(classes: tuple[str, ...], name: str, excluded_class: str) -> Task:
    others = tuple(other for other in classes if other != "stress")
    groups = {others[0] if len(others) == 1 else "not stress": others, "stress": ("stress",)}
    return Task(name, groups, excluded_class if excluded_class in others and len(others) > 1 else None)
