import numpy as np
from scipy import stats

import pulsegate
from pulsegate.features.lines import fit_lines


def test_lines_equal_scipy_and_ignore_missing_values(data_directory):
    eda = pulsegate.read(data_directory / "wesad/S9/S9_E4_Data.zip").signals["eda"]
    rows = eda.windows(np.arange(600, 6000, 600), 30).astype(float)
    rows[:, 10:40] = np.nan
    indices, actual = np.flatnonzero(~np.isnan(rows[0])), fit_lines(rows)
    expected = [stats.linregress(indices, row[indices]) for row in rows]
    np.testing.assert_allclose(actual.slopes, [line.slope for line in expected], rtol=1e-6)
    np.testing.assert_allclose(actual.correlations, [line.rvalue for line in expected], rtol=1e-4)
