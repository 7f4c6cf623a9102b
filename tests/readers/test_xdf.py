import gzip
import struct
from types import SimpleNamespace

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, read
from pulsegate.readers import xdf
from pulsegate.synthetic import synthetic_recording
from support.formats import get_timestamps
from support.xdf import TYPES, encode_chunk, encode_xdf_file, encode_xdf_stream

RECORDING = synthetic_recording(90)[0]
BVP, EDA = RECORDING.signals["bvp"], RECORDING.signals["eda"]
BVP_STREAM = encode_xdf_stream(1, "band", "PPG", get_timestamps(BVP, 9), BVP.values, 64)


def read_xdf(tmp_path, content):
    (tmp_path / "r.xdf").write_bytes(content)
    return read(tmp_path / "r.xdf")


def test_channels_by_label_with_units_markers_and_a_short_gap(tmp_path):
    is_present = (get_timestamps(EDA) < 20) | (get_timestamps(EDA) >= 30)
    content = encode_xdf_file(
        encode_xdf_stream(1, "amp", "Misc", get_timestamps(BVP, 9), np.c_[-BVP.values, BVP.values], 64, ["Cz", "PPG"]),
        encode_xdf_stream(
            2, "box", "GSR", get_timestamps(EDA, 9)[is_present], 1000 / EDA.values[is_present], 4, ["A1"], "kOhm"
        ),
        encode_xdf_stream(3, "task", "Markers", [19, 49.5], ["start", "stop" * 100], 0, channel_format="string"),
        encode_xdf_stream(4, "cap", "EEG", get_timestamps(BVP), np.zeros((len(BVP.values), 8)), 64),
        encode_xdf_stream(5, "spare", "EDA", [0], [0], 4)[:1],
    )
    recording = read_xdf(tmp_path, content)
    np.testing.assert_array_equal(recording.signals["bvp"].values, BVP.values)
    np.testing.assert_allclose(recording.signals["eda"].values, np.where(is_present, EDA.values, np.nan), rtol=1e-6)
    assert (set(recording.signals), recording.tags_s) == ({"bvp", "eda"}, (10, 40.5))


def test_a_gzipped_file(tmp_path):
    (tmp_path / "r.xdf.gz").write_bytes(gzip.compress(encode_xdf_file(BVP_STREAM)))
    np.testing.assert_array_equal(read(tmp_path / "r.xdf.gz").signals["bvp"].values, BVP.values)


@pytest.mark.parametrize("channel_format", TYPES)
def test_every_numeric_format(tmp_path, channel_format):
    values = np.random.default_rng(0).integers(-128, 128, 640)
    stream = encode_xdf_stream(7, "a", "PPG", np.arange(640) / 64, values, 64, channel_format=channel_format)
    np.testing.assert_array_equal(read_xdf(tmp_path, encode_xdf_file(stream)).signals["bvp"].values, values)


def test_clock_offsets_with_outliers_align_a_drifting_sender(tmp_path):
    random, timestamps_s = np.random.default_rng(0), 7e5 + get_timestamps(EDA) * (1 - 4e-5)
    measured_s = timestamps_s[::20]
    offsets_s = 14 - 7e5 + 4e-5 * (measured_s - 7e5) + random.normal(0, 1e-4, len(measured_s))
    offsets_s[[3, 11]] += 0.3
    stream = encode_xdf_stream(2, "a", "EDA", timestamps_s, EDA.values, 4, offsets=np.c_[measured_s, offsets_s])
    eda = read_xdf(tmp_path, encode_xdf_file(BVP_STREAM, stream)).signals["eda"]
    assert (eda.start_s, eda.rate_hz) == (pytest.approx(5, abs=1e-3), 4)


