"""Empatica EmbracePlus raw data, through fastavro: Avro files of up to half an hour each."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.core.extras import import_optional
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import Column
from pulsegate.readers.damage import warn_of_damage
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, get_suffix, open_file
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.sample_grid import join_segments

_COLUMNS = (
    Column("bvp", "bvp"),
    Column("eda", "eda", "us"),
    Column("temp", "temperature", "c"),
    Column("acc", "accelerometer", "g"),
)
_NOMINAL_RATES_HZ = {"bvp": 64, "eda": 4, "temp": 1, "acc": 64}
_UNREADABLE = "cut off, damaged or not EmbracePlus raw data"
_MAX_BLOCK_BYTES = 64 * 10**6  # a chunk takes about 2 MB
_MAX_FIELD_COUNT = 100_000  # a chunk has under a hundred, and a small schema can describe billions
_SIZED_TYPES = ("boolean", "bytes", "string", "float", "double", "int", "long")


def is_recognized(files: Sequence[File]) -> bool:
    return any(get_suffix(file) == ".avro" for file in files)


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    fastavro = import_optional("fastavro", "formats")
    files = [file for file in files if get_suffix(file) == ".avro"]
    segments: dict[Column, list[Signal]] = {column: [] for column in _COLUMNS}
    tags_s: set[float] = set()
    devices, errors, sample_count = set(), [], 0
    for file in files:
        try:
            with wrap_errors(file.name if len(files) > 1 else name, _UNREADABLE), open_file(file) as stream:
                for record in _iter_records(fastavro, stream):
                    tags_us = (record["rawData"].get("tags") or {}).get("tagsTimeMicros", ())
                    chunk = {column: _read_segment(record, column) for column in _COLUMNS}
                    devices.add(str(record.get("deviceSn")))
                    tags_s.update(int(tag_us) / 1e6 for tag_us in tags_us)
                    for column, segment in chunk.items():
                        segments[column] += [segment] if segment else []
                        sample_count += segment.values.size if segment else 0
        except PulsegateError as error:
            errors.append(error)
        limits.check_extent(0, sample_count)
        if len(devices) > 1:
            raise PulsegateError(f"found data from more than one wristband ({', '.join(sorted(devices))})")
    channels, skipped_spans_s = [], []
    for column in _COLUMNS:
        valid_segments = []
        for segment in segments.pop(column):
            if 0 < segment.rate_hz <= limits.RATE_HZ:
                valid_segments.append(segment)
            else:
                duration_s = len(segment.values) / _NOMINAL_RATES_HZ[column.signal]
                skipped_spans_s.append((segment.offset_s, segment.offset_s + duration_s))
        if valid_segments:
            signal = join_segments(valid_segments)
            channels.append(Channel(column, signal.values, rate_hz=signal.rate_hz, start_s=signal.offset_s))
    if not channels:
        raise errors[0] if errors else PulsegateError("no samples with a valid sampling rate")
    recording = assemble_recording(name, channels, read_options, list(tags_s))
    if errors:
        warn_of_damage(recording, f"skipped {len(errors)} of {len(files)} files ({errors[0]})")
    if skipped_spans_s:
        spans_s = np.array(skipped_spans_s) - (recording.start_unix_s or 0)
        issue_warning(
            f"{name}: skipped chunks with no valid sampling rate between {spans_s.min():.1f} and {spans_s.max():.1f} s"
        )
    return recording


def _iter_records(fastavro: Any, stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    """fastavro trusts the counts in a file, so the limits are checked before it decodes each block."""
    blocks = fastavro.block_reader(stream)
    if blocks.codec not in ("null", "deflate", "snappy"):
        raise PulsegateError(f"the codec {blocks.codec!r} is not that of EmbracePlus raw data")
    fields_per_record, field_count = _count_fields(blocks.writer_schema, {}), 0
    for block in blocks:
        limits.check_unpacked(len(block.bytes_.getbuffer()), block.size, _MAX_BLOCK_BYTES)
        field_count += fields_per_record * max(block.num_records, 0)
        if field_count > _MAX_FIELD_COUNT:
            raise PulsegateError(f"the file has over {_MAX_FIELD_COUNT:,} fields")
        yield from block


def _count_fields(schema: Any, counts_by_name: dict[str, int]) -> int:
    """An array counts as one field, since each of its items takes at least a byte of the block."""
    match schema:
        case list():  # a union
            return max((_count_fields(member, counts_by_name) for member in schema), default=1)
        case {"type": "record" | "error", "name": name, "fields": fields}:
            name = name.rpartition(".")[2]
            counts_by_name[name] = _MAX_FIELD_COUNT + 1  # a record that contains itself has no bound
            counts_by_name[name] = 1 + sum(_count_fields(field["type"], counts_by_name) for field in fields)
            return counts_by_name[name]
        case {"type": "array", "items": item_type} | {"type": "map", "values": item_type}:
            if item_type not in _SIZED_TYPES:
                raise PulsegateError(f"an array of {str(item_type)[:40]} is not EmbracePlus raw data")
            return 1
        case {"type": inner_schema}:
            return _count_fields(inner_schema, counts_by_name)
    return counts_by_name.get(schema.rpartition(".")[2], 1)


def _read_segment(record: dict[str, Any], column: Column) -> Signal | None:
    """A sensor's samples in one record. A sensor that was not used has none, and zeros in all its other fields."""
    data = record["rawData"].get(column.label)
    if not data or not data["x" if column.signal == "acc" else "values"]:
        return None
    with np.errstate(over="ignore"):
        if column.signal == "acc":
            counts = np.stack([np.fromiter(data[axis], np.int64, len(data[axis])) for axis in "xyz"], axis=1)
            values = counts.astype(np.float32) * np.float32(
                _get_g_per_count(data["imuParams"], record["schemaVersion"])
            )
        else:
            values = np.fromiter(data["values"], np.float64, len(data["values"]))
    return Signal(values, data["samplingFrequency"], data["timestampStart"] / 1e6)


def _get_g_per_count(imu: dict[str, float], version: dict[str, int]) -> float:
    if (version["major"], version["minor"], version["patch"]) >= (6, 5, 0):
        return imu["conversionFactor"]
    return (imu["physicalMax"] - imu["physicalMin"]) / (imu["digitalMax"] - imu["digitalMin"])
