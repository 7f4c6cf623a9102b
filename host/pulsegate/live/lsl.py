"""Samples from Lab Streaming Layer. Streams may appear late, vanish and come back."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.extras import import_optional
from pulsegate.live.samples import Arrival, Sample, SampleQueue, group_axes
from pulsegate.readers.columns import Column, choose_columns, identify_stream, rank_column
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.timestamps import get_unix_unit_s

SEARCH_TIMEOUT_S = 10.0  # for the first stream
_RESOLVE_TIMEOUT_S = 1.0
_RESPONSE_TIMEOUT_S = 5.0
_PULL_TIMEOUT_S = 0.2


class _FoundStream(NamedTuple):
    inlet: Any
    uid: str
    identity: tuple[str, ...]  # name, source ID and host, which stay the same when a sender restarts
    candidates: list[Column]


class _Receiver:
    """Finds streams, and reads each in a thread of its own."""

    def __init__(self, pylsl: ModuleType, name_filter: str, read_options: ReadOptions) -> None:
        self.sample_queue: SampleQueue[list[Sample]] = SampleQueue()
        self._pylsl = pylsl
        self._name_filter = name_filter.casefold()
        self._read_options = read_options
        self._connection_errors = (pylsl.util.LostError, pylsl.util.TimeoutError)
        self._examined_uids: set[str] = set()
        self._stream_by_signal: dict[str, tuple[tuple[str, ...], Column]] = {}  # another stream never replaces one

    def connect_first_stream(self) -> None:
        deadline = time.monotonic() + SEARCH_TIMEOUT_S
        while not self._stream_by_signal:
            if time.monotonic() > deadline:
                condition = f" that matches {self._name_filter!r}" if self._name_filter else ""
                raise PulsegateError(
                    f"found no LSL stream{condition} with a type or a channel such as BVP, PPG, EDA or GSR"
                )
            for stream in self._examine_streams():
                self._connect_stream(stream)
        self.sample_queue.start_reader(self._connect_later_streams)

    def _connect_later_streams(self) -> Iterator[list[Sample]]:
        while not self.sample_queue.closed.is_set():
            for stream in self._examine_streams():
                try:
                    self._connect_stream(stream)
                except PulsegateError as error:
                    issue_warning(f"a new stream is ignored: {error}")
            yield []

    def _resolve_streams(self) -> list[Any]:
        return [
            info
            for info in self._pylsl.resolve_streams(_RESOLVE_TIMEOUT_S)
            if info.uid() not in self._examined_uids
            and info.channel_format() != self._pylsl.cf_string
            and (self._name_filter in info.name().casefold() or self._name_filter in info.source_id().casefold())
        ]

    def _examine_streams(self) -> list[_FoundStream]:
        """Return the new streams, the preferred ones first: a device may send each wavelength as a stream."""
        streams = []
        for info in self._resolve_streams():
            inlet = self._pylsl.StreamInlet(info, max_buflen=30, recover=False)
            try:
                channel = (full_info := inlet.info(_RESPONSE_TIMEOUT_S)).desc().child("channels").child("channel")
            except self._connection_errors:
                continue
            self._examined_uids.add(info.uid())
            labels, units = [], []
            for _ in range(full_info.channel_count()):
                labels.append(channel.child_value("label"))
                units.append(channel.child_value("unit"))
                channel = channel.next_sibling("channel")
            if candidates := identify_stream(info.name(), info.type(), labels, units, self._read_options):
                identity = (info.name(), info.source_id(), info.hostname())
                streams.append(_FoundStream(inlet, info.uid(), identity, candidates))
        return sorted(streams, key=lambda stream: min(rank_column(column)[1:] for column in stream.candidates))

    def _connect_stream(self, stream: _FoundStream) -> None:
        columns = {}
        for column, indices in group_axes(choose_columns(stream.candidates, self._read_options)).items():
            identity, first_column = self._stream_by_signal.setdefault(column.signal, (stream.identity, column))
            if identity == stream.identity:
                columns[column] = indices
            elif column.penalty <= first_column.penalty + 1:  # not merely another wavelength or variant
                candidates = " or ".join(f"{name!r} ({source})" for name, source, _ in (identity, stream.identity))
                raise PulsegateError(
                    f"{column.signal} could come from the LSL stream {candidates}; choose with lsl:NAME"
                )
        if columns:
            self.sample_queue.start_reader(partial(self._read_inlet, stream.inlet, stream.uid, columns))

    def _read_inlet(self, inlet: Any, uid: str, columns: dict[Column, tuple[int, ...]]) -> Iterator[list[Sample]]:
        try:
            inlet.time_correction(
                _RESPONSE_TIMEOUT_S
            )  # the first estimate takes most of a second, and would delay samples
            inlet.open_stream(_RESPONSE_TIMEOUT_S)
            while not self.sample_queue.closed.is_set():
                correction_s = inlet.time_correction(_RESPONSE_TIMEOUT_S)
                first, first_timestamp = inlet.pull_sample(
                    _PULL_TIMEOUT_S
                )  # pull_chunk would wait until its chunk is full
                if first is None:
                    continue
                remaining, timestamps = inlet.pull_chunk(0.0)
                if get_unix_unit_s(first_timestamp) == 1:  # some bridges send Unix time, which is not on the LSL clock
                    correction_s = 0.0
                samples = (
                    Sample(column, timestamp + correction_s, tuple(row[index] for index in indices))
                    for row, timestamp in zip([first, *remaining], [first_timestamp, *timestamps], strict=True)
                    for column, indices in columns.items()
                )
                yield [sample for sample in samples if math.isfinite(sample.time_s + sum(sample.values))]
        except self._connection_errors:
            self._examined_uids.discard(uid)  # so that the search reconnects if the stream still exists


@contextmanager
def open_lsl(name_filter: str, read_options: ReadOptions) -> Iterator[Iterator[Arrival]]:
    """Yield the arrivals from the streams whose name or source ID contains `name_filter`."""
    try:
        pylsl = import_optional("pylsl", "live")
    except RuntimeError as error:
        raise PulsegateError("pylsl cannot load liblsl; install it, and set PYLSL_LIB to its path") from error
    receiver = _Receiver(pylsl, name_filter, read_options)
    try:
        receiver.connect_first_stream()
        yield (Arrival(received_at, samples or ()) for received_at, samples in receiver.sample_queue)
    finally:
        receiver.sample_queue.closed.set()
