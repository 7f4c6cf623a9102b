"""The runtime: the host's side of the stream protocol, the same on every backend."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.engine import protocol
from pulsegate.engine.assemble import Image, Program, Slot, assemble_network
from pulsegate.engine.layers import Integers, require_valid
from pulsegate.engine.network import Network, Tensors
from pulsegate.engine.protocol import QUAD, WORD, Request, Sizes, Status, Transport, TransportError, Words
from pulsegate.engine.schedule import round_up

Result = TypeVar("Result")


@dataclass(frozen=True)
class LayerCost:
    name: str
    kind: str
    cycles: int
    macs: int
    lane_use: float  # the fraction of the multipliers' clocks that did one of those MACs


@dataclass(frozen=True)
class Profile:
    """One window, from its first word in to its last word out, as the engine itself counted it."""

    cycles: int
    macs: int
    layers: tuple[LayerCost, ...]


class Engine:
    """Loads a network and runs windows through it. After a transport error it reloads and retries once."""

    def __init__(self, transport: Transport, name: str) -> None:
        self.transport, self.name = transport, name
        self.last_cycles = 0  # of the latest run, as the engine counted them
        self._serial = os.urandom(1)[0]  # so that a reply left by an earlier process is unlikely to match
        self._image: Image | None = None
        self._held: Words | None = None
        self._loaded = self._held_in_engine = False
        try:
            self.sizes = self._retry_once(self._request_sizes)
        except BaseException:
            transport.close()
            raise

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.close()

    def load_network(self, network: Network) -> None:
        self._image, self._held, self._loaded = assemble_network(network, self.sizes), None, False
        self._retry_once(self._restore_image)

    def hold_inputs(self, inputs: Mapping[str, Integers]) -> None:
        """Stores the held inputs, each (1, steps, channels). Later runs may leave them out, and skip their layers."""
        program = self._get_image().hold
        if program is None:
            raise PulsegateError("the network has no inputs that can be held")
        windows = pack_windows(program.inputs, inputs)
        require_valid(len(windows) == 1, f"one window can be held, not {len(windows)}")
        self._held, self._held_in_engine = windows, False

    def run(self, inputs: Mapping[str, Integers]) -> Tensors:
        """int16 inputs by name, each (n, steps, channels), to int16 outputs likewise."""
        program = self._select_program(inputs)
        windows = pack_windows(program.inputs, inputs)
        max_windows = (self.transport.max_words - 2) // max(program.request_words, program.reply_words)
        batch = max(1, min(max_windows, protocol.MAX_WINDOWS))
        replies = np.empty((len(windows), program.reply_words), WORD)
        self.last_cycles = 0
        for first in range(0, len(windows), batch):
            reply, cycles = self._run_program(program, windows[first : first + batch])
            replies[first : first + batch] = reply.reshape(-1, program.reply_words)
            self.last_cycles += cycles
        values = replies.view("<i2")
        return {slot.name: values[:, slot.start : slot.stop].reshape(-1, *slot.shape) for slot in program.outputs}

    def profile_window(self, inputs: Mapping[str, Integers]) -> Profile:
        """The cost of the first window. Without the held inputs, that is its cost against the stored ones."""
        program = self._select_program(inputs)
        window = pack_windows(program.inputs, inputs)[:1]
        _, total = self._run_program(program, window)
        reply, _ = self._run_program(program, window, timed=True)
        # After each entry's own words comes a status word with the clock's count.
        status_words = reply[np.cumsum([entry.reply_words + 1 for entry in program.entries]) - 1]
        ends = [int(word) >> 32 for word in status_words[:-1]] + [total]
        cycles: Counter[tuple[str, str, int]] = Counter()  # a concatenation has an entry for each part
        for entry, start, end in zip(program.entries, [0, *ends], ends, strict=False):
            cycles[entry.name, entry.kind, entry.macs] += end - start
        layers = tuple(
            LayerCost(name, kind, count, macs, macs / (count * self.sizes.lanes))
            for (name, kind, macs), count in cycles.items()
        )
        return Profile(total, sum(layer.macs for layer in layers), layers)

    def _get_image(self) -> Image:
        if self._image is None:
            raise PulsegateError("the engine has no network: load one first")
        return self._image

    def _select_program(self, inputs: Mapping[str, Integers]) -> Program:
        image = self._get_image()
        if self._held is not None and image.against_held and len(inputs) <= len(image.against_held.inputs):
            return image.against_held
        return image.whole

    def _run_program(self, program: Program, windows: Words, timed: bool = False) -> tuple[Words, int]:
        def send_once() -> tuple[Words, int]:
            image = self._restore_image()
            if program is image.whole:
                self._held_in_engine = False  # it uses the same memory
            elif not self._held_in_engine and image.hold and self._held is not None:
                self._request_run(image.hold, self._held, timed=False)
                self._held_in_engine = True
            return self._request_run(program, windows, timed)

        return self._retry_once(send_once)

    def _restore_image(self) -> Image:
        image = self._get_image()
        if not self._loaded:
            self._send_request(image.load.copy(), 0)
            self._loaded, self._held_in_engine = True, False
        return image

    def _retry_once(self, send_once: Callable[[], Result]) -> Result:
        try:
            return send_once()
        except TransportError:
            return send_once()

    def _request_sizes(self) -> Sizes:
        sizes = Sizes.from_words(self._send_request(np.array([protocol.encode_header(Request.INFO)], WORD), 2)[0])
        if sizes.version != protocol.VERSION:
            raise PulsegateError(
                f"the {self.name} engine is version {sizes.version}, and this pulsegate needs version "
                f"{protocol.VERSION}: build the bitstream from the same release"
            )
        return sizes

    def _request_run(self, program: Program, windows: Words, timed: bool) -> tuple[Words, int]:
        request = np.empty(1 + windows.size, WORD)
        request[0] = protocol.encode_header(Request.RUN, program.start_word, len(windows) - 1, timed)
        request[1:] = windows.ravel()
        output_words = len(windows) * (program.reply_words + timed * len(program.entries))
        reply, cycles = self._send_request(request, output_words + 1)
        outputs, checksums = reply[:-1], reply[-1:].view("<u4").tolist()
        for name, words, actual in zip(("request", "reply"), (request[1:], outputs), checksums, strict=True):
            if actual != (expected := protocol.compute_checksum(words)):
                self._loaded = False  # as after every other transport error
                raise TransportError(
                    f"the {name} was corrupted between the host and the {self.name} engine: "
                    f"the engine computed the checksum {actual:#010x}, and the host {expected:#010x}"
                )
        return outputs, cycles

    def _send_request(self, request: Words, word_count: int) -> tuple[Words, int]:
        """The reply's `word_count` words before its status, and the cycles that it took."""
        self._serial = (self._serial + 1) % 256
        request[0] = int(request[0]) | self._serial
        # Until the reply is validated, the engine may have been reset.
        loaded, self._loaded = self._loaded, False
        reply = self.transport.exchange_words(request, word_count + 1)
        status, cycles = protocol.read_status(int(reply[-1]) if len(reply) else 0, self._serial)
        if status != Status.OK:
            raise TransportError(f"the {self.name} engine rejected a request: {status.name.lower().replace('_', ' ')}")
        if len(reply) != word_count + 1:
            raise TransportError(f"the {self.name} engine's reply has {len(reply)} words, not {word_count + 1}")
        self._loaded = loaded
        return reply[:-1], cycles


def pack_windows(slots: Sequence[Slot], inputs: Mapping[str, Integers]) -> Words:
    """The tensors as one row of words for each window."""
    names = [slot.name for slot in slots]
    if inputs.keys() != set(names):
        raise PulsegateError(f"the network takes the inputs {', '.join(names)}, not {', '.join(inputs) or 'none'}")
    count = len(inputs[names[0]])
    values = np.zeros((count, round_up(slots[-1].stop, QUAD)), "<i2")
    for slot in slots:
        tensor = inputs[slot.name]
        if tensor.dtype != np.int16 or tensor.shape != (count, *slot.shape):
            expected = (count, *slot.shape)
            raise PulsegateError(f"input {slot.name} must be int16 {expected}, not {tensor.dtype} {tensor.shape}")
        values[:, slot.start : slot.stop] = tensor.reshape(count, slot.stop - slot.start)
    return values.view(WORD)
