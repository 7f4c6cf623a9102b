"""Limits on the size of input. They are checked before memory is allocated, so that oversized input fails fast."""

from pulsegate.core.errors import PulsegateError

RECORDING_S = 14 * 24 * 3600
RECORDING_SAMPLES = 500_000_000  # in all signals together: 2 GB as float32
RATE_HZ = 20_000
SLOTS_PER_SAMPLE = 100  # grid slots for each actual sample; the other slots are gaps
FILE_BYTES = 8 * 10**9  # of one file, or of all that an archive unpacks to
LINE_CHARACTERS = 65_536
TABLE_ROWS = 1_000_000  # for tables that are read whole, such as labels
ARCHIVE_MEMBERS = 20_000
COMPRESSION_RATIO = 200  # real signals compress 3 to 20 times, and a zip bomb 1,000 times
MODEL_BYTES = 256 * 10**6
MANIFEST_BYTES = 8 * 10**6

_ALWAYS_ALLOWED_SLOTS = 6_000_000  # a day of BVP
_ALWAYS_ALLOWED_UNPACKED_BYTES = 16 * 10**6  # a short, flat signal may have any compression ratio


def check_size(size_bytes: int, max_bytes: int, description: str) -> None:
    if size_bytes > max_bytes:
        raise PulsegateError(
            f"{description} takes {size_bytes / 1e6:,.0f} MB, over the limit of {max_bytes / 1e6:,.0f} MB"
        )


def check_extent(duration_s: float, sample_count: float) -> None:
    """Reject a signal or a recording that is too long. Call it before allocating."""
    if not duration_s <= RECORDING_S:
        raise PulsegateError(
            f"the data span {duration_s / 86400:,.1f} days, over the limit of {RECORDING_S // 86400} days"
        )
    if not sample_count <= RECORDING_SAMPLES:
        raise PulsegateError(f"the data have {sample_count:,.0f} samples, over the limit of {RECORDING_SAMPLES:,}")


def check_gaps(sample_count: int, slot_count: float, duration_s: float) -> None:
    """Gaps take memory as samples do, so a small file must not spread its few samples over a huge array."""
    check_extent(duration_s, slot_count)
    if slot_count > max(_ALWAYS_ALLOWED_SLOTS, SLOTS_PER_SAMPLE * sample_count):
        raise PulsegateError(
            f"{sample_count:,} samples are spread over {duration_s / 3600:,.0f} hours; split the recording at the gaps"
        )


def check_unpacked(unpacked_bytes: int, packed_bytes: int, max_bytes: int = FILE_BYTES) -> None:
    check_size(unpacked_bytes, max_bytes, "the unpacked content")
    if unpacked_bytes > max(_ALWAYS_ALLOWED_UNPACKED_BYTES, COMPRESSION_RATIO * packed_bytes):
        raise PulsegateError(f"the file unpacks to over {COMPRESSION_RATIO} times its size of {packed_bytes:,} bytes")
