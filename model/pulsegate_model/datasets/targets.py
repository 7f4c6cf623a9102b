"""What a model learns to distinguish: the labelled states, one state against the others, or levels of a rating."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.study.dataset import Dataset
from pulsegate.signals.labels import NOT, STATES, normalize_negation

THREE_LEVELS = {"low": -np.inf, "medium": 3.5, "high": 6.5}  # 1-3, 4-6 and 7-9 on the nine-point scale

_Trials = Sequence[tuple[Dataset, Trial]]


@dataclass(frozen=True)
class Target:
    classes: tuple[str, ...]
    get_label: Callable[[Dataset, Trial], str | None]  # a class, "not CLASS", or None for a trial that is left out

    def mask_allowed_classes(self, labels: np.ndarray) -> np.ndarray:
        """bool (windows, classes): the classes that are consistent with each result of `get_label`."""
        classes = np.array(self.classes)
        is_named = labels[:, None] == classes
        is_negated = labels[:, None] == np.char.add(NOT, classes)
        return np.where((is_negated.any(axis=1) & ~is_named.any(axis=1))[:, None], ~is_negated, is_named)


def choose_target(datasets: Sequence[Dataset], spec: str, classes: str | None) -> Target:
    """The target for `states`, `valence`, `arousal`, `RATING:THRESHOLD` or the name of one state."""
    trials = [(dataset, trial) for dataset in datasets for trial in dataset.trials]
    name, _, threshold = spec.partition(":")
    if threshold or name in ("valence", "arousal"):
        if classes:
            raise PulsegateError(f"--classes groups labels, so it does not go with --target {spec}")
        ratings = sorted({rating for _, trial in trials for rating in trial.ratings})
        if name not in ratings:
            raise PulsegateError(f"no trial has a rating of {name} (ratings: {', '.join(ratings) or 'none'})")
        lower_bounds = {"low": -np.inf, "high": _parse_threshold(threshold)} if threshold else THREE_LEVELS
        return _build_rating_target(name, lower_bounds)
    states = _build_grouped_target(trials, classes) if classes else _build_state_target(trials)
    return states if spec == "states" else _build_binary_target(states, spec)


def _parse_threshold(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise PulsegateError(f"--target: the threshold {text!r} is not a number, as in valence:4.5") from None


def _build_rating_target(rating: str, lower_bounds: Mapping[str, float]) -> Target:
    def get_label(_: Dataset, trial: Trial) -> str | None:
        levels = [level for level, bound in lower_bounds.items() if trial.ratings.get(rating, np.nan) >= bound]
        return levels[-1] if levels else None

    return Target(tuple(lower_bounds), get_label)


def _build_state_target(trials: _Trials) -> Target:
    labels = {state for dataset, trial in trials if (state := _get_state(dataset, trial))}
    partial_labels = {label for label in labels if label.startswith(NOT) and label.removeprefix(NOT) in labels}
    exact_labels = labels - partial_labels
    classes = [name for name in STATES if name in exact_labels] + sorted(exact_labels - set(STATES))
    if len(classes) == 1 and partial_labels:
        classes.insert(0, f"not_{classes[0]}")
    return Target(tuple(classes), _get_state)


def _get_state(dataset: Dataset, trial: Trial) -> str | None:
    if trial.label == "exercise":  # not a state: such windows get the quality flag `motion`
        return None
    return normalize_negation(dataset.states_by_label.get(trial.label, trial.label))


def _build_grouped_target(trials: _Trials, spec: str) -> Target:
    """`spec` is like `stress=tsst+stroop,calm=baseline`. A class without `=` stands for the label of that name."""
    valid_labels = {trial.label.casefold() for _, trial in trials}
    classes_by_label: dict[str, str] = {}
    for group in spec.split(","):
        name, _, labels = (part.strip() for part in group.partition("="))
        if not name:
            raise PulsegateError("--classes has a group with no name; write it as stress=tsst+stroop,calm=baseline")
        for label in (label.strip().casefold() for label in (labels or name).split("+")):
            if label not in valid_labels:
                raise PulsegateError(
                    f"--classes names {label!r}, which is no label (labels: {', '.join(sorted(valid_labels))})"
                )
            if classes_by_label.setdefault(label, name) != name:
                raise PulsegateError(f"--classes puts {label!r} in both {classes_by_label[label]} and {name}")
    classes = tuple(dict.fromkeys(classes_by_label.values()))
    return Target(classes, lambda _, trial: classes_by_label.get(trial.label.casefold()))


def _build_binary_target(states: Target, name: str) -> Target:
    if name not in states.classes:
        raise PulsegateError(
            f"--target {name} is not states, valence, arousal, RATING:THRESHOLD or one of {', '.join(states.classes)}"
        )

    def get_label(dataset: Dataset, trial: Trial) -> str | None:
        state = states.get_label(dataset, trial)
        if state == name:
            return name
        return NOT + name if state in states.classes or state == NOT + name else None

    return Target((f"not_{name}", name), get_label)
