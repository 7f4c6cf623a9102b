"""The `pynq` backend: the engine on a real board."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import require_extra
from pulsegate.engine.backends.pynq.design import OVERLAY_NAME

if TYPE_CHECKING:
    from pulsegate.engine.backends.pynq.driver import PynqDriver

FPGA_MANAGER = Path("/sys/class/fpga_manager/fpga0")
LOCK_FILE = Path("/run/pulsegate.lock")

_LOGIN_SHELL_HINT = (
    "run `sudo -i` first; in a systemd service, use User=root and ExecStart=/bin/bash -lc 'pulsegate ...'"
)


def get_overlay_path() -> Path:
    """The .bit named by PULSEGATE_OVERLAY, or else the one that the pack's install.sh installed."""
    return Path(os.environ.get("PULSEGATE_OVERLAY") or Path(sys.prefix, "share", "pulsegate", f"{OVERLAY_NAME}.bit"))


def open_board() -> PynqDriver:
    """Program the FPGA and return the driver."""
    if not FPGA_MANAGER.exists():
        raise PulsegateError("this machine has no FPGA for the pynq backend; the virtual backend runs the same driver")
    if os.geteuid() != 0:
        raise PulsegateError(f"programming the FPGA needs root: {_LOGIN_SHELL_HINT}")
    if not os.environ.get("XILINX_XRT"):
        raise PulsegateError(f"XILINX_XRT is not set, so pynq finds no device: {_LOGIN_SHELL_HINT}")
    with require_extra("pynq"):
        from pulsegate.engine.backends.pynq.device import check_pynq_version, get_active_device
        from pulsegate.engine.backends.pynq.driver import PynqDriver
    check_pynq_version()
    return PynqDriver(get_overlay_path(), get_active_device(), LOCK_FILE)
