"""A simulated kernel behind its two streams. The C simulation and Verilator share this interface."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate.core.stages import time_stage
from pulsegate.engine.protocol import WORD, TransportError, Words

STALL_REQUEST, STALL_REPLY = 1, 2
PORTS = np.dtype([("data", "<u8"), ("valid", "u1"), ("last", "u1"), ("ready", "u1")], align=True)
# Longer than the engine's own time limit, after which it always replies.
TIMEOUT_CLOCKS = 1 << 22
TRACE_CLOCKS = 1 << 22


@dataclass(frozen=True)
class Transfer:
    sent: int
    reply: Words
    reply_ended: bool
    clocks: int
    trace: NDArray[np.void]


class Simulator:
    max_words = 1 << 20

    def __init__(self, ffi: Any, library: Any) -> None:
        self._ffi, self._library = ffi, library
        self._handle = ffi.gc(library.pulsegate_open(), library.pulsegate_close)

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        transfer = self.transfer_words(request, reply_words)
        if not transfer.reply_ended:
            self.reset_engine()
            raise TransportError(f"the simulated engine's reply did not end within {reply_words} words")
        return transfer.reply

    @time_stage("kernel")
    def transfer_words(
        self,
        request: Words,
        reply_capacity: int,
        *,
        ends: bool = True,
        timeout_clocks: int = TIMEOUT_CLOCKS,
        stalls: NDArray[np.uint8] | None = None,
        traced: bool = False,
    ) -> Transfer:
        """Clocks the kernel until a reply ends, or until no word has moved for `timeout_clocks`.

        `ends` puts TLAST on the final word. `stalls` is a repeating pattern of STALL_ flags, one for each clock.
        `traced` records the engine's outputs in each clock, up to TRACE_CLOCKS.
        """
        ffi = self._ffi
        # These locals keep the arrays alive for as long as C holds their addresses.
        words = np.ascontiguousarray(request, WORD)
        pattern = np.ascontiguousarray([] if stalls is None else stalls, np.uint8)
        reply, trace = np.empty(reply_capacity, WORD), np.zeros(TRACE_CLOCKS if traced else 0, PORTS)
        state = ffi.new("Transfer *", {"request_ends": ends, "timeout_clocks": timeout_clocks})
        state.request, state.request_words = ffi.from_buffer("uint64_t[]", words), len(words)
        state.reply, state.reply_capacity = ffi.from_buffer("uint64_t[]", reply), len(reply)
        state.stalls, state.stall_clocks = ffi.from_buffer("uint8_t[]", pattern), len(pattern)
        state.trace, state.trace_capacity = ffi.from_buffer("PortValues[]", trace), len(trace)
        self._library.pulsegate_transfer(self._get_handle(), state)
        ended = bool(state.reply_ended)
        return Transfer(state.sent, reply[: state.received], ended, state.clocks, trace[: state.clocks])

    def reset_engine(self) -> None:
        """Holds the reset line for one clock."""
        self._library.pulsegate_reset(self._get_handle())

    def close(self) -> None:
        self._handle = None

    def _get_handle(self) -> Any:
        if self._handle is None:
            raise ValueError("the simulator is closed")
        return self._handle
