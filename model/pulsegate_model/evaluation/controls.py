"""Predictions that use no signal. Both keep subjects apart within each study, whatever the split."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from pulsegate_model.datasets.examples import Examples
from pulsegate_model.evaluation.tasks import Task

_MAX_FOLDS = 20  # up to this many subjects, one is left out at a time


def predict_controls(
    task: Task, windows: Examples, clock_s: np.ndarray, is_scored: np.ndarray
) -> dict[str, np.ndarray]:
    """Probabilities from the class frequencies (`majority`), and from the time since the first label (`clock`)."""
    truth, one_hot = np.where(is_scored, task.compute_truth(windows), -1), np.eye(len(task.groups))
    controls = {name: np.full((len(windows), len(one_hot)), np.nan) for name in ("majority", "clock")}
    for study in np.unique(windows.study[truth >= 0]):
        rows = np.flatnonzero((windows.study == study) & (truth >= 0))
        subjects, subject_indices = np.unique(windows.subject[rows], return_inverse=True)
        if len(subjects) == 1:
            continue
        for fold in range(min(len(subjects), _MAX_FOLDS)):
            train, test = rows[subject_indices % _MAX_FOLDS != fold], rows[subject_indices % _MAX_FOLDS == fold]
            controls["majority"][test] = one_hot[truth[train]].mean(axis=0)
            # The neighbours are about one window of each other subject, at the same elapsed time.
            clock = KNeighborsClassifier(min(len(subjects) - 1, _MAX_FOLDS)).fit(clock_s[train, None], truth[train])
            controls["clock"][test] = clock.predict_proba(clock_s[test, None]) @ one_hot[clock.classes_]
    return controls
