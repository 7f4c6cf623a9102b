"""Variants of devices' tables that the cases do not cover."""

import gzip
import json

import numpy as np
import pytest

from pulsegate import PulsegateError, read
from pulsegate.synthetic import synthetic_recording
from support.e4 import write_files

RECORDING = synthetic_recording(20)[0]
BVP, EDA = RECORDING.signals["bvp"].values, RECORDING.signals["eda"].values.repeat(16)
INDICES = np.arange(len(BVP))

pytestmark = pytest.mark.filterwarnings("error")


def format_rows(template, *columns):
    return "".join(template.format(*row) + "\n" for row in zip(*(column.tolist() for column in columns), strict=True))


IMOTIONS_9 = (
    "#INFO\n#Channel identifier,Timestamp,,GSR RAW\n#Unit,Millisecond,,,,microSiemens,kOhms,mV\n#DATA\n"
    "Row,Timestamp,EventSource,Timestamp CAL,GSR RAW,GSR Conductance CAL,GSR Resistance CAL,Internal ADC A13 PPG CAL\n"
    + format_rows("1,{0},1,7,1000,{1},3,{2}\n1,{0},1,,,,,", INDICES * 1000 / 64, EDA, BVP)
)
BIOPAC = (
    "a.acq\n15.625 msec/sample\n2 channels\nPPG, X, PPGED-R\nVolts\nEDA, Y, PPGED-R\nmicrosiemens\n"
    "CH1,CH2,\n1280 samples,1280 samples,\n" + format_rows("{},{},", BVP, EDA)
)
BIDS_TABLE = gzip.compress(format_rows("{}\t{}", BVP, EDA).encode())
BIDS_SIDECAR = json.dumps({"SamplingFrequency": 64, "StartTime": 0, "Columns": ["cardiac", "skin_conductance"]})
LAYOUTS = {
    "iMotions 9": {"a.csv": IMOTIONS_9},
    "iMotions with no # lines": {"a.csv": IMOTIONS_9.partition("#DATA\n")[2]},
    "Shimmer in lower case": {
        "a.csv": "s_timestamp_cal,s_gsr_skin_conductance_cal,s_int_exp_a12_cal\nms,uS,mV\n"
        + format_rows("{},{},{}", INDICES * 1000 / 64, EDA, BVP)
    },
    "BIDS with capitals": {"a_physio.tsv.gz": BIDS_TABLE, "a_physio.json": BIDS_SIDECAR.replace("cardiac", "Cardiac")},
    "a Windows code page": {
        "a.csv": ("time,ppg,EDA (µS)\n" + format_rows("{},{},{}", INDICES / 64, BVP, EDA)).encode("cp1252")
    },
    "Biopac with no time column": {"a.txt": BIOPAC},
    "BIDS with an inherited sidecar": {
        "sub-01/func/sub-01_task-a_physio.tsv.gz": BIDS_TABLE,
        "task-a_physio.json": BIDS_SIDECAR,
        "task-b_physio.json": BIDS_SIDECAR.replace("64", "100"),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_signals(tmp_path, layout):
    signals = read(write_files(LAYOUTS[layout], tmp_path) / next(iter(LAYOUTS[layout]))).signals
    for name, expected in (("bvp", BVP), ("eda", EDA)):
        assert signals[name].rate_hz == 64
        np.testing.assert_array_equal(signals[name].values, expected)


def test_a_bids_table_needs_its_sidecar(tmp_path):
    files = {"sub-01_physio.tsv.gz": BIDS_TABLE, "dataset_description.json": "{}"}
    with pytest.raises(PulsegateError, match="no JSON sidecar"):
        read(write_files(files, tmp_path))


def test_heartpy_calls_the_waveform_hr(tmp_path):
    text = "timer,hr\n" + format_rows("{},{}", INDICES * 1000 / 64, BVP)
    np.testing.assert_array_equal(read(write_files({"a.csv": text}, tmp_path)).signals["bvp"].values, BVP)


def test_a_bitalinos_counter_shows_its_lost_samples(tmp_path):
    device = {"sensor": ["EDABITREV"], "column": ["nSeq", "I1", "A1"], "resolution": [4, 1, 10], "sampling rate": 64}
    header = json.dumps({"address": device | {"date": "2020-1-7", "time": "9:3:5.6"}})
    is_present = (INDICES < 500) | (INDICES >= 512)
    rows = format_rows("{}\t0\t{}", INDICES[is_present] % 16, INDICES[is_present] % 512)
    text = f"# OpenSignals Text File Format\n# {header}\n# EndOfHeader\n{rows}"
    eda = read(write_files({"a.txt": text}, tmp_path)).signals["eda"]
    np.testing.assert_array_equal(eda.values, np.where(is_present, INDICES % 512 * 25 / 1024, np.nan))


def test_a_polar_clock_that_was_never_set_gives_way_to_the_phones(tmp_path):
    rows = format_rows("2023-11-14T22:13:20.000;{};{};0", 599_616 * 10**12 + INDICES * 15_625_000, BVP)
    path = write_files({"a_PPG.txt": "Phone timestamp;sensor timestamp [ns];channel 0;ambient\n" + rows}, tmp_path)
    assert (read(path).start_unix_s, read(path, timezone="UTC").start_unix_s) == (None, 1_700_000_000)


def format_dates(start):
    return (np.datetime64(start, "us") + INDICES * 15_625).astype(str)


@pytest.mark.parametrize("local_start", ["2023-11-14T17:13:20", "2023-11-15T03:43:20"])
def test_local_dates_are_aligned_with_the_unix_time_of_another_file(tmp_path, local_start):
    files = {
        "ppg.csv": "time,ppg\n" + format_rows("{},{}", 1.7e9 + INDICES / 64, BVP),
        "eda.csv": "time,eda\n" + format_rows("{},{}", format_dates(local_start), EDA),
    }
    recording = read(write_files(files, tmp_path))
    assert (recording.start_unix_s, recording.signals["eda"].start_s, recording.duration_s) == (1.7e9, 0, 20)
    files["eda.csv"] = "time,eda\n" + format_rows("{},{}", format_dates("2023-11-14T17:20"), EDA)
    with pytest.raises(PulsegateError, match=r"name no zone.*--timezone"):
        read(write_files(files, tmp_path))


def test_heartpy_calls_a_dated_waveform_hr(tmp_path):
    text = "datetime,hr\n" + format_rows("{},{}", format_dates("2023-11-14"), BVP)
    np.testing.assert_array_equal(read(write_files({"a.csv": text}, tmp_path)).signals["bvp"].values, BVP)


def test_an_opensignals_channel_that_the_user_names_as_eda_is_converted_from_counts(tmp_path):
    device = {"sampling rate": 100, "date": "2024-3-9", "time": "16:0:0.0", "column": ["nSeq", "A3"]}
    header = json.dumps({"20:16": device | {"sensor": ["RAW"], "resolution": [4, 10]}})
    text = f"# OpenSignals Text File Format\n# {header}\n# EndOfHeader\n" + format_rows("{}\t64\t", INDICES % 16)
    recording = read(write_files({"a.txt": text}, tmp_path), columns={"eda": "A3"})
    np.testing.assert_array_equal(recording.signals["eda"].values, 25 * 64 / 1024)
