import numpy as np

from pulsegate.features.ranges import IndexRanges


def test_reductions_equal_numpy_on_each_range():
    rng = np.random.default_rng(0)
    series = np.where(rng.random(200) < 0.2, np.nan, rng.normal(size=200))
    starts = np.array([0, 150, 20, 20, 170])
    ranges = IndexRanges.from_times(np.arange(200), starts, starts + 30)
    segments = np.array([series[start : start + 30] for start in starts])
    np.testing.assert_array_equal(ranges.gather_rows(series, 30), segments)
    np.testing.assert_allclose(ranges.compute_sum(series), np.nansum(segments, axis=1))
    np.testing.assert_allclose(ranges.compute_mean(series), np.nanmean(segments, axis=1))
    np.testing.assert_allclose(ranges.compute_std(series), np.nanstd(segments, axis=1))
    np.testing.assert_array_equal(ranges.compute_max(series), np.nanmax(segments, axis=1))


def test_an_empty_range_has_a_zero_sum_and_no_mean():
    series = np.ones(200)
    ranges = IndexRanges.from_times(np.arange(200), np.array([5, 300]), np.array([5, 330]))
    assert np.isnan(ranges.compute_mean(series)).all() and not ranges.compute_sum(series).any()
