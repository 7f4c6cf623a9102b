"""Devices whose files are a dialect of CSV. Each function describes its device's table, or returns None."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pulsegate.core.errors import PulsegateError
from pulsegate.readers import bids
from pulsegate.readers.sources import File, get_stem
from pulsegate.readers.table import Table, split_line
from pulsegate.signals.timestamps import Timestamp, parse_timestamp

EMOTIBIT_ALIASES = {
    "PG": "ppg green",
    "PI": "ppg infrared",
    "PR": "ppg red",
    "EA": "eda (uS)",
    "T1": "temp (C)",
    "T0": "temp (C)",
    "TH": "thermopile temp (C)",
    **{f"A{axis}": f"acc_{axis} (g)" for axis in "XYZ"},
}

_POLAR_EPOCH_S = 946_684_800  # 2000-01-01
_PLUX_EDA_RANGE_US = 25


@dataclass(frozen=True)
class Dialect:
    """What a device's table does not say in its labels. The sequences and `eda_scales` go by column index."""

    aliases: Mapping[str, str] = field(default_factory=dict)  # what a label stands for; "-" hides the column
    units: Sequence[str] = ()
    eda_scales: Mapping[int, float] = field(default_factory=dict)  # to µS, for whichever column holds EDA
    rate_hz: float | None = None  # with it, time columns are ignored
    start: Timestamp | None = None  # of the first row
    epoch_s: float = 0.0  # the origin of the time column, in Unix time
    counter_index: int | None = None  # a column that counts samples modulo a power of two, and so shows lost ones
    is_free_text: bool = False  # the labels are descriptions of channels

    def get_alias(self, label: str) -> str:
        return next((alias for key, alias in self.aliases.items() if key.casefold() == label.casefold()), "")


def _has_label(table: Table, pattern: str) -> bool:
    return any(re.fullmatch(pattern, label, re.IGNORECASE) for label in table.header)


def detect_dialect(table: Table, file: File) -> Dialect | None:
    """The dialect of a device's table, whose header it sets."""
    return next(filter(None, (describe(table, file) for describe in _DESCRIBERS)), None)


def _describe_opensignals(table: Table, file: File) -> Dialect | None:
    if not table.first_line.startswith("# OpenSignals"):
        return None
    devices = sorted(json.loads(table.head_lines[1].lstrip("# ")).values(), key=lambda one: one.get("position", 0))
    labels: list[str] = []
    aliases, scales = {}, {}
    for device_number, device in enumerate(devices, start=1):
        first_index, channel_count = len(labels), len(device["sensor"])
        labels += [label if len(devices) == 1 else f"{label} {device_number}" for label in device["column"]]
        # The channels are the last columns. BITalino lists a resolution for every column, and others for each channel.
        indices = range(max(len(labels) - channel_count, first_index), len(labels))
        for index, sensor, bit_count in zip(
            indices, device["sensor"], device["resolution"][-channel_count:], strict=True
        ):
            label = labels[index]
            aliases[label] = re.sub(r"BIT(REV)?$", "", sensor)
            scales[index] = 1 if device.get("convertedValues") else _PLUX_EDA_RANGE_US / 2**bit_count
            if aliases[label] in ("TEMP", "TMP", "ACC", "XYZ") and not device.get("convertedValues"):
                aliases[label] = "-"  # these counts need a calibration that the file lacks
    table.set_header(labels, 3, "\t")
    start = parse_timestamp(f"{devices[0]['date']} {devices[0]['time']}")
    return Dialect(
        aliases, eda_scales=scales, rate_hz=devices[0]["sampling rate"], start=start, counter_index=0, is_free_text=True
    )


def _describe_biopac(table: Table, file: File) -> Dialect | None:
    pattern = r"([\d.,e-]+) (msec|sec)/sample.*\n(\d+) channels?.*\n"
    match = re.search(pattern, "\n".join(table.head_lines[:8]))
    if match is None:
        return None
    first = match.string.count("\n", 0, match.end())
    end = first + 2 * int(match[3])
    descriptions = [line.strip(" \t,") for line in table.head_lines[first:end]]
    delimiter = "\t" if "\t" in table.head_lines[end] else "," if "," in table.head_lines[end] else ";"
    time_labels = [label for label in split_line(table.head_lines[end], delimiter) if label and label[:2] != "CH"]
    table.set_header([*time_labels, *descriptions[::2]], end + 2, delimiter)  # the row of sample counts is skipped
    period_s = float(match[1].replace(",", ".")) / (1000 if match[2] == "msec" else 1)
    date = re.search(r"Recording on: (.+)", match.string)
    units = [*time_labels, *descriptions[1::2]]
    return Dialect(units=units, rate_hz=1 / period_s, start=date and parse_timestamp(date[1]), is_free_text=True)


