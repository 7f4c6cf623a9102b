"""Power sensors that this machine can read directly. Each function returns a callable that reads watts."""

import re
from collections.abc import Callable
from pathlib import Path

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.core.extras import import_optional


def open_rail_sensor(name: str) -> Callable[[], float]:
    """One of the board's rails, such as the ZCU104's `12V` (the whole board) or `INT` (the chip's core)."""
    rails = {name: rail for name, rail in import_optional("pynq", "pynq").get_rails().items() if rail.power}
    if name not in rails:
        hint = f"expected one of {', '.join(rails)}" if rails else "none has a power sensor, so use an external meter"
        raise PulsegateError(f"this machine has no power rail {name!r}; {hint}")
    sensor = rails[name].power
    return lambda: float(sensor.value)


def open_hwmon_sensor(path: Path) -> Callable[[], float]:
    """A Linux hwmon power sensor. Only files with these names are in microwatts."""
    if not re.fullmatch(r"power\d+_(input|average)", path.name):
        raise PulsegateError(f"{path} is not a power sensor, such as /sys/class/hwmon/hwmon0/power1_input")

    def read_watts() -> float:
        with wrap_errors(str(path), "not a number of microwatts"):
            return int(path.read_text()) / 1e6

    read_watts()  # so that a wrong path fails before the run, not after it
    return read_watts
