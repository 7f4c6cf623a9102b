"""From a model's predictions to scores for every task, with and without a rest, each beside its controls."""

from typing import Any

import numpy as np

from pulsegate.models.frontends import Arrays
from pulsegate_model.datasets.study import Study
from pulsegate_model.evaluation.controls import predict_controls
from pulsegate_model.evaluation.metrics import compute_scores
from pulsegate_model.evaluation.predictions import (
    CALM_ONLY,
    LATER_REST,
    NO_REST,
    PERSONALIZED,
    REST,
    STRESS_ONLY,
    Predictions,
)
from pulsegate_model.evaluation.tasks import Task, build_no_neutral_task, list_tasks

Result = dict[str, Any]

POOLED = "all"  # as the name of a study
_SUMMARY_KEYS = ("accuracy", "macro_f1", "auroc", "unknown", "windows")


def compute_results(study: Study, predictions: Predictions) -> list[Result]:
    """One result for each study, task and condition that has windows to score. Several studies are also pooled."""
    windows = predictions.windows
    clock_s = np.array([labeled.clock_s for labeled in study.recordings])[windows.session] + windows.ends_s
    has_unused_acc = any(study.recordings[index].unused_acc for index in set(windows.session))
    results = []
    for task in list_tasks(windows):
        controls = {
            condition: predict_controls(task, windows, clock_s, predictions.mask_scored_windows(condition))
            for condition in (NO_REST, REST)
        }
        names = dict.fromkeys(windows.study[task.compute_truth(windows) >= 0].tolist())
        study_masks = {name: windows.study == name for name in names}
        if len(study_masks) > 1:
            study_masks[POOLED] = np.ones(len(windows), bool)
        for name, mask in study_masks.items():
            for condition in (NO_REST, REST):
                if result := _compute_result(predictions, mask, task, condition, controls[condition], has_unused_acc):
                    results.append({"study": name, "task": task.name, "rest": condition == REST, **result})
    return results


def _compute_result(
    predictions: Predictions, study_mask: np.ndarray, task: Task, condition: str, controls: Arrays, has_unused_acc: bool
) -> Result | None:
    windows, probabilities = predictions.windows, predictions.probabilities[condition]
    one_subject = np.zeros(len(windows), dtype=int)  # a control needs no intervals over subjects

    def score_groups(
        by_group: np.ndarray, subjects: np.ndarray, task: Task = task, condition: str = condition
    ) -> Result | None:
        truth = task.compute_truth(windows)
        mask = study_mask & (truth >= 0) & predictions.mask_scored_windows(condition)
        return compute_scores(truth[mask], by_group[mask], subjects[mask], list(task.groups)) if mask.any() else None

    def score_classes(by_class: np.ndarray, task: Task = task, condition: str = condition) -> Result | None:
        return score_groups(task.group_probabilities(windows, by_class), one_subject, task, condition)

    if not (result := score_groups(task.group_probabilities(windows, probabilities), windows.subject)):
        return None
    control_results = {name: score_groups(by_group, one_subject) for name, by_group in controls.items()}
    if no_neutral_task := build_no_neutral_task(windows[study_mask]):
        control_results["no_neutral"] = score_classes(probabilities, task=no_neutral_task)
    if condition == REST:
        control_results["later_rest"] = score_classes(predictions.probabilities[LATER_REST], condition=LATER_REST)
    variants = {}
    if predictions.float_probabilities:
        variants["float"] = score_classes(predictions.float_probabilities[condition])
    if has_unused_acc:
        variants["with_motion_gate"] = score_classes(np.where(predictions.is_moving[:, None], np.nan, probabilities))
    if condition == NO_REST and PERSONALIZED in predictions.probabilities:
        by_condition = predictions.probabilities
        if personalized := score_classes(by_condition[PERSONALIZED]):
            result["personalized"] = {
                key: personalized[key] for key in (*_SUMMARY_KEYS, "calibration_error", "per_class")
            }
            for name, control in (("calm_only", CALM_ONLY), ("stress_only", STRESS_ONLY)):
                pair = {"plain": by_condition[NO_REST], "personalized": by_condition[control]}
                scores = {key: score_classes(values, condition=control) for key, values in pair.items()}
                result["personalized"][name] = _summarize_results(scores)
    return result | _summarize_results(variants) | {"controls": _summarize_results(control_results)}


def _summarize_results(results: dict[str, Result | None]) -> dict[str, Result]:
    """The main scores of those results that have any window with a state."""
    return {
        name: {key: result[key] for key in _SUMMARY_KEYS}
        for name, result in results.items()
        if result and result["unknown"] < 1
    }
