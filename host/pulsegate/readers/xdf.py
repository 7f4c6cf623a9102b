"""XDF, which Lab Streaming Layer's recorder writes, through pyxdf."""

import math
import mmap
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import Column, identify_stream, reject_unrecognized
from pulsegate.readers.damage import warn_of_damage, warn_of_truncation
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, capture_log_errors, get_only_file, get_suffix, open_file
from pulsegate.readers.xdf_chunks import ChunkSelection, select_chunks
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.sample_grid import MIN_GAP_S
from pulsegate.signals.timestamps import get_unix_unit_s

_MIN_RESET_S = 5.0


def is_recognized(files: Sequence[File]) -> bool:
    return any(get_suffix(file) == ".xdf" for file in files)


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    if sys.version_info < (3, 11):
        raise PulsegateError(
            "XDF needs Python 3.11 or newer with NumPy 2, which the board lacks; read the file on a computer"
        )
    file = get_only_file(files, ".xdf")
    selection = _select_streams(file, read_options)
    columns = {stream_id: _identify_stream(header, read_options) for stream_id, header in selection.headers.items()}
    if not any(columns.values()):
        selection, columns = _select_eeg_stream(name, file, selection.headers)
    channels, tags_s = [], []
    for stream in _load_streams(name, selection):
        stream_id, times_s, values = stream["info"]["stream_id"], stream["time_stamps"], stream["time_series"]
        if _is_marker_stream(selection.headers[stream_id]):
            tags_s += times_s.tolist()
        for column in columns.get(stream_id, ()):
            channels.append(Channel(column, values if column.signal == "eeg" else values[:, column.index], times_s))
    if not channels:
        raise PulsegateError("the streams of the signals have no samples")
    recording = assemble_recording(name, channels, read_options, tags_s)
    recording = replace(recording, signals={key: _pad_start(signal) for key, signal in recording.signals.items()})
    if selection.is_damaged:
        warn_of_damage(recording, "skipped damaged chunks")
    if selection.is_truncated:
        warn_of_truncation(recording, file.name)
    return recording


def _pad_start(signal: Signal) -> Signal:
    """Streams begin moments apart. That is too short to be a gap, and should not cost the first window."""
    count = math.floor(signal.offset_s * signal.rate_hz + 1e-6) if signal.offset_s <= MIN_GAP_S else 0
    values = np.concatenate([signal.values[[0] * count], signal.values]) if count else signal.values
    return Signal(values, signal.rate_hz, round(signal.offset_s - count / signal.rate_hz, 6) + 0.0)


def _is_marker_stream(header: Element) -> bool:
    return header.findtext("channel_format") == "string"


def _list_labels(header: Element) -> tuple[list[str], list[str]]:
    """The label and the unit of each channel. Both may be empty."""
    channel_count = int(header.findtext("channel_count", ""))
    channels = [*header.iterfind("desc/channels/channel"), *[Element("channel")] * channel_count][:channel_count]
    return [one.findtext("label", "") for one in channels], [one.findtext("unit", "") for one in channels]


def _identify_stream(header: Element, read_options: ReadOptions) -> list[Column]:
    if _is_marker_stream(header):
        return []
    return identify_stream(
        header.findtext("name", ""), header.findtext("type", ""), *_list_labels(header), read_options
    )


def _select_streams(file: File, read_options: ReadOptions, eeg_header: Element | None = None) -> ChunkSelection:
    def is_selected(header: Element) -> bool:
        is_eeg = eeg_header is not None and header.findtext("name") == eeg_header.findtext("name")
        return is_eeg or _is_marker_stream(header) or bool(_identify_stream(header, read_options))

    with open_file(file) as stream:
        if not (isinstance(file, Path) and file.suffix.lower() == ".xdf" and file.stat().st_size):
            return select_chunks(stream.read(), is_selected)
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return select_chunks(content, is_selected)


def _select_eeg_stream(
    name: str, file: File, headers: dict[int, Element]
) -> tuple[ChunkSelection, dict[int, list[Column]]]:
    """A file with no other signal can still be inspected by its EEG, whose amplifier may have an auxiliary channel."""
    labels = [
        label or f"{header.findtext('name', '')}:{index + 1}"
        for header in headers.values()
        for index, label in enumerate(_list_labels(header)[0])
        if not _is_marker_stream(header)
    ]
    try:
        reject_unrecognized(labels)
    except PulsegateError as error:
        eeg_ids = [key for key, header in headers.items() if header.findtext("type", "").upper() == "EEG"]
        if not eeg_ids:
            raise
        issue_warning(f"{name}: {error}")
    header = headers[eeg_ids[0]]
    return _select_streams(file, ReadOptions(), header), {eeg_ids[0]: [Column("eeg", header.findtext("name", ""))]}


