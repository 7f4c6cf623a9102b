"""The work that the benchmarks repeat."""

import itertools
from collections.abc import Callable

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.stages import time_stage
from pulsegate.diagnostics.selftest import create_test_inputs
from pulsegate.engine.network import Tensors
from pulsegate.engine.runtime import Engine
from pulsegate.features.quality import OK
from pulsegate.models.classifiers.network import EngineSession
from pulsegate.models.model import Model
from pulsegate.prediction import Predictor, check_recording
from pulsegate.signals.windows import MEMORY_S, REST_S, get_window_ends
from pulsegate.synthetic import synthetic_recording

Inference = Callable[[], object]


def build_inference(model: Model, engine: Engine, engine_only: bool) -> Inference:
    """A function that does one inference. An imported network has no stages but the engine's."""
    return (
        _build_engine_inference(model, engine)
        if engine_only or model.front_end is None
        else _build_pipeline_inference(model, engine)
    )


def _build_pipeline_inference(model: Model, engine: Engine) -> Inference:
    """Each call takes the next window of a synthetic recording to its row, against a stored rest, as `live` does."""
    recording, _ = synthetic_recording()
    check_recording(model, recording)
    predictor = Predictor(model, EngineSession(model.network, engine))
    predictor.set_rest(recording, 0, REST_S)
    rows = predictor.predict_rows(recording, get_window_ends(recording.duration_s))
    # A window of poor quality would stop before the classifier, and understate the latency.
    valid_ends_s = [row["end_s"] for row in rows if row["quality"] == OK and row["end_s"] > REST_S]
    if not valid_ends_s:
        raise PulsegateError("no window of the benchmark's synthetic recording passes this model's quality check")
    ends_s = itertools.cycle(valid_ends_s)

    @time_stage("windows")
    def run_inference() -> object:
        end_s = next(ends_s)
        return predictor.predict_rows(recording.slice(end_s - MEMORY_S, end_s), np.array([end_s]))

    return run_inference


def _build_engine_inference(model: Model, engine: Engine) -> Inference:
    """Each call sends one window of precomputed int16 inputs to the engine."""
    engine.load_network(model.network)
    window = hold_rest_inputs(model, engine)
    return time_stage("transfer")(lambda: engine.run(window))


def build_input_window(model: Model) -> Tensors:
    """Integers for all of the network's inputs. The engine's cycle count does not depend on the values."""
    return {name: values[:1] for name, values in create_test_inputs(model.network).items()}


def hold_rest_inputs(model: Model, engine: Engine) -> Tensors:
    """Store the inputs that the loaded network can hold, and return the others."""
    window = build_input_window(model)
    held = {name: window.pop(name) for name, layer in model.network.inputs.items() if layer.held}
    if held:
        engine.hold_inputs(held)
    return window
