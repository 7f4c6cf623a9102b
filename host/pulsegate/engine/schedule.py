"""The order in which a network's layers run, and where their tensors lie in the engine's memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

from pulsegate.engine import formats
from pulsegate.engine.capacity import require_capacity
from pulsegate.engine.layers import Binary, Computed, Conv, Input, LeakyRelu, Pool, Recurrent, View
from pulsegate.engine.network import Network
from pulsegate.engine.protocol import QUAD, Sizes


@dataclass(frozen=True)
class ScheduledLayer:
    """A layer, with the max pool that runs as part of it."""

    layer: Computed
    pool: Pool | None
    dropped_values: int = 0  # at the start of the result, which are not stored

    @property
    def result(self) -> str:
        return (self.pool or self.layer).name


def divide_up(size: int, divisor: int) -> int:
    return -(-size // divisor)


def round_up(size: int, multiple: int) -> int:
    return divide_up(size, multiple) * multiple


def sort_inputs(network: Network) -> list[Input]:
    """Small inputs first, so that their layers keep the lanes busy while the large ones arrive."""
    return sorted(network.inputs.values(), key=lambda layer: layer.steps * layer.channels)


def find_held_tensors(network: Network) -> set[str]:
    """Those that depend on held inputs alone."""
    held = {name for name, layer in network.inputs.items() if layer.held}
    for layer in network.layers:
        if layer.sources and held.issuperset(layer.sources):
            held.add(layer.name)
    return held


def schedule_layers(network: Network) -> list[ScheduledLayer]:
    """The layers to compute, sorted by the last input that each must wait for."""
    input_ranks = {layer.name: rank for rank, layer in enumerate(sort_inputs(network))}
    for layer in network.layers:
        if layer.sources:
            input_ranks[layer.name] = max(input_ranks[source] for source in layer.sources)
    pools = _find_fusable_pools(network)
    schedule = [
        ScheduledLayer(layer, pools.get(layer.name), _count_dropped_values(network, layer))
        for layer in network.layers
        if isinstance(layer, Computed) and layer not in pools.values()
    ]
    return sorted(schedule, key=lambda scheduled: input_ranks[scheduled.result])


def _count_dropped_values(network: Network, layer: Computed) -> int:
    """A recurrent layer of which only the last step is read keeps its last pair of steps, which it overwrites."""
    if not isinstance(layer, Recurrent) or any(output.layer == layer.name for output in network.outputs.values()):
        return 0
    last_step = network.shapes[layer.name][0] - 1
    readers = [reader for reader in network.layers if layer.name in reader.sources]
    if all(isinstance(reader, View) and reader.start >= last_step * layer.units for reader in readers):
        return last_step // 2 * 2 * layer.units
    return 0


def _find_fusable_pools(network: Network) -> dict[str, Pool]:
    """Plain max pools by the name of their source, where that is a convolution which nothing else reads."""
    readers = Counter(source for layer in network.layers for source in layer.sources)
    readers.update(output.layer for output in network.outputs.values())
    # A dilated or grouped convolution needs the engine's window for its taps.
    convolutions = {
        layer.name for layer in network.layers if isinstance(layer, Conv) and layer.dilation == layer.groups == 1
    }
    return {
        layer.source: layer
        for layer in network.layers
        if isinstance(layer, Pool)
        and layer.source in convolutions
        and readers[layer.source] == 1
        and (layer.mode, layer.activation, layer.padding) == ("max", "linear", (0, 0))
        and layer.stride >= layer.size  # overlapping windows would compute the convolution twice
        and (layer.rescale.multiplier[0], layer.rescale.bias[0]) == (1 << formats.SHIFT_MIN, 0)
        and layer.rescale.shift == formats.SHIFT_MIN
    }


def allocate_tensors(
    network: Network,
    inputs: Sequence[Input],
    schedule: Sequence[ScheduledLayer],
    persistent: Iterable[str],
    sizes: Sizes,
) -> dict[str, int]:
    """The address of each tensor. Inputs lie at the top, in order; the rest reuse the space of dead tensors.

    Those in `persistent` are never overwritten once they are made.
    """
    locations = {layer.name: (layer.name, 0) for layer in network.layers}  # a view lives inside another tensor
    for layer in network.layers:
        if isinstance(layer, View):
            owner, offset = locations[layer.source]
            locations[layer.name] = owner, offset + layer.start
    last_use = {
        locations[source][0]: index for index, scheduled in enumerate(schedule) for source in scheduled.layer.sources
    }
    last_use.update((locations[name][0], len(schedule)) for name in persistent)

    addresses: dict[str, int] = {}
    live: dict[str, tuple[int, int]] = {}
    peak, peak_usage = 0, {}
    for index, scheduled in enumerate(schedule):
        size = prod(network.shapes[scheduled.result])
        if scheduled.dropped_values:
            size = 2 * network.shapes[scheduled.result][1]
        elif isinstance(scheduled.layer, Binary | LeakyRelu):  # these write past the end, by less than a group
            size = round_up(size, sizes.group)
        address = _find_first_gap(live.values(), size)
        addresses[scheduled.result] = address - scheduled.dropped_values
        live[scheduled.result] = address, address + size
        if address + size > peak:
            peak, peak_usage = address + size, {name: end - start for name, (start, end) in live.items()}
        live = {name: span for name, span in live.items() if last_use.get(name, index) > index}

    top = sizes.tensor_values
    for layer in reversed(inputs):
        top = addresses[layer.name] = top - round_up(layer.steps * layer.channels, QUAD)
        peak_usage[layer.name] = layer.steps * layer.channels
    required = peak + sizes.tensor_values - top
    require_capacity(required, sizes.tensor_values, "values for inputs and activations", peak_usage)
    return {name: addresses[owner] + offset for name, (owner, offset) in locations.items() if owner in addresses}


def _find_first_gap(taken: Iterable[tuple[int, int]], size: int) -> int:
    address = 0
    for start, end in sorted(taken):
        if start - address >= size:
            break
        address = end
    return address
