"""How often the pulse check accepts real pulses and other signals, and how often it gets their polarity right.

With --fit, print the weights for features/bvp_quality.py instead. They are fitted on every second subject and one
seed. The report uses the other subjects and another seed.
"""

from timing import get_data_directory, print_table

# isort: split
import sys
from collections.abc import Callable, Iterable

import numpy as np
from non_pulses import DURATION_S, RATE_HZ, NonPulses
from sklearn.linear_model import LogisticRegression

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.features.bvp_frames import BvpFrames
from pulsegate.features.bvp_quality import (
    collect_pulse_evidence,
    compute_history_features,
    compute_window_features,
    detect_missing_pulse,
)
from pulsegate.features.bvp_segment import BvpSegment
from pulsegate.features.polarity import RISING, detect_polarity
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.labels import label_windows
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import WINDOW_S, get_window_ends

type Windows = tuple[Signal, np.ndarray]

STUDIES = ("wesad", "stress-predict", "campanella", "galaxyppg")
OFF_WRIST_S = 2000
FIT_SEED, REPORT_SEED = 0, 1
EXAMPLE_COUNT = 60
REJECTED_FRACTIONS = {"window_features": 0.015, "history_features": 0.018}  # of the obscured real windows


def read_subjects(study: str, parity: int) -> list[tuple[Recording, np.ndarray]]:
    """Return every second subject's recording, and the ends of its labelled windows."""
    subjects = []
    for labels_path in sorted((get_data_directory() / study).glob("*/labels.csv"))[parity::2]:
        recording = pulsegate.read(next(labels_path.parent.glob("*.zip"), labels_path.parent))
        ends_s = get_window_ends(recording.duration_s)
        is_labelled = label_windows(read_labels(labels_path, recording), ends_s) != ""
        subjects.append((resample_to_standard_rates(recording), ends_s[is_labelled]))
    return subjects


def draw_examples(non_pulses: NonPulses, kind: str, after_pulse: bool) -> Iterable[Windows]:
    ends_s = get_window_ends(DURATION_S, WINDOW_S)
    for _ in range(EXAMPLE_COUNT // (1 + after_pulse)):
        samples = non_pulses.generators[kind]()
        if after_pulse:
            yield Signal(non_pulses.prepend_pulse(samples), RATE_HZ), DURATION_S + ends_s[:4]
        else:
            yield Signal(samples, RATE_HZ), ends_s


def collect_undecided(
    examples: Iterable[Windows], compute: Callable[[BvpFrames, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the features of the windows that the regressions have to decide."""
    parts = []
    for bvp, ends_s in examples:
        frames = BvpSegment.from_signal(bvp, ends_s).frames
        parts.append(compute(frames, ends_s[collect_pulse_evidence(frames, ends_s).is_undecided]))
    features = np.concatenate(parts)
    return features[np.isfinite(features).all(axis=1)]


def fit_weights(pulses: list[Windows], non_pulses: NonPulses) -> None:
    for field, compute, kinds in (
        ("window_features", compute_window_features, non_pulses.stationary),
        ("history_features", compute_history_features, non_pulses.generators),
    ):
        positives = collect_undecided(pulses, compute)
        negatives = collect_undecided(
            (item for kind in kinds for item in draw_examples(non_pulses, kind, False)), compute
        )
        model = LogisticRegression(C=3, class_weight="balanced", solver="newton-cholesky")
        model.fit(np.vstack([positives, negatives]), np.arange(len(positives) + len(negatives)) < len(positives))
        weights = model.coef_[0].round(2)
        print(field, (*weights.tolist(), round(-float(np.quantile(positives @ weights, REJECTED_FRACTIONS[field])), 2)))


def format_acceptance(examples: Iterable[Windows]) -> tuple[str, str]:
    is_missing = np.concatenate([detect_missing_pulse(*example) for example in examples])
    return str(len(is_missing)), f"{100 * (1 - is_missing.mean()):.1f}"


def print_report(studies: dict[str, list[Windows]], non_pulses: NonPulses) -> None:
    rows = []
    for study, examples in studies.items():
        polarities = np.concatenate(
            [detect_polarity(BvpSegment.from_signal(*item).frames, item[1]) for item in examples]
        )
        rows.append((study, *format_acceptance(examples), f"{100 * np.mean(polarities == RISING):.1f}"))
    print_table(("Pulse", "windows", "accepted, %", "polarity right, %"), rows)
    exams = [pulsegate.read(path).signals["bvp"] for path in (get_data_directory() / "exam-stress").glob("*/*/*.zip")]
    rows = [
        ("exam-stress, off the wrist", *format_acceptance((bvp, get_window_ends(OFF_WRIST_S)) for bvp in exams), "")
    ]
    for kind in non_pulses.generators:
        alone, following = (format_acceptance(draw_examples(non_pulses, kind, after)) for after in (False, True))
        rows.append((kind, *alone, following[1]))
    print_table(("Not a pulse", "windows", "accepted, %", "in the 2 minutes after a pulse, %"), rows)


def main() -> None:
    is_fit = "--fit" in sys.argv
    subjects = {study: read_subjects(study, parity=0 if is_fit else 1) for study in STUDIES}
    wrists = [recording for study in STUDIES[:3] for recording, _ in subjects[study]]
    bedside = pulsegate.read(get_data_directory() / "bidmc_01_Signals.csv.gz")
    non_pulses = NonPulses(FIT_SEED if is_fit else REPORT_SEED, wrists, bedside)
    studies = {study: [(item.signals["bvp"], ends_s) for item, ends_s in items] for study, items in subjects.items()}
    if is_fit:
        fit_weights([example for examples in studies.values() for example in examples], non_pulses)
    else:
        print_report(studies, non_pulses)


if __name__ == "__main__":
    main()
