"""The recording that a page shows: a file, or the synthetic one."""

from pathlib import Path

from pulsegate.readers import read
from pulsegate.readers.label_sheets import resolve_rest
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.labels import Period, find_rest_span
from pulsegate.signals.recording import Recording
from pulsegate.synthetic import synthetic_recording

DEMO = "demo"


def read_recording(
    source: str, rest: Period | str | None, read_options: ReadOptions
) -> tuple[Recording, Period | None]:
    """Return the recording, and the period that `rest` selects in it."""
    if source == DEMO:
        recording, spans = synthetic_recording()
        return recording, find_rest_span(spans, rest, recording.duration_s) if isinstance(rest, str) else rest
    recording = read(source, read_options)
    return recording, resolve_rest(rest, Path(source), recording, read_options.timezone)
