"""The names that model files use for front ends, their settings and classifiers.

They are part of the file format, so they never change, whatever the modules and fields are called.
"""

import importlib
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.models.classifiers import Classifier, classic, network
from pulsegate.models.frontends import FrontEnd

Entry = TypeVar("Entry")

# By stored name: the module in frontends/, and the field for each stored setting. A module is imported only when a
# file names it, because some import SciPy, which takes longer than predicting two hours.
_FRONT_ENDS: dict[str, tuple[str, dict[str, str]]] = {
    "decision_fusion": ("decision_fusion", {"optional_signals": "optional_signals"}),
    "default": ("two_sensor", {"centres": "centers", "spreads": "stds"}),
    "default_2": (
        "default",
        {
            "signals": "optional_signals",
            "features": "feature_names",
            "centres": "centers",
            "spreads": "stds",
            "subject_spreads": "subject_stds",
            "baselines": "baselines",
        },
    ),
    "early_fusion": ("early_fusion", {"signals": "signals"}),
    "lstm_gru": ("lstm_gru", {"signals": "signals", "means": "means", "spreads": "spreads"}),
    "siamese": ("siamese", {"split": "split"}),
    "stacking": ("stacking", {"signals": "signals", "optional_signals": "optional_signals"}),
}
_CLASSIFIERS: dict[str, type[classic.Classifier] | type[network.Classifier]] = {
    "classic": classic.Classifier,
    "network": network.Classifier,
}


def _get_entry(entries: Mapping[str, Entry], name: str, description: str) -> Entry:
    if name not in entries:
        raise PulsegateError(f"unknown {description} {name!r}; this version of pulsegate has {', '.join(entries)}")
    return entries[name]


def describe_front_end(front_end: FrontEnd) -> dict[str, Any]:
    """The front end's entry in model.json."""
    name = {f"{FrontEnd.__module__}.{module}": name for name, (module, _) in _FRONT_ENDS.items()}[front_end.__module__]
    return {"name": name, "settings": {key: getattr(front_end, field) for key, field in _FRONT_ENDS[name][1].items()}}


def restore_front_end(description: Mapping[str, Any]) -> FrontEnd:
    module, fields = _get_entry(_FRONT_ENDS, description["name"], "front end")
    settings = {
        _get_entry(fields, key, "front end setting"): tuple(value) if isinstance(value, list) else value
        for key, value in description["settings"].items()
    }
    return importlib.import_module(f"{FrontEnd.__module__}.{module}").FrontEnd(**settings)


def get_classifier_kind(classifier: Classifier) -> str:
    return next(kind for kind, classifier_type in _CLASSIFIERS.items() if isinstance(classifier, classifier_type))


def restore_classifier(kind: str, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Classifier:
    return _get_entry(_CLASSIFIERS, kind, "kind of classifier").from_arrays(description, arrays)
