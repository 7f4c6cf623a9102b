"""Samples from lines of CSV, on standard input or a serial port.

A line is `time,signal,value` (three values for `acc`). After a header such as `time,bvp,eda` it may also be a row of
that table, with empty cells for the signals that have no sample then.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.live.samples import Arrival, RateLimitedWarner, Sample, SampleQueue, group_axes
from pulsegate.readers.columns import Column, select_columns
from pulsegate.readers.names import TIME
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.units import convert_units
from pulsegate.signals import timestamps

MAX_LINE_BYTES = 4096
_INVALID_BYTE = b"\0"  # a line that contains this byte is rejected
_READ_BYTES = 8192
_REOPEN_INTERVAL_S = 0.5


class LineParser:
    """Parses bytes in arbitrary chunks. A malformed line is skipped with a warning."""

    def __init__(self, read_options: ReadOptions) -> None:
        self._read_options = read_options
        self._zone = timestamps.find_zone(read_options.timezone) or timestamps.UTC
        self._latest_time_s = -math.inf
        self._warner = RateLimitedWarner()
        self._partial_line = b""
        self._line_number = 0
        self._time_index, self._time_unit_s = 0, self._get_unit_s("")
        self._header_width = 0
        self._header: dict[Column, tuple[int, ...]] = {}
        self._find_cached_column = lru_cache(64)(self._find_column)

    def parse_chunk(self, data: bytes) -> Iterator[Sample]:
        *lines, partial_line = (self._partial_line + data).replace(b"\r", b"\n").split(b"\n")
        self._partial_line = partial_line[: MAX_LINE_BYTES + 1]
        for line in filter(None, lines):
            self._line_number += 1
            try:
                yield from self._parse_line(line)
            except (ValueError, PulsegateError) as error:
                reason = error if isinstance(error, PulsegateError) else "expected time,signal,value or a table row"
                self._warner.emit_warning("line", f"skipped line {self._line_number}, {line[:40]!r}: {reason}")

    def _parse_line(self, line: bytes) -> list[Sample]:
        if len(line) > MAX_LINE_BYTES or _INVALID_BYTE in line:
            raise ValueError
        cells = line.split(b",")
        if len(cells) > 2 and cells[1].lstrip()[:1].isalpha() and (column := self._find_cached_column(cells[1])):
            try:
                return _parse_values(column, self._parse_time(cells[0]), cells[2:])
            except ValueError:
                return self._parse_header(line)
        try:
            if len(cells) != self._header_width:
                raise ValueError
            time_s = self._parse_time(cells[self._time_index])
            return [
                sample
                for column, indices in self._header.items()
                for sample in _parse_values(column, time_s, [cells[index] for index in indices])
            ]
        except ValueError:
            return self._parse_header(line)

    def _find_column(self, label: bytes) -> Column | None:
        return next(iter(group_axes(select_columns([label.decode().strip().lower()], self._read_options))), None)

    def _parse_header(self, line: bytes) -> list[Sample]:
        labels = [label.strip() for label in line.decode("utf-8-sig").split(",")]
        columns = select_columns(labels, self._read_options)
        header, is_long_format = group_axes(columns), [label.lower() for label in labels[1:]] == ["signal", "value"]
        if TIME not in columns or not (header or is_long_format):
            raise ValueError
        self._time_index, self._time_unit_s = columns[TIME].index, self._get_unit_s(columns[TIME].unit)
        self._header, self._header_width = header, len(labels) if header else 0
        return []

    def _get_unit_s(self, unit: str) -> float:
        return float(convert_units(TIME, np.ones(1), unit, self._read_options)[0])

    def _parse_time(self, cell: bytes) -> float:
        if b":" in cell and cell.lstrip()[:1].isdigit():
            parsed = timestamps.parse_timestamp(cell.decode())
            self._latest_time_s = timestamps.resolve_next_timestamp(parsed, self._latest_time_s, self._zone)
            return self._latest_time_s
        timestamp = float(cell)
        if not math.isfinite(timestamp):
            raise ValueError
        if self._time_unit_s == 1 and timestamp > 1e11:  # too large for seconds: a Unix time in a finer unit
            return timestamp * (timestamps.get_unix_unit_s(timestamp) or 1)
        return timestamp * self._time_unit_s


def _parse_values(column: Column, time_s: float, cells: list[bytes]) -> list[Sample]:
    """Return one sample, or none if `cells` are empty or not finite."""
    if len(cells) != (3 if column.signal == "acc" else 1):
        raise ValueError
    if not cells[0].strip():
        return []
    values = tuple(map(float, cells))
    return [Sample(column, time_s, values)] if math.isfinite(sum(values)) else []


def parse_chunks(chunks: Iterable[tuple[float, bytes | None]], read_options: ReadOptions) -> Iterator[Arrival]:
    """Parse (arrival time, chunk) pairs. An empty chunk ends the input, and None is a poll timeout."""
    parser = LineParser(read_options)
    for received_at, chunk in chunks:
        yield Arrival(received_at, () if chunk is None else parser.parse_chunk(chunk or b"\n"))
        if chunk == b"":
            return


def read_descriptor(descriptor: int, read_options: ReadOptions) -> Iterator[Arrival]:
    def read_chunks() -> Iterator[bytes]:
        yield from iter(partial(os.read, descriptor, _READ_BYTES), b"")
        yield b""

    sample_queue: SampleQueue[bytes] = SampleQueue()
    sample_queue.start_reader(read_chunks)
    return parse_chunks(sample_queue, read_options)


@contextmanager
def open_serial(name: str, baud: int, read_options: ReadOptions) -> Iterator[Iterator[Arrival]]:
    """Yield the arrivals from a serial port. Once open, the port may be unplugged and plugged in again."""
    serial = import_optional("serial", "live")
    try:
        port = serial.Serial(name, baud, timeout=0.1, exclusive=True)
    except (OSError, ValueError) as error:
        raise PulsegateError(f"cannot open {name} as a serial port: {error}") from error
    sample_queue: SampleQueue[bytes] = SampleQueue()
    sample_queue.start_reader(partial(_read_port, port, sample_queue))
    try:
        yield parse_chunks(sample_queue, read_options)
    finally:
        sample_queue.closed.set()


def _read_port(port: Any, sample_queue: SampleQueue[bytes]) -> Iterator[bytes]:
    while not sample_queue.closed.is_set():
        try:
            if not port.is_open:
                port.open()
            if chunk := port.read(port.in_waiting or 1):
                yield chunk
        except OSError:
            if port.is_open:
                port.close()
                yield _INVALID_BYTE + b"\n"  # the truncated line could parse as a smaller value
            sample_queue.closed.wait(_REOPEN_INTERVAL_S)
    port.close()
