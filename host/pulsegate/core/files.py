"""Write files atomically, so that a killed process or a full disk never leaves a truncated one."""

import errno
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from pulsegate.core.errors import PulsegateError

PathLike = str | os.PathLike[str]

_WRITE_PERMISSIONS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def is_standard_output(path: PathLike) -> bool:
    return os.fspath(path) == "-"


def check_writable(path: Path) -> None:
    """Raise unless `path` is a writable file, or a new name in a writable directory."""
    if path.is_dir():
        raise PulsegateError(f"cannot write {path}: expected a file, found a directory")
    # Root passes os.access, and a rename ignores the permissions of the file that it replaces.
    if path.exists() and not (path.stat().st_mode & _WRITE_PERMISSIONS and os.access(path, os.W_OK)):
        raise PulsegateError(f"cannot write {path}: the file is read-only")
    if path.is_file() or not path.exists():
        directory = Path(os.path.realpath(path)).parent
        if not (directory.is_dir() and os.access(directory, os.W_OK)):
            raise PulsegateError(f"cannot write {path}: the directory {directory} does not exist or is read-only")


@contextmanager
def wrap_write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PulsegateError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def write_atomically(
    path: PathLike, mode: str = "w", get_destination: Callable[[Path], Path] = Path
) -> Iterator[IO[Any]]:
    """Open `path` for writing ("w" for UTF-8 text, or "wb"). It is replaced only if the block ends without error.

    `get_destination(path)` is called after the block, and may return another path to receive the content.
    """
    options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    with wrap_write_errors(path):
        check_writable(Path(path))
        if Path(path).exists() and not Path(path).is_file():
            # A pipe or a device such as /dev/null has no content to protect, and must not be replaced.
            with Path(path).open(mode, **options) as file:
                yield file
            return
        target = Path(os.path.realpath(path))  # preserves a symbolic link
        temporary_path = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        try:
            with temporary_path.open(mode, **options) as file:
                if target.exists():
                    shutil.copymode(target, temporary_path)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(os.path.realpath(get_destination(Path(path))))
        finally:
            temporary_path.unlink(missing_ok=True)


def open_output_stream(
    path: PathLike | None, get_destination: Callable[[Path], Path] = Path
) -> AbstractContextManager[IO[Any]]:
    """Open a text file with `write_atomically`, or standard output if `path` is None or "-"."""
    if path is None or is_standard_output(path):
        return open_standard_output()
    return write_atomically(path, "w", get_destination)


@contextmanager
def open_standard_output() -> Iterator[IO[Any]]:
    """Standard output, with a one-line error if its disk is full."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.ENOSPC:
            with suppress(OSError):
                sys.stdout.close()  # otherwise Python flushes again at exit, and reports the error twice
            raise PulsegateError(f"cannot write to standard output: {error.strerror}") from error
        raise
