"""EMOGNITION: film clips for nine emotions, recorded by an Empatica E4, a Samsung watch and a Muse headband."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pulsegate.core.errors import wrap_errors
from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.sources import File, open_file
from pulsegate.readers.study.dataset import Dataset, Session, Subject, UnusableTrialError, skip_on_error
from pulsegate.readers.study.source import DatasetSource
from pulsegate.signals.recording import Recording
from pulsegate.signals.sample_grid import build_signal_from_timestamps
from pulsegate.signals.timestamps import TimestampColumnParser

CREDIT = "Saganowski et al., Scientific Data 2022"
TERMS = "Academic research only, under the owners' signed licence agreement."

Series = tuple[np.ndarray, np.ndarray]  # times in seconds, and values

_FILE = r"(\d+)_([A-Z]+)_(WASHOUT|STIMULUS)_(EMPATICA|SAMSUNG_WATCH|MUSE)\.json"
_KEYS = {
    "EMPATICA": {"bvp": "BVP", "eda": "EDA", "temp": "TEMP", "acc": "ACC"},
    # BVPProcessed was filtered and scaled over the whole recording, so it is not causal.
    "SAMSUNG_WATCH": {"watch_bvp": "BVPRaw", "watch_hr": "heartRate", "watch_acc": "acc", "watch_gyro": "gyr"},
    "MUSE": {f"eeg_{electrode.lower()}": f"RAW_{electrode}" for electrode in ("TP9", "AF7", "AF8", "TP10")},
}


def is_recognized(source: DatasetSource) -> bool:
    return bool(source.match_files(_FILE))


def read_dataset(source: DatasetSource) -> Dataset:
    requested = [device for device, keys in _KEYS.items() if set(keys) & set(source.requested_signals)] or ["EMPATICA"]
    clips: dict[str, dict[str, dict[tuple[str, str], File]]] = {}
    for file, match in source.match_files(_FILE):
        subject, stimulus, phase, device = match[0].upper().strip("/").removesuffix(".JSON").split("_", 3)
        clips.setdefault(subject, {}).setdefault(stimulus, {})[phase, device] = file
    questionnaires = {match[1]: file for file, match in source.match_files(r"(\d+)_QUESTIONNAIRES\.json")}
    subjects = []
    skipped: list[str] = []
    for subject, stimuli in clips.items():
        ratings, sessions = {}, []
        with skip_on_error(f"the ratings of {subject}", skipped):
            ratings = _read_ratings(questionnaires.get(subject))
        for stimulus, files in stimuli.items():
            name = f"{subject} {stimulus}"
            with skip_on_error(name, skipped):
                trial = Trial(0, 0, stimulus.lower(), ratings.get(stimulus, {}))
                shown_s, session = _read_clip(name, files, requested, trial)
                sessions.append(
                    (shown_s, replace(session, recording=source.signal_store.store_recording(session.recording)))
                )
        if sessions:
            subjects.append(
                Subject(subject, tuple(session for _, session in sorted(sessions, key=lambda pair: pair[0])))
            )
    states_by_label = {"baseline": "neutral"}
    return Dataset("EMOGNITION", tuple(subjects), CREDIT, TERMS, tuple(skipped), states_by_label, rest_label="baseline")


def _read_json(file: File) -> Any:
    with wrap_errors(file.name), open_file(file) as stream:
        return json.load(stream)


def _read_ratings(file: File | None) -> dict[str, dict[str, float]]:
    if file is None:
        raise UnusableTrialError("there is no questionnaire")
    return {
        clip["movie"]: {scale.lower(): float(value) for scale, value in (clip["emotions"] | clip["sam"]).items()}
        for clip in _read_json(file)["questionnaires"]
    }


def _read_clip(
    name: str, files: Mapping[tuple[str, str], File], devices: list[str], trial: Trial
) -> tuple[float, Session]:
    """When a clip was shown, and its session. The preceding washout is kept, unlabelled, as context."""
    signals, shown_s = {}, []
    for device in devices:
        if ("STIMULUS", device) not in files:
            raise UnusableTrialError(f"the {device} file is missing")
        during = _read_device(files["STIMULUS", device], device)
        before = _read_device(files["WASHOUT", device], device) if ("WASHOUT", device) in files else {}
        if not during:
            raise UnusableTrialError(f"the {device} file has no samples")
        for signal, series in during.items():
            shown_s += [series[0].min(), series[0].max()]
            parts = (before[signal], series) if signal in before else (series,)
            signals[signal] = build_signal_from_timestamps(
                *(np.concatenate(column) for column in zip(*parts, strict=True))
            )
    origin_s = min(signal.offset_s for signal in signals.values())
    signals = {key: replace(signal, offset_s=round(signal.offset_s - origin_s, 6)) for key, signal in signals.items()}
    trial = replace(trial, start_s=float(min(shown_s) - origin_s), end_s=float(max(shown_s) - origin_s))
    return origin_s, Session(Recording(name, signals), (trial,))  # the times name no zone, so the start stays unknown


def _read_device(file: File, device: str) -> dict[str, Series]:
    content = _read_json(file)
    samples_by_signal = {signal: content[key] for signal, key in _KEYS[device].items() if len(content.get(key, ())) > 1}
    if device == "MUSE":
        times_s = TimestampColumnParser().parse_cells(content["TimeStamp"]) if samples_by_signal else np.empty(0)
        return {signal: (times_s, np.array(values, dtype=np.float32)) for signal, values in samples_by_signal.items()}
    series: dict[str, tuple[np.ndarray, np.ndarray]] = {
        signal: (
            TimestampColumnParser().parse_cells([row[0] for row in rows]),
            np.array([row[1:] for row in rows], dtype=np.float32).squeeze(),
        )
        for signal, rows in samples_by_signal.items()
    }
    if (
        "acc" in series and np.nanmedian(np.linalg.norm(series["acc"][1], axis=1)) > 8
    ):  # gravity is 64 of the E4's counts
        series["acc"] = series["acc"][0], series["acc"][1] / 64
    return series
