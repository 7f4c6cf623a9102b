"""The transport between the host's `Engine` and the engine on an FPGA."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.engine.backends.pynq import lock
from pulsegate.engine.backends.pynq.design import CLOCK_MHZ, WORD_BYTES
from pulsegate.engine.backends.pynq.dma import Dma, DmaError
from pulsegate.engine.backends.pynq.overlay import Overlay
from pulsegate.engine.protocol import TransportError, Words

BUFFER_WORDS = 1 << 16

# The timeout grows with the request. A word holds four time steps, and each may need all 2,048 weight rows; allow 2x.
TIMEOUT_S = 1.0
TIMEOUT_PER_WORD_S = 16384 / (CLOCK_MHZ * 1e6)


class PynqDriver:
    """Holds the lock, the overlay and two DMA buffers. `device` is pynq's, or a virtual one."""

    def __init__(self, bitfile: Path, device: Any, lock_file: Path) -> None:
        with ExitStack() as cleanup:
            cleanup.enter_context(lock.acquire_lock(lock_file))
            self._overlay = Overlay(bitfile, device)
            self._overlay.program_fpga()
            self._dma = Dma(self._overlay.map_dma_registers())
            self._dma.reset()
            self.max_words = min(BUFFER_WORDS, self._overlay.max_transfer_bytes // WORD_BYTES)
            self._buffers = [self._overlay.allocate_buffer(self.max_words) for _ in ("request", "reply")]
            self._is_transfer_pending = False
            self._cleanup = cleanup.pop_all()

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        """Send one request and return a copy of its reply. After a `TransportError` the engine holds no model."""
        if not self._buffers:
            raise PulsegateError("the board is closed")
        for name, word_count in (("request", len(request)), ("reply", reply_words)):
            if not 0 < word_count <= self.max_words:
                raise PulsegateError(
                    f"{name} length: expected 1 to {self.max_words} words for this DMA, got {word_count}"
                )
        try:
            if self._is_transfer_pending:
                raise DmaError("the previous transfer was interrupted")
            return self._run_transfer(request, reply_words)
        except DmaError as error:
            self._reset_hardware()
            raise TransportError(str(error)) from error

    def close(self) -> None:
        with self._cleanup:
            if self._is_transfer_pending:
                self._reset_hardware()  # or the DMA could still write to a buffer that has been freed
            self._buffers = []

    def _run_transfer(self, request: Words, reply_words: int) -> Words:
        request_buffer, reply_buffer = self._buffers
        np.asarray(request_buffer)[: len(request)] = request  # a plain view, as slicing a PynqBuffer is slow
        request_buffer.flush()
        self._is_transfer_pending = True
        received_bytes = self._dma.run_transfer(
            request_buffer.physical_address,
            len(request) * WORD_BYTES,
            reply_buffer.physical_address,
            reply_words * WORD_BYTES,
            TIMEOUT_S + len(request) * TIMEOUT_PER_WORD_S,
        )
        self._is_transfer_pending = False
        reply_buffer.invalidate()
        return np.asarray(reply_buffer)[: received_bytes // WORD_BYTES].copy()

    def _reset_hardware(self) -> None:
        try:
            self._dma.reset()
        except DmaError:  # a soft reset waits for pending transfers, which may never complete
            self._overlay.program_fpga()
            self._dma.reset()
        self._is_transfer_pending = False
