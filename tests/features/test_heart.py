"""Heart rate and variability from either source, and the choice between them."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.features.heart import MEASURES, list_beats, measure_heart
from pulsegate.features.hrv import compute_rmssd, remove_ectopic_intervals
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import get_window_ends
from support.pulses import compute_true_rates, generate_beats, generate_ecg, generate_finger_bvp, measure_signals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ENDS_S = get_window_ends(90)
GENERATORS = {"ecg": generate_ecg, "bvp": generate_finger_bvp}


@pytest.mark.parametrize(
    ("case", "bpm", "rmssd_ms"),
    [
        ("control_ecg", 66, 25),
        ("ecg_tall_t_wave", 66, 25),
        ("ecg_ectopic_beats", 66, 25),
        ("ecg_lead_off", 66, 25),
        ("control_ppg", 66, 25),
        ("ppg_42_bpm", 42, None),
        ("finger_pulse", 75, None),
    ],
)
def test_the_cases_give_their_known_values(cases_directory, case, bpm, rmssd_ms):
    path = next((cases_directory / case).rglob("rec*"))
    measures = measure_heart(resample_to_standard_rates(pulsegate.read(path)), ENDS_S, 30)
    np.testing.assert_allclose(measures["heart_rate_bpm"], bpm, atol=1.5)
    assert rmssd_ms is None or measures["rmssd_ms"].mean() == pytest.approx(rmssd_ms, abs=3)


@pytest.mark.parametrize(
    ("bpm", "t_height"), [*itertools.product([35, 66, 130], [0.3, 1.5, -1.5]), (200, 0.3), (200, 0.8)]
)
def test_an_ecg_gives_its_rate_whatever_its_t_wave(bpm, t_height):
    beats_s = generate_beats(bpm, 30)
    actual = measure_signals([30], ecg=generate_ecg(beats_s, 30, t_height))["heart_rate_bpm"]
    np.testing.assert_allclose(actual, compute_true_rates(beats_s, [30]), atol=0.5)


@pytest.mark.parametrize("prematurity", [0.15, 0.35])
@pytest.mark.parametrize("source", GENERATORS)
def test_ectopic_beats_stay_out_of_variability(source, prematurity):
    beats_s = generate_beats(66, 90, 0.015)
    expected = measure_signals([90], 90, **{source: GENERATORS[source](beats_s, 90)})
    beats_s[[20, 41, 60, 85]] -= prematurity * 60 / 66
    actual = measure_signals([90], 90, **{source: GENERATORS[source](beats_s, 90)})
    for name in ("heart_rate_bpm", "rmssd_ms", "sdnn_ms"):
        assert actual[name] == pytest.approx(expected[name], rel=0.15 if name.endswith("ms") else 0.01)


def test_a_deep_sinus_arrhythmia_is_not_ectopic():
    intervals_s = 1 + 0.12 * np.sin(2 * np.pi * np.arange(40)[None] / 5.3)
    assert compute_rmssd(remove_ectopic_intervals(intervals_s)) == compute_rmssd(intervals_s)


def test_each_window_uses_the_better_source():
    ecg, bvp = generate_ecg(generate_beats(60, 90), 90), generate_finger_bvp(generate_beats(80, 90), 90)
    ecg.values[30 * 250 : 60 * 250] = np.random.default_rng(0).normal(size=30 * 250)
    np.testing.assert_allclose(measure_signals([30, 60, 90], ecg=ecg, bvp=bvp)["heart_rate_bpm"], [60, 80, 60], atol=1)
    slow_ecg = Signal(ecg.values[::5], 50)
    np.testing.assert_allclose(measure_signals([30], ecg=slow_ecg, bvp=bvp)["heart_rate_bpm"], 80, atol=1)


@pytest.mark.parametrize("window_s", [10, 20, 45, 300])
@pytest.mark.parametrize("source", GENERATORS)
def test_any_window_length_gives_the_rate(source, window_s):
    beats_s, ends_s = generate_beats(70, window_s + 30), [window_s + 15, window_s + 30]
    measures = measure_signals(ends_s, window_s, **{source: GENERATORS[source](beats_s, window_s + 30)})
    np.testing.assert_allclose(measures["heart_rate_bpm"], compute_true_rates(beats_s, ends_s, window_s), atol=1)
    assert (measures["beat_coverage"] > 0.85).all()


def test_a_long_window_leaves_out_the_part_without_a_pulse():
    bvp = generate_finger_bvp(generate_beats(70, 120), 120)
    bvp.values[60 * 64 :] = np.sin(2 * np.pi * 2 * np.arange(60 * 64) / 64)
    measures = measure_signals([120], 120, bvp=bvp)
    assert measures["heart_rate_bpm"] == pytest.approx(70, abs=1) and measures["beat_coverage"] < 0.55


@pytest.mark.parametrize("window_s", [20, 30, 120])
def test_a_rate_at_the_arms_cadence_is_not_reported(window_s):
    bvp = generate_finger_bvp(generate_beats(84, 150), 150)
    for cadence_hz, is_reported in ((1.4, False), (0.9, True)):
        acc = Signal(0.3 * np.sin(2 * np.pi * cadence_hz * np.arange(150 * 32) / 32)[:, None] * [1, 0.5, 0], 32)
        measures = measure_heart(Recording("arm", {"bvp": bvp, "acc": acc}), np.array([150]), window_s)
        assert np.isfinite(measures["heart_rate_bpm"]) == is_reported


def test_no_source_and_no_windows_give_empty_measures():
    assert np.isnan(list(measure_signals([30], eda=Signal(np.ones(120), 4)).values())).all()
    measures = measure_signals(np.array([], dtype=int), bvp=Signal(np.ones(64), 64))
    assert {name: len(values) for name, values in measures.items()} == dict.fromkeys(MEASURES, 0)


@pytest.mark.parametrize("source", GENERATORS)
def test_every_beat_is_listed_once_with_its_status(source):
    beats_s = generate_beats(66, 100, 0.015)
    beats_s[50] -= 0.17
    signal = GENERATORS[source](beats_s, 100)
    table = list_beats(Recording("generated", {source: replace(signal, values=-signal.values)}))
    is_inner = (table["time_s"] > beats_s[12] - 0.4) & (table["time_s"] < beats_s[105] - 0.4)
    np.testing.assert_allclose(table["time_s"][is_inner], beats_s[12:105], atol=0.1)
    np.testing.assert_allclose(table["interval_ms"][is_inner], 1000 * np.diff(beats_s[11:105]), atol=15)
    assert (12 + np.flatnonzero(table["status"][is_inner] != "ok")).tolist() == [50, 51]
    assert set(table["source"]) == {source}


@pytest.mark.parametrize("source", GENERATORS)
def test_single_lost_samples_do_not_hide_the_rate(source):
    beats_s = generate_beats(70, 90)
    signal = GENERATORS[source](beats_s, 90)
    signal.values[100::200] = np.nan
    actual = measure_signals(ENDS_S, **{source: signal})["heart_rate_bpm"]
    np.testing.assert_allclose(actual, compute_true_rates(beats_s, ENDS_S), atol=1)
