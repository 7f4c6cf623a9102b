"""The `virtual` backend: the board's driver and the real pynq library, on a simulated board."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pulsegate.core.extras import require_extra
from pulsegate.engine.backends.pynq.design import BOARDS, DEFAULT_BOARD

if TYPE_CHECKING:
    from pulsegate.engine.backends.pynq.driver import PynqDriver


def open_virtual_board() -> PynqDriver:
    """A new virtual PYNQ-Z2, with the C simulation in place of its FPGA."""
    with require_extra("pynq"):
        from pulsegate.engine.backends.pynq.device import call_in_event_loop, check_pynq_version

        check_pynq_version()
        from pulsegate.engine.backends.pynq.driver import PynqDriver
        from pulsegate_sim.virtual.device import VirtualDevice
    from pulsegate_sim.csim import CSimulation
    from pulsegate_sim.virtual.handoff import write_overlay

    family = BOARDS[DEFAULT_BOARD].family
    device = call_in_event_loop(lambda: VirtualDevice(family, CSimulation()))
    with TemporaryDirectory() as directory:  # pynq has read the overlay by the time the board is open
        return PynqDriver(write_overlay(Path(directory), family), device, Path(directory, "lock"))
