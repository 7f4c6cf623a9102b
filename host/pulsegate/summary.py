"""One row for each subject and group of spans: a model's states, and the physiological measures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.core.files import PathLike
from pulsegate.core.progress import track_progress
from pulsegate.features import quality, statistics
from pulsegate.features.heart import list_beats
from pulsegate.features.measures import COVERAGES, MEASURES, compute_measures
from pulsegate.features.pooling import SpanMeasures, pool_measures, select_span
from pulsegate.models.model import Model, load_model
from pulsegate.prediction import SELF, Predictor, check_recording
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.study.dataset import Dataset, Session, Subject, name_sheet_columns
from pulsegate.readers.study.loading import open_dataset
from pulsegate.readers.study.rests import find_rest, require_rest
from pulsegate.signals.labels import Period, normalize_label
from pulsegate.signals.recording import MAIN_SIGNALS, Recording
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.timestamps import find_zone
from pulsegate.signals.windows import MEMORY_S, STEP_S, get_window_ends, validate_seconds
from pulsegate.writers.frames import build_frame
from pulsegate.writers.rows import UNKNOWN, Row

if TYPE_CHECKING:
    import pandas

LABEL, HOUR, RECORDING = "label", "hour", "recording"

_FIRST_MEASURES = ("heart_rate_bpm", "rmssd_ms", "skin_level_us", "skin_responses_per_min")
_MEASURES_BY_COUNT = {"n_heart_rate": "heart_rate_bpm", "n_rmssd": "rmssd_ms"}
_CHANGING_MEASURES = tuple(name for name in MEASURES if name not in COVERAGES)
_HOUR_S = 3600


@dataclass(frozen=True)
class _Span:
    """A period of one recording that belongs to one group."""

    group: tuple[str | None, ...]  # a value for each key of `by`
    rows: list[Row]  # of `predict`
    measures: SpanMeasures
    rest_measures: dict[str, float]  # empty without a rest


@dataclass(frozen=True)
class Summary:
    """A data set's table and the settings behind it. `by` holds label, hour, recording, or columns of the sheet."""

    dataset: Dataset
    model: Model
    by: tuple[str, ...] = (LABEL,)
    rest_label: str | None = None
    step_s: int = STEP_S
    personalize: bool = False
    backend: str | None = None
    zone: tzinfo | None = None  # of the hours; None is this computer's

    def __post_init__(self) -> None:
        validate_seconds("the step", self.step_s, 1)
        choices = dict.fromkeys([LABEL, HOUR, RECORDING, *self.dataset.sheet_columns])
        if not self.by or (unknown_keys := [key for key in self.by if key not in choices]):
            actual = repr(unknown_keys[0]) if self.by else "nothing"
            raise PulsegateError(f"{self.dataset.name}: --by expects one of {', '.join(choices)}, not {actual}")

    @property
    def group_columns(self) -> list[str]:
        reserved_names = ["wearer", *self._value_columns, *["task"] * (LABEL in self.by)]
        names = name_sheet_columns(self.by, reserved_names) | {LABEL: "task"}
        return [names[key] for key in self.by]

    @property
    def columns(self) -> list[str]:
        return ["wearer", *self.group_columns, *self._value_columns]

    @property
    def _value_columns(self) -> list[str]:
        return [
            *("spans", "duration_s", "shorter_than_memory", "windows"),
            *(f"n_{name}" for name in quality.QUALITY_FLAGS),
            *(f"p_{name}" for name in self.model.classes),
            *(*_FIRST_MEASURES, *_MEASURES_BY_COUNT, "n_intervals"),
            *(name for name in MEASURES if name not in _FIRST_MEASURES),
            *(f"fraction_{name}" for name in (*self.model.classes, UNKNOWN)),
            *(f"change_{name}" for name in _CHANGING_MEASURES if self.rest_label),
        ]

    @property
    def rows(self) -> list[Row]:
        return self._tables[0]

    @property
    def recording_rows(self) -> list[Row]:
        """The same with a row for each recording of a subject, and the key `recording`."""
        return self._tables[1]

    @cached_property
    def _tables(self) -> tuple[list[Row], list[Row]]:
        rows, recording_rows, subjects = [], [], self.dataset.subjects
        with (
            self.model.classifier.open(self.backend) as classifier_session,
            track_progress(subjects, len(subjects), "Subjects") as tracked_subjects,
        ):
            for subject in tracked_subjects:
                with wrap_errors(subject.name, "cannot be summarized"):
                    predictor = Predictor(self.model, classifier_session)
                    if self.personalize:
                        predictor.set_reference(subject.recordings)
                    visits = [self._list_spans(subject, session, predictor) for session in subject.sessions]
                pooled = self._pool_groups(subject, [span for spans in visits for span in spans])
                rows += pooled
                for session, spans in zip(subject.sessions, visits, strict=True):
                    own_rows = pooled if len(visits) == 1 else self._pool_groups(subject, spans)
                    recording_rows += [row | {RECORDING: session.recording.name} for row in own_rows]
        return rows, recording_rows

    def _list_spans(self, subject: Subject, session: Session, predictor: Predictor) -> list[_Span]:
        rest, has_states, groups = None, True, list(self._split_session(session))
        if label := self.rest_label:
            rest = require_rest(subject, find_rest(subject, session, [label], self.dataset.rest_s), label)
            try:
                predictor.set_rest(rest.recording, rest.start_s, rest.end_s)
            except PulsegateError as error:  # probabilities without a rest would not be comparable with the others
                issue_warning(f"{subject.name} has measures and no states: {error}")
                has_states = False
        is_own_rest = rest is not None and rest.recording is session.recording
        rest_periods = [(rest.start_s, rest.end_s)] if rest else []
        measured = self._measure_periods(
            session.recording, [period for _, period in groups] + rest_periods * is_own_rest
        )
        if rest and not is_own_rest:
            measured += self._measure_periods(rest.recording, rest_periods)
        rest_measures = pool_measures([measured.pop()]) if rest else {}
        rows = _predict_windows(predictor, session.recording, _merge_ends([span.ends_s for span in measured]))
        if not has_states:
            rows = {
                end_s: dict.fromkeys(row) | {"state": UNKNOWN, "quality": row["quality"]} for end_s, row in rows.items()
            }
        return [
            _Span(group, [rows[end_s] for end_s in measures.ends_s], measures, rest_measures)
            for (group, _), measures in zip(groups, measured, strict=True)
        ]

    def _pool_groups(self, subject: Subject, spans: Sequence[_Span]) -> list[Row]:
        spans_by_group: dict[tuple[str | None, ...], list[_Span]] = {}
        for span in spans:
            spans_by_group.setdefault(span.group, []).append(span)
        return [
            {"wearer": subject.name} | dict(zip(self.group_columns, group, strict=True)) | self._pool_spans(members)
            for group, members in spans_by_group.items()
        ]

    def _split_session(self, session: Session) -> Iterator[tuple[tuple[str | None, ...], Period]]:
        """Each period with its values of `by`. Hours alone divide the whole recording, labelled or not."""
        recording, splits_hours = session.recording, HOUR in self.by and HOUR not in self.dataset.sheet_columns
        labelled = [((t.start_s, t.end_s), {**t.columns, LABEL: t.label}) for t in session.trials]
        if splits_hours and not needs_labels(self.by):
            labelled = [((0.0, recording.duration_s), {})]
        for period, cells in labelled:
            for hour, part in _split_hours(recording, period, self.zone) if splits_hours else [("", period)]:
                values = {HOUR: hour, RECORDING: recording.name} | cells
                yield tuple(values.get(key) or None for key in self.by), part

    def _measure_periods(self, recording: Recording, periods: Sequence[Period]) -> list[SpanMeasures]:
        recording = resample_to_standard_rates(recording)
        grids = [get_window_ends(min(end, recording.duration_s), self.step_s, max(start, 0)) for start, end in periods]
        ends_s = _merge_ends(grids)
        measures, beats = compute_measures(recording, ends_s), list_beats(recording)
        return [select_span(period, grid, ends_s, measures, beats) for period, grid in zip(periods, grids, strict=True)]

    def _pool_spans(self, spans: Sequence[_Span]) -> Row:
        durations_s = [span.measures.duration_s for span in spans]
        rows, classes = [row for span in spans for row in span.rows], self.model.classes
        values = pool_measures([span.measures for span in spans])
        for name in classes:
            values[f"p_{name}"] = _compute_mean([row[f"p_{name}"] for row in rows])
        for name in (*classes, UNKNOWN):
            values[f"fraction_{name}"] = _compute_mean([row["state"] == name for row in rows])
        if self.rest_label:  # each visit has its own rest, which counts for as long as the visit's spans last
            for name in _CHANGING_MEASURES:
                rest_value = np.average([span.rest_measures[name] for span in spans], weights=durations_s)
                values[f"change_{name}"] = values[name] - float(rest_value)
        return {
            "spans": len(spans),
            "duration_s": float(sum(durations_s)),
            "shorter_than_memory": bool(min(durations_s) < MEMORY_S),
            "windows": len(rows),
            **{f"n_{name}": sum(row["quality"] == name for row in rows) for name in quality.QUALITY_FLAGS},
            **{
                count_name: sum(int(np.isfinite(span.measures.windows[name]).sum()) for span in spans)
                for count_name, name in _MEASURES_BY_COUNT.items()
            },
            **{name: None if math.isnan(value) else value for name, value in values.items()},
        }


