"""Repair and filter a BVP signal. Beat detection, polarity and the quality check all start from this waveform.

Every step is local, scale-invariant and odd: negating the input negates the output, bit for bit. An output sample
depends on the input from 5 s before it to 1 s after it.
"""

from dataclasses import dataclass

import numpy as np

from pulsegate.features.bvp_repair import MAX_CLIPPED_LENGTH, mask_flat_segments, remove_steps
from pulsegate.features.statistics import fill_missing
from pulsegate.signals.filters import (
    build_block_filter,
    compute_moving_sum,
    compute_slope,
    design_low_pass,
    filter_blocks,
    list_neighbors,
)

RATE_HZ = 32

_BAND_PASS = design_low_pass(8, RATE_HZ, 28) - design_low_pass(0.4, RATE_HZ, 28)
# The band-pass has no gain at 0 Hz, so the running sum of its taps gives the same output from first differences.
_BAND_PASS_FROM_DIFFERENCES = build_block_filter(np.cumsum(_BAND_PASS)[::-1], RATE_HZ)
# A clipped peak is known only when it ends, so its filter looks ahead that much less.
_SHORT_BAND_PASS = build_block_filter(_BAND_PASS[MAX_CLIPPED_LENGTH // 2 : -MAX_CLIPPED_LENGTH // 2], RATE_HZ)


@dataclass(frozen=True)
class Waveform:
    """A BVP signal from `start_s` in the band from 0.4 to 8 Hz, at RATE_HZ. It is NaN within 1 s of a gap."""

    start_s: int
    values: np.ndarray  # float32, as are the others
    slopes: np.ndarray
    differences: np.ndarray  # before the band-pass

    def get_segment(self, start_s: int, end_s: int, polarity: int) -> "Waveform":
        """Return the part from `start_s` to `end_s`, multiplied by `polarity`."""
        samples = slice((start_s - self.start_s) * RATE_HZ, (end_s - self.start_s) * RATE_HZ)
        parts = (series[samples] for series in (self.values, self.slopes, self.differences))
        return Waveform(start_s, *(-part if polarity < 0 else part for part in parts))


def filter_bvp(differences: np.ndarray, clipped_peaks: np.ndarray | None, start_s: int) -> Waveform:
    """Return the waveform from the differences and the clipped peaks that `bvp_repair` computes."""
    repaired = remove_steps(differences)
    mask_flat_segments(repaired)
    # The taps [1, 2, 1] / 4 against aliasing, summed over two samples.
    first, second, third, fourth = list_neighbors(repaired, 2, 1)[:, ::2]
    decimated = 0.25 * (first + fourth + 3 * (second + third))
    values = filter_blocks(decimated, _BAND_PASS_FROM_DIFFERENCES)
    if clipped_peaks is not None:
        values += filter_blocks(clipped_peaks[::2], _SHORT_BAND_PASS)
    return Waveform(start_s, values, compute_slope(values), decimated)


def normalize_amplitude(slopes: np.ndarray, half_width: int) -> np.ndarray:
    """Divide by the RMS within `half_width` samples, so that one jolt cannot dominate a frame. NaN becomes zero."""
    width, normalized = 2 * half_width + 1, np.zeros(len(slopes), np.float32)
    mean_squares = compute_moving_sum(np.square(slopes, dtype=float), width) * (1 / width) + 1e-60
    normalized[half_width:-half_width] = slopes[half_width:-half_width] / np.sqrt(mean_squares)
    return fill_missing(normalized)
