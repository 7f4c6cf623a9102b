"""Measure how rounding the EDA changes each training window's features, so that training can ignore those changes."""

from dataclasses import dataclass, replace

import numpy as np

from pulsegate.models.frontends import Arrays, Batch
from pulsegate.models.frontends.default import FrontEnd
from pulsegate.models.frontends.default_features import SIGNALS, compute_features, mask_present_signals
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import MEMORY_S

EDA_DECIMALS = 2  # as many loggers write µS


@dataclass(frozen=True)
class TrainingFrontEnd(FrontEnd):
    """Adds the input `perturbations`: the features with the EDA rounded, less the features themselves."""

    def compute_batch(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Batch:
        batch = super().compute_batch(recording, ends_s, baseline)
        if not batch.usable.any():
            return batch
        features = batch.inputs["features"]
        if eda := recording.slice(ends_s[0] - MEMORY_S, ends_s[-1]).signals.get("eda"):
            recording = replace(recording, signals={"eda": replace(eda, values=eda.values.round(EDA_DECIMALS))})
        usable = {"eda": mask_present_signals(features)[:, SIGNALS.index("eda")]}
        perturbations = np.nan_to_num(compute_features(recording, ends_s[batch.usable], usable) - features)
        return replace(batch, inputs=batch.inputs | {"perturbations": perturbations})
