"""The virtual board's overlay: a .hwh with as much of the block design as pynq reads, and a .bit with no logic."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from pulsegate.engine.backends.pynq import design
from pulsegate.engine.backends.pynq.overlay_files import write_overlay_files

AXI_VLNV = "xilinx.com:interface:aximm:1.0"

# How each family names the enable and the two dividers of its four fabric clocks.
CLOCK_PARAMETERS = {
    design.ZYNQ_7000: ("PCW_FPGA_FCLK{}_ENABLE", "PCW_FCLK{}_PERIPHERAL_DIVISOR{}"),
    design.ZYNQ_ULTRASCALE: ("PSU__FPGA_PL{}_ENABLE", "PSU__CRL_APB__PL{}_REF_CTRL__DIVISOR{}"),
}


def write_overlay(
    directory: Path, family: design.Family, dma_parameters: Mapping[str, int] = design.DMA_PARAMETERS
) -> Path:
    """Write the .bit and the .hwh, and return the .bit's path."""
    handoff = tostring(_build_system(family, dma_parameters))
    bitfile = directory / f"{design.OVERLAY_NAME}.bit"
    write_overlay_files(bitfile, b"For the virtual board only. Its .hwh is:\n" + handoff, handoff)
    return bitfile


def _build_system(family: design.Family, dma_parameters: Mapping[str, int]) -> Element:
    system = Element("EDKSYSTEM")
    SubElement(system, "SYSTEMINFO", NAME=design.DESIGN_NAME)
    SubElement(system, "EXTERNALPORTS")
    modules = SubElement(system, "MODULES")

    enable, divider = CLOCK_PARAMETERS[family]
    clocks = {enable.format(clock): int(clock == 0) for clock in range(4)}
    # Vivado's choice for a PLL of 1,600 MHz. A PYNQ image runs it at another rate, which the driver must handle.
    clocks |= {divider.format(clock, stage): 4 for clock in range(4) for stage in range(2)}
    processor = _add_module(modules, design.PROCESSOR_CELL, family.vlnv, clocks)
    processor.set("IS_PL", "FALSE")
    SubElement(processor, "BUSINTERFACE", NAME=family.control_port, TYPE="MASTER", VLNV=AXI_VLNV)
    SubElement(
        processor,
        "MEMRANGE",
        INSTANCE=design.DMA_CELL,
        ADDRESSBLOCK="Reg",
        MEMTYPE="REGISTER",
        BASEVALUE=hex(family.dma_address),
        HIGHVALUE=hex(family.dma_address + design.DMA_ADDRESS_RANGE - 1),
        MASTERBUSINTERFACE=family.control_port,
        SLAVEBUSINTERFACE="S_AXI_LITE",
    )

    dma = _add_module(modules, design.DMA_CELL, design.DMA_VLNV, dma_parameters)
    SubElement(dma, "BUSINTERFACE", NAME="S_AXI_LITE", TYPE="SLAVE", VLNV=AXI_VLNV)
    return system


def _add_module(modules: Element, cell: str, vlnv: str, parameters: Mapping[str, int]) -> Element:
    module = SubElement(modules, "MODULE", INSTANCE=cell, FULLNAME=f"/{cell}", MODTYPE=vlnv.split(":")[2], VLNV=vlnv)
    for name, value in parameters.items():
        SubElement(module, "PARAMETER", NAME=name, VALUE=str(value))
    return module
