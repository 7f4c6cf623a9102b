"""Warnings for the parts of a recording that are lost."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.signals.recording import Recording, Signal

_MAX_LISTED_SPANS = 5
_MIN_SPAN_S = 1.0
_MAX_NEGATIVE_EDA_US = -0.001  # the 16 bits of an EDF may round a zero to just below it


@contextmanager
def warn_on_error(recording_name: str, is_optional: bool = True) -> Iterator[None]:
    """Turn an error in an optional part of a recording into a warning."""
    try:
        yield
    except PulsegateError as error:
        if not is_optional:
            raise
        issue_warning(f"{recording_name}: a part is left out: {error}")


def _format_spans(signal: Signal, mask: np.ndarray) -> str:
    """The spans in which `mask` holds for at least _MIN_SPAN_S."""
    edges_s = (
        signal.start_s + np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2) / signal.rate_hz
    )
    edges_s = edges_s[edges_s[:, 1] - edges_s[:, 0] >= _MIN_SPAN_S]
    spans = [f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in edges_s[:_MAX_LISTED_SPANS]]
    return ", ".join(spans) + f" and {len(edges_s) - len(spans)} more spans" * (len(edges_s) > len(spans))


def warn_of_truncation(recording: Recording, file_name: str, signal_name: str = "") -> None:
    end_s = recording.signals[signal_name].end_s if signal_name in recording.signals else recording.duration_s
    issue_warning(f"{recording.name}: {file_name} is cut off; its samples from {end_s:.1f} s on are lost")


def warn_of_damage(recording: Recording, cause: str) -> None:
    """Warn of damage whose extent shows only as gaps in the recording."""
    signal = next(iter(recording.signals.values()))
    gaps = _format_spans(signal, np.isnan(signal.values.reshape(len(signal.values), -1)[:, 0]))
    extent = f"has no samples from {gaps}" if gaps else f"has samples from 0 to {recording.duration_s:.1f} s only"
    issue_warning(f"{recording.name}: {cause}; the recording {extent}")


def warn_of_negative_eda(recording: Recording) -> None:
    eda = recording.signals.get("eda")
    if eda is None or np.count_nonzero(is_negative := eda.values < _MAX_NEGATIVE_EDA_US) < _MIN_SPAN_S * eda.rate_hz:
        return
    first_s, last_s = eda.start_s + (np.flatnonzero(is_negative)[[0, -1]] + [0, 1]) / eda.rate_hz
    spans = _format_spans(eda, is_negative) or f"{first_s:.1f} to {last_s:.1f} s, intermittently"
    issue_warning(f"{recording.name}: eda is negative, as when the sensor touches no skin, from {spans}")
