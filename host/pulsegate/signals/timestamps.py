"""The timestamp parser for recordings, live streams, label sheets and meter logs.

"Local seconds" count from 1970 on a wall clock, as Unix time does in UTC.
"""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from pulsegate.core.errors import PulsegateError

EPOCH = datetime(1970, 1, 1)
DAY_S = 86_400
UTC = timezone.utc

_HOUR_S = 3600
_TRANSITION_STEP_S = 900  # UTC offsets change only on the quarter hour
_UNIX_RANGE_S = (3e8, 4.2e9)  # 1979 to 2103
_SERIAL_EPOCH_DAYS = (25_569, 719_529)  # 1970-01-01 in a spreadsheet, and as a MATLAB datenum
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_CLOCK = (
    r"(?P<hour>\d{1,3}):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<meridiem>[AP])\.?M\.?)?\s*(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?"
)
_CLOCK_TIME = re.compile(_CLOCK, re.IGNORECASE)
_DATE_TIME = re.compile(r"(?P<date>.{6,40}?)(?:T|_|,?\s+)" + _CLOCK, re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})")
_MINUTES_AND_SECONDS = re.compile(r"\d\d?:\d\d[.,]\d+")  # as a spreadsheet shows a time that has a fraction
_FILE_NAME_DATE_TIME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)[_T](\d\d)-?(\d\d)-?(\d\d)[-.]?(\d*)(Z?)")
_SECOND_AND_FRACTION = re.compile(r"([^:]*:\d\d?:\d\d?|\d{8}_\d{6})[.,:]?(\d*)(.*)")
ISO_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(.*)")

TimestampKind = Literal["number", "clock", "local", "unix"]


class Timestamp(NamedTuple):
    """By `kind`, `seconds` is a number as it was written, seconds from 0:00, local seconds or Unix time."""

    seconds: float
    kind: TimestampKind
    utc_offset_s: float | None = None  # of a clock time that names its zone


def parse_timestamp(text: str, parse_number: Callable[[str], float] = float) -> Timestamp:
    """Parse a number, h:mm[:ss[.f]], mm:ss.f, or a date with a time of day."""
    text = text.strip()
    if match := _FILE_NAME_DATE_TIME.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}.{}0{}".format(*match.groups())
    if ":" not in text:
        try:
            return Timestamp(parse_number(text), "number")
        except ValueError:
            raise PulsegateError(f"{text[:40]!r} is not a number") from None
    if match := _CLOCK_TIME.fullmatch(f"0:{text}" if _MINUTES_AND_SECONDS.fullmatch(text) else text):
        return _convert_clock_match(match, text)
    match = _DATE_TIME.fullmatch(text)
    if match is None or (day := _parse_date(match["date"], text)) is None or int(match["hour"]) > 24:
        raise PulsegateError(f"invalid timestamp {text[:40]!r}: expected seconds, h:mm:ss, a Unix time or a date")
    clock = _convert_clock_match(match, text)
    local_s = (day - EPOCH).total_seconds() + clock.seconds
    if clock.utc_offset_s is None:
        return Timestamp(local_s, "local")
    return Timestamp(local_s - clock.utc_offset_s, "unix")


def _convert_clock_match(match: re.Match[str], text: str) -> Timestamp:
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if minute > 59 or second > 59 or (match["meridiem"] and hour > 12):
        raise PulsegateError(f"invalid timestamp {text[:40]!r}: the hour, minute or second is out of range")
    if match["meridiem"]:
        hour = hour % 12 + (12 if match["meridiem"].upper() == "P" else 0)
    zone = find_zone(match["zone"])
    seconds = hour * _HOUR_S + minute * 60 + second + float(f"0.{match['fraction'] or 0}")
    return Timestamp(seconds, "clock", None if zone is None else _get_utc_offsets_s(0, zone)[0])


def _parse_date(date_text: str, text: str) -> datetime | None:
    if match := _NUMERIC_DATE.fullmatch(date_text):
        year, month, day = int(match[1]), int(match[3]), int(match[4])
        if len(match[1]) < 4:
            year, day = day, year
            if len(match[4]) < 4 or (match[2] != "." and day != month and max(day, month) <= 12):
                raise PulsegateError(f"the order of day and month is ambiguous in {text!r}; write it as YYYY-MM-DD")
            if month > 12:
                day, month = month, day
    else:  # strptime would take the names of the months from the locale
        months = [index for index, name in enumerate(_MONTHS, start=1) if name in date_text.lower()]
        numbers = sorted(re.findall(r"\d+", date_text), key=len)
        if len(months) != 1 or len(numbers) != 2 or len(numbers[1]) != 4:
            return None
        year, month, day = int(numbers[1]), months[0], int(numbers[0])
    try:
        return datetime(year, month, day)
    except ValueError as error:
        raise PulsegateError(f"invalid timestamp {text[:40]!r}: {error}") from None


