from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pulsegate import PulsegateError, PulsegateWarning, Signal, predict, read
from pulsegate.synthetic import synthetic_recording
from support.formats import (
    UNITS,
    WRITERS,
    build_avro_record,
    get_timestamps,
    write_avro,
    write_edf,
    write_embraceplus,
    write_wfdb,
)

RECORDING = replace(synthetic_recording(90)[0], tags_s=(40.0,))
BVP, EDA = RECORDING.signals["bvp"], RECORDING.signals["eda"]


def assert_same(recording, names=("bvp", "eda"), tolerance=0.0):
    for name in names:
        signal, expected = recording.signals[name], RECORDING.signals[name]
        assert (signal.rate_hz, signal.start_s) == (expected.rate_hz, 0)
        np.testing.assert_allclose(signal.values, expected.values, rtol=0, atol=tolerance * np.ptp(expected.values))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", WRITERS)
def test_every_format_gives_the_same_signals(tmp_path, format):
    recording = read(WRITERS[format](RECORDING, tmp_path / "r"), timezone="UTC")
    assert_same(recording, tolerance=2**-15 if format == "EDF" else 0)
    assert recording.start_unix_s == (None if format == "XDF" else RECORDING.start_unix_s)


@pytest.mark.parametrize("format", ["E4 zip", "EmbracePlus Avro", "WFDB"])
def test_a_truncated_file_with_no_readable_part_is_rejected(tmp_path, format):
    path = WRITERS[format](RECORDING, tmp_path / "r")
    largest = max((file for file in tmp_path.rglob("*") if file.is_file()), key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: largest.stat().st_size * 3 // 5 + 1])
    with pytest.raises(PulsegateError, match=r"cut off|ends early"):
        read(path)


@pytest.mark.parametrize("format", ["EDF", "XDF"])
def test_a_truncated_file_keeps_its_complete_records(tmp_path, format):
    path = WRITERS[format](RECORDING, tmp_path / "r")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5 + 1])
    with pytest.warns(PulsegateWarning, match=r"cut off; its samples from 5\d\.\d s on are lost"):
        values = read(path).signals["bvp"].values
    assert len(values) >= 50 * 64
    np.testing.assert_allclose(values, BVP.values[: len(values)], atol=0.01)


def test_spare_bytes_after_an_edf_are_not_read_as_records(tmp_path):
    path = write_edf(RECORDING, tmp_path / "r")
    path.write_bytes(path.read_bytes() + bytes(1000))
    with pytest.warns(PulsegateWarning, match="ignored 1,000 bytes after the last record, which ends at 90 s"):
        assert_same(read(path), tolerance=2**-15)


