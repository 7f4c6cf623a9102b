"""The words of the engine's stream protocol. docs/engine.md describes it, and kernel/protocol.h is the other end."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pulsegate.core.errors import PulsegateError

VERSION = 2
WORD = np.dtype("<u8")
Words = NDArray[np.uint64]
QUAD = 4  # int16 values in a word
MAX_WINDOWS = 1 << 16  # in one request
STATUS_MARK = 0xD3
_BIGINT_WORDS = 128  # up to this length, a checksum is faster in Python's integers than in NumPy


class Request(IntEnum):
    INFO = 0xC9
    LOAD = 0xCC
    RUN = 0xD2


class Status(IntEnum):
    OK = 0
    UNKNOWN_REQUEST = 1
    TOO_SHORT = 2
    TOO_LONG = 3
    NOT_LOADED = 4
    TOO_BIG = 5
    BAD_CHECKSUM = 6
    BAD_LAYER = 7
    TIMEOUT = 8


class TransportError(PulsegateError):
    """A request or its reply went wrong on the way. Loading the model and retrying may succeed."""


class Transport(Protocol):
    """What a backend provides: a way to the engine's two streams."""

    max_words: int  # in one request or reply

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        """Sends one request and returns its reply. On failure, resets the engine and raises TransportError."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Sizes:
    """An engine's reply to an INFO request. The defaults are those of the default build in kernel/sizes.h."""

    version: int = VERSION
    taps: int = 8
    group: int = 16
    time_limit_log2: int = 20
    tensor_values: int = 65536
    weight_rows: int = 2048
    scale_rows: int = 512
    list_words: int = 1024

    @classmethod
    def from_words(cls, words: Words) -> Sizes:
        sizes = cls(*words.view("<u2").tolist())
        return replace(sizes, tensor_values=sizes.tensor_values * QUAD)  # the engine counts words

    @property
    def lanes(self) -> int:
        return self.taps * self.group


SMALL_SIZES = Sizes(tensor_values=16384, weight_rows=512, scale_rows=128, list_words=512)  # with PULSEGATE_SMALL


def encode_header(request: Request, first: int = 0, second: int = 0, third: int = 0) -> int:
    """A request's first word. Its low byte is left for a serial number."""
    return request << 8 | first << 16 | second << 32 | third << 48


def compute_checksum(words: Words) -> int:
    """A CRC-31: the words' bits, first word highest, as a polynomial modulo x^31 + x^3 + 1."""
    while len(words) > _BIGINT_WORDS:  # the same fold as below, with n a whole number of words
        n = 1 << ((len(words) - 1) // 31).bit_length() - 1
        high = words[: -31 * n]
        words = np.concatenate([np.zeros(max(len(high) - 28 * n, 0), WORD), words[-31 * n :]])
        words[-len(high) :] ^= high
        words[-len(high) - 3 * n : -3 * n] ^= high
    bits = int.from_bytes(words.astype(">u8").tobytes(), "big")
    while bits >> 31:
        # For n a power of two, x^(31n) is x^(3n) + 1, which folds up to half of the bits at once.
        n = 1 << ((bits.bit_length() - 1) // 31).bit_length() - 1
        high_bits = bits >> 31 * n
        bits ^= high_bits << 31 * n ^ high_bits << 3 * n ^ high_bits
    return bits


def build_load_request(layer_list: Words, scales: Words, weights: Words) -> Words:
    payload = np.concatenate([layer_list, scales, weights])
    first = encode_header(Request.LOAD, len(layer_list) - 1, len(scales) - 1, len(weights) - 1)
    return np.concatenate([np.array([first], WORD), payload, np.array([compute_checksum(payload)], WORD)])


def read_status(word: int, serial: int) -> tuple[Status, int]:
    """The status and the cycles in a reply's last word, which must have this serial number."""
    code = word >> 16 & 0xFFFF
    if word & 0xFFFF != STATUS_MARK << 8 | serial or code >= len(Status):
        raise TransportError(
            f"the engine's reply ends in {word:#018x}, expected a status word with serial number {serial}"
        )
    return Status(code), word >> 32
