"""Turns each layer into instructions, and lays out its weights and scales as the engine reads them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from pulsegate.engine import formats
from pulsegate.engine.capacity import require_capacity
from pulsegate.engine.instruction import Instruction, Kind, Operand
from pulsegate.engine.layers import (
    GATES,
    Add,
    Binary,
    Concat,
    Conv,
    Integers,
    LeakyRelu,
    Pool,
    Recurrent,
    Rescale,
    Reverse,
)
from pulsegate.engine.network import Network
from pulsegate.engine.protocol import QUAD, WORD, Sizes, Words
from pulsegate.engine.schedule import ScheduledLayer, divide_up, round_up


class ConstantMemory:
    """The contents of a constant memory. Layers that share weights share rows."""

    def __init__(self, row_bytes: int, max_rows: int, resource: str, units_per_row: int = 1) -> None:
        self._row_bytes, self._max_rows = row_bytes, max_rows
        self._resource, self._units_per_row = resource, units_per_row
        self._first_row: dict[bytes, int] = {}
        self._rows_by_layer: Counter[str] = Counter()

    def store_rows(self, layer: str, rows: Integers) -> int:
        content = rows.tobytes()
        if content not in self._first_row:
            self._first_row[content] = self._rows_by_layer.total()
            self._rows_by_layer[layer] += len(content) // self._row_bytes
        return self._first_row[content]

    def require_rows(self, rows_by_layer: Mapping[str, int]) -> None:
        usage = {layer: row_count * self._units_per_row for layer, row_count in rows_by_layer.items()}
        require_capacity(sum(usage.values()), self._max_rows * self._units_per_row, self._resource, usage)

    def to_words(self) -> Words:
        """At least one word, since the protocol has no empty section. Raises if the rows do not fit."""
        self.require_rows(self._rows_by_layer)
        return np.frombuffer(b"".join(self._first_row) or bytes(WORD.itemsize), WORD)


class Lowering:
    def __init__(self, network: Network, sizes: Sizes) -> None:
        self._shapes = network.shapes
        self._sizes = sizes
        self._beats = sizes.group // QUAD
        self.weights = ConstantMemory(sizes.lanes, sizes.weight_rows, f"rows of {sizes.taps} × {sizes.group} weights")
        self.scales = ConstantMemory(QUAD * 4, sizes.scale_rows, "output channels", QUAD)

    def lower_layer(self, scheduled: ScheduledLayer, addresses: Mapping[str, int]) -> list[Instruction]:
        layer = scheduled.layer
        steps, channels = self._shapes[scheduled.result]
        sources = [Operand(addresses[name], prod(self._shapes[name])) for name in layer.sources]
        base = Instruction(
            Kind.CONV,
            steps,
            channels,
            output=addresses[scheduled.result] + scheduled.dropped_values,
            first=sources[0],
            activation=layer.activation,
            shift=layer.rescale.shift,
        )
        if isinstance(layer, Concat):
            return list(self._lower_concat(base, layer, sources))
        base = replace(base, scale_row=self._store_scales(layer.name, layer.rescale))
        match layer:
            case Conv():
                return [self._lower_conv(base, layer, scheduled.pool)]
            case Pool():
                padded = replace(base.first, padding=layer.padding[0] * channels)
                window = replace(base, first=padded, window_size=layer.size, sums_window=layer.mode == "sum")
                return [self._lower_diagonal(window, layer.name, layer.stride * channels, element_stride=channels)]
            case Reverse():
                last_step = replace(base.first, padding=-(steps - 1) * channels)
                return [self._lower_diagonal(replace(base, first=last_step), layer.name, -channels)]
            case LeakyRelu():
                group, gains = self._sizes.group, (layer.positive_gain, layer.negative_gain)
                flat = replace(base, positions=divide_up(steps * channels, group), channels=group)
                window = replace(flat, window_size=len(gains), element_weights=True)
                return [self._lower_diagonal(window, layer.name, group, gains=gains)]
            case Binary():
                return [self._lower_binary(base, layer, sources)]
            case Recurrent():
                return [self._lower_recurrent(base, layer, alternates=scheduled.dropped_values > 0)]
        raise TypeError(f"no instruction for {type(layer).__name__}")

    def _lower_conv(self, base: Instruction, layer: Conv, pool: Pool | None) -> Instruction:
        """Reads the span of all taps at once, with zero weights in the gaps, or tap by tap if that takes fewer clocks.

        Tap by tap, each group of lanes reads only the input channels that its outputs depend on.
        """
        (taps, group_channels, outputs), lane_count = layer.weights.shape, self._sizes.group
        inputs, channels = group_channels * layer.groups, np.arange(outputs)
        first_inputs = channels // (outputs // layer.groups) * group_channels  # of each output channel
        lane_groups = channels // lane_count
        group_stride = int(min(first_inputs[lane_count:] // lane_groups[lane_count:], default=0))
        tap_offsets = first_inputs - lane_groups * group_stride
        tap_chunks = self._count_chunks(replace(base, window_size=taps), int(tap_offsets.max()) + group_channels)

        base = replace(base, window_size=pool.size if pool else 1)
        stride = layer.stride * inputs
        operand = replace(
            base.first,
            padding=layer.pad_before * inputs,
            chunks=self._count_chunks(base, layer.span * inputs),
            element_stride=stride,
            position_stride=stride * (pool.stride if pool else 1),
        )
        row_count, tap_terms, offsets = operand.chunks, layer.dilation * inputs, first_inputs
        if pool is None and taps * tap_chunks < row_count:
            base = replace(base, window_size=taps, sums_window=True, element_weights=True)
            operand = replace(operand, chunks=tap_chunks, element_stride=tap_terms, group_stride=group_stride)
            row_count, tap_terms, offsets = taps * tap_chunks, tap_chunks * self._sizes.taps, tap_offsets

        # Before the matrix is allocated: with its gaps, it can be far larger than the layer's weights.
        self.weights.require_rows({layer.name: row_count * divide_up(outputs, lane_count)})
        matrix = np.zeros((row_count * self._sizes.taps, outputs), np.int8)
        terms = np.arange(taps)[:, None, None] * tap_terms + np.arange(group_channels)[:, None] + offsets
        matrix[terms, channels] = layer.weights
        return replace(base, first=operand, weight_row=self._store_weights(layer.name, matrix))

    def _lower_diagonal(
        self, base: Instruction, name: str, position_stride: int, element_stride: int = 0, gains: Sequence[int] = (1,)
    ) -> Instruction:
        """Passes each channel through its own lane, with a diagonal matrix of weights for each of `gains`."""
        group = self._sizes.group
        chunks = self._count_chunks(base, min(base.channels, group))
        diagonal = np.eye(chunks * self._sizes.taps, group, dtype=np.int8)
        operand = replace(
            base.first,
            chunks=chunks,
            element_stride=element_stride,
            group_stride=group,
            position_stride=position_stride,
        )
        weight_row = self._store_weights(name, np.vstack([diagonal * int(gain) for gain in gains]))
        return replace(base, kind=Kind.POOL, first=operand, weight_row=weight_row)

    def _lower_concat(self, base: Instruction, layer: Concat, sources: list[Operand]) -> Iterator[Instruction]:
        """Copies each part into its channels of the output."""
        output = base.output
        for index, source in enumerate(sources):
            channels = source.size // base.positions
            rescale = Rescale(layer.rescale.multiplier[[index]], layer.rescale.bias[[index]])
            part = replace(
                base,
                channels=channels,
                first=source,
                output=output,
                output_gap=base.channels - channels,
                scale_row=self._store_scales(layer.name, rescale),
            )
            yield self._lower_diagonal(part, layer.name, channels, gains=[layer.gains[index]])
            output += channels

    def _lower_binary(self, base: Instruction, layer: Binary, sources: list[Operand]) -> Instruction:
        """Both tensors are read as flat arrays, a chunk at a time."""
        taps, adds = self._sizes.taps, isinstance(layer, Add)
        pads = (layer.left_pad, layer.right_pad) if isinstance(layer, Add) else (0, 0)
        first, second = (
            replace(source, padding=pad * base.channels, position_stride=taps)
            for source, pad in zip(sources, pads, strict=True)
        )
        return replace(
            base,
            kind=Kind.ADD if adds else Kind.DISTANCE,
            positions=divide_up(base.positions * base.channels, taps),
            channels=self._sizes.group,
            first=first,
            second=second,
            gains=(layer.left_gain, layer.right_gain if adds else -layer.right_gain),
        )

    def _lower_recurrent(self, base: Instruction, layer: Recurrent, alternates: bool) -> Instruction:
        """A unit's four gates are adjacent channels. The second operand is the output, one step behind.

        A layer that `alternates` stores only the step that it reads and the one that it writes.
        """
        units, taps = layer.units, self._sizes.taps
        matrix = layer.weights.swapaxes(1, 2).reshape(-1, units * GATES)
        # The first chunk is read in the clock that writes the last unit, so that unit must be in a later chunk.
        lead = taps if units <= taps else 0
        hidden_chunks = divide_up(lead + units, taps)
        inputs = len(matrix) - units
        input_chunks = max(divide_up(inputs, taps), self._beats - hidden_chunks)
        padded = np.zeros(((input_chunks + hidden_chunks) * taps, units * GATES), np.int8)
        padded[:inputs], padded[input_chunks * taps + lead :][:units] = matrix[:inputs], matrix[inputs:]
        stored_steps = 2 if alternates else base.positions
        return replace(
            base,
            kind=Kind.LSTM if layer.cell == "lstm" else Kind.GRU,
            channels=units * GATES,
            first=replace(base.first, chunks=input_chunks, position_stride=inputs),
            second=Operand(base.output, stored_steps * units, lead + units, hidden_chunks, position_stride=units),
            output_gap=-stored_steps * units if alternates else 0,
            output_shift=layer.output_shift,
            weight_row=self._store_weights(layer.name, padded),
        )

    def _count_chunks(self, base: Instruction, term_count: int) -> int:
        """For one element of a window. A window with a successor lasts until its results have left the lanes."""
        has_successor = base.positions > 1 or base.channels > self._sizes.group
        return max(divide_up(term_count, self._sizes.taps), divide_up(self._beats, base.window_size) * has_successor)

    def _store_weights(self, name: str, matrix: Integers) -> int:
        """From (terms, channels) to (group, chunk, tap, channel)."""
        group = self._sizes.group
        padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % group))).astype(np.int8)
        return self.weights.store_rows(name, padded.reshape(len(matrix), -1, group).swapaxes(0, 1))

    def _store_scales(self, name: str, rescale: Rescale) -> int:
        packed = (rescale.bias.astype("<i4") << formats.MULTIPLIER_BITS | rescale.multiplier.astype("<i4")).T.ravel()
        # Repeating fills a row for the layers that have one scale for all channels.
        return self.scales.store_rows(name, np.resize(packed, round_up(len(packed), QUAD)))
