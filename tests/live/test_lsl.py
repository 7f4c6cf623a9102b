"""Real LSL outlets, with discovery confined to this machine."""

import os
import secrets
import signal
import time

import pytest

from pulsegate import PulsegateError, Recording, predict
from pulsegate.live import lsl
from pulsegate.live.sources import open_stream
from pulsegate.readers.options import ReadOptions
from pulsegate.synthetic import synthetic_recording
from support.live import collect_rows, start_live_process, wait_until

pytestmark = pytest.mark.slow

WHOLE = synthetic_recording(180)[0]
RECORDING = Recording("test", {name: WHOLE.signals[name] for name in ("bvp", "eda")})
CONFIGURATION = """
[ports]
IPv6 = disable
MulticastPort = 26571
BasePort = 26572
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
SessionID = %s
[log]
level = -2
"""


@pytest.fixture(scope="module")
def pylsl(tmp_path_factory):
    # liblsl reads this once, and without it would search the whole network. So it stays set for the process.
    path = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    path.write_text(CONFIGURATION % secrets.token_hex(8))
    os.environ["LSLAPICFG"] = str(path)
    import pylsl

    return pylsl


def create_outlet(pylsl, name, kind, channels=(("", ""),), channel_format="double64"):
    info = pylsl.StreamInfo(name, kind, len(channels), 0, channel_format, f"{name}-{kind}")
    description = info.desc().append_child("channels")
    for label, unit in channels:
        description.append_child("channel").append_child_value("label", label).append_child_value("unit", unit)
    return pylsl.StreamOutlet(info)


class Wristband:
    """Outlets that send each second when the feed waits for it. The EDA stream vanishes from 62 s to 80 s."""

    def __init__(self, pylsl):
        self._pylsl = pylsl
        self._origin_s, self._sent_s = pylsl.local_clock(), 0
        self._bvp, self._eda = create_outlet(pylsl, "band", "PPG"), self._create_eda_outlet()

    def _create_eda_outlet(self):
        return create_outlet(self._pylsl, "band", "Misc", [("battery", "%"), ("GSR", "kOhm")])

    def send_until(self, end_s):
        for second in range(self._sent_s, end_s):
            if second in (62, 80):
                self._eda = self._create_eda_outlet() if second == 80 else None
            if second in (0, 80):
                wait_until(lambda: self._bvp.have_consumers() and self._eda.have_consumers())
            for index, value in enumerate(RECORDING.signals["bvp"].get_segment(second, second + 1).tolist()):
                self._bvp.push_sample([value], self._origin_s + second + index / 64)
            for index, value in enumerate(RECORDING.signals["eda"].get_segment(second, second + 1).tolist()):
                if self._eda:
                    self._eda.push_sample([80, 1000 / value], self._origin_s + second + index / 4)
            if 80 <= second < 84:
                time.sleep(0.5)  # nothing waits for a signal that has dropped out, so let it arrive
            self._sent_s = second + 1


@pytest.mark.filterwarnings("ignore:.*no new samples")
def test_outlets_give_states_and_one_may_vanish_and_return(pylsl):
    band = Wristband(pylsl)
    others = [create_outlet(pylsl, "stranger", "EDA"), create_outlet(pylsl, "band", "Markers", channel_format="string")]
    with open_stream("lsl:band", 0, ReadOptions()) as feed:
        wait_for_samples = feed.wait_until

        def send_and_wait(end_s):
            # While EDA is missing, a wait ends only when BVP is 5 s further on.
            band.send_until(end_s + (6 if 61 < end_s < 70 else 1))
            return end_s <= 135 and wait_for_samples(end_s)

        feed.wait_until = send_and_wait
        rows = collect_rows(feed)
        assert not any(other.have_consumers() for other in others)
    assert [row["quality"] for row in rows] == ["ok"] * 3 + ["gap"] * 3 + ["ok"] * 2
    for row, other in zip(rows[:2], predict(RECORDING, "siamese"), strict=False):
        assert row["p_neutral"] == pytest.approx(other["p_neutral"], abs=0.1)


def test_the_command_connects_and_ends_cleanly(pylsl):
    eda = create_outlet(pylsl, "alone", "EDA")
    with start_live_process("lsl:alone", "--no-page") as process:
        assert process.stdout.readline().startswith(b"start_s,")
        wait_until(eda.have_consumers)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_two_subjects_are_never_mixed(pylsl):
    outlets = [create_outlet(pylsl, name, "EDA") for name in ("twin left", "twin right")]
    with pytest.raises(PulsegateError, match="choose with lsl:NAME"), lsl.open_lsl("twin", ReadOptions()):
        pass
    del outlets  # only now: an outlet lasts as long as a reference to it


def test_of_a_stream_for_each_wavelength_the_green_one_is_read(pylsl):
    outlets = [create_outlet(pylsl, f"emotibit PPG_{color}", "PPG") for color in ("RED", "GRN", "IR")]
    with lsl.open_lsl("emotibit", ReadOptions()):
        wait_until(outlets[1].have_consumers)
        assert [outlet.have_consumers() for outlet in outlets] == [False, True, False]


def test_no_stream(pylsl, monkeypatch):
    monkeypatch.setattr(lsl, "SEARCH_TIMEOUT_S", 0.1)
    with (
        pytest.raises(PulsegateError, match="no LSL stream that matches 'nobody'"),
        lsl.open_lsl("nobody", ReadOptions()),
    ):
        pass
