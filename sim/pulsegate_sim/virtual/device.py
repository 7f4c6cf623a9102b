"""A pynq device with no hardware behind it: clock registers, memory, and a DMA once it has been programmed."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from pynq.metadata.runtime_metadata_parser import RuntimeMetadataParser
from pynq.pl_server.global_state import global_state_file_exists, load_global_state
from pynq.pl_server.xrt_device import XrtDevice
from pynqmetadata.frontends import Metadata

from pulsegate.engine.backends.pynq import design
from pulsegate_sim.simulator import Simulator
from pulsegate_sim.virtual.dma import AxiDma
from pulsegate_sim.virtual.memory import Memory

# The clock controllers' register blocks by address, with the I/O PLL as a PYNQ image boots it.
CLOCK_REGISTERS: dict[design.Family, dict[int, dict[int, int]]] = {
    design.ZYNQ_7000: {0xF800_0000: {0x108: 20 << 12}},  # 50 MHz x 20
    design.ZYNQ_ULTRASCALE: {0xFF5E_0000: {0x20: 1 << 16 | 90 << 8}, 0xFD1A_0000: {}},  # 33.3 MHz x 90 / 2
}


class VirtualDevice(XrtDevice):
    """Like a board's device, it needs an event loop to be constructed, and writes a file in each download."""

    device_info = SimpleNamespace(name="virtual", pcie_info=None)
    default_memory: Any = None

    def __init__(self, family: design.Family, kernel: Simulator) -> None:
        super().__init__(0, "virtual")
        self.capabilities = {"MEMORY_MAPPED": True}
        self.arch = family.machine
        self.kernel = kernel
        self.default_memory = Memory()
        self.dma: AxiDma | None = None
        self.active_shutdown_managers: set[int] = set()  # their addresses, in an overlay that was loaded before
        self._dma_address = family.dma_address
        self._clock_blocks = {}
        for address, registers in CLOCK_REGISTERS[family].items():
            self._clock_blocks[address] = block = np.zeros(128, np.uint32)
            for offset, value in registers.items():
                block[offset // 4] = value

    def _get_handle(self) -> None:
        self.handle = SimpleNamespace(load_xclbin=lambda path: Path(path).read_bytes())

    def get_bitfile_metadata(self, bitfile_name: str) -> Any:
        return RuntimeMetadataParser(Metadata(input=Path(bitfile_name).with_suffix(".hwh")))

    def download(self, bitstream: Any, parser: Any) -> None:
        self.shutdown()
        self._xrt_download(b"xclbin")
        if self.dma is None:
            length_bits = int(parser.ip_dict[design.DMA_CELL]["parameters"]["c_sg_length_width"])
            self.dma = AxiDma(self.kernel, self.default_memory, length_bits)
        self.dma.reset()
        self.post_download(bitstream, parser)

    def shutdown(self) -> None:
        """Stop the AXI masters that pynq's global state lists. That file belongs to a real FPGA, so it is only read."""
        if self.active_shutdown_managers and global_state_file_exists():
            self.active_shutdown_managers -= {ip.base_addr for ip in load_global_state().shutdown_ips.values()}
        if self.active_shutdown_managers:
            raise RuntimeError("the previous overlay's AXI masters are still active; a real board could hang")

    def mmap(self, address: int, length: int) -> Any:
        if address in self._clock_blocks:
            return self._clock_blocks[address]
        if address == self._dma_address and self.dma is not None:
            return self.dma
        raise RuntimeError(f"no AXI slave at {address:#x}; a real board would hang")
