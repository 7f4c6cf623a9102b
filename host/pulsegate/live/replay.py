"""A recording, played back as a feed."""

import math
import time
from pathlib import PurePath

from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import WINDOW_S, get_window_ends


class Replay:
    """A feed that releases a recording at `speed` times real time, and never a sample before its time."""

    interrupted_s = -math.inf

    def __init__(self, recording: Recording, speed: float) -> None:
        self.name = f"replay of {PurePath(recording.name).name}"
        self.now_s = self.ready_s = 0.0
        self.arrived_at = 0.0
        self.active_at: float | None = None
        self._recording = recording
        self._speed = speed
        self._started_at: float | None = None
        self._last_s = WINDOW_S + len(get_window_ends(recording.duration_s, step_s=1)) - 1

    @property
    def latest_s(self) -> float:
        return self.now_s

    def wait_until(self, end_s: int) -> bool:
        if end_s > self._last_s:
            return False
        self._started_at = self._started_at or time.perf_counter()
        if end_s > self.ready_s:
            self.active_at = self._started_at + end_s / self._speed  # a slow replay is not silent while it sleeps
            time.sleep(max(self.active_at - time.perf_counter(), 0))
            played_s = (time.perf_counter() - self._started_at) * self._speed
            self.ready_s = min(max(end_s, played_s), self._last_s)
        self.now_s = end_s
        self.arrived_at = self.active_at = time.perf_counter()
        return True

    def get_recording(self, start_s: float, end_s: float) -> Recording:
        return self._recording.slice(start_s, min(end_s, self.ready_s))
