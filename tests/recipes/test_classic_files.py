"""What a model file may contain as scikit-learn estimators, and how loading checks them."""

import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import QuantileTransformer

import pulsegate
from pulsegate.core.errors import PulsegateError, PulsegateWarning
from pulsegate.models.classifiers.classic import Classifier, Voter
from pulsegate.models.frontends.early_fusion import FrontEnd
from pulsegate.models.model import Model
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.recipes.classic.learners import fit_learner

FEATURES = np.random.default_rng(0).random((60, 2))
LABELS = (FEATURES[:, 0] > 0.5).astype(int)


def fit_estimator(name):
    return fit_learner(name, False, FEATURES, LABELS, np.arange(60) % 3, 0)


def save_model(estimator, directory, features=("eda.mean", "eda.std"), with_probe=True):
    model = Model(("calm", "tense"), FrontEnd(("eda",)), Classifier([Voter(features, estimator)], 2))
    with pytest.MonkeyPatch.context() as patch:
        if not with_probe:
            patch.setattr(Classifier, "create_probe_inputs", lambda self: {})
        model.save(directory / "m.pgm")
    return directory / "m.pgm"


@pytest.mark.slow
def test_loading_uses_no_pickle(tmp_path, monkeypatch):
    stack = fit_estimator("stack")
    path = save_model(stack, tmp_path)
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    loaded = pulsegate.load_model(path).classifier.voters[0].estimator
    np.testing.assert_array_equal(loaded.predict_proba(FEATURES), stack.predict_proba(FEATURES))


@pytest.mark.parametrize(
    ("untrusted_object", "name"),
    [
        (GaussianNB(), "GaussianNB"),
        (np.sqrt, "sqrt"),
        (print, "print"),
        (np.array([[], None], dtype=object), "objects"),
    ],
)
def test_only_listed_types_load_even_if_skops_trusts_more(tmp_path, untrusted_object, name):
    tree = fit_estimator("tree")
    tree[-1].extra = untrusted_object
    with pytest.raises(PulsegateError, match=f"m.pgm: .*{name}.* not among the trusted types"):
        pulsegate.load_model(save_model(tree, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(("field", "value"), [("children_left", 0), ("children_right", 10**6), ("feature", 2)])
def test_a_damaged_tree_is_rejected_before_it_runs(tmp_path, field, value):
    forest = fit_estimator("forest")
    getattr(forest[-1].estimators_[7].tree_, field)[0] = value
    with pytest.raises(PulsegateError, match="DecisionTreeClassifier is damaged"):
        pulsegate.load_model(save_model(forest, tmp_path, with_probe=False))


def test_a_damaged_svm_is_rejected_before_it_runs(tmp_path):
    calibrated = fit_estimator("svm")
    svm = calibrated[-1].calibrated_classifiers_[0].estimator
    svm._dual_coef_ = svm._dual_coef_[:, :3].copy()
    with pytest.raises(PulsegateError, match="SVC is damaged"):
        pulsegate.load_model(save_model(calibrated, tmp_path, with_probe=False))


def test_features_that_the_front_end_lacks_are_named(tmp_path):
    path = save_model(fit_estimator("tree"), tmp_path, ("eda.mean", "eda.colour"))
    with pytest.raises(PulsegateError, match=r"eda\.colour"):
        pulsegate.predict(synthetic_recording(60)[0], path)


def test_classes_that_do_not_fit_the_estimators_are_rejected(tmp_path):
    model = pulsegate.load_model(save_model(fit_estimator("tree"), tmp_path))
    replace(model, classes=("calm", "tense", "asleep")).save(tmp_path / "m.pgm")
    with pytest.raises(PulsegateError, match="3 classes"):
        pulsegate.load_model(tmp_path / "m.pgm")


@pytest.mark.parametrize("sensors", [(), ("eda", "eda"), ("acc",)])
def test_a_front_end_with_impossible_sensors_is_rejected(sensors):
    with pytest.raises(PulsegateError, match="some of ecg, bvp, eda"):
        FrontEnd(sensors)


def save_with_other_version(name, directory, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.0.0")
        return save_model(fit_estimator(name), directory, **options)


def test_another_version_of_scikit_learn_gives_one_warning_for_a_file_without_a_probe(tmp_path):
    path = save_with_other_version("forest", tmp_path, with_probe=False)
    with pytest.warns(PulsegateWarning, match=r"saved with scikit-learn 1\.0\.0") as caught:
        pulsegate.load_model(path)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error::pulsegate.PulsegateWarning")
@pytest.mark.parametrize("name", ["svm", "knn", "tree", "logistic"])
def test_another_version_of_scikit_learn_is_accepted_only_if_it_reproduces_the_probe(tmp_path, monkeypatch, name):
    path = save_with_other_version(name, tmp_path)
    assert pulsegate.load_model(path).classes == ("calm", "tense")
    transform = QuantileTransformer.transform
    monkeypatch.setattr(QuantileTransformer, "transform", lambda self, values: transform(self, values) ** 2)
    with pytest.raises(PulsegateError, match=r"m\.pgm: .* probe .* expected .* got .* install scikit-learn 1\.0\.0"):
        pulsegate.load_model(path)


@pytest.mark.filterwarnings("error::pulsegate.PulsegateWarning")
def test_trees_from_scikit_learn_1_10_load_and_reproduce_their_probe():
    """Saved with 1.10.0, from a stack, an SVM and a logistic regression. format_1/ has files from 1.9.1."""
    classifier = pulsegate.load_model(Path(__file__).with_name("scikit-learn-1.10.pgm")).classifier
    logits = classifier.run({"eda.mean": np.array([0.1, 0.9]), "eda.std": np.array([0.5, 0.5])})["logits"]
    assert logits.argmax(axis=1).tolist() == [0, 1]


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = save_model(fit_estimator("tree"), tmp_path)
    monkeypatch.setitem(sys.modules, "skops.io", None)
    with pytest.raises(PulsegateError, match=r"pulsegate\[classic\]"):
        pulsegate.load_model(path)
