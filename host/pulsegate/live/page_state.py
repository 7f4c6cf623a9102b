"""The state that the live page displays. It is computed in the server's threads, and only on request."""

import dataclasses
import math
import secrets
import threading
import time
from pathlib import PurePath
from typing import Any

import numpy as np

from pulsegate.live.clock import MAX_SKEW_S
from pulsegate.live.monitor import HISTORY_S, Monitor
from pulsegate.live.stream import SILENCE_TIMEOUT_S
from pulsegate.signals.decomposition import emd
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ, resample_signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S
from pulsegate.web.descriptions import SIGNALS, describe_quality_flags, describe_states
from pulsegate.web.events import find_beat_events, measure_heart_rate_bpm
from pulsegate.web.series import encode_events, encode_series

_BVP_S = 12
_BEAT_CONTEXT_S = 2 * WINDOW_S
_POLL_INTERVAL_S = 0.5
_CACHE_S = 0.4  # the shortest interval between two encodings of the signals, however many browsers poll
_MIN_IDLE_RATIO = 3  # on a slow CPU, such as the board's, encoding must leave most of the time to the rows


class PageState:
    def __init__(self, monitor: Monitor, model_name: str) -> None:
        self.monitor = monitor
        self.config: dict[str, Any] = {
            "run_id": secrets.token_hex(4),  # a page that was left open reloads when this changes
            "source": monitor.feed.name,
            "model": PurePath(model_name).stem,
            "backend": monitor.predictor.session.backend,
            "states": describe_states(monitor.predictor.model.classes),
            "quality_flags": describe_quality_flags(),
            "signal_titles": {name: title.lower() for name, (title, _) in SIGNALS.items()},
            "step_s": monitor.step_s,
            "window_s": WINDOW_S,
            "history_s": HISTORY_S,
            "poll_interval_s": _POLL_INTERVAL_S,
            "timeout_s": SILENCE_TIMEOUT_S,
            "uses_rest": monitor.rest.is_supported,
            "has_alerts": bool(monitor.alerts.thresholds_s),
        }
        self._lock = threading.Lock()  # among the server's threads only
        self._cached_until = self._requested_at = -math.inf
        self._signals: dict[str, Any] = {}

    def get_update(self, after_s: int) -> dict[str, Any]:
        """Return the current state, with the rows that end after `after_s`."""
        monitor, feed = self.monitor, self.monitor.feed
        self._requested_at = time.perf_counter()
        status = self._get_status()
        signals = self._get_signals()
        rows, episode = monitor.rows.copy(), monitor.alerts.current_episode
        return {
            "run_id": self.config["run_id"],
            "status": status,
            "now_s": int(feed.now_s),
            "sample_age_s": self._get_sample_age_s(),
            "signals": signals,
            "rows": [row for row in rows if row["end_s"] > after_s],
            "row_age_s": time.perf_counter() - monitor.emitted_at,
            "is_row_outdated": bool(rows) and rows[-1]["end_s"] <= feed.interrupted_s + 1,
            "episode_duration_s": episode.duration_s if episode else 0,
            "latency_ms": monitor.latency_ms,
            "alerts": self._list_alerts(),
            "rest": dataclasses.asdict(monitor.rest.status),
        }

    def wait_for_last_poll(self) -> None:
        """If a page is open, give it time to fetch the last rows."""
        if time.perf_counter() - self._requested_at < 2 * _POLL_INTERVAL_S:
            time.sleep(2 * _POLL_INTERVAL_S)

    def _get_sample_age_s(self) -> float:
        active_at = self.monitor.feed.active_at
        return 0 if active_at is None else max(time.perf_counter() - active_at, 0)

    def _get_status(self) -> str:
        if self.monitor.has_ended:
            return "ended"
        if self.monitor.feed.active_at is None:
            return "waiting"
        if self._get_sample_age_s() <= SILENCE_TIMEOUT_S:
            return "live"
        return "stalled" if time.perf_counter() - self.monitor.busy_since > SILENCE_TIMEOUT_S / 2 else "silent"

    def _list_alerts(self) -> list[dict[str, Any]]:
        alerts = self.monitor.alerts
        return [
            dataclasses.asdict(episode)
            | {
                "is_current": episode is alerts.current_episode,
                "is_open": episode is alerts.open_episodes.get(episode.state),
            }
            for episode in alerts.alerted_episodes.copy()
        ]

    def _get_signals(self) -> dict[str, Any]:
        with self._lock:
            end_s = int(self.monitor.feed.latest_s)
            if end_s != self._signals.get("end_s") and time.perf_counter() >= self._cached_until:
                started_cpu_s = time.thread_time()
                self._signals = self._encode_signals(self.monitor.feed.get_recording(end_s - MEMORY_S, end_s), end_s)
                cpu_s = time.thread_time() - started_cpu_s
                self._cached_until = time.perf_counter() + max(_CACHE_S, _MIN_IDLE_RATIO * cpu_s)
            return self._signals

    def _encode_signals(self, recording: Recording, end_s: int) -> dict[str, Any]:
        front_end = self.monitor.predictor.front_end
        used = [*front_end.signals, *(name for name in front_end.optional_signals if name in recording.signals)]
        lags_s = {name: end_s - _find_last_time_s(signal) for name, signal in recording.signals.items()}
        lags_s = {name: lags_s.get(name, math.inf) for name in {*used, *lags_s}}
        bvp, eda = recording.signals.get("bvp"), recording.signals.get("eda")
        levels_us = eda.values[np.isfinite(eda.values)] if eda else np.empty(0)
        recent = recording.slice(end_s - _BEAT_CONTEXT_S, end_s)
        beats = find_beat_events(recent, "bvp") if lags_s.get("bvp", math.inf) < _BVP_S else None
        return {
            "end_s": end_s,
            "used": used,
            # The signals that have dropped out, each with the seconds since its last sample, or None if it has none.
            "dropouts": {
                name: lag_s if math.isfinite(lag_s) else None
                for name, lag_s in lags_s.items()
                if min(lag_s, end_s) > MAX_SKEW_S
            },
            "bvp": _encode_bvp_and_modes(bvp.slice(end_s - _BVP_S, end_s)) if bvp else [],
            "eda": eda and encode_series(resample_signal(eda, STANDARD_RATES_HZ["eda"])),
            "beats": beats and encode_events(beats),
            "heart_rate_bpm": measure_heart_rate_bpm(recording, end_s),
            "level_us": float(levels_us[-1]) if len(levels_us) else None,
        }


def _find_last_time_s(signal: Signal) -> float:
    """Return the end of the last finite sample, or -inf if there is none."""
    indices = np.nonzero(np.isfinite(signal.values))[0]
    return signal.start_s + (int(indices[-1]) + 1) / signal.rate_hz if len(indices) else -math.inf


def _encode_bvp_and_modes(bvp: Signal) -> list[dict[str, Any]]:
    """Encode `bvp` and, unless samples are missing, its two IMFs and the residual."""
    bvp = resample_signal(bvp, STANDARD_RATES_HZ["bvp"])
    finite = bvp.values[np.isfinite(bvp.values)].astype(np.float64)
    if len(finite) < bvp.rate_hz:
        return []
    scaled = (bvp.values.astype(np.float64) - finite.mean()) * (1000 / (np.ptp(finite) or 1))
    components = [scaled, *emd(scaled).T] if len(finite) == len(scaled) else [scaled]
    return [encode_series(dataclasses.replace(bvp, values=values)) for values in components]
