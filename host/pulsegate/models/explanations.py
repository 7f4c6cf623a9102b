"""The column `explanation`: the quantities that moved a row's probability most, or why the row has no state."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.features import quality, statistics
from pulsegate.features.heart import MIN_ECG_RATE_HZ
from pulsegate.features.measures import compute_measures
from pulsegate.models.classifiers import ClassifierSession, compute_softmax
from pulsegate.models.evidence import iterate_hidden_inputs
from pulsegate.models.frontends import Arrays, FrontEnd
from pulsegate.signals.recording import Recording
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import WINDOW_S, tile_windows

_MIN_THIRD_EFFECT = 0.25  # relative to the largest, for a third quantity to be named
_HISTORY_S, _AMPLITUDE_S = 150, 2
_MIN_UNDISTORTED_COVERAGE = 0.3  # with fewer clean beats, movement sets the amplitude
_SIGNAL_TITLES = {"bvp": "pulse", "eda": "skin conductance", "ecg": "ECG", "temp": "temperature", "acc": "acceleration"}
_REASONS = {
    "gap": "{} samples are missing",
    "no_pulse": "no heartbeat is found in the {}",
    "no_contact": "the {} sensor has no skin contact",
    "motion": "rhythmic movement or exercise, which raises heart rate and sweating as stress does",
}


@dataclass(frozen=True)
class BaselineValues:
    """The medians of `measure_quantities` over a baseline, and what an explanation calls that baseline."""

    title: str
    values: Mapping[str, float]

    @classmethod
    def from_windows(cls, title: str, parts: Sequence[tuple[Recording, np.ndarray]]) -> "BaselineValues":
        """`parts` are recordings, each with the ends of its windows."""
        measured = [
            measure_quantities(resample_to_standard_rates(part), ends_s) for part, ends_s in parts if len(ends_s)
        ]
        columns = {name: np.concatenate([part[name] for part in measured]) for name in measured[0]} if measured else {}
        return cls(title, {name: float(_compute_median(values)) for name, values in columns.items()})


def measure_effects(front_end: FrontEnd, session: ClassifierSession, inputs: Arrays, rest: Arrays | None) -> Arrays:
    """By quantity: how much the probability of each window's state falls when that quantity is hidden."""
    probabilities = compute_softmax(session.run(inputs, rest)["logits"])
    states = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    return {
        quantity: (probabilities - compute_softmax(session.run(hidden, rest)["logits"]))[states]
        for quantity, hidden in iterate_hidden_inputs(front_end, inputs, rest)
    }


