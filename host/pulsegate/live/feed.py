"""The interface between a source of samples and the monitor."""

from typing import Protocol

from pulsegate.signals.recording import Recording


class Feed(Protocol):
    """Signals that grow. Times ending in `_s` are on the feed's timeline, and those in `_at` by time.perf_counter.

    The server's threads read the attributes and call `get_recording` without a lock, while `wait_until` runs.
    """

    name: str
    now_s: float
    ready_s: float  # how far samples are available without a wait, where that is beyond the awaited time
    arrived_at: float  # when the samples that ended the latest wait arrived
    active_at: float | None  # when a new sample was last consumed; None before the first
    interrupted_s: float  # time of the last sample before the latest interruption; -inf if there was none

    @property
    def latest_s(self) -> float:
        """Time of the latest sample. During a silence it stands still, and `now_s` follows the wall clock."""

    def wait_until(self, end_s: int) -> bool:
        """Block until the samples up to `end_s` have arrived or timed out. Return False if the source has ended."""

    def get_recording(self, start_s: float, end_s: float) -> Recording:
        """Return the samples from `start_s`, which lies within the last REST_S seconds, up to `end_s`."""
