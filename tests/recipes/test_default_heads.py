"""The linear heads of the default recipe, adaptation with --from, and personalized evaluation."""

import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import pulsegate
from pulsegate.models.frontends.default import HEADS, NARROW_BLOCKS
from pulsegate.models.frontends.default_features import FEATURE_SIGNALS
from pulsegate_model.datasets.study import open_study
from pulsegate_model.recipes.default import heads
from pulsegate_model.recipes.registry import build_recipe
from pulsegate_model.training.preparation import prepare_examples
from support.cli import get_cli_error, run_cli
from support.studies import write_labels, write_study

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """Its labels are the reverse of what the shipped model says, so that adaptation has something to learn."""
    directory = write_study(tmp_path_factory.mktemp("studies") / "reversed", 3, 720)
    for subject in directory.iterdir():
        write_labels(subject, [(0, 360, "stress"), (360, 720, "non_stress")])
    return directory


def test_the_solver_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=(400, 5)), rng.random(400)
    targets = columns[:, 0] + rng.normal(size=400) > 0.5
    expected = LogisticRegression(C=10, tol=1e-8).fit(columns, targets, weights / weights.sum())
    actual = heads._fit_logistic(columns, targets, weights, np.zeros(400), 0.1 * np.eye(5))
    assert actual == pytest.approx([*expected.coef_[0], *expected.intercept_], abs=2e-3)


def test_a_head_has_weights_only_for_its_own_signals(study_directory):
    model = pulsegate.load_model("default")
    examples = prepare_examples(open_study([study_directory]), build_recipe("default", ()).front_end)
    weights = heads.fit_heads(examples, model.front_end).weights
    column_signals = FEATURE_SIGNALS[np.concatenate(list(NARROW_BLOCKS.values()))]
    for (baseline, signal_set), column in zip(HEADS, weights.T, strict=True):
        expected = set() if baseline == "rest" else set(signal_set.split("+"))  # this study has no rest
        assert set(column_signals[column != 0]) == expected


def test_adaptation_moves_the_model_and_keeps_its_terms(study_directory, tmp_path):
    result = run_cli("train", study_directory, "--from", "default", "-o", tmp_path / "adapted.pgm")
    assert result.exit_code == 0, result.stderr
    base, adapted = pulsegate.load_model("default"), pulsegate.load_model(tmp_path / "adapted.pgm")
    assert adapted.classes == base.classes
    assert adapted.card["training_data"][1:] == base.card["training_data"]
    assert set(adapted.card["training_recordings"]) > set(base.card["training_recordings"])
    recording = pulsegate.synthetic.synthetic_recording(720, seed=9)[0]
    before, after = (np.array([row["p_stress"] for row in pulsegate.predict(recording, m)]) for m in (base, adapted))
    assert after[5:20].mean() > before[5:20].mean() + 0.1
    assert after[-10:].mean() < before[-10:].mean() - 0.1


def test_evaluate_scores_adaptation_on_held_out_subjects(study_directory):
    def run_evaluate(*arguments):
        result = run_cli("evaluate", study_directory, *arguments, "--json", "--jobs", 1)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    adapted = run_evaluate("--from", "default")
    assert (adapted["split"], adapted["unseen_wearers"], len(adapted["per_wearer"])) == ("wearer", True, 3)
    assert adapted["accuracy"] > run_evaluate("--model", "default")["accuracy"]


def test_personalized_scores_stand_apart_from_the_plain_ones(study_dir):
    arguments = ("evaluate", study_dir, "--model", "default", "--task", "stress", "--jobs", 1)
    plain = json.loads(run_cli(*arguments, "--json").stdout)
    both = json.loads(run_cli(*arguments, "--json", "--personalize", "self").stdout)
    personalized = both.pop("personalized")
    assert (both["auroc"], both["confusion"]) == (plain["auroc"], plain["confusion"])
    assert personalized["windows"] == plain["windows"]
    assert personalized["calm_only"]["personalized"]["accuracy"] > 0.9
    assert personalized["stress_only"].keys() == {"plain", "personalized"}
    assert "Personalized, which looks ahead" in run_cli(*arguments, "--personalize", "self").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--from", "siamese"], "a model of the recipe `default`"),
        (["--from", "default", "--recipe", "siamese"], "--recipe"),
    ],
)
def test_only_a_default_model_can_be_adapted(study_directory, tmp_path, arguments, cause):
    assert cause in get_cli_error("train", study_directory, *arguments, "-o", tmp_path / "model.pgm")
