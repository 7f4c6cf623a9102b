"""Fit the linear models of stress: one strongly regularized logistic regression for each of the front end's HEADS.

Each head is fitted only to windows that have its signals and its baseline, so each is calibrated by itself.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pulsegate.features import statistics
from pulsegate.models.frontends import Arrays
from pulsegate.models.frontends.default import HEADS, NARROW_BLOCKS, FrontEnd
from pulsegate.models.frontends.default_features import (
    ALL_GROUPS,
    FEATURE_GROUPS,
    FEATURE_SIGNALS,
    SIGNALS,
    mask_present_signals,
)
from pulsegate_model.datasets.examples import Examples

PENALTY = 0.1  # on the squared weights, against a mean loss
ROUNDING_PENALTY = 0.6  # on the squared change of the log odds when the EDA is rounded
# The groups whose values relative to each baseline are used. The others drift after a rest, whatever the state.
RELATIVE_GROUPS = {"none": frozenset[str](), "rest": frozenset({"rate", "shape"}), "personal": ALL_GROUPS}
# A model that saw only whole recordings would find stress in every recording. So a personalized head also sees each
# subject's calm windows personalized on themselves, with this weight relative to all other windows.
CALM_ONLY_WEIGHT = 0.5
FULL_WEIGHT_SUBJECTS = 10  # a study with fewer subjects counts proportionally less
MIN_STD = 1e-3
_MAX_PERTURBATION = 4  # in standard deviations; the inputs are clipped too

_COLUMNS = np.concatenate(list(NARROW_BLOCKS.values()))
_IS_PLAIN = np.arange(len(_COLUMNS)) < len(NARROW_BLOCKS["plain"])


@dataclass(frozen=True)
class Heads:
    weights: np.ndarray  # (narrow channels, heads)
    biases: np.ndarray


def compute_subject_stds(examples: Examples) -> np.ndarray:
    """The median over subjects of each feature's standard deviation."""
    features = examples.inputs["features"].astype(np.float64)
    stds = [statistics.compute_std(features[examples.subject == name].T) for name in np.unique(examples.subject)]
    return np.fmax(statistics.compute_quantiles(np.array(stds).T, [0.5])[0], MIN_STD)


def personalize_examples(examples: Examples, front_end: FrontEnd) -> np.ndarray:
    """Each window's features relative to all windows of its subject."""
    features = examples.inputs["features"]
    personal = np.empty_like(features)
    for name in np.unique(examples.subject):
        mask = examples.subject == name
        personal[mask] = front_end.personalize_features(features[mask], front_end.summarize_reference(features[mask]))
    return personal


def fit_heads(
    examples: Examples,
    front_end: FrontEnd,
    penalty: float = PENALTY,
    compute_offsets: Callable[[Arrays], np.ndarray] | None = None,
) -> Heads:
    """With `compute_offsets`, the heads learn a correction to the log odds that it gives for the network's inputs."""
    stress_index = examples.classes.index("stress")
    is_stress, is_calm = examples.labels == stress_index, ~examples.allowed[:, stress_index]
    examples, is_stress = examples[is_stress | is_calm], is_stress[is_stress | is_calm]
    heads = Heads(np.zeros((len(_COLUMNS), len(HEADS))), np.zeros(len(HEADS)))
    perturbations = (examples.inputs["perturbations"] / front_end.stds)[:, _COLUMNS] * _IS_PLAIN
    perturbations = np.clip(perturbations, -_MAX_PERTURBATION, _MAX_PERTURBATION)
    rounding_moments = perturbations.T @ perturbations / len(examples)
    penalties = penalty * np.eye(len(_COLUMNS)) + ROUNDING_PENALTY * rounding_moments
    for index, inputs, targets, weights in _iterate_training_sets(examples, is_stress, front_end):
        baseline, signal_set = HEADS[index]
        is_used = np.isin(FEATURE_SIGNALS[_COLUMNS], signal_set.split("+"))
        is_used &= _IS_PLAIN | np.isin(FEATURE_GROUPS[_COLUMNS], list(RELATIVE_GROUPS[baseline]))
        if signal_set == "bvp+eda":  # beside the EDA, the absolute heart rate mostly tells subjects apart
            is_used &= ~(_IS_PLAIN & (FEATURE_GROUPS[_COLUMNS] == "rate"))
        offsets = compute_offsets(inputs) if compute_offsets else np.zeros(len(targets))
        solution = _fit_logistic(
            inputs["narrow"][:, is_used], targets, weights, offsets, penalties[np.ix_(is_used, is_used)]
        )
        heads.weights[is_used, index], heads.biases[index] = solution[:-1], solution[-1]
    return heads


def _iterate_training_sets(
    examples: Examples, is_stress: np.ndarray, front_end: FrontEnd
) -> Iterator[tuple[int, Arrays, np.ndarray, np.ndarray]]:
    """The index, inputs, targets and sample weights of each head that has both stress and calm windows."""
    features, count = examples.inputs["features"], len(examples)
    calm_rows = np.flatnonzero(~is_stress)
    personal = np.vstack([personalize_examples(part, front_end) for part in (examples, examples[calm_rows])])
    is_present = mask_present_signals(features)
    for index, (baseline, signal_set) in enumerate(HEADS):
        signals = signal_set.split("+")
        mask = is_present[:, np.isin(SIGNALS, signals)].all(axis=1) & (examples.after_rest | (baseline != "rest"))
        if baseline not in front_end.baselines or len(set(is_stress[mask])) < 2:
            continue
        weights = np.zeros(count)
        weights[mask] = _weigh_windows(examples[mask], is_stress[mask])
        rows = np.arange(count)
        if baseline == "personal":
            calm_weights = CALM_ONLY_WEIGHT * weights[calm_rows] / weights[calm_rows].sum()
            rows, weights = np.r_[rows, calm_rows], np.r_[weights, calm_weights]
        kept = np.flatnonzero(weights)
        hidden = np.where(np.isin(FEATURE_SIGNALS, signals), np.float32(0), np.float32("nan"))
        changes = examples.inputs["changes"][rows[kept]] + (hidden if baseline == "rest" else np.float32("nan"))
        inputs = front_end.encode_inputs(
            features[rows[kept]] + hidden, changes, personal[kept] + hidden if baseline == "personal" else None
        )
        yield index, inputs, is_stress[rows[kept]], weights[kept]


def _weigh_windows(examples: Examples, is_stress: np.ndarray) -> np.ndarray:
    """Weights that sum to one. Studies count equally, and so do stress and calm."""
    weights = np.zeros(len(examples))
    for study in np.unique(examples.study):
        mask = examples.study == study
        study_weight = min(len(np.unique(examples.subject[mask])) / FULL_WEIGHT_SUBJECTS, 1)
        weights[mask] = study_weight / np.bincount(is_stress[mask])[is_stress[mask].astype(np.intp)]
    return weights / (2 * np.bincount(is_stress, weights)[is_stress.astype(np.intp)])


def _fit_logistic(
    columns: np.ndarray, targets: np.ndarray, weights: np.ndarray, offsets: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """The coefficients, then the intercept. scikit-learn's LogisticRegression takes no offsets or penalty matrix."""
    design = np.column_stack([columns, np.ones(len(columns))])
    penalties, weights = np.pad(penalties, (0, 1)), weights / weights.sum()

    def compute_loss(solution: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ solution + offsets
        loss = weights @ (np.logaddexp(0, logits) - targets * logits) + solution @ penalties @ solution / 2
        return loss, (weights * (expit(logits) - targets)) @ design + penalties @ solution

    return minimize(compute_loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", options={"gtol": 1e-4}).x
