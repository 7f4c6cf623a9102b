"""Parse a block of a long CSV file with pandas, which is three times as fast as NumPy but slow to import."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd

_MISSING_CELLS = ("", "nan", "NaN", "NA", "N/A", "#N/A", "null", "NULL", "None")


def load_block(block: str, types: Sequence[str], delimiter: str, decimal_mark: str) -> list[np.ndarray]:
    """Every column. `types` has "f8" for numbers, "O" for text, "M" for ISO 8601 dates and "U1" for unused columns.

    Raises ValueError unless each line is one row with a cell of each type.
    """
    data = block.encode()
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=delimiter,
        decimal=decimal_mark,
        header=None,
        dtype={index: cell_type for index, cell_type in enumerate(types) if cell_type in ("f8", "O")},
        na_values={index: _MISSING_CELLS for index, cell_type in enumerate(types) if cell_type == "f8"},
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=delimiter == " ",  # it costs 20%, and numbers may have spaces around them without it
        parse_dates=[index for index, cell_type in enumerate(types) if cell_type == "M"],
        date_format="ISO8601",
        low_memory=False,
    )
    row_count, column_count = frame.shape
    if column_count != len(types) or ('"' in block and _count_character(data, "\n") != row_count):
        raise ValueError("a row has another width, or a quotation spans lines")
    # pandas rejects a row with too many cells, and pads one with too few.
    if types[-1] != "f8" or frame[column_count - 1].hasnans:
        delimiter_count = _count_character(data, delimiter)
        if '"' in block:
            texts = (column.dropna().astype(str) for _, column in frame.items() if column.dtype.kind == "O")
            delimiter_count -= sum("".join(cells.tolist()).count(delimiter) for cells in texts)
        if delimiter_count != row_count * (column_count - 1):
            raise ValueError("a row has too few cells")
    return [_convert_column(frame[index], cell_type) for index, cell_type in enumerate(types)]


def _convert_column(column: pd.Series, cell_type: str) -> np.ndarray:
    if cell_type == "M":
        if column.dtype.kind != "M" or column.hasnans:
            raise ValueError("the dates differ in format or zone")
        column = column.dt.tz_localize(None)
    return np.empty(0, dtype="U1") if cell_type == "U1" else column.to_numpy()


def _count_character(data: bytes, character: str) -> int:
    """Ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, dtype=np.uint8) == ord(character)))
