"""Training and evaluation as one call each. The keywords are the options of the commands, which call these."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import require_extra
from pulsegate.core.files import PathLike
from pulsegate.core.parallel import Workers
from pulsegate.models.model import Model, load_model
from pulsegate.readers.study.dataset import describe_subjects
from pulsegate.writers.frames import build_frame
from pulsegate_model.datasets.study import Study, open_study
from pulsegate_model.evaluation import run
from pulsegate_model.evaluation.rows import list_rows
from pulsegate_model.evaluation.tables import format_comparison, format_evaluation
from pulsegate_model.training.fitting import train_model

if TYPE_CHECKING:
    import pandas

Paths = PathLike | Sequence[PathLike]


@dataclass(frozen=True, repr=False)
class EvaluationReport:
    """The outcome of `evaluate`. Its repr is the text that the command prints."""

    study: Study
    evaluations: list[run.Evaluation]
    task: str
    with_rest: bool

    @property
    def scores(self) -> dict[str, Any]:
        """What `--json` prints."""
        objects = [evaluation.to_json(self.task, self.with_rest) for evaluation in self.evaluations]
        return ({"recipes": objects} if len(objects) > 1 else objects[0]) | {"skipped": self.study.skipped}

    @property
    def rows(self) -> pandas.DataFrame:
        """What `--rows` writes."""
        return build_frame(*list_rows(self.study, self.evaluations, self.with_rest))

    def list_results(self) -> list[Any]:
        return [evaluation.get_result(self.task, self.with_rest) for evaluation in self.evaluations]

    def __repr__(self) -> str:
        results = self.list_results()
        if len(results) > 1:
            return format_comparison(self.evaluations, results)
        return format_evaluation(self.evaluations[0], results[0])


def train(
    paths: Paths,
    recipe: str = "default",
    *,
    base: Model | PathLike | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    on_study: Callable[[Study], None] = lambda study: None,
    **study_options: Any,
) -> Model:
    """Train on data sets, or adapt `base`. `study_options` are target, classes, signals, rest and read_options.

    `on_study` receives the study that the model was trained on.
    """
    base_model = _resolve_model(base)
    study = open_study(_list_paths(paths), **study_options, model_classes=base_model.classes if base_model else None)
    model = train_model(study, recipe, seed, Workers(scheduler=scheduler), base_model)
    on_study(study)
    return model


def evaluate(
    paths: Paths,
    recipes: str | Sequence[str] = (),
    *,
    model: Model | PathLike | None = None,
    base: Model | PathLike | None = None,
    personalize: str | None = None,
    task: str | None = None,
    split: str | None = None,
    quick: bool = False,
    also_train: Paths = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    backend: str | None = None,
    log: Callable[[str], None] = lambda message: None,
    **study_options: Any,
) -> EvaluationReport:
    """Score `recipes` (by default `default`) or a trained `model` on subjects that they have not seen."""
    if model and (recipes or split or quick or also_train or base):
        raise PulsegateError(
            "--model tests a trained model, so it does not go with --recipe, --split, --quick, --also-train or --from"
        )
    if quick and split:
        raise PulsegateError(f"--quick chooses its own folds, so it does not go with --split {split}")
    if personalize not in (None, "self"):
        raise PulsegateError(f"personalize must be None or 'self', not {personalize!r}")
    workers, trained_model, base_model = Workers(jobs, scheduler), _resolve_model(model), _resolve_model(base)
    tested_paths, existing_model = _list_paths(paths), trained_model or base_model
    study = open_study(
        tested_paths + _list_paths(also_train),
        **study_options,
        model_classes=existing_model.classes if existing_model else None,
        personalize=bool(personalize),
    )
    task = run.choose_task(study, len(tested_paths), task)
    if trained_model:
        log(describe_subjects(study.datasets))
        name = "model" if isinstance(model, Model) else str(model)
        evaluations = [run.evaluate_model(study, name, trained_model, backend, workers)]
    else:
        specs = [recipes] if isinstance(recipes, str) else recipes or ["default"]
        with require_extra("train"):
            split_spec = "quick" if quick else split or "wearer"
            plan = run.plan_evaluation(study, len(tested_paths), specs, split_spec, seed, base_model)
            log(describe_subjects(study.datasets))
            evaluations = run.evaluate_recipes(study, *plan, seed, backend, workers)
    return EvaluationReport(study, evaluations, task, study_options.get("rest") is not None)


def _list_paths(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _resolve_model(model: Model | PathLike | None) -> Model | None:
    return model if model is None or isinstance(model, Model) else load_model(model)