def needs_labels(by: Sequence[str]) -> bool:
    return HOUR not in by or not set(by) <= {HOUR, RECORDING}


def open_summary(
    path: PathLike,
    by: str | Sequence[str] | None = LABEL,
    model: Model | PathLike = "default",
    rest: str | None = None,
    step_s: int = STEP_S,
    personalize: str | None = None,
    backend: str | None = None,
    read_options: ReadOptions | None = None,
) -> Summary:
    """Load the model and the data set. A `by` of None means the column `phase` if there is one, or else the label."""
    if personalize not in (None, SELF):
        raise PulsegateError(f"a data set can only be personalized on {SELF!r}, not on {personalize!r}")
    keys = tuple(dict.fromkeys(map(normalize_label, [by] if isinstance(by, str) else by or ())))
    model = model if isinstance(model, Model) else load_model(model)
    zone = find_zone(read_options.timezone if read_options else None)
    dataset = open_dataset(path, read_options, needs_labels(keys))
    if by is None:
        keys = ("phase" if "phase" in dataset.sheet_columns else LABEL,)
    return Summary(dataset, model, keys, rest, step_s, bool(personalize), backend, zone)


def summarize_dataset(
    path: PathLike,
    by: str | Sequence[str] = LABEL,
    model: Model | PathLike = "default",
    rest: str | None = None,
    step_s: int = STEP_S,
    personalize: str | None = None,
    backend: str | None = None,
    read_options: ReadOptions | None = None,
) -> pandas.DataFrame:
    """A row for each subject and each value of `by`: label, hour, recording, or columns of the label sheet."""
    summary = open_summary(path, by, model, rest, step_s, personalize, backend, read_options)
    return build_frame(summary.rows, summary.columns)


