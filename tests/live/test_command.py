"""`pulsegate live` as users run it: replay, standard input, a serial port, logs and alerts."""

import dataclasses
import json
import os
import pty
import signal
import time
import tracemalloc
import tty
import urllib.request
from datetime import datetime

import numpy as np
import pytest

from pulsegate import Recording, Signal, predict
from pulsegate.live import replay
from pulsegate.synthetic import synthetic_recording
from pulsegate.writers.logs import JsonLog
from support.cli import run_cli
from support.e4 import write_e4
from support.live import (
    clear_times,
    format_lines,
    list_samples,
    open_monitor,
    parse_csv,
    start_live_process,
    wait_until,
)

RECORDING = synthetic_recording(540)[0]
SAMPLES = list_samples(RECORDING, RECORDING.signals)


def run_replay(*arguments):
    return run_cli("live", *arguments, "--speed", "inf", "--no-page")


def format_lines_between(start_s, end_s):
    return format_lines(sample for sample in SAMPLES if start_s <= sample[0] < end_s)


@pytest.fixture(scope="module")
def e4(tmp_path_factory):
    return write_e4(RECORDING, tmp_path_factory.mktemp("live") / "e4.zip")


@pytest.fixture(scope="module")
def predicted(e4):
    return run_cli("predict", e4).stdout


@pytest.mark.parametrize(
    "options",
    [[], ["--rest", "0:120", "--step", 7], ["--model", "siamese", "--rest", "30:90"], ["--model", "lstm-gru"]],
    ids=["default", "rest and step", "siamese", "lstm-gru"],
)
def test_replay_prints_what_predict_prints(e4, options):
    result = run_replay(e4, *options)
    assert result.exit_code == 0, result.output
    assert result.stdout == run_cli("predict", e4, *options).stdout


@pytest.mark.slow
def test_replay_on_the_virtual_board(tmp_path):
    short = write_e4(RECORDING.slice(0, 60), tmp_path / "a")
    assert (
        parse_csv(run_replay(short, "--backend", "virtual").stdout) == parse_csv(run_cli("predict", short).stdout) != []
    )


@pytest.mark.slow
def test_replay_of_a_real_recording(data_directory):
    arguments = [data_directory / "wesad/S4/S4_E4_Data.zip", "--rest", "neutral", "--step", 45]
    rows = run_replay(*arguments).stdout
    assert len(parse_csv(rows)) > 150
    assert rows == run_cli("predict", *arguments).stdout


def test_replay_of_a_file_that_is_resampled(tmp_path):
    times_s = np.arange(0, 300, 1 / 25)
    columns = [
        np.interp(times_s * series.rate_hz, np.arange(len(series.values)), series.values)
        for series in (RECORDING.signals["bvp"], RECORDING.signals["eda"])
    ]
    np.savetxt(tmp_path / "a.csv", np.c_[(times_s, *columns)], "%.5f", ",", header="time,bvp,eda", comments="")
    rows = run_replay(tmp_path / "a.csv").stdout
    assert {row["quality"] for row in parse_csv(rows)} == {"ok"}
    assert rows == run_cli("predict", tmp_path / "a.csv").stdout


def test_step_one_gives_a_row_every_second(tmp_path):
    rows = parse_csv(run_replay(write_e4(RECORDING.slice(0, 60), tmp_path / "a"), "--step", 1).stdout)
    assert [int(row["end_s"]) for row in rows] == list(range(30, 61))


