import numpy as np
import pytest

import pulsegate
from pulsegate import PulsegateError, emd
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording

TIME_S = np.arange(1920) / 64


@pytest.fixture(scope="module")
def windows():
    recording, _ = synthetic_recording()
    return recording.signals["bvp"].windows(get_window_ends(recording.duration_s), 30)


def correlate_interiors(first, second):
    return np.corrcoef(first[192:-192], second[192:-192])[0, 1]


@pytest.mark.parametrize("sifts", [3, 8])
@pytest.mark.slow
def test_real_windows_match_pyemd_at_the_same_number_of_sifts(data_directory, sifts):
    from PyEMD import EMD

    pulses = [pulsegate.read(data_directory / "wesad" / subject).signals["bvp"] for subject in ("S3", "S8", "S16")]
    real = np.concatenate([pulse.windows(np.arange(600, 6000, 450), 30) for pulse in pulses])
    correlations = [
        [correlate_interiors(*pair) for pair in zip(actual.T, EMD(FIXE=sifts).emd(window, max_imf=2), strict=True)]
        for actual, window in zip(emd(real, sifts), real.astype(float), strict=True)
    ]
    assert np.median(correlations, axis=0).min() >= 0.999


def test_emd_separates_two_tones_and_a_trend():
    parts = [np.sin(2 * np.pi * 4 * TIME_S), 2 * np.sin(2 * np.pi * 0.6 * TIME_S), TIME_S / 5]
    assert np.abs(emd(sum(parts)) - np.stack(parts, axis=1))[480:-480].max() < 0.05


@pytest.mark.parametrize("shape", [(2,), (3,), (17,), (0, 50), (4, 100), (2, 3, 1920), (70_000,)])
def test_the_parts_have_a_fixed_shape_and_sum_to_the_input(shape):
    signal = np.random.default_rng(0).normal(size=shape).cumsum(axis=-1)
    parts = emd(signal)
    assert parts.shape == (*shape, 3)
    np.testing.assert_allclose(parts.sum(axis=-1), signal, atol=1e-9)


def test_a_window_has_the_same_bits_alone_and_among_any_others(windows):
    edge_cases = [np.zeros(1920), TIME_S, np.round(windows[0] / 30), np.sin(TIME_S), (-1.0) ** np.arange(1920)]
    batch = np.random.default_rng(0).permutation(np.concatenate([windows, np.float32(edge_cases)]))
    np.testing.assert_array_equal(emd(batch), [emd(window) for window in batch])


@pytest.mark.parametrize("trend", [np.full(1920, 3.0), TIME_S, TIME_S // 10, (TIME_S - 15) ** 2])
def test_a_flat_signal_steps_and_a_trend_are_all_residual(trend):
    np.testing.assert_array_equal(emd(trend), np.stack([0 * trend, 0 * trend, trend], axis=1))


def test_the_steps_of_a_coarse_sensor_are_not_extrema():
    coarse = np.round(5 * np.sin(2 * np.pi * 0.5 * TIME_S))
    assert correlate_interiors(emd(coarse, sifts=1)[:, 0], coarse) > 0.999


@pytest.mark.parametrize("invalid", [np.nan, np.inf])
def test_a_sample_that_is_not_finite_invalidates_only_its_own_window(windows, invalid):
    damaged = windows[:3].copy()
    damaged[1, 700] = invalid
    parts = emd(damaged)
    assert np.isnan(parts[1]).all()
    np.testing.assert_array_equal(parts[[0, 2]], emd(windows[[0, 2]]))


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e200, 0), (1, 1e9)])
def test_scale_and_offset_do_not_matter(windows, scale, offset):
    window = windows[5].astype(float)
    assert correlate_interiors(emd(window * scale + offset)[:, 0] / scale, emd(window)[:, 0]) > 0.9999


def test_integers_do_not_overflow():
    signal = np.int16(30_000 * np.sin(8 * TIME_S))
    np.testing.assert_array_equal(emd(signal), emd(np.float32(signal)))


@pytest.mark.parametrize("invalid", [5.0, [1.0], ["a", "b"], [1j, 2]])
def test_an_invalid_signal_is_an_error(invalid):
    with pytest.raises(PulsegateError, match="real numbers"):
        emd(invalid)
