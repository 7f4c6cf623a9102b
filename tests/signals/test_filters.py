import numpy as np
import pytest
from scipy import ndimage, signal

from pulsegate.signals.filters import (
    build_block_filter,
    compute_moving_sum,
    design_low_pass,
    filter_blocks,
    filter_centered,
    filter_median_of_five,
)


def test_filters_equal_scipys():
    samples = np.random.default_rng(0).normal(size=500).round(1)
    taps = signal.firwin(11, 0.6, fs=4)
    np.testing.assert_allclose(design_low_pass(0.6, 4, 5), taps, atol=1e-12)
    np.testing.assert_allclose(filter_centered(samples, taps)[5:-5], signal.lfilter(taps, 1, samples)[10:], atol=1e-9)
    np.testing.assert_array_equal(filter_median_of_five(samples)[2:-2], ndimage.median_filter(samples, 5)[2:-2])


def test_a_block_filter_equals_the_direct_one_and_spreads_a_gap_no_further():
    rng = np.random.default_rng(0)
    samples, taps = rng.normal(size=640), rng.normal(size=57)
    samples[[200, 333]] = np.nan
    matrix = build_block_filter(taps, 32)
    actual = filter_blocks(samples, matrix)
    np.testing.assert_allclose(actual, filter_centered(samples, taps), atol=1e-5)
    np.testing.assert_array_equal(filter_blocks(samples[96:], matrix)[28:], actual[96 + 28 :])


@pytest.mark.parametrize("width", [1, 2, 13, 32, 49])
def test_moving_sums_equal_a_convolution(width):
    samples = np.random.default_rng(0).integers(-9, 9, 200)
    np.testing.assert_array_equal(compute_moving_sum(samples, width), np.convolve(samples, np.ones(width), "valid"))
