"""The one way to write a table of rows: as CSV, or as a workbook if the name ends in .xlsx."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pulsegate.core.files import open_output_stream, write_atomically
from pulsegate.writers.rows import RowWriter
from pulsegate.writers.workbooks import WorksheetWriter, is_workbook, open_worksheet


@contextmanager
def open_table(
    path: Path | None, columns: Sequence[str], get_destination: Callable[[Path], Path] = Path
) -> Iterator[RowWriter | WorksheetWriter]:
    """None is standard output. `get_destination` is as for `write_atomically`."""
    if path and is_workbook(path):
        with write_atomically(path, "wb", get_destination) as file, open_worksheet(file, columns) as writer:
            yield writer
    else:
        with open_output_stream(path, get_destination) as file:
            yield RowWriter(file, columns)
