"""The AUROC of `eda_artifact_fraction` against the experts' votes on Non-EEG, with each subject held out in turn."""

from timing import get_data_directory, print_table

# isort: split
from unittest.mock import patch

import numpy as np
from fitting import SHOULD_WRITE, fit_detector, write_detector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from studies import StudyRecording, format_percentage, load_study

from pulsegate.features import eda_artifacts
from pulsegate.features.detectors import Detector
from pulsegate.features.eda_artifacts import EPOCH_S, compute_epoch_features, estimate_artifact_fraction
from pulsegate.signals.windows import STEP_S, WINDOW_S, get_window_ends


def read_majority(item: StudyRecording) -> np.ndarray:
    """Whether at least two of the three experts marked each epoch."""
    votes = np.loadtxt(get_data_directory() / "truth/noneeg" / f"{item.subject}.csv", delimiter=",", skiprows=1)
    return votes[:, 1:].sum(axis=1) >= 2


def fit_on_subjects(items: list[StudyRecording]) -> Detector:
    features, targets = [], [read_majority(item) for item in items]
    for item, majority in zip(items, targets, strict=True):
        starts_s = EPOCH_S * np.arange(len(majority))
        features.append(compute_epoch_features(item.recording.signals["eda"], starts_s, starts_s + EPOCH_S))
    return fit_detector(LogisticRegression(), np.concatenate(features), np.concatenate(targets))


def main() -> None:
    items = load_study("noneeg")
    detectors = [fit_on_subjects([other for other in items if other is not item]) for item in items]
    rows = []
    for window_s, step_s in ((WINDOW_S, STEP_S), (EPOCH_S, EPOCH_S)):
        fractions: list[float] = []
        targets: list[np.bool_] = []
        for item, detector in zip(items, detectors, strict=True):
            majority = read_majority(item)
            ends_s = get_window_ends(EPOCH_S * len(majority), step_s)
            with patch.object(eda_artifacts, "load_detector", return_value=detector):
                fractions.extend(estimate_artifact_fraction(item.recording.signals["eda"], ends_s, window_s))
            targets.extend(majority[(end_s - window_s) // EPOCH_S : end_s // EPOCH_S].any() for end_s in ends_s)
        auroc = roc_auc_score(targets, fractions)
        rows.append((f"{window_s} s", str(len(targets)), format_percentage(np.array(targets)), f"{auroc:.3f}"))
    print_table(("Window", "windows", "% with an artifact", "AUROC"), rows)
    if SHOULD_WRITE:
        write_detector("eda_artifacts", fit_on_subjects(items))


if __name__ == "__main__":
    main()
