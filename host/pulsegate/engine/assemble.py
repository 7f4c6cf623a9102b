"""Assembles a network into what the engine loads: a layer list, scales and weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from pulsegate.engine.capacity import require_capacity
from pulsegate.engine.instruction import INSTRUCTION_WORDS, Instruction, Kind, Operand
from pulsegate.engine.layers import Conv, Input, Recurrent, Shape, require_valid
from pulsegate.engine.lower import Lowering
from pulsegate.engine.network import Network
from pulsegate.engine.protocol import QUAD, Sizes, Words, build_load_request
from pulsegate.engine.schedule import (
    ScheduledLayer,
    allocate_tensors,
    find_held_tensors,
    round_up,
    schedule_layers,
    sort_inputs,
)

# Upper bounds, for the time limit alone.
PIPELINE_CLOCKS = 64
SEND_CLOCKS = 8


@dataclass(frozen=True)
class Slot:
    """Where a tensor lies among a window's values, in a request or a reply. Each starts a new word."""

    name: str
    shape: Shape
    start: int
    stop: int


@dataclass(frozen=True)
class ListEntry:
    name: str
    kind: str
    macs: int
    instruction: Instruction

    @property
    def reply_words(self) -> int:
        return self.instruction.positions if self.instruction.kind == Kind.SEND else 0


@dataclass(frozen=True)
class Program:
    """A run of the layer list that takes one window from inputs to outputs."""

    start_word: int
    entries: tuple[ListEntry, ...]
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    request_words: int
    reply_words: int


@dataclass(frozen=True)
class Image:
    """`whole` takes every input. With held inputs, `hold` takes those once, and `against_held` then the others."""

    load: Words
    whole: Program
    hold: Program | None = None
    against_held: Program | None = None


def assemble_network(network: Network, sizes: Sizes = Sizes()) -> Image:  # noqa: B008 (frozen)
    """Raises NetworkError, naming the limit, if the network does not fit an engine of these sizes."""
    assembler = _Assembler(network, sizes)
    inputs, schedule = sort_inputs(network), schedule_layers(network)
    sent = [output.layer for output in network.outputs.values()]
    programs = [assembler.assemble_program(inputs, schedule, allocate_tensors(network, inputs, schedule, sent, sizes))]

    held, streamed = [layer for layer in inputs if layer.held], [layer for layer in inputs if not layer.held]
    if held and streamed:
        stored = find_held_tensors(network)
        held_schedule = [scheduled for scheduled in schedule if scheduled.result in stored]
        streamed_schedule = [scheduled for scheduled in schedule if scheduled.result not in stored]
        # What a window reads of the held part must outlive that window.
        shared = [source for scheduled in streamed_schedule for source in scheduled.layer.sources if source in stored]
        addresses = allocate_tensors(network, streamed + held, held_schedule + streamed_schedule, sent + shared, sizes)
        programs += [
            assembler.assemble_program(held, held_schedule, addresses, sends=False),
            assembler.assemble_program(streamed, streamed_schedule, addresses),
        ]
    return Image(assembler.build_load(), *programs)


def _pack_slots(shapes: Mapping[str, Shape]) -> tuple[tuple[Slot, ...], int]:
    """The tensors one after another, and the words that they fill."""
    slots, start = [], 0
    for name, shape in shapes.items():
        slots.append(Slot(name, shape, start, start + prod(shape)))
        start += round_up(prod(shape), QUAD)
    return tuple(slots), start // QUAD


def _get_kind(scheduled: ScheduledLayer) -> str:
    layer = scheduled.layer
    if isinstance(layer, Recurrent):
        return layer.cell
    kind = "dense" if isinstance(layer, Conv) and len(layer.weights) == 1 else layer.kind
    return f"{kind} + pool" if scheduled.pool else kind


class _Assembler:
    def __init__(self, network: Network, sizes: Sizes) -> None:
        self._network, self._sizes = network, sizes
        self._lowering = Lowering(network, sizes)
        self._layer_list: list[Words] = []

    def assemble_program(
        self,
        inputs: Sequence[Input],
        schedule: Sequence[ScheduledLayer],
        addresses: Mapping[str, int],
        sends: bool = True,
    ) -> Program:
        network = self._network
        outputs = network.outputs if sends else {}
        input_slots, request_words = _pack_slots({layer.name: network.shapes[layer.name] for layer in inputs})
        output_slots, reply_words = _pack_slots(
            {name: network.shapes[output.layer] for name, output in outputs.items()}
        )

        entries = [
            ListEntry(
                "inputs", "receive", 0, Instruction(Kind.RECEIVE, request_words, output=addresses[inputs[0].name])
            )
        ]
        for scheduled in schedule:
            entries += [
                ListEntry(
                    scheduled.layer.name, _get_kind(scheduled), network.count_layer_macs(scheduled.layer), instruction
                )
                for instruction in self._lowering.lower_layer(scheduled, addresses)
            ]
        for slot in output_slots:
            tensor = Operand(addresses[outputs[slot.name].layer], prod(slot.shape), position_stride=QUAD)
            words = round_up(tensor.size, QUAD) // QUAD
            entries.append(ListEntry(slot.name, "send", 0, Instruction(Kind.SEND, words, first=tensor)))
        self._validate_entries(entries)

        start_word = len(self._layer_list) * INSTRUCTION_WORDS
        self._layer_list += [
            entry.instruction.encode_words(self._sizes, ends_window=entry is entries[-1]) for entry in entries
        ]
        return Program(start_word, tuple(entries), input_slots, output_slots, request_words, reply_words)

    def build_load(self) -> Words:
        weights, scales = self._lowering.weights.to_words(), self._lowering.scales.to_words()
        max_entries = self._sizes.list_words // INSTRUCTION_WORDS
        require_capacity(len(self._layer_list), max_entries, "entries in the layer list", {})
        return build_load_request(np.concatenate(self._layer_list), scales, weights)

    def _validate_entries(self, entries: Sequence[ListEntry]) -> None:
        clocks: Counter[str] = Counter()
        for entry in entries:
            instruction = entry.instruction
            require_valid(
                instruction.is_addressable(self._sizes), f"{entry.name} has more padding than the engine can address"
            )
            drain_count = instruction.positions if instruction.is_recurrent else 1
            clocks[entry.name] += (
                instruction.count_reads(self._sizes) + drain_count * PIPELINE_CLOCKS + entry.reply_words * SEND_CLOCKS
            )
        require_capacity(clocks.total(), 1 << self._sizes.time_limit_log2, "clocks for a window", clocks)
