"""CogWear: a few minutes of a Stroop task and of rest, in one or two visits. Cognitive load stands in for stress."""

from collections import Counter
from dataclasses import replace
from typing import cast

from pulsegate.core.errors import PulsegateError
from pulsegate.readers import read
from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.sources import File
from pulsegate.readers.study.dataset import Dataset, Session, group_by_subject, skip_on_error
from pulsegate.readers.study.source import DatasetSource
from pulsegate.signals.fingerprints import compute_digest
from pulsegate.signals.recording import Recording

CREDIT = "Grzeszczyk et al., PhysioNet 2023. Its labels are cognitive load, not emotion."
TERMS = "Open Database License"

_BVP_FILE = r"(\d+)/(?:(pre|post)/)?(baseline|cognitive_load)/empatica_bvp\.csv"
# As published, subject 3 lacks files, and the watch's clock is reset in one trial of subject 17.
_DEFECTIVE_TRIALS, _DEFECTIVE_WATCH_TRIALS = {"3/cognitive_load"}, {"3/baseline", "17/pre/baseline"}
_REST_S = 60  # a baseline lasts three minutes, and a rest of five would leave none of it to score


def is_recognized(source: DatasetSource) -> bool:
    return bool(source.match_files(_BVP_FILE))


def read_dataset(source: DatasetSource) -> Dataset:
    sessions: dict[str, tuple[str, Session]] = {}
    skipped: list[str] = []
    defective = _DEFECTIVE_TRIALS | (_DEFECTIVE_WATCH_TRIALS if "watch_bvp" in source.requested_signals else set())
    for file, match in source.match_files(_BVP_FILE):
        subject, _, label = match.groups("")
        name = "/".join(filter(None, match.groups()))
        with skip_on_error(name, skipped, is_expected=name in defective):
            recording = source.signal_store.store_recording(
                replace(_read_recording(cast(File, file.parent), source), name=name)
            )
            sessions[name] = subject, Session(recording, (Trial(0.0, recording.duration_s, label),))
    digest_counts = Counter(compute_digest(session.recording) for _, session in sessions.values())
    for name in [
        name for name, (_, session) in sessions.items() if digest_counts[compute_digest(session.recording)] > 1
    ]:
        skipped.append(f"{name}: another trial has the same samples")
        del sessions[name]
    states_by_label = {"baseline": "not stress", "cognitive_load": "stress"}
    return Dataset(
        "CogWear",
        group_by_subject(sessions.values()),
        CREDIT,
        TERMS,
        tuple(skipped),
        states_by_label,
        "baseline",
        _REST_S,
    )


def _read_recording(directory: File, source: DatasetSource) -> Recording:
    files = [directory / f"empatica_{name}.csv" for name in ("bvp", "eda", "temp")]
    watch_file = [directory / "samsung_bvp.csv"] if "watch_bvp" in source.requested_signals else []
    for file in files[:2] + watch_file:
        if not file.exists():
            raise PulsegateError(f"{file.name} is missing")
    recording = read([file for file in files if file.exists()], source.read_options)
    if not watch_file:
        return recording
    watch = read(watch_file, replace(source.read_options, invert_pulse=True))  # it records raw light intensity
    watch_bvp = watch.signals["bvp"]
    offset_s = watch_bvp.offset_s + (watch.start_unix_s or 0) - (recording.start_unix_s or 0)
    return replace(recording, signals={**recording.signals, "watch_bvp": replace(watch_bvp, offset_s=offset_s)})
