"""Keep a study's samples in a temporary file, so that only the recording in use takes memory."""

import mmap
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from pulsegate.signals.recording import Recording, Signal

_MIN_STORED_BYTES = 16_384  # a smaller signal stays in memory


class LazySignals(Mapping[str, Signal]):
    """Signals that are fetched on each access. A fetched signal stays mapped for as long as it is referenced."""

    def __init__(self, fetchers: Mapping[str, Callable[[], Signal]]) -> None:
        self._fetchers = fetchers

    def __getitem__(self, name: str) -> Signal:
        return self._fetchers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._fetchers

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetchers)

    def __len__(self) -> int:
        return len(self._fetchers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the samples themselves. They are copied, since each map takes a file descriptor."""
        return dict, ({name: replace(signal, values=signal.values.copy()) for name, signal in self.items()},)


def select_signals(recording: Recording, sources: Mapping[str, str]) -> Recording:
    """The recording with only some signals, still unfetched. `sources` maps each new name to the old one."""
    fetch = recording.signals.__getitem__
    fetchers = {name: partial(fetch, source) for name, source in sources.items() if source in recording.signals}
    return replace(recording, signals=LazySignals(fetchers))


class SignalStore:
    """The file has no name, so nobody else can open it and even a killed run leaves nothing behind."""

    def store_recording(self, recording: Recording) -> Recording:
        """The same recording, with its samples moved to the temporary file."""
        fetchers = {name: self._store_signal(signal) for name, signal in recording.signals.items()}
        return replace(recording, signals=LazySignals(fetchers))

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _store_signal(self, signal: Signal) -> Callable[[], Signal]:
        values = np.ascontiguousarray(signal.values)
        with suppress(OSError):  # on a full disk it stays in memory: an error would be reported as an unusable trial
            if values.nbytes >= _MIN_STORED_BYTES:
                offset = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY, 1)
                if self._file.write(values.data) == values.nbytes:
                    return partial(
                        self._fetch_signal, replace(signal, values=np.empty(0)), offset, values.shape, values.nbytes
                    )
        return lambda: signal

    def _fetch_signal(self, template: Signal, offset: int, shape: tuple[int, ...], byte_count: int) -> Signal:
        mapped = mmap.mmap(self._file.fileno(), byte_count, access=mmap.ACCESS_READ, offset=offset)
        return replace(template, values=np.frombuffer(mapped, dtype=np.float32).reshape(shape))
