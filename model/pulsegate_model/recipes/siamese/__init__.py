"""The Siamese network on the BVP's empirical modes and the EDA."""

from dataclasses import dataclass

from pulsegate.core.extras import import_optional
from pulsegate.models.frontends.siamese import FrontEnd
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.recipes.base import Fitted, Progress

VARIANTS = {
    "wavelet": "splits the pulse into wavelet bands instead of empirical modes",
    "no-similarity": "trains and keeps the emotion head alone",
    "memorise": "trains ten times as long and never shifts the pulse, to show what a split by pair rewards",
}
EPOCHS = 30


@dataclass(frozen=True)
class Recipe:
    front_end: FrontEnd
    trains_on_pairs: bool
    epochs: int
    shifts_bvp: bool

    def fit(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        network = import_optional(f"{__name__}.network", "train")  # TensorFlow takes seconds to import
        return network.fit_model(
            examples.drop_partial_labels(),
            self.front_end,
            seed,
            progress,
            trains_on_pairs=self.trains_on_pairs,
            min_epochs=self.epochs,
            shifts_bvp=self.shifts_bvp,
        )


def build_recipe(variants: tuple[str, ...], signals: frozenset[str]) -> Recipe:
    return Recipe(
        FrontEnd(split="wavelet" if "wavelet" in variants else "emd"),
        trains_on_pairs="no-similarity" not in variants,
        epochs=EPOCHS * (10 if "memorise" in variants else 1),
        shifts_bvp="memorise" not in variants,
    )
