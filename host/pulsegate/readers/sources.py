"""Files on disk and inside zip archives, treated alike."""

import gzip
import io
import logging
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError

File = Path | zipfile.Path

LABELS_FILE = "labels.csv"

_HIDDEN_PREFIXES = (".", "__MACOSX")


def list_files(directory: File) -> list[File]:
    """The files at any depth, without hidden ones and macOS's resource forks."""
    if isinstance(directory, zipfile.Path):  # its iterdir would go through the whole archive for each directory
        names = [name.removeprefix(directory.at) for name in directory.root.namelist() if name.startswith(directory.at)]
        return [
            zipfile.Path(directory.root, directory.at + name)
            for name in sorted(names)
            if name[-1:] not in "/"
            and not any(part.startswith(_HIDDEN_PREFIXES) for part in name.split("/") if part != ".")
        ]
    files: list[Path] = []
    directories, entry_count = [directory], 0
    while directories:
        for entry in directories.pop().iterdir():
            entry_count += 1
            if entry_count > limits.ARCHIVE_MEMBERS:
                raise PulsegateError(f"the directory holds over {limits.ARCHIVE_MEMBERS:,} files")
            if not entry.name.startswith(_HIDDEN_PREFIXES) and (entry.is_dir() or entry.is_file()):
                (directories if entry.is_dir() else files).append(entry)
    return [*sorted(files)]


def get_stem(file: File) -> str:
    return PureWindowsPath(file.name.removesuffix(".gz")).stem  # some Windows tools put backslashes in a zip's names


def get_suffix(file: File) -> str:
    """In lower case. For a .gz file, the suffix of its content."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def get_only_file(files: Sequence[File], *suffixes: str) -> File:
    matches = [file for file in files if get_suffix(file) in suffixes]
    if len(matches) > 1:
        raise PulsegateError(f"expected one {suffixes[0]} file, found {len(matches)}; give the path of the recording")
    return matches[0]


class _BoundedGzipFile(gzip.GzipFile):
    """A gzip file does not reliably declare its size, so the limits are checked as it is read."""

    compressed_stream: IO[bytes]
    is_truncated = False

    def _check_limits(self, data: bytes) -> bytes:
        limits.check_unpacked(self.tell(), self.compressed_stream.tell())
        return data

    def read(self, size: Any = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(io.DEFAULT_BUFFER_SIZE), b""))
        return self._check_limits(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        """Text is read through this method, and keeps the lines before a truncation."""
        try:
            return self._check_limits(super().read1(size))
        except EOFError:
            self.is_truncated = True
            return b""


def is_truncated_gzip(stream: IO[bytes]) -> bool:
    return isinstance(stream, _BoundedGzipFile) and stream.is_truncated


@contextmanager
def open_file(file: File) -> Iterator[IO[bytes]]:
    """The bytes of a file, decompressed if its name ends in .gz."""
    if isinstance(file, Path):
        limits.check_size(file.stat().st_size, limits.FILE_BYTES, "the file")
    with file.open("rb") as stream:
        if file.name.lower().endswith(".gz"):
            decompressed: Any = _BoundedGzipFile(fileobj=stream)
            decompressed.compressed_stream = stream
            yield decompressed
        else:
            yield stream


@contextmanager
def capture_log_errors(logger_name: str) -> Iterator[list[logging.LogRecord]]:
    """Collect the errors that a format's library logs about a file, and keep its log off standard error."""
    logger, handler = logging.getLogger(logger_name), BufferingHandler(capacity=1 << 62)
    handler.setLevel(logging.ERROR)
    handlers, propagate = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield handler.buffer
    finally:
        logger.handlers, logger.propagate = handlers, propagate
