"""Which period of a subject's recordings serves as the rest of each of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import PurePath

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.readers.study.dataset import Session, Subject
from pulsegate.signals.labels import describe_missing_rest, find_rest_period
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import REST_S, WINDOW_S

_MIN_BREAK_S = 60


@dataclass(frozen=True, eq=False)
class Rest:
    recording: Recording
    start_s: float
    end_s: float

    def mask_later_windows(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        """The windows that may use this rest: those after it, and all of another recording."""
        return (recording is not self.recording) | (ends_s - WINDOW_S >= self.end_s)

    def mask_overlapping_windows(self, ends_s: np.ndarray) -> np.ndarray:
        return (ends_s > self.start_s) & (ends_s - WINDOW_S < self.end_s)


def find_rest(subject: Subject, session: Session, labels: Collection[str], max_length_s: float) -> Rest | None:
    """The session's own rest, or else that of the subject's nearest session that has one."""
    for other in sorted(subject.sessions, key=lambda other: _measure_distance(session.recording, other.recording)):
        if period := find_rest_period(other.trials, labels, other.recording.duration_s, max_length_s):
            return Rest(other.recording, *period)
    return None


def require_rest(subject: Subject, rest: Rest | None, label: str) -> Rest:
    """`rest`, which `--rest label` asked for."""
    if rest is None:
        raise PulsegateError(f"{subject.name} has {describe_missing_rest(label, subject.trials)}")
    return rest


def _measure_distance(recording: Recording, other: Recording) -> tuple[float, ...]:
    """A sort key. The recordings of one visit share a directory, or start close together, or have similar names."""
    return (
        recording is not other,
        -_count_common_prefix(PurePath(recording.name).parts, PurePath(other.name).parts),
        abs((recording.start_unix_s or 0) - (other.start_unix_s or 0)),
        -_count_common_prefix(recording.name, other.name),
    )


def _count_common_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first, second))))


def find_later_rest(session: Session, labels: Collection[str], rest: Rest) -> Rest | None:
    """The end of the longest break after `rest`, or with no break the end of a later span with one of `labels`."""
    after_s = rest.end_s if rest.recording is session.recording else 0.0
    breaks = [(before.end_s, after.start_s) for before, after in pairwise(session.trials)]
    resting = [(trial.start_s, trial.end_s) for trial in session.trials if trial.label in labels]
    for candidates in (breaks, resting):
        later = [(start, end) for start, end in candidates if start > after_s and end - start >= _MIN_BREAK_S]
        if later:
            start_s, end_s = max(later, key=lambda period: period[1] - period[0])
            return Rest(session.recording, max(start_s, end_s - REST_S), end_s)
    return None
