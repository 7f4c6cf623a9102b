import numpy as np

from pulsegate.features.grids import GridInterpolator


def test_each_row_equals_numpys_interpolation():
    rng, counts, grid_s = np.random.default_rng(0), np.array([30, 1, 2, 90]), np.arange(-30, 0, 0.5)
    times_s = [np.sort(rng.uniform(-30, 0, count)) for count in counts]
    times_s[0][:2] = -30, -29.5  # on the grid
    times_s[0].sort()
    values = [rng.normal(size=count) for count in counts]
    actual = GridInterpolator(np.concatenate(times_s), counts, grid_s).interpolate_values(np.concatenate(values))
    np.testing.assert_allclose(actual, [np.interp(grid_s, *row) for row in zip(times_s, values, strict=True)])
