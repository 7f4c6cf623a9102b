"""Frames on the serial line. kernel/ulx3s/framing.v is the other end.

A frame is the words in little-endian order, their CRC-32, and FLAG. As in RFC 1662, a FLAG or ESCAPE in the data is
sent as ESCAPE and the byte XOR 0x20.
"""

import zlib

import numpy as np

from pulsegate.engine.protocol import WORD, TransportError, Words

FLAG, ESCAPE = b"\x7e", b"\x7d"
ESCAPED_FLAG, ESCAPED_ESCAPE = b"\x7d\x5e", b"\x7d\x5d"
CRC_BYTES = 4


def encode_frame(words: Words) -> bytes:
    payload = words.astype(WORD).tobytes()
    return (payload + _compute_crc(payload)).replace(ESCAPE, ESCAPED_ESCAPE).replace(FLAG, ESCAPED_FLAG) + FLAG


def decode_frame(frame: bytes) -> Words:
    """The words of a frame whose FLAG has been removed. The board sends an empty frame for an invalid request."""
    if not frame:
        raise TransportError("the board received a corrupted request")
    data = frame.replace(ESCAPED_FLAG, FLAG).replace(ESCAPED_ESCAPE, ESCAPE)
    payload, crc = data[:-CRC_BYTES], data[-CRC_BYTES:]
    if not payload or len(payload) % WORD.itemsize or crc != _compute_crc(payload):
        raise TransportError(f"the board's reply of {len(data)} bytes has the wrong length or CRC")
    return np.frombuffer(payload, WORD).copy()


def _compute_crc(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(CRC_BYTES, "little")
