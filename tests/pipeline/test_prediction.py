from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate import PulsegateError, PulsegateWarning, Signal, load_model, predict
from pulsegate.engine import reference
from pulsegate.models.baselines import summarize_rest
from pulsegate.models.frontends.siamese import FrontEnd
from pulsegate.models.model import list_shipped_models
from pulsegate.prediction import Predictor
from pulsegate.signals.fingerprints import compute_digest
from pulsegate.signals.resample import resample_signal
from pulsegate.synthetic import synthetic_recording

MODELS = sorted(list_shipped_models())


@pytest.fixture(scope="module")
def recording():
    return synthetic_recording(600)[0]


def modify_signal(recording, name, start_s, end_s, change):
    signal = recording.signals[name]
    values = signal.values.copy()
    part = slice(max(signal.find_index(start_s), 0), signal.find_index(end_s))
    values[part] = change(values[part])
    return replace(recording, signals={**recording.signals, name: replace(signal, values=values)})


def test_rows_are_the_integer_networks_outputs(recording):
    model = load_model("siamese")
    ends_s = np.array([30, 405])
    inputs = model.front_end.compute_inputs(recording, ends_s, None) | summarize_rest(
        model.front_end, recording, 0, 120
    )
    inputs = {name: np.broadcast_to(values, (2, *values.shape[1:])) for name, values in inputs.items()}
    outputs = model.network.dequantize_outputs(reference.run(model.network, model.network.quantize_inputs(inputs)))
    rows = [row for row in predict(recording, model, rest=(0, 120)) if row["end_s"] in ends_s]
    for row, logits, similarity in zip(rows, outputs["logits"][:, 0], outputs["similarity"].ravel(), strict=True):
        assert row["state"] == model.classes[logits.argmax()]
        assert [row[f"p_{name}"] for name in model.classes] == pytest.approx(np.exp(logits) / np.exp(logits).sum())
        assert row["rest_similarity"] == pytest.approx(1 / (1 + np.exp(-similarity)))
    assert [rows[1][key] for key in ("start_s", "quality", "time")] == [375, "ok", "2023-11-14T22:20:05Z"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:this model uses no rest")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rest", [None, (0, 120)])
@pytest.mark.parametrize("pulse_hz", [64, 25])
def test_a_row_depends_only_on_the_180_s_up_to_its_end_and_the_rest(recording, model, rest, pulse_hz):
    recording = replace(
        recording, signals={**recording.signals, "bvp": resample_signal(recording.signals["bvp"], pulse_hz)}
    )
    other = recording
    for name in recording.signals:
        for start_s, end_s in ((120 if rest else 0, 450 - 180), (450, 600)):
            other = modify_signal(other, name, start_s, end_s, lambda values: 3 * values[::-1] + 1)
    before, after = ({row["end_s"]: row for row in predict(one, model, rest=rest)} for one in (recording, other))
    assert before[450]["quality"] == "ok"
    assert after[450] == before[450]
    assert after[465] != before[465]


@pytest.mark.parametrize("model", MODELS)
def test_the_step_the_batch_and_the_slice_change_no_bit(recording, model):
    model = load_model(model)
    rows = predict(recording, model)
    assert predict(recording, model, step_s=5)[::3] == rows
    with model.classifier.open() as session:
        predictor = Predictor(model, session)
        for row in rows[::6]:
            assert predictor.predict_rows(
                recording.slice(row["end_s"] - 180, row["end_s"]), np.array([row["end_s"]])
            ) == [row]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("ignore:.*the other sensors decide")
@pytest.mark.parametrize(
    ("signal", "value", "reason"),
    [("bvp", 7, "no_pulse"), ("eda", 0, "no_contact"), ("bvp", np.nan, "gap"), ("eda", np.inf, "gap")],
)
def test_flat_missing_and_infinite_signal_is_unknown_with_its_reason(recording, model, signal, value, reason):
    if model == "default":  # with both signals, it would use the other
        recording = replace(recording, signals={signal: recording.signals[signal]})
    rows = {row["end_s"]: row for row in predict(modify_signal(recording, signal, 200, 300, lambda _: value), model)}
    assert (rows[270]["state"], rows[270]["quality"], rows[270]["p_stress"]) == ("unknown", reason, None)
    assert rows[195]["quality"] == rows[345]["quality"] == "ok"
    assert np.isfinite(rows[345]["p_stress"])


def test_a_signal_that_ends_early_leaves_gaps(recording):
    short = replace(recording, signals={**recording.signals, "eda": recording.signals["eda"].slice(0, 100)})
    assert [row["quality"] for row in predict(short, "siamese")] == ["ok"] * 5 + ["gap"] * 34


