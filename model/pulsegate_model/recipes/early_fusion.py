"""Cardiac and EDA features, selected by mutual information and classified together.

After Dessai and Virani, "Multimodal and Multidomain Feature Fusion for Emotion Classification Based on
Electrocardiogram and Galvanic Skin Response Signals", Sci 2024. Departures from it:

- Instead of a clip of up to 90 s, statistics cover the last 90 s and spectra the last 30 s. NN50 is per minute.
- With no ECG, the intervals and the spectrum come from the BVP.
- The baseline is cubics of 5 s that join smoothly, not a polynomial of rising degree for each segment.
- A beat must pass 0.3 of the window's typical beat, not 0.8 of its largest, which one tall beat or artifact would make
  unattainable. Beats are at least 0.24 s apart, and a much smaller peak within 0.4 s of one is its T wave.
- The derivatives are taken above 9 Hz, where a tall T wave is small. Ectopic intervals are left out.
- EDA is not filtered at 19 Hz: it arrives at 4 Hz, already filtered below 2 Hz.
- "Power spectral density" is read as the spectrum's total, and "a gain of 10%" as a tenth of the best feature's
  information. A duplicate is a feature whose ranks correlate above 0.9 with a better one's.
- Features are scaled to ranks. The paper names no scaling.
- The default classifier is the SVM. The paper's best, KNN with three neighbours, is less accurate on new subjects,
  and its probabilities are multiples of a third.
"""

from pulsegate.core.errors import issue_warning
from pulsegate.models.frontends.early_fusion import FrontEnd
from pulsegate_model.recipes.classic.recipe import ClassicRecipe, select_variant
from pulsegate_model.recipes.classic.selection import InformationThreshold

_LEARNERS = {
    "svm": "an SVM with a radial kernel (the default)",
    "knn": "three nearest neighbours",
    "forest": "a random forest",
    "tree": "a decision tree",
}
_SENSORS = {"heart": "the heart's features alone", "skin": "skin conductance alone"}
VARIANTS = _LEARNERS | _SENSORS


def build_recipe(variants: tuple[str, ...], signals: frozenset[str]) -> ClassicRecipe:
    heart = "bvp" if "bvp" in signals and "ecg" not in signals else "ecg"
    selected = {"heart": (heart,), "skin": ("eda",), "both": (heart, "eda")}[select_variant(variants, _SENSORS, "both")]
    if "bvp" in selected:
        issue_warning("early-fusion: there is no ECG, so the intervals between beats come from the pulse")
    return ClassicRecipe(
        FrontEnd(selected), InformationThreshold(min_fraction=0.1), select_variant(variants, _LEARNERS, "svm")
    )
