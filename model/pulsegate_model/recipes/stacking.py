"""Body, motion and environment features, and an ensemble that is tuned by a grid search.

After Younis, Zaki, Kanjo and Houssein, "Evaluating Ensemble Learning Methods for Multi-Modal Emotion Recognition Using
Sensor Data Fusion", Sensors 2022. Departures from it:

- Every sensor is described by its mean, std, extremes and quartiles over the last 120 s. The paper's step and
  calorie counters are left out, and so are the accelerometer's single axes, which encode the band's orientation.
- LF and HF come from a Lomb-Scargle periodogram, not an autoregressive one, because unreliable beats are dropped.
- Outliers are not removed, since every window needs a state. Features are scaled to ranks, which bounds them, and the
  variance filter works on those ranks.
- SelectKBest keeps 12 features as in the paper, but counts mutual information over bins. The correlated features that
  are removed before it are those whose ranks correlate above 0.9 with a better one's.
- The grid search and the stack use three folds of training subjects, not ten folds of samples. The grid is small.
- Forests have 50 trees, not 700. A leaf holds at least 1% of the windows, and the stack's own tree has two leaves
  for each class, not 800. Larger trees memorize the training subjects.
- The stack's learners are fitted again on all training windows once its tree is fitted to their held-out predictions.
"""

from pulsegate.core.errors import PulsegateError
from pulsegate.features.heart import SOURCES
from pulsegate.models.frontends.stacking import BODY, ENVIRONMENT, FrontEnd
from pulsegate_model.recipes.classic.recipe import ClassicRecipe, select_variant
from pulsegate_model.recipes.classic.selection import KBest

_LEARNERS = {
    "stack": "KNN, tree, forest and SVM under a decision tree (the default)",
    "bagging": "100 bagged trees",
    "boosting": "200 trees, by AdaBoost",
    "knn": "nearest neighbours alone",
    "tree": "the decision tree alone",
    "forest": "the random forest alone",
    "svm": "the SVM alone",
}
_SENSORS = {"body": "the body and its motion alone", "environment": "the environment alone"}
VARIANTS = _LEARNERS | _SENSORS


def build_recipe(variants: tuple[str, ...], signals: frozenset[str]) -> ClassicRecipe:
    sensor_group = select_variant(variants, _SENSORS, "both")
    requested = {"body": BODY, "environment": ENVIRONMENT, "both": BODY + ENVIRONMENT}[sensor_group]
    redundant_heart_signals = [name for name in (*SOURCES, "hr") if name in signals][1:]
    selected = [name for name in requested if name in signals and name not in redundant_heart_signals]
    if not selected:
        raise PulsegateError(
            f"stacking needs one of {', '.join(requested)}, and the data have only {', '.join(sorted(signals))}"
        )
    body, environment = (tuple(name for name in selected if name in group) for group in (BODY, ENVIRONMENT))
    return ClassicRecipe(
        FrontEnd(body, environment), KBest(12), select_variant(variants, _LEARNERS, "stack"), tuned=True
    )
