"""The three recipes through train, evaluate, predict and live."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.pipeline import Pipeline

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.core.errors import PulsegateError, PulsegateWarning
from pulsegate.models.frontends import decision_fusion, early_fusion, stacking
from pulsegate.prediction import iterate_batches
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets import load_dataset
from pulsegate_model.datasets.study import open_study
from pulsegate_model.recipes.registry import build_recipe
from pulsegate_model.training.preparation import prepare_examples
from support.cli import get_cli_error, parse_rows, run_cli
from support.e4 import write_e4
from support.studies import run_json, write_study

RECIPES = ("early-fusion", "stacking", "decision-fusion")
WRIST = {"bvp", "eda", "temp", "acc"}
UNSEEN, SPANS = synthetic_recording(seed=9)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:early-fusion. there is no ECG")]


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("classic") / "lab", subjects=3)


@pytest.fixture(scope="module")
def get_model_file(study_directory):
    """Returns the file of a recipe's model, which is trained on first use."""

    def train_once(recipe):
        path = study_directory.with_name(f"{recipe}.pgm")
        if not path.exists():
            result = run_cli("train", study_directory, "--recipe", recipe, "-o", path)
            assert result.exit_code == 0, result.stderr
        return path

    return train_once


def compute_accuracy(rows):
    """On the windows of UNSEEN that lie at least two minutes into a state."""
    settled = [(row, span) for span in SPANS for row in rows if span.start_s + 120 <= int(row["end_s"]) <= span.end_s]
    return np.mean([row["state"] == span.label for row, span in settled])


def replace_signals(**values):
    """UNSEEN with other samples for some signals, or None to remove one."""
    kept = {name: signal for name, signal in UNSEEN.signals.items() if values.get(name, 0) is not None}
    return replace(UNSEEN, signals={n: replace(s, values=values.get(n, s.values)) for n, s in kept.items()})


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_trained_model_predicts_a_new_subject_and_live_agrees(get_model_file, recipe, tmp_path):
    arguments = (write_e4(UNSEEN, tmp_path / "new.zip"), "--model", get_model_file(recipe), "--step", 30)
    predicted = run_cli("predict", *arguments)
    assert compute_accuracy(parse_rows(predicted)) > 0.8
    assert run_cli("live", *arguments, "--speed", "inf", "--no-page").stdout == predicted.stdout


@pytest.mark.parametrize(
    "recipe",
    [f"early-fusion:{variant}" for variant in ("knn", "forest", "tree+skin", "heart")]
    + [f"stacking:{variant}" for variant in ("bagging", "boosting+body", "svm")]
    + [f"decision-fusion:{variant}" for variant in ("svm", "logistic")],
)
def test_variants_learn_and_give_the_same_rows_after_saving(study_directory, recipe, tmp_path):
    built = build_recipe(recipe, WRIST)
    model = built.fit(prepare_examples(open_study([study_directory]), built.front_end), 0, lambda _: None).model
    model.save(tmp_path / "model.pgm")
    rows = pulsegate.predict(UNSEEN, model)
    assert compute_accuracy(rows) > 0.6  # chance is a third
    assert pulsegate.predict(UNSEEN, tmp_path / "model.pgm") == rows


@pytest.mark.parametrize(("target", "stressed"), [("valence:4.5", "p_low"), ("arousal", "p_high")])
@pytest.mark.parametrize("recipe", RECIPES)
def test_real_ratings_are_learnt(data_directory, recipe, target, stressed, tmp_path):
    wesad, model = tmp_path / "wesad", tmp_path / "m.pgm"
    for name in ("S13", "S15", "S16"):
        shutil.copytree(data_directory / "wesad" / name, wesad / name, copy_function=shutil.copyfile)
    result = run_cli("train", wesad, "--recipe", recipe, "--target", target, "-o", model)
    assert result.exit_code == 0, result.stderr
    rows = parse_rows(run_cli("summarize", wesad, "--model", model, "--step", 60))
    by_task = {row["task"]: float(row[stressed]) for row in rows if row["wearer"] == "S16"}
    assert by_task["stress"] > by_task["neutral"] + 0.05


@pytest.mark.parametrize("recipe", ["early-fusion", "decision-fusion:svm"])
def test_two_real_subjects_do_not_invert_the_svm_and_train_reports_the_fit(data_directory, recipe, tmp_path):
    wesad, model = tmp_path / "wesad", tmp_path / "m.pgm"
    for name in ("S7", "S10"):
        shutil.copytree(data_directory / "wesad" / name, wesad / name, copy_function=shutil.copyfile)
    result = run_cli("train", wesad, "--recipe", recipe, "--classes", "stress=stress,neutral=neutral", "-o", model)
    fit = pulsegate.load_model(model).card["training_fit"]
    assert fit["auroc"] > 0.95
    assert fit["accuracy"] > 0.9 > fit["majority_accuracy"] > 0.5
    assert f"accuracy {fit['accuracy']:.1%} (majority class" in result.stderr
    assert "no better than" not in result.stderr


