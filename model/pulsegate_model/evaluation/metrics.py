"""Scores, pooled and per subject, with confidence intervals over subjects.

Each score is a function of per-subject counts and a weight for each subject. The pooled score, the per-subject scores
and all bootstrap resamples are then one matrix product, where scikit-learn's metrics would take a thousand passes.
"""

import warnings
from typing import Any

import numpy as np

RESAMPLE_COUNT = 2000
CALIBRATION_BIN_COUNT = 10


def compute_scores(
    truth: np.ndarray, probabilities: np.ndarray, subjects: np.ndarray, groups: list[str]
) -> dict[str, Any]:
    """A row of NaN probabilities is `unknown`: it counts as an error, and is left out of AUROC and calibration."""
    indices_by_name = {name: index for index, name in enumerate(dict.fromkeys(subjects.tolist()))}
    subject_indices = np.array([indices_by_name[name] for name in subjects.tolist()])
    subject_count, is_valid = len(indices_by_name), ~np.isnan(probabilities[:, 0])
    random = np.random.default_rng(0)
    resamples = random.multinomial(subject_count, np.full(subject_count, 1 / subject_count), RESAMPLE_COUNT)
    weights = np.vstack([np.ones(subject_count), np.eye(subject_count), resamples])

    confusions = np.zeros((subject_count, len(groups), len(groups) + 1))
    np.add.at(confusions, (subject_indices, truth, np.where(is_valid, probabilities.argmax(axis=1), len(groups))), 1)
    valid = truth[is_valid], probabilities[is_valid], subject_indices[is_valid], weights
    with np.errstate(invalid="ignore", divide="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a score that is undefined throughout stays NaN
        scores, class_scores = _score_confusions(np.tensordot(weights, confusions, 1))
        scores |= {"auroc": _compute_auroc(*valid), "calibration_error": _compute_calibration_error(*valid)}
        intervals = {name: np.nanpercentile(values[-RESAMPLE_COUNT:], [2.5, 97.5]) for name, values in scores.items()}

    def get_scores(weighting: int) -> dict[str, float | None]:
        return {name: _round_score(values[weighting]) for name, values in scores.items()}

    return {
        **get_scores(0),
        "windows": len(truth),
        "intervals": {name: list(map(_round_score, bounds)) for name, bounds in intervals.items() if subject_count > 1},
        "per_class": {
            group: {name: _round_score(values[0, index]) for name, values in class_scores.items()}
            for index, group in enumerate(groups)
        },
        "confusion": {
            "truth": groups,
            "answer": [*groups, "unknown"],
            "counts": confusions.sum(0).astype(int).tolist(),
        },
        "per_wearer": {
            name: get_scores(1 + index) | {"windows": int(confusions[index].sum())}
            for name, index in indices_by_name.items()
        },
    }


def _round_score(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 6)


def _score_confusions(confusions: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The overall and per-class scores of (weightings, truth, prediction) counts.

    A class with no test windows has no scores and is left out of the means. Predicting it still costs the true class
    recall.
    """
    correct = np.diagonal(confusions, axis1=1, axis2=2)
    support, predicted = confusions.sum(axis=2), confusions.sum(axis=1)[:, :-1]
    ratios = {"precision": correct / predicted, "recall": correct / support, "f1": 2 * correct / (support + predicted)}
    class_scores = {name: np.where(support > 0, values, np.nan) for name, values in ratios.items()}
    means = {name: np.nansum(values, axis=1) / (support > 0).sum(axis=1) for name, values in class_scores.items()}
    scores = {
        "accuracy": correct.sum(axis=1) / support.sum(axis=1),
        "macro_f1": means["f1"],
        "precision": means["precision"],
        "recall": means["recall"],
        "unknown": confusions[:, :, -1].sum(axis=1) / support.sum(axis=1),
    }
    return scores, class_scores


def _compute_auroc(
    truth: np.ndarray, probabilities: np.ndarray, subject_indices: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The mean one-against-rest AUROC: how often a window of a class outranks a window of another class."""
    subject_count, areas = weights.shape[1], []
    for index, column in enumerate(probabilities.round(9).T):  # rounding keeps 1 - p tied wherever p is
        is_positive = truth == index
        positives = column[is_positive]
        wins = np.zeros((subject_count, subject_count))  # [a, b]: how often b's positives outrank a's negatives
        for subject in range(subject_count):
            negatives = np.sort(column[~is_positive & (subject_indices == subject)])
            ranks = (negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")) / 2
            wins[subject] = np.bincount(subject_indices[is_positive], ranks, subject_count)
        positive_count, negative_count = (
            weights @ np.bincount(subject_indices[mask], minlength=subject_count)
            for mask in (is_positive, ~is_positive)
        )
        areas.append((weights @ wins * weights).sum(axis=1) / (positive_count * negative_count))
    return np.nanmean(areas, axis=0)


def _compute_calibration_error(
    truth: np.ndarray, probabilities: np.ndarray, subject_indices: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The expected difference between the top probability and the accuracy, over equal-width bins."""
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    differences = np.zeros((weights.shape[1], CALIBRATION_BIN_COUNT))
    np.add.at(differences, (subject_indices, bins), confidence - (probabilities.argmax(axis=1) == truth))
    window_counts = weights @ np.bincount(subject_indices, minlength=weights.shape[1])
    return np.abs(weights @ differences).sum(axis=1) / window_counts
