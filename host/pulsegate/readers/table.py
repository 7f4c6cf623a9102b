"""CSV as people save it: any usual delimiter, decimal commas, title rows, empty rows and any line ending.

Each block of lines is parsed by pandas in a long file, and by numpy.loadtxt in a short one, which would take less time
than importing pandas. A block that they reject goes through the csv module, which either parses the unusual cell or
gives the line number for the error.
"""

import codecs
import csv
import io
import itertools
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError
from pulsegate.readers.decimals import detect_decimal_mark, parse_number
from pulsegate.readers.sources import is_truncated_gzip
from pulsegate.signals.timestamps import ISO_DATE_TIME, TimestampColumnParser, TimestampKind

NUMERIC_ROW = re.compile(r'[-+.,;|"\s]*\d(?:[-+.,;|"\s\d]|(?<=\d)[eE]|[nN]a[nN])*')

_DELIMITERS = ";\t,|"  # a table of one column takes the first, which leaves its commas to be decimal marks
_MAX_TITLE_LINES = 100
_PEEK_BYTES = 4096
_BLOCK_CHARACTERS = 1 << 17  # the lines of a larger block would not fit in the processor's cache
_LONG_BLOCK_CHARACTERS = 1 << 22  # a file is long if it fills one
_NUMBER_BYTES = b"0123456789+-.eEna"
_SWAP_DECIMAL_MARKS = str.maketrans(",.", ".,")
# Before NumPy 1.23, as on the board, loadtxt is pure Python and slower than converting a list of strings.
_HAS_COMPILED_LOADTXT = np.lib.NumpyVersion(np.__version__) >= "1.23.0"
_HAS_PANDAS = sys.version_info >= (3, 11)  # it is no dependency on the board's Python


