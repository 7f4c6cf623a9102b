"""`plot_recording`, and the reprs that a notebook shows."""

import pytest
from matplotlib import pyplot

import pulsegate
from pulsegate.synthetic import synthetic_recording
from support.eda import select_signals

RECORDING = synthetic_recording(120)[0]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_figure_has_signals_beats_and_states():
    figure = pulsegate.plot_recording(RECORDING, start_s=40, end_s=100)
    axes = {one.get_ylabel().replace("\n", " ").split(" (")[0]: one for one in figure.axes}
    assert list(axes) == [
        "Skin conductance",
        "Pulse",
        "Acceleration",
        "Skin temperature",
        "Beat interval",
        "Probability",
    ]
    (marks,) = (line for line in axes["Pulse"].lines if line.get_label() == "ok")
    beats = pulsegate.detect_beats(RECORDING).query("40 <= time_s <= 100 and status == 'ok'")
    assert marks.get_xdata().tolist() == beats.time_s.tolist()
    assert axes["Probability"].get_xlim() == (40, 100)
    assert "stress" in axes["Probability"].get_legend_handles_labels()[1]


def test_a_short_recording_of_one_signal_is_drawn():
    assert len(pulsegate.plot_recording(select_signals(RECORDING, "eda").slice(0, 10)).axes) == 1


def test_reprs_are_one_informative_line():
    expected = "<Recording 'synthetic': 120 s from 2023-11-14T22:13:20Z; bvp 64 Hz, eda 4 Hz, temp 4 Hz, acc 32 Hz>"
    assert repr(RECORDING) == expected
    assert repr(RECORDING.signals["acc"]) == "<Signal (3840, 3) at 32 Hz, from 0 to 120 s>"
    assert repr(pulsegate.load_model("default")).startswith("<Model default: bvp, eda -> neutral, stress, ")
