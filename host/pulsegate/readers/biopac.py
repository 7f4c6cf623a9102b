"""Biopac's AcqKnowledge files, through bioread."""

import warnings
from collections.abc import Sequence
from typing import Any

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.extras import import_optional
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import identify_columns, reject_unrecognized
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, capture_log_errors, get_only_file, get_suffix, open_file
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.sample_grid import join_segments


def is_recognized(files: Sequence[File]) -> bool:
    return any(get_suffix(file) == ".acq" for file in files)


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    bioread = import_optional("bioread", "formats")
    with open_file(get_only_file(files, ".acq")) as stream, capture_log_errors("bioread"), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # bioread draws hundreds from ctypes and NumPy
        headers = bioread.read_headers(stream)
        if headers is None or not headers.channels:
            raise PulsegateError("the file is damaged, or is no AcqKnowledge file")
        sample_count = sum(channel.point_count for channel in headers.channels)
        limits.check_extent(0, sample_count)
        limits.check_unpacked(8 * sample_count, stream.seek(0, 2))
        labels, units = zip(*((channel.name, channel.units) for channel in headers.channels), strict=True)
        columns = [column for column in identify_columns(labels, read_options, units, True) if column.signal != "time"]
        if not columns:
            reject_unrecognized(labels)
        stream.seek(0)
        data = bioread.read_file(stream, channel_indexes=[column.index for column in columns])
    markers = data.event_markers or []
    segments = _list_segments(name, markers, data.samples_per_second)
    channels = []
    for column in columns:
        source = data.channels[column.index]
        whole = Signal(source.data, source.samples_per_second)
        ends_s = [*(offset_s for offset_s, _ in segments[1:]), whole.end_s]
        parts = [
            Signal(values, whole.rate_hz, start_s)
            for (offset_s, start_s), end_s in zip(segments, ends_s, strict=True)
            if len(values := whole.slice(offset_s, end_s).values)
        ]
        signal = join_segments(parts or [whole])
        channels.append(Channel(column, signal.values, rate_hz=signal.rate_hz, start_s=signal.offset_s))
    tags_s = []
    for marker in markers:
        if marker.type_code != "apnd":
            tag_s = marker.sample_index / data.samples_per_second
            offset_s, start_s = max((one for one in segments if one[0] <= tag_s), default=segments[0])
            tags_s.append(start_s + tag_s - offset_s)
    return assemble_recording(name, channels, read_options, tags_s)


def _list_segments(name: str, markers: Sequence[Any], rate_hz: float) -> list[tuple[float, float]]:
    """Each acquisition's offset in the data and its Unix time. AcqKnowledge appends them with no pause between."""
    appends = sorted((marker for marker in markers if marker.type_code == "apnd"), key=lambda one: one.sample_index)
    if appends and appends[0].sample_index == 0 and all(marker.date_created_utc for marker in appends):
        return [(marker.sample_index / rate_hz, marker.date_created_utc.timestamp()) for marker in appends]
    if joints := [f"{marker.sample_index / rate_hz:.1f} s" for marker in appends if marker.sample_index]:
        issue_warning(f"{name}: acquisitions are appended at {', '.join(joints[:5])}, after pauses of unknown length")
    return [(0.0, 0.0)]
