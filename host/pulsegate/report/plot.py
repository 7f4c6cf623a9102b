"""Draw a recording's signals, beats, responses and states with matplotlib."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.core.files import PathLike
from pulsegate.features.eda_measures import list_scrs
from pulsegate.features.heart import MIN_ECG_RATE_HZ, SOURCES, list_beats
from pulsegate.models.model import Model, load_model
from pulsegate.prediction import get_front_end, predict
from pulsegate.readers import read
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.labels import Period
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import STEP_S, WINDOW_S
from pulsegate.web.descriptions import SIGNALS
from pulsegate.writers.rows import UNKNOWN, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STATUS_STYLES = {"ok": (".", "#109868"), "ectopic": ("^", "#b45309"), "rejected": ("x", "#d61f45")}
_STATE_COLORS = {"neutral": "#4c8df6", "stress": "#f0506a", "amusement": "#f2ae2e", "meditation": "#22b98a"}
_MAX_BEAT_MARKS = 400  # more would hide the waveform, and the intervals' panel shows them all


def plot_recording(
    recording: Recording | PathLike,
    rows: Sequence[Row] | None = None,
    start_s: float = 0,
    end_s: float | None = None,
    model: Model | PathLike | None = "default",
    read_options: ReadOptions | None = None,
) -> Figure:
    """A figure with a panel for each signal, the beat intervals and the states, from `start_s` to `end_s`.

    `rows` are those of `predict`. Without them, `model` runs if it is not None and the recording has its signals.
    """
    pyplot = import_optional("matplotlib.pyplot", "plot")
    recording = recording if isinstance(recording, Recording) else read(recording, read_options)
    period = (start_s, recording.duration_s if end_s is None else end_s)
    if not period[0] < period[1]:
        raise PulsegateError(f"{recording.name}: start_s={period[0]:g} must be before end_s={period[1]:g}")
    has_windows, names = recording.duration_s >= WINDOW_S, [name for name in SIGNALS if name in recording.signals]
    if rows is None and model is not None and has_windows:
        model = model if isinstance(model, Model) else load_model(model)
        rows = None if get_front_end(model).describe_missing_signals(recording) else predict(recording, model)
    # The beats and responses are found, and drawn, at the standard rates.
    recording = resample_to_standard_rates(recording)
    sources = [name for name in SOURCES if name in names and (name != "ecg" or _can_detect_ecg(recording))]
    panels = names + ["intervals"] * bool(sources and has_windows) + ["states"] * bool(rows)
    if not panels:
        raise PulsegateError(f"{recording.name}: expected one of the signals {', '.join(SIGNALS)}")
    figure = pyplot.figure(figsize=(11, 0.8 + 1.4 * len(panels)), constrained_layout=True)
    axes = dict(zip(panels, figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0], strict=True))
    for name in names:
        _draw_signal(axes[name], recording.signals[name].slice(*period), *SIGNALS[name])
    if "eda" in names and has_windows:
        scrs = list_scrs(recording)
        _draw_events(axes["eda"], scrs["peak_s"], scrs["peak_level_us"], scrs["status"], period, "responses")
    if "intervals" in axes:
        _draw_beats(axes, recording, period)
    if rows:
        _draw_states(axes["states"], rows)
    axes[panels[-1]].set(xlim=period, xlabel="Seconds from the start")
    figure.suptitle(recording.name.replace("$", r"\$"), fontsize="medium")
    figure.align_ylabels()
    return figure


def _can_detect_ecg(recording: Recording) -> bool:
    return recording.signals["ecg"].rate_hz >= MIN_ECG_RATE_HZ


def _draw_signal(axes: Any, signal: Signal, title: str, unit: str) -> None:
    times_s = signal.start_s + np.arange(len(signal.values)) / signal.rate_hz
    axes.plot(times_s, signal.values, linewidth=0.6, color="#334155" if signal.values.ndim == 1 else None)
    axes.set_ylabel(textwrap.fill(f"{title} ({unit})" if unit else title, 18), fontsize="small")


def _draw_events(
    axes: Any, times_s: np.ndarray, values: np.ndarray, statuses: np.ndarray, period: Period, title: str
) -> None:
    is_visible = (times_s >= period[0]) & (times_s <= period[1])
    for status, (marker, color) in reversed(_STATUS_STYLES.items()):
        if (is_drawn := is_visible & (statuses == status)).any():
            size = 3 if is_visible.sum() > _MAX_BEAT_MARKS else 5
            axes.plot(times_s[is_drawn], values[is_drawn], marker, color=color, markersize=size, label=status)
    if is_visible.any():
        _add_legend(axes, title)


def _draw_beats(axes: dict[str, Any], recording: Recording, period: Period) -> None:
    beats = list_beats(recording)
    intervals_ms = np.minimum(beats["interval_ms"], 2000)  # a long gap would flatten the others
    _draw_events(axes["intervals"], beats["time_s"], intervals_ms, beats["status"], period, "intervals")
    axes["intervals"].set_ylabel("Beat interval\n(ms)", fontsize="small")
    if np.ptp(beats["time_s"].searchsorted(period)) <= _MAX_BEAT_MARKS:
        for source in set(beats["source"]):
            signal, is_own = recording.signals[source], beats["source"] == source
            times_s = beats["time_s"][is_own]
            heights = np.interp((times_s - signal.start_s) * signal.rate_hz, range(len(signal.values)), signal.values)
            _draw_events(axes[source], times_s, heights, beats["status"][is_own], period, "beats")


def _draw_states(axes: Any, rows: Sequence[Row]) -> None:
    """The stacked probabilities. Each row fills the step that leads up to its end."""
    classes = [name.removeprefix("p_") for name in rows[0] if name.startswith("p_")]
    ends_s = [row["end_s"] for row in rows]
    edges_s = [ends_s[0] - (ends_s[1] - ends_s[0] if len(rows) > 1 else STEP_S), *ends_s]
    heights = [[row[f"p_{name}"] or 0 for row in rows] for name in classes] + [[r["state"] == UNKNOWN for r in rows]]
    other_colors = (f"C{index}" for index in itertools.count(4))
    colors = [_STATE_COLORS.get(name) or next(other_colors) for name in classes] + ["#d5dae3"]
    stacked = np.pad(np.array(heights, float), ((0, 0), (1, 0)), "edge")
    axes.stackplot(edges_s, stacked, step="pre", labels=[*classes, UNKNOWN], colors=colors, linewidth=0)
    axes.set_ylim(0, 1)
    axes.set_ylabel("Probability", fontsize="small")
    _add_legend(axes, None)


def _add_legend(axes: Any, title: str | None) -> None:
    axes.legend(
        title=title, loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", title_fontsize="small", frameon=False
    )