def _predict_windows(predictor: Predictor, recording: Recording, ends_s: np.ndarray) -> dict[int, Row]:
    """The rows by their ends. A recording that lacks the model's signals still has its measures."""
    missing = predictor.front_end.describe_missing_signals(recording)
    if missing and not recording.signals.keys().isdisjoint(MAIN_SIGNALS):
        issue_warning(f"{recording.name}: the model needs {missing}, so the recording has measures and no states")
    elif len(ends_s):
        check_recording(predictor.model, recording)
    return {row["end_s"]: row for row in predictor.predict_rows(recording, ends_s)}


def _split_hours(recording: Recording, period: Period, zone: tzinfo | None) -> Iterator[tuple[str, Period]]:
    """The parts of `period` in each hour of the clock, or in each hour since the start if its time is unknown."""
    start_s, end_s = period
    while start_s < end_s:
        name, elapsed_s = str(int(start_s // _HOUR_S)), start_s % _HOUR_S
        if recording.start_unix_s is not None:
            moment = datetime.fromtimestamp(round(recording.start_unix_s + start_s, 3), zone).astimezone(zone)
            name = moment.replace(minute=0).isoformat(timespec="minutes")
            elapsed_s = 60 * moment.minute + moment.second + moment.microsecond / 1e6
        yield name, (start_s, min(start_s + _HOUR_S - elapsed_s, end_s))
        start_s += _HOUR_S - elapsed_s


def _merge_ends(grids: Sequence[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.empty(0, np.int64), *grids]))


def _compute_mean(values: Sequence[float | None]) -> float:
    return float(statistics.compute_mean(np.array(values, dtype=float)))
