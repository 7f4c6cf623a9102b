"""Numbers written with a decimal point or a decimal comma."""

import csv
import math
import re

from pulsegate.core.errors import PulsegateError

_MISSING_VALUES = {"", "-", ".", "nan", "na", "n/a", "#n/a", "null", "none"}
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+(?:[eE][-+]?\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 is about one, or about a thousand
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_SAMPLE_CHARACTERS = 2048


def detect_decimal_mark(text: str, delimiter: str) -> str | None:
    """The decimal mark that the first rows of `text` use, or None if they do not show it."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:-1]
    cells = [cell.strip() for row in csv.reader(lines, delimiter=delimiter) for cell in row]
    marks = [mark for mark in ".," if any(_is_clearly_decimal(cell) for cell in cells if mark in cell)]
    if marks:
        return marks.pop() if len(marks) == 1 else None
    # Semicolons come from locales in which a point may group thousands.
    return None if delimiter == ";" and delimiter in text else "."


def _is_clearly_decimal(cell: str) -> bool:
    return bool(_DECIMAL.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell)


def parse_number(text: str, decimal_mark: str | None) -> float:
    """A cell as a number, NaN if it is missing. Without `decimal_mark`, a cell such as 1,234 is an error."""
    text = text.strip().replace("−", "-")
    if text.casefold() in _MISSING_VALUES:
        return math.nan
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if ambiguous[1] != decimal_mark:
            raise PulsegateError(f"in {text!r} the mark may be decimal or group thousands; add a decimal or remove it")
    elif grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    try:
        return float(text.replace(",", ".").replace("_", "?"))  # float would skip an underscore
    except ValueError:
        raise PulsegateError(f"{text[:40]!r} is not a number") from None