def test_train_warns_about_a_model_that_is_inverted(study_directory, tmp_path, monkeypatch):
    predict_proba = Pipeline.predict_proba
    monkeypatch.setattr(Pipeline, "predict_proba", lambda self, features: 1 - predict_proba(self, features))
    result = run_cli("train", study_directory, "--recipe", "early-fusion:tree", "-o", tmp_path / "m.pgm")
    assert "Warning: the model is no better than the majority class" in result.stderr
    assert "AUROC 0.0" in result.stderr


def test_evaluate_compares_the_recipes(study_directory):
    compared = run_json("evaluate", study_directory, *(word for recipe in RECIPES for word in ("--recipe", recipe)))[
        "recipes"
    ]
    assert [result["recipe"] for result in compared] == list(RECIPES)
    assert all(result["unseen_wearers"] and result["accuracy"] > 0.6 for result in compared)


@pytest.mark.parametrize(
    "front_end",
    [
        early_fusion.FrontEnd(("bvp", "eda")),
        early_fusion.FrontEnd(("ecg",)),
        stacking.FrontEnd(("bvp", "eda", "temp", "acc"), ("co2",)),
        stacking.FrontEnd(("ecg",), ()),
        decision_fusion.FrontEnd(("resp", "bvp", "eda", "temp")),
    ],
    ids=repr,
)
def test_inputs_depend_only_on_the_last_180_s(front_end, mitdb):
    others = {"ecg": Signal(mitdb["100"][0][: 600 * 360, 0], 360), "co2": Signal(np.arange(10.0) ** 2, 1 / 60)}
    recording = replace(UNSEEN, signals={**UNSEEN.signals, **others, "resp": others["ecg"]})
    (whole,) = iterate_batches(front_end, recording, np.arange(30, 600, 7))
    assert whole.usable.all()
    for index in (0, 9, 40, 81):
        end_s = whole.ends_s[index]
        (alone,) = iterate_batches(front_end, recording.slice(end_s - 180, end_s), np.array([end_s]))
        for name, values in whole.inputs.items():
            np.testing.assert_array_equal(alone.inputs[name][0], values[index], name)


def test_early_fusion_prefers_the_ecg_and_says_when_it_has_none(study_directory, tmp_path):
    assert build_recipe("early-fusion", WRIST | {"ecg"}).front_end.signals == ("ecg", "eda")
    result = run_cli("train", study_directory, "--recipe", "early-fusion:tree", "-o", tmp_path / "m.pgm")
    assert "no ECG, so the intervals between beats come from the pulse" in result.stderr


def test_the_papers_own_sensors_on_a_real_recording(data_directory):
    _, resp, pleth, _, _, lead = np.loadtxt(data_directory / "bidmc_01_Signals.csv.gz", delimiter=",", skiprows=1).T
    signals = {"resp": Signal(resp, 125), "bvp": Signal(pleth, 125), "ecg": Signal(lead, 125)}
    recording, ends_s = Recording("bidmc", signals), np.arange(90, 480, 30)
    ecg, bvp = (
        next(iterate_batches(early_fusion.FrontEnd((name,)), recording, ends_s)).inputs for name in ("ecg", "bvp")
    )
    np.testing.assert_allclose(ecg["ecg.median"], bvp["bvp.median"], atol=0.01)

    front_end = build_recipe("decision-fusion", WRIST | {"resp"}).front_end
    assert front_end.optional_signals == ("resp", "bvp", "temp")
    inputs = next(iterate_batches(front_end, recording, ends_s)).inputs
    assert 5 < np.median(inputs["resp.zero_crossings"]) < 9  # about 21 breaths a minute
    assert np.isnan(inputs["temp.mean"]).all()


@pytest.mark.parametrize("missing", ["bvp", "eda", "temp"])
def test_the_vote_carries_on_without_a_sensor(get_model_file, missing):
    model = pulsegate.load_model(get_model_file("decision-fusion"))
    with pytest.warns(PulsegateWarning, match=f"no {missing}"):
        rows = pulsegate.predict(replace_signals(**{missing: None}), model)
    assert {row["quality"] for row in rows} == {"ok"}
    assert compute_accuracy(rows) > 0.7
    # The missing sensor casts no vote on imputed values.
    others = [voter for voter in model.classifier.voters if not voter.features[0].startswith(missing)]
    expected = pulsegate.predict(UNSEEN, replace(model, classifier=replace(model.classifier, voters=others)))
    signals_used = "+".join(name for name in ("bvp", "eda", "temp") if name != missing)
    assert rows == [row | {"signals_used": signals_used} for row in expected]
    assert rows == pulsegate.predict(replace_signals(**{missing: UNSEEN.signals[missing].values * np.nan}), model)


