"""A segment of BVP that keeps the intermediate results which its checks, polarity and beats all need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pulsegate.features.bvp_frames import HOP_S, BvpFrames
from pulsegate.features.bvp_repair import compute_differences, estimate_clipped_peaks
from pulsegate.features.bvp_waveform import filter_bvp
from pulsegate.features.hum import HumDetector, cancel_hum
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import MEMORY_S

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class BvpSegment(Signal):
    """BVP at its standard rate. The cached series cover `span_s`, which may extend beyond the samples."""

    span_s: tuple[int, int] = (0, 0)

    @classmethod
    def from_signal(cls, bvp: Signal, ends_s: np.ndarray, history_s: int = MEMORY_S) -> "BvpSegment":
        """Return a segment with the `history_s` before each end: `bvp` itself if it is one."""
        start_s, end_s = int(ends_s[0]) - history_s, int(ends_s[-1])
        if isinstance(bvp, cls) and bvp.span_s[0] <= start_s and end_s <= bvp.span_s[1]:
            return bvp
        part = bvp.slice(start_s, end_s)
        span_s = start_s - start_s % HOP_S, end_s + end_s % HOP_S
        return cls(part.values, part.rate_hz, part.offset_s, part.first, span_s)

    @cached_property
    def differences(self) -> np.ndarray:
        return compute_differences(self, *self.span_s)

    @cached_property
    def clipped_peaks(self) -> np.ndarray | None:
        return estimate_clipped_peaks(self.differences)

    @cached_property
    def frames(self) -> BvpFrames:
        return BvpFrames(filter_bvp(self.differences, self.clipped_peaks, self.span_s[0]))

    @cached_property
    def hum_detector(self) -> HumDetector:
        return HumDetector(self.differences, self.span_s[0])


def share_bvp_segment(recording: Recording, ends_s: np.ndarray, history_s: int = MEMORY_S) -> Recording:
    """Return the recording with its BVP as a segment, so that all work on these windows shares one analysis."""
    if "bvp" not in recording.signals or not len(ends_s):
        return recording
    segment = BvpSegment.from_signal(recording.signals["bvp"], ends_s, history_s)
    return replace(recording, signals={**recording.signals, "bvp": segment})


def map_without_hum(
    bvp: Signal, ends_s: np.ndarray, history_s: int, compute: Callable[[BvpFrames, np.ndarray], Arrays]
) -> Arrays:
    """Return `compute(frames, ends_s)`. A window with hum is computed alone, from its history with the hum removed."""
    segment = BvpSegment.from_signal(bvp, ends_s, history_s)
    clean_s = history_s - 1  # the first second of a stream's buffer is the resampler's
    has_hum = segment.hum_detector.detect_hum(ends_s, clean_s)
    groups = [(~has_hum).nonzero()[0]] * (not has_hum.all())
    results = [compute(segment.frames, ends_s[group]) for group in groups]
    for window in has_hum.nonzero()[0]:
        groups.append(np.array([window]))
        cancelled = cancel_hum(segment, int(ends_s[window]) - clean_s, int(ends_s[window]))
        results.append(compute(BvpSegment.from_signal(cancelled, ends_s[[window]], history_s).frames, ends_s[[window]]))
    return merge_windows(groups, results)


def merge_windows(groups: list[np.ndarray], results: list[Arrays]) -> Arrays:
    """Join the results for groups of ascending window indices, in the order of the windows."""
    if len(groups) == 1:
        return results[0]
    order = np.argsort(np.concatenate(groups))
    return {name: np.concatenate([result[name] for result in results])[order] for name in results[0]}
