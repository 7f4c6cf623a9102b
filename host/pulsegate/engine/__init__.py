"""The engine as the host sees it: integer networks, their assembly, and the backends that run them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from pulsegate.core.errors import PulsegateError
from pulsegate.core.plugins import get_entry_points

if TYPE_CHECKING:
    from pulsegate.engine.protocol import Transport, Words
    from pulsegate.engine.runtime import Engine

PYNQ_BOARD = Path("/proc/device-tree/chosen/pynq_board")  # the pynq library's own test for being on a board
SERIAL_PREFIX = "serial:"

_shared_transports: ContextVar[dict[str, Transport] | None] = ContextVar("shared_transports", default=None)


def list_backends() -> list[str]:
    return sorted(get_entry_points("backends"))


def default_backend() -> str:
    return "pynq" if PYNQ_BOARD.exists() else "csim"


def is_hardware_backend(backend: str | None) -> bool:
    """Whether the backend is an FPGA, which only one process can open at a time."""
    name = backend or default_backend()
    return name == "pynq" or name.startswith(SERIAL_PREFIX)


def open_engine(backend: str | None = None) -> Engine:
    """Connects to a backend by name. One that is missing is an error, never replaced by another."""
    from pulsegate.engine.runtime import Engine

    name, transports = backend or default_backend(), _shared_transports.get()
    if transports is None:
        return Engine(_open_transport(name), name)
    if name not in transports:
        transports[name] = _open_transport(name)
    return Engine(_SharedTransport(transports[name]), name)


@contextmanager
def keep_backends_open() -> Iterator[None]:
    """Within this block, `open_engine` connects to each backend once. Use the engines one after another."""
    transports: dict[str, Transport] = {}
    token = _shared_transports.set(transports)
    try:
        yield
    finally:
        _shared_transports.reset(token)
        for transport in transports.values():
            transport.close()


def _open_transport(name: str) -> Transport:
    if name.startswith(SERIAL_PREFIX) and (port := name.removeprefix(SERIAL_PREFIX)):
        from pulsegate.engine.backends.serial.driver import SerialDriver

        return SerialDriver(port)
    backends = get_entry_points("backends")
    if name not in backends:
        raise PulsegateError(f"there is no backend {name!r}; choose from {', '.join(list_backends())}, serial:PORT")
    return backends[name].load()()


class _SharedTransport:
    """A transport that stays open when its engine is closed."""

    def __init__(self, transport: Transport) -> None:
        self.max_words, self._transport = transport.max_words, transport

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        return self._transport.exchange_words(request, reply_words)

    def close(self) -> None:
        pass
