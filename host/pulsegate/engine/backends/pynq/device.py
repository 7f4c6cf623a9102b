"""Get pynq's device from any thread, and download to it from any directory."""

import asyncio
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pynq

from pulsegate.core.errors import PulsegateError

MIN_PYNQ_VERSION = (3, 1)  # 3.0 selects the clock controller by the host's CPU, not by the device

Result = TypeVar("Result")


def check_pynq_version() -> None:
    if tuple(map(int, re.findall(r"\d+", pynq.__version__))) < MIN_PYNQ_VERSION:
        raise PulsegateError(
            f"pynq {pynq.__version__} is installed, expected {'.'.join(map(str, MIN_PYNQ_VERSION))} or later; "
            "on a board, use the PYNQ 3.1 image"
        )


def call_in_event_loop(function: Callable[[], Result]) -> Result:
    """Constructing a pynq device needs an event loop. The calling thread may have none, or a running one."""

    async def call_function() -> Result:
        return function()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, call_function()).result()


def get_active_device() -> Any:
    if vars(pynq.Device).get("_devices") == []:
        del pynq.Device._devices  # pynq caches the empty result of a probe that failed
    try:
        return call_in_event_loop(lambda: pynq.Device.active_device)
    except RuntimeError as error:
        raise PulsegateError(f"pynq cannot open the FPGA: {error}") from error


@contextmanager
def redirect_xclbin(device: Any) -> Iterator[None]:
    """Make a download write loaded.xclbin to a temporary directory, where pynq uses the current one.

    Changing the current directory instead would redirect the relative paths of every other thread.
    """

    def load_xclbin(data: bytes) -> None:
        with TemporaryDirectory() as directory:
            path = Path(directory, "loaded.xclbin")
            path.write_bytes(data)
            device.handle.load_xclbin(str(path))

    device._xrt_download = load_xclbin
    try:
        yield
    finally:
        del device._xrt_download
