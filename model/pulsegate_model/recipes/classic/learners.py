"""The scikit-learn estimators that the recipes name, and how they are tuned and fitted."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import QuantileTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Folds = list[tuple[np.ndarray, np.ndarray]]

MIN_CLASS_WINDOWS = 6  # every inner fold then has some of each class, and KNN has enough neighbors
_INNER_FOLD_COUNT = 3
_QUANTILE_COUNT = 100
_MIN_LEAF_FRACTION = 0.01  # of the windows: a smaller leaf holds a few minutes of one subject
_MIN_CALIBRATION_SLOPE = 0.1  # log odds per unit of SVM score; a flatter sigmoid gives every window the same class
_MIN_STACK_AUROC = 0.6  # for each class, on the training windows
_STACKED_LEARNERS = ("knn", "tree", "forest", "svm")
_GRIDS: dict[str, dict[str, list[Any]]] = {
    "knn": {"n_neighbors": [4, 15, 50]},
    "tree": {"max_depth": [3, 6, 16]},
    "forest": {"max_depth": [6, 15]},
    "svm": {"C": [1, 100], "gamma": [0.01, 0.1]},
}


def fit_learner(
    name: str, tuned: bool, features: np.ndarray, labels: np.ndarray, subjects: np.ndarray, seed: int
) -> Pipeline:
    """Fit one of knn, tree, forest, svm, logistic, bagging, boosting and stack. `tuned` adds a grid search."""
    # Ranks, because amplitudes differ a hundredfold between subjects and would otherwise dominate every distance.
    ranker = QuantileTransformer(n_quantiles=min(_QUANTILE_COUNT, len(features)), random_state=seed)
    preparation = Pipeline([("impute", SimpleImputer(strategy="median", keep_empty_features=True)), ("rank", ranker)])
    ranks = preparation.fit_transform(features)
    folds = build_inner_folds(labels, subjects)

    def build_base(kind: str) -> Any:
        estimator = _build_estimator(kind, seed)
        return _tune_estimator(estimator, _GRIDS[kind], ranks, labels, folds) if tuned else estimator

    if name == "stack":
        estimator = _fit_stack([(kind, build_base(kind)) for kind in _STACKED_LEARNERS], ranks, labels, folds, seed)
    elif name == "bagging":
        estimator = BaggingClassifier(build_base("tree"), n_estimators=100, random_state=seed).fit(ranks, labels)
    elif name == "boosting":
        estimator = AdaBoostClassifier(build_base("tree"), n_estimators=200, random_state=seed).fit(ranks, labels)
    elif name == "svm":
        estimator = _fit_calibrated_svm(build_base("svm"), ranks, labels, folds)
    else:
        estimator = build_base(name).fit(ranks, labels)
    return Pipeline([*preparation.steps, (name, estimator)])


def build_inner_folds(labels: np.ndarray, subjects: np.ndarray) -> Folds:
    """Folds of the training windows by subject, or if one would lack a class, by unshuffled runs of each class."""
    if (fold_count := min(_INNER_FOLD_COUNT, len(set(subjects)))) > 1:
        folds = list(GroupKFold(fold_count).split(labels, groups=subjects))
        if all(set(labels[training]) == set(labels) for training, _ in folds):
            return folds
    return list(StratifiedKFold(_INNER_FOLD_COUNT).split(labels, labels))


def _fit_calibrated_svm(svm: SVC, features: np.ndarray, labels: np.ndarray, folds: Folds) -> CalibratedClassifierCV:
    """An SVM whose probabilities rise with its scores.

    Platt's sigmoids are fitted to the scores of held-out subjects. With few subjects those can be anticorrelated with
    the labels, and such a sigmoid would invert the SVM. It is replaced by one of slope 1 whose mean over the training
    windows is the class's frequency.
    """
    calibrated = CalibratedClassifierCV(svm, cv=folds, ensemble=False).fit(features, labels)
    (member,) = calibrated.calibrated_classifiers_
    scores = member.estimator.decision_function(features).reshape(len(features), -1)
    classes = calibrated.classes_[-scores.shape[1] :]  # two classes have one score, that of the second
    for sigmoid, class_scores, label in zip(member.calibrators, scores.T, classes, strict=True):
        if -sigmoid.a_ < _MIN_CALIBRATION_SLOPE:  # the probability is expit(-(a_ * score + b_))
            sigmoid.a_, sigmoid.b_ = -1.0, -_fit_intercept(class_scores, np.mean(labels == label))
    return calibrated


def _fit_intercept(scores: np.ndarray, frequency: float) -> float:
    bound = np.abs(scores).max() + 30
    return brentq(lambda intercept: expit(scores + intercept).mean() - frequency, -bound, bound)


def _fit_stack(
    learners: list[tuple[str, Any]], features: np.ndarray, labels: np.ndarray, folds: Folds, seed: int
) -> StackingClassifier:
    """The learners under a decision tree, which is fitted to their predictions for held-out subjects.

    Like a calibration, the tree can learn to invert them. It is then fitted to folds of windows instead.
    """
    # A larger tree would learn which training subject each learner gets wrong.
    final_tree = DecisionTreeClassifier(max_leaf_nodes=2 * len(set(labels)), random_state=seed)
    stack = StackingClassifier(learners, final_tree, cv=folds).fit(features, labels)
    columns = zip(stack.classes_, stack.predict_proba(features).T, strict=True)
    if min(roc_auc_score(labels == label, probabilities) for label, probabilities in columns) < _MIN_STACK_AUROC:
        window_folds = StratifiedKFold(_INNER_FOLD_COUNT, shuffle=True, random_state=seed).split(labels, labels)
        stack.set_params(cv=list(window_folds)).fit(features, labels)
    return stack


def _build_estimator(kind: str, seed: int) -> Any:
    return {
        "knn": KNeighborsClassifier(3, algorithm="brute"),  # a search tree would be one more type to trust
        "tree": DecisionTreeClassifier(min_samples_leaf=_MIN_LEAF_FRACTION, random_state=seed),
        "forest": RandomForestClassifier(50, min_samples_leaf=_MIN_LEAF_FRACTION, random_state=seed),
        "svm": SVC(),
        "logistic": LogisticRegression(max_iter=1000),
    }[kind]


def _tune_estimator(
    estimator: Any, grid: dict[str, list[Any]], features: np.ndarray, labels: np.ndarray, folds: Folds
) -> Any:
    """The estimator, unfitted, with the parameters that are most accurate on the inner folds."""
    if "n_neighbors" in grid:
        min_fold_size = min(len(training) for training, _ in folds)
        grid = {"n_neighbors": [min(count, min_fold_size) for count in grid["n_neighbors"]]}
    search = GridSearchCV(estimator, grid, cv=folds, refit=False, error_score="raise").fit(features, labels)
    return estimator.set_params(**search.best_params_)
