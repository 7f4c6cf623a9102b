"""Augment the training windows of the default model, so that it depends on no single subject, study or feature."""

import numpy as np

from pulsegate.models.frontends import Arrays
from pulsegate.models.frontends.default import BROAD_BLOCKS, FrontEnd
from pulsegate.models.frontends.default_features import FEATURE_GROUPS, FEATURE_SIGNALS, SIGNALS, mask_present_signals
from pulsegate_model.datasets.examples import Examples

SUBJECT_SHIFT = 0.7  # of the difference between two subjects' mean features
REST_JITTER = 0.5  # of the difference between two similar windows: a rest is only a sample of the subject's calm state
REST_FRACTION = 0.5  # of the windows that have a rest, so that one model serves with and without
ROUNDED_FRACTION = 0.15  # of the windows, whose EDA is rounded
NOISE = 0.3
INPUT_DROPOUT = GROUP_DROPOUT = 0.2
CLASS_BALANCE = 0.25  # 0 draws classes at their frequency, and 1 draws them equally often
EXACT_STUDY_WEIGHT = 2  # of a study with exact labels, relative to one with partial labels
SINGLE_SIGNAL_FRACTION = 0.1  # of the windows that have both signals, for each signal

_BROAD_GROUPS = FEATURE_GROUPS[np.concatenate(list(BROAD_BLOCKS.values()))]


def hide_signals(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The features with one signal set to NaN in some of the windows that have both."""
    draws = np.where(mask_present_signals(features).all(axis=1), rng.random(len(features)), 1)
    hidden_names = np.array([*SIGNALS, ""])[np.minimum(draws // SINGLE_SIGNAL_FRACTION, len(SIGNALS)).astype(np.intp)]
    return np.where(hidden_names[:, None] == FEATURE_SIGNALS, np.float32("nan"), features)


class Augmenter:
    def __init__(self, examples: Examples, front_end: FrontEnd, rng: np.random.Generator) -> None:
        self._examples, self._front_end, self._rng = examples, front_end, rng
        features = examples.inputs["features"]
        self._imputed = np.where(np.isnan(features), np.array(front_end.centers, np.float32), features)
        subjects, subject_indices = np.unique(examples.subject, return_inverse=True)
        self._subject_means = np.stack([self._imputed[subject_indices == i].mean(axis=0) for i in range(len(subjects))])
        self._strata = subject_indices * (len(examples.classes) + 1) + examples.labels + 1
        self._stratum_order = np.argsort(self._strata, kind="stable")
        self._sampling_probabilities = self._compute_sampling_probabilities()
        # "Not stress" is sitting and waiting. Left open, a new study's calm would be called amusement or meditation.
        is_neutral = np.array(examples.classes) == "neutral"
        self._allowed = np.where((examples.allowed & is_neutral).any(axis=1)[:, None], is_neutral, examples.allowed)

    def draw_examples(self, count: int) -> Arrays:
        """Values of the input `broad`, and the classes that each example allows."""
        rng, examples = self._rng, self._examples
        rows = rng.choice(len(examples), count, p=self._sampling_probabilities)
        first_mean, second_mean = rng.choice(self._subject_means, (2, count))
        perturbations = examples.inputs["perturbations"][rows] * (rng.random((count, 1)) < ROUNDED_FRACTION)
        shifts = SUBJECT_SHIFT * (first_mean - second_mean)
        features = hide_signals(examples.inputs["features"][rows] + perturbations + shifts, rng)
        jitter = REST_JITTER * (self._draw_similar_features(rows) - self._draw_similar_features(rows))
        changes = np.where(np.isnan(features), features, examples.inputs["changes"][rows] + jitter)
        changes[~examples.after_rest[rows] | (rng.random(count) >= REST_FRACTION)] = np.nan
        inputs = self._front_end.encode_inputs(features, changes)["broad"]
        # The columns after these say which signals are missing, and stay exact.
        inputs[:, : len(_BROAD_GROUPS)] = self._corrupt_inputs(inputs[:, : len(_BROAD_GROUPS)], _BROAD_GROUPS)
        return {"broad": inputs, "allowed": self._allowed[rows]}

    def _compute_sampling_probabilities(self) -> np.ndarray:
        """A study's weight is independent of its size. With partial labels, half is stress and half is not."""
        labels, probabilities = self._examples.labels + 1, np.zeros(len(self._examples))
        for study in np.unique(self._examples.study):
            rows = self._examples.study == study
            balance, weight = (CLASS_BALANCE, EXACT_STUDY_WEIGHT) if labels[rows].all() else (1.0, 1.0)
            rarity = np.bincount(labels[rows])[labels[rows]] ** -balance
            probabilities[rows] = weight * rarity / rarity.sum()
        return probabilities / probabilities.sum()

    def _draw_similar_features(self, rows: np.ndarray) -> np.ndarray:
        """For each row, the features of a random window with the same subject and label."""
        sorted_strata = self._strata[self._stratum_order]
        starts, ends = (np.searchsorted(sorted_strata, self._strata[rows] + after) for after in (0, 1))
        return self._imputed[self._stratum_order[self._rng.integers(starts, ends)]]

    def _corrupt_inputs(self, inputs: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Noise, then dropout of single inputs and of whole groups. Missing inputs stay zero."""
        rng = self._rng
        names, group_indices = np.unique(groups, return_inverse=True)
        kept = (inputs != 0) & (rng.random(inputs.shape, np.float32) >= INPUT_DROPOUT)
        kept &= (rng.random((len(inputs), len(names))) >= GROUP_DROPOUT)[:, group_indices]
        noisy = inputs + NOISE * rng.standard_normal(inputs.shape, np.float32)
        return noisy * kept / np.float32((1 - INPUT_DROPOUT) * (1 - GROUP_DROPOUT))
