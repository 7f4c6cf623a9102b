"""Convert the start and end cells of a label sheet to seconds from the start of a recording.

A cell alone is often ambiguous: 00:05:00 is a time of day or an elapsed time, and 0.43 is seconds or days. So a
recording's rows are resolved together, and an interpretation counts only if it puts all of them inside the recording.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.signals import timestamps
from pulsegate.signals.labels import Period
from pulsegate.signals.recording import Recording
from pulsegate.signals.timestamps import DAY_S, Timestamp
from pulsegate.signals.windows import WINDOW_S

_TAG = re.compile(r"tag\s*:\s*(\d{1,9})", re.IGNORECASE)
_HOURS_OR_MINUTES = re.compile(r"\d+:\d\d")
_MERIDIEM_OR_ZONE = re.compile(r":.*[-+a-z]", re.IGNORECASE)
_NIGHT_S = 4 * 3600  # a time of day before 4:00 is less likely than an elapsed time
_COARSE_DAY_DECIMALS = 3  # 0.001 days are 86 s


@dataclass(frozen=True)
class _Cell:
    text: str
    timestamp: Timestamp


_Rows = Mapping[int, tuple[_Cell, ...]]  # the start and end cells by line number


def resolve_periods(
    texts_by_line: Mapping[int, tuple[str, str]],
    parse_number: Callable[[str], float],
    recording: Recording,
    timezone: str | None,
) -> list[Period]:
    """The period of each row, given the texts of its start and end cells."""
    rows = {}
    for line_number, texts in texts_by_line.items():
        with wrap_errors(f"line {line_number}"):
            rows[line_number] = tuple(_Cell(text, _parse_cell(text, parse_number, recording)) for text in texts)
    converted_rows, zone = _convert_units(rows, recording), timestamps.find_zone(timezone)
    clock_cells = [cell for cells in converted_rows.values() for cell in cells if cell.timestamp.kind == "clock"]
    if clock_cells and not any(_MERIDIEM_OR_ZONE.search(cell.text) for cell in clock_cells):
        return _resolve_clock_or_elapsed(converted_rows, clock_cells, recording, zone)
    return _resolve_rows(converted_rows, recording, zone)


def is_inside_recording(start_s: float, end_s: float, recording: Recording) -> bool:
    """Whether a period overlaps the recording and extends beyond it by at most a window."""
    return -WINDOW_S <= start_s < recording.duration_s and 0 < end_s <= recording.duration_s + WINDOW_S


def _parse_cell(text: str, parse_number: Callable[[str], float], recording: Recording) -> Timestamp:
    if match := _TAG.fullmatch(text):
        if not 1 <= int(match[1]) <= len(recording.tags_s):
            raise PulsegateError(f"there is no {text}: {recording.name} has {len(recording.tags_s)} button presses")
        return Timestamp(recording.tags_s[int(match[1]) - 1], "number")
    timestamp = timestamps.parse_timestamp(text, parse_number)
    if not math.isfinite(timestamp.seconds):
        raise PulsegateError(f"{text!r} is not a time")
    if timestamp.kind == "number" and (unit_s := timestamps.get_unix_unit_s(timestamp.seconds)):
        return Timestamp(timestamp.seconds * unit_s, "unix")
    return timestamp


def _convert_units(rows: _Rows, recording: Recording) -> _Rows:
    """Convert numbers that are a spreadsheet's days, and reject minutes: as seconds, neither could label a window."""
    numbers = {
        line_number: [cell.timestamp.seconds for cell in cells]
        for line_number, cells in rows.items()
        if all(cell.timestamp.kind == "number" and not _TAG.fullmatch(cell.text) for cell in cells)
    }
    if not numbers:
        return rows
    values = np.array(list(numbers.values()))
    max_length = np.abs(np.diff(values)).max()
    if 0 < max_length < 1 and (values.round(_COARSE_DAY_DECIMALS) != values).any():
        return {line: tuple(map(_convert_days, cells)) if line in numbers else cells for line, cells in rows.items()}
    fits_as_minutes = max_length < WINDOW_S and 60 * values.max() <= recording.duration_s + WINDOW_S
    if len(numbers) == len(rows) and max_length > 0 and (max_length < 1 or fits_as_minutes):
        raise PulsegateError(
            f"the longest span lasts {max_length:g} s, so the times look like minutes, hours or rounded fractions of a "
            "day; write them as seconds or as h:mm:ss"
        )
    return rows


def _convert_days(cell: _Cell) -> _Cell:
    """Rounds to whole seconds, because a spreadsheet exports days with few decimals."""
    local_s = timestamps.convert_serial_date(cell.timestamp.seconds)
    if local_s is None:
        return _Cell(cell.text, Timestamp(round(cell.timestamp.seconds * DAY_S), "clock"))
    return _Cell(cell.text, Timestamp(round(local_s), "local"))


