"""Write a table as an .xlsx workbook, and recognize one that was written here."""

import math
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.writers.rows import DECIMALS, Row

_CREATOR = "pulsegate"
_MAX_ROW_COUNT = 1_048_576  # Excel's limit
_MAX_PROPERTIES_BYTES = 4096
# XML 1.0 cannot hold most control characters, surrogates (file names that are not UTF-8) or these two non-characters.
_ILLEGAL_CHARACTERS = dict.fromkeys([*set(range(32)) - {9, 10, 13}, *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "\ufffd")


def is_workbook(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".xlsx"


def import_openpyxl() -> ModuleType:
    return import_optional("openpyxl", "formats")


class WorksheetWriter:
    """Like `RowWriter`, but numbers and booleans keep their types, and text is never a formula, a date or a number."""

    def __init__(self, worksheet: Any, columns: Sequence[str]) -> None:
        self._worksheet, self._columns, self._row_count = worksheet, columns, 0
        self._create_cell = import_openpyxl().cell.WriteOnlyCell
        self.write([{name: name for name in columns}])

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._row_count += 1
            if self._row_count > _MAX_ROW_COUNT:
                raise PulsegateError(f"an .xlsx worksheet holds at most {_MAX_ROW_COUNT:,} rows; write a .csv file")
            self._worksheet.append([self._convert_value(row.get(name)) for name in self._columns])

    def _convert_value(self, value: Any) -> Any:
        if isinstance(value, float):
            return round(value, DECIMALS) if math.isfinite(value) else None
        if not isinstance(value, str):
            return value
        cell = self._create_cell(self._worksheet, value.translate(_ILLEGAL_CHARACTERS) or None)
        if value:
            cell.data_type, cell.number_format = "s", "@"
        return cell


@contextmanager
def open_worksheet(file: IO[bytes], columns: Sequence[str]) -> Iterator[WorksheetWriter]:
    workbook = import_openpyxl().Workbook(write_only=True)
    workbook.properties.creator = _CREATOR
    worksheet = workbook.create_sheet("pulsegate")
    worksheet.freeze_panes = "A2"
    with closing(worksheet):  # also after an error, so that its temporary file is released
        yield WorksheetWriter(worksheet, columns)
    workbook.save(file)


def read_own_header(path: Path) -> tuple[Any, ...]:
    """The header of a workbook from `open_worksheet`. Empty if another program saved it: it may hold a user's work."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as member:
            properties = member.read(_MAX_PROPERTIES_BYTES)
    except (zipfile.BadZipFile, KeyError):
        return ()
    if f">{_CREATOR}</dc:creator>".encode() not in properties or b"lastModifiedBy" in properties:
        return ()
    with path.open("rb") as file:
        worksheets = import_openpyxl().load_workbook(file, read_only=True).worksheets
        return next(worksheets[0].values, ()) if len(worksheets) == 1 else ()
