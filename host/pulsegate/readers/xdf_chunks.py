"""Select the XDF chunks that pyxdf is to decode. pyxdf trusts every length in a file, and would load every stream."""

import io
import itertools
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError

_STREAM_HEADER, _SAMPLES, _CLOCK_OFFSET, _STREAM_FOOTER = 2, 3, 4, 6
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")  # the recorder writes one every ten seconds
_MAX_STREAM_COUNT = 256
_MAX_CHANNEL_COUNT = 2048
_MAX_CLOCK_RESET_COUNT = 100


@dataclass
class ChunkSelection:
    content: io.BytesIO = field(default_factory=io.BytesIO)  # an XDF file with the selected streams
    headers: dict[int, Element] = field(default_factory=dict)  # of all streams, by ID
    is_truncated: bool = False
    is_damaged: bool = False


def select_chunks(content: Any, is_selected: Callable[[Element], bool]) -> ChunkSelection:
    """The complete chunks of the streams whose header `is_selected`. `content` is bytes or a memory map."""
    if content[:4] != b"XDF:":
        raise PulsegateError(f"expected an XDF file, which starts with b'XDF:', found {content[:4]!r}")
    selection, offset, size = ChunkSelection(), 4, len(content)
    selection.content.write(b"XDF:")
    clock_offsets: dict[int, list[tuple[float, float]]] = {}  # of the selected streams
    while offset < size:
        length_size = content[offset]
        start = offset + 1 + length_size
        end = start + int.from_bytes(content[offset + 1 : start], "little")
        if length_size not in (1, 4, 8) or not start + 2 <= end <= size:
            boundary = content.find(_BOUNDARY, offset + 1)
            selection.is_truncated, selection.is_damaged = boundary < 0, selection.is_damaged or boundary >= 0
            offset = size if boundary < 0 else boundary + len(_BOUNDARY)
            continue
        tag, stream_id = struct.unpack("<HI", content[start : start + 6]) if end >= start + 6 else (0, 0)
        is_valid = tag not in (_SAMPLES, _CLOCK_OFFSET, _STREAM_FOOTER) or stream_id in selection.headers
        if tag == _STREAM_HEADER and (is_valid := stream_id not in selection.headers):
            selection.headers[stream_id] = _parse_header(content[start + 6 : end], len(selection.headers))
            if is_selected(selection.headers[stream_id]):
                clock_offsets[stream_id] = []
        elif tag == _SAMPLES:  # each sample takes at least two bytes
            count_end = start + 7 + content[min(start + 6, end - 1)]
            is_valid &= 2 * int.from_bytes(content[start + 7 : count_end], "little") <= end - count_end
            is_valid &= content[count_end : min(count_end + 1, end)] in (b"", b"\0", b"\x08")  # the size of a timestamp
        elif tag == _CLOCK_OFFSET and (is_valid := is_valid and end - start == 22):
            time_s, offset_s = struct.unpack("<dd", content[start + 6 : end])
            if is_valid := abs(time_s) + abs(offset_s) < 1e13:
                clock_offsets.get(stream_id, []).append((time_s, offset_s))
        selection.is_damaged |= not is_valid
        is_own = tag in (_STREAM_HEADER, _SAMPLES, _CLOCK_OFFSET, _STREAM_FOOTER) and stream_id in clock_offsets
        if is_valid and (is_own or content[start + 2 : min(end, start + 19)] == _BOUNDARY):
            selection.content.write(content[offset:end])
        offset = end
    for measurements in clock_offsets.values():
        _check_clock_resets(measurements)
    selection.content.seek(0)
    return selection


def _parse_header(xml: bytes, previous_count: int) -> Element:
    if previous_count >= _MAX_STREAM_COUNT:
        raise PulsegateError(f"the file has over {_MAX_STREAM_COUNT} streams")
    limits.check_size(len(xml), limits.MANIFEST_BYTES, "a stream's header")
    header = fromstring(xml.decode(errors="replace"))
    if not 0 < (channel_count := int(header.findtext("channel_count", "0"))) <= _MAX_CHANNEL_COUNT:
        raise PulsegateError(f"a stream has channel_count={channel_count}, expected 1 to {_MAX_CHANNEL_COUNT}")
    return header


def _check_clock_resets(measurements: list[tuple[float, float]]) -> None:
    """pyxdf runs an iterative fit for each reset."""
    pairs = itertools.pairwise(measurements)
    reset_count = sum(after[0] < before[0] or abs(after[1] - before[1]) > 1 for before, after in pairs)
    if reset_count > _MAX_CLOCK_RESET_COUNT:
        raise PulsegateError(f"a stream's clock restarts over {_MAX_CLOCK_RESET_COUNT} times")
