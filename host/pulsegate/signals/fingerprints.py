"""Recognize a recording that shares samples with another, even if it was trimmed, rounded, scaled or inverted.

A signal's fingerprint is one bit every second or two: the sign of its smoothed curvature, which no offset or positive
gain changes. A query computes that bit at every alignment and looks up 32-bit words of it. Words that match at one time
offset are votes, and enough votes mean shared samples.
"""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pulsegate.core.errors import wrap_errors
from pulsegate.signals.recording import MAIN_SIGNALS, Recording, Signal


@dataclass(frozen=True)
class _Scheme:
    """Model cards store the bits, so changing anything but `min_votes` needs a new card key."""

    grid_hz: float
    smoothing_steps: int  # of the grid
    steps_per_bit: int
    min_votes: int  # each vote after the first needs eight more bits


_CARDIAC_SCHEME = _Scheme(grid_hz=32, smoothing_steps=8, steps_per_bit=32, min_votes=12)
_SLOW_SCHEME = _Scheme(grid_hz=4, smoothing_steps=16, steps_per_bit=8, min_votes=5)
_MAX_WORD_OCCURRENCES = (
    16  # a word that occurs more often in a query is flat or periodic signal, and identifies nothing
)
_MIN_MINORITY_BITS = 7  # with fewer, a word shows only a step or a corner in flat signal, and any two of those match
_FILTER_BITS = 20


@dataclass(frozen=True)
class Fingerprint:
    """`digest` recognizes an exact copy of any length, and `segments` (packed bits by signal name) an altered one."""

    digest: str
    segments: Mapping[str, bytes]


def compute_digest(recording: Recording) -> str:
    """A short hash of the BVP samples, or else of the first signal by name."""
    values = recording.signals["bvp" if "bvp" in recording.signals else min(recording.signals)].values
    # Adding zero turns -0.0 into 0.0.
    return hashlib.sha256(np.ascontiguousarray(values + np.float32(0)).data).hexdigest()[:12]