def test_replay_keeps_its_speed(monkeypatch):
    now = [50.0]
    monkeypatch.setattr(replay.time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(replay.time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    feed = replay.Replay(RECORDING, speed=4)
    for second in range(1, 41):
        feed.wait_until(second)
        now[0] += 0.1  # the work on a row does not add up
    assert now[0] == pytest.approx(50 + 40 / 4 + 0.1)
    assert feed.get_recording(0, 100).duration_s == 40


@pytest.mark.slow
def test_a_day_of_replay_takes_constant_memory():
    day = Recording(
        "day",
        {name: Signal(np.tile(RECORDING.signals[name].values, 160), hz) for name, hz in (("bvp", 64), ("eda", 4))},
    )
    used_bytes = []

    class MemoryLog(JsonLog):
        def write_row(self, row):
            used_bytes.append(tracemalloc.get_traced_memory()[0])

    with open_monitor(replay.Replay(day, float("inf")), step_s=600) as monitor:
        tracemalloc.start()
        try:
            monitor.run(MemoryLog(None))
        finally:
            tracemalloc.stop()
    assert len(used_bytes) == 144
    assert used_bytes[-1] - used_bytes[72] < 20_000  # keeping every row would take nearly twice that


@pytest.mark.slow
def test_standard_input_and_a_kill_that_loses_no_row(tmp_path, predicted):
    log = tmp_path / "log.csv"
    with start_live_process("-", "--no-page", "-o", log) as process:
        process.stdin.write(format_lines_between(0, 60))
        process.stdin.flush()
        wait_until(lambda: log.exists() and log.read_text().count("\n") == 4)
        process.kill()
    assert clear_times(parse_csv(log.read_text())) == clear_times(parse_csv(predicted)[:3])


@pytest.mark.slow
def test_a_serial_port_that_is_unplugged_and_plugged_in_again(tmp_path, predicted):
    port = tmp_path / "ttyACM0"

    def plug_in():
        controller, terminal = pty.openpty()
        tty.setraw(terminal)
        port.unlink(missing_ok=True)
        port.symlink_to(os.ttyname(terminal))
        return os.fdopen(controller, "wb"), terminal

    def read_rows(count):
        return parse_csv(header + "".join(process.stdout.readline().decode() for _ in range(count)))

    sensor, terminal = plug_in()
    with start_live_process(port, "--no-page") as process:
        header = process.stdout.readline().decode()
        with sensor:
            sensor.write(b"ets Jun  8 2016 rst:0x1\r\n" + format_lines_between(0, 60).replace(b"\n", b"\r\n"))
            sensor.flush()
            before = read_rows(3)
        os.close(terminal)
        sensor, terminal = plug_in()
        with sensor:
            sensor.write(format_lines_between(0, 150))  # the device has restarted, and its clock with it
            sensor.flush()
            after = read_rows(7)
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
        os.close(terminal)
        assert b"Traceback" not in process.stderr.read()
    assert clear_times(before) == clear_times(parse_csv(predicted)[:3])
    assert abs(datetime.strptime(before[-1]["time"][:19] + "Z", "%Y-%m-%dT%H:%M:%S%z").timestamp() - time.time()) < 600
    assert (after[0]["quality"], after[-1]["quality"]) == ("gap", "ok")


@pytest.mark.slow
def test_the_page_outlasts_a_replay_only_when_started_from_a_terminal():
    arguments = "demo", "--speed", "inf", "--step", 600, "--port", 0
    controller, terminal = pty.openpty()
    with start_live_process(*arguments, stderr=terminal) as process, os.fdopen(controller) as messages:
        link = messages.readline().split()[-1]
        assert len(parse_csv(process.stdout.read().decode())) == 2
        assert "until Ctrl-C" in messages.readline()
        with urllib.request.urlopen(f"{link}view") as response:
            assert json.load(response)["status"] == "ended"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    os.close(terminal)
    assert run_cli("live", *arguments).exit_code == 0


def test_an_existing_log_is_replaced_only_with_overwrite(tmp_path, e4, predicted):
    log = tmp_path / "log.csv"
    log.write_text("yesterday")
    assert "--overwrite" in run_replay(e4, "-o", log).stderr
    assert run_replay(tmp_path / "missing.zip", "-o", log, "--overwrite").exit_code == 1
    assert log.read_text() == "yesterday"
    assert run_replay(e4, "-o", log, "--overwrite").stdout == ""
    assert log.read_text() == predicted


def test_a_dash_is_standard_output_as_for_predict(tmp_path, monkeypatch, e4, predicted):
    monkeypatch.chdir(tmp_path)
    assert run_replay(e4, "-o", "-").stdout == predicted
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def sensor_off(tmp_path_factory):
    """Skin contact is lost from 100 s to 200 s, which makes the windows that end from 120 s to 210 s unknown."""
    eda = RECORDING.signals["eda"].values.copy()
    eda[400:800] = 0
    bvp = RECORDING.signals["bvp"].values.copy()
    bvp[6400:12800] = 0
    signals = {**RECORDING.signals, "eda": Signal(eda, 4), "bvp": Signal(bvp, 64)}
    return write_e4(dataclasses.replace(RECORDING, signals=signals).slice(0, 300), tmp_path_factory.mktemp("off"))


def test_an_alert_goes_to_standard_error_and_never_among_the_rows(sensor_off):
    result = run_replay(sensor_off, "--alert", "unknown:60")
    assert result.stdout == run_cli("predict", sensor_off).stdout
    assert result.stderr == "Alert: unknown has lasted 60 s, at 150 s (2023-11-14T22:15:50Z)\n"


def test_json_lines_hold_rows_and_alerts(sensor_off):
    events = list(map(json.loads, run_replay(sensor_off, "--alert", "unknown:60", "--json").stdout.splitlines()))
    alert = {"state": "unknown", "start_s": 90, "end_s": 150, "lasted_s": 60, "time": "2023-11-14T22:15:50Z"}
    assert events.pop(9) == {"type": "alert", **alert}
    assert events == [{"type": "row", **row} for row in predict(sensor_off)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["demo", "--alert", "panic:60"], "no state 'panic'"),
        (["demo", "--alert", "stress"], "STATE:SECONDS"),
        (["demo", "--alert", "stress:5", "--alert", "stress:9"], "twice"),
        (["demo", "--speed", "0"], "--speed"),
        (["demo", "--speed", "nan"], "--speed"),
        (["demo", "--rest", "5000:5100"], "outside"),
        (["demo", "--backend", "abacus"], "abacus"),
        (["demo", "-o", "no/such/directory/log.csv"], "does not exist"),
        (["-", "--speed", "2"], "--speed"),
        (["-", "--rest", "neutral"], "no labels"),
        (["/dev/null"], "serial port"),
        (["missing.zip"], "no such file"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, cause):
    result = run_cli("live", *arguments, "--no-page")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


@pytest.mark.slow
def test_input_that_ends_before_one_window_is_an_error():
    with start_live_process("-", "--no-page") as process:
        _, errors = process.communicate(format_lines_between(0, 12))
    assert process.returncode == 1
    assert errors == b"Error: standard input ended after 12 s, and one window takes 30 s\n"