def test_a_rejected_rest_leaves_the_earlier_one(recording):
    model, ends_s = load_model("siamese"), np.array([300])
    with model.classifier.open() as session:
        predictor = Predictor(model, session)
        alone = predictor.predict_rows(recording, ends_s)
        predictor.set_rest(recording, 0, 100)
        calm = predictor.predict_rows(recording, ends_s)
        with pytest.raises(PulsegateError, match=r"no usable window \(gap\)"):
            predictor.set_rest(modify_signal(recording, "bvp", 0, 100, lambda _: np.nan), 0, 100)
        assert predictor.predict_rows(recording, ends_s) == calm
        predictor.set_rest(recording, 450, 600)
        assert predictor.predict_rows(recording, ends_s) != calm
        predictor.rest = None
        assert predictor.predict_rows(recording, ends_s) == alone


def test_a_rest_that_the_model_cannot_use_draws_a_warning(recording):
    with pytest.warns(PulsegateWarning, match="uses no rest"):
        assert predict(recording, "lstm-gru", rest=(0, 120)) == predict(recording, "lstm-gru")


def test_the_step_may_be_a_numpy_integer(recording):
    assert [row["end_s"] for row in predict(recording, step_s=np.int64(200))] == [30, 230, 430]


def test_a_training_recording_draws_a_warning_under_any_name(recording):
    model = replace(load_model("siamese"), card={"training_recordings": [compute_digest(recording)]})
    with pytest.warns(PulsegateWarning, match="renamed: the model was trained on this recording"):
        predict(replace(recording, name="renamed"), model)


@pytest.mark.parametrize("model", MODELS)
def test_each_shipped_model_knows_wesad(data_directory, model):
    assert compute_digest(pulsegate.read(data_directory / "wesad/S4")) in load_model(model).card["training_recordings"]


@pytest.mark.filterwarnings("error")
def test_a_new_recording_draws_none(recording):
    model = replace(load_model("siamese"), card={"training_recordings": [compute_digest(recording)]})
    assert predict(synthetic_recording(60, seed=1)[0], model)


@pytest.mark.parametrize("split", ["emd", "wavelet"])
def test_the_siamese_inputs_sum_to_the_normalised_pulse_and_keep_the_skins_level(recording, split):
    inputs = FrontEnd(split).compute_inputs(recording, np.array([60, 500]), None)
    pulse = recording.signals["bvp"].get_segment(470, 500)
    assert (inputs["bvp"].shape, inputs["eda"].shape) == ((2, 1920, 3), (2, 120, 1))
    np.testing.assert_allclose(inputs["bvp"][1].sum(axis=1), (pulse - pulse.mean()) / pulse.std(), atol=1e-4)
    assert inputs["eda"][1].mean() > inputs["eda"][0].mean() + 1


@pytest.fixture(scope="module")
def real(data_directory):
    whole = pulsegate.read(data_directory / "stress-predict/S05/S05.zip").slice(0, 1500)
    return {name: whole.signals[name].values.astype(float) for name in ("bvp", "eda")}


def predict_states(arrays, model, **read_options):
    recording = pulsegate.read(arrays, **{"rates_hz": {"bvp": 64, "eda": 4}} | read_options)
    return np.array([row["state"] for row in predict(recording, model)])


@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
@pytest.mark.parametrize("model", ["default", "siamese"])
def test_a_cheap_sensor_gives_the_e4s_states(real, model):
    cheap = {"bvp": 100_000 - 3 * real["bvp"], "eda": 1000 / np.maximum(real["eda"], 1e-9)}
    assert (predict_states(cheap, model, invert_pulse=True, units={"eda": "kOhm"}) == predict_states(real, model)).all()


@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
@pytest.mark.parametrize(("pulse_hz", "skin_hz"), [(25, 8), (100, 100), (250, 15)])
def test_other_rates_give_the_e4s_states(real, pulse_hz, skin_hz):
    from scipy.signal import resample_poly

    skin = np.interp(np.arange(1500 * skin_hz) / skin_hz, np.arange(1500 * 4) / 4, real["eda"])
    other = {"bvp": resample_poly(real["bvp"], pulse_hz, 64), "eda": skin}
    assert (
        predict_states(other, "default", rates_hz={"bvp": pulse_hz, "eda": skin_hz}) == predict_states(real, "default")
    ).mean() >= 0.9


def test_a_missing_signal_is_named():
    with pytest.raises(PulsegateError, match="needs eda, and the recording has only bvp"):
        predict(pulsegate.Recording("r", {"bvp": Signal(np.zeros(6400), 64)}), "siamese")
