"""`pulsegate bench power`, on traces with known results."""

import json
import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pynq
import pytest
from click.testing import CliRunner

from pulsegate.bench import sensors
from pulsegate.bench.power import Phase, PowerRun, PowerTrace, measure_power, summarize_power
from pulsegate.cli.main import main
from pulsegate.core.errors import PulsegateError

# 50 inferences a second. At 1.6 W idle and 1.85 W active, that is 37 mJ each, 5 mJ of it above idle.
RUN = PowerRun("a test", tuple(Phase(10 * index, 10 * index + 10, 500 * (index % 2)) for index in range(5)))
EXPECTED = {"idle_w": 1.6, "active_w": 1.85, "inferences_per_s": 50, "energy_per_inference_j": 0.037}


def compute_true_watts(times_s, start_s=0.0):
    return 1.6 + 0.25 * np.isin((times_s - start_s) // 10, (1, 3))


def run_bench_power(*arguments):
    return CliRunner().invoke(main, ["bench", "power", *map(str, arguments)])


def run_with_log(directory, text, *arguments):
    RUN.save(directory / "run.json")
    (directory / "meter.csv").write_bytes(text.encode())
    return run_bench_power("--run", directory / "run.json", "--log", directory / "meter.csv", *arguments)


def format_log(header="time (s),power (W)", row=lambda t, w: f"{t},{w}", watts=None, end_s=200):
    times_s = np.arange(0, end_s, 0.5)
    watts = compute_true_watts(times_s, 83.3) if watts is None else watts(times_s)
    return "\n".join([header, *map(row, times_s.tolist(), watts.tolist(), strict=False), ""])


def test_lag_drift_and_uneven_sampling_do_not_change_the_result():
    times_s = np.sort(np.random.default_rng(0).uniform(0, 50, 5000))
    result = summarize_power(
        RUN, PowerTrace("test", times_s, compute_true_watts(times_s, 1.2) + 0.001 * (times_s - 25))
    )
    assert {name: getattr(result, name) for name in EXPECTED} == pytest.approx(EXPECTED, rel=1e-4)
    assert result.added_energy_per_inference_j == pytest.approx(0.005, rel=1e-3)
    assert result.idle_spread_w == pytest.approx(0.04, rel=1e-2)


def test_a_burst_of_readings_is_weighted_by_its_duration():
    times_s = np.sort(np.concatenate([np.arange(0, 50, 0.01), np.linspace(15.001, 15.002, 10_000)]))
    watts = np.where((times_s > 15) & (times_s < 15.005), 3, compute_true_watts(times_s))
    assert summarize_power(RUN, PowerTrace("test", times_s, watts)).active_w == pytest.approx(1.85, rel=1e-3)


def test_a_rise_within_the_noise_is_not_reported_as_energy():
    times_s = np.arange(0, 50, 0.1)
    result = summarize_power(RUN, PowerTrace("test", times_s, compute_true_watts(times_s) + 0.3 * (times_s > 40)))
    assert result.added_energy_per_inference_j is None


@pytest.mark.parametrize(
    ("step_s", "scale", "message"), [(4, 1, "2 readings in a phase, expected at least 3"), (0.1, 0, "reads 0 W")]
)
def test_an_unusable_trace_is_rejected(step_s, scale, message):
    times_s = np.arange(0, 50, step_s)
    with pytest.raises(PulsegateError, match=message):
        summarize_power(RUN, PowerTrace("test", times_s, compute_true_watts(times_s) * scale))


def to_datetime(seconds):
    return datetime(2026, 3, 1, 23, 58, 10) + timedelta(seconds=seconds)  # midnight falls within the run


LOGS = {
    "plain": format_log(),
    "milli units": format_log("Time [ms],P [mW]", lambda t, w: f"{t * 1000},{w * 1000}"),
    "volts and amps": format_log("timestamp,Voltage(V),Current(mA)", lambda t, w: f"{1.7e9 + t},5.0,{w * 200}"),
    "Unix ms": format_log("time,power_uW", lambda t, w: f"{1.7e12 + t * 1000:.0f},{w * 1e6}"),
    "dates": format_log("Date/Time,Power (W)", lambda t, w: f"{to_datetime(t):%Y-%m-%d %H:%M:%S.%f},{w}"),
    "times of day": format_log("No.,Read time,Power (W)", lambda t, w: f"1,{to_datetime(t):%H:%M:%S.%f},{w}"),
    "spreadsheet": "\ufeffMeter log\r\n" + format_log("Time;Power (W)", lambda t, w: f"{t};{w}\r".replace(".", ",")),
    "a pause of 13 hours": format_log(row=lambda t, w: f"{t + 46_800 * (t > 20)},{w}"),
    "lost readings": format_log(row=lambda t, w: f"{t},{w if t % 7 else ''}"),
    "start-up burst": format_log(watts=lambda t: compute_true_watts(t, 83.3) + 0.5 * ((t > 70) & (t < 83))),
}


@pytest.mark.parametrize("log_name", LOGS)
def test_the_run_is_found_in_a_meters_log(log_name, tmp_path):
    result = run_with_log(tmp_path, LOGS[log_name], "--json")
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert {name: report[name] for name in EXPECTED} == pytest.approx(EXPECTED)
    assert report["added_energy_per_inference_j"] == pytest.approx(0.005)


def test_a_noisy_log_gives_the_table(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.03, 400)
    text = run_with_log(tmp_path, format_log(watts=lambda t: compute_true_watts(t, 20.1) + noise)).stdout
    lines = {line[:22].strip(): line[22:].split() for line in text.splitlines()}
    assert "meter.csv" in lines["source"]
    assert float(lines["idle"][0]) == pytest.approx(1.6, abs=0.02)
    assert float(lines["energy per inference"][0]) == pytest.approx(37, abs=0.4)


BAD_LOGS = {
    "names no unit": format_log("time,power"),
    "expected columns for time and power": format_log("time,voltage (V)"),
    "no readings": "time,power (W)\n",
    "the file is empty": "",
    "not monotonic": format_log(row=lambda t, w: f"{t % 100},{w}"),
    "covers 30 s, and the run took 50 s": format_log(end_s=30.5),
    "trim it to the minutes": format_log() + "9999999,1.6\n",
    "no segment of the log matches": format_log(watts=lambda t: np.full(len(t), 1.6)),
    "of the variance, expected 70%": format_log(watts=lambda t: np.random.default_rng(0).normal(1.6, 0.1, len(t))),
    "during the whole run": format_log(watts=lambda t: 1.6 + 0.25 * (t > 100)),
    "more than one segment": format_log(watts=lambda t: compute_true_watts(t, 10) + compute_true_watts(t, 120) - 1.6),
    "line 3": "time,power (W)\n0,1\n1,high\n",
}


@pytest.mark.parametrize("message", BAD_LOGS)
def test_a_log_that_is_invalid_is_rejected(message, tmp_path):
    result = run_with_log(tmp_path, BAD_LOGS[message])
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert "meter.csv" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "never estimated"),
        (["--rail", "12V", "--hwmon", "power1_input"], "name one source"),
        (["--log", "meter.csv"], "--log and --run go together"),
        (["--log", "meter.csv", "--run", __file__], "not a file from `bench power --save-run`"),
        (["--hwmon", "in1_input"], "not a power sensor"),
        (["--hwmon", "absent/power1_input"], "No such file"),
    ],
)
def test_without_a_source_it_prints_no_result(arguments, message):
    result = run_bench_power(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_rails_are_read_through_pynq(monkeypatch):
    rails = {"12V": pynq.pmbus.Rail("12V"), "VTT": pynq.pmbus.Rail("VTT")}
    rails["12V"].power = SimpleNamespace(value=14.05)
    monkeypatch.setattr(pynq, "get_rails", lambda: rails)
    assert sensors.open_rail_sensor("12V")() == 14.05
    with pytest.raises(PulsegateError, match=r"no power rail 'VTT'; expected one of 12V$"):
        sensors.open_rail_sensor("VTT")
    rails.clear()
    with pytest.raises(PulsegateError, match="use an external meter"):
        sensors.open_rail_sensor("12V")


@pytest.mark.slow
def test_a_sensor_is_sampled_during_the_workload():
    working = []

    def run_inference():
        working.append(True)
        time.sleep(0.2)
        working.clear()

    result = measure_power(run_inference, "a test", 0.6, "a sensor", lambda: 2.0 if working else 1.5)
    assert (result.idle_w, result.active_w) == pytest.approx((1.5, 2.0), abs=0.1)
    assert result.energy_per_inference_j == pytest.approx(result.active_w / result.inferences_per_s)


@pytest.mark.slow
def test_hwmon_is_read_in_microwatts(tmp_path):
    (tmp_path / "power1_input").write_text("2500000\n")
    result = run_bench_power("--hwmon", tmp_path / "power1_input", "--seconds", 1, "--json", "--model", "siamese")
    report = json.loads(result.stdout)
    assert (report["idle_w"], report["active_w"]) == pytest.approx((2.5, 2.5))
    assert report["added_energy_per_inference_j"] is None
    assert report["load"] == "siamese on csim, from window to row"


@pytest.mark.slow
def test_a_saved_run_prints_no_power_and_can_be_found_in_a_log(tmp_path):
    result = run_bench_power(
        "--save-run", tmp_path / "run.json", "--seconds", 1, "--engine-only", "--backend", "virtual"
    )
    assert (result.exit_code, result.stdout) == (0, "")
    active = [phase for phase in PowerRun.read(tmp_path / "run.json").phases if phase.inferences]
    watts = {t: 3 if any(p.start_s <= t - 4 < p.end_s for p in active) else 2 for t in np.arange(0, 30, 0.05).tolist()}
    (tmp_path / "meter.csv").write_text("t,P (W)\n" + "".join(f"{t},{w}\n" for t, w in watts.items()))
    report = json.loads(
        run_bench_power("--run", tmp_path / "run.json", "--log", tmp_path / "meter.csv", "--json").stdout
    )
    joules = 3 * sum(phase.end_s - phase.start_s for phase in active)
    assert report["energy_per_inference_j"] == pytest.approx(joules / sum(phase.inferences for phase in active))
