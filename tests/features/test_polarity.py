import json
from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate import Signal
from pulsegate.diagnostics.recording_info import describe_recording, format_recording
from pulsegate.features.bvp_segment import BvpSegment
from pulsegate.features.polarity import FALLING, RISING, detect_polarity, detect_recording_polarity
from pulsegate.models import registry
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.windows import get_window_ends
from support.pulses import generate_beats, generate_finger_bvp
from support.snapshots import FRONT_ENDS


@pytest.fixture(scope="module")
def wrist(data_directory):
    """Rest, then the stress task with its movements."""
    return pulsegate.read(data_directory / "wesad/S2/S2_E4_Data.zip").slice(3500, 4200)


def replace_bvp(recording, scale, offset=0.0):
    bvp = recording.signals["bvp"]
    return replace(recording, signals={**recording.signals, "bvp": replace(bvp, values=scale * bvp.values + offset)})


@pytest.mark.parametrize(("name", "settings"), FRONT_ENDS["wesad"].values(), ids=FRONT_ENDS["wesad"])
def test_every_front_end_gives_the_same_inputs_for_an_inverted_pulse(wrist, name, settings):
    front_end, ends_s = registry.restore_front_end({"name": name, "settings": settings}), np.arange(3540, 4200, 60)
    expected, actual = (
        front_end.compute_inputs(recording, ends_s, None) for recording in (wrist, replace_bvp(wrist, -1))
    )
    np.testing.assert_equal(actual, expected)


def test_states_are_the_same_for_raw_light(wrist):
    expected, actual = (pulsegate.predict(recording) for recording in (wrist, replace_bvp(wrist, -37.5, 2e5)))
    assert [row["state"] for row in actual] == [row["state"] for row in expected]


def test_polarity_follows_a_change_within_three_minutes():
    bvp, ends_s = generate_finger_bvp(generate_beats(70, 300), 300), get_window_ends(300)
    bvp.values[120 * 64 :] *= -1
    polarities = detect_polarity(BvpSegment.from_signal(bvp, ends_s).frames, ends_s)
    assert (polarities[ends_s <= 180] == RISING).all() and (polarities[ends_s >= 240] == FALLING).all()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("data/devices/embraceplus.avro", "falling"),
        ("data/welltory/r04/signals.csv.gz", "rising"),
        ("cases/control/control.csv", "rising"),
        ("cases/finger_pulse/rec.csv", "rising"),
        ("cases/raw_light_inverted", "falling"),
        ("cases/pulse_is_a_tone/rec.csv", None),
    ],
)
def test_inspect_shows_the_polarity(data_directory, path, expected):
    metadata = json.loads(json.dumps(describe_recording(data_directory.parent / path, ReadOptions())))
    assert metadata["pulse_polarity"] == expected
    assert (expected or "no pulse") in format_recording(metadata)


@pytest.mark.parametrize("sample_count", [0, 1, 100, 640])
def test_a_short_flat_signal_has_no_polarity(sample_count):
    assert detect_recording_polarity(Signal(np.ones(sample_count), 64)) is None
