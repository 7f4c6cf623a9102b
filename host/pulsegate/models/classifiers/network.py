"""A quantized network as a classifier. It runs on the engine."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

import pulsegate.engine
from pulsegate.core.errors import PulsegateError
from pulsegate.engine import formats, reference
from pulsegate.engine.network import Network
from pulsegate.engine.runtime import Engine
from pulsegate.models.classifiers.network_format import deserialize_network, serialize_network
from pulsegate.models.frontends import Arrays

# Bounds on the cost of a probe, which every load pays. The engine's memories hold far smaller networks.
_MAX_PROBE_MACS = 50_000_000
_MAX_PROBE_VALUES = 1 << 19
_PROBE_PERIOD = 251  # the inputs repeat, so that they compress


class EngineSession:
    """Keeps a network, and the held inputs that a rest gives, loaded on an engine."""

    def __init__(self, network: Network, engine: Engine) -> None:
        self.engine = engine
        self._full_network = network
        self._held_names = [name for name, layer in network.inputs.items() if layer.held]
        self._rest: Arrays | None = None
        # Without a rest there is nothing to compare with, so half of a pair's work is left out.
        self._unpaired_network = (
            network.select_outputs(["logits"]) if self._held_names and "logits" in network.outputs else network
        )
        self._loaded_network = self._unpaired_network
        engine.load_network(self._unpaired_network)

    @property
    def backend(self) -> str:
        return self.engine.name

    def run(self, inputs: Arrays, rest: Arrays | None = None) -> Arrays:
        if self._held_names and rest is not self._rest:
            self._load_rest(rest)
        return self._loaded_network.dequantize_outputs(self.engine.run(self._loaded_network.quantize_inputs(inputs)))

    def _load_rest(self, rest: Arrays | None) -> None:
        if rest is not None and (missing := [name for name in self._held_names if name not in rest]):
            raise PulsegateError(f"the network needs the held input {missing[0]!r}, which was not given")
        self._loaded_network = self._unpaired_network if rest is None else self._full_network
        self.engine.load_network(self._loaded_network)
        if rest is not None:
            self.engine.hold_inputs(
                self._loaded_network.quantize_inputs({name: rest[name] for name in self._held_names})
            )
        self._rest = rest


@dataclass(frozen=True)
class Classifier:
    network: Network

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self.network.outputs)

    @property
    def class_count(self) -> int:
        return self.get_output_size("logits")

    def get_output_size(self, name: str) -> int:
        return math.prod(self.network.shapes[self.network.outputs[name].layer])

    @contextmanager
    def open(self, backend: str | None = None) -> Iterator[EngineSession]:
        with pulsegate.engine.open_engine(backend) as engine:
            yield EngineSession(self.network, engine)

    def create_probe_inputs(self) -> Arrays:
        """One example that spans a quarter of each input's range."""
        if not self._is_small_enough_to_probe():
            return {}
        pattern = np.random.default_rng(0).integers(formats.INT16_MIN // 4, formats.INT16_MAX // 4, _PROBE_PERIOD)
        return {
            name: (np.resize(np.roll(pattern, index), (1, *self.network.shapes[name])) * layer.scale).astype("<f4")
            for index, (name, layer) in enumerate(self.network.inputs.items())
        }

    def run_probe(self, inputs: Arrays) -> Arrays:
        if not self._is_small_enough_to_probe():
            raise ValueError("the network is too large to have a probe")
        examples = {name: inputs[name].reshape(1, *self.network.shapes[name]) for name in self.network.inputs}
        return self.network.dequantize_outputs(reference.run(self.network, self.network.quantize_inputs(examples)))

    def _is_small_enough_to_probe(self) -> bool:
        value_count = sum(map(math.prod, self.network.shapes.values()))
        return self.network.macs <= _MAX_PROBE_MACS and value_count <= _MAX_PROBE_VALUES

    def to_arrays(self) -> tuple[dict[str, Any], Mapping[str, np.ndarray]]:
        return serialize_network(self.network)

    @classmethod
    def from_arrays(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Classifier":
        return cls(deserialize_network(description, arrays))
