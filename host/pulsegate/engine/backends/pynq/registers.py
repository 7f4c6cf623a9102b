"""The AXI DMA's registers in direct register mode, as in AMD's product guide PG021."""

# Each channel has its own set of registers.
SEND, RECEIVE = 0x00, 0x30
CHANNEL_NAMES = {SEND: "MM2S", RECEIVE: "S2MM"}

CONTROL, STATUS, ADDRESS, LENGTH = 0x00, 0x04, 0x18, 0x28

# Bits of CONTROL.
RUN, RESET = 0x1, 0x4

# Bits of STATUS. COMPLETE stays set until a 1 is written to it.
HALTED, IDLE, COMPLETE = 0x1, 0x2, 0x1000
INTERNAL_ERROR, SLAVE_ERROR, DECODE_ERROR = 0x10, 0x20, 0x40
STOPPED = HALTED | INTERNAL_ERROR | SLAVE_ERROR | DECODE_ERROR

_STATUS_BIT_NAMES = {
    HALTED: "halted",
    IDLE: "idle",
    INTERNAL_ERROR: "internal error",
    SLAVE_ERROR: "slave error",
    DECODE_ERROR: "decode error",
}


def describe_status(status: int) -> str:
    bit_names = ", ".join(name for bit, name in _STATUS_BIT_NAMES.items() if status & bit)
    return f"0x{status:08x} ({bit_names or 'busy'})"
