"""How many rows change their state and stay `ok` when one signal of a real recording is damaged. Seeded."""

from timing import QUICK, print_table

# isort: split
import sys
import warnings
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from studies import LABORATORY_STUDIES, format_percentage, load_study, replace_samples

import pulsegate
from pulsegate import Recording, Signal

SUBJECT_STEP = 12 if QUICK else 4
MAINS_HZ = 50.03  # a grid is never exactly at its nominal frequency


def damage_signal(name: str, signal: Signal, rng: Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Each kind of damage and the damaged samples. Sizes follow the pulse's IQR, or the median conductance."""
    samples, indices = signal.values, np.arange(len(signal.values))
    times_s = indices / signal.rate_hz
    lower_quartile, median, upper_quartile = np.quantile(samples, [0.25, 0.5, 0.75])
    if name == "bvp":
        iqr = upper_quartile - lower_quartile
        spike, jump, hum, drift, drift_period_s, gain, resolution = 20 * iqr, 10 * iqr, iqr / 2, 3 * iqr, 20, 3, iqr / 8
    else:
        spike, jump, hum, drift, drift_period_s, gain, resolution = median, median / 2, 0.02, median / 10, 1800, 2, 0.01

    def draw_onsets(mean_interval_s: float) -> np.ndarray:
        return np.sort(rng.integers(len(samples), size=max(1, round(signal.end_s / mean_interval_s))))

    def draw_segments(max_duration_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Whether each sample lies in a segment, one every 120 s, and the index at which the latest one began."""
        onsets = draw_onsets(120)
        latest = np.maximum(onsets.searchsorted(indices, "right") - 1, 0)
        lengths = max_duration_s * signal.rate_hz * rng.uniform(0.5, 1, len(onsets))
        return (indices >= onsets[latest]) & (indices < (onsets + lengths)[latest]), onsets[latest]

    spiked, onsets = samples.copy(), draw_onsets(30)
    spiked[onsets] += spike * rng.choice([-1, 1], len(onsets)) * rng.uniform(0.5, 1, len(onsets))
    yield "spikes", spiked
    jump_counts = draw_onsets(300).searchsorted(indices, "right")
    yield "offset jumps", samples + jump * rng.uniform(0.5, 1, jump_counts[-1] + 1)[jump_counts] * (jump_counts % 2)
    yield "clipping", np.clip(samples, *np.quantile(samples, [0.05, 0.95]))
    is_inside, onsets = draw_segments(5)
    yield "flat segments", np.where(is_inside, samples[onsets], samples)
    yield "dropped samples", np.where(draw_segments(1)[0], np.nan, samples)
    yield "mains hum", samples + hum * np.sin(2 * np.pi * MAINS_HZ * times_s)
    yield "baseline drift", samples + drift * np.sin(2 * np.pi * (times_s / drift_period_s + rng.random()))
    yield "gain change", samples * gain ** (draw_onsets(900).searchsorted(indices, "right") % 2)
    yield "coarse quantization", np.round(samples / resolution) * resolution
    yield "twice as coarse", np.round(samples / (2 * resolution)) * 2 * resolution


def main() -> None:
    """Naming `bvp` or `eda` on the command line damages only that signal."""
    names = [name for name in ("bvp", "eda") if name in sys.argv] or ["bvp", "eda"]
    model = pulsegate.load_model("default")

    def predict_states(recording: Recording) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # the model was trained on some of these recordings
            return np.array([row["state"] for row in pulsegate.predict(recording, model)])

    outcomes: dict[str, dict[str, list[np.ndarray]]] = {}
    items = [item for study in LABORATORY_STUDIES for item in load_study(study)[::SUBJECT_STEP]]
    for seed, item in enumerate(items):
        expected = predict_states(item.recording)
        for name in names:
            for kind, samples in damage_signal(name, item.recording.signals[name], np.random.default_rng(seed)):
                actual = predict_states(replace_samples(item.recording, name, samples))
                outcome = np.column_stack([(actual != expected) & (actual != "unknown"), actual == "unknown"])
                outcomes.setdefault(kind, {}).setdefault(name, []).append(outcome[expected != "unknown"])
    rows = [
        (kind, *(format_percentage(column) for name in names for column in np.concatenate(parts[name]).T))
        for kind, parts in outcomes.items()
    ]
    row_count = sum(map(len, outcomes["spikes"][names[0]]))
    columns = [f"{name}: {outcome}" for name in names for outcome in ("changed", "unknown")]
    print_table((f"% of {row_count} rows in {len(items)} recordings", *columns), rows)


if __name__ == "__main__":
    main()
