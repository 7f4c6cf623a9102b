"""Compute the results that tests/regression pins. `make snapshots` runs this file to store new expected values."""

import functools
import os
from pathlib import Path

import numpy as np

import pulsegate
from pulsegate.models import registry
from pulsegate.models.baselines import summarize_rest
from pulsegate.models.model import list_shipped_models
from pulsegate.prediction import iterate_batches
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording

SNAPSHOT_DIRECTORY = Path(__file__).parents[1] / "regression" / "snapshots"

# Path in the data directory, and rest period in seconds.
RECORDINGS = {
    "synthetic": (None, (0, 300)),
    "wesad": ("wesad/S2/S2_E4_Data.zip", (1852, 2152)),
    "bidmc": ("bidmc_01_Signals.csv.gz", (0, 120)),
}
_WRIST_FRONT_ENDS = {
    "default": ("default_2", {}),
    "siamese": ("siamese", {"split": "emd"}),
    "siamese-wavelet": ("siamese", {"split": "wavelet"}),
    "lstm-gru": ("lstm_gru", {"signals": ["bvp", "eda", "temp", "acc"]}),
    "early-fusion": ("early_fusion", {"signals": ["bvp", "eda"]}),
    "stacking": ("stacking", {"signals": ["bvp", "eda", "temp", "acc"], "optional_signals": []}),
    "decision-fusion": ("decision_fusion", {"optional_signals": ["bvp", "eda", "temp"]}),
}
_BEDSIDE_FRONT_ENDS = {
    "early-fusion": ("early_fusion", {"signals": ["ecg"]}),
    "stacking": ("stacking", {"signals": ["ecg"], "optional_signals": []}),
    "decision-fusion": ("decision_fusion", {"optional_signals": ["resp", "bvp"]}),
}
FRONT_ENDS = {"synthetic": _WRIST_FRONT_ENDS, "wesad": _WRIST_FRONT_ENDS, "bidmc": _BEDSIDE_FRONT_ENDS}
FEATURE_CASES = [(recording, front_end) for recording, front_ends in FRONT_ENDS.items() for front_end in front_ends]
ROW_CASES = [(recording, model) for recording in ("synthetic", "wesad") for model in list_shipped_models()]

_MAX_COLUMN_COUNT = 300


@functools.cache
def load_recording(name):
    path = RECORDINGS[name][0]
    return pulsegate.read(Path(os.environ["PULSEGATE_DATA"], path)) if path else synthetic_recording()[0]


def _summarize_columns(values):
    """Per column, over the windows: the mean, a time-weighted mean, the RMS and the fraction that is NaN."""
    columns = values.reshape(len(values), -1).astype(np.float64)
    columns = columns[:, np.unique(np.linspace(0, columns.shape[1] - 1, _MAX_COLUMN_COUNT).round().astype(int))]
    filled, ramp = np.nan_to_num(columns), np.linspace(0, 1, len(columns))[:, None]
    statistics = [filled.mean(0), (filled * ramp).mean(0), np.sqrt((filled**2).mean(0)), np.isnan(columns).mean(0)]
    return np.array(statistics, dtype=np.float32)


def compute_features(recording_name, front_end_name):
    recording, (name, settings) = load_recording(recording_name), FRONT_ENDS[recording_name][front_end_name]
    front_end = registry.restore_front_end({"name": name, "settings": settings})
    rest = summarize_rest(front_end, recording, *RECORDINGS[recording_name][1])
    (batch,) = iterate_batches(front_end, recording, get_window_ends(min(recording.duration_s, 6000), 60), rest)
    arrays = batch.inputs | {f"rest.{key}": values for key, values in rest.items()}
    return {key: _summarize_columns(values) for key, values in arrays.items()}


def compute_rows(recording_name, model):
    columns = {}
    for prefix, rest in (("plain", None), ("rest", RECORDINGS[recording_name][1])):
        rows = pulsegate.predict(load_recording(recording_name), model, rest=rest)
        for name in rows[0].keys() - {"time", "start_s"}:
            dtype = str if name in ("state", "quality", "signals_used") else np.float32
            columns[f"{prefix}.{name}"] = np.array([row[name] for row in rows], dtype=dtype)
    return columns


def get_snapshot_path(kind, recording_name, name):
    return SNAPSHOT_DIRECTORY / f"{kind}_{recording_name}_{name}.npz"


def main():
    for kind, compute, cases in (("features", compute_features, FEATURE_CASES), ("rows", compute_rows, ROW_CASES)):
        for case in cases:
            np.savez_compressed(get_snapshot_path(kind, *case), **dict(sorted(compute(*case).items())))


if __name__ == "__main__":
    main()
