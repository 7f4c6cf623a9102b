"""WESAD: the official pickles, or each subject's E4 export beside a `labels.csv`."""

import csv
from collections.abc import Iterator
from dataclasses import replace

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.sources import File, open_file
from pulsegate.readers.study import sheets
from pulsegate.readers.study.dataset import Dataset, Failure, Session, Subject, skip_on_error
from pulsegate.readers.study.source import DatasetSource, find_runs
from pulsegate.signals.recording import Recording, Signal
from pulsegate_model.datasets.pickles import ArrayPickle

CREDIT = "Schmidt, Reiss, Duerichen, Marberger and Van Laerhoven, ICMI 2018, doi 10.1145/3242969.3242985"
TERMS = "Scientific, non-commercial use with credit. A model trained on it carries these terms."

_PICKLE, _QUESTIONNAIRE, _EXPORT = r"(S\d+)\.pkl", r"(S\d+)_quest\.csv", r"S\d+_E4_Data\.zip"
_CHEST_HZ = 700
_LABELS = {1: "neutral", 2: "stress", 3: "amusement", 4: "meditation"}
_PHASES = {"Base": "neutral", "TSST": "stress", "Fun": "amusement", "Medi 1": "meditation", "Medi 2": "meditation"}
_WRIST_HZ = {"bvp": 64, "eda": 4, "temp": 4, "acc": 32}
_CHEST = {"ecg": "ecg", "resp": "resp"}
_CHEST_ON_REQUEST = {"emg": "emg", "chest_eda": "eda", "chest_temp": "temp", "chest_acc": "acc"}


def is_recognized(source: DatasetSource) -> bool:
    return any(source.match_files(pattern) for pattern in (_PICKLE, _QUESTIONNAIRE, _EXPORT))


def read_dataset(source: DatasetSource) -> Dataset:
    if pickles := source.match_files(_PICKLE):
        subjects = tuple(Subject(match[1], (_read_pickle(file, source),)) for file, match in pickles)
        listed = {match[1] for _, match in source.match_files(_QUESTIONNAIRE)}
        missing = sorted(listed - {subject.name for subject in subjects})
        skipped: list[str] = [Failure(f"{name}: {name}.pkl is missing") for name in missing]
    elif sheets.is_recognized(source):
        subjects, left_out = sheets.read_subjects(source)
        skipped = list(left_out)
    else:
        raise PulsegateError("WESAD's labels are in its SX.pkl files; found neither those nor labels.csv files")
    questionnaires = {match[1]: file for file, match in source.match_files(_QUESTIONNAIRE)}
    subjects_by_name = {subject.name: subject for subject in subjects}
    for name in [name for name in subjects_by_name if name in questionnaires]:
        with skip_on_error(f"the ratings of {name}", skipped):
            subjects_by_name[name] = _add_ratings(subjects_by_name[name], questionnaires[name])
    return Dataset("WESAD", tuple(subjects_by_name.values()), CREDIT, TERMS, tuple(skipped), rest_label="neutral")


def _read_pickle(file: File, source: DatasetSource) -> Session:
    with wrap_errors(file.name), open_file(file) as stream:
        content = ArrayPickle(stream)
        signals = {
            name: Signal(content.get_array("signal", "wrist", name).squeeze() / (64 if name == "acc" else 1), rate_hz)
            for name, rate_hz in _WRIST_HZ.items()
        }
        requested = {name: key for name, key in _CHEST_ON_REQUEST.items() if name in source.requested_signals}
        for name, key in (_CHEST | requested).items():
            if (values := content.find_array("signal", "chest", key)) is not None:
                signals[name] = Signal(values.squeeze(), _CHEST_HZ)
        for name, signal in signals.items():
            if signal.values.ndim != 1 + name.endswith("acc"):
                raise PulsegateError(
                    f"{name} has the shape {signal.values.shape}, expected {'(n, 3)' if 'acc' in name else '(n,)'}"
                )
        labels = content.get_array("label").ravel()
        trials = [
            Trial(begin / _CHEST_HZ, end / _CHEST_HZ, _LABELS[labels[begin]])
            for begin, end in find_runs(labels)
            if labels[begin] in _LABELS
        ]
    return Session(source.signal_store.store_recording(Recording(str(file), signals)), tuple(trials))


def _add_ratings(subject: Subject, questionnaire: File) -> Subject:
    """Valence and arousal are rated once for each phase, in the order of the phases."""
    with open_file(questionnaire) as stream:
        rows = list(csv.reader(stream.read().decode("utf-8-sig").splitlines(), delimiter=";"))
    phases = [_PHASES[cell] for cells in _select_rows(rows, "# ORDER") for cell in cells if cell in _PHASES]
    ratings = [{"valence": float(cells[0]), "arousal": float(cells[1])} for cells in _select_rows(rows, "# DIM")]
    if len(ratings) != len(phases) or not phases:
        raise PulsegateError(f"{questionnaire.name} has {len(ratings)} DIM rows for {len(phases)} phases")
    by_label = {
        label: iter([r for phase, r in zip(phases, ratings, strict=True) if phase == label]) for label in phases
    }

    def rate_trial(trial: Trial) -> Trial:
        return replace(trial, ratings=next(by_label.get(trial.label, iter(())), trial.ratings))

    return Subject(
        subject.name,
        tuple(replace(session, trials=tuple(map(rate_trial, session.trials))) for session in subject.sessions),
    )


def _select_rows(rows: list[list[str]], heading: str) -> Iterator[list[str]]:
    return (cells[1:] for cells in rows if cells[:1] == [heading])
