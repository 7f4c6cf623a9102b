"""AMD's AXI DMA in direct register mode, register by register, in front of a simulated kernel.

Data moves when a length is written, until the kernel stalls. The remainder stays pending, as it does in hardware.
"""

from dataclasses import dataclass, field

import numpy as np

from pulsegate.core.stages import time_stage
from pulsegate.engine.backends.pynq import registers as reg
from pulsegate.engine.backends.pynq.design import WORD_BYTES
from pulsegate.engine.protocol import WORD, Words
from pulsegate_sim.simulator import Simulator
from pulsegate_sim.virtual.memory import Memory

NO_WORDS = np.empty(0, WORD)


@dataclass
class Channel:
    registers: dict[int, int] = field(
        default_factory=lambda: {reg.CONTROL: 0, reg.STATUS: reg.HALTED, reg.ADDRESS: 0, reg.LENGTH: 0}
    )
    buffer: Words | None = None  # the memory of the pending transfer
    transferred_words: int = 0

    @property
    def remaining(self) -> Words:
        return NO_WORDS if self.buffer is None else self.buffer[self.transferred_words :]

    def mark_complete(self) -> None:
        self.registers[reg.STATUS] |= reg.IDLE | reg.COMPLETE
        self.registers[reg.LENGTH] = self.transferred_words * WORD_BYTES
        self.buffer = None

    def mark_halted(self, error: int = 0) -> None:
        self.registers[reg.CONTROL] &= ~reg.RUN
        self.registers[reg.STATUS] = self.registers[reg.STATUS] & ~reg.IDLE | reg.HALTED | error
        self.buffer = None


class AxiDma:
    """Indexed by 32-bit word, like the mapped array that pynq's MMIO gets on a board."""

    def __init__(self, kernel: Simulator, memory: Memory, length_bits: int) -> None:
        self.kernel, self.memory = kernel, memory
        self._length_mask = (1 << length_bits) - 1
        self.reset()

    def reset(self) -> None:
        self.send, self.receive = Channel(), Channel()
        self._is_reply_pending = False
        self.kernel.reset_engine()  # the block design wires the DMA's reset output to the engine

    def __getitem__(self, index: int) -> int:
        channel, register = self._decode_address(index)
        return channel.registers.get(register, 0)

    def __setitem__(self, index: int, word: int) -> None:
        channel, register = self._decode_address(index)
        value = int(word)
        if register == reg.CONTROL:
            self._write_control(channel, value)
        elif register == reg.STATUS:
            channel.registers[reg.STATUS] &= ~(value & reg.COMPLETE)
        elif register == reg.ADDRESS:
            channel.registers[reg.ADDRESS] = value
        elif register == reg.LENGTH:
            self._start_transfer(channel, value & self._length_mask)

    def _decode_address(self, index: int) -> tuple[Channel, int]:
        offset = 4 * index
        return (self.send, offset) if offset < reg.RECEIVE else (self.receive, offset - reg.RECEIVE)

    def _write_control(self, channel: Channel, value: int) -> None:
        if value & reg.RESET:
            self.reset()
        elif not value & reg.RUN:
            channel.mark_halted()
        elif not channel.registers[reg.STATUS] & reg.STOPPED & ~reg.HALTED:  # only a reset clears an error
            channel.registers[reg.CONTROL] = value
            channel.registers[reg.STATUS] &= ~reg.HALTED

    @time_stage("kernel")
    def _start_transfer(self, channel: Channel, length: int) -> None:
        if channel.registers[reg.STATUS] & reg.HALTED or channel.buffer is not None or length == 0:
            return
        channel.registers[reg.LENGTH] = length
        channel.registers[reg.STATUS] &= ~reg.IDLE
        region = self.memory.find_region(channel.registers[reg.ADDRESS], length - length % WORD_BYTES)
        if region is None:
            channel.mark_halted(reg.DECODE_ERROR)
            return
        channel.buffer, channel.transferred_words = region.view(WORD), 0
        while (self.send.buffer is not None or self._is_reply_pending) and self._stream_words():
            pass

    def _stream_words(self) -> bool:
        """Clock the kernel until it stops or a reply ends. Returns whether a reply ended."""
        send, receive = self.send, self.receive
        capacity = len(receive.remaining)
        # One word beyond the capacity, to detect a reply that is too long.
        transfer = self.kernel.transfer_words(send.remaining, capacity + 1 if receive.buffer is not None else 0)
        self._is_reply_pending = not transfer.reply_ended
        send.transferred_words += transfer.sent
        if send.buffer is not None and len(send.remaining) == 0:
            send.mark_complete()
        receive.remaining[: len(transfer.reply)] = transfer.reply[:capacity]
        receive.transferred_words += len(transfer.reply)
        if len(transfer.reply) > capacity:
            receive.mark_halted(reg.INTERNAL_ERROR)
        elif transfer.reply_ended:
            receive.mark_complete()
        return transfer.reply_ended
