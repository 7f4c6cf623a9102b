"""The column selection for files and live streams: which column or channel holds each signal."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.readers import names
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.unit_names import OHMS, RATE_UNITS, is_unit_of, normalize_unit
from pulsegate.signals.recording import MAIN_SIGNALS


@dataclass(frozen=True)
class Column:
    """A column or channel that could hold a signal."""

    signal: str
    label: str  # as the source has it
    unit: str = ""  # normalized
    index: int = field(default=0, compare=False)  # among the source's labels
    group: str = ""  # the file or stream
    is_processed: bool = False
    penalty: int = 0

    def __str__(self) -> str:
        return f"{self.label!r} in {self.group}" if self.group not in ("", self.label) else repr(self.label)


def identify_column(
    label: str,
    read_options: ReadOptions,
    unit: str = "",
    index: int = 0,
    group: str = "",
    is_free_text: bool = False,
    alias: str = "",
) -> Column | None:
    """The signal in a column, by the user's choice or by its label. `alias` is what a device's label stands for."""
    unit, match = normalize_unit(unit), names.identify_label(alias or label, is_free_text)
    is_requested = False
    for name, requested in read_options.columns.items():
        if names.matches_label(label, requested):
            if match.signal != name:
                return Column(name, label, unit or names.parse_unit(label, name), index, group)
            is_requested = True
    signal, unit = match.signal, unit or match.unit
    if signal == "eda" and not unit and {"eda", "conductance"} & {*names.split_words(alias or label)}:
        unit = "us"  # unlike GSR, these names are not used for a resistance
    if signal in ("bvp", "ecg", "resp") and unit in (*RATE_UNITS, "ms", "s", "hz") and not is_requested:
        return Column("hr", label, unit, index, group, penalty=9) if signal != "resp" and unit in RATE_UNITS else None
    return Column(signal, label, unit, index, group, match.is_processed, match.penalty) if signal else None


def identify_columns(
    labels: Sequence[str], read_options: ReadOptions, units: Sequence[str] = (), is_free_text: bool = False
) -> list[Column]:
    columns = (
        identify_column(label, read_options, units[index] if index < len(units) else "", index, "", is_free_text)
        for index, label in enumerate(labels)
    )
    return [column for column in columns if column]


def identify_group(name: str, column: Column, read_options: ReadOptions) -> Column | None:
    """A column that its label does not identify, as the signal that its file or stream is named after."""
    group = identify_column(name, read_options, column.unit, is_free_text=True)
    for signal, requested in read_options.columns.items():
        if names.is_same_label(name, requested.removesuffix(".csv")):
            group = group or Column(signal, name, column.unit)
    if group is None or group.signal == names.TIME:
        return None
    unit = column.unit or names.parse_unit(column.label, group.signal) or group.unit
    return replace(group, label=column.label, unit=unit, index=column.index, group=column.group)


def identify_stream(
    name: str, content_type: str, labels: Sequence[str], units: Sequence[str], read_options: ReadOptions
) -> list[Column]:
    """The candidates in an LSL stream: by the channels' labels, or else by the stream's name or type.

    A channel with no label is called NAME:NUMBER.
    """
    labels = [label or (f"{name}:{index + 1}" if len(labels) > 1 else name) for index, label in enumerate(labels)]
    channels = [Column("", label, normalize_unit(units[index]), index, name) for index, label in enumerate(labels)]
    columns = [
        replace(column, group=name)
        for column in identify_columns(labels, read_options, units, is_free_text=True)
        if column.signal != names.TIME and (column.signal != "acc" or len(labels) == 3)
    ]
    for group_name in (name, content_type):
        columns = columns or list(filter(None, (identify_group(group_name, one, read_options) for one in channels)))
    is_acceleration = len(columns) == len(labels) == len(names.AXES) and columns[0].signal.startswith("acc")
    if is_acceleration and {column.signal for column in columns} != set(names.AXES):  # numbered, or not labelled
        columns = [replace(column, signal=axis) for column, axis in zip(columns, names.AXES, strict=True)]
    return [column for column in columns if column.signal != "acc"]


def select_columns(labels: Sequence[str], read_options: ReadOptions) -> dict[str, Column]:
    """The column for each signal, each axis and the time, among the labels of a header."""
    return choose_columns(identify_columns(labels, read_options), read_options)


def choose_columns(candidates: Sequence[Column], read_options: ReadOptions) -> dict[str, Column]:
    """The best of each signal's candidates. A signal that the user placed elsewhere gets none."""
    chosen = {}
    for signal in dict.fromkeys(column.signal for column in candidates):
        requested = read_options.columns.get(signal)
        columns = [column for column in candidates if column.signal == signal and _is_requested(column, requested)]
        if column := columns and _choose_column(signal, sorted(columns, key=rank_column)):
            chosen[signal] = column
    return chosen


def _is_requested(column: Column, requested: str | None) -> bool:
    return (
        requested is None
        or names.matches_label(column.label, requested)
        or names.is_same_label(column.group, requested.removesuffix(".csv"))
    )


def rank_column(column: Column) -> tuple[int, ...]:
    """The lowest wins: the signal's own name, then raw before processed, then by unit, then by variant."""
    has_own_name = column.signal != names.TIME and names.matches_label(column.label, column.signal)
    unit_rank = 0
    if column.signal == "eda":
        unit_rank = 1 if column.unit in OHMS else 0 if is_unit_of("eda", column.unit) else 2
        has_own_name &= unit_rank < 2
    return not has_own_name, column.is_processed, unit_rank, column.penalty


def _choose_column(signal: str, columns: list[Column]) -> Column | None:
    best, *others = columns
    rank = rank_column(best)
    ties = [column for column in others if rank_column(column) == rank]
    # Only its name sets the best apart from these, which may come from another sensor.
    rivals = [column for column in others if column.group != best.group or rank_column(column)[1:] == rank[1:]]
    rivals = [column for column in rivals if not rank[0] and not names.is_same_label(column.label, f"{signal} raw")]
    if signal == names.TIME or not (ties or rivals):
        return best
    listed = " or ".join(map(str, [best, *(ties or rivals)][:4]))
    ambiguity = f"{signal} could be {listed}; choose with --column {signal}=NAME"
    if all(_is_numbered_sibling(best, column) for column in ties):
        if signal in MAIN_SIGNALS:
            issue_warning(f"took {best}, though {ambiguity}")
        return best
    if signal in MAIN_SIGNALS:
        raise PulsegateError(ambiguity)
    issue_warning(f"left out a signal: {ambiguity}")
    return None


def _is_numbered_sibling(column: Column, other: Column) -> bool:
    """Whether two channels of one file or stream differ only in a number, as an optical sensor's do."""
    is_alike = re.sub(r"\d+", "", column.label) == re.sub(r"\d+", "", other.label)
    return is_alike and column.label != other.label and column.group == other.group


def reject_unrecognized(labels: Iterable[str], is_timed: bool = True) -> NoReturn:
    """Raise the error for a source in which no signal was recognized."""
    listed = textwrap.shorten(", ".join(labels), 300, placeholder=" ...") or "nothing"
    raise PulsegateError(
        f"no column or channel is named as a signal (found: {listed}); "
        "choose with --column bvp=NAME or --column eda=NAME"
        + ("" if is_timed else ", and --column time=NAME or --rate HZ")
    )
