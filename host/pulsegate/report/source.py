"""Read the recording of a report, with its labels and its rest period."""

from dataclasses import dataclass
from pathlib import Path

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.readers.label_sheets import find_labels, read_labels
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.labels import Period, Span, find_rest_span
from pulsegate.signals.recording import Recording
from pulsegate.synthetic import synthetic_recording
from pulsegate.web.source import DEMO, read_recording


@dataclass(frozen=True)
class LabelledRecording:
    recording: Recording
    rest: Period | None
    spans: list[Span]
    labels_path: Path | None  # None if there is no label sheet, as for the synthetic recording


def read_labelled_recording(
    source: str, labels_path: Path | None, rest: Period | str | None, read_options: ReadOptions
) -> LabelledRecording:
    """If `labels_path` is None, use the label sheet that lies with `source`, provided that it fits."""
    recording, period = read_recording(source, None if labels_path else rest, read_options)
    spans = []
    if labels_path:
        spans = read_labels(labels_path, recording, read_options.timezone)
        period = find_rest_span(spans, rest, recording.duration_s) if isinstance(rest, str) else rest
    elif source == DEMO:
        spans = synthetic_recording()[1]
    elif labels_path := find_labels(Path(source)):
        try:
            spans = read_labels(labels_path, recording, read_options.timezone)
        except PulsegateError as error:  # the sheet was not requested, and may belong to another recording
            issue_warning(f"the labels are left out: {error}")
    return LabelledRecording(recording, period, spans, labels_path)