def compute_fingerprint(recording: Recording) -> Fingerprint:
    """The fingerprint of the main signals, or else of the first signal by name."""
    segments = {}
    for name in [name for name in MAIN_SIGNALS if name in recording.signals] or [min(recording.signals)]:
        scheme = _get_scheme(name)
        bits = _compute_bits(recording.signals[name], scheme)[:: scheme.steps_per_bit]
        segments[name] = np.packbits(bits[: len(bits) // 8 * 8]).tobytes()
    return Fingerprint(compute_digest(recording), segments)


class FingerprintIndex:
    """Finds the fingerprints with which a recording shares samples."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        self._indices_by_digest = defaultdict(list)
        segments_by_signal: dict[str, dict[int, bytes]] = defaultdict(dict)
        for index, fingerprint in enumerate(fingerprints):
            self._indices_by_digest[fingerprint.digest].append(index)
            for name, packed_bits in fingerprint.segments.items():
                segments_by_signal[name][index] = packed_bits
        self._tables = {name: _WordTable(packed, _get_scheme(name)) for name, packed in segments_by_signal.items()}

    def find_matches(self, recording: Recording) -> list[int]:
        """The indices of the matching fingerprints, in ascending order."""
        matches = set(self._indices_by_digest.get(compute_digest(recording), ()))
        for name, table in self._tables.items():
            if name in recording.signals:
                votes = table.count_votes(recording.signals[name])
                matches.update(np.flatnonzero(votes >= table.scheme.min_votes).tolist())
        return sorted(matches)

    @classmethod
    def from_card(cls, card: Mapping[str, Any]) -> "FingerprintIndex":
        """The index of a model's training recordings. An older card has digests and no segments."""
        with wrap_errors("the model's card", "damaged training fingerprints"):
            fingerprints = [Fingerprint(digest, {}) for digest in card.get("training_recordings", ())]
            for segments in card.get("training_segments", ()):
                fingerprints.append(Fingerprint("", {name: base64.b64decode(text) for name, text in segments.items()}))
            return cls(fingerprints)


def describe_fingerprints(fingerprints: Iterable[Fingerprint]) -> dict[str, Any]:
    """The entries of a model's card that `FingerprintIndex.from_card` reads."""
    ordered = sorted(fingerprints, key=lambda fingerprint: fingerprint.digest)
    return {
        "training_recordings": [fingerprint.digest for fingerprint in ordered],
        "training_segments": [
            {name: base64.b64encode(packed_bits).decode() for name, packed_bits in fingerprint.segments.items()}
            for fingerprint in ordered
        ],
    }


class _WordTable:
    """The 32-bit words that start at each byte of several recordings' packed bits, for one signal."""

    def __init__(self, segments: Mapping[int, bytes], scheme: _Scheme) -> None:
        self.scheme = scheme
        parts = [np.ndarray(max(len(bits) - 3, 0), ">u4", bits, strides=1) for bits in segments.values()]
        self._words = _remove_polarity(np.concatenate(parts).astype(np.uint32))
        self._owners = np.repeat(list(segments), [len(part) for part in parts])
        self._steps = (
            np.concatenate([np.arange(len(part), dtype=np.int64) for part in parts]) * 8 * scheme.steps_per_bit
        )
        self._owner_count = max(segments) + 1

    def count_votes(self, signal: Signal) -> np.ndarray:
        """For each recording's index, the largest number of its words that `signal` has at one time offset."""
        words = _pack_words(_compute_bits(signal, self.scheme), self.scheme.steps_per_bit)
        # Filtering both sides by hash first leaves few words to sort.
        steps = _find_candidates(words, self._words)
        steps = steps[np.argsort(words[steps])]
        words = words[steps]
        rows = _find_candidates(self._words, words)
        firsts = np.searchsorted(words, self._words[rows])
        counts = np.searchsorted(words, self._words[rows], "right") - firsts
        one_counts = np.unpackbits(self._words[rows].view(np.uint8)).reshape(-1, 32).sum(axis=1)
        counts[(counts > _MAX_WORD_OCCURRENCES) | (np.minimum(one_counts, 32 - one_counts) < _MIN_MINORITY_BITS)] = 0
        steps = steps[np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())]
        rows = np.repeat(rows, counts)
        alignments = (self._steps[rows] - steps) * self._owner_count + self._owners[rows]
        alignments, votes = np.unique(alignments, return_counts=True)
        max_votes = np.zeros(self._owner_count, dtype=int)
        np.maximum.at(max_votes, (alignments % self._owner_count).astype(np.intp), votes)
        return max_votes


def _get_scheme(signal_name: str) -> _Scheme:
    return _CARDIAC_SCHEME if signal_name in ("bvp", "ecg") else _SLOW_SCHEME


def _compute_bits(signal: Signal, scheme: _Scheme) -> np.ndarray:
    """At each step of the grid, whether the second difference of three consecutive means is positive."""
    values = signal.values if signal.values.ndim == 1 else signal.values[:, 0]
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return np.zeros(0, dtype=bool)
    integral = np.zeros(len(values) + 1)
    np.subtract(values, values[is_finite.argmax()], out=integral[1:], where=is_finite, dtype=np.float64)
    np.cumsum(integral, out=integral)
    samples_per_step = signal.rate_hz / scheme.grid_hz
    if samples_per_step % 1 == 0:
        integral = integral[:: int(samples_per_step)]
    else:
        integral = np.interp(np.arange(0, len(values), samples_per_step), np.arange(len(integral)), integral)
    rounding_error = 1e-13 * max(integral.max(), -integral.min())  # would otherwise give a flat signal random bits
    lag = scheme.smoothing_steps
    for _ in range(3):
        integral = integral[lag:] - integral[:-lag]
    return integral > rounding_error


def _pack_words(bits: np.ndarray, stride: int) -> np.ndarray:
    """For each index, the 32 bits from there on that are `stride` apart."""
    words = bits.astype(np.uint32)
    for width in (1, 2, 4, 8, 16):
        words = (words[: -width * stride] << np.uint32(width)) | words[width * stride :]
    return _remove_polarity(words)


def _remove_polarity(words: np.ndarray) -> np.ndarray:
    """Inverting a signal complements its bits, so a word and its complement get one value."""
    return np.minimum(words, ~words)


def _find_candidates(words: np.ndarray, other_words: np.ndarray) -> np.ndarray:
    """The indices of the `words` that are in `other_words`, and of a few that are not."""
    is_present = np.zeros(1 << _FILTER_BITS, dtype=bool)
    mask = np.uint32(len(is_present) - 1)
    is_present[other_words & mask] = True
    return np.flatnonzero(is_present[words & mask])  # on 32-bit ARM, `take` rejects uint32 indices