def test_the_thermometer_of_a_band_on_the_table_does_not_vote_alone(get_model_file):
    unworn = replace_signals(bvp=UNSEEN.signals["bvp"].values * 0, eda=UNSEEN.signals["eda"].values * 0)
    rows = pulsegate.predict(unworn, get_model_file("decision-fusion"))
    assert {(row["state"], row["quality"]) for row in rows} == {("unknown", "no_pulse")}


def test_one_environment_sensor_is_enough_and_none_is_a_gap():
    co2 = Signal(np.where(np.arange(600) < 60, 500, np.nan), 1)
    light = Signal([100, np.inf, np.nan], 1 / 150)  # slower than one reading a span
    recording = Recording("room", {"co2": co2, "light": light})
    (batch,) = iterate_batches(stacking.FrontEnd((), ("co2", "light", "uv")), recording, np.array([30, 150, 170, 300]))
    assert batch.quality.tolist() == ["ok", "ok", "ok", "gap"]
    np.testing.assert_array_equal(batch.inputs["light.mean"], [100, 100, np.nan])
    np.testing.assert_array_equal(batch.inputs["co2.mean"], [500, 500, 500])


def test_cozie_gives_one_window_of_each_votes_own_readings(data_directory):
    with pytest.warns(PulsegateWarning, match="left out") as caught:
        study = open_study([data_directory / "cozie"])
    assert "cozie: left out 2,444 rows with no room sensor" in [str(note.message) for note in caught]
    body, environment, both = (
        build_recipe(f"stacking{variant}", study.signals).front_end for variant in (":body", ":environment", "")
    )
    assert body == replace(both, optional_signals=()) == stacking.FrontEnd(("hr", "temp"), ())
    assert environment == replace(both, signals=())
    assert environment.optional_signals == ("air_temp", "humidity", "co2", "voc", "light", "noise")
    examples = prepare_examples(study, both)
    assert len(examples) == len(study.datasets[0].trials) == 1588
    for name in ("hr", "temp", "air_temp"):
        np.testing.assert_array_equal(examples.inputs[f"{name}.min"], examples.inputs[f"{name}.max"])
    assert np.nanmin(examples.inputs["co2.min"]) > 0  # -99 is no reading


def test_cozies_columns_and_votes(tmp_path):
    sensors = ",".join(f"{name}_sensing" for name in ("co2", "humidity", "light", "noise", "temperature", "voc"))
    header = f"user_id,thermal_cozie,heartRate_cozie,temperature_mbient,{sensors}\n"
    (tmp_path / "cozie_2020-01-01.csv").write_text(
        header + "a,9.0,70,30,-99,60,200,45,22,\na,11.0,80,31,1,2,3,4,28,5\n"
    )
    (session,) = load_dataset(tmp_path).subjects[0].sessions
    assert [trial.label for trial in session.trials] == ["prefer_warmer", "prefer_cooler"]
    first = {name: signal.values[0] for name, signal in session.recording.signals.items() if signal.values[0] > 0}
    assert first == {"hr": 70, "temp": 30, "humidity": 60, "light": 200, "noise": 45, "air_temp": 22}
    (tmp_path / "cozie_2020-01-01.csv").write_text(header + "a,7,70,30,1,2,3,4,5,6\n")
    with pytest.raises(PulsegateError, match="line 2: the vote is 7"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--recipe", "stacking:environment"], "stacking needs one of air_temp, humidity"),
        (["--recipe", "stacking:bagging+boosting"], "bagging and boosting exclude each other"),
        (["--recipe", "decision-fusion", "--signals", "acc"], "needs resp, bvp, eda or temp"),
        (["--recipe", "early-fusion", "--signals", "eda"], "needs ecg"),
    ],
)
def test_invalid_options_are_rejected(study_directory, options, message, tmp_path):
    assert message in get_cli_error("train", study_directory, *options, "-o", tmp_path / "m.pgm")
    assert not (tmp_path / "m.pgm").exists()


def test_a_class_with_too_few_windows_is_named(study_directory):
    recipe = build_recipe("stacking", WRIST)
    examples = prepare_examples(open_study([study_directory]), recipe.front_end)
    indices = np.concatenate(
        [np.flatnonzero(examples.labels == label)[:count] for label, count in enumerate((6, 2, 6))]
    )
    with pytest.warns(PulsegateWarning, match="stress is not learnt"):
        model = recipe.fit(examples[indices], 0, lambda _: None).model
    rows = pulsegate.predict(UNSEEN, model)
    assert max(row["p_stress"] for row in rows) < 1e-6 < max(row["p_meditation"] for row in rows)
    with pytest.raises(PulsegateError, match="6 neutral, 2 stress, 0 meditation"):
        recipe.fit(examples[indices[:8]], 0, lambda _: None)


def test_a_backend_that_was_asked_for_is_not_ignored(get_model_file):
    with pytest.raises(PulsegateError, match="runs in scikit-learn"):
        pulsegate.predict(UNSEEN, get_model_file("early-fusion"), backend="csim")
