"""A generated recording whose measures are known."""

from dataclasses import replace

import numpy as np

from pulsegate import Signal
from pulsegate.synthetic import synthetic_recording
from support.eda import generate_scr_train
from support.pulses import generate_finger_bvp

DURATION_S = 720


def _generate_beats():
    """Intervals of 800 ms that vary by 40 ms at 0.25 Hz (15 breaths a minute) and by 20 ms at 0.1 Hz.

    Without jitter the pulse would repeat exactly, and its spectral line at 4 Hz would be canceled as mains hum.
    """
    rng, beats_s = np.random.default_rng(0), [-3.0]
    while (time_s := beats_s[-1]) < DURATION_S + 3:
        modulation_s = 0.04 * np.sin(0.5 * np.pi * time_s) + 0.02 * np.sin(0.2 * np.pi * time_s)
        beats_s.append(time_s + 0.8 + modulation_s + rng.normal(0, 0.005))
    return np.array(beats_s)


BEATS_S = _generate_beats()
RMSSD_MS = 1000 * np.sqrt(np.mean(np.diff(BEATS_S, 2) ** 2))
SDNN_MS = 1000 * np.diff(BEATS_S).std()


def generate_reference_recording():
    """BEATS_S as a pulse, and an SCL of 2 µS with an SCR of 0.2 µS every 15 s."""
    signals = {
        "bvp": Signal(50 * generate_finger_bvp(BEATS_S, DURATION_S).values, 64),
        "eda": Signal(generate_scr_train(DURATION_S, level_us=1.92), 4),
    }
    return replace(synthetic_recording(30)[0], signals=signals)
