"""format_1/ holds a model file of each kind and its results, as version 0.1.0 wrote them. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

import pulsegate
from support.snapshots import load_recording

pytestmark = pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")

DIRECTORY = Path(__file__).parent / "format_1"
NETWORKS = ("default", "siamese", "lstm-gru")
KINDS = (*NETWORKS, "early-fusion", "stacking", "decision-fusion")


def measure_agreement(kind, recording_name):
    rows = pulsegate.predict(load_recording(recording_name), DIRECTORY / f"{kind}.pgm")
    with np.load(DIRECTORY / f"{kind}.npz") as expected:
        return np.mean(expected[f"{recording_name}_states"] == [row["state"] for row in rows])


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_classifier_gives_the_same_logits(kind):
    model = pulsegate.load_model(DIRECTORY / f"{kind}.pgm")
    with np.load(DIRECTORY / f"{kind}.npz") as expected, model.classifier.open() as session:
        inputs = {name.removeprefix("input."): expected[name] for name in expected if name.startswith("input.")}
        np.testing.assert_allclose(session.run(inputs)["logits"], expected["logits"], rtol=1e-6)


def test_an_imported_network_gives_the_same_outputs():
    with np.load(DIRECTORY / "imported.npz") as expected:
        actual = pulsegate.load_model(DIRECTORY / "imported.pgm").run(expected["inputs"])
        np.testing.assert_array_equal(actual, expected["outputs"])


# Fixing a fault in a feature may change a stored model's states, by at most a tenth on clean data.
@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_keeps_its_states_on_a_synthetic_recording(kind):
    assert measure_agreement(kind, "synthetic") >= 0.9


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.usefixtures("data_directory")
def test_a_stored_model_keeps_its_states_on_a_real_recording(kind):
    assert measure_agreement(kind, "wesad") >= 0.9
