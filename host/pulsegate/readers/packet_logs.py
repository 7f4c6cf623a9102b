"""Logs with a tagged packet on each line: an EmotiBit's SD card, and the E4 streaming server's output."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import identify_column
from pulsegate.readers.dialects import EMOTIBIT_ALIASES
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.table import Table
from pulsegate.signals import timestamps

_EMOTIBIT_PACKET = re.compile(r"\d+,\d+,\d+,[A-Z][A-Z\d%],\d+,\d+(,|$)")
_E4_PACKET = re.compile(r"E4_[A-Z][a-z]+ \d{9}")
_E4_ALIASES = {
    "E4_Bvp": "bvp",
    "E4_Gsr": "eda (uS)",
    "E4_Temperature": "temp (C)",
    "E4_Temp": "temp (C)",
    "E4_Acc": "acc (g/64)",
}


def is_emotibit_log(table: Table) -> bool:
    return 2 * sum(bool(_EMOTIBIT_PACKET.match(line)) for line in table.head_lines) > len(table.head_lines)


def is_e4_log(table: Table) -> bool:
    return any(map(_E4_PACKET.match, table.head_lines))


def _iter_lines(table: Table) -> Iterator[str]:
    """The complete lines. An unterminated last one may have lost digits."""
    table.set_header([], 0)
    character_count = 0
    for block in table.iter_blocks():
        character_count += len(block)
        limits.check_extent(0, character_count / 16)
        yield from block.split("\n")[: -2 if table.ends_in_mid_line else -1]


def read_e4_log(table: Table, read_options: ReadOptions) -> list[Channel]:
    """Lines of `TAG UNIX_S VALUES`, between the server's replies."""
    numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for line in _iter_lines(table):
        tag, *cells = line.replace(",", ".").split() or [""]
        if tag in _E4_ALIASES and len(cells) == (4 if tag == "E4_Acc" else 2):
            with suppress(ValueError):  # a socket read may split a line, which costs one sample
                numbers[tag].fromlist(list(map(float, cells)))
    channels = []
    for tag, values in numbers.items():
        rows = np.array(values).reshape(-1, 4 if tag == "E4_Acc" else 2)
        if column := identify_column(tag, read_options, alias=_E4_ALIASES[tag]):
            channels.append(Channel(column, rows[:, 1:] if tag == "E4_Acc" else rows[:, 1], rows[:, 0]))
    return channels


def read_emotibit_log(table: Table, read_options: ReadOptions) -> tuple[list[Channel], bool]:
    """Lines of `ms since boot,packet,count,tag,version,reliability,values`. Also returns whether they are dated."""
    columns = {tag: identify_column(tag, read_options, alias=alias) for tag, alias in EMOTIBIT_ALIASES.items()}
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    packets: dict[str, array[float]] = defaultdict(lambda: array("d"))
    boot_times_s = []
    for line in _iter_lines(table):
        cells = line.rstrip(",").split(",")
        with suppress(ValueError, IndexError, PulsegateError):  # a damaged line costs its packet
            tag, time_s = cells[3], int(cells[0]) / 1000
            if tag in ("RB", "TL"):
                boot_times_s.append(timestamps.parse_timestamp(cells[6]).seconds - time_s)
            elif columns.get(tag) and len(cells) - 6 == int(cells[2]) > 0:
                values[tag].fromlist(list(map(float, cells[6:])))
                packets[tag].extend((time_s, len(cells) - 6))
    # The computer's local time reaches the device late, so the latest estimate of the boot time is the best.
    zone, boot_time_s = timestamps.find_zone(read_options.timezone), 0.0
    if zone and boot_times_s:
        boot_time_s = timestamps.convert_to_unix_s(timestamps.Timestamp(max(boot_times_s[:20]), "local"), zone)
    channels = []
    for tag, column in columns.items():
        if column and len(packets[tag]) > 2:
            end_times_s, counts = np.array(packets[tag]).reshape(-1, 2).T
            period_s = np.median(np.diff(end_times_s) / counts[1:])
            sizes = counts.astype(np.intp)
            samples_to_end = (
                sizes.cumsum().repeat(sizes) - 1 - np.arange(sizes.sum())
            )  # a timestamp is the last sample's
            times_s = boot_time_s + end_times_s.repeat(sizes) - samples_to_end * period_s
            channels.append(Channel(column, np.array(values[tag]), times_s))
    return channels, bool(boot_time_s)
