"""A coarse signal costs the window its state, whereas a dead or a slow one does not."""

import numpy as np
import pytest

from pulsegate import Recording, Signal
from pulsegate.features.quality import assess_signals
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording
from support.eda import generate_scr_train

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BVP = synthetic_recording(240)[0].signals["bvp"].values
EDA_US = generate_scr_train(240, amplitude_us=0.25)


@pytest.mark.parametrize(
    ("bvp", "eda_us", "expected"),
    [
        pytest.param(BVP.round(), EDA_US.round(2), ("ok", "ok"), id="fine"),
        pytest.param(BVP, EDA_US.round(1), ("no_contact", "no_contact"), id="coarse eda"),
        pytest.param((BVP / 30).round(), EDA_US, ("no_pulse", "no_pulse"), id="coarse bvp"),
        pytest.param(BVP[::2].repeat(2), EDA_US[::4].repeat(4), ("ok", "ok"), id="slow sensors"),
        pytest.param(BVP, 0 * EDA_US + 2, ("ok", "no_contact"), id="dead eda"),
        pytest.param(0 * BVP, EDA_US, ("no_pulse", "ok"), id="dead bvp"),
        pytest.param(
            np.random.default_rng(0).normal(0, 0.3, len(BVP)).round(), EDA_US, ("no_pulse", "ok"), id="flicker"
        ),
        pytest.param(BVP, np.linspace(33, 33.2, 960).round(2), ("ok", "no_contact"), id="temperature as eda"),
    ],
)
def test_the_flags_of_both_signals(bvp, eda_us, expected):
    recording = Recording("test", {"bvp": Signal(bvp, 64), "eda": Signal(eda_us, 4)})
    flags = assess_signals(recording, get_window_ends(240), ["bvp", "eda"])
    assert (set(flags["bvp"]), set(flags["eda"])) == ({expected[0]}, {expected[1]})
