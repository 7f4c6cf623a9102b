"""A transport that runs another simulator beside the C simulation, and compares their ports in every clock."""

from __future__ import annotations

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.engine.protocol import Words
from pulsegate_sim.csim import CSimulation
from pulsegate_sim.simulator import STALL_REPLY, STALL_REQUEST, TIMEOUT_CLOCKS, Simulator, Transfer

STALL_PATTERN_CLOCKS = 4099  # a prime, so that the pattern does not repeat with a layer's period


class MismatchError(PulsegateError):
    pass


class Lockstep:
    """Both get the same words under the same random stalls, so equal outputs mean that every port was equal."""

    max_words = Simulator.max_words

    def __init__(self, other: Simulator, seed: int = 0) -> None:
        self._csim, self._other = CSimulation(), other
        self._rng = np.random.default_rng(seed)
        self.clocks = 0

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        return self.transfer_words(request, reply_words).reply

    def transfer_words(
        self, request: Words, reply_capacity: int, ends: bool = True, timeout_clocks: int = TIMEOUT_CLOCKS
    ) -> Transfer:
        stall_fractions = self._rng.choice([0, 0.1, 0.5, 0.8], size=2)
        stalled = self._rng.random((STALL_PATTERN_CLOCKS, 2)) < stall_fractions
        stalls = (stalled @ np.array([STALL_REQUEST, STALL_REPLY])).astype(np.uint8)
        expected, actual = (
            simulator.transfer_words(
                request, reply_capacity, ends=ends, timeout_clocks=timeout_clocks, stalls=stalls, traced=True
            )
            for simulator in (self._csim, self._other)
        )
        common = min(len(expected.trace), len(actual.trace))
        if (differing := np.flatnonzero(expected.trace[:common] != actual.trace[:common])).size:
            clock = differing[0]
            raise MismatchError(f"in clock {clock}: expected ports {expected.trace[clock]}, got {actual.trace[clock]}")
        if not expected.clocks == actual.clocks == common:
            raise MismatchError(f"{common} clocks were compared, of {expected.clocks} and {actual.clocks}")
        self.clocks += common
        return actual

    def reset_engine(self) -> None:
        self._csim.reset_engine()
        self._other.reset_engine()

    def close(self) -> None:
        self._csim.close()
        self._other.close()
