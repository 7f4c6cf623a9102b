"""`import` and `export --hls4ml`, as a user with their own Keras model meets them."""

import re
import warnings
import zipfile

import numpy as np
import pytest

import keras
import pulsegate
from keras import layers
from pulsegate.models.model import list_shipped_models
from pulsegate_model.keras.conversion import quantize_model
from pulsegate_model.keras.export import project
from pulsegate_model.keras.export.rebuild import rebuild_in_keras
from support.cli import get_cli_error, run_cli
from support.keras_models import build_sequential, build_two_input_model, draw_examples

pytestmark = pytest.mark.slow


def save_import_arguments(model, directory, calibration=None):
    """The arguments with which to import this model."""
    model.save(directory / "own.keras")
    examples = draw_examples(model, 200, 0)
    if calibration is None and len(examples) > 1:
        np.savez(path := directory / "x.npz", **examples)
    else:
        np.save(path := directory / "x.npy", examples["x"] if calibration is None else calibration)
    return "import", directory / "own.keras", "--calibration", path, "-o", directory / "own.pgm"


def build_classifier():
    convolution = [layers.Conv1D(8, 5, padding="same"), layers.BatchNormalization(), layers.ReLU()]
    return build_sequential(*convolution, layers.MaxPooling1D(3), layers.GRU(12), layers.Dense(3, "softmax"))


def test_an_imported_model_runs_on_the_engine_like_keras(tmp_path):
    model = build_classifier()
    result = run_cli(*save_import_arguments(model, tmp_path))
    assert "Agreement with float on 40 held-out examples" in result.stdout
    assert "apply the softmax yourself" in result.stdout
    x = draw_examples(model, 100, seed=1)["x"]
    logits = pulsegate.load_model(tmp_path / "own.pgm").run(x, backend="csim")
    np.testing.assert_allclose(keras.ops.softmax(logits), model(x), atol=0.01)


def test_several_inputs_and_outputs_keep_their_names(tmp_path):
    def build_heads(a, b):
        return {"sum": layers.Dense(2)(layers.Flatten()(a + b)), "gap": abs(a - b)}

    model = build_two_input_model(build_heads)
    assert run_cli(*save_import_arguments(model, tmp_path)).exit_code == 0
    inputs = draw_examples(model, 5, seed=1)
    actual = pulsegate.load_model(tmp_path / "own.pgm").run(inputs)
    for name, expected in model([inputs["a"], inputs["b"]]).items():
        np.testing.assert_allclose(actual[name], expected, atol=0.05)
    assert "an array for each by name (.npz)" in get_cli_error(*save_import_arguments(model, tmp_path, inputs["a"]))


def test_a_network_that_quantizes_badly_warns(tmp_path):
    model = build_sequential(layers.Dense(4), shape=(2,))
    model.set_weights([np.array([[1e-6] * 4, [1, -1, 2, -2]]), np.zeros(4)])
    result = run_cli(*save_import_arguments(model, tmp_path, draw_examples(model, 200, 0)["x"] * [1e6, 1]))
    assert "deviates from float" in result.stderr


def get_relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected - np.mean(expected, axis=0))


def import_case(directory, output):
    result = run_cli("import", directory / "model.keras", "--calibration", directory / "calibration.npy", "-o", output)
    assert result.exit_code == 0, result.stderr
    return result, pulsegate.load_model(output)


def test_a_regression_with_a_large_offset_keeps_its_resolution(cases_directory, tmp_path):
    directory = cases_directory / "keras_denormalized_large_offset"
    result, model = import_case(directory, tmp_path / "own.pgm")
    x = np.random.default_rng(5).normal(size=(200, 32, 2)).astype("f")
    expected = np.asarray(keras.saving.load_model(directory / "model.keras")(x), float)
    error = get_relative_error(model.run(x), expected)
    assert error < 0.03
    assert error / 2 < float(re.search(r"relative error ([\d.]+)%", result.stdout)[1]) / 100 < error * 2
    assert "of decisions" not in result.stdout


def test_run_warns_of_saturated_inputs_only(cases_directory, tmp_path):
    directory = cases_directory / "keras_calibration_scale_mismatch"
    _, model = import_case(directory, tmp_path / "own.pgm")
    (name,) = model.network.inputs
    with pytest.warns(pulsegate.PulsegateWarning, match=rf"input {name} saturates .* calibrated range is -1\d"):
        model.run(np.load(directory / "inputs.npy"))
    with warnings.catch_warnings(action="error", category=pulsegate.PulsegateWarning):
        model.run(np.load(directory / "calibration.npy"))


