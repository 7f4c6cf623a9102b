"""EDF, EDF+ and BDF, through edfio."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.extras import import_optional
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import identify_columns, reject_unrecognized
from pulsegate.readers.damage import warn_of_truncation
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, get_only_file, get_suffix, open_file
from pulsegate.signals import timestamps
from pulsegate.signals.recording import Recording

_SUFFIXES = (".edf", ".bdf")


def is_recognized(files: Sequence[File]) -> bool:
    return any(get_suffix(file) in _SUFFIXES for file in files)


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    edfio = import_optional("edfio", "formats")
    file = get_only_file(files, *_SUFFIXES)
    with open_file(file) as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="edfio")  # of the file's size, checked here
        is_bdf, expected_size = _read_layout(stream)
        stream.seek(0)
        # From a path, edfio loads only the channels that are used.
        source = file if isinstance(file, Path) and file.suffix.lower() in _SUFFIXES else stream.read()
        size = source.stat().st_size if isinstance(source, Path) else len(source)
        if expected_size and size > expected_size:
            source = stream.read(expected_size) if isinstance(source, Path) else source[:expected_size]
        edf = (edfio.read_bdf if is_bdf else edfio.read_edf)(source, header_encoding="latin-1")
    limits.check_extent(edf.duration, 0)
    if not edf.is_continuous:
        raise PulsegateError("the EDF+ file is discontinuous; export each part as a file of its own")
    zone = timestamps.find_zone(read_options.timezone)  # EDF has local time, and names no zone
    start_s = 0.0
    if zone and not edf.local_recording_identification.startswith("Startdate X"):
        start_s = timestamps.convert_to_unix_s(timestamps.parse_timestamp(edf.startdatetime.isoformat()), zone)
    labels = [_decode_field(signal.label) for signal in edf.signals]
    units = [_decode_field(signal.physical_dimension) for signal in edf.signals]
    channels = []
    for column in identify_columns(labels, read_options, units, is_free_text=True):
        signal = edf.signals[column.index]
        if signal.physical_min == signal.physical_max or signal.digital_min == signal.digital_max:
            raise PulsegateError(f"{column} has an empty range, so its values have no scale")
        if column.signal != "time":
            channels.append(Channel(column, signal.data, rate_hz=signal.sampling_frequency, start_s=start_s))
    if not channels:
        reject_unrecognized(labels)
    tags_s = [start_s + annotation.onset for annotation in edf.annotations]
    recording = assemble_recording(name, channels, read_options, tags_s)
    if expected_size and size < expected_size:
        warn_of_truncation(recording, file.name)
    elif expected_size and size > expected_size:
        issue_warning(
            f"{name}: ignored {size - expected_size:,} bytes after the last record, which ends at {edf.duration:g} s"
        )
    return recording


def _read_layout(stream: IO[bytes]) -> tuple[bool, int | None]:
    """Whether samples have 24 bits, and the size that the header implies. edfio would read spare bytes as records."""
    header = stream.read(256)
    is_bdf, record_count, signal_count = header[:1] == b"\xff", int(header[236:244]), int(header[252:256])
    fields = stream.read(224 * max(signal_count, 0))[216 * signal_count :]
    record_size = (3 if is_bdf else 2) * sum(int(fields[start : start + 8]) for start in range(0, len(fields), 8))
    # A count of -1 stands for "still recording".
    return is_bdf, 256 * (1 + signal_count) + record_count * record_size if record_count > 0 else None


def _decode_field(text: str) -> str:
    """The standard demands ASCII. Writers put µ and ° in Latin-1 or in UTF-8."""
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text
