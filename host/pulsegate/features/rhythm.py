"""The pulse rate in each second, tracked through a spectrogram so that it survives motion that hides single beats."""

import numpy as np

from pulsegate.features.bvp_frames import BINS_PER_HZ, SPECTRUM_RATE_HZ
from pulsegate.features.bvp_waveform import RATE_HZ, Waveform, normalize_amplitude
from pulsegate.features.spectra import compute_power, compute_spectra
from pulsegate.features.upstrokes import MIN_CORRELATION, Upstrokes
from pulsegate.signals.filters import compute_increments, delay_series, interpolate_peak, split_frames

_FRAME_S = 8
_BINS = np.arange(8, 57)  # 30 to 210 beats a minute; the first and last only bound a peak
_HOP_S, _HOP_COUNT = 3, 6  # the path through the frames looks back 18 s
_JUMP_COSTS = {1: 0.35, 2: 1.3, 3: 3.0}  # by bins moved in one hop, in units of a frame's log power
_NORMALIZATION_HALF_WIDTH = 8
_TAPER = np.hanning(_FRAME_S * SPECTRUM_RATE_HZ)
# Offsets the slope's high-frequency gain.
_TILT = 1 / (1 + (np.arange(2 * _BINS[-1] + 1, dtype=np.float32)[:, None] / BINS_PER_HZ / 2.3) ** 2)
_REFERENCE_BINS = slice(10, 66)
_PRIOR = np.where(_BINS > 10, 1, 0.5).astype(np.float32)[:, None]  # under 40 a minute, power is mostly motion
_SCORE_FLOOR = 0.008

_MAX_LOG_INTERVAL_CHANGE = 0.2
_VOTE_WEIGHT = 1.0  # a pure tone's bin has a third of the power
_VOTE_STD_BINS = 1.2
_VOTE_DELAYS_S = np.arange(2, 6)
_VOTE_OFFSETS = np.arange(-2, 4)[:, None]  # the bins around a rate that get a part of its vote


def track_rate(waveform: Waveform, dominant_upstrokes: Upstrokes) -> tuple[np.ndarray, np.ndarray]:
    """Return the rate in Hz at the end of each second, and the log fraction of the power at that rate.

    The slope is used because slow motion swamps the waveform itself. Both results are NaN where the signal is missing.
    """
    slopes = normalize_amplitude(waveform.slopes[:: RATE_HZ // SPECTRUM_RATE_HZ], _NORMALIZATION_HALF_WIDTH)
    # Normalization looks ahead, so frames end that early.
    padding = np.zeros((_FRAME_S - 1) * SPECTRUM_RATE_HZ + _NORMALIZATION_HALF_WIDTH, np.float32)
    frames = split_frames(np.concatenate([padding, slopes[:-_NORMALIZATION_HALF_WIDTH]]), len(_TAPER), SPECTRUM_RATE_HZ)
    power = _compute_rate_power(frames)
    scores = _PRIOR * power + _SCORE_FLOOR
    scores += _count_beat_votes(dominant_upstrokes, len(frames))
    totals = _score_paths(np.log(scores, out=scores))
    best, seconds = totals[1:-1].argmax(axis=0) + 1, np.arange(len(frames))
    offsets = interpolate_peak(*totals[best + np.array([[-1], [0], [1]]), seconds])
    mask = np.where(frames[:, len(_TAPER) // 2] != 0, 1, np.nan)
    return (_BINS[best] + offsets) / BINS_PER_HZ * mask, np.log(power[best, seconds] + _SCORE_FLOOR) * mask


def _compute_rate_power(frames: np.ndarray) -> np.ndarray:
    """Return the fraction of power at each rate, (rates, frames). A second harmonic counts only up to the first."""
    power = compute_power(
        compute_spectra(frames, BINS_PER_HZ * SPECTRUM_RATE_HZ, _TAPER, bins_first=True)[: len(_TILT)]
    )
    power *= _TILT
    first, second = power[_BINS[0] : _BINS[-1] + 1], power[2 * _BINS[0] :: 2]
    return (first + 0.3 * np.minimum(first, second)) / (power[_REFERENCE_BINS].sum(axis=0) + 1e-9)


def _count_beat_votes(upstrokes: Upstrokes, second_count: int) -> np.ndarray:
    """Return up to _VOTE_WEIGHT for each rate and second: whether four similar, evenly spaced upstrokes had that rate.

    A slow pulse, or one with a strong dicrotic wave, has more power in a harmonic than in its fundamental. The
    spectrum alone would then give two or three times the rate.
    """
    intervals_s = np.where(upstrokes.correlations > MIN_CORRELATION, upstrokes.intervals_s, np.nan)
    is_even = np.abs(compute_increments(np.log(intervals_s))) < _MAX_LOG_INTERVAL_CHANGE
    is_voter = is_even & delay_series(is_even, 1, False)
    seconds = upstrokes.indices[is_voter] // RATE_HZ
    is_first = seconds != delay_series(seconds, 1, -1)
    voted_bins = BINS_PER_HZ / intervals_s[is_voter][is_first]
    bins = (voted_bins.astype(np.intp) + _VOTE_OFFSETS).clip(_BINS[0], _BINS[-1])
    weights = _VOTE_WEIGHT * np.maximum(1 - np.square((bins - voted_bins) / (2 * _VOTE_STD_BINS)), 0)
    votes = np.zeros((len(_BINS), second_count + _VOTE_DELAYS_S[-1]), np.float32)
    flat_votes, indices = votes.ravel(), (bins - _BINS[0]) * votes.shape[1] + seconds[is_first]
    for delay_s in _VOTE_DELAYS_S:
        flat_votes[indices + delay_s] = np.maximum(flat_votes[indices + delay_s], weights)
    return votes[:, :second_count]


def _score_paths(scores: np.ndarray) -> np.ndarray:
    """Return the score of the best path of _HOP_COUNT hops to each rate and frame: a Viterbi search for all frames."""
    margin, (rate_count, frame_count) = max(_JUMP_COSTS), scores.shape
    earlier = np.concatenate([np.zeros((rate_count, _HOP_S * _HOP_COUNT), np.float32), scores], axis=1)
    padded = np.full((rate_count + 2 * margin, frame_count), -np.inf, np.float32)
    totals, (best, jumped) = padded[margin:-margin], np.empty((2, *scores.shape), np.float32)
    totals[:] = earlier[:, :frame_count]
    moves = [
        (padded[margin - jump :][:rate_count], padded[margin + jump :][:rate_count], np.float32(cost))
        for jump, cost in _JUMP_COSTS.items()
    ]
    for start in range(_HOP_S, _HOP_S * _HOP_COUNT + 1, _HOP_S):
        previous = totals
        for from_below, from_above, cost in moves:
            np.maximum(from_below, from_above, out=jumped)
            jumped -= cost
            previous = np.maximum(previous, jumped, out=best)
        np.add(best, earlier[:, start : start + frame_count], out=totals)
    return totals
