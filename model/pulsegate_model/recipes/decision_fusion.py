"""Statistics of each sensor, a classifier for each, and a majority vote.

After Ayata, Yaslan and Kamasak, "Emotion Recognition from Multimodal Physiological Signals for Emotion Aware Healthcare
Systems", Journal of Medical and Biological Engineering 2020. Departures from it:

- Its tables of features and of settings were not available. The 22 statistics are the kinds that its text names (see
  `waveform_statistics`), and every sensor has the same settings.
- A 30 s window is cut into three sub-windows of 10 s, where its example cuts a 63 s trial into 21 of 3 s.
- Respiration is read at 16 Hz, BVP at 64 Hz and the others at 4 Hz, not all at 128 Hz.
- Without respiration, EDA votes instead.
- mRMR ranks each statistic by its mean over the sub-windows, and keeps ten: the paper's smallest set.
- Features are scaled to ranks, not from their minimum to their maximum, which one artifact would set.
- A sensor that is missing, or unusable in a window, does not vote. The mean probability breaks a tie.
"""

from pulsegate.core.errors import PulsegateError
from pulsegate.models.frontends.decision_fusion import FrontEnd
from pulsegate_model.recipes.classic.recipe import ClassicRecipe, select_variant
from pulsegate_model.recipes.classic.selection import Mrmr

VARIANTS = {
    "forest": "a random forest for each sensor (the default)",
    "svm": "an SVM for each sensor",
    "logistic": "a logistic regression for each sensor",
}


def build_recipe(variants: tuple[str, ...], signals: frozenset[str]) -> ClassicRecipe:
    requested = ("resp", "bvp", "temp") if "resp" in signals else ("bvp", "eda", "temp")
    sensors = tuple(name for name in requested if name in signals)
    if not sensors:
        raise PulsegateError(
            f"decision-fusion needs resp, bvp, eda or temp, and the data have only {', '.join(sorted(signals))}"
        )
    return ClassicRecipe(FrontEnd(sensors), Mrmr(10), select_variant(variants, VARIANTS, "forest"), sensors_vote=True)
