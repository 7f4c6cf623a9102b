"""The stream protocol's checksum."""

import numpy as np
import pytest

from pulsegate.engine.protocol import WORD, compute_checksum


@pytest.mark.parametrize("word_count", [0, 1, 2, 3, 31, 64, 129, 248, 249, 490, 500, 3000])
def test_the_checksum_equals_long_division(word_count):
    words = np.random.default_rng(word_count).integers(0, 1 << 64, word_count, WORD)
    remainder = 0
    for bit in "".join(f"{word:064b}" for word in words.tolist()):
        remainder = remainder << 1 | int(bit)
        remainder ^= (remainder >> 31) * 0x8000_0009
    assert compute_checksum(words) == remainder


@pytest.mark.parametrize("value", [1, -1, 32767, -32768])
def test_a_constant_signal_differs_from_a_zeroed_buffer(value):
    assert all(compute_checksum(np.full(4 * count, value, "<i2").view(WORD)) for count in range(1, 257))