def _load_streams(name: str, selection: ChunkSelection) -> list[dict[str, Any]]:
    """The streams that have samples, with their timestamps on one clock."""
    import pyxdf  # only XDF needs it, and Python 3.10 lacks it

    chunk_timestamps: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # by stream, and by offset in the file

    def keep_timestamps(values: Any, times_s: np.ndarray, header: Any, stream_id: int) -> tuple[Any, np.ndarray, Any]:
        if len(times_s):
            chunk_timestamps[stream_id][selection.content.tell()] = times_s
        return values, times_s, header

    limits.check_extent(0, len(selection.content.getbuffer()) / 8)
    with capture_log_errors("pyxdf") as errors, np.errstate(all="ignore"):
        streams, _ = pyxdf.load_xdf(selection.content, on_chunk=keep_timestamps, dejitter_timestamps=False)
    selection.is_damaged |= bool(errors)
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    for stream in streams:
        chunks = chunk_timestamps[stream["info"]["stream_id"]]
        # Some bridges send Unix time. The clock offsets are still on the LSL clock, and do not apply to it.
        sender_times_s = np.concatenate(list(chunks.values()))[: len(stream["time_stamps"])]
        if _is_unix(sender_times_s) and not _is_unix(stream["clock_times"]):
            stream["time_stamps"] = sender_times_s
        elif len(_find_resets(stream["time_stamps"])):
            _synchronize_overlapping_clocks(stream, sender_times_s)
        last_indices = np.cumsum([len(times_s) for times_s in chunks.values()]) - 1
        stream["chunk_ends"] = np.array(list(chunks)), stream["time_stamps"].take(last_indices, mode="clip")
    _move_to_unix_time(name, streams)
    return streams


def _find_resets(times_s: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(times_s) < -_MIN_RESET_S) + 1


def _synchronize_overlapping_clocks(stream: dict[str, Any], sender_times_s: np.ndarray) -> None:
    """pyxdf assigns samples to a clock by their timestamps, which fails if a restarted clock shows the same ones."""
    resets, clock_resets = _find_resets(sender_times_s), _find_resets(stream["clock_times"])
    if len(resets) == len(clock_resets) > 0:
        measurements = np.split(np.array([stream["clock_times"], stream["clock_values"]]), clock_resets, axis=1)
        runs = zip(np.split(sender_times_s, resets), measurements, strict=True)
        stream["time_stamps"] = np.concatenate([run_s + np.interp(run_s, *offsets) for run_s, offsets in runs])


def _is_unix(times_s: Sequence[float] | np.ndarray) -> bool:
    return len(times_s) > 0 and get_unix_unit_s(times_s[len(times_s) // 2]) == 1


def _move_to_unix_time(name: str, streams: list[dict[str, Any]]) -> None:
    """If only some streams have Unix time, shift the others to it. Neighboring chunks were received together."""
    unix_streams = [stream for stream in streams if _is_unix(stream["time_stamps"])]
    lsl_streams = [stream for stream in streams if not _is_unix(stream["time_stamps"])]
    if not unix_streams or not lsl_streams:
        return
    reference, other = (
        max(group, key=lambda stream: len(stream["time_stamps"])) for group in (unix_streams, lsl_streams)
    )
    (reference_offsets, reference_s), (offsets, times_s) = reference["chunk_ends"], other["chunk_ends"]
    is_interleaved = (reference_offsets[0] < offsets) & (offsets < reference_offsets[-1])
    if is_interleaved.any():
        shift_s = np.median((np.interp(offsets, reference_offsets, reference_s) - times_s)[is_interleaved])
    else:
        first_times_s = [other["time_stamps"][0], *np.add(reference["clock_times"], reference["clock_values"])[:1]]
        shift_s = reference["time_stamps"][0] - min(first_times_s)
    for stream in lsl_streams:
        stream["time_stamps"] += shift_s
    issue_warning(
        f"{name}: the stream {reference['info']['name'][0]!r} has Unix time and {other['info']['name'][0]!r} the LSL "
        "clock; they are aligned by their order of arrival, which may be off by a second or more"
    )
