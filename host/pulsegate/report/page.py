"""Render the report. Figures and tables are plain HTML, and the scripts add the charts."""

import base64
import dataclasses
import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.report.comparison import Comparison, compare_with_labels
from pulsegate.report.formatting import TimeFormatter, format_duration, format_percent, get_file_name
from pulsegate.report.traces import build_traces
from pulsegate.signals.fingerprints import compute_digest
from pulsegate.signals.labels import Period, Span
from pulsegate.signals.recording import Recording
from pulsegate.web.descriptions import describe_categories, describe_quality_flags, describe_states
from pulsegate.web.series import encode_array
from pulsegate.web.templates import read_asset, render_template
from pulsegate.writers.rows import Row

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_PROBABILITY_SCALE = 10_000
_STYLE_SHEETS = ("theme.css", "report.css")
_SCRIPTS = ("page.js", "charts.js", "viewport.js", "report.js")


@dataclasses.dataclass(frozen=True)
class Report:
    recording: Recording
    rows: Sequence[Row]
    classes: Sequence[str]
    step_s: int
    model_name: str
    rest: Period | None = None
    spans: Sequence[Span] = ()
    labels_name: str = ""  # where `spans` come from
    warnings: Sequence[str] = ()
    zone: tzinfo | None = None  # None is this computer's

    def render_html(self) -> str:
        comparison = compare_with_labels(self.rows, self.spans, self.classes, self.rest)
        times = TimeFormatter(self.recording.start_unix_s, self.zone)
        style, script = (
            "".join(read_asset(_STATIC_DIRECTORY, name) for name in names) for names in (_STYLE_SHEETS, _SCRIPTS)
        )
        return render_template(
            _STATIC_DIRECTORY,
            "report.html",
            report=self,
            name=get_file_name(self.recording.name),
            digest=compute_digest(self.recording),
            state_counts=Counter(row["state"] for row in self.rows),
            quality_counts=Counter(row["quality"] for row in self.rows),
            partial_count=self._count_partial_rows(),
            comparison=comparison,
            data=self._build_chart_data(comparison, times),
            times=times,
            format_duration=format_duration,
            format_percent=format_percent,
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def _count_partial_rows(self) -> int:
        """Count the states that lack a signal which other states of the recording have."""
        signal_sets = [set(row["signals_used"].split("+")) for row in self.rows if row.get("signals_used")]
        all_signals = set().union(*signal_sets)
        return sum(signals != all_signals for signals in signal_sets)

    def _build_chart_data(self, comparison: Comparison, times: TimeFormatter) -> dict[str, Any]:
        states, quality_flags = describe_states(self.classes), describe_quality_flags()
        state_names, flag_names = ([category["name"] for category in group] for group in (states, quality_flags))
        probabilities = [[row[f"p_{name}"] or 0 for name in self.classes] for row in self.rows]
        return {
            "duration_s": self.recording.duration_s,
            "zones": times.list_zones(self.recording.duration_s),
            "states": states,
            "quality_flags": quality_flags,
            "labels": describe_categories(dict.fromkeys(span.label for span in self.spans), self.classes),
            "rows": {  # by column, because a day at --step 1 has 86,400
                "first_end_s": self.rows[0]["end_s"],
                "step_s": self.step_s,
                "states": encode_array([state_names.index(row["state"]) for row in self.rows], "u2"),
                "quality_flags": encode_array([flag_names.index(row["quality"]) for row in self.rows], "u1"),
                "is_error": encode_array(comparison.is_error, "u1"),
                "probabilities": encode_array(np.rint(_PROBABILITY_SCALE * np.array(probabilities)), "u2"),
                "probability_scale": _PROBABILITY_SCALE,
            },
            "spans": [dataclasses.asdict(span) for span in self.spans],
            "rest": self.rest,
            "presses_s": self.recording.tags_s,
            "traces": build_traces(self.recording),
        }
