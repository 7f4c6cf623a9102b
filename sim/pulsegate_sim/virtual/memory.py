"""The virtual board's memory, behind a worst-case non-coherent cache.

What the processor writes reaches the DMA only through a flush, and what the DMA writes reaches the processor only
through an invalidate.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pynq.buffer import PynqBuffer

from pulsegate.core.stages import time_stage

FIRST_ADDRESS = 0x1000_0000
PAGE_BYTES = 4096


@dataclass(frozen=True, eq=False)
class Allocation:
    address: int
    cached: NDArray[np.uint8]
    stored: NDArray[np.uint8]


class Buffer(PynqBuffer):
    device: Any = None  # pynq assigns this attribute, which NumPy 2 defines as read-only


class Memory:
    """To pynq's buffers this is the device that they flush and invalidate through."""

    def __init__(self) -> None:
        self._allocations: list[Allocation] = []
        self._next_address = FIRST_ADDRESS

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        cached = np.zeros(shape, dtype).reshape(-1).view(np.uint8)
        allocation = Allocation(self._next_address, cached, np.zeros_like(cached))
        self._allocations.append(allocation)
        # At least a page stays unmapped after it, so that an overrun is an error.
        self._next_address += (len(cached) // PAGE_BYTES + 2) * PAGE_BYTES
        return Buffer(shape, dtype, buffer=cached, device=self, device_address=allocation.address, bo=allocation)

    @time_stage("kernel")
    def flush(self, allocation: Allocation, offset: int, virtual_address: int, size: int) -> None:
        allocation.stored[offset : offset + size] = allocation.cached[offset : offset + size]

    @time_stage("kernel")
    def invalidate(self, allocation: Allocation, offset: int, virtual_address: int, size: int) -> None:
        allocation.cached[offset : offset + size] = allocation.stored[offset : offset + size]

    def find_region(self, address: int, size: int) -> NDArray[np.uint8] | None:
        """The bytes in DRAM, or None unless they lie within one buffer."""
        for allocation in self._allocations:
            offset = address - allocation.address
            if 0 <= offset <= len(allocation.stored) - size:
                return allocation.stored[offset : offset + size]
        return None
