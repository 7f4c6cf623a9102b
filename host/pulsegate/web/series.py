"""Encode signals and events compactly for charts.js."""

import base64
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulsegate.signals.recording import Signal
from pulsegate.web.events import Events

# As in charts.js.
_BLOCK_SIZE = 64
_MISSING_CODE = 255


def encode_array(values: ArrayLike, dtype: str) -> str:
    """Return the base64 of `values` as little-endian `dtype`, such as "f4"."""
    return base64.b64encode(np.asarray(values).astype(f"<{dtype}").tobytes()).decode()


def split_blocks(values: np.ndarray, block_size: int) -> np.ndarray:
    """Return a float32 copy of shape (blocks, `block_size`), with NaN for the padding and for infinite values."""
    blocks = np.full((-(-len(values) // block_size), block_size), np.nan, dtype=np.float32)
    np.copyto(blocks.ravel()[: len(values)], values, where=np.isfinite(values))
    return blocks


def encode_series(signal: Signal) -> dict[str, Any]:
    """Encode one channel as a byte per sample, scaled to the range of its block. The ranges are also an overview."""
    blocks = split_blocks(signal.values, _BLOCK_SIZE)
    lows, highs = np.fmin.reduce(blocks, axis=1, keepdims=True), np.fmax.reduce(blocks, axis=1, keepdims=True)
    with np.errstate(over="ignore", invalid="ignore"):  # a range beyond float32 is drawn as missing
        codes = np.rint((blocks - lows) / np.where(highs > lows, highs - lows, 1) * (_MISSING_CODE - 1))
    return {
        "start_s": signal.start_s,
        "rate_hz": signal.rate_hz,
        "ranges": encode_array(np.hstack([lows, highs]), "f4"),
        "codes": encode_array(np.nan_to_num(codes.ravel()[: len(signal.values)], nan=_MISSING_CODE), "u1"),
    }


def encode_events(events: Events) -> dict[str, Any]:
    """Encode times as milliseconds since the first event, so that 32 bits suffice however long a stream runs."""
    start_s = float(events.times_s[0]) if len(events.times_s) else 0.0
    return {
        "start_s": start_s,
        "times_ms": encode_array(np.rint(1000 * (events.times_s - start_s)), "u4"),
        "is_rejected": encode_array(events.is_rejected, "u1"),
        "values": encode_array(events.values, "f4"),
    }