class Table:
    """A CSV file that is read once. Its header is the first line with the highest `score_header` above 0."""

    def __init__(self, stream: IO[bytes], score_header: Callable[[list[str]], int]) -> None:
        self._stream, self._text = stream, io.TextIOWrapper(stream, encoding=_detect_encoding(stream))
        self.ends_in_mid_line = False
        self.is_truncated = False  # an incomplete last row was dropped
        self._has_missing_cells = False
        self._value_count = self._empty_line_number = 0
        self._timestamps = TimestampColumnParser(self.parse_number)
        *self.head_lines, self._after_head = self._read_block().split("\n", _MAX_TITLE_LINES)
        if not any(line.strip() for line in (*self.head_lines, self._after_head)):
            raise PulsegateError("the file is empty")
        self.first_line = next((line for line in self.head_lines if line.strip()), "")[:80]
        self.set_header(*self._find_header(score_header))

    def _find_header(self, score_header: Callable[[list[str]], int]) -> tuple[list[str], int, str]:
        numeric_row = next(filter(NUMERIC_ROW.fullmatch, self.head_lines[::-1]), "")
        is_space_separated = re.search(r"\d +[-+\d]", numeric_row) and not set(numeric_row) & set(_DELIMITERS)
        header: list[str] = []
        header_line_number, header_delimiter, best_rank = 0, _DELIMITERS[0], (0, math.inf)
        for line_number, line in enumerate(self.head_lines, start=1):
            if header and NUMERIC_ROW.fullmatch(line):
                break
            for delimiter in _DELIMITERS + " " * bool(is_space_separated):
                cells = split_line(line, delimiter)
                rank = (score_header(cells), len(cells))
                if rank[0] > best_rank[0] or (line_number == header_line_number and rank > best_rank):
                    header, header_line_number, header_delimiter, best_rank = cells, line_number, delimiter, rank
        return header, header_line_number, header_delimiter

    def set_header(self, header: list[str], line_count: int, delimiter: str | None = None) -> None:
        """Name the columns. The data rows start after `line_count` lines."""
        self.header, self.header_line_count = header, line_count
        self.delimiter: str = delimiter or self.delimiter
        self._line_number = line_count
        self._pending_text = "\n".join([*self.head_lines[line_count:], self._after_head])
        self._decimal_mark = detect_decimal_mark(self._pending_text, self.delimiter)

    def get_first_row(self) -> list[str]:
        """The cells of the first data row, padded to the width of the header."""
        rows = (split_line(line, self.delimiter) for line in self.head_lines[self.header_line_count :])
        cells = next(filter(any, rows), [])
        return cells + [""] * (len(self.header) - len(cells))

    @property
    def timestamp_kind(self) -> TimestampKind:
        """What the time column of `read_columns` held."""
        return self._timestamps.kind or "number"

    def parse_number(self, text: str) -> float:
        """A cell as a number, NaN if it is empty."""
        return parse_number(text, self._decimal_mark)

    def _read_block(self, character_count: int = _BLOCK_CHARACTERS) -> str:
        block = self._text.read(character_count) + self._text.readline(limits.LINE_CHARACTERS + 1)
        if not block.endswith("\n") and "\n" in block:
            block = block.rstrip("\0")  # a logger that loses power leaves the remainder of its last cluster zeroed
        if "\0" in block:
            raise PulsegateError("the file is not UTF-8 text")
        line_start = 0
        while len(block) - line_start > limits.LINE_CHARACTERS:
            line_start = block.rfind("\n", line_start, line_start + limits.LINE_CHARACTERS + 1) + 1
            if line_start == 0:
                raise PulsegateError(f"the file has a line of over {limits.LINE_CHARACTERS:,} characters")
        if not block.endswith("\n") and is_truncated_gzip(self._stream):
            self.is_truncated = True
            return block[: block.rfind("\n") + 1]
        if block and not block.endswith("\n"):
            self.ends_in_mid_line = True
            return block + "\n"
        return block

    def iter_blocks(self) -> Iterator[str]:
        """The text below the header, in blocks of whole lines."""
        return itertools.chain(filter(None, [self._pending_text]), iter(self._read_block, ""))

    def _split_rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row. Without `strict`, an open quotation mark would swallow rows."""
        start = self._line_number
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                self._line_number = start + reader.line_num
                yield self._line_number, cells
        except csv.Error:
            raise PulsegateError(f"line {self._line_number + 1} has a misplaced quotation mark") from None

    def _check_width(self, line_number: int, cells: list[str], min_width: int) -> None:
        if len(cells) < min_width or "".join(cells[len(self.header) :]).strip():
            raise PulsegateError(f"line {line_number} has {len(cells)} cells, and the header has {len(self.header)}")

    def iter_rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row that is not empty. For small tables."""
        for line_number, cells in self._split_rows(line for block in self.iter_blocks() for line in io.StringIO(block)):
            if line_number > limits.TABLE_ROWS:
                raise PulsegateError(f"the table has over {limits.TABLE_ROWS:,} rows")
            if "".join(cells).strip():
                self._check_width(line_number, cells, min_width=1)
                yield line_number, [cell.strip() for cell in cells] + [""] * (len(self.header) - len(cells))
        if self.is_truncated:
            raise PulsegateError("the compressed file is cut off")

    def read_columns(
        self,
        indices: Sequence[int],
        time_index: int | None = None,
        parse_cell: Callable[[str], float] | None = None,
        allow_pandas: bool = True,
        float32_indices: Collection[int] = (),
    ) -> list[np.ndarray]:
        """The columns at `indices`, as float64 by default. The one at `time_index` may hold dates or clock times.

        Without `time_index` a row's position is its time, so an empty row among the samples is an error: it may or
        may not stand for a lost sample. `parse_cell` replaces `parse_number` for cells that are not plain numbers.
        """
        # A buffer grows in place. Joining a list of blocks would need the memory of the whole table twice.
        buffers = [(bytearray(), np.float32 if index in float32_indices else np.float64) for index in indices]
        for block, use_pandas in self._iter_data_blocks(allow_pandas and _HAS_PANDAS):
            for columns in self._parse_block(block, indices, time_index, parse_cell, use_pandas):
                for (buffer, dtype), values in zip(buffers, columns, strict=True):
                    with np.errstate(over="ignore"):
                        buffer.extend(np.ascontiguousarray(values, dtype).data)
                    self._value_count += len(values)
                limits.check_extent(0, self._value_count)
        return [np.frombuffer(buffer, dtype) for buffer, dtype in buffers]

    def _iter_data_blocks(self, allow_pandas: bool) -> Iterator[tuple[str, bool]]:
        """Blocks of complete rows, each with whether pandas should parse it."""
        block, is_long = self._pending_text, False
        if allow_pandas and not self.ends_in_mid_line:
            block += self._read_block(_LONG_BLOCK_CHARACTERS)
            is_long = len(block) >= _LONG_BLOCK_CHARACTERS
        block = block or self._read_block()
        while block:
            yield self._drop_incomplete_row(block) if self.ends_in_mid_line else block, is_long
            block = self._read_block(_LONG_BLOCK_CHARACTERS if is_long else _BLOCK_CHARACTERS)

    def _parse_block(
        self,
        block: str,
        indices: Sequence[int],
        time_index: int | None,
        parse_cell: Callable[[str], float] | None,
        use_pandas: bool,
    ) -> Iterator[list[np.ndarray]]:
        """The columns of the block, or of each part of it, so that an unusual line slows only its neighbors."""
        columns = self._try_load_block(block, indices, time_index, use_pandas) if use_pandas else None
        if columns:
            yield columns
            return
        start = 0
        while start < len(block):
            end = block.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(block)
            part, start = block[start:end], end
            columns = self._try_load_block(part, indices, time_index, use_pandas=False)
            yield columns or self._parse_rows(part, indices, time_index, parse_cell)

    def _try_load_block(
        self, block: str, indices: Sequence[int], time_index: int | None, use_pandas: bool
    ) -> list[np.ndarray] | None:
        self._decimal_mark = self._decimal_mark or detect_decimal_mark(block, self.delimiter)
        try:
            return self._load_block(block, indices, time_index, use_pandas)
        except (ValueError, PulsegateError):
            return None

    def _drop_incomplete_row(self, block: str) -> str:
        """Drop an unterminated last row that has fewer cells, or fewer digits in its last cell, than the rows above."""
        *previous_lines, last_line = block[:-1].rsplit("\n", 21)[-21:]
        last_cells = split_line(last_line, self.delimiter)
        rows = [cells for line in previous_lines if any(cells := split_line(line, self.delimiter))]
        if not rows or not any(last_cells):
            return block
        fraction_lengths = {_get_fraction_length(cells[-1]) for cells in rows if cells[-1]}
        has_lost_digits = len(rows) > 10 and len(fraction_lengths) == 1 and last_cells[-1] != ""
        self.is_truncated = (
            len(last_cells) < min(len(self.header), *map(len, rows))
            or last_line.count('"') % 2 == 1
            or last_cells[-1].endswith(("-", "e", "E", "+")) > any(cells[-1][-1:] in tuple("-eE+") for cells in rows)
            or (has_lost_digits and _get_fraction_length(last_cells[-1]) < min(fraction_lengths))
        )
        return block[: -len(last_line) - 1] if self.is_truncated else block

    def _load_block(
        self, block: str, indices: Sequence[int], time_index: int | None, use_pandas: bool
    ) -> list[np.ndarray] | None:
        """The columns by NumPy or pandas. None, or a ValueError, if some line needs the csv module."""
        first_cells = split_line(block[: limits.LINE_CHARACTERS].lstrip("\n").partition("\n")[0], self.delimiter)
        has_decimal_commas = self._decimal_mark == ","
        is_ambiguous = (has_decimal_commas and self.delimiter == ",") or (self._decimal_mark is None and "." in block)
        if self._empty_line_number or is_ambiguous or len(first_cells) <= max(indices):
            return None
        # Unused columns are loaded too, as one character, so that the width of each row is checked.
        types = ["f8" if index in indices else "U1" for index in range(len(first_cells))]
        if time_index is not None and not NUMERIC_ROW.fullmatch(first_cells[time_index]):
            types[time_index] = "M" if use_pandas and ISO_DATE_TIME.fullmatch(first_cells[time_index]) else "O"
        columns, line_count = (
            self._load_with_pandas(block, types)
            if use_pandas
            else self._load_with_numpy(block, types, time_index is not None)
        )
        if any(cells.dtype.kind != "U" or (cells != "").any() for cells in columns[len(self.header) :]):
            return None
        if time_index is None:
            is_incomplete = np.logical_and.reduce([np.isnan(columns[index]) for index in indices]).any()
        else:
            if types[time_index] == "M":
                columns[time_index] = self._timestamps.convert_dates(columns[time_index], first_cells[time_index])
            elif types[time_index] == "O":
                cells = columns[time_index].tolist()
                is_swapped = has_decimal_commas and not use_pandas
                cells = [cell.translate(_SWAP_DECIMAL_MARKS) for cell in cells] if is_swapped else cells
                columns[time_index] = self._timestamps.parse_cells(cells)
            else:
                self._timestamps.parse_cell(first_cells[time_index])
            is_incomplete = np.isnan(columns[time_index]).any()
        if is_incomplete:
            return None
        self._line_number += line_count
        return [columns[index] for index in indices]

    def _load_with_pandas(self, block: str, types: list[str]) -> tuple[list[np.ndarray], int]:
        from pulsegate.readers.long_blocks import load_block  # only long files pay for importing pandas

        width = len(self.header)  # cells beyond the header must be empty, so they are kept for that check
        types = types[:width] + ["O"] * len(types[width:])
        columns = load_block(block, types, self.delimiter, self._decimal_mark or ".")
        return columns[:width] + [cells.astype("U1") for cells in columns[width:]], max(map(len, columns))

    def _load_with_numpy(self, block: str, types: list[str], skips_empty_lines: bool) -> tuple[list[np.ndarray], int]:
        text = block.translate(_SWAP_DECIMAL_MARKS) if self._decimal_mark == "," else block
        if not self._has_missing_cells:
            with suppress(ValueError):
                return self._load_text(text, types, skips_empty_lines)
            self._has_missing_cells = True
        return self._load_text(self._fill_missing_cells(text, len(types) <= len(self.header)), types, skips_empty_lines)

    def _load_text(self, text: str, types: list[str], skips_empty_lines: bool) -> tuple[list[np.ndarray], int]:
        """Every column of a block, and the number of its lines."""
        options: dict[str, Any] = {"delimiter": self.delimiter, "comments": None, "quotechar": '"', "ndmin": 1}
        if set(types) == {"f8"} or not (_HAS_COMPILED_LOADTXT or "O" in types):
            # If every row has the same delimiters, the block can be parsed as one line, which is much faster.
            skeleton, row_skeleton = text.encode().translate(None, _NUMBER_BYTES), self.delimiter * (len(types) - 1)
            line_count = len(skeleton) // len(types)
            if skeleton.decode() == f"{row_skeleton}\n" * line_count:
                line = text[:-1].replace("\n", self.delimiter)
                values = np.loadtxt([line], **options) if _HAS_COMPILED_LOADTXT and line else line.split(self.delimiter)
                return list(np.asarray(values, dtype=np.float64).reshape(line_count, -1).T), line_count
        if not _HAS_COMPILED_LOADTXT:
            raise ValueError("the block has text")
        lines = text.split("\n")
        rows = np.loadtxt(lines, [(str(index), cell_type) for index, cell_type in enumerate(types)], **options)
        if len(rows) != len(lines) - 1 and len(rows) != len(lines) - (lines.count("") if skips_empty_lines else 1):
            raise ValueError("a line is empty, or a quotation spans lines")
        return [rows[str(index)] for index in range(len(types))], len(lines) - 1

    def _fill_missing_cells(self, block: str, fill_last_cell: bool) -> str:
        """The block with nan for each empty cell and each NA."""
        delimiter = self.delimiter
        if delimiter * 2 in block:
            for _ in range(2):  # matches do not overlap, so each pass fills every other cell of a run
                block = block.replace(delimiter * 2, f"{delimiter}nan{delimiter}")
        if fill_last_cell:
            block = block.replace(f"{delimiter}\n", f"{delimiter}nan\n")
        return block.replace("NA", "nan") if "N" in block else block

    def _parse_rows(
        self, block: str, indices: Sequence[int], time_index: int | None, parse_cell: Callable[[str], float] | None
    ) -> list[np.ndarray]:
        preamble = {tuple(split_line(line, self.delimiter)) for line in self.head_lines[: self.header_line_count]}
        first_cells = {cells[0] for cells in preamble if any(cells) and not NUMERIC_ROW.match(cells[0])}
        line_numbers: list[int] = []
        rows: list[list[str]] = []
        for line_number, cells in self._split_rows(io.StringIO(block)):
            if not "".join(cells).strip():
                if time_index is None and (rows or self._value_count):
                    self._empty_line_number = self._empty_line_number or line_number
                continue
            if self._empty_line_number:
                raise PulsegateError(
                    f"line {self._empty_line_number} is empty: delete it, or write nan for a lost sample"
                )
            first_cell = cells[0].strip('\ufeff" \t')
            if first_cell in first_cells and (first_cell, *(cell.strip() for cell in cells[1:])) in preamble:
                if time_index is None:
                    raise PulsegateError(
                        f"line {line_number} repeats the header, as in joined sessions, and no timestamps show the "
                        "pause between them; split the file"
                    )
                continue
            if len(cells) != len(self.header):
                self._check_width(line_number, cells, min_width=max(indices) + 1)
            line_numbers.append(line_number)
            rows.append(cells)
        columns = [
            self._parse_column(line_numbers, [cells[index] for cells in rows], index == time_index, parse_cell)
            for index in indices
        ]
        if time_index is None:
            return columns
        has_time = ~np.isnan(columns[indices.index(time_index)])
        lacks_time = ~has_time & ~np.isnan(columns).all(axis=0)
        if lacks_time.any():
            raise PulsegateError(f"line {line_numbers[lacks_time.argmax()]} has samples and no timestamp")
        return [values[has_time] for values in columns]

    def _parse_column(
        self, line_numbers: list[int], cells: list[str], is_time: bool, parse_cell: Callable[[str], float] | None
    ) -> np.ndarray:
        with suppress(ValueError, PulsegateError):
            if is_time and (not cells or not NUMERIC_ROW.fullmatch(cells[-1]) or self.timestamp_kind != "number"):
                return self._timestamps.parse_cells(cells)
            if self._decimal_mark == "." and "_" not in "".join(cells):
                values = np.array([cell or "nan" for cell in cells], dtype=np.float64)
                if is_time:
                    self._timestamps.parse_cell(cells[-1])
                return values
        parse = self._timestamps.parse_cell if is_time else parse_cell or self.parse_number
        values = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                values[index] = parse(cell)
            except PulsegateError as error:
                raise PulsegateError(f"line {line_numbers[index]}: {error}") from None
        return values


def _detect_encoding(stream: IO[bytes]) -> str:
    """Besides UTF-8, a spreadsheet saves UTF-16, and a Windows code page in which only the units are not ASCII."""
    head = stream.peek(_PEEK_BYTES)[:_PEEK_BYTES] if hasattr(stream, "peek") else b""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    non_ascii = head.translate(None, bytes(range(128)))
    return "cp1252" if non_ascii and not non_ascii.strip("µ°²".encode("cp1252")) else "utf-8-sig"


def split_line(line: str, delimiter: str) -> list[str]:
    line = line.lstrip("# ").rstrip() if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _get_fraction_length(cell: str) -> int:
    """The number of characters after the decimal mark, or -1 if there is none."""
    _, mark, fraction = cell.replace(",", ".").partition(".")
    return len(fraction) if mark else -1
