"""Program the FPGA through pynq, once the overlay has been checked against the design."""

from pathlib import Path
from typing import Any

import pynq

from pulsegate.core.errors import PulsegateError
from pulsegate.engine.backends.pynq import design
from pulsegate.engine.backends.pynq.device import redirect_xclbin
from pulsegate.engine.backends.pynq.overlay_files import check_overlay_files


class Overlay:
    """The engine's overlay on one pynq device."""

    def __init__(self, bitfile: Path, device: Any) -> None:
        check_overlay_files(bitfile)
        self._bitfile, self._device = bitfile, device
        try:
            self._overlay = pynq.Overlay(str(bitfile.absolute()), download=False, device=device)
        except Exception as error:  # pynq's parsers raise many exception types
            raise PulsegateError(f"pynq cannot read the overlay {bitfile}: {error!r}") from error
        self._check_processor()
        self._dma = self._find_dma()
        self._set_clock()

    @property
    def max_transfer_bytes(self) -> int:
        """The longest transfer that the DMA's length register can hold."""
        return (1 << int(self._dma["parameters"]["c_sg_length_width"])) - 1

    def program_fpga(self) -> None:
        """pynq first shuts down the previous overlay's AXI masters, which its global state file must still list."""
        try:
            with redirect_xclbin(self._device):
                self._overlay.download()
        except (OSError, RuntimeError) as error:
            raise PulsegateError(f"cannot program the FPGA with {self._bitfile}: {error}") from error

    def map_dma_registers(self) -> Any:
        return pynq.MMIO(self._dma["phys_addr"], self._dma["addr_range"], device=self._device)

    def allocate_buffer(self, word_count: int) -> Any:
        """A buffer that the DMA can reach."""
        try:
            return pynq.allocate((word_count,), dtype="<u8", target=self._device)
        except RuntimeError as error:
            raise PulsegateError(f"cannot allocate a DMA buffer of {word_count} words: {error}") from error

    def _set_clock(self) -> None:
        """pynq would apply the .hwh's dividers to whatever rate the boot image gave the PLL, so set the rate itself."""
        self._overlay.clock_dict = {}
        # pynq caches the clock registers of the first device that it used, which may have been a virtual one.
        if "_real_instance" in vars(pynq.Clocks):
            del pynq.Clocks._real_instance
        pynq.Clocks.fclk0_mhz = design.CLOCK_MHZ

    def _check_processor(self) -> None:
        core, machine = self._overlay.parser.family_ps, self._device.arch
        if not any((target.family.core, target.family.machine) == (core, machine) for target in design.BOARDS.values()):
            raise PulsegateError(
                f"{self._bitfile} was built for another board ({core}) than this {machine} one: "
                "specify the board in `make bitstream BOARD=...`"
            )

    def _find_dma(self) -> dict[str, Any]:
        dma = self._overlay.ip_dict.get(design.DMA_CELL)
        if dma is None or dma["type"] != design.DMA_VLNV:
            raise PulsegateError(f"{self._bitfile} is not a pulsegate overlay: it has no AXI DMA {design.DMA_CELL!r}")
        for name, expected in design.DMA_INTERFACE.items():
            actual = dma["parameters"].get(name)
            if actual != str(expected):
                raise PulsegateError(f"the DMA in {self._bitfile} has {name} = {actual}; expected {expected}")
        return dma
