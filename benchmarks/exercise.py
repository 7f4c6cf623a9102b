"""How much cycling `predict` calls stress with an intact, a damaged and no accelerometer, and what the gate costs.

Without an accelerometer, each recording is scored with a detector that was fitted without its subject.
"""

from timing import print_table

# isort: split
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
from fitting import SHOULD_WRITE, fit_detector, write_detector
from sklearn.linear_model import LogisticRegression
from studies import LABORATORY_STUDIES, format_percentage, load_studies, replace_samples

import pulsegate
from pulsegate import Recording
from pulsegate.features import exercise
from pulsegate.features.detectors import Detector
from pulsegate.features.exercise import compute_exercise_features
from pulsegate.features.quality import assess_quality
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording

FOLD_COUNT = 6  # one cyclist in each
SWEAT_GAIN = 6
EXERCISE_WEIGHTS = {("bvp", "eda"): 8, ("eda",): 2}  # lower where false positives are likelier

Examples = dict[str, np.ndarray]  # the features of bvp and of eda, and is_exercise


def compute_examples(recording: Recording, ends_s: np.ndarray, is_exercise: bool) -> list[Examples]:
    """Seated subjects count again with a higher conductance, as palm electrodes would show it."""
    variants = [(recording, ends_s)]
    if not is_exercise:
        variants.append((replace_samples(recording, "eda", SWEAT_GAIN * recording.signals["eda"].values), ends_s[::8]))
    return [
        {name: compute_exercise_features(*variant, name) for name in ("bvp", "eda")}
        | {"is_exercise": np.full(len(variant[1]), is_exercise)}
        for variant in variants
    ]


def fit_detectors(examples: list[Examples]) -> dict[str, Detector]:
    columns = {key: np.concatenate([part[key] for part in examples]) for key in examples[0]}
    return {
        "_".join(["exercise", *names]): fit_detector(
            LogisticRegression(class_weight={False: 1, True: weight}),
            np.hstack([columns[name] for name in names]),
            columns["is_exercise"],
        )
        for names, weight in EXERCISE_WEIGHTS.items()
    }


def select_signals(recording: Recording, names: tuple[str, ...]) -> Recording:
    return replace(recording, signals={name: recording.signals[name] for name in names})


def damage_accelerometer(recording: Recording) -> Iterator[tuple[str, Recording]]:
    rng, samples = np.random.default_rng(0), recording.signals["acc"].values
    times_s = np.arange(len(samples))[:, None] / recording.signals["acc"].rate_hz
    yield "intact", recording
    for name, is_damaged, value in (
        ("1 sample in 200 missing", rng.random(times_s.shape) < 0.005, np.nan),
        ("1 sample in 5 missing", rng.random(times_s.shape) < 0.2, np.nan),
        ("1 cell in 200 at 2 g", rng.random(samples.shape) < 0.005, 2),
        ("2 s in 10 missing", times_s % 10 < 2, np.nan),
        ("60 s in 120 missing", times_s % 120 < 60, np.nan),
    ):
        yield name, replace_samples(recording, "acc", np.where(is_damaged, value, samples))
    yield "absent", select_signals(recording, ("bvp", "eda"))


def main() -> None:
    items = load_studies("cycling", *LABORATORY_STUDIES)
    examples = [compute_examples(it.recording, it.ends_s[it.labels != ""], it.study == "cycling") for it in items]
    # The demo's stress has a fast, clean pulse and large SCRs, as sensors on the fingers show it.
    demo_examples = compute_examples(synthetic_recording(8640)[0], get_window_ends(8640), False)
    model = pulsegate.load_model("default")
    is_stress: dict[str, list[np.ndarray]] = {}
    is_motion: dict[tuple[str, ...], dict[str, list[np.bool_]]] = {
        names: defaultdict(list) for names in EXERCISE_WEIGHTS
    }
    for fold in range(FOLD_COUNT):
        training = [part for index, parts in enumerate(examples) if index % FOLD_COUNT != fold for part in parts]
        with patch.object(exercise, "load_detector", fit_detectors(training + demo_examples).get):
            cyclist = items[fold]
            for name, recording in damage_accelerometer(cyclist.recording):
                states = np.array([row["state"] for row in pulsegate.predict(recording, model)])
                is_stress.setdefault(name, []).append(states[cyclist.labels == "exercise"] == "stress")
            for item, names in product(items[fold::FOLD_COUNT], EXERCISE_WEIGHTS):
                ends_s = item.ends_s[np.isin(item.labels, ["stress", "exercise"])]
                flags = assess_quality(select_signals(item.recording, names), ends_s, names)
                is_motion[names][item.study].extend(flags == "motion")

    rows = [(name, *map(format_percentage, [np.concatenate(rides), *rides])) for name, rides in is_stress.items()]
    print_table(("Accelerometer: % of the ride called stress", "all", *(it.subject for it in items[:FOLD_COUNT])), rows)
    studies = ("cycling", *LABORATORY_STUDIES)
    rows = [
        ("+".join(names), *(format_percentage(np.array(is_motion[names][study])) for study in studies))
        for names in EXERCISE_WEIGHTS
    ]
    print_table(("No accelerometer: % motion", "cycling", *(f"{study}, stress" for study in studies[1:])), rows)
    if SHOULD_WRITE:
        for name, detector in fit_detectors([part for parts in examples for part in parts] + demo_examples).items():
            write_detector(name, detector)


if __name__ == "__main__":
    main()
