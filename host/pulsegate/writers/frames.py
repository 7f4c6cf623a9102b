"""Rows as a pandas frame, for the Python interface."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from pulsegate.core.extras import import_optional
from pulsegate.writers.rows import Row

if TYPE_CHECKING:
    import pandas


def build_frame(rows: Sequence[Row], columns: Sequence[str]) -> pandas.DataFrame:
    """An empty cell is NaN, so that a measure's column is numeric even if it has no value."""
    cells = {name: [np.nan if row.get(name) is None else row[name] for row in rows] for name in columns}
    return _import_pandas().DataFrame(cells)


def build_column_frame(arrays: Mapping[str, np.ndarray], columns: Sequence[str]) -> pandas.DataFrame:
    """The frame of `convert_to_rows(arrays)`, without the rows' cost. A column that `arrays` lacks is empty."""
    cells: dict[str, object] = {name: arrays.get(name, np.nan) for name in columns}
    for name, values in arrays.items():
        if values.dtype.kind == "U":
            cells[name] = [text or np.nan for text in values.tolist()]
    return _import_pandas().DataFrame(cells, copy=False)


def _import_pandas() -> ModuleType:
    return import_optional("pandas", "formats")  # a plain dependency, except on the board
