"""The MIT-BIH records with their annotated beats, as a reference for heart rate and HRV."""

from timing import get_data_directory

# isort: split
from collections.abc import Iterator

import numpy as np
import wfdb

from pulsegate import Recording, Signal


def iterate_annotated_ecgs() -> Iterator[tuple[Recording, np.ndarray, np.ndarray]]:
    """Each record, the time at which each interval ends, and the intervals: NaN unless both beats are normal."""
    for path in sorted((get_data_directory() / "mitdb").glob("*.hea")):
        name = str(path.with_suffix(""))
        record, annotations = wfdb.rdrecord(name), wfdb.rdann(name, "atr")
        is_beat = np.isin(annotations.symbol, list("NAaV"))
        beats_s, is_normal = annotations.sample[is_beat] / record.fs, np.array(annotations.symbol)[is_beat] == "N"
        intervals_s = np.where(is_normal[1:] & is_normal[:-1], np.diff(beats_s), np.nan)
        recording = Recording(name, {"ecg": Signal(record.p_signal[:, 0], record.fs)})
        yield recording, beats_s[1:], intervals_s
