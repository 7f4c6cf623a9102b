"""Stress and affect from a wristband."""

import importlib
from typing import TYPE_CHECKING, Any

from pulsegate.core.errors import PulsegateError, PulsegateWarning

if TYPE_CHECKING:
    from pulsegate.measurement import detect_beats, detect_scrs, measure_windows
    from pulsegate.models.model import Model, load_model
    from pulsegate.prediction import predict
    from pulsegate.readers import read
    from pulsegate.report.plot import plot_recording
    from pulsegate.signals.decomposition import emd
    from pulsegate.signals.recording import Recording, Signal
    from pulsegate.summary import summarize_dataset

__all__ = [
    "Model",
    "PulsegateError",
    "PulsegateWarning",
    "Recording",
    "Signal",
    "detect_beats",
    "detect_scrs",
    "emd",
    "load_model",
    "measure_windows",
    "plot_recording",
    "predict",
    "read",
    "summarize_dataset",
]

# Imported on first use, so that `pulsegate --help` does not wait for NumPy and SciPy.
_MODULES = {
    "Model": "models.model",
    "Recording": "signals.recording",
    "Signal": "signals.recording",
    "detect_beats": "measurement",
    "detect_scrs": "measurement",
    "emd": "signals.decomposition",
    "load_model": "models.model",
    "measure_windows": "measurement",
    "plot_recording": "report.plot",
    "predict": "prediction",
    "read": "readers",
    "summarize_dataset": "summary",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
