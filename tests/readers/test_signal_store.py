import errno
import pickle
from pathlib import Path

import numpy as np
import pytest

from pulsegate import Recording, Signal
from pulsegate.readers.study import signal_store
from pulsegate.readers.study.signal_store import SignalStore, select_signals
from pulsegate.synthetic import synthetic_recording
from support.cli import run_cli, run_limited

RECORDING = synthetic_recording(400)[0].slice(10, 390)


def assert_same(actual, expected=RECORDING):
    assert (actual.name, actual.start_unix_s) == (expected.name, expected.start_unix_s)
    assert list(actual.signals) == list(expected.signals)
    for name, signal in expected.signals.items():
        np.testing.assert_equal(vars(actual.signals[name]), vars(signal))


def test_recordings_come_back_the_same_here_and_in_another_process():
    other, store = Recording("b", {"acc": Signal(np.arange(30_000).reshape(3, -1).T, 32, 0.5)}), SignalStore()
    stored = [store.store_recording(recording) for recording in (RECORDING, other)]
    del store
    for first, second in (stored, pickle.loads(pickle.dumps(stored))):
        assert_same(first)
        assert_same(second, other)


def test_a_study_of_many_recordings_holds_one_file_open_and_none_of_its_samples():
    before, store = len(list(Path("/dev/fd").iterdir())), SignalStore()
    stored = [select_signals(store.store_recording(RECORDING), {"ecg": "bvp", "resp": "absent"}) for _ in range(20)]
    assert len(list(Path("/dev/fd").iterdir())) <= before + 1
    assert list(stored[-1].signals) == ["ecg"]
    assert not np.shares_memory(stored[-1].signals["ecg"].values, RECORDING.signals["bvp"].values)


def test_with_no_temporary_directory_the_samples_stay_in_memory(monkeypatch):
    def raise_read_only(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(signal_store, "TemporaryFile", raise_read_only)
    assert_same(SignalStore().store_recording(RECORDING))


@pytest.mark.parametrize("capacity", [0, 300_000])
@pytest.mark.slow
def test_a_full_disk_costs_no_subject(study_dir, capacity):
    assert run_limited("summarize", study_dir, FSIZE=capacity).stdout == run_cli("summarize", study_dir).stdout != ""