def test_an_offset_that_cannot_be_removed_is_reported_as_error(tmp_path):
    model = build_sequential(layers.Dense(1), layers.Rescaling(10, 101_325), layers.ReLU(), shape=(4,))
    result = run_cli(*save_import_arguments(model, tmp_path))
    assert float(re.search(r"relative error ([\d.]+)%", result.stdout)[1]) > 10
    assert "deviates from float" in result.stderr


def test_a_small_output_channel_is_not_hidden_by_a_large_one(tmp_path):
    model = build_sequential(layers.Dense(2), layers.Rescaling([1e3, 1e-2]), shape=(4,))
    assert "deviates from float" in run_cli(*save_import_arguments(model, tmp_path)).stderr


def test_the_error_is_measured_on_the_held_out_file(tmp_path):
    model = build_sequential(layers.Dense(3), shape=(4,))
    np.save(tmp_path / "later.npy", draw_examples(model, 77, 1)["x"] * 50)
    result = run_cli(*save_import_arguments(model, tmp_path), "--held-out", tmp_path / "later.npy")
    assert "77 held-out examples" in result.stdout
    assert "Saturated values: x " in result.stdout
    assert "deviates from float" in result.stderr


@pytest.mark.parametrize(
    "stack",
    [
        lambda: [layers.Normalization(mean=[101_325, 0, -5e3], variance=[100] * 3), layers.Conv1D(4, 3, 1, "same")],
        lambda: [layers.MaxPooling1D(3), layers.Flatten(), layers.Dense(2)],
        lambda: [layers.Cropping1D(2), layers.AveragePooling1D(2)],
    ],
)
def test_inputs_with_large_offsets_keep_their_resolution(stack):
    model = build_sequential(*stack())
    calibration, x = (draw_examples(model, 100, seed)["x"] * 10 + np.float32([101_325, 0, -5e3]) for seed in (0, 1))
    quantized, expected = quantize_model(model, (), None, calibration), np.asarray(model(x), float)
    assert get_relative_error(quantized.run(x), expected) < 0.02
    (rebuilt,) = keras.tree.flatten(rebuild_in_keras(quantized.network, quantized.card["quantisation"]["scales"])(x))
    assert get_relative_error(np.asarray(rebuilt), expected) < 0.02


class Custom(layers.Layer):
    def call(self, x):
        return x


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda: layers.Lambda(lambda x: x, name="mine"), "mine (Lambda)"),
        (lambda: keras.Sequential([Custom(name="mine")]), "mine (Custom)"),
        (lambda: layers.ELU(name="mine"), "mine (ELU)"),
        (lambda: layers.Dense(2100, name="mine"), "too big for the engine"),
    ],
)
def test_other_layers_are_rejected_by_name(tmp_path, layer, message):
    assert message in get_cli_error(*save_import_arguments(build_sequential(layer()), tmp_path))
    assert not (tmp_path / "own.pgm").exists()


@pytest.mark.parametrize("first", [lambda: layers.Lambda(lambda x: x, name="a"), lambda: layers.PReLU(name="a")])
def test_every_unsupported_layer_is_listed_with_its_remedy(tmp_path, first):
    stack = [first(), layers.Dense(3, "gelu", name="b"), layers.Dense(3), layers.LayerNormalization(name="c")]
    error = get_cli_error(*save_import_arguments(build_sequential(*stack), tmp_path))
    assert re.search(r"3 unsupported parts: \(1\) a \(.*\(2\) b .*gelu.*\(3\) c .*use BatchNormalization", error)


def test_slices_and_wrappers_survive_the_keras_file(tmp_path):
    x = keras.Input((12, 3), name="x")
    features = layers.SeparableConv1D(4, 3, activation=layers.LeakyReLU(0.1))(x[:, 1:-1, :])
    model = keras.Model(x, layers.Bidirectional(layers.GRU(3, return_sequences=True))(features)[..., -1, :])
    assert run_cli(*save_import_arguments(model, tmp_path)).exit_code == 0
    inputs = draw_examples(model, 20, 1)["x"]
    assert get_relative_error(pulsegate.load_model(tmp_path / "own.pgm").run(inputs), np.array(model(inputs))) < 0.03
    assert "(a reversal in time)" in get_cli_error("export", tmp_path / "own.pgm", "--hls4ml", tmp_path / "project")


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:300])


