"""`pulsegate bench latency`. Nothing here depends on how long anything takes."""

import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from pulsegate.bench.latency import LatencyResult
from pulsegate.cli.main import main
from pulsegate.core import stages
from pulsegate.engine.runtime import Profile
from pulsegate.models.classifiers.network import Classifier
from pulsegate.models.model import Model, load_model
from support.networks import build_lstm_gru_network


def run_bench_latency(*arguments):
    return CliRunner().invoke(main, ["bench", "latency", "--windows", "3", *map(str, arguments)])


def list_timed_stages(report):
    return [name for name, statistics in report["stages"].items() if statistics["worst_us"]]


def test_a_stage_excludes_the_stages_inside_it(monkeypatch):
    ticks = iter([0, 1, 3, 4, 8, 16])
    monkeypatch.setattr(stages, "perf_counter", lambda: next(ticks))
    inner = stages.time_stage("inner")(lambda: None)
    inner()  # no times are being collected, so the clock is not read
    with stages.collect_stage_times() as seconds, stages.time_stage("outer"):
        inner()
        inner()
    assert seconds == {"inner": 6, "outer": 10}


def test_statistics_of_known_times():
    result = LatencyResult("csim", {"total": np.append(np.arange(100.0), 1000)}, Profile(0, 0, ()), None)
    assert result.compute_statistics() == {"total": {"median_us": 50, "p99_us": 99, "worst_us": 1000}}


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["csim", "virtual"])
def test_json_has_every_stage_and_the_pairs_cost(backend):
    report = json.loads(run_bench_latency("--model", "siamese", "--backend", backend, "--json").stdout)
    assert (report["backend"], report["windows"]) == (backend, 3)
    assert list(report["stages"]) == ["windows", "emd", "features", "transfer", "kernel", "total"]
    for name, statistics in report["stages"].items():
        assert 0 < statistics["median_us"] <= statistics["p99_us"] <= statistics["worst_us"], name
    assert "not an FPGA's" in report["kernel_time"]

    assert report["macs"] == load_model("siamese").network.macs >= 600_000
    assert report["cycles"] == sum(layer["cycles"] for layer in report["layers"]) <= 15_000
    assert all(layer["lane_use"] == layer["macs"] / (128 * layer["cycles"]) for layer in report["layers"])
    assert report["macs"] / 2 < report["against_rest"]["macs"] < report["macs"]
    assert report["against_rest"]["cycles"] < report["cycles"]


@pytest.mark.slow
def test_the_table_and_the_plot_show_every_stage_and_layer(tmp_path):
    report = json.loads(run_bench_latency("--model", "siamese", "--json").stdout)
    table = run_bench_latency("--model", "siamese", "--plot", tmp_path / "latency.SVG").stdout
    assert f"A pair: {report['cycles']:,} cycles" in table
    assert f"One window against a stored rest: {report['against_rest']['cycles']:,} cycles" in table
    assert all(f"\n{layer['name']} " in table for layer in report["layers"])
    assert all(f"<!-- {stage} -->" in (tmp_path / "latency.SVG").read_text() for stage in report["stages"])


def test_a_missing_extra_is_named_before_measuring(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run_bench_latency("--plot", tmp_path / "latency.png")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "pulsegate[plot]" in result.stderr


def test_an_imported_network_has_only_the_engines_stages(tmp_path):
    network = build_lstm_gru_network(steps=5)
    Model((), None, Classifier(network)).save(tmp_path / "own.pgm")
    report = json.loads(run_bench_latency("--model", tmp_path / "own.pgm", "--json").stdout)
    assert list_timed_stages(report) == ["transfer", "kernel", "total"]
    assert (report["macs"], report["against_rest"]) == (network.macs, None)


def test_engine_only_excludes_the_hosts_stages():
    report = json.loads(run_bench_latency("--model", "siamese", "--engine-only", "--json").stdout)
    assert list_timed_stages(report) == ["transfer", "kernel", "total"]


@pytest.mark.parametrize(
    ("arguments", "message"), [(["--plot", "times.txt"], "must end in one of"), (["--backend", "gpu"], "no backend")]
)
def test_invalid_options_are_rejected(arguments, message):
    result = run_bench_latency(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
