"""The Siamese network's inputs: the pulse split into three parts, and skin conductance.

The paper scales skin conductance to zero mean, which for one window erases its level. Here it goes in as a logarithm,
which keeps the level and gives a response the same size on dry and on moist skin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.features.polarity import get_rising_windows
from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays
from pulsegate.signals.decomposition import emd
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import WINDOW_S

_EDA_FLOOR_US = 0.02  # keeps the logarithm of dry skin from magnifying sensor noise


def wavelet_split(windows: np.ndarray) -> np.ndarray:
    """(windows, n) to (windows, n, 3): the bands above 2 Hz, from 1 to 2 Hz and below, which sum to the input."""
    pywt = import_optional("pywt", "train")
    slow, middle, *fast = pywt.mra(windows, "db4", level=5, axis=-1, transform="dwt", mode="symmetric")
    return np.stack([sum(fast), middle, slow], axis=-1)


_SPLITS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"emd": emd, "wavelet": wavelet_split}


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    """Gives `bvp` (1920, 3) and `eda` (120, 1), and from a rest `rest_bvp` and `rest_eda`."""

    split: str = "emd"

    signals = ("bvp", "eda")

    def __post_init__(self) -> None:
        if self.split not in _SPLITS:
            raise PulsegateError(f"unknown split {self.split!r}; choose from {', '.join(_SPLITS)}")

    def summarize_rest(self, recording: Recording, ends_s: np.ndarray) -> Arrays:
        """The rest's most typical window: the one with the median skin conductance."""
        levels = recording.signals["eda"].windows(ends_s, WINDOW_S).mean(axis=1)
        median_index = np.argsort(levels, kind="stable")[len(levels) // 2]
        window = self.compute_inputs(recording, ends_s[median_index : median_index + 1], None)
        return {f"rest_{name}": values for name, values in window.items()}

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        bvp = get_rising_windows(recording.signals["bvp"], ends_s)
        bvp -= bvp.mean(axis=1, keepdims=True)
        bvp /= np.maximum(np.sqrt(np.square(bvp).mean(axis=1, keepdims=True)), np.finfo(np.float32).tiny)
        eda = recording.signals["eda"].windows(ends_s, WINDOW_S)
        return {
            "bvp": _SPLITS[self.split](bvp.astype(np.float32)),
            "eda": np.log(np.maximum(eda, 0) + _EDA_FLOOR_US)[:, :, None],
        }