def remove_weights(path):
    with zipfile.ZipFile(path) as archive:
        config = archive.read("config.json")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("config.json", config)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("own.keras", lambda path: path.unlink()),
        ("own.keras", truncate_file),
        ("own.keras", remove_weights),
        ("x.npy", lambda path: path.write_bytes(b"")),
        ("x.npy", truncate_file),
        ("x.npy", lambda path: np.save(path, np.array([{}]))),
    ],
)
def test_a_damaged_file_is_named_and_an_earlier_model_stays(tmp_path, name, damage):
    arguments = save_import_arguments(build_sequential(layers.Dense(2)), tmp_path)
    (tmp_path / "own.pgm").write_text("earlier")
    damage(tmp_path / name)
    assert name in get_cli_error(*arguments, "--overwrite")
    assert (tmp_path / "own.pgm").read_text() == "earlier"


@pytest.mark.parametrize("name", list_shipped_models())
def test_a_shipped_network_rebuilt_in_keras_equals_the_engine(name):
    model = pulsegate.load_model(name)
    float_model, inputs = (
        rebuild_in_keras(model.network, model.card["quantisation"]["scales"]),
        project.synthesize_inputs(model, 8),
    )
    with pulsegate.engine.open_engine("csim") as engine:
        engine.load_network(model.network)
        expected = model.network.dequantize_outputs(engine.run(model.network.quantize_inputs(inputs)))
    outputs = keras.tree.flatten(float_model(project.to_arguments(float_model, inputs)))
    for actual, values in zip(outputs, expected.values(), strict=True):
        np.testing.assert_allclose(actual, values[:, 0], atol=0.05)


def apply_every_layer_kind(a, b):
    x = layers.AveragePooling1D(2)(layers.Conv1D(5, 4, 3, "same", activation="tanh")(a))
    x = layers.Concatenate()([x, layers.LeakyReLU()(layers.DepthwiseConv1D(2, 1, "same", dilation_rate=2)(x))])
    y = layers.GRU(6)(layers.LSTM(5, return_sequences=True)(layers.Cropping1D((1, 2))(b)))
    z = layers.Concatenate()([layers.Flatten()(x), y, layers.GlobalMaxPooling1D()(a)])
    mean = layers.Average()([layers.Dense(3, "relu")(z), layers.Dense(3, "sigmoid", name="int")(z)])
    return {"mean": mean, "gap": abs(layers.Dense(4)(b) - b)}


def test_export_writes_a_project_that_hls4ml_has_checked(tmp_path):
    run_cli(*save_import_arguments(build_two_input_model(apply_every_layer_kind, ((20, 3), (10, 4))), tmp_path))
    directory = tmp_path / "my project"
    result = run_cli("export", tmp_path / "own.pgm", "--hls4ml", directory)
    assert result.exit_code == 0, result.stderr
    assert result.stdout.count("% against Keras") == 2
    source = (directory / "firmware" / "pulsegate_network.cpp").read_text()
    assert all(f"nnet::{unit}" in source for unit in ("conv_1d", "lstm_stack", "gru_stack", "pooling1d", "prelu"))
    assert "expected a new or empty directory" in get_cli_error("export", tmp_path / "own.pgm", "--hls4ml", directory)


def test_a_project_that_fails_its_check_is_not_written(tmp_path, monkeypatch):
    too_narrow = {"Model": {"Precision": "fixed<6,1>", "ReuseFactor": 1}}
    monkeypatch.setattr(project, "build_wide_config", lambda *_: too_narrow)
    model = build_sequential(layers.Dense(2), shape=(3,))
    with pytest.raises(pulsegate.PulsegateError, match="against Keras"):
        project.export_project(quantize_model(model, (), None, draw_examples(model, 50, 0)), tmp_path / "project")
    assert not (tmp_path / "project").exists()


def test_export_names_a_layer_that_hls4ml_cannot_take(tmp_path):
    run_cli(*save_import_arguments(build_sequential(layers.MaxPooling1D(3, 2, name="overlapping")), tmp_path))
    assert "overlapping (a pool of 3 with a stride of 2)" in get_cli_error(
        "export", tmp_path / "own.pgm", "--hls4ml", tmp_path / "project"
    )
