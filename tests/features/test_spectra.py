import numpy as np
import pytest

from pulsegate.features.spectra import compute_power, compute_spectra


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_spectra_equal_numpys_and_do_not_depend_on_the_other_frames(dtype):
    frames, taper = np.random.default_rng(0).normal(size=(11, 60)).astype(dtype), np.hanning(60)
    actual, expected = compute_spectra(frames, 240, taper), np.fft.rfft(frames * taper, 240)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    np.testing.assert_allclose(compute_power(actual), np.abs(expected) ** 2, atol=1e-3)
    assert compute_power(actual).dtype == dtype
    np.testing.assert_array_equal(compute_spectra(frames[3:4], 240, taper), actual[3:4])
    np.testing.assert_array_equal(compute_spectra(frames, 240, taper, bins_first=True).T, actual)
