"""From a recording to rows: windows, quality, front end, classifier."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.files import PathLike
from pulsegate.core.stages import time_stage
from pulsegate.features import quality
from pulsegate.features.bvp_segment import share_bvp_segment
from pulsegate.models import explanations
from pulsegate.models.baselines import summarize_reference, summarize_rest
from pulsegate.models.classifiers import ClassifierSession, compute_softmax
from pulsegate.models.frontends import Arrays, Batch, FrontEnd
from pulsegate.models.model import Model, load_model
from pulsegate.readers import read
from pulsegate.readers.label_sheets import resolve_rest
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.fingerprints import FingerprintIndex
from pulsegate.signals.recording import Recording
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import STEP_S, WINDOW_S, get_window_ends, split_batches, validate_seconds
from pulsegate.writers.rows import UNKNOWN, Row, list_columns
from pulsegate.writers.times import format_utc

SELF = "self"  # as the reference for personalization


def iterate_batches(
    front_end: FrontEnd, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None = None
) -> Iterator[Batch]:
    """The classifier's inputs for windows of a recording, for training and prediction alike."""
    recording = resample_to_standard_rates(recording)
    for batch_ends_s in split_batches(ends_s):
        yield front_end.compute_batch(share_bvp_segment(recording, batch_ends_s), batch_ends_s, baseline)


def get_front_end(model: Model) -> FrontEnd:
    if model.front_end is None:
        raise PulsegateError("this model is an imported network, which takes arrays through model.run, not recordings")
    return model.front_end


def list_row_columns(model: Model, with_rest: bool, explain: bool = False) -> list[str]:
    columns = list_columns(model.classes, similarity=with_rest and "similarity" in model.classifier.outputs)
    return columns + ["explanation"] * explain


class Predictor:
    """Predicts rows on a classifier that stays open: `with model.classifier.open() as session`."""

    def __init__(self, model: Model, session: ClassifierSession, explain: bool = False) -> None:
        self.model = model
        self.session = session
        self.front_end = get_front_end(model)
        self.rest: Arrays | None = None
        self.reference: Arrays | None = None
        self.explain = explain
        self._rest_values: explanations.BaselineValues | None = None
        self._reference_values: explanations.BaselineValues | None = None

    def set_rest(self, recording: Recording, start_s: float, end_s: float) -> None:
        """Compare all later windows with this period. If it is rejected, the previous one stays."""
        self.rest = summarize_rest(self.front_end, recording, start_s, end_s)
        if self.explain and self.rest:
            parts = [(recording.slice(start_s, end_s), get_window_ends(end_s, 1, start_s)[::STEP_S])]
            self._rest_values = explanations.BaselineValues.from_windows("rest", parts)

    def set_reference(self, recordings: Sequence[Recording]) -> None:
        """Personalize all later windows on these recordings of the subject."""
        references = [(recording, get_window_ends(recording.duration_s)) for recording in recordings]
        self.reference = summarize_reference(self.front_end, references)
        if self.explain:
            self._reference_values = explanations.BaselineValues.from_windows("usual", references)

    def predict_rows(self, recording: Recording, ends_s: np.ndarray) -> list[Row]:
        """One row for each window. The recording may be a slice that holds the 180 s before each end."""
        rows = []
        for batch_rows, list_explanations in self.iterate_rows(recording, ends_s):
            if self.explain:
                for row, text in zip(batch_rows, list_explanations(), strict=True):
                    row["explanation"] = text
            rows += batch_rows
        return rows

    def iterate_rows(
        self, recording: Recording, ends_s: np.ndarray
    ) -> Iterator[tuple[list[Row], Callable[[], np.ndarray]]]:
        """Each batch's rows, and a function for their explanations, which take as long again."""
        baseline = (self.rest or {}) | self.reference if self.reference else self.rest
        recording = resample_to_standard_rates(recording)
        for batch_ends_s in split_batches(ends_s):
            shared = share_bvp_segment(recording, batch_ends_s)
            batch = self.front_end.compute_batch(shared, batch_ends_s, baseline)
            yield self.classify_batch(batch, recording.start_unix_s), cache(partial(self._explain_batch, shared, batch))

    def _explain_batch(self, recording: Recording, batch: Batch) -> np.ndarray:
        texts, is_usable = np.empty(len(batch.ends_s), dtype=object), batch.usable
        texts[~is_usable] = explanations.describe_rejections(
            self.front_end, recording, batch.ends_s[~is_usable], batch.quality[~is_usable]
        )
        if is_usable.any():
            effects = explanations.measure_effects(self.front_end, self.session, batch.inputs, self.rest)
            values = explanations.measure_quantities(recording, batch.ends_s[is_usable])
            texts[is_usable] = explanations.describe_effects(
                effects, values, self._reference_values or self._rest_values
            )
        return texts

    def classify_batch(self, batch: Batch, start_unix_s: float | None = None) -> list[Row]:
        empty_row = dict.fromkeys(list_row_columns(self.model, self.rest is not None))
        rows: list[Row] = [
            empty_row | {"start_s": end_s - WINDOW_S, "end_s": end_s, "state": UNKNOWN, "quality": quality_flag}
            for end_s, quality_flag in zip(batch.ends_s.tolist(), batch.quality.tolist(), strict=True)
        ]
        if start_unix_s is not None:
            for row, text in zip(rows, format_utc(start_unix_s + batch.ends_s).tolist(), strict=True):
                row["time"] = text
        if usable_rows := [row for row in rows if row["quality"] == quality.OK]:
            with time_stage("transfer"):
                outputs = self.session.run(batch.inputs, self.rest)
            self._fill_rows(usable_rows, outputs, batch.signals_used)
        return rows

    def _fill_rows(self, rows: list[Row], outputs: Arrays, signals_used: Sequence[str]) -> None:
        classes = self.model.classes
        names = [f"p_{name}" for name in classes]
        for row, probabilities, used in zip(
            rows, compute_softmax(outputs["logits"]).tolist(), signals_used, strict=True
        ):
            row["state"], row["signals_used"] = classes[probabilities.index(max(probabilities))], used
            row.update(zip(names, probabilities, strict=True))
        if "rest_similarity" in rows[0]:
            sigmoids = (1 + np.tanh(outputs["similarity"].ravel() / 2)) / 2
            for row, similarity in zip(rows, sigmoids.tolist(), strict=True):
                row["rest_similarity"] = similarity