class TimestampColumnParser:
    """Parses one column, a block of cells at a time. All its timestamps must be of one kind."""

    def __init__(self, parse_number: Callable[[str], float] = float) -> None:
        self.kind: TimestampKind | None = None
        self._parse_number = parse_number
        self._unpadded_digit_count = 0

    def parse_cell(self, text: str) -> float:
        timestamp = parse_timestamp(text, self._parse_number)
        if not math.isnan(timestamp.seconds):
            self.kind = self.kind or timestamp.kind
            if timestamp.kind != self.kind:
                raise PulsegateError(f"the timestamp {text[:40]!r} has another format than the timestamps above it")
        return timestamp.seconds - (timestamp.utc_offset_s or 0)

    def parse_cells(self, cells: Sequence[str]) -> np.ndarray:
        times_s = self._parse_iso_cells(cells) if cells else None
        if times_s is not None:
            return times_s
        parse_whole_second = cache(self.parse_cell)
        parts = [match.groups() if (match := _SECOND_AND_FRACTION.match(cell)) else (cell, "", "") for cell in cells]
        whole_s = np.array([parse_whole_second(head + tail) for head, _, tail in parts], dtype=np.float64)
        counts = np.array([fraction or "0" for _, fraction, _ in parts], dtype=np.float64)
        digit_counts = np.array([len(fraction) for _, fraction, _ in parts], dtype=np.int64)
        times_s = whole_s + counts / 10.0**digit_counts
        # A program that prints milliseconds without padding writes 15 ms as .15, which shows as steps backward.
        digit_count = max(3, int(digit_counts.max(initial=0)), self._unpadded_digit_count)
        unpadded_s = whole_s + counts / 10.0**digit_count
        if self._unpadded_digit_count or 2 * _count_reversals(unpadded_s) < _count_reversals(times_s):
            self._unpadded_digit_count = digit_count
            return unpadded_s
        return times_s

    def _parse_iso_cells(self, cells: Sequence[str]) -> np.ndarray | None:
        """Let NumPy parse ascending ISO 8601 dates that share a zone. None for any other cells."""
        match = ISO_DATE_TIME.fullmatch(cells[0])
        if match is None:
            return None
        text, ending = "\n".join(cells) + "\n", f"{match[1]}\n"
        bare_text = text.replace(ending, "\n")
        is_uniform = text.count(ending) == len(cells) and bare_text.count(":") == bare_text.count("-") == 2 * len(cells)
        if not is_uniform or set(match[1].upper()) & set("AP") or bare_text.encode().strip(b"0123456789-:. T\n"):
            return None
        try:
            return self.convert_dates(np.array(bare_text.splitlines(), dtype="datetime64[us]"), cells[0])
        except ValueError:
            return None

    def convert_dates(self, moments: np.ndarray, first_cell: str) -> np.ndarray:
        """Dates that a library parsed, in the zone of `first_cell`. Raises ValueError if they need `parse_cells`."""
        local_s = convert_datetime64(moments)
        if self._unpadded_digit_count or _count_reversals(local_s):
            raise ValueError("the fractions of seconds may be unpadded")
        return local_s + round(self.parse_cell(first_cell) - local_s[0])


def _count_reversals(times_s: np.ndarray) -> int:
    """The steps against the direction of the majority."""
    steps_s = np.diff(times_s)
    return int(min(np.count_nonzero(steps_s < 0), np.count_nonzero(steps_s > 0)))


def convert_datetime64(moments: np.ndarray) -> np.ndarray:
    """Seconds since 1970, NaN for NaT."""
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def get_unix_unit_s(number: float) -> float | None:
    """The unit, in seconds, if `number` is a Unix time in s, ms, µs or ns."""
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if _UNIX_RANGE_S[0] <= number * unit <= _UNIX_RANGE_S[1]), None)


def convert_serial_date(days: float) -> float | None:
    """Local seconds, if `days` is a spreadsheet's serial date or a MATLAB datenum."""
    candidates_s = ((days - epoch_days) * DAY_S for epoch_days in _SERIAL_EPOCH_DAYS)
    return next((local_s for local_s in candidates_s if _UNIX_RANGE_S[0] <= local_s <= _UNIX_RANGE_S[1]), None)


def find_zone(name: str | None) -> tzinfo | None:
    """A zone from its IANA name, such as Europe/Berlin, or from an offset, such as +02:00."""
    if name is None:
        return None
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    try:
        if match := re.fullmatch(r"([-+])(\d\d):?(\d\d)?", name):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(offset if match[1] == "+" else -offset)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise PulsegateError(f"unknown time zone {name!r}; give a name such as Europe/Berlin, UTC or +02:00") from None


