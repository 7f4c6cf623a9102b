"""Hide one physiological quantity at a time from a classifier, to measure how much each one moves its output."""

from collections.abc import Iterator, Mapping

import numpy as np

from pulsegate.features.named import get_sensor
from pulsegate.models.frontends import Arrays, FrontEnd, default, two_sensor
from pulsegate.models.frontends.default_features import FEATURE_GROUPS

_QUANTITIES_BY_GROUP = {
    "rate": "heart_rate",
    "rate_swing": "heart_rate",
    "size": "pulse_amplitude",
    "size_swing": "pulse_amplitude",
    "breathing_in_size": "pulse_amplitude",
    "regularity": "pulse_regularity",
    "shape": "pulse_shape",
    "breathing_in_rate": "hrv",
    "level": "scl",
    "trend": "scl_slope",
    "climbing": "scl_slope",
    "responses": "scrs",
}
_FEATURE_QUANTITIES = np.array([_QUANTITIES_BY_GROUP[group] for group in FEATURE_GROUPS])
_CHANNEL_QUANTITIES = {
    "bvp": ["heart_rate", "pulse_shape", "pulse_regularity"],
    "eda": ["scl", "scrs"],
    "temp": ["temp"],
    "acc": ["acc"] * 4,
}


def iterate_hidden_inputs(front_end: FrontEnd, inputs: Arrays, rest: Arrays | None) -> Iterator[tuple[str, Arrays]]:
    """Yield each quantity or sensor that the model takes, and `inputs` with it hidden."""
    if isinstance(front_end, default.FrontEnd | two_sensor.FrontEnd):
        module = default if isinstance(front_end, default.FrontEnd) else two_sensor
        blocks = {"broad": module.BROAD_BLOCKS, "narrow": module.NARROW_BLOCKS}
        columns = {name: np.concatenate(list(indices.values())) for name, indices in blocks.items() if name in inputs}
        yield from _zero_channels(inputs, {name: _FEATURE_QUANTITIES[indices] for name, indices in columns.items()})
    elif "sequence" in inputs:  # lstm-gru. The others are told by their inputs, since importing them costs SciPy.
        channels = np.concatenate([_CHANNEL_QUANTITIES[name] for name in front_end.signals])
        yield from _zero_channels(inputs, {"sequence": channels})
    elif inputs.keys() == {"bvp", "eda"}:  # siamese
        # Waveforms have no neutral value, so the rest's window stands in. Without one: a flat pulse, and 1 µS.
        bvp, eda = (rest["rest_bvp"], rest["rest_eda"]) if rest else (np.zeros(1, "f4"), np.zeros((1, 1, 1), "f4"))
        log_levels = inputs["eda"].mean(axis=1, keepdims=True)
        yield "bvp", inputs | {"bvp": np.broadcast_to(bvp, inputs["bvp"].shape)}
        yield "scl", inputs | {"eda": inputs["eda"] - log_levels + eda.mean()}
        yield "scrs", inputs | {"eda": np.broadcast_to(eda - eda.mean() + log_levels, inputs["eda"].shape)}
    else:  # named features, which the estimators impute
        for sensor in dict.fromkeys(map(get_sensor, inputs)):
            names = [name for name in inputs if get_sensor(name) == sensor]
            yield sensor, inputs | {name: np.full_like(inputs[name], np.nan) for name in names}


def _zero_channels(inputs: Arrays, quantities: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Arrays]]:
    """The inputs are standardized, so zero is the typical training value, or no change from the baseline."""
    for quantity in dict.fromkeys(np.concatenate(list(quantities.values())).tolist()):
        hidden = {name: inputs[name].copy() for name in quantities}
        for name, values in hidden.items():
            values[..., np.flatnonzero(quantities[name] == quantity)] = 0
        yield quantity, inputs | hidden