def check_recording(model: Model, recording: Recording) -> None:
    """Reject a recording that can give no state, and warn about one that the model was trained on."""
    front_end = get_front_end(model)
    if missing := front_end.describe_missing_signals(recording):
        raise PulsegateError(
            f"{recording.name}: the model needs {missing}, and the recording has only {', '.join(recording.signals)}"
        )
    if absent := [name for name in front_end.optional_signals if name not in recording.signals]:
        issue_warning(f"{recording.name}: the recording has no {' or '.join(absent)}, so the other sensors decide")
    if len(get_window_ends(recording.duration_s)) == 0:
        raise PulsegateError(
            f"{recording.name}: the recording lasts {recording.duration_s:g} s, and one window takes {WINDOW_S} s"
        )
    if FingerprintIndex.from_card(model.card).find_matches(recording):
        issue_warning(
            f"{recording.name}: the model was trained on this recording, so its states look better than a new one's"
        )


def read_reference(
    personalize: Recording | PathLike, recording: Recording | None, read_options: ReadOptions | None
) -> Recording:
    """The recording that `--personalize` names. `recording` is None for a stream."""
    if personalize != SELF:
        return personalize if isinstance(personalize, Recording) else read(personalize, read_options)
    if recording is None:
        raise PulsegateError("--personalize self looks ahead, which a stream cannot; give an earlier recording")
    return recording


def predict(
    recording: Recording | PathLike,
    model: Model | PathLike = "default",
    backend: str | None = None,
    rest: tuple[float, float] | str | None = None,
    step_s: int = STEP_S,
    personalize: Recording | PathLike | None = None,
    read_options: ReadOptions | None = None,
    explain: bool = False,
) -> list[Row]:
    """A row for each 30 s window of a recording, as a dict by column name.

    `rest` is the start and end, in seconds, of a period when the subject sat calmly. If `recording` is a path, it may
    also be a label in the label sheet beside it. `personalize` is "self" or another recording of the same subject.
    `explain` adds the column `explanation`.
    """
    validate_seconds("the step", step_s, 1)
    model = model if isinstance(model, Model) else load_model(model)
    if not isinstance(recording, Recording):
        source, recording = recording, read(recording, read_options)
        if isinstance(source, str | os.PathLike):
            rest = resolve_rest(rest, Path(source), recording, read_options.timezone if read_options else None)
    if isinstance(rest, str):
        raise PulsegateError(
            f"the rest {rest!r} is a label, which needs the recording's path; or give (start_s, end_s)"
        )
    check_recording(model, recording)
    with model.classifier.open(backend) as session:
        predictor = Predictor(model, session, explain)
        if personalize is not None:
            predictor.set_reference([read_reference(personalize, recording, read_options)])
        if rest is not None:
            predictor.set_rest(recording, *rest)
            if not predictor.rest:
                issue_warning("this model uses no rest, so the rest period changes nothing")
        return predictor.predict_rows(recording, get_window_ends(recording.duration_s, step_s))