def _describe_imotions(table: Table, file: File) -> Dialect | None:
    lines = [line.lstrip('"') for line in table.head_lines]
    index = next((index for index, line in enumerate(lines) if line.strip(" \t,;") and line[0] != "#"), 0)
    pattern = r"Event ?Source|SlideEvent" + r"|^Row\b" * (index > 0)  # `Row` alone says little without the # lines
    if "Timestamp" not in lines[index] or not re.search(pattern, lines[index]):
        return None
    delimiter = max("\t,;", key=lines[index].count)
    table.set_header(split_line(table.head_lines[index], delimiter), index + 1, delimiter)
    units = next((split_line(line, delimiter) for line in lines[:index] if line.startswith("#Unit")), [])
    # Later versions give the sensor's own clock too, but only `Timestamp` is filled on every sensor's rows.
    aliases = {label: "-" for label in table.header if re.search("Timestamp (RAW|CAL$)|System Timestamp", label)}
    return Dialect(aliases | {"Timestamp": "timestamp (ms)"}, units)


def _describe_bids(table: Table, file: File) -> Dialect | None:
    if not bids.is_physio_file(file):
        return None
    sidecar = bids.read_sidecar(file)
    if not sidecar.keys() >= {"Columns", "SamplingFrequency"}:
        if table.header:
            return None
        raise PulsegateError("found no JSON sidecar with Columns and SamplingFrequency, beside the file or above it")
    labels = sidecar["Columns"]
    table.set_header(labels, int(table.head_lines[0].split("\t") == labels), "\t")
    units = [sidecar.get(label, {}).get("Units", "") for label in labels]
    start = Timestamp(float(sidecar.get("StartTime", 0)), "number")
    aliases = {"cardiac": "cardiac pulse"}
    return Dialect(aliases, units, rate_hz=sidecar["SamplingFrequency"], start=start, is_free_text=True)


def _describe_shimmer(table: Table, file: File) -> Dialect | None:
    if not _has_label(table, r".*Timestamp.*_(UN)?CAL"):
        return None
    # Without a name for the optical sensor, Consensys calls its column after the port that it is plugged into.
    port_labels = filter(re.compile(r"_Int_(Exp|ADC)_?A?(1|12|13)_CAL$", re.IGNORECASE).search, table.header)
    return Dialect({} if _has_label(table, r".*_PPG_(?!IBI|to).*") else dict.fromkeys(port_labels, "port ppg"))


def _describe_emotibit(table: Table, file: File) -> Dialect | None:
    if not _has_label(table, "EmotiBitTimestamp"):
        return None
    has_unix_time = _has_label(table, "(Local|Epoch)Timestamp")
    return Dialect({"EmotiBitTimestamp": "-" if has_unix_time else "time (ms)"} | EMOTIBIT_ALIASES)


def _describe_polar(table: Table, file: File) -> Dialect | None:
    if not _has_label(table, r"sensor timestamp \[ns\]"):
        return None
    aliases = {f"{axis} [mg]": f"acc_{axis} (mg)" for axis in "XYZ"}
    aliases |= {"channel 0": "ppg"} if _has_label(table, "ambient") or get_stem(file).upper().endswith("PPG") else {}
    return Dialect(aliases | {"timestamp [ms]": "-"}, epoch_s=_POLAR_EPOCH_S)


def _describe_heartpy(table: Table, file: File) -> Dialect | None:
    """HeartPy's examples, and the loggers that follow them, call the waveform `hr`."""
    is_heartpy = table.header in (["timer", "hr"], ["datetime", "hr"])
    return Dialect({"timer": "time (ms)", "hr": "ppg"}) if is_heartpy else None


_DESCRIBERS = (
    _describe_opensignals,
    _describe_biopac,
    _describe_imotions,
    _describe_bids,
    _describe_shimmer,
    _describe_emotibit,
    _describe_polar,
    _describe_heartpy,
)
