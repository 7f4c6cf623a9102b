"""Record the subject's rest during a live run."""

import math
import threading
from dataclasses import dataclass, replace

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.features.quality import OK
from pulsegate.live.feed import Feed
from pulsegate.prediction import Predictor, iterate_batches
from pulsegate.signals.labels import Period
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import REST_S, WINDOW_S, get_window_ends


@dataclass(frozen=True)
class RestAttempt:
    """A completed rest. It is rejected if `usable` is empty."""

    period: Period
    usable: tuple[Period, ...] = ()  # the union of its usable windows
    quality_flags: tuple[str, ...] = ()  # of its other windows
    was_interrupted: bool = False


@dataclass(frozen=True)
class RestStatus:
    pending: Period | None = None  # not yet complete
    is_planned: bool = False  # `pending` comes from --rest, and the page cannot change it
    applied: RestAttempt | None = None
    rejected: RestAttempt | None = None  # the latest attempt, if it failed


class RestRecorder:
    """The server's threads call `begin_rest` and `finish_rest`. The monitor's thread calls the other methods."""

    def __init__(self, feed: Feed, predictor: Predictor) -> None:
        self.status = RestStatus()
        self.is_supported = predictor.front_end.uses_rest
        self._feed = feed
        self._predictor = predictor
        self._lock = threading.Lock()  # held only to replace `status`

    def apply_rest(self, recording: Recording, period: Period) -> None:
        """Compare all rows with `period` of a recording that is available in full."""
        self._predictor.set_rest(recording, *period)
        if self._check_support():
            self.status = RestStatus(applied=self._assess_period(recording, period))

    def plan_rest(self, period: Period) -> None:
        """Use `period` as the rest once it has passed."""
        start_s, end_s = period
        if not (start_s >= 0 and WINDOW_S <= end_s - start_s <= REST_S):
            raise PulsegateError(
                f"--rest {start_s:g}:{end_s:g}: a stream's rest starts at 0 or later and lasts {WINDOW_S} to {REST_S} s"
            )
        if self._check_support():
            self.status = RestStatus(pending=period, is_planned=True)

    def begin_rest(self) -> bool:
        """Start a rest of REST_S seconds. Return False if the model uses none, or if one is pending."""
        with self._lock:
            if self.status.pending or not self.is_supported:
                return False
            start_s = int(self._feed.now_s)
            self.status = RestStatus(pending=(start_s, start_s + REST_S), applied=self.status.applied)
            return True

    def finish_rest(self) -> bool:
        """End the pending rest now. Return False if it is planned, or still shorter than one window."""
        with self._lock:
            period, now_s = self.status.pending, int(self._feed.now_s)
            if not period or self.status.is_planned or now_s - period[0] < WINDOW_S:
                return False
            self.status = replace(self.status, pending=(period[0], min(period[1], now_s)))
            return True

    def complete_rest(self, now_s: int) -> bool:
        """Apply the pending rest if it has passed or was interrupted. Return whether the predictor's rest changed."""
        status = self.status
        if not status.pending:
            return False
        start_s, end_s = status.pending
        # A planned rest is a fixed part of the timeline, so a slow pipe must not shorten it.
        was_interrupted = not status.is_planned and start_s <= self._feed.interrupted_s < end_s
        if was_interrupted:
            end_s = math.ceil(self._feed.interrupted_s)
        elif now_s < end_s:
            return False
        recording = self._feed.get_recording(start_s, end_s)
        attempt = replace(self._assess_period(recording, (start_s, end_s)), was_interrupted=was_interrupted)
        try:
            self._predictor.set_rest(recording, start_s, min(end_s, max(recording.duration_s, start_s + WINDOW_S)))
        except PulsegateError as error:
            issue_warning(f"{error}; {'the earlier rest still applies' if status.applied else 'no rest applies'}")
            status = RestStatus(applied=status.applied, rejected=attempt)
        else:
            status = RestStatus(applied=attempt)
        with self._lock:
            self.status = status
        return status.rejected is None

    def _check_support(self) -> bool:
        if not self.is_supported:
            issue_warning("this model uses no rest, so --rest changes nothing")
        return self.is_supported

    def _assess_period(self, recording: Recording, period: Period) -> RestAttempt:
        first_s = math.ceil(period[0])
        ends_s = first_s + get_window_ends(period[1] - first_s)
        usable: list[Period] = []
        quality_flags = set()
        for batch in iterate_batches(self._predictor.front_end, recording.slice(*period), ends_s):
            quality_flags.update(batch.quality.tolist())
            for end_s in batch.ends_s[batch.usable].tolist():
                is_contiguous = bool(usable) and usable[-1][1] >= end_s - WINDOW_S
                usable.append((usable.pop()[0] if is_contiguous else end_s - WINDOW_S, end_s))
        return RestAttempt(period, tuple(usable), tuple(sorted(quality_flags - {OK})))
