"""Our C simulation against hls4ml's, on the shipped networks and real windows, from floats in to floats out.

hls4ml gets the same layers and weights, in its default 16-bit format and with its streaming interface. Its other
strategy and its parallel interface simulate at about the same speed. Neither side's build time is counted.
"""

from timing import get_data_directory, print_table, time_runners

# isort: split
import tempfile
from pathlib import Path

import numpy as np

import pulsegate
from pulsegate.engine import open_engine
from pulsegate.models.frontends import Arrays
from pulsegate.models.model import Model
from pulsegate.prediction import get_front_end, iterate_batches
from pulsegate.signals.windows import get_window_ends
from pulsegate_model.keras.export.project import build_project, to_arguments
from pulsegate_model.keras.export.rebuild import rebuild_in_keras

MODELS = {"siamese": "siamese, a pair", "lstm-gru": "lstm-gru"}
WINDOWS = 128
HLS4ML_CONFIG = {"Model": {"Precision": "fixed<16,6>", "ReuseFactor": 1, "Strategy": "Resource"}}


def load_inputs(model: Model) -> Arrays:
    """Windows of one WESAD subject. In a pair, each has another of them as its rest."""
    recording = pulsegate.read(get_data_directory() / "wesad" / "S2" / "S2_E4_Data.zip")
    inputs = next(iterate_batches(get_front_end(model), recording, get_window_ends(recording.duration_s))).inputs
    return {
        name: inputs[name.removeprefix("rest_")][WINDOWS * layer.held :][:WINDOWS]
        for name, layer in model.network.inputs.items()
    }


def compare_simulators(name: str, directory: Path) -> list[str]:
    model = pulsegate.load_model(name)
    network, inputs = model.network, load_inputs(model)
    float_model = rebuild_in_keras(network, model.card["quantisation"]["scales"])
    project, arguments = build_project(float_model, HLS4ML_CONFIG, directory), to_arguments(float_model, inputs)
    logits = {}

    def run_hls4ml() -> None:
        outputs = project.predict(arguments)
        logits["hls4ml"] = outputs[0] if len(network.outputs) > 1 else outputs

    def run_csim() -> None:
        logits["csim"] = network.dequantize_outputs(engine.run(network.quantize_inputs(inputs)))["logits"][:, 0]

    with open_engine("csim") as engine:
        engine.load_network(network)
        seconds = time_runners({"csim": run_csim, "hls4ml": run_hls4ml}, rounds=5)
        cycles = engine.last_cycles / WINDOWS
    agreement = np.mean(logits["csim"].argmax(axis=1) == logits["hls4ml"].argmax(axis=1))
    times = [f"{seconds[side] / WINDOWS * 1e3:.3f}" for side in ("csim", "hls4ml")]
    ratio = seconds["hls4ml"] / seconds["csim"]
    return [MODELS[name], f"{network.macs:,}", f"{cycles:,.0f}", *times, f"{ratio:.0f}x", f"{agreement:.0%}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        rows = [compare_simulators(name, Path(temporary_directory) / name) for name in MODELS]
    print_table(["Network", "MACs", "Cycles", "pulsegate, ms", "hls4ml, ms", "Speed-up", "Same state"], rows)
