"""The block design's names and widths. Vivado's Tcl, the virtual board's .hwh and the driver all read them here."""

from dataclasses import dataclass

OVERLAY_NAME = "pulsegate"
DESIGN_NAME = "system"
ENGINE_MODULE = "pulsegate_engine"
PROCESSOR_CELL = "zynq"
DMA_CELL = "dma"
ENGINE_CELL = "engine"

CLOCK_MHZ = 100
WORD_BYTES = 8

DMA_VLNV = "xilinx.com:ip:axi_dma:7.1"
DMA_ADDRESS_RANGE = 0x1_0000
# The driver cannot work with a DMA that differs in any of these.
DMA_INTERFACE = {
    "c_include_sg": 0,
    "c_micro_dma": 0,
    "c_include_mm2s": 1,
    "c_include_s2mm": 1,
    "c_addr_width": 32,
    "c_m_axi_mm2s_data_width": 8 * WORD_BYTES,
    "c_m_axis_mm2s_tdata_width": 8 * WORD_BYTES,
    "c_m_axi_s2mm_data_width": 8 * WORD_BYTES,
    "c_s_axis_s2mm_tdata_width": 8 * WORD_BYTES,
}
DMA_PARAMETERS = {
    **DMA_INTERFACE,
    "c_sg_length_width": 26,  # the default of 14 bits would cap a transfer at 16,383 bytes
    "c_mm2s_burst_size": 64,
    "c_s2mm_burst_size": 64,
}


@dataclass(frozen=True)
class Family:
    """A family of Zynq processing system."""

    vlnv: str
    machine: str  # the output of `uname -m`
    control_port: str  # the AXI master through which the processor reaches the DMA's registers
    dma_address: int

    @property
    def core(self) -> str:
        return self.vlnv.split(":")[2]


@dataclass(frozen=True)
class BoardSpec:
    """A board that the design is built for."""

    part: str
    family: Family
    board_part: str = ""  # only where Vivado ships the board's files


ZYNQ_7000 = Family("xilinx.com:ip:processing_system7:5.5", "armv7l", "M_AXI_GP0", 0x4040_0000)
ZYNQ_ULTRASCALE = Family("xilinx.com:ip:zynq_ultra_ps_e:3.5", "aarch64", "M_AXI_HPM0_FPD", 0xA000_0000)

DEFAULT_BOARD = "pynq-z2"
BOARDS = {
    "pynq-z2": BoardSpec("xc7z020clg400-1", ZYNQ_7000),
    "pynq-z1": BoardSpec("xc7z020clg400-1", ZYNQ_7000),
    "zcu104": BoardSpec("xczu7ev-ffvc1156-2-e", ZYNQ_ULTRASCALE, "xilinx.com:zcu104:part0:1.1"),
}
