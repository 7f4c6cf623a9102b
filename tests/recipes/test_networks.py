"""The Siamese and LSTM-GRU recipes, their training loop, and the models that ship."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import keras
import pulsegate
from pulsegate.core.errors import PulsegateError
from pulsegate.engine.layers import Conv, Recurrent
from pulsegate.models.frontends.lstm_gru import FrontEnd
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.recording import Signal
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets.study import open_study
from pulsegate_model.keras import training
from pulsegate_model.recipes.lstm_gru import network as lstm_gru
from pulsegate_model.recipes.registry import build_recipe
from pulsegate_model.recipes.siamese import network as siamese
from pulsegate_model.training.preparation import prepare_examples
from support.studies import write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield open_study([write_study(tmp_path_factory.mktemp("study"))])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["siamese", "lstm-gru"])
def test_a_recipe_learns_and_its_quantized_model_agrees_with_float_on_a_new_subject(study, name, monkeypatch):
    monkeypatch.setattr(lstm_gru, "EPOCHS", 20)
    recipe = build_recipe(name, study.signals)
    examples = prepare_examples(study, recipe.front_end)
    is_unseen, fractions = examples.subject == examples.subject[-1], []
    fitted = recipe.fit(examples[~is_unseen], 0, fractions.append)
    test = examples[is_unseen]
    rows = {row["end_s"]: row for row in pulsegate.predict(study.recordings[-1].recording, fitted.model)}
    actual = np.array([[rows[end_s][f"p_{state}"] for state in test.classes] for end_s in test.ends_s])
    assert np.mean(actual.argmax(axis=1) == test.labels) > 0.6  # chance is a third
    np.testing.assert_allclose(actual, fitted.float_probabilities(test, False), atol=0.03)
    assert fractions == sorted(fractions)
    assert len(fractions) == len(fitted.curves["loss"]) > 1


@pytest.mark.slow
def test_the_siamese_network_has_the_papers_shapes_and_size():
    parts = siamese.build_network(class_count=4)
    assert [tensor.shape[1:] for tensor in parts.branches.outputs] == [(9, 14), (12, 14)]
    assert 7000 <= parts.build_pair().count_params() <= 9000
    network = pulsegate.load_model("siamese").network
    assert network.macs >= 600_000
    assert set(network.outputs) == {"logits", "rest_logits", "similarity"}
    assert {name for name, layer in network.inputs.items() if layer.held} == {"rest_bvp", "rest_eda"}
    assert len({layer.weights.tobytes() for layer in network.layers if isinstance(layer, Conv)}) == 6


def test_pairs_hold_every_window_and_keep_to_one_subject_where_they_can():
    subjects = np.random.default_rng(0).permutation(np.repeat(["a", "b", "c"], [20, 11, 8]))
    pairs = siamese.draw_pairs(subjects, np.random.default_rng(0))
    assert set(pairs.ravel()) == set(range(39))
    assert np.sum(subjects[pairs[:, 0]] != subjects[pairs[:, 1]]) == 2


def test_the_shipped_lstm_gru_has_the_papers_layers():
    network = pulsegate.load_model("lstm-gru").network
    recurrent = [(layer.cell, layer.units) for layer in network.layers if isinstance(layer, Recurrent)]
    assert recurrent == [("lstm", 32), ("gru", 32)]


@pytest.mark.parametrize("name", ["siamese", "lstm-gru"])
def test_a_shipped_model_agreed_with_float_and_credits_its_data(name):
    card = pulsegate.load_model(name).card
    assert card["quantisation"]["outputs"]["logits"]["agreement"] >= 0.99
    assert "non-commercial" in card["training_data"][0]["terms"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*was trained on this recording")
def test_for_most_subjects_neutral_is_more_like_the_rest_than_stress_is(data_directory):
    differences = []
    for path in sorted(data_directory.glob("wesad/*/*.zip")):
        recording = pulsegate.read(path)
        spans = {span.label: span for span in read_labels(path.with_name("labels.csv"), recording)}
        rest = spans["neutral"].start_s, spans["neutral"].start_s + 300
        rows = [row for row in pulsegate.predict(recording, "siamese", rest=rest, step_s=90) if row["quality"] == "ok"]
        neutral, stress = (
            np.median([row["rest_similarity"] for row in rows if start_s < row["start_s"] < end_s - 30])
            for start_s, end_s in ((rest[1], spans["neutral"].end_s), (spans["stress"].start_s, spans["stress"].end_s))
        )
        differences.append(neutral - stress)
    assert np.mean(np.array(differences) > 0.05) >= 0.8


def train_linear_model(seed, draw, **options):
    rng = training.seed_training(seed)
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dropout(0.1), keras.layers.Dense(2)])

    def compute_objective(batch, training_now):
        return training.compute_classification_metrics(model(batch["x"], training=training_now), batch["labels"])

    settings = {"optimizer": keras.optimizers.SGD(0.5), "epochs": 10, "batch_size": 16, "progress": lambda _: None}
    return (
        model,
        training.train_network(model, compute_objective, draw, rng=rng, **settings, **options),
        compute_objective,
    )


POINTS = np.random.default_rng(0).normal(size=(100, 2)).astype("f")
LABELED = {"x": POINTS, "labels": (POINTS[:, 0] > 0).astype(int)}


@pytest.mark.slow
def test_training_follows_from_its_seed():
    first, repeated, other = (train_linear_model(seed, lambda: LABELED)[1] for seed in (1, 1, 2))
    assert first == repeated != other
    assert first["accuracy"][-1] > 0.85


@pytest.mark.slow
def test_a_model_does_not_depend_on_the_number_of_cores(tmp_path):
    study, cores = write_study(tmp_path / "study", subjects=2), os.sched_getaffinity(0)
    program = Path(sys.executable).with_name("pulsegate")
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    for name, allowed in (("one", {min(cores)}), ("all", cores)):
        command = [program, "train", study, "--recipe", "siamese:no-similarity", "-o", tmp_path / name]
        set_affinity = partial(os.sched_setaffinity, 0, allowed)
        subprocess.run(
            command, env=environment | {"XDG_CACHE_HOME": str(tmp_path)}, preexec_fn=set_affinity, check=True
        )
    assert (tmp_path / "one").read_bytes() == (tmp_path / "all").read_bytes()


@pytest.mark.slow
def test_early_stopping_keeps_the_best_epoch():
    opposite = {"x": POINTS, "labels": 1 - LABELED["labels"]}
    _, curves, compute_objective = train_linear_model(0, lambda: LABELED, validation=opposite, patience=2)
    assert len(curves["loss"]) == 3
    assert float(compute_objective(opposite, False)["loss"]) == pytest.approx(curves["validation_loss"][0])


@pytest.mark.slow
def test_a_loss_that_is_not_finite_stops_training():
    with pytest.raises(PulsegateError, match="not finite"):
        train_linear_model(0, lambda: {**LABELED, "x": POINTS * np.nan})


def test_smote_balances_the_classes_and_accepts_tiny_ones():
    labels = np.repeat([0, 1, 3, 4], [40, 12, 3, 1])
    sequences = np.random.default_rng(0).normal(10 * labels[:, None, None], 1, (len(labels), 5, 2)).astype("f")
    balanced = lstm_gru.balance_classes(sequences, labels, seed=0)
    assert np.bincount(balanced["labels"]).tolist() == [40, 40, 0, 40, 1]
    np.testing.assert_allclose(balanced["sequence"].mean(axis=(1, 2)), 10 * balanced["labels"], atol=1.5)


def test_tomek_links_are_removed_from_classes_that_are_already_even():
    sequences = np.array([0, 0.1, 0.2, 5, 5.1, 9, 9.1, 9.2], "f").reshape(-1, 1, 1)
    kept = lstm_gru.balance_classes(sequences, np.repeat([0, 1], 4), seed=0)["sequence"]
    assert np.abs(kept - 5).min() > 3


@pytest.mark.slow
def test_smote_never_sees_the_subjects_that_decide_when_to_stop(study, monkeypatch):
    examples = prepare_examples(study, FrontEnd())
    numbers = np.unique(examples.subject, return_inverse=True)[1].astype("f")
    marked = replace(examples, inputs={"sequence": np.tile(numbers[:, None, None], (1, 2, 1))})

    def check_arguments(model, compute_objective, draw_epoch, validation, **_):
        trained, stopping = np.unique(draw_epoch()["sequence"]), np.unique(validation["sequence"])
        assert len(stopping) == 1
        assert stopping[0] not in trained
        assert len(validation["labels"]) in np.bincount(numbers.astype(int))
        raise StopIteration

    monkeypatch.setattr(lstm_gru, "train_network", check_arguments)
    with pytest.raises(StopIteration):
        lstm_gru.fit_model(marked, FrontEnd(), True, 0, lambda _: None)


def test_the_sequence_follows_the_signals_and_ignores_the_bvp_scale():
    recording, ends_s = synthetic_recording(200)[0], np.array([120, 180])
    seconds = np.arange(200 * 64) / 64
    signals = {
        **recording.signals,
        "bvp": Signal(np.sin(2 * np.pi * 1.25 * seconds), 64),
        "eda": Signal(np.exp(seconds[::16] / 500), 4),
    }

    def compute_sequence(**changed):
        front_end = FrontEnd(("bvp", "eda", "temp", "acc"))
        return front_end.compute_inputs(replace(recording, signals=signals | changed), ends_s, None)["sequence"]

    assert compute_sequence().shape == (2, 30, 10)
    interval_s, _, likeness, level, slope = compute_sequence()[..., :5].T
    np.testing.assert_allclose(interval_s, 0.8, atol=0.01)
    np.testing.assert_allclose(likeness, 1, atol=0.01)
    np.testing.assert_allclose(level[-1], (ends_s - 0.625) / 500, atol=1e-4)
    np.testing.assert_allclose(slope, np.arcsinh(1), atol=0.01)
    np.testing.assert_allclose(
        compute_sequence(bvp=Signal(signals["bvp"].values * 300, 64)), compute_sequence(), atol=1e-3
    )


@pytest.mark.parametrize("spreads", [(1.0, 1.0), (0.0,) * 5, (np.nan,) * 5])
def test_damaged_scaling_is_rejected(spreads):
    with pytest.raises(PulsegateError, match="positive spread for each channel"):
        FrontEnd(means=(0.0,) * len(spreads), spreads=spreads)


def test_lstm_gru_names_the_signals_that_it_can_use():
    with pytest.raises(PulsegateError, match="bvp, eda, temp, acc"):
        build_recipe("lstm-gru", {"ecg"})
