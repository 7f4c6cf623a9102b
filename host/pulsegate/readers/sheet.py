"""Small CSV tables whose columns are found by name, such as label sheets."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import IO

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers.sources import File, open_file
from pulsegate.readers.table import Table


def _normalize_column_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


class Sheet(Table):
    """A small table whose columns are found by name, whatever their case and punctuation."""

    def __init__(
        self, stream: IO[bytes], required: Mapping[str, Collection[str]], optional: Mapping[str, Collection[str]]
    ) -> None:
        keys = {_normalize_column_name(name): key for key, names in {**required, **optional}.items() for name in names}
        super().__init__(stream, lambda cells: len({keys.get(_normalize_column_name(cell)) for cell in cells} - {None}))
        header_keys = [keys.get(_normalize_column_name(cell)) for cell in self.header]
        for key in {**required, **optional}:
            if header_keys.count(key) > 1:
                raise PulsegateError(f"the header has more than one column for {key!r}")
            if key in required and key not in header_keys:
                raise PulsegateError(
                    f"the header has no column {key!r} (found: {', '.join(self.header) or self.first_line})"
                )
        self.columns = {key: index for index, key in enumerate(header_keys) if key}

    def iter_records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """The line number of each row, and its cells by key."""
        for line_number, cells in self.iter_rows():
            yield line_number, {key: cells[index] for key, index in self.columns.items()}


@contextmanager
def open_sheet(
    path: File, required: Mapping[str, Collection[str]], optional: Mapping[str, Collection[str]] | None = None
) -> Iterator[Sheet]:
    """Open a small table, given the names that each column may have. Errors inside the block get the file's name."""
    with wrap_errors(str(path)), open_file(path) as stream:
        yield Sheet(stream, required, optional or {})
