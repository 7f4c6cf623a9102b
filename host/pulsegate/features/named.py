"""Features by name, `sensor.feature`: the inputs of the scikit-learn classifiers. NaN marks a missing value."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pulsegate.core.errors import PulsegateError

_MAX_MAGNITUDE = 1e30  # a sixth moment can overflow float32, and scikit-learn sums features to check them


def validate_sensors(sensors: Sequence[str], supported: Collection[str]) -> None:
    """Validate a front end's sensor list, which may come from a model file."""
    if not sensors or len(set(sensors)) < len(sensors) or not set(sensors) <= set(supported):
        raise PulsegateError(
            f"the front end's sensors must be some of {', '.join(supported)}, each once; found {list(sensors)}"
        )


def name_features(sensor: str, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        f"{sensor}.{name}": np.clip(values, -_MAX_MAGNITUDE, _MAX_MAGNITUDE).astype(np.float32)
        for name, values in features.items()
    }


def get_sensor(name: str) -> str:
    return name.partition(".")[0]


def stack_features(inputs: Mapping[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    """The named features as a matrix (windows, columns). A feature of sub-windows takes several columns."""
    return np.column_stack([inputs[name] for name in names])
