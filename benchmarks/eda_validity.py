"""How often the validity check rejects skin conductance and other signals, with a third of the subjects held out."""

from timing import print_table

# isort: split
import warnings
from collections.abc import Iterator

import numpy as np
from eda_examples import (
    NON_SIGNAL_GENERATORS,
    RATE_HZ,
    SAMPLE_COUNT,
    draw_excerpt,
    draw_log_uniform,
    generate_responses,
    scale_to_conductance,
    simulate_other_device,
)
from fitting import SHOULD_WRITE, fit_detector, write_detector
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from studies import LABORATORY_STUDIES, format_percentage, load_studies

from pulsegate import Signal
from pulsegate.features.detectors import Detector
from pulsegate.features.eda_quality import (
    MAX_LOGITS,
    MIN_CONDUCTANCE_US,
    compute_validity_features,
    detect_inactive_eda,
)
from pulsegate.signals.resample import resample_signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S
from pulsegate.synthetic import synthetic_recording

STUDIES = (*LABORATORY_STUDIES, "cycling", "exam-stress", "nurse-shifts", "noneeg")
VALID_KINDS = (*STUDIES, "other devices, simulated", "textbook SCRs", "demo recording")
SENSOR_NOISE_US = 0.006

Example = tuple[str, int, np.ndarray]  # kind, subject or serial number, samples


def generate_examples(rng: np.random.Generator) -> Iterator[Example]:
    subjects: dict[tuple[str, str], int] = {}
    for item in load_studies(*STUDIES):
        subject, signals = subjects.setdefault((item.study, item.subject), len(subjects)), item.recording.signals
        for index in range(450):
            eda = draw_excerpt(rng, signals["eda"].values)
            if (eda < MIN_CONDUCTANCE_US).mean() > 0.1:  # some bands are off the wrist for an hour
                continue
            if index < 200:
                yield item.study, subject, eda
            elif index < 420:
                gain = draw_log_uniform(rng, 0.5, 1 + min(8, 25 / eda.mean()))
                yield "other devices, simulated", subject, simulate_other_device(rng, gain * eda)
            else:
                yield "resistance at the wrist", subject, (1000 if eda.min() > 10 else 1) / np.maximum(eda, 0.01)
        acc_g = np.linalg.norm(resample_signal(signals["acc"], RATE_HZ).values, axis=1)
        bvp = resample_signal(signals["bvp"], RATE_HZ).values if "bvp" in signals else None
        for index in range(12):
            temperature_c = draw_excerpt(rng, signals["temp"].values)
            yield "temperature", subject, temperature_c if index % 4 else 1.8 * temperature_c + 32
            yield "acceleration", subject, draw_excerpt(rng, acc_g) * rng.choice([1, 9.81, 64])
            if bvp is not None:
                pulse = draw_excerpt(rng, bvp)
                yield "pulse", subject, scale_to_conductance(rng, pulse / (pulse.std() + 1e-9), 0.03)
    for seed in range(90):
        eda = synthetic_recording(2160, seed)[0].signals["eda"].values
        yield from (("demo recording", seed, draw_excerpt(rng, eda)) for _ in range(100))
    yield from (("textbook SCRs", index, generate_responses(rng)) for index in range(8000))
    for kind, generate in NON_SIGNAL_GENERATORS.items():
        for index in range(1000 if kind in ("counter", "vital sign") else 5000):
            samples = generate(rng)
            yield kind, index, simulate_other_device(rng, samples) if rng.random() < 0.3 else samples


def compute_example_features(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features (examples, durations, features) of each example's last window, and whether it is inactive."""
    eda, ends_s = Signal(samples.ravel(), RATE_HZ), MEMORY_S * np.arange(1, len(samples) + 1)
    return compute_validity_features(eda, ends_s).swapaxes(0, 1), detect_inactive_eda(eda, ends_s)


def fit_network(features: np.ndarray, is_invalid: np.ndarray, is_used: np.ndarray) -> Detector:
    network = MLPClassifier(
        (48, 24), alpha=0.03, batch_size=1024, learning_rate_init=0.002, max_iter=60, random_state=0
    )
    targets = np.broadcast_to(is_invalid[:, None], is_used.shape)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # max_iter is the early stop
        return fit_detector(network, features[is_used].astype(np.float32), targets[is_used])


def main() -> None:
    rng = np.random.default_rng(0)
    kinds, subjects, samples = map(np.array, zip(*generate_examples(rng), strict=True))
    history_s = np.where(rng.random(len(kinds)) < 0.6, MEMORY_S, rng.integers(WINDOW_S, MEMORY_S, len(kinds)))
    samples[np.arange(SAMPLE_COUNT) < SAMPLE_COUNT - RATE_HZ * history_s[:, None]] = np.nan
    batches = map(compute_example_features, np.array_split(samples, len(samples) // 200))
    features, is_inactive = map(np.concatenate, zip(*batches, strict=True))
    is_invalid, is_held_out = ~np.isin(kinds, VALID_KINDS), subjects % 3 == 0

    # A calm wrist shows nothing but sensor noise for a minute, so such a short example is no evidence of a fault.
    window = samples[:, -RATE_HZ * WINDOW_S :]
    is_quiet = (window.std(axis=1) < SENSOR_NOISE_US) & (np.diff(window).std(axis=1) > SENSOR_NOISE_US / 10)
    is_ambiguous = is_invalid & is_quiet & (window.mean(axis=1) > 0.08) & (window.mean(axis=1) < 15)
    is_used = ~is_inactive[:, None] & ~np.column_stack([is_ambiguous, is_ambiguous & (history_s < 80)])

    logits = fit_network(features, is_invalid, is_used & ~is_held_out[:, None]).compute_logits(features[is_held_out])
    is_rejected = is_inactive[is_held_out, None] | (logits >= MAX_LOGITS)
    rows = []
    for kind in sorted(dict.fromkeys(kinds.tolist()), key=lambda kind: kind not in VALID_KINDS):
        of_kind = is_rejected[((kinds == kind) & (history_s == MEMORY_S))[is_held_out]]
        rows.append((kind, str(len(of_kind)), format_percentage(of_kind[:, 0]), format_percentage(of_kind.any(axis=1))))
    print_table(("% rejected", "examples", "after 30 s", "after 180 s"), rows)
    if SHOULD_WRITE:
        write_detector("eda_validity", fit_network(features, is_invalid, is_used))


if __name__ == "__main__":
    main()
