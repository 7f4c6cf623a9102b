"""The updates that the page receives, for streams that are short, incomplete or flat."""

import io
import json

import numpy as np
import pytest

from pulsegate import Recording, Signal, predict
from pulsegate.live import page_state
from pulsegate.live.page_state import PageState
from pulsegate.live.replay import Replay
from pulsegate.synthetic import synthetic_recording
from pulsegate.writers.logs import JsonLog
from support.live import create_stream, format_lines, list_samples, open_monitor

SIGNALS = synthetic_recording(60)[0].signals


@pytest.mark.parametrize(
    ("signals", "dropouts", "has_heart_rate"),
    [
        (SIGNALS, {}, True),
        ({"bvp": SIGNALS["bvp"]}, {"eda": None}, True),
        ({"eda": SIGNALS["eda"], "ecg": Signal(SIGNALS["bvp"].values, 64)}, {"bvp": None}, False),
        ({"bvp": SIGNALS["bvp"].slice(0, 10), "eda": SIGNALS["eda"]}, {"bvp": 35}, False),
        ({"bvp": Signal(np.zeros(60 * 64), 64), "eda": Signal(np.ones(60 * 4), 4)}, {}, False),
    ],
    ids=["whole", "no EDA", "slow ECG", "BVP stops", "flat"],
)
def test_every_update_is_valid_json_and_names_the_dropouts(monkeypatch, signals, dropouts, has_heart_rate):
    monkeypatch.setattr(page_state, "_CACHE_S", 0)
    monkeypatch.setattr(page_state, "_MIN_IDLE_RATIO", 0)
    feed = create_stream(format_lines(list_samples(Recording("test", signals), signals)))
    with open_monitor(feed) as monitor:
        state = PageState(monitor, "siamese")
        assert state.get_update(0)["status"] == "waiting"
        for second in (1, 2, 3, 8, 20, 46):
            feed.wait_until(second)
            update = json.loads(json.dumps(state.get_update(0), allow_nan=False))["signals"]
    assert update["dropouts"] == pytest.approx(dropouts, abs=1)
    assert (update["heart_rate_bpm"] is not None) == has_heart_rate


def test_the_page_gets_the_explanations_of_predict_and_the_log_does_not():
    recording, output = synthetic_recording(90)[0], io.StringIO()
    with open_monitor(Replay(recording, np.inf), "default") as monitor:
        monitor.predictor.explain = True
        monitor.run(JsonLog(output))
    expected = [row["explanation"] for row in predict(recording, explain=True)]
    assert [row["explanation"] for row in monitor.rows] == expected
    assert len(output.getvalue().splitlines()) == len(expected) and "explanation" not in output.getvalue()
