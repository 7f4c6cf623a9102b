"""Write XDF as LabRecorder does: for each stream, a chunk of samples twice a second and a clock offset every five."""

import struct
from itertools import pairwise

import numpy as np

TYPES = {"int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8", "float32": "<f4", "double64": "<f8"}


def _encode_length(number):
    return struct.pack("<BB", 1, number) if number < 256 else struct.pack("<BI", 4, number)


def encode_chunk(tag, content):
    return _encode_length(len(content) + 2) + struct.pack("<H", tag) + content


def _encode_samples(times_s, values, channel_format, has_timestamp):
    """The bytes of all samples, and where each starts."""
    if channel_format == "string":
        texts = [b"".join(_encode_length(len(text)) + text.encode() for text in row) for row in values]
        timestamps = [
            struct.pack("<Bd", 8, time) if is_written else b"\0"
            for time, is_written in zip(times_s, has_timestamp, strict=True)
        ]
        samples = [timestamp + text for timestamp, text in zip(timestamps, texts, strict=True)]
        return b"".join(samples), np.cumsum([0, *map(len, samples)])
    samples = np.zeros(
        len(values), [("size", "u1"), ("timestamp", "<f8"), ("values", TYPES[channel_format], values.shape[1:])]
    )
    samples["size"], samples["timestamp"], samples["values"] = 8 * has_timestamp, times_s, values
    is_present = np.ones((len(values), samples.itemsize), dtype=bool)
    is_present[:, 1:9] = has_timestamp[:, None]
    return samples.view(np.uint8)[is_present.ravel()].tobytes(), np.append(0, is_present.sum(axis=1).cumsum())


def encode_xdf_stream(
    number,
    name,
    content,
    times_s,
    values,
    rate_hz,
    labels=(),
    unit="",
    channel_format="float32",
    has_timestamp=None,
    **timing,
):
    """A stream's chunks, each with the time at which it is written. `timing` may have `offsets` and `chunk_s`.

    By default every other timestamp is left out where it is exactly one period after the last.
    """
    times_s = np.asarray(times_s, dtype=float)
    values = np.asarray(values).reshape(len(times_s), -1)
    channels = "".join(f"<channel><label>{label}</label><unit>{unit}</unit></channel>" for label in labels)
    header = (
        f"<info><name>{name}</name><type>{content}</type><channel_count>{values.shape[1]}</channel_count>"
        f"<nominal_srate>{rate_hz}</nominal_srate><channel_format>{channel_format}</channel_format>"
        f"<desc><channels>{channels}</channels></desc></info>"
    )
    if has_timestamp is None:
        is_regular = np.append(False, times_s[:-1] + (1 / rate_hz if rate_hz else 0) == times_s[1:])
        has_timestamp = ~is_regular | (np.arange(len(times_s)) % 2 == 0)
    samples, starts = _encode_samples(times_s, values, channel_format, has_timestamp)
    stream_id, rate_hz = struct.pack("<I", number), rate_hz or 1
    chunk_starts = [*range(0, len(times_s), max(1, round(timing.get("chunk_s", 0.5) * rate_hz))), len(times_s)]
    offsets = timing.get("offsets", [(time_s, 0.0) for time_s in times_s[:: round(5 * rate_hz)]])
    return [
        (-1, encode_chunk(2, stream_id + header.encode())),
        *(
            (
                first / rate_hz,
                encode_chunk(3, stream_id + _encode_length(end - first) + samples[starts[first] : starts[end]]),
            )
            for first, end in pairwise(chunk_starts)
        ),
        *(
            (5 * index, encode_chunk(4, stream_id + struct.pack("<dd", *offset)))
            for index, offset in enumerate(offsets)
        ),
        (np.inf, encode_chunk(6, stream_id + f"<info><sample_count>{len(times_s)}</sample_count></info>".encode())),
    ]


def encode_xdf_file(*streams):
    chunks = sorted((timed for stream in streams for timed in stream), key=lambda timed: timed[0])
    return b"".join(
        [b"XDF:", encode_chunk(1, b"<info><version>1.0</version></info>"), *(content for _, content in chunks)]
    )
