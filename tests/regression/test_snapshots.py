"""Pins every front end's features and each shipped model's rows, with and without a rest.

After a deliberate change of results, run `make snapshots` (python tests/support/snapshots.py, with PULSEGATE_DATA set)
and give the reason in the commit message.
"""

import numpy as np
import pytest

from support import snapshots

pytestmark = pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")


@pytest.fixture(autouse=True)
def require_data(request, recording_name):
    if recording_name != "synthetic":
        request.getfixturevalue("data_directory")


@pytest.mark.parametrize(("recording_name", "front_end"), snapshots.FEATURE_CASES)
def test_features_match_the_snapshot(recording_name, front_end):
    actual = snapshots.compute_features(recording_name, front_end)
    with np.load(snapshots.get_snapshot_path("features", recording_name, front_end)) as expected:
        assert actual.keys() == set(expected)
        for name, statistics in expected.items():
            # Libraries round differently, so the tolerance is relative to each column's RMS.
            error = np.abs(actual[name] - statistics)
            assert np.flatnonzero((error[:3] > 2e-3 * statistics[2] + 1e-9).any(axis=0)).tolist() == [], name
            assert not error[3].any(), f"{name} is NaN in other windows"


@pytest.mark.parametrize(("recording_name", "model"), snapshots.ROW_CASES)
def test_rows_match_the_snapshot(recording_name, model):
    actual = snapshots.compute_rows(recording_name, model)
    with np.load(snapshots.get_snapshot_path("rows", recording_name, model)) as expected:
        assert actual.keys() == set(expected)
        for name, column in expected.items():
            is_text = column.dtype.kind == "U"
            matches = actual[name] == column if is_text else np.isclose(actual[name], column, 0, 0.003, equal_nan=True)
            assert matches.mean() >= 0.995, name
