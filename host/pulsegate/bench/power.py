"""Idle power, active power and energy per inference, from a measured trace. Nothing here estimates."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.core.files import write_atomically

# Active phases lie evenly between idle ones, so a steady drift, as when the board warms up, cancels.
ACTIVE_PHASES = (False, True, False, True, False)
SETTLING_FRACTION = 0.15  # excluded at each end of a phase, since sensors average and lag
MIN_SAMPLES_PER_PHASE = 3
SAMPLES_PER_PHASE = 100


@dataclass(frozen=True)
class Phase:
    start_s: float
    end_s: float
    inferences: int  # none while idle


@dataclass(frozen=True)
class PowerRun:
    """The workload and the times of its phases."""

    load: str
    phases: tuple[Phase, ...]

    def save(self, path: Path) -> None:
        with write_atomically(path) as file:
            json.dump(asdict(self), file, indent=1)

    @classmethod
    def read(cls, path: Path) -> PowerRun:
        with wrap_errors(str(path), "not a file from `bench power --save-run`"):
            saved = json.loads(path.read_bytes())
            phases = tuple(Phase(**phase) for phase in saved["phases"])
            is_ordered = all(0 <= phase.start_s < phase.end_s < math.inf for phase in phases)
            if not is_ordered or tuple(phase.inferences > 0 for phase in phases) != ACTIVE_PHASES:
                raise ValueError(
                    f"expected {len(ACTIVE_PHASES)} phases, alternately idle and active, with start_s < end_s"
                )
            return cls(str(saved["load"]), phases)


@dataclass(frozen=True)
class PowerTrace:
    """Readings of power, on the same clock as a run's phases."""

    source: str
    times_s: np.ndarray
    watts: np.ndarray


@dataclass(frozen=True)
class PowerResult:
    source: str
    load: str
    idle_w: float
    idle_spread_w: float  # the range of the idle phases' means
    active_w: float
    inferences_per_s: float
    energy_per_inference_j: float
    added_energy_per_inference_j: float | None  # None unless the rise exceeds idle_spread_w


def run_phases(run_inference: Callable[[], object], load: str, phase_s: float, origin_s: float) -> PowerRun:
    """Alternate idle and active phases. Times count from `origin_s` on the monotonic clock."""
    phases = []
    for active in ACTIVE_PHASES:
        start_s, inferences = time.monotonic(), 0
        if not active:
            time.sleep(phase_s)
        while active and (inferences == 0 or time.monotonic() < start_s + phase_s):
            run_inference()
            inferences += 1
        phases.append(Phase(start_s - origin_s, time.monotonic() - origin_s, inferences))
    return PowerRun(load, tuple(phases))


def measure_power(
    run_inference: Callable[[], object], load: str, phase_s: float, source: str, read_watts: Callable[[], float]
) -> PowerResult:
    """Run the phases while a thread reads a sensor."""
    origin_s, finished = time.monotonic(), threading.Event()

    def sample_sensor() -> np.ndarray:
        readings = []
        while not finished.wait(phase_s / SAMPLES_PER_PHASE):
            readings.append((time.monotonic() - origin_s, read_watts()))
        return np.array(readings).reshape(-1, 2)

    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(sample_sensor)
        try:
            run = run_phases(run_inference, load, phase_s, origin_s)
        finally:
            finished.set()
    times_s, watts = sampling.result().T
    return summarize_power(run, PowerTrace(source, times_s, watts))


def summarize_power(run: PowerRun, trace: PowerTrace) -> PowerResult:
    idle_means_w = [_compute_mean_watts(trace, phase) for phase in run.phases if not phase.inferences]
    active = [phase for phase in run.phases if phase.inferences]
    durations_s = [phase.end_s - phase.start_s for phase in active]
    active_w = float(np.average([_compute_mean_watts(trace, phase) for phase in active], weights=durations_s))
    idle_w, idle_spread_w = float(np.mean(idle_means_w)), float(np.ptp(idle_means_w))
    if min(idle_w, active_w) <= 0:
        raise PulsegateError(f"{trace.source} reads {min(idle_w, active_w):g} W, so it does not measure this machine")
    rate = sum(phase.inferences for phase in active) / sum(durations_s)
    added_j = (active_w - idle_w) / rate if active_w - idle_w > idle_spread_w + 1e-9 else None
    return PowerResult(trace.source, run.load, idle_w, idle_spread_w, active_w, rate, active_w / rate, added_j)


def _compute_mean_watts(trace: PowerTrace, phase: Phase) -> float:
    """The mean over time, not over samples, which may be unevenly spaced."""
    margin_s = SETTLING_FRACTION * (phase.end_s - phase.start_s)
    settled = (trace.times_s >= phase.start_s + margin_s) & (trace.times_s <= phase.end_s - margin_s)
    times_s, watts = trace.times_s[settled], trace.watts[settled]
    if len(np.unique(times_s)) < MIN_SAMPLES_PER_PHASE:
        raise PulsegateError(
            f"{trace.source} has {len(np.unique(times_s))} readings in a phase, "
            f"expected at least {MIN_SAMPLES_PER_PHASE}: "
            f" use a larger --seconds"
        )
    return float(np.average((watts[1:] + watts[:-1]) / 2, weights=np.diff(times_s)))