def _get_utc_offsets_s(local_s: float, zone: tzinfo) -> tuple[float, float]:
    """The offsets before and after a transition. They differ only in the repeated or the skipped hour."""
    moment = EPOCH + timedelta(seconds=local_s)
    before, after = (zone.utcoffset(moment.replace(fold=fold)) or timedelta() for fold in (0, 1))
    return before.total_seconds(), after.total_seconds()


def list_unix_times(local_s: float, zone: tzinfo) -> list[float]:
    """The Unix times at which a zone's clocks show `local_s`: two in the repeated hour, none in the skipped hour."""
    before_s, after_s = _get_utc_offsets_s(local_s, zone)
    return [] if before_s < after_s else sorted({local_s - before_s, local_s - after_s})


def convert_to_unix_s(timestamp: Timestamp, zone: tzinfo | None) -> float:
    """The Unix time of a date. `zone` applies to a local one."""
    if timestamp.kind != "local":
        return timestamp.seconds
    text = f"{EPOCH + timedelta(seconds=timestamp.seconds):%Y-%m-%d %H:%M:%S}"
    if zone is None:
        raise PulsegateError(f"the timestamp {text} has no time zone; give --timezone, such as Europe/Berlin")
    times_s = list_unix_times(timestamp.seconds, zone)
    if len(times_s) != 1:
        raise PulsegateError(f"{text} is in the hour in which the clocks of {zone} change; add its UTC offset")
    return times_s[0]


def resolve_next_timestamp(timestamp: Timestamp, previous_s: float, zone: tzinfo) -> float:
    """A stream's timestamp in seconds. Of the times that it could stand for, the nearest to `previous_s` is taken."""
    seconds = timestamp.seconds - (timestamp.utc_offset_s or 0)
    if timestamp.kind == "local":
        candidates_s = [seconds - offset_s for offset_s in _get_utc_offsets_s(seconds, zone)]
        return min(candidates_s, key=lambda time_s: abs(time_s - previous_s))
    if timestamp.kind == "clock" and math.isfinite(previous_s):
        return seconds + DAY_S * round((previous_s - seconds) / DAY_S)
    return seconds


def convert_to_local_s(unix_s: float, zone: tzinfo) -> float:
    return (datetime.fromtimestamp(unix_s, zone).replace(tzinfo=None) - EPOCH).total_seconds()


def localize_timestamps(local_s: np.ndarray, zone: tzinfo) -> np.ndarray:
    """The Unix times of consecutive samples. Their order resolves the repeated hour."""
    if np.count_nonzero(np.diff(local_s) < 0) > np.count_nonzero(np.diff(local_s) > 0):
        return localize_timestamps(local_s[::-1], zone)[::-1]
    quarter_hours, indices = np.unique(local_s // _TRANSITION_STEP_S, return_inverse=True)
    offsets_s = np.array([_get_utc_offsets_s(index * _TRANSITION_STEP_S, zone) for index in quarter_hours.tolist()])
    before_s, after_s = offsets_s[indices].T
    in_transition = np.flatnonzero(before_s != after_s)
    if len(in_transition) == 0:
        return local_s - before_s
    first, last = in_transition[[0, -1]]
    steps_back = np.flatnonzero(np.diff(local_s[first : last + 1]) < -60)
    if len(steps_back):
        return local_s - np.where(np.arange(len(local_s)) > first + steps_back[0], after_s, before_s)
    if first > 0 or before_s[0] < after_s[0]:  # the device's clock was not changed while it recorded
        return local_s - before_s[0]
    if last < len(local_s) - 1:
        return local_s - after_s
    raise PulsegateError(f"all timestamps are in the hour that {zone} repeats; give its UTC offset as --timezone")


def unwrap_clock_times(times_s: np.ndarray, min_step_back_s: float = 23 * _HOUR_S) -> None:
    """Make times of day count on past midnight, in place. A smaller step back may be two files joined out of order."""
    steps_s = np.diff(times_s)
    direction = 1 if np.count_nonzero(steps_s > 0) >= np.count_nonzero(steps_s < 0) else -1
    times_s[1:] += direction * DAY_S * np.cumsum(direction * steps_s < -min_step_back_s)


def remove_clock_changes(local_s: np.ndarray) -> None:
    """Undo, in place, the steps that a wall clock takes on the hour: daylight saving, and a 12-hour dial or mm:ss.

    This is for timestamps whose zone is unknown. No real gap both starts on the hour and lasts an hour to the second.
    """
    steps_s = np.diff(local_s)
    for index in np.flatnonzero(np.abs(steps_s) > _HOUR_S - 2)[:1000]:
        hours = round(steps_s[index] / _HOUR_S)
        is_on_the_hour = (local_s[index] + 2) % _HOUR_S < 4
        if hours in (-12, -1, 1) and is_on_the_hour and abs(steps_s[index] - hours * _HOUR_S) < 2:
            local_s[index + 1 :] -= hours * _HOUR_S
