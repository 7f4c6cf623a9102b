"""Look up the entry points of commands, backends and data sets."""

from functools import cache
from importlib.metadata import EntryPoint, distribution


@cache
def get_entry_points(group: str) -> dict[str, EntryPoint]:
    """Only pulsegate's, by name. Scanning every installed distribution would dominate a short `predict`."""
    return {entry.name: entry for entry in distribution("pulsegate").entry_points.select(group=f"pulsegate.{group}")}
