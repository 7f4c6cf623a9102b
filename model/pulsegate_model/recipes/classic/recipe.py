"""A recipe made of a front end, a selector and a learner."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.features.named import get_sensor, stack_features
from pulsegate.features.statistics import compute_mean
from pulsegate.models.classifiers.classic import Classifier, Voter
from pulsegate.models.frontends import FrontEnd
from pulsegate.models.model import Model
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.recipes.base import Fitted, Progress
from pulsegate_model.recipes.classic.learners import MIN_CLASS_WINDOWS, fit_learner
from pulsegate_model.recipes.classic.selection import Selector


@dataclass(frozen=True)
class ClassicRecipe:
    front_end: FrontEnd
    selector: Selector
    learner: str
    tuned: bool = False  # by a grid search among the training subjects
    sensors_vote: bool = False  # each has a learner of its own; otherwise one learner sees all features

    trains_on_pairs = False

    def fit(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        examples = examples.drop_partial_labels()
        groups: dict[str, list[str]] = {}
        for name in examples.inputs:
            groups.setdefault(get_sensor(name) if self.sensors_vote else "the data", []).append(name)
        voters = []
        for source, names in groups.items():
            has_features = ~np.isnan(stack_features(examples.inputs, names)).all(axis=1)
            voters.append(self._fit_voter(_drop_rare_classes(examples[has_features], source), names, seed))
            progress(len(voters) / len(groups))
        card = {"features": [name for voter in voters for name in voter.features]}
        return Fitted(Model(examples.classes, self.front_end, Classifier(voters, len(examples.classes)), card))

    def _fit_voter(self, examples: Examples, names: Sequence[str], seed: int) -> Voter:
        # A statistic of sub-windows is selected or dropped as a whole, by its mean over them.
        feature_means = np.column_stack([compute_mean(stack_features(examples.inputs, [name])) for name in names])
        selected = tuple(names[column] for column in self.selector(feature_means, examples.labels))
        features = stack_features(examples.inputs, selected)
        return Voter(selected, fit_learner(self.learner, self.tuned, features, examples.labels, examples.subject, seed))


def _drop_rare_classes(examples: Examples, source: str) -> Examples:
    counts = np.bincount(examples.labels, minlength=len(examples.classes))
    if (counts >= MIN_CLASS_WINDOWS).sum() < 2:
        description = ", ".join(f"{count} {name}" for name, count in zip(examples.classes, counts, strict=True))
        raise PulsegateError(
            f"training needs two classes with {MIN_CLASS_WINDOWS} usable windows each, and {source} gave {description}"
        )
    for name, count in zip(examples.classes, counts, strict=True):
        if 0 < count < MIN_CLASS_WINDOWS:
            issue_warning(
                f"{name} is not learnt from {source}: it has {count} usable windows, and needs {MIN_CLASS_WINDOWS}"
            )
    return examples[counts[examples.labels] >= MIN_CLASS_WINDOWS]


def select_variant(variants: Sequence[str], choices: Collection[str], default: str) -> str:
    """The one of `choices` that is in `variants`, or else `default`."""
    requested = [variant for variant in variants if variant in choices]
    if len(requested) > 1:
        raise PulsegateError(f"the variants {' and '.join(requested)} exclude each other")
    return requested[0] if requested else default
