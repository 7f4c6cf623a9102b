"""The feed for samples that arrive with timestamps. Buffers the last few minutes of each signal."""

import math
import time
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.live.clock import MAX_SKEW_S, StreamClock
from pulsegate.live.samples import Arrival, RateLimitedWarner, Sample
from pulsegate.readers.assembly import warn_of_assumed_unit
from pulsegate.readers.channels import Channel, SignalBuilder, validate_signal
from pulsegate.readers.columns import Column
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.units import convert_units
from pulsegate.signals.packets import MAX_BURST_STEP_S, find_packet_ends
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.sample_grid import build_signal_from_timestamps
from pulsegate.signals.timestamps import get_unix_unit_s
from pulsegate.signals.windows import REST_S, WINDOW_S

SILENCE_TIMEOUT_S = 3.0  # a longer silence is an interruption

_BUFFER_S = REST_S + 30
_MAX_SAMPLE_COUNT = 1_000_000  # per signal: minutes at 2 kHz. Bounds memory when a sender's clock is stuck.
_TRIM_INTERVAL = 2048  # samples
_END_TOLERANCE_PERIODS = 1.25  # a sample this close to a window's end is its last, even with a rounded timestamp
_MAX_PADDING_COUNT = 2  # this many may be missing at a window's end through jitter alone
_MAX_PACKET_INTERVAL_S = 3.0
_MAX_PACKET_DELAY_S = 0.5  # beyond the shortest delay; a longer stall ends in a packet that catches up
_MAX_TICK_S = 1.0  # a longer tick means that this process was suspended, not that the source was silent


