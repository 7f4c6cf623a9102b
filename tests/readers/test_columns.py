"""The column selection, by label, unit and content."""

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, read
from pulsegate.readers.columns import select_columns
from pulsegate.readers.options import ReadOptions
from pulsegate.synthetic import synthetic_recording

RECORDING = synthetic_recording(60)[0]
BVP, EDA = RECORDING.signals["bvp"].values, RECORDING.signals["eda"].values
HEART_RATE = np.repeat(np.random.default_rng(0).integers(60, 90, 60), 64)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("PPG_Clean,PPG_Raw,PPG_Rate,PPG_Quality,PPG_Peaks", {"bvp": "PPG_Raw"}),
        ("EDA_Tonic,EDA_Phasic,EDA_Clean,EDA_Raw,SCR_Onsets,SCR_Amplitude", {"eda": "EDA_Raw"}),
        ("ECG_Clean,ECG_R_Peaks,ECG_Phase_Atrial,RSP_Raw,RSP_Rate", {"ecg": "ECG_Clean", "resp": "RSP_Raw"}),
        ("EDA_Raw,EDA,EDA_Clean", {"eda": "EDA"}),
        ("ppg_red,ppgInfrared,PPGGREEN,ppg_ambient", {"bvp": "PPGGREEN"}),
        ("Red,IR,led_green", {"bvp": "led_green"}),
        ("PPG (red),PPG (IR)", {"bvp": "PPG (IR)"}),
        ("Pulse (bpm),Pleth,SpO2", {"bvp": "Pleth", "hr": "Pulse (bpm)"}),
        ("pulse_rate,ppg_status,ppg_ms,Resp (bpm)", {"hr": "pulse_rate"}),
        ("GSR RAW,GSR Resistance CAL,GSR Conductance CAL,Heart Rate PPG ALG", {"eda": "GSR Conductance CAL"}),
        ("GSR (kOhms),GSR (microSiemens),GSR Range", {"eda": "GSR (microSiemens)"}),
        ("Internal ADC A13 PPG RAW,Internal ADC A13 PPG CAL", {"bvp": "Internal ADC A13 PPG CAL"}),
        ("empatica_bvp,E4_EDA,Skin Temp", {"bvp": "empatica_bvp", "eda": "E4_EDA", "temp": "Skin Temp"}),
        ("room_temp,reaction_time,session_ii,blood_pressure,ppg_timestamp", {}),
        ("Phone timestamp,sensor timestamp [ns]", {"time": "sensor timestamp [ns]"}),
        ("Timestamp (Formatted),Timestamp", {"time": "Timestamp"}),
        ("AccX,accel_y,Accelerometer Z,gyro_x", {"acc_x": "AccX", "acc_y": "accel_y", "acc_z": "Accelerometer Z"}),
    ],
)
def test_the_best_candidate_is_selected(header, expected):
    columns = select_columns(header.split(","), ReadOptions())
    assert {signal: column.label for signal, column in columns.items()} == expected


def test_equal_candidates_are_an_error_until_one_is_requested():
    with pytest.raises(PulsegateError, match="bvp could be 'ppg_left' or 'ppg_right'"):
        select_columns(["ppg_left", "ppg_right"], ReadOptions())
    assert select_columns(["ppg_left", "ppg_right"], ReadOptions({"bvp": "PPG right"}))["bvp"].index == 1


@pytest.mark.filterwarnings("error")
def test_a_heart_rate_named_pulse_gives_way_to_the_waveform():
    recording = read({"pulse": HEART_RATE, "ppg": BVP}, rates_hz={"*": 64})
    assert recording.channel_labels == {"hr": "'pulse'", "bvp": "'ppg'"}


def test_a_heart_rate_alone_is_not_taken_for_a_waveform():
    with pytest.warns(PulsegateWarning, match="'pulse' holds a heart rate"):
        assert list(read({"pulse": HEART_RATE}, rates_hz={"*": 64}).signals) == ["hr"]


@pytest.mark.parametrize("values", [128 + BVP / 4, np.full(3840, 128)], ids=["waveform", "flat"])
def test_a_waveform_in_the_range_of_heart_rates_stays_one(values):
    assert list(read({"pulse": values}, rates_hz={"*": 64}).signals) == ["bvp"]


def test_an_empty_column_gives_way_or_is_left_out():
    with pytest.warns(PulsegateWarning, match="left out: 'eda' has no samples"):
        recording = read({"ppg_green": BVP * np.nan, "ppg_ir": BVP, "eda": BVP * np.nan}, rates_hz={"*": 64})
    assert recording.channel_labels == {"bvp": "'ppg_ir'"}


def test_standardized_eda_is_rejected():
    with pytest.raises(PulsegateError, match="detrended or standardized"):
        read({"eda": (EDA - EDA.mean()) / EDA.std()}, rates_hz={"eda": 4})


@pytest.mark.parametrize("one_g", [1, 9.80665, 64, 1000])
def test_gravity_shows_the_unit_of_acceleration(one_g):
    expected = RECORDING.signals["acc"].values
    np.testing.assert_allclose(
        read({"acc": expected * one_g}, rates_hz={"acc": 32}).signals["acc"].values, expected, 1e-6
    )
