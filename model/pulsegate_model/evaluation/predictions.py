"""Run a model on labelled recordings through the code that `predict` runs, with and without a rest."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.features import quality
from pulsegate.models.baselines import require_personalization, summarize_reference
from pulsegate.models.frontends import Arrays, Batch
from pulsegate.models.model import Model
from pulsegate.prediction import Predictor
from pulsegate.readers.study.rests import Rest
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.writers.rows import Row
from pulsegate_model.datasets.examples import Examples, concatenate_examples
from pulsegate_model.datasets.study import LabeledRecording

NO_REST, REST, LATER_REST = "no rest", "rest", "later rest"  # the causal conditions
# Personalized on all the subject's recordings; and, as controls, calm or stress windows on themselves alone.
PERSONALIZED, CALM_ONLY, STRESS_ONLY = "personalized", "calm only", "stress only"
REST_REJECTED = "no_rest"  # the quality flag of a window whose rest `predict` would reject


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's predictions for some windows. The dictionaries are by condition."""

    windows: Examples
    rows: Arrays  # of objects: the row that `predict` gives each window, or None if the condition does not score it
    probabilities: Arrays  # (windows, classes), NaN where there is no state
    is_moving: np.ndarray  # where an accelerometer that was left out would have given `motion`
    backend: str
    float_probabilities: Arrays = field(default_factory=dict)
    curves: list[dict[str, list[float]]] = field(default_factory=list)  # one for each fold

    def mask_scored_windows(self, condition: str) -> np.ndarray:
        return self.rows[condition].astype(bool)


def concatenate_predictions(parts: Sequence[Predictions]) -> Predictions:
    def concatenate_field(name: str) -> Arrays:
        return {key: np.concatenate([getattr(part, name)[key] for part in parts]) for key in getattr(parts[0], name)}

    return Predictions(
        concatenate_examples([part.windows for part in parts]),
        concatenate_field("rows"),
        concatenate_field("probabilities"),
        np.concatenate([part.is_moving for part in parts]),
        parts[0].backend,
        concatenate_field("float_probabilities"),
        [curves for part in parts for curves in part.curves],
    )


def predict_windows(model: Model, recordings: Sequence[LabeledRecording], backend: str | None) -> Predictions:
    with model.classifier.open(backend) as session:
        parts = [_predict_recording(Predictor(model, session), labeled) for labeled in recordings]
    return concatenate_predictions(parts)


def _predict_recording(predictor: Predictor, labeled: LabeledRecording) -> Predictions:
    windows, later_rest = labeled.windows, labeled.later_rest
    is_outside_later_rest = ~later_rest.mask_overlapping_windows(windows.ends_s) if later_rest else False
    rows = {condition: np.full(len(windows), None) for condition in (NO_REST, REST, LATER_REST)}
    rows[NO_REST][:] = predictor.predict_rows(labeled.recording, windows.ends_s)
    for condition, rest, is_scored in (
        (REST, labeled.rest, windows.after_rest),
        (LATER_REST, later_rest, windows.after_rest & is_outside_later_rest),
    ):
        if rest and is_scored.any():
            rows[condition][is_scored] = _predict_with_rest(predictor, labeled, rest, rows[NO_REST][is_scored].tolist())
    if labeled.references:
        rows |= _predict_personalized(Predictor(predictor.model, predictor.session), labeled, rows[NO_REST])
    probabilities = {
        condition: np.array([[row and row[f"p_{name}"] for name in windows.classes] for row in condition_rows], float)
        for condition, condition_rows in rows.items()
    }
    return Predictions(windows, rows, probabilities, _detect_motion(labeled), predictor.session.backend)


def _predict_with_rest(predictor: Predictor, labeled: LabeledRecording, rest: Rest, plain_rows: list[Row]) -> list[Row]:
    """The rows of the same windows as `plain_rows`, which had no rest."""
    ends_s = np.array([row["end_s"] for row in plain_rows])
    try:
        predictor.set_rest(rest.recording, rest.start_s, rest.end_s)
    except PulsegateError:
        batch = Batch(ends_s, np.full(len(ends_s), REST_REJECTED), {})
        return predictor.classify_batch(batch, labeled.recording.start_unix_s)
    return (
        predictor.predict_rows(labeled.recording, ends_s) if predictor.rest else plain_rows
    )  # some front ends use no rest


def _predict_personalized(predictor: Predictor, labeled: LabeledRecording, plain_rows: np.ndarray) -> Arrays:
    recording, windows = labeled.recording, labeled.windows
    front_end = require_personalization(predictor.front_end)
    rows = {
        PERSONALIZED: plain_rows.copy(),
        CALM_ONLY: np.full(len(windows), None),
        STRESS_ONLY: np.full(len(windows), None),
    }
    try:
        predictor.set_reference(labeled.references)
        rows[PERSONALIZED][:] = predictor.predict_rows(recording, windows.ends_s)
    except PulsegateError as error:
        issue_warning(f"{windows.subject[0]} is scored without personalization: {error}")
    is_stress = windows.allowed[:, windows.classes.index("stress")]
    for condition, mask in ((CALM_ONLY, ~is_stress), (STRESS_ONLY, is_stress)):
        with suppress(PulsegateError):  # a segment that is too short is not scored
            predictor.reference = summarize_reference(front_end, [(recording, windows.ends_s[mask])])
            rows[condition][mask] = predictor.predict_rows(recording, windows.ends_s[mask])
    return rows


def _detect_motion(labeled: LabeledRecording) -> np.ndarray:
    if labeled.unused_acc is None:
        return np.zeros(len(labeled.windows), dtype=bool)
    accelerometer = resample_to_standard_rates(labeled.unused_acc)
    return quality.assess_quality(accelerometer, labeled.windows.ends_s, ()) == "motion"
