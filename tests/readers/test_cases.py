"""Inputs in the layouts and with the faults of real files, and files from real devices."""

import json
import warnings
from typing import NamedTuple

import numpy as np
import pytest

from pulsegate import PulsegateWarning, predict, read
from support.cli import run_cli
from support.formats import get_timestamps

UNIX_START_S = 1_700_000_000
NO_UNIT = "has no unit and is read as µS"


class Case(NamedTuple):
    bvp_source: str
    rate_hz: float = 64
    control: str = "control"
    start_unix_s: float | None = None
    duration_s: float = 90
    warning: str = ""
    options: tuple = ()


CASES = {
    "duplicate_packets_shared_timestamp": Case("ppg", control="control_csv"),
    "unpadded_milliseconds": Case("ppg", control="control_csv"),
    "excel_serial_dates": Case("ppg", control="control_csv"),
    "dst_autumn_local_clock": Case("ppg", 64, "control_csv", 1_729_987_155, options=(("timezone", "Europe/Berlin"),)),
    "packets_stamped_on_arrival": Case("ppg", start_unix_s=UNIX_START_S),
    "xdf_opensignals_bursts": Case("BVP0", 500, duration_s=60),
    "openbci_txt": Case(
        "Analog Channel 0",
        125,
        start_unix_s=UNIX_START_S,
        warning=NO_UNIT,
        options=(("columns", {"bvp": "Analog Channel 0", "eda": "Analog Channel 1"}),),
    ),
    "xdf_e4_unix_stamps": Case("bvp", start_unix_s=UNIX_START_S, warning=NO_UNIT),
    "xdf_e4_unix_stamps_silent": Case("bvp", start_unix_s=UNIX_START_S, warning=NO_UNIT),
    "xdf_cut_off": Case("PPG", duration_s=87, warning="cut off; its samples from 87.0 s on are lost"),
    "xdf_stray_stamp": Case("PPG"),
    "embrace_zero_rate_chunk": Case("bvp", start_unix_s=UNIX_START_S, warning="between 110.0 and 113.0 s"),
    "polar_sensor_logger": Case("channel 0", 55, start_unix_s=UNIX_START_S),
    "raw_light_inverted": Case("ppg", 25, start_unix_s=UNIX_START_S),
    "emotibit_sd_card": Case("PG", 25, start_unix_s=UNIX_START_S, options=(("timezone", "UTC"),)),
    "emotibit_parsed": Case("PG", 25, start_unix_s=UNIX_START_S),
    "xdf_emotibit": Case("PPG_GRN", 25),
    "shimmer_consensys": Case("Shimmer_0A1B_PPG_A13_CAL", 51.2, start_unix_s=UNIX_START_S),
    "opensignals_txt": Case("CH1", 100, start_unix_s=UNIX_START_S, options=(("timezone", "UTC"),)),
    "bids_physio": Case("cardiac", 100),
    "bdf": Case("Plet"),
    "e4_streaming_log": Case("E4_Bvp", start_unix_s=UNIX_START_S),
    "biopac_txt": Case("PPG - PPG100C", 125),
    "biopac_names": Case("PPG - PPG100C (Volts)"),
    "imotions_txt": Case("Internal ADC A13 PPG CAL (mVolts) (Shimmer Sensor)"),
    "embrace_csv": Case("bvp", start_unix_s=UNIX_START_S),
    "no_header": Case("1", warning=NO_UNIT, options=(("rates_hz", {"bvp": 64, "eda": 4}),)),
    "xdf_unlabelled_channels": Case("optics:1", options=(("columns", {"bvp": "optics:1"}),)),
    "edf_pulse_rate_channel_1_hz": Case("PlethWV", control="control_edf"),
    "edf_micro_sign_utf8": Case("Pleth", control="control_edf"),
}


def sample_at(signal, times_s):
    return np.interp(times_s + signal.start_s, get_timestamps(signal), signal.values)


