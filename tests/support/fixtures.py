"""Fixtures that several test directories share. tests/conftest.py loads them as a plugin."""

import shutil
import warnings

import numpy as np
import pytest

from support.studies import write_study


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def study_dir(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("studies") / "lab")


@pytest.fixture
def own_copy(study_dir, tmp_path):
    return shutil.copytree(study_dir, tmp_path / "lab")


@pytest.fixture(scope="session")
def mitdb(data_directory):
    """By record: the first 30 minutes of its two leads at 360 Hz, and its annotated beats in seconds."""
    import wfdb

    records = {}
    for name in ("100", "113"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # newer versions of wfdb rename these two
            leads = wfdb.rdrecord(str(data_directory / "mitdb" / name)).p_signal
            notes = wfdb.rdann(str(data_directory / "mitdb" / name), "atr")
        beats_s = notes.sample[np.isin(notes.symbol, list("NLRBAaJSVrFejnE/fQ?"))] / 360
        records[name] = leads[: 1800 * 360], beats_s[beats_s < 1800]
    return records
