"""Offsets that the integer tensors leave out, so that int16 covers a value's variation and not its mean.

An air pressure of 101,325 ± 10 Pa would otherwise have a few distinct values. The real value of a centered tensor is
`integer * scale + offset`: a layer with weights absorbs the offset in its bias, and the host applies it at the ports.
"""

from collections.abc import Sequence

import numpy as np

from pulsegate_model.keras.quantization.graph import Node

MIN_RANGE_RATIO = 8  # centering must gain three bits


def choose_offset(uses: Sequence[Node]) -> tuple[float, ...]:
    """Each channel's mean over these uses of one operation, or () if centering is impossible or gains little."""
    if len({node.shape[1] for node in uses}) > 1 or not all(_can_center(node) for node in uses):
        return ()
    rows = np.concatenate([node.values.reshape(-1, node.shape[1]) for node in uses])
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)  # the host subtracts it in float32
    return tuple(mean.tolist()) if 0 < MIN_RANGE_RATIO * np.abs(rows - mean).max() < np.abs(rows).max() else ()


def _can_center(node: Node) -> bool:
    return node.activation in ("linear", "softmax") and all(_accepts_offset(reader) for reader in node.readers)


def _accepts_offset(node: Node) -> bool:
    if node.kind in ("conv", "affine"):  # a padded zero would stand for the offset
        return node.padding == (0, 0)
    keeps_channels = node.shape[0] == 1 or node.shape[1] == node.sources[0].shape[1]
    if node.kind in ("max", "mean", "crop", "slice", "reshape", "activation") and keeps_channels:
        return _can_center(node)
    return node.kind in ("lstm", "gru")
