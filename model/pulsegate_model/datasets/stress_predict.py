"""Stress-Predict: its repository as cloned, or each subject's E4 export beside a `labels.csv`."""

import numpy as np

from pulsegate.readers import read
from pulsegate.readers.label_sheets import Trial, validate_spans
from pulsegate.readers.sources import File, open_file
from pulsegate.readers.study import sheets
from pulsegate.readers.study.dataset import Dataset, Session, Subject, UnusableTrialError, skip_on_error
from pulsegate.readers.study.source import DatasetSource, find_runs
from pulsegate.readers.table import Table

CREDIT = "Iqbal et al., Sensors 2022"
TERMS = "MIT licence"

_LABEL_TABLE = r"Improved_All_Combined_hr_rsp_binary\.csv"  # a row a second: participant, two rates, Unix time, label
_RAW_BVP = r"Raw_data/(S(\d+))/BVP\.csv"


def is_recognized(source: DatasetSource) -> bool:
    if source.match_files(_LABEL_TABLE):
        return True
    sheet_matches = source.match_files(r"S\d\d/labels\.csv")
    return bool(sheet_matches) and all(_has_phase_names(file) for file, _ in sheet_matches)


def _has_phase_names(labels: File) -> bool:
    with open_file(labels) as stream:
        text = stream.read(4096)
    return all(word in text for word in (b"non_stress", b"stroop", b"interview"))


def read_dataset(source: DatasetSource) -> Dataset:
    subjects, skipped = _read_repository(source) if source.match_files(_LABEL_TABLE) else sheets.read_subjects(source)
    return Dataset("Stress-Predict", subjects, CREDIT, TERMS, skipped, rest_label="non_stress")


def _read_repository(source: DatasetSource) -> tuple[tuple[Subject, ...], tuple[str, ...]]:
    with open_file(source.match_files(_LABEL_TABLE)[0][0]) as stream:
        table = np.column_stack(Table(stream, lambda cells: len(cells) == 5).read_columns([0, 3, 4]))
    subjects = []
    skipped: list[str] = []
    for file, match in source.match_files(_RAW_BVP):
        with skip_on_error(match[1], skipped):
            _, times_s, is_stress = table[table[:, 0] == int(match[2])].T
            if len(times_s) == 0:
                raise UnusableTrialError("the table of labels has no row for this subject")
            recording = source.signal_store.store_recording(read(file.parent, source.read_options))
            times_s = times_s - (recording.start_unix_s or 0)
            trials = [
                Trial(
                    float(times_s[begin]), float(times_s[end - 1] + 1), "stress" if is_stress[begin] else "non_stress"
                )
                for begin, end in find_runs(is_stress)
            ]
            validate_spans(trials, recording)
            subjects.append(Subject(match[1], (Session(recording, tuple(trials)),)))
    return tuple(subjects), tuple(skipped)