def test_a_stream_with_unix_time_among_lsl_ones(tmp_path):
    offsets = [(9 + time_s, 1e-7 * time_s) for time_s in range(0, 90, 5)]
    stream = encode_xdf_stream(2, "bridge", "EDA", get_timestamps(EDA, 1.7e9), EDA.values, 4, offsets=offsets)
    with pytest.warns(PulsegateWarning, match="'bridge' has Unix time and 'band' the LSL clock"):
        recording = read_xdf(tmp_path, encode_xdf_file(BVP_STREAM, stream))
    assert recording.start_unix_s == pytest.approx(1.7e9, abs=0.6)
    assert abs(recording.signals["bvp"].start_s - recording.signals["eda"].start_s) < 0.6
    np.testing.assert_array_equal(recording.signals["eda"].values, EDA.values)


def test_an_unlabelled_channel_is_chosen_by_its_number(tmp_path):
    stream = encode_xdf_stream(1, "optics", "PPG", get_timestamps(BVP), np.c_[-BVP.values, BVP.values], 64)
    with pytest.warns(PulsegateWarning, match="took 'optics:1'.* or 'optics:2'"):
        read_xdf(tmp_path, encode_xdf_file(stream))
    recording = read(tmp_path / "r.xdf", columns={"bvp": "optics:2"})
    np.testing.assert_array_equal(recording.signals["bvp"].values, BVP.values)


def test_reading_resumes_at_the_boundary_after_damage(tmp_path):
    boundary = encode_chunk(5, bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4"))
    stream = encode_xdf_stream(1, "band", "PPG", get_timestamps(BVP), BVP.values, 64, has_timestamp=np.ones(5760, bool))
    with pytest.warns(PulsegateWarning, match="skipped damaged chunks.* no samples from 30.0 to 40.0 s"):
        values = (
            read_xdf(tmp_path, encode_xdf_file([(29.9, b"\x07junk"), (39.9, boundary)], stream)).signals["bvp"].values
        )
    np.testing.assert_array_equal(values, np.where(get_timestamps(BVP) // 10 == 3, np.nan, BVP.values))


def test_python_3_10_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(xdf, "sys", SimpleNamespace(version_info=(3, 10, 4)))
    with pytest.raises(PulsegateError, match=r"XDF needs Python 3\.11"):
        read_xdf(tmp_path, encode_xdf_file(BVP_STREAM))


@pytest.mark.parametrize("jump_s", [-5000, -55, 5000])
def test_a_sender_that_restarts_leaves_a_gap_and_nothing_moves(tmp_path, jump_s):
    true_s = get_timestamps(EDA)
    is_present, offsets_s = (true_s < 40) | (true_s >= 60), np.where(true_s < 50, -6000, -6000 - jump_s)
    timestamps_s = (true_s + 9 - offsets_s)[is_present]
    measurements = np.c_[timestamps_s, offsets_s[is_present]][::20]
    eda = encode_xdf_stream(2, "box", "EDA", timestamps_s, EDA.values[is_present], 4, offsets=measurements)
    actual = read_xdf(tmp_path, encode_xdf_file(BVP_STREAM, eda)).signals["eda"]
    assert actual.start_s == 0
    np.testing.assert_array_equal(actual.values, np.where(is_present, EDA.values, np.nan))


@pytest.mark.parametrize(
    "ending",
    [
        b"\x03",
        encode_chunk(3, struct.pack("<IBB", 9, 1, 0)),
        encode_chunk(3, struct.pack("<IBBBf", 1, 1, 2, 0, 1)),
        encode_chunk(3, struct.pack("<IBBBfBdf", 1, 1, 2, 4, 1, 4, 0, 1)),
        encode_chunk(4, struct.pack("<Id", 1, 0)),
        encode_chunk(4, struct.pack("<Idd", 1, 100, np.nan)),
        BVP_STREAM[0][1],
    ],
    ids=["length", "unknown stream", "count", "timestamp size", "short offset", "NaN offset", "second header"],
)
def test_a_damaged_last_chunk_costs_no_other_sample(tmp_path, ending):
    with pytest.warns(PulsegateWarning, match="(cut off|damaged).* 90.0 s"):
        recording = read_xdf(tmp_path, encode_xdf_file(BVP_STREAM) + ending)
    np.testing.assert_array_equal(recording.signals["bvp"].values, BVP.values)
