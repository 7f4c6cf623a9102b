"""Cozie: votes on thermal comfort from a watch, each with one heart rate and one reading of the room.

Votes are minutes to days apart. A subject's votes are laid end to end as one recording, and each reading is repeated
for MEMORY_S. Only the last window of each vote is labelled, so its features do not depend on the previous vote.
"""

import math
from collections import Counter

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.sheet import Sheet, open_sheet
from pulsegate.readers.study.dataset import Dataset, Session, Subject
from pulsegate.readers.study.source import DatasetSource, get_natural_sort_key
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S

CREDIT = "The BUDS Group. Its labels are thermal comfort, not emotion."
TERMS = "MIT License"

_FILE = r"cozie_[0-9-]+\.csv"
_VOTES = {9: "prefer_warmer", 10: "no_change", 11: "prefer_cooler"}
_MISSING = -99
_COLUMNS = {
    "hr": "heartRate_cozie",
    "temp": "temperature_mbient",  # from a sensor that is worn with the watch
    "air_temp": "temperature_sensing",
    "humidity": "humidity_sensing",
    "light": "light_sensing",
    "noise": "noise_sensing",
    "co2": "co2_sensing",
    "voc": "voc_sensing",
}
# A vote needs these, so that body and environment are compared on the same votes.
_REQUIRED_VALUES = {
    "vote": "no thermal vote",
    "air_temp": "no room sensor",
    "hr": "no heart rate",
    "temp": "no worn thermometer",
}


def is_recognized(source: DatasetSource) -> bool:
    return bool(source.match_files(_FILE))


def read_dataset(source: DatasetSource) -> Dataset:
    (file, _), *others = source.match_files(_FILE)
    if others:
        raise PulsegateError(f"found several exports, which may overlap; name one, such as {file.name}")
    votes: dict[str, list[dict[str, float]]] = {}
    skip_counts: Counter[str] = Counter()
    columns = _COLUMNS | {"vote": "thermal_cozie", "subject": "user_id"}
    with open_sheet(file, {key: (name,) for key, name in columns.items()}) as table:
        for line, cells in table.iter_records():
            with wrap_errors(f"line {line}"):
                subject, row = cells.pop("subject"), _parse_row(table, cells)
            if reason := next((reason for key, reason in _REQUIRED_VALUES.items() if math.isnan(row[key])), None):
                skip_counts[reason] += 1
            else:
                votes.setdefault(subject, []).append(row)
    for reason, count in skip_counts.items():
        issue_warning(f"cozie: left out {count:,} rows with {reason}")
    subjects = tuple(
        Subject(name, (_build_session(name, votes[name]),)) for name in sorted(votes, key=get_natural_sort_key)
    )
    return Dataset("cozie", subjects, CREDIT, TERMS)


def _parse_row(table: Sheet, cells: dict[str, str]) -> dict[str, float]:
    row = {key: math.nan if (value := table.parse_number(text)) == _MISSING else value for key, text in cells.items()}
    if not (math.isnan(row["vote"]) or row["vote"] in _VOTES):
        raise PulsegateError(f"the vote is {row['vote']:g}, expected 9, 10 or 11")
    return row


def _build_session(name: str, rows: list[dict[str, float]]) -> Session:
    signals = {key: Signal(np.repeat([row[key] for row in rows], MEMORY_S), 1.0) for key in _COLUMNS}
    trials = (
        Trial(number * MEMORY_S - WINDOW_S, number * MEMORY_S, _VOTES[int(row["vote"])])
        for number, row in enumerate(rows, start=1)
    )
    return Session(Recording(name, signals), tuple(trials))