class _SignalBuffer:
    """One signal's samples. The page reads them without a lock, so the arrays only grow or are replaced as a pair."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.complete_until_s = -math.inf  # windows that end by this time need no further sample
        self._is_unit_checked = False
        self._packet_end_s = -math.inf  # the timestamp that ends the latest complete packet
        self._min_packet_step_s = MAX_BURST_STEP_S
        self._next_packet_check_s = -math.inf
        self._is_packetized = False
        self._grid_phase_s = 0.0  # the time of some sample of a packetized signal
        self._arrays = array("d"), array("d")
        self._step_s = 0.0
        self._trim_countdown = _TRIM_INTERVAL

    def append_sample(self, time_s: float, sample: tuple[float, ...]) -> None:
        times_s, values = self._arrays
        step_s = time_s - times_s[-1] if times_s else 0.0
        if step_s < 0:
            return
        values.extend(sample)
        times_s.append(time_s)
        if (step_s < MAX_BURST_STEP_S or self._is_packetized) and time_s >= self._next_packet_check_s:
            self._detect_packets(times_s)
        if step_s > self._min_packet_step_s:
            # A packet's samples are dated by its size, so it counts only once the next one has begun.
            self._packet_end_s = times_s[-2]
        if self._is_packetized:
            self.complete_until_s = self._packet_end_s - _MAX_PACKET_DELAY_S
        else:  # one long step is a gap, not the period
            self.complete_until_s = time_s + _END_TOLERANCE_PERIODS * min(step_s, self._step_s)
        self._step_s = step_s
        self._trim_countdown -= 1
        if not self._trim_countdown:
            expired_count = max(bisect_left(times_s, time_s - _BUFFER_S), len(times_s) - _MAX_SAMPLE_COUNT)
            self._arrays = times_s[expired_count:], values[expired_count * len(sample) :]
            self._trim_countdown = max(_TRIM_INTERVAL, (len(times_s) - expired_count) // 8)

    def _detect_packets(self, times_s: "array[float]") -> None:
        """Check, once a second, whether the latest samples arrived in packets."""
        self._next_packet_check_s = times_s[-1] + 1
        recent_s = np.frombuffer(times_s[bisect_left(times_s, times_s[-1] - 3 * _MAX_PACKET_INTERVAL_S) :])
        ends = find_packet_ends(recent_s) if len(recent_s) > 2 else None
        self._is_packetized = ends is not None
        if ends is not None:
            self._min_packet_step_s = min(MAX_BURST_STEP_S, float(np.median(np.diff(recent_s[ends]))) / 2)

    def _fit_packets(self, start_s: float) -> Signal | None:
        """Return the complete packets from `start_s` on, or None if their timestamps are the samples' own."""
        times_s, values = self._arrays
        begin, end = bisect_left(times_s, start_s), bisect_right(times_s, self._packet_end_s)
        if self._is_packetized and end - begin > 2:
            samples = np.frombuffer(values[:]).reshape(len(times_s), -1)[begin:end, 0]
            with suppress(PulsegateError):  # `get_signal` reports it
                return build_signal_from_timestamps(np.frombuffer(times_s[begin:end]), samples)
        return None

    def find_start_s(self) -> float:
        """Return when the first sample was measured, which is before its timestamp if it was stamped on arrival."""
        signal = self._fit_packets(-math.inf)
        self._grid_phase_s = signal.offset_s if signal else self._arrays[0][0]
        return self._grid_phase_s

    def shift_times(self, shift_s: float) -> None:
        times_s, values = self._arrays
        self._arrays = array("d", (time_s + shift_s for time_s in times_s)), values[:]
        self.complete_until_s += shift_s
        self._packet_end_s += shift_s
        self._grid_phase_s += shift_s

    def complete_last_packet(self) -> None:
        """The source has ended, so no later packet will confirm the last ones."""
        self._packet_end_s = self._arrays[0][-1]
        if signal := self._fit_packets(self._packet_end_s - WINDOW_S):
            self.complete_until_s = signal.end_s + (_END_TOLERANCE_PERIODS - 0.5) / signal.rate_hz

    def get_signal(self, start_s: float, end_s: float, read_options: ReadOptions) -> Signal | None:
        """Return a segment in the standard unit on a uniform grid, built by the code that reads files."""
        times_s, values = self._arrays
        begin = bisect_left(times_s, start_s - 1e-6)
        end = min(bisect_left(times_s, end_s) + 1, bisect_left(times_s, end_s + 1))
        if self._is_packetized:
            begin = bisect_left(times_s, start_s - _MAX_PACKET_INTERVAL_S)
            end = bisect_right(times_s, min(self._packet_end_s, end_s + MAX_SKEW_S))
        if end - begin < 3:
            return None
        shape, width = ((-1, 3), 3) if self.column.signal == "acc" else ((-1,), 1)
        samples = np.frombuffer(values[begin * width : end * width]).reshape(shape)
        with wrap_errors(str(self.column)):
            channel = Channel(self.column, samples, np.frombuffer(times_s[begin:end]))
            signal = validate_signal(self.column, SignalBuilder(read_options).build_signal(channel), read_options)
        if not self._is_unit_checked:
            self._is_unit_checked = True
            warn_of_assumed_unit(self.column, read_options)
        offset_s = signal.offset_s
        if self._is_packetized:  # each segment has its own minimum latency, and a file has one grid for all
            offset_s = self._grid_phase_s + round((offset_s - self._grid_phase_s) * signal.rate_hz) / signal.rate_hz
        signal = replace(signal, offset_s=round(offset_s, 6)).slice(start_s, end_s)
        missing_count = signal.find_index(end_s) - len(signal.values)
        if len(signal.values) and 0 < missing_count <= _MAX_PADDING_COUNT and self.complete_until_s >= end_s:
            return replace(signal, values=np.concatenate([signal.values, signal.values[[-1] * missing_count]]))
        return signal


