"""Map senders' timestamps onto one monotonic timeline that starts at 0.

An out-of-range timestamp is held back. If the following ones are consistent with it, the sender's clock has moved and
the timeline is resynchronized. Otherwise the line was corrupt, and one wrong digit costs one sample.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from pulsegate.live.samples import RateLimitedWarner, Sample

MAX_SKEW_S = 5.0  # how far one signal may be ahead of another, as when each arrives in bursts
MAX_GAP_S = 3600.0  # a forward jump that exceeds the sender's silence by more is a clock adjustment
GUARD_S = 3.0  # left empty after a jump, so that no window joins the two sides and passes as complete
_MIN_PAUSE_S = 2 * MAX_SKEW_S  # after a shorter silence, late samples still fit on the timeline
_MAX_JITTER_S = 0.25  # chunks timestamped on arrival overlap by less, and are still in order
_CONFIRMATION_COUNT = 3


@dataclass
class _SignalClock:
    offset_s: float = math.nan  # from the signal's timestamps to the timeline
    latest_s: float = -math.inf
    muted_until_s: float = -math.inf
    pending: deque[Sample] = field(default_factory=lambda: deque(maxlen=_CONFIRMATION_COUNT))


class StreamClock:
    def __init__(self, warner: RateLimitedWarner) -> None:
        self.now_s = 0.0  # time of the latest sample
        self.silent_s = 0.0  # wall time since `now_s` last advanced; the caller increments it
        self.offset_s = math.nan  # the most recently chosen offset, which the device's other signals then share
        self._signal_clocks: dict[str, _SignalClock] = defaultdict(_SignalClock)
        self._warn = warner.emit_warning
        self._pause_s = 0.0  # length of the latest pause
        self._resumed_s = -math.inf  # where that pause ended on the timeline

    def map_sample(self, sample: Sample) -> Iterator[tuple[float, tuple[float, ...]]]:
        """Yield (timeline time, values) for `sample`, and for the pending samples of its signal that it confirms."""
        clock = self._signal_clocks[sample.column.signal]
        clock.pending.append(sample)
        time_s = sample.time_s + clock.offset_s
        if not self._is_in_range(clock, time_s):
            if not self._resynchronize_clock(clock, sample):
                return
        elif self.silent_s > _MIN_PAUSE_S and time_s > clock.latest_s:
            self._insert_pause()
        while clock.pending:
            _, timestamp_s, values = clock.pending.popleft()
            time_s = timestamp_s + clock.offset_s
            if timestamp_s <= sample.time_s and self._is_in_range(clock, time_s):
                time_s = clock.latest_s = max(time_s, clock.latest_s)
                if time_s > self.now_s:
                    self.now_s, self.silent_s = time_s, 0.0
                if time_s >= clock.muted_until_s:
                    yield time_s, values

    def shift_timeline(self, shift_s: float) -> None:
        """Add `shift_s` to every time on the timeline, past and future."""
        self._shift_offsets(shift_s)
        self.now_s += shift_s
        self._resumed_s += shift_s
        for clock in self._signal_clocks.values():
            clock.latest_s += shift_s
            clock.muted_until_s += shift_s

    def _is_in_range(self, clock: _SignalClock, time_s: float) -> bool:
        return time_s >= clock.latest_s - _MAX_JITTER_S and abs(time_s - self.now_s) <= MAX_SKEW_S

    def _insert_pause(self) -> None:
        """Turn a silence into a gap when the sender continues from its last timestamp.

        Rows went on by the wall clock meanwhile, so at their own timestamps the new samples would fall into windows
        that have been emitted. Whole seconds keep the samples aligned with the windows.
        """
        self._pause_s = round(self.silent_s)
        self._warn("pause", f"the sender resumed after a pause of {self._pause_s} s at {self.now_s:.0f} s")
        self._shift_offsets(self._pause_s)
        self._resumed_s = self.now_s = self.now_s + self._pause_s
        self.silent_s = 0.0

    def _shift_offsets(self, shift_s: float) -> None:
        self.offset_s += shift_s
        for clock in self._signal_clocks.values():
            clock.offset_s += shift_s

    def _resynchronize_clock(self, clock: _SignalClock, sample: Sample) -> bool:
        """Resynchronize after three consistent out-of-range timestamps. Return whether `sample` is now in range."""
        signal, is_new = sample.column.signal, math.isnan(clock.offset_s)
        if is_new and self._is_in_range(clock, sample.time_s + self.offset_s):
            clock.offset_s = self.offset_s
            return True
        first_s, *later_s = (pending.time_s for pending in clock.pending)
        if len(later_s) < _CONFIRMATION_COUNT - 1:
            return False
        if not first_s <= later_s[0] <= later_s[1] <= first_s + MAX_SKEW_S:
            if is_new and min(later_s[0] - first_s, later_s[1] - later_s[0]) > 1:
                self._warn("unit", f"the timestamps of {signal} advance too fast to be seconds; see --unit time=ms")
            return False
        jump_s = first_s + clock.offset_s - self.now_s
        if MAX_SKEW_S < jump_s <= MAX_GAP_S + self.silent_s:
            self._insert_gap(jump_s)
            return True
        if abs(jump_s) <= MAX_SKEW_S:
            # Too small a step to reset the offset by: one corrupt timestamp may have been accepted before it.
            clock.muted_until_s = self.now_s + GUARD_S
            clock.latest_s = -math.inf
        else:
            self._reset_offset(clock, first_s)
            clock.muted_until_s = -math.inf if is_new else self.now_s + GUARD_S
        if not is_new:
            self._warn("jump", f"the clock of {signal} jumped by {jump_s:+.6g} s at {self.now_s:.0f} s")
        return True

    def _insert_gap(self, gap_s: float) -> None:
        self._warn("gap", f"no samples for {gap_s:.0f} s after {self.now_s:.0f} s")
        if self.now_s - self._resumed_s <= MAX_SKEW_S:
            # The sender's clock ran on through its pause, and only its buffered samples were old. Count the pause once.
            overlap_s = min(self._pause_s, math.floor(gap_s - GUARD_S))
            self._shift_offsets(-overlap_s)
            gap_s, self._resumed_s = gap_s - overlap_s, -math.inf
        self.now_s, self.silent_s = self.now_s + gap_s, 0.0

    def _reset_offset(self, clock: _SignalClock, timestamp_s: float) -> None:
        """Continue from the current time, with the offset of the device's other signals if that fits this one."""
        if not abs(timestamp_s + self.offset_s - self.now_s) <= MAX_SKEW_S:
            if not math.isnan(self.offset_s):
                self.now_s += self.silent_s
            self.offset_s, self.silent_s = self.now_s - timestamp_s, 0.0
        clock.offset_s, clock.latest_s = self.offset_s, -math.inf
