"""Cross-validation: fit a recipe on each fold's training windows, and predict its test recordings."""

from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.parallel import Workers
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.datasets.study import LabeledRecording, Study
from pulsegate_model.evaluation.predictions import NO_REST, REST, Predictions, concatenate_predictions, predict_windows
from pulsegate_model.evaluation.splits import Fold, Split
from pulsegate_model.recipes.base import Recipe
from pulsegate_model.training.cache import Job, run_cached
from pulsegate_model.training.preparation import prepare_examples


def cross_validate(
    study: Study, recipe: Recipe, split: Split, seed: int, backend: str | None, workers: Workers, title: str
) -> Predictions:
    """One model for each fold serves every task, with and without a rest."""
    examples = prepare_examples(study, recipe.front_end, workers)
    indices = study.windows.find_indices(examples)

    def get_arguments(fold: Fold) -> tuple[Any, ...]:
        recordings = _select_recordings(study, fold.test)
        return recipe, seed, examples[fold.train[indices]], examples[fold.test[indices]], recordings, backend

    run_key = joblib.hash((recipe, seed, backend, [labeled.digest for labeled in study.recordings]))
    jobs = [Job(joblib.hash((run_key, fold.train, fold.test)), partial(get_arguments, fold)) for fold in split.folds]
    return concatenate_predictions(run_cached(_run_fold, jobs, workers, title))


def _select_recordings(study: Study, mask: np.ndarray) -> list[LabeledRecording]:
    """The recordings that have windows in `mask`, with those windows only."""
    windows = study.windows[mask]
    return [replace(study.recordings[i], windows=windows[windows.session == i]) for i in np.unique(windows.session)]


def _run_fold(
    recipe: Recipe,
    seed: int,
    training: Examples,
    test: Examples,
    recordings: list[LabeledRecording],
    backend: str | None,
) -> Predictions:
    if len(np.unique(training.labels)) < 2:
        subject = recordings[0].windows.subject[0]
        raise PulsegateError(f"without {subject}, the usable training windows have fewer than two classes")
    fitted = recipe.fit(training, seed, lambda _: None)
    predictions = predict_windows(fitted.model, recordings, backend)
    float_probabilities = {}
    if fitted.float_probabilities:
        for condition in (NO_REST, REST):
            values = float_probabilities[condition] = np.full_like(predictions.probabilities[condition], np.nan)
            if len(test):
                values[predictions.windows.find_indices(test)] = fitted.float_probabilities(test, condition == REST)
            values[np.isnan(predictions.probabilities[condition])] = np.nan
    return replace(predictions, float_probabilities=float_probabilities, curves=[fitted.curves])
