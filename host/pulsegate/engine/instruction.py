"""One entry of the engine's layer list. kernel/layer.h decodes it, and kernel/address_generator.h executes it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pulsegate.engine import formats
from pulsegate.engine.layers import ACTIVATION_CODES
from pulsegate.engine.protocol import QUAD, WORD, Sizes, Words

INSTRUCTION_WORDS = 6


class Kind(IntEnum):
    RECEIVE = 1
    SEND = 2
    CONV = 3
    LSTM = 4
    GRU = 5
    POOL = 6
    ADD = 7
    DISTANCE = 8


@dataclass(frozen=True)
class Operand:
    """A tensor in memory, and how far apart its reads lie. Reads outside it give zero."""

    address: int = 0
    size: int = 1
    padding: int = 0  # values read before it
    chunks: int = 1
    position_stride: int = 0
    group_stride: int = 0
    element_stride: int = 0


@dataclass(frozen=True)
class Instruction:
    kind: Kind
    positions: int
    channels: int = 1
    output: int = 0
    first: Operand = Operand()
    second: Operand | None = None
    window_size: int = 1
    sums_window: bool = False  # the result is the sum of the window's elements, and otherwise their maximum
    element_weights: bool = False  # each element of the window has its own weights
    output_gap: int = 0  # values skipped after each output step, or in a recurrent layer after every second
    activation: str = "linear"
    shift: int = formats.SHIFT_MIN
    output_shift: int = 0
    weight_row: int = 0
    scale_row: int = 0
    gains: tuple[int, int] = (1, 1)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (self.first, self.second) if self.second else (self.first,)

    def count_reads(self, sizes: Sizes) -> int:
        return (
            self.positions
            * self._count_groups(sizes)
            * self.window_size
            * sum(operand.chunks for operand in self.operands)
        )

    @property
    def is_recurrent(self) -> bool:
        return self.kind in (Kind.LSTM, Kind.GRU)

    def is_addressable(self, sizes: Sizes) -> bool:
        """Whether every read, padding included, is within one memory's size of the memory."""
        for operand in self.operands[: 1 if self.is_recurrent else 2]:  # a recurrent layer's second is its output
            start = operand.address - operand.padding
            low, high = sorted([start, start + (self.positions - 1) * operand.position_stride])
            if low < -sizes.tensor_values or high + self._get_spans(operand, sizes)[2] >= 2 * sizes.tensor_values:
                return False
        return True

    def encode_words(self, sizes: Sizes, ends_window: bool) -> Words:
        flags = (
            self.kind
            | ACTIVATION_CODES[self.activation] << 4
            | self.sums_window << 6
            | ends_window << 7
            | (self.shift - formats.SHIFT_MIN) << 8
            | self.output_shift << 12
            | self.element_weights << 15
        )
        bounds, jumps, addresses = [], [], []
        for operand in (self.first, self.second or Operand()):
            _, group_span, position_span = self._get_spans(operand, sizes)
            start = operand.address - operand.padding
            bounds += [start, operand.address, operand.address + operand.size - 1, operand.chunks - 1]
            jumps += [operand.group_stride - group_span, operand.position_stride - position_span]
            addresses += [start, *jumps[-2:]]
        if self.is_recurrent:
            element_jump, row_jump = jumps[-1] + self.output_gap, 1 + self.output_gap
        else:
            element_jump = self.first.element_stride - self._get_spans(self.first, sizes)[0]
            row_jump = (self.channels - 1) % QUAD + 1 + self.output_gap
        addresses += [element_jump, row_jump]
        upper_bits = sum((int(address) >> 16 & 3) << 2 * index for index, address in enumerate(addresses))
        fields = [
            *(flags, self.channels - 1, self.positions - 1, self.output),
            *bounds,
            *jumps,
            *(self.window_size - 1, element_jump, self.weight_row, self.scale_row),
            *(*self.gains, row_jump, upper_bits),
        ]
        return np.array([int(field) & 0xFFFF for field in fields], "<u2").view(WORD)

    def _count_groups(self, sizes: Sizes) -> int:
        return -(-self.channels // sizes.group)

    def _get_spans(self, operand: Operand, sizes: Sizes) -> tuple[int, int, int]:
        """From the first read to the last, within one element of the window, one group and one position."""
        element = (operand.chunks - 1) * sizes.taps
        group = element + (self.window_size - 1) * operand.element_stride
        return element, group, group + (self._count_groups(sizes) - 1) * operand.group_stride
