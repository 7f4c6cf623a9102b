"""What AMIGOS and DEAP share: each trial is one video's samples at 128 Hz, without timestamps, and its ratings."""

from collections.abc import Mapping, Sequence

import numpy as np

from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.study.dataset import Session, UnusableTrialError
from pulsegate.readers.study.source import DatasetSource
from pulsegate.readers.units import convert_units
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import WINDOW_S

RATE_HZ = 128
LABEL = "video"
TERMS = "Academic research only, under the owners' signed licence agreement."


def build_clip_session(
    name: str, channels: Mapping[str, np.ndarray], scales: Sequence[str], ratings: np.ndarray, source: DatasetSource
) -> Session:
    """The publishers give no units, so the samples are converted only if `read_options` has one."""
    for signal, values in channels.items():
        if len(values) < WINDOW_S * RATE_HZ:
            raise UnusableTrialError(f"the trial lasts {len(values) / RATE_HZ:.0f} s, expected at least {WINDOW_S} s")
        if not np.isfinite(values).any():
            raise UnusableTrialError(f"{signal} is all NaN")
    rated = {scale: float(value) for scale, value in zip(scales, ratings.ravel(), strict=False) if np.isfinite(value)}
    if not min(rated.get("valence", 0), rated.get("arousal", 0)) > 0:
        raise UnusableTrialError("the valence or arousal rating is missing")
    converted = {key: np.array(convert_units(key, values, "", source.read_options)) for key, values in channels.items()}
    recording = source.signal_store.store_recording(
        Recording(name, {key: Signal(values, RATE_HZ) for key, values in converted.items()})
    )
    return Session(recording, (Trial(0.0, recording.duration_s, LABEL, rated),))
