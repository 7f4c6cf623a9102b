"""Convert an .xlsx workbook to CSV, so that one table reader serves both."""

import csv
import io
import itertools
import warnings
from datetime import timedelta
from pathlib import Path

from pulsegate.core import limits
from pulsegate.core.archives import open_archive
from pulsegate.core.extras import import_optional


def convert_worksheets(path: Path) -> dict[str, bytes]:
    """Each worksheet as CSV in UTF-8, by its title. A formula gives its last saved value."""
    openpyxl = import_optional("openpyxl", "formats")
    open_archive(path).close()  # rejects a zip bomb
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")  # about styles and extensions
        tables = {}
        for worksheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            worksheet.reset_dimensions()  # some programs store dimensions that leave rows out
            text = io.StringIO()
            rows = itertools.islice(worksheet.values, limits.TABLE_ROWS + 1)
            csv.writer(text).writerows([_format_cell(cell) for cell in row] for row in rows)
            tables[worksheet.title] = text.getvalue().encode()
    return tables


def _format_cell(cell: object) -> object:
    """The CSV writer gives dates and times in ISO form, but a duration as `1 day, 2:00:00`."""
    if not isinstance(cell, timedelta):
        return cell
    minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
