"""Several processes and a real Dask cluster on the loopback interface give what one process gives."""

import os
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from pulsegate import predict
from pulsegate.core import parallel
from pulsegate.core.errors import PulsegateError, PulsegateWarning, issue_warning
from pulsegate.core.parallel import Workers
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets.study import open_study
from pulsegate_model.evaluation.folds import cross_validate
from pulsegate_model.evaluation.results import compute_results
from pulsegate_model.evaluation.splits import make_split
from pulsegate_model.training.cache import get_results_directory
from support.cli import run_cli
from support.studies import KillsItsWorkerOnce, Memorizer, kill_this_process

pytestmark = pytest.mark.slow

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


def run_evaluation(study, recipe, workers):
    shutil.rmtree(get_results_directory(), ignore_errors=True)
    split = make_split("wearer", study, np.ones(len(study.windows), bool), 0)
    predictions = cross_validate(study, recipe, split, 0, None, workers, "test")
    return compute_results(study, predictions), {
        rest: values.tobytes() for rest, values in predictions.probabilities.items()
    }


def test_a_worker_killed_in_mid_run_changes_nothing(cluster, study_dir, tmp_path):
    study, marker = open_study([study_dir], rest="neutral"), tmp_path / "killed"
    on_cluster = run_evaluation(study, KillsItsWorkerOnce(marker=marker), Workers(scheduler=cluster.scheduler_address))
    assert not Path(f"/proc/{marker.read_text()}").exists()
    assert on_cluster == run_evaluation(study, Memorizer(), Workers())


def test_training_with_a_search_gives_the_same_model_on_a_cluster(cluster, study_dir, tmp_path):
    recording, _ = synthetic_recording(300, seed=77)
    rows = []
    for name, where in [("there", ["--scheduler", cluster.scheduler_address]), ("here", [])]:
        shutil.rmtree(get_results_directory(), ignore_errors=True)
        result = run_cli("train", study_dir, "--recipe", "stacking", "-o", tmp_path / name, *where)
        assert result.exit_code == 0, result.stderr
        assert ("stacking: 100%" in result.stderr) == (name == "here")  # the progress shows where the work is result
        rows.append(predict(recording, tmp_path / name))
    assert rows[0] == rows[1]


def test_local_processes_change_nothing(study_dir):
    study = open_study([study_dir], rest="neutral")
    assert run_evaluation(study, Memorizer(), Workers(2)) == run_evaluation(study, Memorizer(), Workers())


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_jobs_run_elsewhere_in_order_and_their_warnings_and_errors_come_back(where, cluster):
    def run_job(number):
        if number == 9:
            raise PulsegateError("nine is rejected")
        if number == 2:
            issue_warning("two is doubtful")
        return number, os.getpid()

    workers = Workers(2) if where == "processes" else Workers(scheduler=cluster.scheduler_address)
    with pytest.warns(PulsegateWarning, match="two is doubtful"):
        numbers, processes = zip(*workers.map(run_job, ((number,) for number in range(8))), strict=True)
    assert numbers == tuple(range(8))
    assert os.getpid() not in processes
    with pytest.raises(PulsegateError, match="nine is rejected"):
        list(workers.map(run_job, [(9,)]))


def test_a_killed_local_process_is_reported():
    with pytest.raises(PulsegateError, match="worker process was killed"):
        list(Workers(2).map(kill_this_process, [()]))


def test_a_scheduler_that_does_not_respond_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # held and not listening, so the port is nobody else's
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(PulsegateError, match=f"no Dask scheduler answers at {address}"):
            list(Workers(scheduler=address).map(abs, [(1,)]))


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 1)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, pytest.raises(PulsegateError, match="has no workers"):
        list(Workers(scheduler=empty.scheduler_address).map(abs, [(1,)]))
