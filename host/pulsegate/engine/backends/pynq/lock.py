"""Mutual exclusion on the engine, between processes and between drivers in one process."""

import fcntl
import os
from pathlib import Path
from typing import TextIO

from pulsegate.core.errors import PulsegateError


def acquire_lock(path: Path) -> TextIO:
    """Lock `path` until the returned file is closed or the process ends for any reason."""
    file = path.open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        owner_pid = path.read_text().strip() or "(unknown)"
        raise PulsegateError(
            f"the engine is in use by process {owner_pid}, which holds {path}; stop it, or close its engine"
        ) from None
    file.truncate(0)
    print(os.getpid(), file=file, flush=True)
    return file
