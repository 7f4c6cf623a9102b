"""Test vectors: seeded inputs, with expected outputs from the NumPy reference. Every backend must be bit-exact."""

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.engine import reference
from pulsegate.engine.network import Network, Tensors
from pulsegate.engine.runtime import Engine
from pulsegate.models.model import list_shipped_models, load_model

# From small to full scale, so that both rounding and saturation are exercised.
AMPLITUDES = (100, 3_000, 32_767)


def create_test_inputs(network: Network) -> Tensors:
    """One window for each amplitude, for every input of the network."""
    rng = np.random.default_rng(0)
    return {
        name: np.stack(
            [rng.integers(-amplitude, amplitude, network.shapes[name], np.int16) for amplitude in AMPLITUDES]
        )
        for name in network.inputs
    }


def check_engine(engine: Engine) -> int:
    """Run test vectors through each shipped model. Return the number of values compared, or raise at a mismatch."""
    value_count = 0
    for model in list_shipped_models():
        network = load_model(model).network
        inputs = create_test_inputs(network)
        engine.load_network(network)
        outputs = engine.run(inputs)
        for name, expected in reference.run(network, inputs).items():
            mismatches = np.flatnonzero(outputs[name] != expected)
            if len(mismatches):
                raise PulsegateError(
                    f"wrong output from {model}: {name}[{mismatches[0]}] is {outputs[name].flat[mismatches[0]]}, "
                    f"expected {expected.flat[mismatches[0]]}"
                )
            value_count += expected.size
    return value_count