def _resolve_clock_or_elapsed(
    rows: _Rows, clock_cells: list[_Cell], recording: Recording, zone: tzinfo | None
) -> list[Period]:
    has_clock = zone is not None and recording.start_unix_s is not None
    first_s = min(cell.timestamp.seconds for cell in clock_cells)
    units_s: dict[str, float | None] = {"times of day": None}
    if first_s == 0 or (first_s < _NIGHT_S and (has_clock or recording.duration_s < _NIGHT_S)):
        units_s["elapsed hours and minutes"] = 1
        if all(_HOURS_OR_MINUTES.fullmatch(cell.text) for cell in clock_cells):
            units_s["elapsed minutes and seconds"] = 1 / 60
    names_by_periods: dict[tuple[Period, ...], str] = {}
    for name, unit_s in units_s.items():
        try:
            periods = _resolve_rows(rows, recording, zone, unit_s)
        except PulsegateError:
            continue
        is_too_short = unit_s == 1 / 60 and max(end_s - start_s for start_s, end_s in periods) < WINDOW_S
        if not is_too_short and all(is_inside_recording(*period, recording) for period in periods):
            names_by_periods.setdefault(tuple(periods), name)
    if len(names_by_periods) > 1:
        names = " and as ".join(names_by_periods.values())
        raise PulsegateError(
            f"times such as {clock_cells[-1].text} fit {recording.name} as {names}; "
            "write elapsed times as seconds, or add the date"
        )
    if not names_by_periods:
        # Resolve once more, for the error of the likelier interpretation.
        return _resolve_rows(rows, recording, zone, 1 if first_s == 0 else None)
    if first_s > 0 and zone is None and recording.start_unix_s is not None:
        issue_warning(
            f"{recording.name}: label times such as {clock_cells[0].text} were read as time since its start; "
            "if they are times of day, give --timezone"
        )
    return list(next(iter(names_by_periods)))


def _resolve_rows(
    rows: _Rows, recording: Recording, zone: tzinfo | None, elapsed_unit_s: float | None = None
) -> list[Period]:
    """With `elapsed_unit_s`, a time without a date is elapsed time in that unit. Without, it is a time of day."""
    periods = []
    for line_number, (start, end) in rows.items():
        with wrap_errors(f"line {line_number}"):
            starts_s, ends_s = (_list_offsets(cell, recording, zone, elapsed_unit_s) for cell in (start, end))
            candidates = list(itertools.product(starts_s, ends_s))
            inside = [(a, b) for a, b in candidates if a < b and is_inside_recording(a, b, recording)]
            if len(inside) > 1:
                raise PulsegateError(
                    f"the clock shows {start.text} or {end.text} more than once in {recording.name}; "
                    "add the date, or on the night when the clocks go back the UTC offset"
                )
            start_s, end_s = (
                inside[0] if inside else (_get_nearest(times_s, recording) for times_s in (starts_s, ends_s))
            )
            if end_s <= start_s:
                raise PulsegateError(f"the end, {end.text}, is not after the start, {start.text}")
        periods.append((start_s, end_s))
    return periods


def _get_nearest(offsets_s: Iterable[float], recording: Recording) -> float:
    return min(offsets_s, key=lambda offset_s: abs(offset_s - recording.duration_s / 2))


def _list_offsets(cell: _Cell, recording: Recording, zone: tzinfo | None, elapsed_unit_s: float | None) -> list[float]:
    """Every time that `cell` can stand for, in seconds from the start of the recording."""
    seconds, kind, utc_offset_s = cell.timestamp
    if kind == "number":
        return [seconds]
    if kind == "clock" and elapsed_unit_s:
        return [round(seconds * elapsed_unit_s, 6)]
    remedy = ", or write an elapsed time as seconds" if kind == "clock" else ""
    if recording.start_unix_s is None:
        raise PulsegateError(
            f"{cell.text!r} is an absolute time, and the start of {recording.name} is unknown; "
            f"give --timezone if the recording has local times{remedy}"
        )
    if kind == "clock":
        first_day = int(recording.start_unix_s // DAY_S)
        days = range(first_day - 1, first_day + math.ceil(recording.duration_s / DAY_S) + 2)
        times_s = [day * DAY_S + seconds - (utc_offset_s or 0) for day in days]
    else:
        times_s = [seconds]
    if kind != "unix" and utc_offset_s is None:
        if zone is None:
            raise PulsegateError(f"the time {cell.text} names no zone; give --timezone, such as Europe/Berlin{remedy}")
        times_s = [unix_s for local_s in times_s for unix_s in timestamps.list_unix_times(local_s, zone)]
        if not times_s:
            raise PulsegateError(f"{cell.text} is in the hour that the clocks of {zone} skip; add its UTC offset")
    return [unix_s - recording.start_unix_s for unix_s in times_s]