def measure_quantities(recording: Recording, ends_s: np.ndarray) -> Arrays:
    """The windows' measures, and their pulse amplitude in the device's units, now and over the last _HISTORY_S."""
    amplitudes = np.full((len(ends_s), _HISTORY_S // _AMPLITUDE_S), np.nan)
    if bvp := recording.signals.get("bvp"):
        segment_ends_s, segments = tile_windows(ends_s, _HISTORY_S, _AMPLITUDE_S)
        amplitudes = np.ptp(statistics.mask_infinite(bvp.windows(segment_ends_s, _AMPLITUDE_S)), axis=1)[segments]
    recent = {
        "amplitude": _compute_median(amplitudes[:, -WINDOW_S // _AMPLITUDE_S :]),
        "past_amplitude": _compute_median(amplitudes),
    }
    # An ECG that is too slow for beat detection must not stop a prediction that does not use it.
    signals = {name: one for name, one in recording.signals.items() if name != "ecg" or one.rate_hz >= MIN_ECG_RATE_HZ}
    return compute_measures(Recording(recording.name, signals), ends_s) | recent


def describe_effects(effects: Arrays, values: Arrays, baseline: BaselineValues | None) -> list[str]:
    """For each window, its two or three largest effects. One that worked against the state follows `despite`."""
    texts = []
    for index, window_effects in enumerate(np.column_stack(list(effects.values()))):
        window = {name: float(column[index]) for name, column in values.items()}
        ranked = sorted(zip(effects, window_effects, strict=True), key=lambda pair: -abs(pair[1]))[:3]
        limits = (0, 0, _MIN_THIRD_EFFECT * abs(ranked[0][1]))
        phrases = [
            "despite " * bool(effect < 0) + describe_quantity(quantity, window, baseline)
            for (quantity, effect), limit in zip(ranked, limits, strict=False)
            if abs(effect) > limit
        ]
        phrases.sort(key=lambda phrase: phrase.startswith("despite "))
        texts.append("; ".join(phrases) or "no single quantity changes this result")
    return texts


def describe_quantity(quantity: str, window: Mapping[str, float], baseline: BaselineValues | None) -> str:
    """In words and units. A quantity whose measure is empty in this window is only named."""

    def format_measure(title: str, name: str, unit: str, decimals: int = 0) -> str:
        if math.isnan(value := window[name]):
            return title
        text = f"{title} {value:.{decimals}f}{unit}"
        if baseline is None or math.isnan(change := value - baseline.values.get(name, math.nan)):
            return text
        return f"{text}, {_format_change(change, decimals, '', baseline.title)}"

    rate, slope, coverage = (
        window[name] for name in ("skin_responses_per_min", "skin_slope_us_per_min", "beat_coverage")
    )
    match quantity:
        case "heart_rate" | "hr":
            return format_measure("heart rate", "heart_rate_bpm", "")
        case "bvp" | "ecg":
            return f"{_SIGNAL_TITLES[quantity]} waveform, with {format_measure('heart rate', 'heart_rate_bpm', '')}"
        case "hrv":
            return format_measure("heart rate variability", "rmssd_ms", " ms")
        case "pulse_amplitude":
            has_baseline = baseline is not None and baseline.values.get("amplitude", 0) > 0
            usual = baseline.values["amplitude"] if baseline and has_baseline else window["past_amplitude"]
            if not (usual > 0 and window["amplitude"] > 0):
                return "pulse amplitude"
            title = baseline.title if baseline and has_baseline else "the last minutes"
            change = _format_change(100 * (window["amplitude"] / usual - 1), 0, "%", title)
            return f"pulse amplitude {change}" + ", distorted" * (coverage < _MIN_UNDISTORTED_COVERAGE)
        case "pulse_regularity" if not math.isnan(coverage):
            return f"pulse regular {coverage:.0%} of the time"
        case "scl" | "eda":
            return format_measure("skin conductance", "skin_level_us", " µS", 2)
        case "scl_slope" if abs(slope) >= 0.005:
            return f"skin conductance {'rising' if slope > 0 else 'falling'} {abs(slope):.2f} µS a minute"
        case "scl_slope":
            return "skin conductance trend" if math.isnan(slope) else "skin conductance steady"
        case "scrs":
            return "skin responses" if math.isnan(rate) else f"{rate:.0f} skin responses a minute"
        case "temp":
            return format_measure("skin temperature", "temperature_c", " °C", 1)
        case "acc":
            return format_measure("movement", "activity_g", " g", 3)
        case "resp":
            return format_measure("respiration", "respiration_per_min", " a minute")
    return quantity.replace("_", " ")


def describe_rejections(front_end: FrontEnd, recording: Recording, ends_s: np.ndarray, flags: np.ndarray) -> list[str]:
    """For each window without a state, what is wrong with each of the model's signals."""
    names = [*front_end.signals, *(name for name in front_end.optional_signals if name in recording.signals)]
    flags_by_signal = quality.assess_signals(recording, ends_s, names)
    texts = []
    for index, flag in enumerate(flags):
        faults = [(name, flags_by_signal[name][index]) for name in names if flags_by_signal[name][index] != quality.OK]
        reasons = (
            _REASONS[fault].format(_SIGNAL_TITLES.get(name, name)) for name, fault in faults or [("signal", flag)]
        )
        texts.append("; ".join(dict.fromkeys(reasons)))
    return texts


def _format_change(change: float, decimals: int, unit: str, baseline_title: str) -> str:
    if round(change, decimals) == 0:
        return f"equal to {baseline_title}"
    return f"{abs(change):.{decimals}f}{unit} {'above' if change > 0 else 'below'} {baseline_title}"


def _compute_median(values: np.ndarray) -> np.ndarray:
    return statistics.compute_quantiles(values, [0.5])[0]
