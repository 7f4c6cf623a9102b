"""The loop that turns a feed into rows and alerts, second by second."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.live.alerts import AlertTracker
from pulsegate.live.feed import Feed
from pulsegate.live.rest import RestRecorder
from pulsegate.prediction import Predictor
from pulsegate.signals.windows import MEMORY_S, REST_S, WINDOW_S
from pulsegate.writers.logs import Log
from pulsegate.writers.rows import Row

HISTORY_S = 1800  # how far back the page goes
_LOOKBACK_S = MEMORY_S + 10  # resampling needs a few more seconds
_MAX_BATCH_S = 1800  # the longest segment that is classified at once when the feed is ahead


class Monitor:
    """The server's threads may read the attributes. They cannot block `run`."""

    def __init__(self, feed: Feed, predictor: Predictor, alerts: AlertTracker, step_s: int) -> None:
        self.feed = feed
        self.predictor = predictor
        self.alerts = alerts
        self.rest = RestRecorder(feed, predictor)
        self.step_s = step_s
        self.rows: deque[Row] = deque(maxlen=HISTORY_S // step_s + 1)
        self.emitted_at = 0.0  # of the latest row, by time.perf_counter
        self.latency_ms = 0.0
        self.busy_since = math.inf  # when the work on the current row began; the backend or the output may block it
        self.has_ended = False
        # Each row, the function for its batch's explanations if the page needs them, and its index in that batch.
        self._pending_rows: deque[tuple[Row, Callable[[], np.ndarray] | None, int]] = deque()

    def run(self, log: Log) -> None:
        """Write rows and alerts to `log` until the source ends."""
        try:
            for second in itertools.takewhile(self.feed.wait_until, itertools.count(1)):
                if second >= WINDOW_S and (second - WINDOW_S) % self.step_s == 0:
                    self.busy_since = time.perf_counter()
                    self._emit_row(second, log)
                    self.busy_since = math.inf
                if self.rest.complete_rest(second):
                    self._pending_rows.clear()
        finally:
            self.has_ended = True
        if not self.rows:
            raise PulsegateError(
                f"{self.feed.name} ended after {self.feed.now_s:.0f} s, and one window takes {WINDOW_S} s"
            )
        if self.rest.status.pending:
            issue_warning(f"{self.feed.name} ended after {self.feed.now_s:.0f} s, before the rest was complete")

    def _emit_row(self, end_s: int, log: Log) -> None:
        if not self._pending_rows:
            self._compute_rows(end_s)
            self.latency_ms = 1000 * (time.perf_counter() - self.feed.arrived_at)
        row, list_explanations, index = self._pending_rows.popleft()
        log.write_row(row)
        if alert := self.alerts.check_row(row, self._measure_missing_s(end_s)):
            log.write_alert(alert)
        if list_explanations:  # only for the page, so the log does not wait for it
            row = row | {"explanation": list_explanations()[index]}
        self.emitted_at = time.perf_counter()
        self.rows.append(row)

    def _compute_rows(self, end_s: int) -> None:
        """Compute the row that ends at `end_s`, and any later ones whose samples are ready: a batch costs far less."""
        last_s = max(end_s, min(int(self.feed.ready_s), end_s + _MAX_BATCH_S))
        recording = self.feed.get_recording(end_s - _LOOKBACK_S, last_s)
        ends_s = np.arange(end_s, last_s + 1, self.step_s)
        for rows, list_explanations in self.predictor.iterate_rows(recording, ends_s):
            explainer = list_explanations if self.predictor.explain else None  # it holds the batch's analysis
            self._pending_rows.extend((row, explainer, index) for index, row in enumerate(rows))
        if not self.rows and (missing := self.predictor.front_end.describe_missing_signals(recording)):
            issue_warning(f"the model needs {missing}, and {self.feed.name} has sent none so far")

    def _measure_missing_s(self, end_s: int) -> int:
        """Return the seconds without samples between two windows. With a long step, no row reveals such a gap."""
        start_s, stop_s = end_s - min(self.step_s, REST_S), end_s - WINDOW_S
        if stop_s <= start_s:
            return 0
        signals = self.feed.get_recording(start_s, end_s).signals
        front_end = self.predictor.front_end
        names = front_end.signals or front_end.optional_signals
        segments = [signals[name].get_segment(start_s, stop_s) for name in names if name in signals]
        fractions = [np.isnan(segment).mean() for segment in segments if segment.size]
        return round((max if front_end.signals else min)(fractions, default=0) * (stop_s - start_s))
