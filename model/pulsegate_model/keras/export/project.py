"""Write an hls4ml project, once hls4ml's own C simulation has shown that it computes the same as Keras."""

import contextlib
import io
import math
import shutil
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hls4ml
import numpy as np

import keras
from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.engine import formats, reference
from pulsegate.engine.layers import Computed, Pool, Reverse
from pulsegate.engine.network import Network
from pulsegate.models.frontends import Arrays
from pulsegate.models.model import Model
from pulsegate_model.keras.export.rebuild import rebuild_in_keras
from pulsegate_model.keras.quantization.typical import synthesize_input

PART, CLOCK_NS = "xc7z020clg400-1", 10  # the PYNQ-Z2, at the engine's clock
CHECKED_EXAMPLES = 64
TOLERANCE = 0.05  # of an output's size; hls4ml's tables for sigmoid and tanh alone can cost 1%
_MIN_RANGE = 16.0  # for the gates and the cell state of a recurrent layer, which have no scale of their own
_SPARE_BITS = 4  # above for the sign and for what a ReLU cuts off, and below because hls4ml truncates each product
_TABLE_SIZE = 4096
_REUSE_FACTOR = 16


@dataclass(frozen=True)
class Check:
    """One output of the C simulation, as the size of its error over the size of the output."""

    output: str
    against_keras: float
    against_engine: float


def export_project(model: Model, directory: Path) -> list[Check]:
    network = model.network
    reject_unsupported(network)
    if shutil.which("g++") is None:
        raise PulsegateError("hls4ml's C simulation needs g++, which is not installed")
    with wrap_errors("the model's card", "quantisation.scales is missing or invalid"):
        scales = model.card["quantisation"]["scales"]
        float_model, inputs = rebuild_in_keras(network, scales), synthesize_inputs(model, CHECKED_EXAMPLES)
    with tempfile.TemporaryDirectory() as temporary_directory:
        project = build_project(float_model, build_wide_config(float_model, scales.values()), Path(temporary_directory))
        checks = _check_project(network, float_model, project, inputs)
    for check in checks:
        if not check.against_keras <= TOLERANCE:
            raise PulsegateError(
                f"hls4ml's C simulation gets {check.output} wrong, by {check.against_keras:.1%} against Keras, "
                "so no project was written"
            )
    project.config.config["OutputDir"] = str(directory.resolve())
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            project.write()
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise
    return checks


def reject_unsupported(network: Network) -> None:
    """hls4ml has no such layers, or converts them without an error and then aborts in its C simulation."""
    unsupported = []
    for layer in network.layers:
        if isinstance(layer, Pool) and layer.size != layer.stride:
            unsupported.append(f"{layer.name} (a pool of {layer.size} with a stride of {layer.stride})")
        elif isinstance(layer, Pool) and any(layer.padding):
            unsupported.append(f"{layer.name} (a padded pool)")
        elif isinstance(layer, Reverse):
            unsupported.append(f"{layer.name} (a reversal in time)")
        elif isinstance(layer, Computed) and layer.activation == "capped_relu":
            unsupported.append(f"{layer.name} (a capped ReLU)")
    if unsupported:
        raise PulsegateError(f"hls4ml's streaming layers cannot take {', '.join(unsupported)}")


def synthesize_inputs(model: Model, count: int) -> Arrays:
    rng, typical = np.random.default_rng(0), model.card["quantisation"]["typical_inputs"]
    return {
        name: synthesize_input(typical[name], model.network.shapes[name], count, rng) for name in model.network.inputs
    }


def build_project(float_model: keras.Model, config: Mapping[str, Any], directory: Path) -> Any:
    """The hls4ml model with its C simulation. It streams, as a window is too long for the parallel interface."""
    # hls4ml prints a line for every layer, and on a failure pages of compiler errors.
    with wrap_errors("hls4ml", "cannot build this network"), contextlib.redirect_stdout(io.StringIO()):
        project = hls4ml.converters.convert_from_keras_model(
            float_model,
            hls_config=config,
            output_dir=str(directory),
            project_name="pulsegate_network",
            backend="Vitis",
            io_type="io_stream",
            part=PART,
            clock_period=CLOCK_NS,
            allow_da_fallback=False,
        )
        project.compile()
    return project


def build_wide_config(float_model: keras.Model, scales: Collection[float]) -> dict[str, Any]:
    """One number format that holds every tensor and weight. hls4ml's default of 16 bits would wrap or lose them.

    It is one format because hls4ml's recurrent layers do not compile unless their input, state and sums share one.
    """
    largest = max(_MIN_RANGE, max(scales) * 2**15, *(float(np.abs(array).max()) for array in float_model.get_weights()))
    whole_bits = math.frexp(largest)[1] + _SPARE_BITS
    fraction_bits = _SPARE_BITS - math.frexp(min(*scales, formats.UNIT_SCALE))[1]
    number_format = f"fixed<{whole_bits + fraction_bits},{whole_bits}>"
    tables = {"TableSize": _TABLE_SIZE, "Precision": {"table": "fixed<18,2>"}}
    return {
        "Model": {"Precision": number_format, "ReuseFactor": _REUSE_FACTOR, "Strategy": "Resource"},
        "LayerType": dict.fromkeys(("Activation", "LSTM", "GRU"), tables),
    }


def to_arguments(float_model: keras.Model, inputs: Arrays) -> Any:
    """Inputs by name as Keras and hls4ml take them: a list, or the array itself if there is only one."""
    shaped = [x.reshape(-1, *tensor.shape[1:]) for x, tensor in zip(inputs.values(), float_model.inputs, strict=True)]
    return shaped if len(shaped) > 1 else shaped[0]


def _check_project(network: Network, float_model: keras.Model, project: Any, inputs: Arrays) -> list[Check]:
    def compute_error(name: str, actual: Any, expected: Any) -> float:
        output = network.outputs[name]
        centered = np.reshape(expected, (-1, network.shapes[output.layer][1])) - (output.offset or 0.0)
        return float(np.linalg.norm(np.ravel(actual) - np.ravel(expected)) / (np.linalg.norm(centered) or 1.0))

    arguments = to_arguments(float_model, inputs)
    simulated, floats = keras.tree.flatten(project.predict(arguments)), keras.tree.flatten(float_model(arguments))
    engine = network.dequantize_outputs(reference.run(network, network.quantize_inputs(inputs)))
    return [
        Check(name, compute_error(name, actual, expected), compute_error(name, actual, engine[name]))
        for name, actual, expected in zip(network.outputs, simulated, floats, strict=True)
    ]
