"""The ULX3S design's parameters. Its build, its simulation and the driver all read them here."""

CLOCK_MHZ = 60
BAUD_RATE = 3_000_000  # the FT231X's maximum, and an exact divisor of the clock
CLOCKS_PER_BIT = CLOCK_MHZ * 1_000_000 // BAUD_RATE
# The request FIFO's depth on each size of the LFE5U. On the 25F it takes the last of the block RAM.
FIFO_WORDS = {"85F": 4096, "45F": 4096, "25F": 1024}
