"""The real recordings of the quality benchmarks, at the standard rates, with their windows and labels."""

from timing import get_data_directory

# isort: split
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import pulsegate
from pulsegate import Recording
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.labels import label_windows
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import WINDOW_S, get_window_ends

LABORATORY_STUDIES = ("wesad", "stress-predict", "campanella")


@dataclass(frozen=True)
class StudyRecording:
    study: str
    subject: str
    recording: Recording
    ends_s: np.ndarray
    labels: np.ndarray  # of each window, or ""


@cache
def load_study(study: str) -> list[StudyRecording]:
    """In `cycling`, the windows from the first to the last button press have the label `exercise`."""
    directory, items = get_data_directory() / study, []
    for path in sorted(directory.rglob("signals.csv.gz" if study == "noneeg" else "*.zip")):
        recording = resample_to_standard_rates(pulsegate.read(path))
        ends_s = get_window_ends(recording.duration_s)
        labels = np.full(len(ends_s), "", dtype="U8")
        if study == "cycling":
            labels[(ends_s - WINDOW_S >= recording.tags_s[0]) & (ends_s <= recording.tags_s[-1])] = "exercise"
        elif path.with_name("labels.csv").exists():
            labels = label_windows(read_labels(path.with_name("labels.csv"), recording), ends_s)
        subject = path.relative_to(directory).parts[0].removesuffix(".zip")
        items.append(StudyRecording(study, subject, recording, ends_s, labels))
    return items


def load_studies(*studies: str) -> list[StudyRecording]:
    return [item for study in studies for item in load_study(study)]


def replace_samples(recording: Recording, name: str, samples: np.ndarray) -> Recording:
    return replace(recording, signals={**recording.signals, name: replace(recording.signals[name], values=samples)})


def format_percentage(is_counted: np.ndarray) -> str:
    return f"{100 * np.mean(is_counted):.1f}"