@pytest.mark.parametrize("name", CASES)
def test_a_case_has_the_signals_of_its_control(cases_directory, name):
    case = CASES[name]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        recording = read(cases_directory / name, **dict(case.options))
    assert [case.warning in str(warning.message) for warning in caught] == [True] * bool(case.warning)
    assert recording.channel_labels["bvp"].startswith(repr(case.bvp_source))
    assert (recording.signals["bvp"].rate_hz, recording.duration_s) == (
        case.rate_hz,
        pytest.approx(case.duration_s, abs=0.1),
    )
    assert recording.start_unix_s == (case.start_unix_s and pytest.approx(case.start_unix_s, abs=0.05))
    control, times_s = read(cases_directory / case.control).signals, np.arange(0, case.duration_s - 1, 1 / 32)
    # Raw light is inverted and has its own scale. Packets that are stamped on arrival are late by their least delay.
    delayed = (sample_at(recording.signals["bvp"], times_s + delay_s) for delay_s in (0, 0.04))
    assert max(abs(np.corrcoef(bvp, sample_at(control["bvp"], times_s))[0, 1]) for bvp in delayed) > 0.95
    if name != "polar_sensor_logger":
        assert recording.signals["eda"].start_s < 0.1
        np.testing.assert_allclose(
            sample_at(recording.signals["eda"], times_s), sample_at(control["eda"], times_s), 0.02
        )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
@pytest.mark.parametrize("name", sorted(CASES.keys() - {"polar_sensor_logger"}))
def test_a_case_has_the_states_of_its_control(cases_directory, name):
    rows = predict(read(cases_directory / name, **dict(CASES[name].options)))
    expected = predict(cases_directory / CASES[name].control)[: int(CASES[name].duration_s - 15) // 15]
    assert [(row["state"], row["quality"]) for row in rows] == [(row["state"], row["quality"]) for row in expected]


def test_concatenated_e4_sessions_keep_their_gap(cases_directory):
    signals = read(cases_directory / "e4_sessions_concatenated").signals
    for name, signal in signals.items():
        rows = np.loadtxt(cases_directory / f"e4_sessions_concatenated/{name.upper()}.csv", dtype=np.float32)
        first_session, second_session = rows.reshape(2, -1)[:, 2:]
        np.testing.assert_array_equal(signal.get_segment(0, 90), first_session)
        assert np.isnan(signal.get_segment(90, 210)).all()
        np.testing.assert_array_equal(signal.get_segment(210, 300), second_session)


def test_negative_conductance_is_read(cases_directory):
    with pytest.warns(PulsegateWarning, match="eda is negative"):
        assert len(read(cases_directory / "embrace_negative_eda").signals["eda"].values) == 360


DEVICES = {
    "embraceplus.avro": (1812.1, {"bvp": 64, "eda": 4, "temp": 1, "acc": 64}),
    "shimmer_consensys.csv": (1.76, {"bvp": 51.2, "eda": 51.2, "acc": 51.2}),
    "opensignals_bvp.txt": (27.3, {"bvp": 1000}),
    "opensignals_eda.txt": (28.2, {"eda": 100}),
    "emotibit_raw.csv": (73.2, {"bvp": 25, "eda": 15, "temp": 7.5, "acc": 25}),
    "biopac.acq": (61.9, {"eda": 2000, "ecg": 1000, "resp": 3.90625}),
    "clock_resets.xdf": (1383.092 - 810.095, {"eeg": 93}),  # its sender claims 100 Hz, and delivers 93
    "empatica_spare_bytes.edf": (3900, {"bvp": 64, "eda": 4, "temp": 4, "acc": 32}),
}


def test_every_device_file_is_tested(data_directory):
    assert {path.name for path in (data_directory / "devices").iterdir()} == DEVICES.keys()


@pytest.mark.parametrize("name", DEVICES)
def test_inspect_gives_a_device_files_rates_and_duration(data_directory, name):
    metadata = json.loads(run_cli("inspect", data_directory / "devices" / name, "--json").stdout)
    duration_s, rates_hz = DEVICES[name]
    assert metadata["duration_s"] == pytest.approx(duration_s, abs=0.1)
    assert {key: signal["rate_hz"] for key, signal in metadata["signals"].items()} == pytest.approx(rates_hz, rel=0.005)


def test_inspect_names_the_raw_channel_that_it_prefers_to_a_derived_one(data_directory):
    assert "'EDA - GSR100C'" in run_cli("inspect", data_directory / "devices/biopac.acq").stdout
