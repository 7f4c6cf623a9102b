"""The stacked LSTM-GRU on a wristband's signals, resampled to one sequence."""

from dataclasses import dataclass

from pulsegate.core.extras import import_optional
from pulsegate.models.frontends.lstm_gru import CHANNELS, FrontEnd
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.recipes.base import Fitted, Progress

VARIANTS = {"stop-on-windows": "stops training by a random subset of the windows, as the paper does, not by subjects"}


@dataclass(frozen=True)
class Recipe:
    front_end: FrontEnd
    stops_on_subjects: bool
    trains_on_pairs: bool = False

    def fit(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        network = import_optional(f"{__name__}.network", "train")  # TensorFlow takes seconds to import
        return network.fit_model(examples.drop_partial_labels(), self.front_end, self.stops_on_subjects, seed, progress)


def build_recipe(variants: tuple[str, ...], signals: frozenset[str]) -> Recipe:
    front_end = FrontEnd(tuple(name for name in CHANNELS if name in signals))
    return Recipe(front_end, stops_on_subjects="stop-on-windows" not in variants)
