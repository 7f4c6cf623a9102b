"""What `pulsegate inspect` shows for a recording: metadata for JSON, and the same as text."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.features.polarity import detect_recording_polarity
from pulsegate.readers import read
from pulsegate.readers.label_sheets import find_labels, read_labels
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.labels import label_windows
from pulsegate.signals.windows import get_window_ends
from pulsegate.writers.tables import format_fields, format_table
from pulsegate.writers.times import format_utc

_MAX_SHOWN_TAGS = 20
_POLARITY_DESCRIPTIONS = {
    "rising": "rising with each beat",
    "falling": "falling with each beat, as raw light does; inverted automatically",
    None: "no pulse found",
}


def describe_recording(path: Path, read_options: ReadOptions) -> dict[str, Any]:
    recording = read(path, read_options)
    ends_s = get_window_ends(recording.duration_s)
    metadata: dict[str, Any] = {
        "duration_s": recording.duration_s,
        "start": None if recording.start_unix_s is None else format_utc(np.array([recording.start_unix_s])).item(),
        "windows": len(ends_s),
        "signals": {
            name: {
                "source": recording.channel_labels.get(name),
                "rate_hz": signal.rate_hz,
                "samples": len(signal.values),
                "channels": signal.values[0].size,
                "start_s": signal.start_s,
                "missing": int(np.count_nonzero(~np.isfinite(signal.values))) // signal.values[0].size,
            }
            for name, signal in recording.signals.items()
        },
        "pulse_polarity": detect_recording_polarity(recording.signals["bvp"]) if "bvp" in recording.signals else None,
        "tags_s": list(recording.tags_s),
        "labelled_windows": {},
    }
    if labels := find_labels(path):
        try:
            spans = read_labels(labels, recording, read_options.timezone)
            metadata["labelled_windows"] = dict(Counter(filter(None, label_windows(spans, ends_s).tolist())))
        except PulsegateError as error:
            issue_warning(str(error))
    return metadata


def format_recording(metadata: dict[str, Any]) -> str:
    tags = [f"{tag_s:.0f} s" for tag_s in metadata["tags_s"]]
    fields = [
        ("duration", f"{metadata['duration_s']:.1f} s, {metadata['windows']} windows"),
        ("start", metadata["start"] or "unknown"),
        ("pulse polarity", _POLARITY_DESCRIPTIONS[metadata["pulse_polarity"]]),
        ("button presses", ", ".join(tags[:_MAX_SHOWN_TAGS]) + " ..." * (len(tags) > _MAX_SHOWN_TAGS)),
        ("labelled windows", ", ".join(f"{count} {label}" for label, count in metadata["labelled_windows"].items())),
    ]
    keys = ("rate_hz", "samples", "channels", "start_s", "missing")
    signals = [
        (name, signal["source"] or "", *(f"{signal[key]:.10g}" for key in keys))
        for name, signal in metadata["signals"].items()
    ]
    return f"{format_fields(fields)}\n\n{format_table([('signal', 'source', *keys), *signals], 2)}"