class Stream:
    """Samples are consumed one by one, and only up to the awaited time, so their chunking changes no row.

    `in_real_time` means that samples arrive as they are measured, so that this computer's clock can date them.
    """

    ready_s = 0.0  # nothing is consumed ahead of the awaited time

    def __init__(self, name: str, arrivals: Iterable[Arrival], read_options: ReadOptions, in_real_time: bool) -> None:
        for signal in read_options.units:
            convert_units(signal, np.ones(1), "", read_options)  # rejects an unknown unit
        self.name = name
        self.now_s = 0.0
        self.arrived_at = 0.0
        self.active_at: float | None = None
        self.interrupted_s = -math.inf
        self._read_options = replace(read_options, columns={})  # the source has chosen the columns already
        self._in_real_time = in_real_time
        self._warner = RateLimitedWarner()
        self._clock = StreamClock(self._warner)
        self._buffers: dict[str, _SignalBuffer] = {}
        self._progress = self._consume_arrivals(arrivals)
        self._ticked_at = 0.0
        self._is_origin_set = False

    @property
    def latest_s(self) -> float:
        return self._clock.now_s

    def wait_until(self, end_s: int) -> bool:
        self._ticked_at = time.perf_counter()
        if not self._is_complete(end_s):
            for complete_until_s in self._progress:
                if complete_until_s >= end_s and self._is_complete(end_s):
                    break
            else:
                for buffer in self._buffers.values():
                    buffer.complete_last_packet()
                return self._is_complete(end_s)
        if not self._is_origin_set and end_s >= WINDOW_S - 1:
            self._set_origin()
            return self.wait_until(end_s)
        return True

    def _set_origin(self) -> None:
        """Before the first row, move 0 from the first timestamp to the first sample, from which a file counts."""
        self._is_origin_set = True
        origin_s = min(buffer.find_start_s() for buffer in self._buffers.values())
        if -MAX_SKEW_S < origin_s < 0:
            self._clock.shift_timeline(-origin_s)
            self.now_s -= origin_s
            for buffer in self._buffers.values():
                buffer.shift_times(-origin_s)

    def _is_complete(self, end_s: int) -> bool:
        """Whether every signal has reached `end_s`, except those that have dropped out."""
        if self._buffers and self._clock.now_s + self._clock.silent_s >= end_s + MAX_SKEW_S:
            return True
        completed_s = [
            buffer.complete_until_s for buffer in self._buffers.values() if buffer.complete_until_s > end_s - MAX_SKEW_S
        ]
        return min(completed_s, default=-math.inf) >= end_s

    def _consume_arrivals(self, arrivals: Iterable[Arrival]) -> Iterator[float]:
        """Store samples, and after each yield a time up to which a wait may have ended."""
        clock = self._clock
        for arrival in arrivals:
            self.arrived_at, before_s = arrival.received_at, clock.now_s
            for sample in arrival.samples:
                yield self._store_sample(sample)
            if clock.now_s == before_s:
                self._count_silence()
            self._ticked_at = time.perf_counter()
            yield self.now_s

    def _count_silence(self) -> None:
        clock = self._clock
        clock.silent_s += min(time.perf_counter() - self._ticked_at, _MAX_TICK_S)
        if clock.silent_s > MAX_SKEW_S:
            self._warner.emit_warning("silence", f"{self.name} has sent no new samples for {clock.silent_s:.0f} s")
        if self._buffers:  # the timeline starts with the first sample
            if clock.silent_s > SILENCE_TIMEOUT_S:
                self.interrupted_s = clock.now_s
            self.now_s = max(self.now_s, clock.now_s + clock.silent_s - MAX_SKEW_S)

    def _store_sample(self, sample: Sample) -> float:
        column = sample.column
        buffer = self._buffers.get(column.signal)
        has_other_label = buffer is not None and buffer.column is not column and buffer.column != column
        if buffer and has_other_label and buffer.complete_until_s < self.now_s - MAX_SKEW_S / 2:
            buffer = None  # the first label has gone silent: it was corrupt, or the sender was replaced
        if buffer and has_other_label:
            labels = f"{buffer.column.label!r} and {column.label!r}; the first is used"
            self._warner.emit_warning(
                "duplicate", f"{column.signal} arrives as {labels}. See --column {column.signal}=NAME"
            )
            return self.now_s
        before_s = self._clock.now_s
        for time_s, values in self._clock.map_sample(sample):
            if not buffer:
                buffer = _SignalBuffer(column)
                self._buffers = {**self._buffers, column.signal: buffer}  # a copy: the page may be iterating
            buffer.append_sample(time_s, values)
        if self._clock.now_s > before_s:
            self.active_at = time.perf_counter()
        self.now_s = max(self.now_s, self._clock.now_s)
        return max(self.now_s, buffer.complete_until_s) if buffer else self.now_s

    def get_recording(self, start_s: float, end_s: float) -> Recording:
        signals = {}
        for name, buffer in self._buffers.items():
            try:
                if signal := buffer.get_signal(start_s, end_s, self._read_options):
                    signals[name] = signal
            except PulsegateError as error:
                self._warner.emit_warning(name, f"ignoring {error}")
        return Recording(self.name, signals, self._get_start_unix_s())

    def _get_start_unix_s(self) -> float | None:
        """Recomputed for each row, so that `time` does not drift with the sender's clock."""
        clock = self._clock
        if get_unix_unit_s(-clock.offset_s) == 1:
            return -clock.offset_s
        return time.time() - clock.now_s - clock.silent_s if self._in_real_time else None
