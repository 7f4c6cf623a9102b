"""`pulsegate measure` and its Python functions."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pulsegate
from pulsegate import PulsegateError, Recording, Signal
from pulsegate.synthetic import synthetic_recording
from support.cli import get_cli_error, run_cli
from support.e4 import write_e4
from support.eda import create_eda_recording, generate_scr_train, replace_segment, select_signals
from support.pulses import generate_beats, generate_ecg, generate_finger_bvp
from support.reference_recording import BEATS_S, RMSSD_MS, SDNN_MS, generate_reference_recording

HEART_COLUMNS = ["heart_rate_bpm", "rmssd_ms", "sdnn_ms"]
EDA_COLUMNS = ["skin_level_us", "skin_responses_per_min"]


@pytest.fixture(scope="module")
def reference():
    return generate_reference_recording()


@pytest.fixture(scope="module")
def export_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("measure") / "e4.zip"
    write_e4(synthetic_recording(240)[0], path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("window_s", [10, 30, 45, 300, 720])
def test_windows_of_any_length_give_the_generated_values(reference, window_s):
    table = pulsegate.measure_windows(reference, window_s, step_s=7)
    assert table.start_s.tolist() == list(range(0, 720 - window_s + 1, 7))
    assert (table.end_s - table.start_s == window_s).all()
    assert table.heart_rate_bpm.median() == pytest.approx(75, abs=0.3)
    assert table.rmssd_ms.median() == pytest.approx(RMSSD_MS, abs=2)
    assert table.sdnn_ms.median() == pytest.approx(SDNN_MS, abs=2)
    assert table.skin_level_us.mean() == pytest.approx(2, abs=0.01)
    assert table.skin_responses_per_min.mean() == pytest.approx(4, abs=0.3)
    assert table.eda_artifact_fraction.max() < 0.1


@pytest.mark.parametrize(
    ("signal", "filled", "empty"), [("bvp", HEART_COLUMNS, EDA_COLUMNS), ("eda", EDA_COLUMNS, HEART_COLUMNS)]
)
def test_one_signal_gives_its_own_columns(reference, signal, filled, empty):
    table = pulsegate.measure_windows(select_signals(reference, signal))
    pd.testing.assert_frame_equal(table[filled], pulsegate.measure_windows(reference)[filled])
    assert np.isnan(table[empty].to_numpy()).all()


def test_an_ecg_alone_gives_the_heart_rate():
    table = pulsegate.measure_windows(Recording("ecg", {"ecg": generate_ecg(generate_beats(66, 90), 90)}))
    np.testing.assert_allclose(table.heart_rate_bpm, 66, atol=0.5)


def test_non_signals_give_empty_cells(reference):
    noise = np.random.default_rng(0).normal(size=300 * 64)
    table = pulsegate.measure_windows(replace_segment(replace_segment(reference, "bvp", noise), "eda", 0))
    assert table.query("start_s >= 300 and end_s <= 600")[HEART_COLUMNS + EDA_COLUMNS].isna().all(axis=None)
    assert table.query("end_s <= 300")[HEART_COLUMNS + EDA_COLUMNS].notna().all(axis=None)


def test_rows_do_not_depend_on_later_samples(reference):
    early = pulsegate.measure_windows(reference.slice(0, 400), 120)
    pd.testing.assert_frame_equal(early, pulsegate.measure_windows(reference, 120).head(len(early)))


def test_the_command_writes_the_frame_and_replaces_its_own_output(export_path, tmp_path):
    for window_s in (30, 60):
        assert run_cli("measure", export_path, "--window", window_s, "-o", tmp_path / "out.csv").exit_code == 0
    actual = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(actual, pulsegate.measure_windows(export_path, 60), atol=1e-4)
    assert actual.time[0] == "2023-11-14T22:14:20Z"


def test_several_recordings_get_a_recording_column(export_path):
    table = pd.read_csv(io.StringIO(run_cli("measure", export_path, export_path).stdout))
    assert table.recording.tolist() == [str(export_path)] * 30


def test_invalid_requests_are_named(export_path):
    assert "lasts 240 s, and one window takes 300 s" in get_cli_error("measure", export_path, "--window", 300)
    with pytest.raises(PulsegateError, match="the window must be a whole number of seconds, at least 10"):
        pulsegate.measure_windows(export_path, 30.5)
    with pytest.raises(PulsegateError, match="expected bvp or eda or ecg, found only temp"):
        pulsegate.measure_windows(select_signals(pulsegate.read(export_path), "temp"))


def test_band_powers_need_a_long_window_and_match_the_modulation(reference):
    tables = {window_s: pulsegate.measure_windows(reference, window_s, 100) for window_s in (59, 60, 300)}
    assert tables[59].loc[:, "lf_ms2":"lf_hf_ratio"].isna().all(axis=None)
    assert tables[60].hf_ms2.notna().all()
    assert tables[60][["lf_ms2", "lf_hf_ratio"]].isna().all(axis=None)
    np.testing.assert_allclose(tables[300].loc[:, "lf_ms2":"lf_hf_ratio"], [[200, 800, 0.25]] * 5, rtol=0.08)
    expected = 100 * np.mean(np.abs(np.diff(BEATS_S, 2)) > 0.05)
    np.testing.assert_allclose(tables[300].pnn50_percent, expected, atol=5)


@pytest.mark.parametrize(("gap_s", "expected_hf_ms2"), [(25, 800), (100, np.nan)])
def test_a_gap_does_not_dilute_the_band_power(reference, gap_s, expected_hf_ms2):
    damaged = replace_segment(reference, "bvp", np.nan, 300, 300 + gap_s)
    row = pulsegate.measure_windows(damaged, 420, 600).iloc[0]
    assert row.beat_coverage < 1 - gap_s / 420
    assert row.hf_ms2 == pytest.approx(expected_hf_ms2, rel=0.08, nan_ok=True)


def test_respiration_comes_from_the_beats_unless_there_is_a_respiration_signal(reference):
    assert pulsegate.measure_windows(reference, 120).respiration_per_min.median() == pytest.approx(15, abs=0.3)
    belt = Signal(np.sin(2 * np.pi * 0.2 * np.arange(720 * 25) / 25), 25)
    table = pulsegate.measure_windows(replace(reference, signals={**reference.signals, "resp": belt}))
    np.testing.assert_allclose(table.respiration_per_min, 12, atol=0.3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinite_sample_in_a_beat_causes_no_warning(reference):
    bvp = reference.signals["bvp"].values.copy()
    bvp[::997] = np.inf
    assert pulsegate.measure_windows(Recording("spiky", {"bvp": Signal(bvp, 64)})).heart_rate_bpm.notna().all()


def test_random_intervals_give_no_respiration_rate():
    beats_s = np.cumsum(np.random.default_rng(0).normal(0.8, 0.02, 1520)) - 3
    table = pulsegate.measure_windows(Recording("random", {"bvp": generate_finger_bvp(beats_s, 1200)}))
    assert table.heart_rate_bpm.notna().mean() > 0.9
    assert table.respiration_per_min.notna().mean() < 0.05


def test_the_slope_ignores_a_shift_of_the_electrodes_and_scrs_have_their_size():
    samples_us = generate_scr_train(360, interval_s=30) + 0.1 * np.arange(1440) / 240
    samples_us[4 * 200 :] += 1
    row = pulsegate.measure_windows(create_eda_recording(samples_us), 360).iloc[0]
    assert row.skin_slope_us_per_min == pytest.approx(0.1, abs=0.01)
    row = pulsegate.measure_windows(create_eda_recording(generate_scr_train(360, interval_s=30)), 360).iloc[0]
    assert row.skin_response_amplitude_us == pytest.approx(0.2, abs=0.02)
    assert row.skin_response_rise_s == pytest.approx(1.55, abs=0.3)


def test_a_saturated_sensor_does_not_enter_the_skin_level():
    samples_us = generate_scr_train(360, interval_s=30)
    expected = pulsegate.measure_windows(create_eda_recording(samples_us)).skin_level_us.iloc[-1]
    samples_us[-16:] = 65_535
    actual = pulsegate.measure_windows(create_eda_recording(samples_us)).skin_level_us.iloc[-1]
    assert np.isnan(actual) or actual == pytest.approx(expected, rel=0.02)


def test_temperature_and_activity_need_half_of_the_window(reference):
    sway_g = 1 + 0.1 * np.sin(2 * np.pi * np.arange(720 * 32) / 32)
    added = {"temp": Signal(np.full(720 * 4, 33), 4), "acc": Signal(np.outer(sway_g, [0.6, 0, 0.8]), 32)}
    recording = replace(reference, signals={**select_signals(reference, "eda").signals, **added})
    damaged = replace_segment(replace_segment(recording, "temp", 382.2, 180, 390), "acc", 0, 180, 390)
    actual = pulsegate.measure_windows(damaged, 240, 150).loc[:1, "temperature_c":"activity_coverage"]
    np.testing.assert_allclose(actual, [[33, 0.75, 0.2 / np.pi, 0.75], [np.nan, 0.125, np.nan, 0.125]], rtol=0.01)


def test_beats_are_listed_with_the_reason_for_each_rejection(reference):
    beats = pulsegate.detect_beats(replace_segment(reference, "bvp", np.random.default_rng(0).normal(size=300 * 64)))
    clean = beats.query("8 < time_s < 280")
    expected_s = BEATS_S[BEATS_S.searchsorted(clean.time_s - 0.2)]
    assert (clean.status == "ok").all()
    np.testing.assert_allclose(clean.interval_ms[1:], 1000 * np.diff(expected_s), atol=5)
    assert set(beats.query("330 < time_s < 570").reason) == {"no_pulse"}
    assert (beats.reason.isna() == (beats.status == "ok")).all()


def test_scrs_are_listed_with_the_reason_for_each_rejection():
    samples_us = generate_scr_train(600)
    samples_us[4 * 100 :] += 1
    samples_us[4 * 300 :] = np.random.default_rng(0).normal(3, 0.3, 1200)
    scrs = pulsegate.detect_scrs(create_eda_recording(samples_us))
    np.testing.assert_allclose(scrs.query("peak_s < 80 and status == 'ok'").onset_s, range(2, 80, 15), atol=0.3)
    assert scrs.query("99 < peak_s < 104").reason.tolist() == ["abrupt"]
    assert set(scrs.query("peak_s > 330").reason) == {"abrupt", "no_contact"}


@pytest.mark.parametrize(("flag", "detect"), [("--beats", pulsegate.detect_beats), ("--scrs", pulsegate.detect_scrs)])
def test_the_command_lists_the_events_of_the_python_function(export_path, tmp_path, flag, detect):
    for _ in range(2):
        assert run_cli("measure", export_path, flag, "-o", tmp_path / "out.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), detect(export_path), atol=1e-4, check_dtype=False)
    assert "choose one" in get_cli_error("measure", export_path, flag, "--window", 60)
