"""Render the page of a study: its usable data, each measure by group, and a methods paragraph."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pulsegate.features import eda, pooling, tachogram
from pulsegate.features.quality import QUALITY_FLAGS
from pulsegate.readers.study.source import get_natural_sort_key
from pulsegate.report import study_figures
from pulsegate.report.formatting import format_duration, format_percent
from pulsegate.signals.windows import WINDOW_S
from pulsegate.summary import HOUR, RECORDING, Summary
from pulsegate.web.templates import read_asset, render_template
from pulsegate.writers.rows import Row

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_MEASURE_TITLES = {
    "heart_rate_bpm": "Heart rate (beats/min)",
    "rmssd_ms": "RMSSD (ms)",
    "sdnn_ms": "SDNN (ms)",
    "pnn50_percent": "pNN50 (%)",
    "lf_ms2": "LF power (ms²)",
    "hf_ms2": "HF power (ms²)",
    "lf_hf_ratio": "LF/HF",
    "respiration_per_min": "Respiration (breaths/min)",
    "skin_level_us": "Skin conductance level (µS)",
    "skin_slope_us_per_min": "Skin conductance slope (µS/min)",
    "skin_responses_per_min": "Skin responses (per min)",
    "skin_response_amplitude_us": "Response amplitude (µS)",
    "skin_response_rise_s": "Response rise time (s)",
    "temperature_c": "Skin temperature (°C)",
    "activity_g": "Activity (g)",
}


@dataclass(frozen=True)
class Usability:
    """Fractions of some spans of one recording. NaN where there is no window, or no such signal."""

    states: float
    beats: float
    eda: float
    rejections: str

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Usability":
        windows, durations_s, unknown_fractions, beats, eda_coverages = (
            np.array([row[name] for row in rows], dtype=float)
            for name in ("windows", "duration_s", "fraction_unknown", "beat_coverage", "eda_coverage")
        )
        counts = {flag: sum(row[f"n_{flag}"] for row in rows) for flag in QUALITY_FLAGS}
        return cls(
            1 - float(pooling.compute_weighted_mean(unknown_fractions, windows)),
            float(pooling.compute_weighted_mean(beats, durations_s)),
            float(pooling.compute_weighted_mean(eda_coverages, windows)),
            ", ".join(f"{count} {flag}" for flag, count in counts.items() if count) or "no whole window",
        )

    @property
    def score(self) -> float:
        return float(np.nansum([self.states, self.beats, self.eda]))


def render_study_page(summary: Summary, model_name: str, warnings: Sequence[str]) -> str:
    recording_names = _shorten_paths([row[RECORDING] for row in summary.recording_rows])

    def name_group(row: Row) -> str:
        names = (recording_names[row[name]] if name == RECORDING else row[name] for name in summary.group_columns)
        return " · ".join(name or "(empty)" for name in names)

    cells: dict[str, dict[str, Row]] = {}
    for row in summary.rows:
        cells.setdefault(row["wearer"], {})[name_group(row)] = row
    groups = _order_groups(cells, by_name=summary.by[0] == HOUR)
    rows_by_recording: dict[tuple[str, str], list[Row]] = {}
    for row in summary.recording_rows:
        rows_by_recording.setdefault((row["wearer"], recording_names[row[RECORDING]]), []).append(row)
    recordings = [
        (*key, Usability.from_rows(rows), {name_group(row): Usability.from_rows([row]) for row in rows})
        for key, rows in rows_by_recording.items()
    ]
    script = read_asset(_STATIC_DIRECTORY, "study.js")
    return render_template(
        _STATIC_DIRECTORY,
        "study.html",
        summary=summary,
        groups=groups,
        recordings=sorted(recordings, key=lambda entry: entry[2].score),
        total=Usability.from_rows(summary.rows),
        figures=list(_iterate_figures(_list_figure_titles(summary, ""), cells, groups)),
        change_figures=list(_iterate_figures(_list_figure_titles(summary, "change_"), cells, groups)),
        empty_titles=[title for name, title in _MEASURE_TITLES.items() if all(r[name] is None for r in summary.rows)],
        layout=study_figures,
        model_name=model_name,
        warnings=warnings,
        versions={name: version(name) for name in ("pulsegate", "numpy", "scipy")},
        window_s=WINDOW_S,
        min_scr_us=eda.MIN_SCR_US,
        pooling=pooling,
        tachogram=tachogram,
        format_duration=format_duration,
        format_percent=format_percent,
        style="".join(read_asset(_STATIC_DIRECTORY, name) for name in ("theme.css", "report.css", "study.css")),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _list_figure_titles(summary: Summary, prefix: str) -> dict[str, str]:
    if prefix:
        return {prefix + name: f"Δ {title}" for name, title in _MEASURE_TITLES.items()}
    classes = ["stress"] if "stress" in summary.model.classes else summary.model.classes
    return {f"p_{name}": f"Probability of {name}" for name in classes} | _MEASURE_TITLES


def _iterate_figures(
    titles: Mapping[str, str], cells: Mapping[str, Mapping[str, Row]], groups: Sequence[str]
) -> Iterator[study_figures.Figure]:
    for column, title in titles.items():
        values = np.array([[rows.get(group, {}).get(column) for group in groups] for rows in cells.values()], float)
        if np.isfinite(values).any():
            yield study_figures.build_figure(column, title, values, list(cells), groups)


def _order_groups(cells: Mapping[str, Mapping[str, Row]], by_name: bool) -> list[str]:
    """In the order of the protocol: by mean position among each subject's groups."""
    positions: dict[str, list[float]] = {}
    for rows in cells.values():
        for index, group in enumerate(rows):
            positions.setdefault(group, []).append((index + 0.5) / len(rows))
    return sorted(positions, key=get_natural_sort_key if by_name else lambda group: np.mean(positions[group]))


def _shorten_paths(names: Sequence[str]) -> dict[str, str]:
    """Each path without the directories that all share, which a page that is passed on must not reveal."""
    parts = {name: Path(name).parts for name in names}
    shared_count = 0
    while len({path[: shared_count + 1] for path in parts.values()}) == 1 and all(
        len(path) > shared_count + 1 for path in parts.values()
    ):
        shared_count += 1
    return {name: "/".join(path[shared_count:]) for name, path in parts.items()}
