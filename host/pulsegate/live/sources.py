"""Open the stream that the command line's SOURCE names."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pulsegate.live.lines import open_serial, read_descriptor
from pulsegate.live.lsl import open_lsl
from pulsegate.live.stream import Stream
from pulsegate.readers.options import ReadOptions

_LSL = re.compile(r"lsl(?::(.*))?")


def is_stream(source: str) -> bool:
    return source == "-" or bool(_LSL.fullmatch(source)) or Path(source).is_char_device()


@contextmanager
def open_stream(source: str, baud: int, read_options: ReadOptions) -> Iterator[Stream]:
    if source == "-":
        # Piped input may be an old file, so only its own timestamps can date it.
        yield Stream(
            "standard input", read_descriptor(sys.stdin.fileno(), read_options), read_options, in_real_time=False
        )
        return
    lsl = _LSL.fullmatch(source)
    with open_lsl(lsl[1] or "", read_options) if lsl else open_serial(source, baud, read_options) as arrivals:
        yield Stream(source, arrivals, read_options, in_real_time=True)
