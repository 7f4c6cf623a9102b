"""Front ends turn windows of a recording into a classifier's inputs.

Each is a module here with a frozen dataclass `FrontEnd`, which inherits from the one below and is listed in
`pulsegate.models.registry`. Its fields must be plain JSON values.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pulsegate.core.stages import time_stage
from pulsegate.features import quality
from pulsegate.signals.recording import Recording

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Batch:
    """Windows with their quality flags. `inputs` and `signals_used` have one entry for each `usable` window."""

    ends_s: np.ndarray
    quality: np.ndarray
    inputs: Arrays
    signals_used: Sequence[str] = ()

    @property
    def usable(self) -> np.ndarray:
        return self.quality == quality.OK


class FrontEnd(ABC):
    """Recordings are at the standard rates, and `ends_s` are the windows' ends in whole seconds, in ascending order.

    A window's inputs depend only on the 180 s up to its end, and on `baseline`: the summaries of a rest period and of a
    personalization reference. They have the same bits in any batch, and wherever the slice of the recording starts.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    signals: tuple[str, ...]  # required
    optional_signals: tuple[str, ...] = ()

    @property
    def uses_rest(self) -> bool:
        return type(self).summarize_rest is not FrontEnd.summarize_rest

    def describe_missing_signals(self, recording: Recording) -> str:
        """The signals without which `recording` can give no state, as text, or "" if it has enough."""
        if missing := [name for name in self.signals if name not in recording.signals]:
            return " and ".join(missing)
        has_any = self.signals or not recording.signals.keys().isdisjoint(self.optional_signals)
        return "" if has_any else " or ".join(self.optional_signals)

    def assess_quality(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        """`ok` for each window that can support a state, and otherwise the reason."""
        return quality.assess_quality(recording, ends_s, self.signals)

    def summarize_rest(self, recording: Recording, ends_s: np.ndarray) -> Arrays:
        """The baseline from the usable windows of a rest period, or {} if unused. `recording` is only that period."""
        return {}

    @abstractmethod
    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        """Float32 inputs by name for usable windows, which lie along the first axis."""

    def compute_batch(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Batch:
        flags = self.assess_quality(recording, ends_s)
        if not len(usable_ends_s := ends_s[flags == quality.OK]):
            return Batch(ends_s, flags, {})
        with time_stage("features"):
            inputs = self.compute_inputs(recording, usable_ends_s, baseline)
        return Batch(ends_s, flags, inputs, self.list_signals_used(recording, inputs, len(usable_ends_s)))

    def list_signals_used(self, recording: Recording, inputs: Arrays, window_count: int) -> Sequence[str]:
        """The signals behind each window's inputs, joined by `+`."""
        names = [name for name in self.signals + self.optional_signals if name in recording.signals]
        return ["+".join(names)] * window_count
