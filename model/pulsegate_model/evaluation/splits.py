"""Ways to divide windows into training and test. Only those by subject and by study measure unseen subjects."""

import re
from dataclasses import dataclass

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.signals.windows import STEP_S, WINDOW_S
from pulsegate_model.datasets.study import Study

_SPECS = "wearer, wearer:FOLDS, quick, study, window, window:FOLDS, window:PERCENT% or pair"
_DEFAULT_WINDOW_FOLDS = 5
_QUICK_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray  # masks over the study's windows
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    description: str
    unseen_subjects: bool
    folds: list[Fold]


def make_split(spec: str, study: Study, is_testable: np.ndarray, seed: int) -> Split:
    """Windows outside the mask `is_testable` are only ever trained on."""
    if spec == "quick":
        return _make_quick_split(study, is_testable)
    windows = study.windows
    persons = np.array([study.persons[subject] for subject in windows.subject])
    if spec in ("study", "wearer"):
        groups, noun = (windows.study, "study") if spec == "study" else (persons, "subject")
        if len(set(groups)) < 2:
            raise PulsegateError(f"--split {spec} needs a second {noun} to train on")
        tests = [is_testable & (groups == group) for group in dict.fromkeys(groups[is_testable])]
        return Split(spec, f"one {spec} out", True, _hold_out_persons(tests, persons, spec))
    if match := re.fullmatch(r"wearer:([0-9]{1,6})", spec):
        tested = list(dict.fromkeys(persons[is_testable]))
        fold_count = _validate_fold_count(int(match[1]), len(tested), "subjects")
        tests = [is_testable & np.isin(persons, tested[index::fold_count]) for index in range(fold_count)]
        return Split(spec, f"{fold_count} folds of wearers", True, _hold_out_persons(tests, persons, spec))
    if spec == "pair":
        # The papers hold out pairs of windows. A window's partner does not change its state, and it is in many pairs.
        fold = Fold(np.ones_like(is_testable), is_testable)
        return Split(spec, "by pair: every test window was trained on, with other partners", False, [fold])
    if match := re.fullmatch(r"window(?::([0-9]{1,6})|:([1-9][0-9]?)%)?", spec):
        window_count, ranks = int(is_testable.sum()), np.full(len(windows), -1)
        ranks[is_testable] = np.random.default_rng(seed).permutation(window_count)
        if match[2]:
            tests = [is_testable & (ranks < window_count * int(match[2]) / 100)]
        else:
            fold_count = _validate_fold_count(int(match[1] or _DEFAULT_WINDOW_FOLDS), window_count, "windows")
            tests = [is_testable & (ranks % fold_count == index) for index in range(fold_count)]
        folds = [Fold(~test, test) for test in tests]
        return Split(spec, "by window: test windows overlap training windows", False, folds)
    raise PulsegateError(f"--split {spec} is not one of {_SPECS}")


def _make_quick_split(study: Study, is_testable: np.ndarray) -> Split:
    """Few folds of subjects, each trained on windows that do not overlap. Every window is still tested."""
    windows = study.windows
    person_count = len({study.persons[subject] for subject in windows.subject[is_testable]})
    fold_count = min(_QUICK_FOLDS, person_count)
    split = make_split(f"wearer:{fold_count}" if fold_count > 1 else "wearer", study, is_testable, seed=0)
    is_kept = np.zeros(len(windows), dtype=bool)
    # Counted within each recording and label, so that a span of one window is kept.
    _, strata = np.unique(np.column_stack([windows.session, windows.labels]), axis=0, return_inverse=True)
    for stratum in range(strata.max() + 1):
        is_kept[np.flatnonzero(strata == stratum)[:: WINDOW_S // STEP_S]] = True
    description = f"quick: {fold_count} folds of wearers, half the training windows (a rougher score)"
    return Split("quick", description, True, [Fold(fold.train & is_kept, fold.test) for fold in split.folds])


def _validate_fold_count(fold_count: int, item_count: int, noun: str) -> int:
    if not 2 <= fold_count <= item_count:
        raise PulsegateError(f"{item_count} {noun} cannot be split into {fold_count} folds")
    return fold_count


def _hold_out_persons(tests: list[np.ndarray], persons: np.ndarray, spec: str) -> list[Fold]:
    """Folds that train on no window of a tested person, under any subject name."""
    folds = [Fold(~np.isin(persons, np.unique(persons[test])), test) for test in tests]
    if not all(fold.train.any() for fold in folds):
        raise PulsegateError(
            f"--split {spec} leaves nothing to train on: every other subject has the name or a recording of a tested "
            "one; rename those who are different people"
        )
    return folds
