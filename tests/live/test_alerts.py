import numpy as np
import pytest

from pulsegate import Recording, Signal
from pulsegate.live.alerts import AlertTracker
from pulsegate.synthetic import synthetic_recording
from support.live import run_monitor

STATES = {"n": "neutral", "s": "stress", "?": "unknown"}


@pytest.mark.parametrize(
    ("rows", "thresholds_s", "indices"),
    [
        ("nssssssssn", {"stress": 60}, [3]),
        ("ssnssnssn", {"stress": 60}, []),
        ("sssnsss", {"stress": 60}, [2, 6]),
        ("sss???sss", {"stress": 60}, [2]),
        ("s???ss", {"stress": 60}, [5]),
        ("sss?????sss", {"stress": 60}, [2, 10]),
        ("ss???n???", {"unknown": 60}, [4, 8]),
        ("nnnsss", {"stress": 45, "neutral": 60}, [2, 4]),
        ("ssssss", {}, []),
    ],
    ids=[
        "one per episode",
        "too short",
        "two episodes",
        "a short gap",
        "unknown time",
        "a long gap",
        "unknown",
        "two",
        "none",
    ],
)
def test_when_alerts_are_raised(rows, thresholds_s, indices):
    alerts = AlertTracker(thresholds_s, ["neutral", "stress"], step_s=15)
    raised = [
        alerts.check_row({"start_s": 15 * index, "end_s": 15 * index + 30, "state": STATES[letter], "time": None})
        for index, letter in enumerate(rows)
    ]
    assert [index for index, alert in enumerate(raised) if alert] == indices


def test_an_episode_leaves_out_a_gap_that_lies_between_two_windows():
    signals = {name: signal for name, signal in synthetic_recording(160)[0].signals.items() if name in ("bvp", "eda")}
    bvp = signals["bvp"].values.copy()
    bvp[40 * 64 : 100 * 64] = np.nan
    with run_monitor(Recording("test", signals | {"bvp": Signal(bvp, 64)}), step_s=120) as monitor:
        monitor.feed.play_until(150)
        assert monitor.rows[0]["state"] == monitor.rows[1]["state"] != "unknown"
        assert monitor.alerts.current_episode.duration_s == 150 - 60
