"""Rows of results, one for each window, and how they are written as CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

Row = dict[str, Any]  # by column name; None is an empty cell

UNKNOWN = "unknown"
DECIMALS = 4
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def list_columns(classes: Sequence[str], similarity: bool = False) -> list[str]:
    probabilities = [f"p_{name}" for name in classes]
    return [
        "start_s",
        "end_s",
        "state",
        *probabilities,
        "quality",
        "time",
        *(["rest_similarity"] * similarity),
        "signals_used",
    ]


def convert_to_rows(columns: Mapping[str, Any]) -> list[Row]:
    """Rows from NumPy arrays by column name. NaN and empty text become empty cells."""
    cells = [
        [None if value != value or value == "" else value for value in values.tolist()] for values in columns.values()
    ]
    return [dict(zip(columns, values, strict=True)) for values in zip(*cells, strict=True)]


def format_cell(value: Any) -> str:
    """A value as CSV text. A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.{DECIMALS}f}"
    if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES):
        return f"'{value}"
    return str(value)


class RowWriter:
    """Writes the header on construction, then rows incrementally. A column that a row lacks is empty."""

    def __init__(self, file: IO[str], columns: Sequence[str]) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._columns = columns
        self._writer.writerow(map(format_cell, columns))

    def write(self, rows: Iterable[Row]) -> None:
        self._writer.writerows([format_cell(row.get(column)) for column in self._columns] for row in rows)
