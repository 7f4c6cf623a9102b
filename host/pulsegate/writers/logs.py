"""Write the rows and alerts of a stream. Each is flushed at once, so that a killed process loses none."""

import dataclasses
import io
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol

from pulsegate.core.files import is_standard_output, open_standard_output, wrap_write_errors
from pulsegate.writers.rows import Row, RowWriter


class Log(Protocol):
    def write_row(self, row: Row) -> None: ...

    def write_alert(self, alert: Any) -> None:
        """`alert` is a dataclass whose `str` is the message for the user."""


class CsvLog:
    """Rows as CSV, and alerts on standard error."""

    def __init__(self, file: IO[str], columns: Sequence[str]) -> None:
        self._file = file
        self._writer = RowWriter(file, columns)
        file.flush()

    def write_row(self, row: Row) -> None:
        self._writer.write([row])
        self._file.flush()

    def write_alert(self, alert: Any) -> None:
        _print_alert(alert)


class JsonLog:
    """Rows and alerts as JSON Lines, distinguished by the key `type`."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write_row(self, row: Row) -> None:
        self._write_record("row", row)

    def write_alert(self, alert: Any) -> None:
        self._write_record("alert", dataclasses.asdict(alert))
        _print_alert(alert)

    def _write_record(self, record_type: str, fields: dict[str, Any]) -> None:
        self._file.write(json.dumps({"type": record_type, **fields}) + "\n")
        self._file.flush()


def _print_alert(alert: Any) -> None:
    print(f"Alert: {alert}", file=sys.stderr, flush=True)


class _LogFile(io.StringIO):
    """A text buffer. Each `flush` appends all of it to `file`, or none of it."""

    def __init__(self, file: io.FileIO) -> None:
        super().__init__(newline="")
        self._file = file
        self._committed_bytes = 0

    def flush(self) -> None:
        data = self.getvalue().encode()
        self.truncate(self.seek(0))
        with wrap_write_errors(self._file.name):
            try:
                written_bytes = 0
                while written_bytes < len(data):  # a full disk first gives a short write, and only then an error
                    written_bytes += self._file.write(data[written_bytes:])
            except OSError:
                with suppress(OSError):  # a pipe cannot be truncated
                    self._file.truncate(self._committed_bytes)
                raise
        self._committed_bytes += len(data)


@contextmanager
def open_log(path: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that is written in place, because a log must be readable while it grows."""
    if path is None or is_standard_output(path):
        with open_standard_output() as stream:
            yield stream
    else:
        with io.FileIO(str(path), "w") as file:
            yield _LogFile(file)
