"""The events that the pages mark."""

import numpy as np

from pulsegate import Recording, Signal
from pulsegate.synthetic import synthetic_recording
from pulsegate.web.events import find_scr_events


def test_responses_are_rejected_where_the_signal_is_noise_and_accepted_elsewhere():
    values = synthetic_recording(720)[0].signals["eda"].values.copy()
    values[60 * 4 : 180 * 4] += np.random.default_rng(0).normal(0, 0.2, 120 * 4)
    events = find_scr_events(Recording("test", {"eda": Signal(values, 4)}))
    in_noise, in_stress = (
        (start_s < events.times_s) & (events.times_s < end_s) for start_s, end_s in [(75, 165), (420, 700)]
    )
    assert min(in_noise.sum(), in_stress.sum()) > 10
    assert events.is_rejected[in_noise].all()
    assert events.is_rejected[in_stress].mean() < 0.1
