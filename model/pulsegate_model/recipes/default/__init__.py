"""The default model: a small network on features of the BVP, the EDA or both, with or without a baseline."""

from dataclasses import dataclass

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.models.frontends.default import FrontEnd
from pulsegate.models.model import Model
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.recipes.base import Fitted, Progress
from pulsegate_model.recipes.default.perturbation import TrainingFrontEnd

VARIANTS: dict[str, str] = {}


@dataclass(frozen=True)
class Recipe:
    front_end: FrontEnd
    base: Model | None = None  # to adapt, in place of training from scratch
    trains_on_pairs: bool = False

    def fit(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        # TensorFlow takes seconds to import.
        if self.base:
            return import_optional(f"{__name__}.adaptation", "train").adapt_model(self.base, examples, seed)
        return import_optional(f"{__name__}.network", "train").fit_model(examples, seed, progress)


def build_recipe(variants: tuple[str, ...], signals: frozenset[str]) -> Recipe:
    return Recipe(TrainingFrontEnd())


def build_adaptation(base: Model) -> Recipe:
    if not (isinstance(base.front_end, FrontEnd) and "stress" in base.classes):
        raise PulsegateError(
            "--from needs a model of the recipe `default`, from version 0.2 or later, with a class named stress"
        )
    return Recipe(TrainingFrontEnd(base.front_end.optional_signals), base)
