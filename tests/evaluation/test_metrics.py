"""Our scores against scikit-learn's, and the tasks against their definitions."""

import numpy as np
import pytest
from sklearn import metrics

from pulsegate.signals.labels import STATES
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.evaluation.metrics import compute_scores
from pulsegate_model.evaluation.tasks import build_no_neutral_task, list_tasks


def generate_predictions(classes, windows=600):
    random = np.random.default_rng(classes)
    truth = random.integers(classes, size=windows)
    votes = random.integers(1, 5, (windows, classes)) + 2 * np.eye(classes)[truth]  # small counts, so there are ties
    return truth, votes / votes.sum(axis=1, keepdims=True), random.choice(list("abcde"), windows)


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_equal_scikit_learns_pooled_and_for_each_subject(classes):
    truth, probabilities, subject = generate_predictions(classes)
    probabilities[::13] = np.nan
    is_valid = ~np.isnan(probabilities[:, 0])
    predicted = np.where(is_valid, probabilities.argmax(axis=1), -1)
    result = compute_scores(truth, probabilities, subject, list("wxyz"[:classes]))
    for scores, rows in [(result, np.ones(len(truth), bool)), (result["per_wearer"]["c"], subject == "c")]:
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth[rows], predicted[rows], labels=range(classes), average="macro"
        )
        expected = {
            "accuracy": metrics.accuracy_score(truth[rows], predicted[rows]),
            "precision": precision,
            "recall": recall,
            "macro_f1": f1,
            "unknown": np.mean(~is_valid[rows]),
            "auroc": metrics.roc_auc_score(np.eye(classes)[truth[rows & is_valid]], probabilities[rows & is_valid]),
            "windows": rows.sum(),
        }
        assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    counts = metrics.confusion_matrix(truth, predicted, labels=[*range(classes), -1])[:-1]
    assert result["confusion"]["counts"] == counts.tolist()


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 4)
    truth = np.array([0, 0, 1, 1, 1, 1, 1, 1])
    assert compute_scores(truth, probabilities, np.full(8, "a"), ["x", "y"])["calibration_error"] == pytest.approx(0.4)


def test_the_interval_is_over_subjects_not_windows():
    """Ten subjects who are always right and ten who are always wrong: a binomial of 20, however many windows."""
    subject = np.repeat(np.arange(20), 200)
    probabilities = np.eye(2)[subject % 2]
    result = compute_scores(np.zeros(len(subject), int), probabilities, subject.astype(str), ["x", "y"])
    assert result["intervals"]["accuracy"] == pytest.approx([0.3, 0.7], abs=0.051)
    assert result["auroc"] is None


def build_windows(allowed, study):
    blank = np.zeros(len(allowed), int)
    return Examples(STATES, np.array(allowed, bool), np.array(study), blank, blank, blank, blank)


def test_stress_and_three_leave_meditation_out_of_both_labels_and_outputs():
    windows = build_windows(np.eye(4), ["lab"] * 4)
    stress, three, four = list_tasks(windows)
    assert [task.compute_truth(windows).tolist() for task in (stress, three, four, build_no_neutral_task(windows))] == [
        [0, 1, 0, -1],
        [0, 1, 2, -1],
        [0, 1, 2, 3],
        [-1, 1, 0, 0],
    ]
    outputs = np.tile([0.1, 0.25, 0.05, 0.6], (4, 1))
    assert stress.group_probabilities(windows, outputs)[0] == pytest.approx([0.375, 0.625])
    assert three.group_probabilities(windows, outputs)[0] == pytest.approx([0.25, 0.625, 0.125])
    assert build_no_neutral_task(windows).group_probabilities(windows, outputs)[1] == pytest.approx(
        [0.65 / 0.9, 0.25 / 0.9]
    )


def test_a_study_with_partial_labels_is_scored_on_stress_alone_and_with_every_output():
    windows = build_windows([*np.eye(4), [1, 0, 1, 1], [0, 1, 0, 0]], ["lab"] * 4 + ["other"] * 2)
    stress, three, four = list_tasks(windows)
    assert stress.compute_truth(windows)[4:].tolist() == [0, 1]
    assert three.compute_truth(windows)[4:].tolist() == four.compute_truth(windows)[4:].tolist() == [-1, -1]
    outputs = np.tile([0.1, 0.25, 0.05, 0.6], (6, 1))
    assert stress.group_probabilities(windows, outputs)[4:, 1] == pytest.approx([0.25, 0.25])


def test_a_class_with_no_test_windows_is_left_out_of_the_means():
    truth, predicted = np.array([1, 1, 1, 1, 2, 2]), np.array([0, 1, 1, 1, 2, 2])
    result = compute_scores(truth, np.eye(3)[predicted], np.full(6, "a"), ["neutral", "stress", "recovery"])
    expected = metrics.precision_recall_fscore_support(truth, predicted, labels=[1, 2], average="macro")[:3]
    assert (result["precision"], result["recall"], result["macro_f1"]) == pytest.approx(expected, abs=1e-6)
    assert result["per_class"]["neutral"] == {"precision": None, "recall": None, "f1": None}
