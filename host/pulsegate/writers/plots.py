"""Save a matplotlib figure with metadata that identifies the command that drew it."""

from pathlib import Path
from typing import Any

from pulsegate.core.errors import PulsegateError
from pulsegate.core.files import write_atomically

_SUFFIXES = (".png", ".svg", ".pdf")

LATENCY_CREATOR = "pulsegate bench latency"
EVALUATION_CREATOR = "pulsegate evaluate"


def check_plot_suffix(path: Path | None) -> None:
    if path and path.suffix.lower() not in _SUFFIXES:
        raise PulsegateError(f"--plot {path} must end in one of {', '.join(_SUFFIXES)}")


def save_figure(figure: Any, path: Path, creator: str, dpi: int) -> None:
    """The suffix of `path` selects the format. `creator` lets a later run recognize the file as its own output."""
    with write_atomically(path, "wb") as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=dpi, metadata={"Creator": creator})
