"""WFDB records, as PhysioNet publishes them, through the wfdb package."""

from collections.abc import Sequence
from pathlib import Path

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import identify_columns, reject_unrecognized
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, get_only_file, get_suffix
from pulsegate.signals import timestamps
from pulsegate.signals.recording import Recording


def get_header_path(path: Path) -> Path:
    """A record may also be given by its name alone, or by its signal file."""
    header_path = Path(f"{str(path).removesuffix('.dat')}.hea")
    return header_path if (path.suffix == ".dat" or not path.exists()) and header_path.is_file() else path


def is_recognized(files: Sequence[File]) -> bool:
    return any(get_suffix(file) == ".hea" for file in files)


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    wfdb = import_optional("wfdb", "formats")
    file = get_only_file(files, ".hea")
    if not isinstance(file, Path):
        raise PulsegateError("a WFDB record must be extracted from its archive first")
    limits.check_size(file.stat().st_size, limits.MANIFEST_BYTES, "the header")
    path = file.absolute()  # so that wfdb cannot take it for the name of a record to download
    header = wfdb.read_header(path)
    frame_size = sum(signal.samples_per_frame or 1 for signal in getattr(header, "signals", ())) or header.n_signals
    sample_count = (header.n_frames or 0) * frame_size
    limits.check_extent((header.n_frames or 0) / header.fs, sample_count)
    directory_bytes = sum(entry.stat().st_size for entry in path.parent.iterdir() if entry.is_file())
    limits.check_unpacked(8 * sample_count, directory_bytes)

    record = wfdb.read_record(path, layout="expanded")
    zone = timestamps.find_zone(read_options.timezone)  # WFDB has local time, and names no zone
    start_s = 0.0
    if zone and header.base_date and header.base_time is not None:
        start_s = timestamps.convert_to_unix_s(
            timestamps.parse_timestamp(f"{header.base_date} {header.base_time}"), zone
        )
    # PhysioNet's monitors end each name with a comma.
    labels = [(signal.name or "").strip(", ") for signal in record.metadata.signals]
    units = [signal.units or "" for signal in record.metadata.signals]
    values, frame_sizes = record.signals.values, record.signals.samples_per_frame
    channels = [
        Channel(column, values[column.index], rate_hz=header.fs * frame_sizes[column.index], start_s=start_s)
        for column in identify_columns(labels, read_options, units, is_free_text=True)
        if column.signal != "time"
    ]
    if not channels:
        reject_unrecognized(labels)
    return assemble_recording(name, channels, read_options)