def test_a_damaged_avro_chunk_becomes_a_gap(tmp_path):
    damaged_path = sorted(write_embraceplus(RECORDING, tmp_path, chunk_s=30).rglob("*.avro"))[1]
    damaged_path.write_bytes(damaged_path.read_bytes()[:-500])
    with pytest.warns(PulsegateWarning, match="skipped 1 of 3 files .* no samples from 30.0 to 60.0 s"):
        values = read(tmp_path).signals["bvp"].values
    np.testing.assert_array_equal(values, np.where(get_timestamps(BVP) // 30 == 1, np.nan, BVP.values))


def test_a_short_seam_between_avro_chunks_is_no_gap(tmp_path):
    for name, span in {"a": (0, 30), "b": (30.11, 90)}.items():
        write_avro(build_avro_record(RECORDING, *span), tmp_path / f"{name}.avro")
    assert np.isfinite(read(tmp_path).signals["bvp"].values).all()


def test_negative_conductance_is_read_with_a_warning():
    values = np.where(get_timestamps(EDA) // 30 == 1, -0.02, EDA.values)
    with pytest.warns(PulsegateWarning, match="eda is negative.* from 30.0 to 60.0 s"):
        np.testing.assert_array_equal(read({"eda": values}, rates_hz={"eda": 4}).signals["eda"].values, values)


@pytest.mark.parametrize("write", [write_edf, write_wfdb])
def test_local_time_is_not_taken_for_utc(tmp_path, write):
    path = write(RECORDING, tmp_path / "r")
    assert read(path).start_unix_s is None
    assert read(path, timezone="Europe/Berlin").start_unix_s == RECORDING.start_unix_s - 3600


def test_edf_units_and_annotations(tmp_path):
    resistance = replace(RECORDING, signals={"eda": Signal(1000 / EDA.values, 4)})
    recording = read(write_edf(resistance, tmp_path / "r", UNITS | {"eda": "kOhm"}))
    assert_same(recording, ["eda"], tolerance=1e-4)
    assert recording.tags_s == (40,)


def test_a_discontinuous_edf_is_not_read_as_gapless(tmp_path):
    path = write_edf(RECORDING, tmp_path / "r")
    path.write_bytes(path.read_bytes().replace(b"+89\x14\x14", b"+99\x14\x14"))
    with pytest.raises(PulsegateError, match="discontinuous"):
        read(path)


@pytest.mark.parametrize("name", ["100", "100.hea", "100.dat"])
def test_a_real_wfdb_record(data_directory, name):
    ecg = read(data_directory / "mitdb" / name).signals["ecg"]
    assert (ecg.rate_hz, len(ecg.values), ecg.values[0]) == (360, 650_000, np.float32((995 - 1024) / 200))


@pytest.mark.parametrize("minor_version", [4, 5, 10])
def test_one_avro_chunk_of_each_schema(tmp_path, minor_version):
    recording = read(write_avro(build_avro_record(RECORDING, 0, 90, minor_version), tmp_path / "r.avro"))
    assert_same(recording, ["bvp", "eda", "temp", "acc"])
    assert recording.tags_s == (40,)


def test_avro_chunks_out_of_order_that_overlap_and_leave_a_gap(tmp_path):
    for name, span in {"c": (0, 31), "b": (30, 50), "a": (60, 90)}.items():
        write_avro(build_avro_record(RECORDING, *span), tmp_path / f"{name}.avro")
    expected = BVP.values.copy()
    expected[50 * 64 : 60 * 64] = np.nan
    np.testing.assert_array_equal(read(tmp_path).signals["bvp"].values, expected)


def test_avro_rates_are_not_rounded(tmp_path):
    start_s = 0.0
    for rate_hz in (3.9991, 4.0012, 3.9985):
        record = build_avro_record(RECORDING, 0, 1)
        times_s = start_s + np.arange(7200) / rate_hz
        start_us = round((RECORDING.start_unix_s + start_s) * 1e6)
        record["rawData"]["eda"] = {
            "timestampStart": start_us,
            "samplingFrequency": rate_hz,
            "values": (times_s / 100).tolist(),
        }
        write_avro(record, tmp_path / f"{start_s}.avro")
        start_s += 7200 / rate_hz
    eda = read(tmp_path).signals["eda"]
    np.testing.assert_allclose(eda.values * 100, get_timestamps(eda), atol=0.26)


@pytest.mark.filterwarnings("error")
def test_a_signaling_nan_is_a_gap_and_draws_no_warning(tmp_path):
    path = write_avro(build_avro_record(RECORDING, 0, 90), tmp_path / "r.avro", codec="null")
    path.write_bytes(path.read_bytes().replace(EDA.values[10:14].tobytes(), b"\x01\x00\x80\x7f" * 4, 1))
    assert [row["quality"] for row in predict(path, "siamese")] == ["gap", "ok", "ok", "ok", "ok"]


def test_avro_of_two_wristbands_is_not_mixed(tmp_path):
    write_avro(
        build_avro_record(RECORDING, 0, 90) | {"deviceSn": "B2"}, write_embraceplus(RECORDING, tmp_path) / "b.avro"
    )
    with pytest.raises(PulsegateError, match="more than one wristband"):
        read(tmp_path)


def test_arrays():
    arrays = {"PPG": BVP.values[:, None], "eda": EDA.values.tolist(), "acc": RECORDING.signals["acc"].values}
    assert_same(read(arrays, rates_hz={"bvp": 64, "eda": 4, "acc": 32}), ["bvp", "eda", "acc"])
    with pytest.raises(PulsegateError, match="no timestamps and no rate"):
        read(arrays, rates_hz={"bvp": 64})
    with pytest.raises(PulsegateError, match="names of their signals"):
        read(BVP.values)


@pytest.mark.parametrize(
    ("index", "start_unix_s"),
    [
        (lambda seconds: pd.Index(seconds, name="time"), None),
        (lambda seconds: pd.to_timedelta(seconds, unit="s"), None),
        (lambda seconds: pd.Timestamp("2023-11-14 23:13:20") + pd.to_timedelta(seconds, unit="s"), None),
        (lambda seconds: pd.Timestamp("2023-11-14 23:13:20", tz="CET") + pd.to_timedelta(seconds, unit="s"), 1.7e9),
    ],
)
def test_a_frame_with_times_in_its_index_or_a_column(index, start_unix_s):
    columns = {
        name: pd.Series(signal.values, index(get_timestamps(signal))) for name, signal in (("bvp", BVP), ("eda", EDA))
    }
    frame = pd.DataFrame(columns)
    for source in (frame, frame.rename_axis("Timestamp").reset_index()):
        recording = read(source)
        assert_same(recording)
        assert recording.start_unix_s == start_unix_s


def test_a_frames_local_times_may_run_through_a_change_of_the_clocks():
    moments = pd.date_range("2023-03-26 01:59:00", periods=480, freq="250ms", tz="Europe/Berlin")
    frame = pd.DataFrame({"eda": np.linspace(1, 2, 480)}, moments.tz_localize(None))
    recording = read(frame, timezone="Europe/Berlin")
    assert (recording.start_unix_s, recording.duration_s) == (moments[0].timestamp(), 120)
