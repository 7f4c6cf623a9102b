"""What a user specifies about a recording, where its file does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pulsegate.core.errors import PulsegateError
from pulsegate.readers.names import identify_label


@dataclass(frozen=True)
class ReadOptions:
    """The mappings are keyed by signal, such as `bvp`. `columns` and `units` also take `time`."""

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    rates_hz: Mapping[str, float] = field(default_factory=dict)  # "*" stands for every signal
    invert_pulse: bool = False
    timezone: str | None = None

    def __post_init__(self) -> None:
        """Accept any usual name for a signal, and reject one that would otherwise be ignored silently."""
        for attribute in ("columns", "units", "rates_hz"):
            by_signal = {_normalize_signal(name): value for name, value in getattr(self, attribute).items()}
            object.__setattr__(self, attribute, by_signal)
        for name in (*self.units, *self.rates_hz):
            if name != "*" and name not in self.columns and identify_label(name).signal is None:
                raise PulsegateError(f"a unit or rate is given for {name!r}, which is no signal such as bvp or eda")

    def get_rate_hz(self, signal: str) -> float | None:
        return self.rates_hz.get(signal, self.rates_hz.get("*"))


def _normalize_signal(name: str) -> str:
    match = identify_label(name)
    return match.signal if match.signal and not (match.penalty % 2 or match.is_processed) else name
