"""Lines as a sensor would send them, and `pulsegate live` in this process or in one of its own."""

import csv
import io
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial

from pulsegate import load_model
from pulsegate.live.alerts import AlertTracker
from pulsegate.live.lines import parse_chunks
from pulsegate.live.monitor import Monitor
from pulsegate.live.replay import Replay
from pulsegate.live.stream import Stream
from pulsegate.prediction import Predictor
from pulsegate.readers.options import ReadOptions
from pulsegate.writers.logs import JsonLog

COMMAND = [sys.executable, "-c", "from pulsegate.cli.main import main; main()"]


def list_samples(recording, signals=("bvp", "eda")):
    """List (time, signal, value) in order of time. Acceleration has a list of three values."""
    return sorted(
        (
            (series.start_s + index / series.rate_hz, name, value)
            for name, series in recording.signals.items()
            if name in signals
            for index, value in enumerate(series.values.tolist())
        ),
        key=lambda sample: sample[0],
    )


def format_lines(samples):
    return "".join(f"{time_s},{name},{str(value).strip('[]')}\n" for time_s, name, value in samples).encode()


def create_stream(*chunks, **options):
    """Create a feed that receives `chunks` of lines and then ends."""
    read_options = ReadOptions(**options)
    return Stream(
        "test", parse_chunks(((0.0, chunk) for chunk in (*chunks, b"")), read_options), read_options, in_real_time=False
    )


@contextmanager
def open_monitor(feed, model="siamese", step_s=15, alerts=None):
    model = load_model(model) if isinstance(model, str) else model
    with model.classifier.open(None) as session:
        yield Monitor(feed, Predictor(model, session), AlertTracker(alerts or {}, model.classes, step_s), step_s)


def collect_rows(feed, rest=None, **options):
    output = io.StringIO()
    with open_monitor(feed, **options) as monitor:
        if rest:
            monitor.rest.plan_rest(rest)
        monitor.run(JsonLog(output))
    lines = output.getvalue().splitlines()
    return [{key: value for key, value in json.loads(line).items() if key != "type"} for line in lines]


def clear_times(rows):
    return [row | {"time": None} for row in rows]


def list_unknown_ends(rows):
    return [row["end_s"] for row in rows if row["state"] == "unknown"]


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"condition not met within timeout_s={timeout_s}"
        time.sleep(0.02)


@contextmanager
def start_live_process(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    # A background job inherits an ignored SIGINT.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, "live", *map(str, arguments)], preexec_fn=restore_sigint, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


class ManualReplay(Replay):
    """A replay that advances only when the test calls `play_until`."""

    def __init__(self, recording):
        super().__init__(recording, float("inf"))
        self._allowed_s = 0
        self._awaited_s = 0

    def wait_until(self, end_s):
        self._awaited_s = end_s
        while self._allowed_s is not None and end_s > self._allowed_s:
            self.active_at = time.perf_counter()  # a held replay is not a silent one
            time.sleep(0.02)
        has_more = self._allowed_s is not None and super().wait_until(end_s)
        self.ready_s = end_s
        return has_more

    def allow_until(self, end_s):
        self._allowed_s = end_s

    def play_until(self, end_s):
        self.allow_until(end_s)
        wait_until(lambda: self._awaited_s > end_s)

    def end_stream(self):
        self._allowed_s = None


@contextmanager
def run_monitor(recording, log=None, **options):
    """Run a monitor in a thread. `monitor.feed.play_until` advances its time."""
    with open_monitor(ManualReplay(recording), **options) as monitor:
        thread = threading.Thread(target=monitor.run, args=(log or JsonLog(io.StringIO()),))
        thread.start()
        try:
            monitor.feed.play_until(30)
            yield monitor
        finally:
            monitor.feed.end_stream()
            thread.join()
