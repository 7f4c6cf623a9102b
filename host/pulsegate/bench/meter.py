"""An external meter's CSV log. Its clock need not agree with the board's: the run is found by its pattern."""

import re
from pathlib import Path

import numpy as np

from pulsegate.bench.power import PowerRun, PowerTrace
from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers.sources import open_file
from pulsegate.readers.table import Table
from pulsegate.signals.timestamps import DAY_S, get_unix_unit_s, unwrap_clock_times

QUANTITIES = {
    "time": ("time", "timestamp", "datetime", "elapsed", "t"),
    "power": ("power", "pwr", "p"),
    "voltage": ("voltage", "volt", "vbus", "u", "v"),
    "current": ("current", "curr", "ibus", "i"),
}
UNITS = {"time": "s", "power": "w", "voltage": "v", "current": "a"}
PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "μ": 1e-6}  # casefold turns the micro sign into this Greek letter

GRID_POINTS_PER_RUN = 500
MAX_GRID_POINTS = 5_000_000
MIN_EXPLAINED_VARIANCE = 0.7  # a fraction of the log's variance during the run


def read_meter_log(path: Path, run: PowerRun) -> PowerTrace:
    """The log's power, with its times moved onto the run's clock."""
    with wrap_errors(str(path)), open_file(path) as file:
        times_s, watts = _read_samples(Table(file, lambda cells: len(_find_columns(cells))))
        times_s = times_s - times_s[0]
        return PowerTrace(f"the meter's log {path.name}", times_s - _find_run_offset_s(times_s, watts, run), watts)


def _find_columns(header: list[str]) -> dict[str, tuple[int, float | None]]:
    """By quantity, the first column that holds it, and its unit's scale factor if the header names one."""
    columns: dict[str, tuple[int, float | None]] = {}
    for index, cell in enumerate(header):
        words = re.findall(r"[^\W\d_]+", cell.casefold())
        for quantity, names in QUANTITIES.items():
            units = {prefix + UNITS[quantity]: scale for prefix, scale in PREFIXES.items()}
            is_match = words[:1] and (words[0] in names or any(len(word) > 1 and word in names for word in words))
            if is_match:
                columns.setdefault(quantity, (index, units.get(words[-1]) if len(words) > 1 else None))
    return columns


def _read_samples(table: Table) -> tuple[np.ndarray, np.ndarray]:
    columns = _find_columns(table.header)
    factors = ["power"] if "power" in columns else ["voltage", "current"]
    if not columns.keys() >= {"time", *factors}:
        actual = ", ".join(table.header) or table.first_line
        raise PulsegateError(f"expected columns for time and power, or time, voltage and current; found: {actual}")
    scale = 1.0
    for quantity in factors:
        index, unit = columns[quantity]
        if unit is None:
            name, base = table.header[index], UNITS[quantity].upper()
            raise PulsegateError(f"the column {name!r} names no unit: call it '{name} ({base})' or '{name} (m{base})'")
        scale *= unit

    indices = [columns[quantity][0] for quantity in ("time", *factors)]
    values = np.column_stack(table.read_columns(indices, indices[0]))
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) == 0:
        raise PulsegateError("the log has no readings")
    times_s = values[:, 0] * (get_unix_unit_s(values[0, 0]) or columns["time"][1] or 1.0)
    if times_s.max() <= DAY_S:  # times of day start again at midnight
        unwrap_clock_times(times_s, DAY_S / 2)
    if (np.diff(times_s) < 0).any():
        raise PulsegateError("the time column is not monotonic")
    return times_s, values[:, 1:].prod(axis=1) * scale


def _find_run_offset_s(times_s: np.ndarray, watts: np.ndarray, run: PowerRun) -> float:
    """The time in the log of the run's origin: where the log correlates best with the run's idle and active phases."""
    run_s = run.phases[-1].end_s
    step_s = run_s / GRID_POINTS_PER_RUN
    if times_s[-1] < run_s:
        raise PulsegateError(f"the log covers {times_s[-1]:.0f} s, and the run took {run_s:.0f} s")
    if times_s[-1] / step_s > MAX_GRID_POINTS:
        raise PulsegateError(
            f"the log covers {times_s[-1]:.0f} s, over the limit of {MAX_GRID_POINTS * step_s:.0f} s: "
            "trim it to the minutes around the run"
        )
    log = np.interp(np.arange(0, times_s[-1] + step_s, step_s), times_s, watts - watts.mean())
    grid_s = np.arange(GRID_POINTS_PER_RUN) * step_s
    pattern = np.sum(
        [(phase.start_s <= grid_s) & (grid_s < phase.end_s) for phase in run.phases if phase.inferences], 0
    )

    mean = np.full(GRID_POINTS_PER_RUN, 1 / GRID_POINTS_PER_RUN)
    covariance = np.correlate(log, (pattern - pattern.mean()) * mean)
    variance = np.correlate(log**2, mean) - np.correlate(log, mean) ** 2
    # The small term keeps the rounding errors of a constant segment from matching.
    explained = np.maximum(covariance, 0) ** 2 / ((np.abs(variance) + 1e-10) * pattern.var())

    matches = np.flatnonzero(explained >= MIN_EXPLAINED_VARIANCE)
    if len(matches) == 0:
        raise PulsegateError(
            f"no segment of the log matches the run's phases: they explain at most {explained.max():.0%} "
            f"of the variance, expected {MIN_EXPLAINED_VARIANCE:.0%}; "
            "check that the meter was logging during the whole run"
        )
    if np.ptp(matches) > GRID_POINTS_PER_RUN / 2:
        raise PulsegateError("more than one segment of the log matches the run's phases: trim it to the right one")
    return float(explained.argmax() * step_s)
