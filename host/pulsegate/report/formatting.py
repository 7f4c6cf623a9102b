"""Times, percentages and messages as the report prints them."""

import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_TRANSITION_GRID_S = 900  # every zone changes its offset on a quarter hour of UTC
# Directories that lead to a file name. Their names may hold spaces, but not a file name followed by one.
_SUBDIRECTORIES = r"(?:(?:(?!\.\w+,?\s)[^/\\:])+[/\\])*(?=[^/\\:]*\.[A-Za-z])"


@dataclass(frozen=True)
class TimeFormatter:
    """Formats seconds since the start as local time if `start_unix_s` is known, and otherwise as elapsed time."""

    start_unix_s: float | None
    zone: tzinfo | None  # None is this computer's

    def format_start(self) -> str:
        moment = self._to_datetime(0)
        return f"{moment.day} {moment:%b %Y, %H:%M:%S} {_format_zone(moment)}"

    def format_period(self, start_s: float, end_s: float) -> str:
        if self.start_unix_s is None:
            return f"{_format_elapsed(start_s)} – {_format_elapsed(end_s)}"
        start, end = self._to_datetime(start_s), self._to_datetime(end_s)
        start_text, end_text = (
            f"{moment:%H:%M:%S}" if moment.date() == previous.date() else f"{moment.day} {moment:%b %H:%M:%S}"
            for moment, previous in [(start, self._to_datetime(0)), (end, start)]
        )
        start_zone = "" if start.utcoffset() == end.utcoffset() else f" {_format_zone(start)}"
        return f"{start_text}{start_zone} – {end_text} {_format_zone(end)}"

    def list_zones(self, duration_s: float) -> list[dict[str, Any]]:
        """List each UTC offset of the recording, so that the charts show the same times in any reader's zone.

        From `start_s` on, local time in seconds since 1970 is `origin_s` plus the seconds since the start.
        """
        if self.start_unix_s is None:
            return []
        times_s = itertools.count(-(self.start_unix_s % _TRANSITION_GRID_S), _TRANSITION_GRID_S)
        zones: list[dict[str, Any]] = []
        for time_s in itertools.takewhile(lambda time_s: time_s <= duration_s, times_s):
            moment = self._to_datetime(time_s)
            origin_s = self.start_unix_s + (moment.utcoffset() or timedelta()).total_seconds()
            if not zones or zones[-1]["origin_s"] != origin_s:
                zones.append({"start_s": time_s, "origin_s": origin_s, "name": _format_zone(moment)})
        return zones

    def _to_datetime(self, time_s: float) -> datetime:
        assert self.start_unix_s is not None
        return (_EPOCH + timedelta(seconds=self.start_unix_s + time_s)).astimezone(self.zone)


def _format_zone(moment: datetime) -> str:
    name = moment.tzname() or ""
    return name if name.isalpha() else f"UTC{moment.isoformat()[-6:]}"


def _format_elapsed(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"+{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def format_duration(seconds: float) -> str:
    """Name the units, so that a duration cannot be read as a time of day."""
    minutes, seconds = divmod(round(seconds), 60)
    parts = {"h": minutes // 60, "min": minutes % 60, "s": seconds}
    return " ".join(f"{count}\xa0{unit}" for unit, count in parts.items() if count) or "0\xa0s"


def format_percent(count: int, total: int) -> str:
    """Reserve 0% for none and 100% for all."""
    text = f"{count / total:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < count < total else text


def get_file_name(path: str | Path) -> str:
    """Return the last component of `path`, also where it is given as `.` or `..`."""
    return Path(os.path.abspath(path)).name  # noqa: PTH100 (resolve would follow a symbolic link)


def remove_directories(message: str, paths: Iterable[str | Path]) -> str:
    """Reduce each path in `message` to its last component. Directory names may hold spaces, so `paths` are needed."""
    inputs = {variant for path in map(Path, paths) for variant in (path, path.absolute(), path.resolve())}
    prefixes = {str(prefix) for path in inputs for prefix in (path, path.parent) if prefix.name}
    for prefix in sorted(prefixes, key=len, reverse=True):
        message = re.sub(rf"(?<![\w.-]){re.escape(prefix)}[/\\](?:{_SUBDIRECTORIES})?", "", message)
    # What remains: other absolute paths, and relative ones to a file, such as a member of an archive.
    return re.sub(r"(?<![^\s'\"(])(?:/(?:[^\s/]+/)+|(?:[^\s/'\"(]+/)+(?=[^\s/]*\.[A-Za-z]))", "", message)
