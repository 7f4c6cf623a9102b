"""One evaluation, of a recipe or of a trained model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.parallel import Workers
from pulsegate.models.baselines import require_personalization
from pulsegate.models.model import Model
from pulsegate.prediction import get_front_end
from pulsegate.signals.fingerprints import FingerprintIndex
from pulsegate_model.datasets.study import Study, check_learnable
from pulsegate_model.evaluation.folds import cross_validate
from pulsegate_model.evaluation.predictions import Predictions, concatenate_predictions, predict_windows
from pulsegate_model.evaluation.results import Result, compute_results
from pulsegate_model.evaluation.splits import Split, make_split
from pulsegate_model.evaluation.tasks import list_tasks
from pulsegate_model.recipes.base import Recipe
from pulsegate_model.recipes.registry import build_recipe


@dataclass(frozen=True, eq=False)
class Evaluation:
    name: str  # of the recipe or the model
    split: Split
    predictions: Predictions
    results: list[Result]

    def get_result(self, task: str, with_rest: bool) -> Result:
        """The requested result, pooled over all studies that can be scored on `task`."""
        matches = [result for result in self.results if (result["task"], result["rest"]) == (task, with_rest)]
        if not matches:
            raise PulsegateError(f"no window of the task {task} is left to score after the rest")
        return matches[-1]

    def to_json(self, task: str, with_rest: bool) -> dict[str, Any]:
        return {
            "recipe": self.name,
            "split": self.split.name,
            "split_description": self.split.description,
            "unseen_wearers": self.split.unseen_subjects,
            "backend": self.predictions.backend,
            **self.get_result(task, with_rest),
            "results": self.results,
        }


def _mask_testable_windows(study: Study, tested_count: int) -> np.ndarray:
    """The windows of the first `tested_count` data sets. The others are only trained on."""
    return np.isin(study.windows.study, [dataset.name for dataset in study.datasets[:tested_count]])


def choose_task(study: Study, tested_count: int, requested: str | None) -> str:
    """`requested`, or else the task with the most classes among those that score the most studies."""
    windows = study.windows[_mask_testable_windows(study, tested_count)]
    tasks = sorted(list_tasks(windows), key=lambda task: len(set(windows.study[task.compute_truth(windows) >= 0])))
    names = [task.name for task in tasks]
    if not names:
        raise PulsegateError("the labels are too partial for any task; try --target with the name of one state")
    if requested and requested not in names:
        raise PulsegateError(f"these labels allow --task {' or '.join(names)}, and not {requested}")
    return requested or names[-1]


def plan_evaluation(
    study: Study, tested_count: int, recipe_specs: Sequence[str], split_spec: str, seed: int, base: Model | None = None
) -> tuple[dict[str, Recipe], Split]:
    """The recipes and the folds that they share, all validated before any training."""
    recipes = {spec: build_recipe(spec, study.signals, base) for spec in recipe_specs}
    check_learnable(study.windows, min_subjects=3, is_adaptation=bool(base))
    split = make_split(split_spec, study, _mask_testable_windows(study, tested_count), seed)
    if base and _count_training_recordings(study, base):
        split = replace(split, unseen_subjects=False)
    for spec, recipe in recipes.items():
        if any(labeled.references for labeled in study.recordings):
            require_personalization(recipe.front_end)
        if split.name == "pair" and not recipe.trains_on_pairs:
            raise PulsegateError(f"the recipe {spec} does not train on pairs, so --split pair does not apply")
    return recipes, split


def evaluate_recipes(
    study: Study, recipes: Mapping[str, Recipe], split: Split, seed: int, backend: str | None, workers: Workers
) -> list[Evaluation]:
    evaluations = []
    for name, recipe in recipes.items():
        predictions = cross_validate(study, recipe, split, seed, backend, workers, name)
        evaluations.append(Evaluation(name, split, predictions, compute_results(study, predictions)))
    return evaluations


def evaluate_model(study: Study, name: str, model: Model, backend: str | None, workers: Workers) -> Evaluation:
    if missing := set(get_front_end(model).signals) - study.signals:
        raise PulsegateError(f"the model needs {', '.join(sorted(missing))}, which the data sets lack")
    seen_count = _count_training_recordings(study, model)
    split = Split("none", f"as trained: {seen_count} of the recordings were in its training data", not seen_count, [])
    jobs = ((model, [labeled], backend) for labeled in study.recordings)
    parts = tqdm(workers.map(predict_windows, jobs), name, len(study.recordings), mininterval=1)
    predictions = concatenate_predictions(list(parts))
    return Evaluation(name, split, predictions, compute_results(study, predictions))


def _count_training_recordings(study: Study, model: Model) -> int:
    """Count the study's recordings that the model was trained on, and name them in a warning."""
    index = FingerprintIndex.from_card(model.card)
    tested_names = {labeled.recording.name for labeled in study.recordings}
    # The sessions' recordings have all their signals, whatever --signals chose.
    recordings = (s.recording for dataset in study.datasets for subject in dataset.subjects for s in subject.sessions)
    names = [
        recording.name for recording in recordings if recording.name in tested_names and index.find_matches(recording)
    ]
    if names:
        issue_warning(
            f"the model was trained on {len(names)} of these {len(study.recordings)} recordings, so its scores are "
            f"too high: {', '.join(names)}"
        )
    return len(names)
