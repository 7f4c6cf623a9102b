"""The workstation side: data sets, recipes, training, quantization and evaluation."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pulsegate_model.interface import evaluate, train

__all__ = ["evaluate", "train"]

# TensorFlow reads these when it is imported. By default it logs every absent GPU library to standard error.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
# It would split each sum among the cores, and a seed would then give another model on each machine.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def __getattr__(name: str) -> Any:
    """Imported on first use: the board imports this package for its data sets, and cannot train."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.interface"), name)
