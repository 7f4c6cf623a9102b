"""AMIGOS, preprocessed: its ECG, EDA and the subjects' own ratings."""

from itertools import zip_longest

import numpy as np

from pulsegate.core.errors import wrap_errors
from pulsegate.readers.sources import open_file
from pulsegate.readers.study.dataset import Dataset, UnusableTrialError, group_by_subject, skip_on_error
from pulsegate.readers.study.source import DatasetSource
from pulsegate_model.datasets.clips import RATE_HZ, TERMS, build_clip_session

CREDIT = "Miranda-Correa, Abadi, Sebe and Patras, IEEE Transactions on Affective Computing 2021"

_FILE = r"Data_Preprocessed_(P\d+)\.mat"
_VARIABLES = ("joined_data", "labels_selfassessment")
_COLUMNS = {"ecg": 14, "eda": 16}
_COLUMNS_ON_REQUEST = {"second_ecg": 15}
_FLAGS = ("neutral", "disgust", "happiness", "surprise", "anger", "fear", "sadness")
_SCALES = ("arousal", "valence", "dominance", "liking", "familiarity", *_FLAGS)  # DEAP has valence first
_BASELINE_S = 5


def is_recognized(source: DatasetSource) -> bool:
    return bool(source.match_files(_FILE))


def read_dataset(source: DatasetSource) -> Dataset:
    from scipy.io import loadmat

    columns = _COLUMNS | {
        name: column for name, column in _COLUMNS_ON_REQUEST.items() if name in source.requested_signals
    }
    sessions = []
    skipped: list[str] = []
    for file, match in source.match_files(_FILE):
        with wrap_errors(file.name), open_file(file) as stream:
            # The published files fail SciPy's check of their compressed streams.
            variables = loadmat(stream, variable_names=_VARIABLES, verify_compressed_data_integrity=False)
            trials = zip_longest(*(variables[name].ravel() for name in _VARIABLES), fillvalue=np.empty(0))
        for number, (samples, ratings) in enumerate(trials, start=1):
            name = f"{match[1]} trial {number}"
            with skip_on_error(name, skipped):
                if samples.shape[1:] != (17,):
                    raise UnusableTrialError(
                        f"the shape is {samples.shape}, expected (n, 17)" if samples.size else "the trial is empty"
                    )
                channels = {signal: samples[_BASELINE_S * RATE_HZ :, column] for signal, column in columns.items()}
                sessions.append((match[1], build_clip_session(name, channels, _SCALES, ratings, source)))
    return Dataset("AMIGOS", group_by_subject(sessions), CREDIT, TERMS, tuple(skipped))
