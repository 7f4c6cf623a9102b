"""Train one model on a whole study, and record its training data and its fit to them on its card."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from pulsegate.core.parallel import Workers
from pulsegate.models.classifiers import compute_softmax
from pulsegate.models.model import Model
from pulsegate.readers.study.dataset import Dataset
from pulsegate.signals.fingerprints import describe_fingerprints
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.datasets.study import Study, check_learnable
from pulsegate_model.recipes.base import Fitted, Recipe
from pulsegate_model.recipes.registry import build_recipe
from pulsegate_model.training.preparation import prepare_examples

NOTICE = "For research. This is not a medical device."
_INHERITED_KEYS = ("training_data", "training_recordings", "training_segments")


def train_model(study: Study, recipe_spec: str, seed: int, workers: Workers, base: Model | None = None) -> Model:
    """With `base`, adapt that model. The study's labels must then be in its classes."""
    recipe = build_recipe(recipe_spec, study.signals, base)
    check_learnable(study.windows, min_subjects=2, is_adaptation=bool(base))
    examples = prepare_examples(study, recipe.front_end, workers)
    check_learnable(examples, min_subjects=2, is_adaptation=bool(base))
    (model,) = workers.map(_fit_model, [(recipe, recipe_spec, examples, seed)])
    card: dict[str, Any] = {
        "recipe": recipe_spec,
        "seed": seed,
        "trained_with": f"pulsegate {version('pulsegate')}",
        "notice": NOTICE,
        "training_data": [
            _describe_dataset(dataset, examples[examples.study == dataset.name]) for dataset in study.datasets
        ],
        **describe_fingerprints(study.recordings[index].fingerprint for index in set(examples.session)),
    }
    if base:  # the adapted model has seen the base model's data too, and carries its terms
        card |= {key: [*card[key], *base.card.get(key, ())] for key in _INHERITED_KEYS}
    return replace(model, card=card | dict(model.card))


def _fit_model(recipe: Recipe, title: str, examples: Examples, seed: int) -> Model:
    """The model, with its training curves on its card. This includes any hyperparameter search."""
    with tqdm(desc=title, total=100, mininterval=1, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        fitted = recipe.fit(examples, seed, lambda fraction: bar.update(int(100 * fraction) - bar.n))
        bar.update(100 - bar.n)
    curves = {name: [round(float(value), 4) for value in values] for name, values in fitted.curves.items()}
    return replace(
        fitted.model, card={"curves": curves, "training_fit": _score_fit(fitted, examples), **fitted.model.card}
    )


def _score_fit(fitted: Fitted, examples: Examples) -> dict[str, float | None]:
    """Scores on the training windows, without a rest and before quantization. A partial label allows several."""
    if fitted.float_probabilities:
        probabilities = fitted.float_probabilities(examples, False)
    else:
        with fitted.model.classifier.open() as session:
            probabilities = compute_softmax(session.run(examples.inputs)["logits"])
    aurocs = []
    for index in range(len(examples.classes)):
        is_positive, is_negative = examples.labels == index, ~examples.allowed[:, index]
        if is_positive.any() and is_negative.any():
            is_scored = is_positive | is_negative
            aurocs.append(roc_auc_score(is_positive[is_scored], probabilities[is_scored, index]))
    return {
        "accuracy": round(float(examples.allowed[np.arange(len(examples)), probabilities.argmax(axis=1)].mean()), 4),
        "majority_accuracy": round(float(examples.allowed.mean(axis=0).max()), 4),
        "auroc": round(float(np.mean(aurocs)), 4) if aurocs else None,
    }


def _describe_dataset(dataset: Dataset, examples: Examples) -> dict[str, Any]:
    return {
        "name": dataset.name,
        "credit": dataset.credit,
        "terms": dataset.terms,
        "wearers": len(np.unique(examples.subject)),
        "windows": len(examples),
    }
