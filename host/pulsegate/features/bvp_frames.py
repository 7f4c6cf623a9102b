"""Statistics of a BVP waveform's slope in 8 s frames, from which polarity and quality are decided."""

from functools import cached_property

import numpy as np

from pulsegate.features.bvp_waveform import RATE_HZ, Waveform, normalize_amplitude
from pulsegate.features.ranges import IndexRanges
from pulsegate.features.spectra import compute_power, compute_spectra
from pulsegate.signals.filters import apply_matrix, compute_moving_sum, split_frames
from pulsegate.signals.windows import MEMORY_S

HISTORY_S = MEMORY_S - 8  # the remainder is for the filters and for resampling
SPECTRUM_RATE_HZ = 16
BINS_PER_HZ = 16
HEART_BINS = slice(9, 56)  # 34 to 206 beats a minute
HOP_S = 2

_HARMONIC_BINS = slice(2 * HEART_BINS.start, 2 * HEART_BINS.stop, 2)
_FRAME_S = 8
_TAPER = np.hanning(_FRAME_S * SPECTRUM_RATE_HZ + 2)[1:-1]
_FFT_LENGTH = BINS_PER_HZ * SPECTRUM_RATE_HZ
_MIN_BEAT_LAG, _LAG_COUNT = 5, 31  # 0.31 to 1.8 s, with one more lag to bound the last peak
_TAPER_AUTOCORRELATION = np.correlate(_TAPER, _TAPER, "full")[len(_TAPER) - 1 :][:_LAG_COUNT] / (_TAPER @ _TAPER)
# The inverse FFT of a one-sided power spectrum, for the first lags only and corrected for the taper.
_COSINES = np.fft.irfft(np.eye(_FFT_LENGTH // 2 + 1))[:, :_LAG_COUNT] / _TAPER_AUTOCORRELATION
_POWER_TO_COVARIANCES = np.ascontiguousarray(_COSINES.T, np.float32)
_BACKGROUND_HALF_WIDTH = 6  # in bins
_FULL_PROMINENCE = 2.0
_MIN_HARMONIC_RATIO = 0.05  # a harmonic this much weaker than its fundamental counts half: it may be leakage


class BvpFrames:
    """Frames on a fixed grid that cover the history of each window. A frame that is half flat or missing has NaN."""

    def __init__(self, waveform: Waveform) -> None:
        self.waveform = waveform
        self._slopes = normalize_amplitude(waveform.slopes, 3 * RATE_HZ // 4)
        active_fractions = self.compute_frame_means((self._slopes != 0).astype(np.float32))
        self._weights = np.where(active_fractions > 0.5, np.float32(1), np.float32("nan"))
        self._starts_s = waveform.start_s + HOP_S * np.arange(len(self._weights))
        frames = split_frames(self._slopes[:: RATE_HZ // SPECTRUM_RATE_HZ], len(_TAPER), HOP_S * SPECTRUM_RATE_HZ)
        self._spectra = compute_spectra(frames, _FFT_LENGTH, _TAPER, bins_first=True)
        self._raw_power = compute_power(self._spectra)

    def select_frames(self, ends_s: np.ndarray, duration_s: int) -> IndexRanges:
        """Return the frames in the last `duration_s` before each end that depend on no later sample."""
        return IndexRanges.from_times(self._starts_s, ends_s - duration_s, ends_s - (_FRAME_S + 1))

    @staticmethod
    def compute_frame_means(*factors: np.ndarray) -> np.ndarray:
        """Return each frame's mean of a series at RATE_HZ, or of the product of two."""
        hops = [series.reshape(-1, HOP_S * RATE_HZ) for series in factors]
        hop_sums = np.einsum("hs->h" if len(hops) == 1 else "hs,hs->h", *hops)
        return compute_moving_sum(hop_sums, _FRAME_S // HOP_S) * (1 / (_FRAME_S * RATE_HZ))

    @cached_property
    def skewness(self) -> np.ndarray:
        """Positive where the waveform rises faster than it falls."""
        squares = self._slopes * self._slopes
        variances = self.compute_frame_means(squares) * self._weights
        return self.compute_frame_means(squares, self._slopes) / (variances * np.sqrt(variances))

    @cached_property
    def power(self) -> np.ndarray:
        """Each bin's fraction of the frame's power, (bins, frames)."""
        return self._raw_power / (self._raw_power.sum(axis=0) * self._weights + 1e-30)

    @cached_property
    def log_power(self) -> np.ndarray:
        return np.log(self.power + 1e-4)

    @cached_property
    def autocorrelation(self) -> np.ndarray:
        """(lags, frames), with lags in samples at SPECTRUM_RATE_HZ."""
        covariances = apply_matrix(_POWER_TO_COVARIANCES, self.power.T.copy()).T.copy()
        return covariances / (covariances[0] + 1e-30)

    @cached_property
    def periodicity(self) -> np.ndarray:
        """The highest peak of the autocorrelation at the lag of a heartbeat."""
        correlations = self.autocorrelation[_MIN_BEAT_LAG - 1 :]
        center = correlations[1:-1]
        return (center * ((center > correlations[:-2]) & (center >= correlations[2:]))).max(axis=0)

    @cached_property
    def periodic_skewness(self) -> np.ndarray:
        """The skewness, weighted from 0 for the periodicity of noise to 1 for that of a clean pulse."""
        return self.skewness * ((self.periodicity - 0.3) * 2).clip(0, 1)

    @cached_property
    def prominence(self) -> np.ndarray:
        """The log power of each of HEART_BINS above the mean of its neighbors, (bins, frames)."""
        width = 2 * _BACKGROUND_HALF_WIDTH + 1
        neighbors = self.log_power[HEART_BINS.start - _BACKGROUND_HALF_WIDTH : HEART_BINS.stop + _BACKGROUND_HALF_WIDTH]
        return self.log_power[HEART_BINS] - compute_moving_sum(neighbors, width) * (1 / width)

    @cached_property
    def biphase(self) -> np.ndarray:
        """The phase of each of HEART_BINS relative to its second harmonic, as (cosine and sine, bins, frames).

        A repeating waveform has the same biphase in every frame, and Gaussian noise of any spectrum a random one. The
        magnitude is at most 1, which needs a prominent line and a measurable harmonic.
        """
        first, second = self._spectra[HEART_BINS], self._spectra[_HARMONIC_BINS]
        first_power, second_power = self._raw_power[HEART_BINS], self._raw_power[_HARMONIC_BINS]
        scales = first_power * (np.sqrt(second_power) + _MIN_HARMONIC_RATIO * np.sqrt(first_power)) + 1e-30
        # Real arithmetic, since NumPy's complex product may round differently in its vector and scalar loops.
        a, b, c, d = np.array([first.real, first.imag, second.real, second.imag])
        real, imaginary = a * a - b * b, 2 * a * b
        parts = np.array([real * c + imaginary * d, imaginary * c - real * d])
        parts *= (self.prominence * (1 / _FULL_PROMINENCE)).clip(0, 1) / scales
        return parts
