"""DEAP, preprocessed, as `.dat` pickles or `.mat` files: its peripheral signals and ratings."""

import numpy as np

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers.sources import File, get_suffix, open_file
from pulsegate.readers.study.dataset import Dataset, group_by_subject, skip_on_error
from pulsegate.readers.study.sheets import SHEET_PATTERN
from pulsegate.readers.study.source import DatasetSource
from pulsegate_model.datasets.clips import RATE_HZ, TERMS, build_clip_session
from pulsegate_model.datasets.pickles import ArrayPickle

CREDIT = "Koelstra et al., IEEE Transactions on Affective Computing 2012"

_FILE = r"(s\d\d)\.(?:dat|mat)"
_CHANNELS = {"eda": 36, "resp": 37, "bvp": 38, "temp": 39}
_SCALES = ("valence", "arousal", "dominance", "liking")
_BASELINE_S = 3


def is_recognized(source: DatasetSource) -> bool:
    # A WFDB record may be called s01.dat too, but only a user's study has label sheets.
    return bool(source.match_files(_FILE)) and not source.match_files(SHEET_PATTERN)


def read_dataset(source: DatasetSource) -> Dataset:
    sessions = []
    skipped: list[str] = []
    # Both forms hold the same subjects, so one file of each name is read.
    for subject, file in {match[1].lower(): file for file, match in source.match_files(_FILE)}.items():
        for number, (samples, ratings) in enumerate(zip(*_read_arrays(file), strict=True), start=1):
            name = f"{subject} trial {number}"
            with skip_on_error(name, skipped):
                channels = {signal: samples[row, _BASELINE_S * RATE_HZ :] for signal, row in _CHANNELS.items()}
                sessions.append((subject, build_clip_session(name, channels, _SCALES, ratings, source)))
    return Dataset("DEAP", group_by_subject(sessions), CREDIT, TERMS, tuple(skipped))


def _read_arrays(file: File) -> tuple[np.ndarray, np.ndarray]:
    from scipy.io import loadmat

    with wrap_errors(file.name), open_file(file) as stream:
        if get_suffix(file) == ".mat":
            variables = loadmat(stream, variable_names=("data", "labels"))
            data, labels = variables["data"], variables["labels"]
        else:
            content = ArrayPickle(stream)
            data, labels = content.get_array("data"), content.get_array("labels")
        if data.ndim != 3 or data.shape[1] != 40 or labels.shape != (len(data), len(_SCALES)):
            raise PulsegateError(f"data is {data.shape} and labels is {labels.shape}, expected (n, 40, m) and (n, 4)")
    return data, labels
