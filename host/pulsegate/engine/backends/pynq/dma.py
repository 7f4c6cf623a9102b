"""Drive the AXI DMA with a timeout on every wait.

pynq's own DMA class polls without one, in its constructor as well as in `wait`, so this uses pynq's MMIO alone.
"""

from collections.abc import Callable
from time import monotonic
from typing import Any

from pulsegate.core.errors import PulsegateError
from pulsegate.engine.backends.pynq.registers import (
    ADDRESS,
    CHANNEL_NAMES,
    COMPLETE,
    CONTROL,
    HALTED,
    LENGTH,
    RECEIVE,
    RESET,
    RUN,
    SEND,
    STATUS,
    STOPPED,
    describe_status,
)

RESET_TIMEOUT_S = 0.1  # a reset takes microseconds


class DmaError(PulsegateError):
    """The DMA stopped or timed out. The message ends with the status of both channels."""


class Dma:
    def __init__(self, mmio: Any) -> None:
        self._read, self._write = mmio.read, mmio.write

    def reset(self) -> None:
        """Reset both channels and start them. The block design passes this reset on to the engine."""
        self._write(SEND + CONTROL, RESET)
        self._wait_until(lambda: not self._read(SEND + CONTROL) & RESET, RESET_TIMEOUT_S, "the DMA did not leave reset")
        self._write(SEND + CONTROL, RUN)
        self._write(RECEIVE + CONTROL, RUN)
        self._wait_until(
            lambda: not (self._read(SEND + STATUS) | self._read(RECEIVE + STATUS)) & HALTED,
            RESET_TIMEOUT_S,
            "the DMA did not start",
        )

    def run_transfer(
        self, request_address: int, request_bytes: int, reply_address: int, reply_bytes: int, timeout_s: float
    ) -> int:
        """Send a request and receive its reply, both at physical addresses. Returns the reply's length in bytes."""
        # Start the receive channel first: the engine stalls its input while its output is blocked.
        self._start_channel(RECEIVE, reply_address, reply_bytes)
        self._start_channel(SEND, request_address, request_bytes)
        self._wait_until(self._are_channels_complete, timeout_s, "the engine did not finish its reply")
        return self._read(RECEIVE + LENGTH)

    def _start_channel(self, channel: int, address: int, length: int) -> None:
        # Clear COMPLETE, which is still set from the previous transfer.
        self._write(channel + STATUS, COMPLETE)
        self._write(channel + ADDRESS, address)
        self._write(channel + LENGTH, length)

    def _are_channels_complete(self) -> bool:
        send, receive = self._read(SEND + STATUS), self._read(RECEIVE + STATUS)
        if (send | receive) & STOPPED:
            raise self._build_error("the DMA stopped")
        return bool(send & receive & COMPLETE)

    def _wait_until(self, condition: Callable[[], bool], timeout_s: float, message: str) -> None:
        deadline = monotonic() + timeout_s
        while not condition():
            # Poll once more, because this process may have been descheduled since the last poll.
            if monotonic() > deadline and not condition():
                raise self._build_error(f"{message} within {timeout_s:.1f} s")

    def _build_error(self, message: str) -> DmaError:
        statuses = (
            f"{name} status {describe_status(self._read(offset + STATUS))}" for offset, name in CHANNEL_NAMES.items()
        )
        return DmaError(f"{message}: {'; '.join(statuses)}")
