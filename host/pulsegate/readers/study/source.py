"""The files of a data set, as the reader of its layout receives them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File
from pulsegate.readers.study.signal_store import SignalStore


@dataclass(frozen=True)
class DatasetSource:
    root: File  # the directory, archive or file that the user named
    files: list[File]
    read_options: ReadOptions
    requested_signals: Collection[str]  # a second device is read only on request, because it can take gigabytes
    signal_store: SignalStore = field(default_factory=SignalStore)  # takes each recording as soon as it is read

    def match_files(self, pattern: str) -> list[tuple[File, re.Match[str]]]:
        """The files whose path ends in a match of `pattern`, S2 before S10."""
        paths = ((file, str(file).replace("\\", "/")) for file in self.files)
        matches = [(file, match) for file, path in paths if (match := re.search(f"(?:^|/){pattern}$", path, re.I))]
        return sorted(matches, key=lambda pair: get_natural_sort_key(str(pair[0])))


def get_natural_sort_key(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))]


def find_runs(values: np.ndarray) -> Iterable[tuple[int, int]]:
    """The start index and the exclusive end index of each run of equal values."""
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]])).tolist()
    return zip(starts, [*starts[1:], len(values)], strict=True)
