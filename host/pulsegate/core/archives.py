"""Open zip archives within the size limits."""

import zipfile
from pathlib import Path

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError

_MAX_NAME_LENGTH = 1024
_MAX_DEPTH = 32


def open_archive(path: Path, max_bytes: int = limits.FILE_BYTES) -> zipfile.ZipFile:
    """Open a zip that unpacks to at most `max_bytes`. zipfile never returns more than a member's header declares."""
    archive = zipfile.ZipFile(path)
    try:
        for member in archive.infolist():
            _check_member(member)
        if (member_count := len(archive.infolist())) > limits.ARCHIVE_MEMBERS:
            raise PulsegateError(
                f"the archive has {member_count:,} files, over the limit of {limits.ARCHIVE_MEMBERS:,}"
            )
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size, max_bytes)
    except PulsegateError:
        archive.close()
        raise
    return archive


def _check_member(member: zipfile.ZipInfo) -> None:
    name = member.filename
    # zipfile.Path lists every directory that a name implies, and in older Pythons loops forever on a name like //a.
    if len(name) > _MAX_NAME_LENGTH or name.count("/") > _MAX_DEPTH or name.startswith("//"):
        raise PulsegateError(
            f"the member name {name[:40]!r} is malformed, too long or too deep "
            f"(limits: {_MAX_NAME_LENGTH} characters, {_MAX_DEPTH} directories)"
        )
    # zipfile decompresses the other methods without a bound on each step's output.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PulsegateError(f"{name} is compressed with a method other than deflate; unpack the archive first")


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """ZipFile.read would decompress up to a gigabyte before detecting that the header understates the size."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)
