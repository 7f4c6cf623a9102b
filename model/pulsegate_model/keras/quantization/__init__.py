"""The compiler from a float Keras model to the engine's integer network.

supported   which Keras layers and options the engine has
expansion   composite layers as sequences of simple ones
graph       the model as a flat list of operations
calibration what each of them computes from the calibration examples
lower       those operations as the engine's layers, with batch norm and activations folded in
centering   offsets that the integer tensors leave out
folding     Keras's weights, laid out as the engine takes them
weights     float weights as int8 weights and a rescale
fidelity    how closely the result follows the float model
typical     statistics of the inputs, to synthesize similar ones
"""

from collections.abc import Collection
from typing import Any

import keras
from pulsegate.engine.assemble import assemble_network
from pulsegate.engine.network import Network
from pulsegate_model.keras.quantization.calibration import (
    Calibration,
    check_against_keras,
    draw_examples,
    record_values,
)
from pulsegate_model.keras.quantization.fidelity import measure_fidelity
from pulsegate_model.keras.quantization.graph import build_graph
from pulsegate_model.keras.quantization.lower import lower_graph
from pulsegate_model.keras.quantization.typical import describe_input

FITTED_EXAMPLES = 1024
CHECKED_EXAMPLES = 2048
_TRIED_EXAMPLES = 16
_RECORDED_VALUES = 1 << 28  # in all tensors of the fitted examples


def compile_network(
    model: keras.Model, calibration: Calibration, held: Collection[str] = (), held_out: Calibration | float = 0.0
) -> tuple[Network, dict[str, Any]]:
    """Quantize a functional or sequential model. Returns the network, and a report fit for a model card.

    `calibration` holds typical examples (by name, for several inputs), and must come from the training part.
    Inputs keep the model's order and outputs its names; a final softmax is left to the host. `held` names the inputs
    that can stay in the engine between runs. The report is measured on `held_out`: other examples, or the
    fraction of the calibration to keep out of the fit. With neither, it includes the fitted examples.
    """
    graph = build_graph(model)
    examples = draw_examples(graph, calibration, CHECKED_EXAMPLES)
    check_against_keras(graph, model, {name: values[:_TRIED_EXAMPLES] for name, values in examples.items()})
    count, checked = len(next(iter(examples.values()))), examples
    if not isinstance(held_out, float):
        checked = draw_examples(graph, held_out, CHECKED_EXAMPLES, "held-out set")
    elif held_out_count := int(held_out * count):
        count = min(count - held_out_count, FITTED_EXAMPLES)
        checked = {name: values[count:] for name, values in examples.items()}
    count = min(count, FITTED_EXAMPLES, _RECORDED_VALUES // graph.values_per_example + 1)
    record_values(graph, {name: values[:count] for name, values in examples.items()})
    network, scales = lower_graph(graph, held)
    assemble_network(network)  # rejects a network that is too big, and names the limit
    typical = {node.name: describe_input(node.values) for node in graph.inputs}
    report = measure_fidelity(graph, network, checked)
    return network, report | {"held_out": checked is not examples, "scales": scales, "typical_inputs": typical}
