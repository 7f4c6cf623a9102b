"""An overlay is a .bit and the .hwh that describes it. The .bit's SHA-256 in the .hwh shows that they match.

Reading a register that the .hwh lists and the .bit lacks hangs the whole board, so the check comes first.
"""

import hashlib
from pathlib import Path

from pulsegate.core.errors import PulsegateError
from pulsegate.core.files import write_atomically


def write_overlay_files(bitfile: Path, bitstream: bytes, handoff: bytes) -> None:
    """Write the .bit, and beside it the .hwh with the digest."""
    with write_atomically(bitfile, "wb") as bit, write_atomically(bitfile.with_suffix(".hwh"), "wb") as hwh:
        bit.write(bitstream)
        hwh.write(handoff + b"\n" + _format_digest_comment(bitstream) + b"\n")


def check_overlay_files(bitfile: Path) -> None:
    """Reject a .bit that lacks the .hwh from the same build."""
    handoff = bitfile.with_suffix(".hwh")
    try:
        is_match = _format_digest_comment(bitfile.read_bytes()) in handoff.read_bytes()
    except OSError as error:
        raise PulsegateError(
            f"cannot read the overlay's {error.filename}: {error.strerror}; `make bitstream` builds the .bit and .hwh"
        ) from error
    if not is_match:
        raise PulsegateError(f"{handoff} does not belong to {bitfile.name}: copy both from one `make bitstream`")


def _format_digest_comment(bitstream: bytes) -> bytes:
    return f"<!-- describes the bitstream with SHA-256 {hashlib.sha256(bitstream).hexdigest()} -->".encode()
