"""`predict --explain`."""

import re
from pathlib import Path

import numpy as np
import pytest

import pulsegate
from pulsegate.models import explanations
from pulsegate.models.classifiers import compute_softmax
from pulsegate.models.evidence import iterate_hidden_inputs
from pulsegate.models.frontends import default_features
from pulsegate.prediction import Predictor, iterate_batches
from pulsegate.signals.windows import MEMORY_S, get_window_ends
from pulsegate.synthetic import synthetic_recording
from support.cli import parse_rows, run_cli
from support.e4 import write_e4
from support.eda import replace_segment

RECORDING = synthetic_recording(720)[0]
FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "regression" / "format_1"
PATTERNS = {
    "heart_rate": r"heart rate(?! var)",
    "hrv": "variability",
    "pulse_amplitude": "pulse amplitude",
    "pulse_regularity": "pulse regular",
    "pulse_shape": "pulse shape",
    "scl": r"skin conductance( \d|;|$)",
    "scl_slope": "rising|falling|steady|trend",
    "scrs": "skin responses",
}


def test_explanations_are_the_last_column_and_change_no_other(tmp_path):
    write_e4(RECORDING, tmp_path / "e4.zip")
    plain, explained = (parse_rows(run_cli("predict", tmp_path / "e4.zip", *flags)) for flags in ([], ["--explain"]))
    assert list(explained[0])[-1] == "explanation"
    assert all(1 <= row.pop("explanation").count("; ") <= 2 for row in explained)
    assert explained == plain


@pytest.mark.slow
def test_removing_the_named_evidence_moves_the_probability_most(data_directory):
    """All named quantities are hidden at once, and compared with as many of the others."""
    model, recording = (
        pulsegate.load_model("default"),
        pulsegate.read(data_directory / "exam-stress" / "s1" / "midterm1"),
    )
    ends_s = get_window_ends(6000, 30, 3000)
    (batch,) = iterate_batches(model.front_end, recording, ends_s)
    hidden = dict(iterate_hidden_inputs(model.front_end, batch.inputs, None))
    rng, named_changes, other_changes = np.random.default_rng(0), [], []
    with model.classifier.open() as session:
        rows = Predictor(model, session, explain=True).predict_rows(recording, ends_s[batch.usable])

        def compute_change(index, quantities):
            inputs = {
                name: (values * np.all([hidden[quantity][name] == values for quantity in quantities], axis=0))[[index]]
                for name, values in batch.inputs.items()
            }
            probabilities = compute_softmax(session.run(inputs)["logits"])[0]
            state = rows[index]["state"]
            return rows[index][f"p_{state}"] - probabilities[model.classes.index(state)]

        for index, row in enumerate(rows):
            named = [name for name, pattern in PATTERNS.items() if re.search(pattern, row["explanation"])]
            others = [name for name in PATTERNS if name not in named]
            assert 2 <= len(named) <= 3
            sizes = {name: abs(compute_change(index, [name])) for name in PATTERNS}
            assert min(sizes[name] for name in named) >= max(sizes[name] for name in others)
            support = [name for name in named if re.search(PATTERNS[name], row["explanation"].partition("despite")[0])]
            if support:
                named_changes.append(compute_change(index, support))
                other_changes.append(abs(compute_change(index, rng.choice(others, len(support), replace=False))))
    assert len(named_changes) > 50
    assert np.mean(np.greater(named_changes, other_changes)) > 0.9
    assert np.mean(named_changes) > 3 * np.mean(other_changes)


def test_hiding_a_quantity_removes_every_trace_of_its_features():
    front_end = pulsegate.load_model("default").front_end
    recordings = [
        RECORDING,
        replace_segment(RECORDING, "eda", synthetic_recording(720, 1)[0].signals["eda"].values, 0, 720),
    ]
    rest = front_end.summarize_rest(RECORDING, np.array([180, 210]))
    first, second = (front_end.compute_inputs(recording, np.array([600]), rest) for recording in recordings)
    for inputs in (first, second):
        for quantity in ("scl", "scl_slope", "scrs"):
            inputs.update(dict(iterate_hidden_inputs(front_end, inputs, rest))[quantity])
    assert np.count_nonzero(first["broad"]) > (default_features.FEATURE_SIGNALS == "bvp").sum()
    np.testing.assert_equal(first, second)


def test_quantities_are_given_in_units_and_relative_to_the_rest():
    values = explanations.measure_quantities(RECORDING, np.array([600]))
    rest = explanations.BaselineValues.from_windows("rest", [(RECORDING, get_window_ends(300))])
    effects = {"heart_rate": np.array([0.5]), "scl": np.array([-0.6]), "scrs": np.array([0.2]), "hrv": np.array([0.1])}
    (text,) = explanations.describe_effects(effects, values, rest)
    pattern = r"heart rate 10\d, 3\d above rest; \d+ skin responses a minute; despite skin conductance \d\.\d\d µS, \d"
    assert re.match(pattern, text), text


def test_an_unknown_row_names_each_signals_fault():
    damaged = replace_segment(replace_segment(RECORDING, "eda", 0), "bvp", np.nan)
    row = pulsegate.predict(damaged, explain=True, step_s=450)[1]
    assert row["explanation"] == "pulse samples are missing; the skin conductance sensor has no skin contact"


@pytest.mark.filterwarnings("ignore:.*has no bvp")
def test_only_the_signal_that_decided_is_named():
    signals = {"eda": RECORDING.signals["eda"], "ecg": pulsegate.Signal(np.zeros(720 * 50), 50)}
    for row in pulsegate.predict(pulsegate.Recording("eda", signals), explain=True, step_s=200):
        assert all("skin" in phrase for phrase in row["explanation"].split("; "))


def test_a_stream_gets_the_explanation_of_the_file():
    model = pulsegate.load_model("default")
    with model.classifier.open() as session:
        predictor = Predictor(model, session, explain=True)
        predictor.set_rest(RECORDING, 0, 300)
        (actual,) = predictor.predict_rows(RECORDING.slice(600 - MEMORY_S, 600), np.array([600]))
    assert actual == pulsegate.predict(RECORDING, rest=(0, 300), step_s=570, explain=True)[1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:this model uses no rest")
@pytest.mark.parametrize("rest", [None, (0, 300)])
@pytest.mark.parametrize("name", ["default", "siamese", "lstm-gru", "early-fusion", "stacking", "decision-fusion"])
def test_every_kind_of_model_is_explained(name, rest):
    model = pulsegate.load_model(FORMAT_1_DIRECTORY / f"{name}.pgm")
    texts = [row["explanation"] for row in pulsegate.predict(RECORDING, model, rest=rest, step_s=120, explain=True)]
    assert all(texts)
    assert any(re.search(r"\d", text) for text in texts)
