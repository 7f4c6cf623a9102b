"""`pulsegate summarize`."""

import io

import numpy as np
import pandas as pd
import pytest

import pulsegate
from pulsegate import PulsegateWarning
from pulsegate.synthetic import synthetic_recording
from support.cli import get_cli_error, run_cli
from support.e4 import write_e4
from support.eda import replace_segment, select_signals
from support.reference_recording import RMSSD_MS, SDNN_MS, generate_reference_recording
from support.studies import write_labels

SPANS = [(0, 200, "sit"), (200, 220, "blink"), (367, 500, "=talk"), (530, 720, "sit")]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("summarize") / "lab"
    loose = synthetic_recording(720, seed=1)[0]
    loose.signals["eda"].values[360 * 4 : 520 * 4] = 0
    for name, recording in (("clean", generate_reference_recording()), ("loose", loose)):
        write_e4(recording, directory / name / "e4.zip")
        write_labels(directory / name, SPANS)
    return directory


def run_summarize(*arguments):
    result = run_cli("summarize", *arguments)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout)).set_index(["wearer", "task"])


@pytest.fixture(scope="module")
def table(lab):
    return run_summarize(lab)


def test_one_row_for_each_subject_and_task_from_whole_windows_only(table):
    assert table.index.tolist() == [(name, task) for name in ("clean", "loose") for task in ("sit", "blink", "'=talk")]
    clean = table.loc["clean"]
    assert clean.spans.tolist() == [2, 1, 1]
    assert clean.duration_s.tolist() == [390, 20, 133]
    assert clean.windows.tolist() == [12 + 11, 0, 7]
    assert clean.shorter_than_memory.tolist() == [False, True, True]
    assert clean.loc["blink", "p_neutral":"skin_responses_per_min"].isna().all()


def test_the_measures_of_the_reference_recording(table):
    row = table.loc["clean", "sit"]
    assert row.heart_rate_bpm == pytest.approx(75, abs=0.2)
    assert row.rmssd_ms == pytest.approx(RMSSD_MS, abs=2)
    assert row.skin_level_us == pytest.approx(2, abs=0.01)
    assert row.skin_responses_per_min == pytest.approx(4, abs=0.4)
    assert row.n_ok == row.n_heart_rate == row.n_rmssd == 23


def test_a_loose_electrode_costs_the_eda_but_not_the_heart_or_the_states(table):
    row = table.loc["loose", "'=talk"]
    assert (row.n_ok, row.n_no_contact, row.n_heart_rate) == (7, 0, 7)
    assert np.isnan([row.skin_level_us, row.skin_responses_per_min]).all()
    assert 50 < row.heart_rate_bpm < 130


@pytest.mark.slow
@pytest.mark.parametrize(("options", "rest"), [([], None), (["--rest", "Sit"], (0, 200))])
def test_probabilities_are_the_mean_of_predicts(lab, options, rest):
    rows = pd.DataFrame(pulsegate.predict(lab / "loose" / "e4.zip", rest=rest, step_s=10))
    expected = rows[(rows.end_s <= 200) | (rows.start_s >= 530)].filter(like="p_").astype(float).mean()
    actual = run_summarize(lab, "--step", 10, *options).loc["loose", "sit"]
    np.testing.assert_allclose(actual[expected.index].astype(float), expected, atol=1e-4)


def test_a_missing_rest_is_named_and_nothing_is_written(lab, tmp_path):
    assert "clean has no span labelled 'nap'" in get_cli_error(
        "summarize", lab, "--rest", "nap", "-o", tmp_path / "out.csv"
    )
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.slow
def test_wesads_stress_raises_heart_rate_and_skin_responses(data_directory):
    table = run_summarize(data_directory / "wesad", "--step", 30)
    assert len(table) == 15 * 4
    assert (table.loc[:, "n_ok":"n_motion"].sum(axis=1) == table.windows).all()
    rise = table.xs("stress", level="task").astype(float) - table.xs("neutral", level="task").astype(float)
    assert (rise[["heart_rate_bpm", "skin_responses_per_min"]] > 0).sum().min() >= 12


@pytest.fixture(scope="module")
def phased_lab(tmp_path_factory):
    """Two visits of one subject. The second has its EDA raised by 1 µS, and its last phase has no pulse."""
    directory = tmp_path_factory.mktemp("phases")
    first = generate_reference_recording()
    second = replace_segment(first, "eda", first.signals["eda"].values + 1, 0, 720)
    write_e4(first, directory / "a.zip")
    write_e4(replace_segment(second, "bvp", 0, 510, 720), directory / "b.zip")
    spans = ["0,240,calm,baseline", "240,480,stress,Stroop", "480,720,stress,007"]
    lines = [f"ann,{name}.zip,{span},{name.upper()},x" for name in "ab" for span in spans]
    (directory / "labels.csv").write_text("\n".join(["subject,file,start,end,label,Phase,visit,windows", *lines]))
    return directory


def test_any_columns_of_the_sheet_group_the_spans(phased_lab):
    table = pulsegate.summarize_dataset(phased_lab, ["visit", "PHASE", "windows"], rest="calm", step_s=30)
    assert table.columns[:5].tolist() == ["wearer", "visit", "phase", "sheet_windows", "spans"]
    assert (table.visit + table.phase).tolist() == ["Abaseline", "AStroop", "A007", "Bbaseline", "BStroop", "B007"]
    np.testing.assert_allclose(table.skin_level_us, [2, 2, 2, 3, 3, 3], atol=0.02)
    np.testing.assert_allclose(table.change_skin_level_us, 0, atol=0.01)  # each visit has its own rest
    np.testing.assert_allclose(table.filter(regex="^fraction_").sum(axis=1), 1)
    np.testing.assert_allclose(table.fraction_unknown, 1 - table.n_ok / table.windows)
    np.testing.assert_allclose(table.sdnn_ms, [SDNN_MS] * 5 + [np.nan], atol=2)
    np.testing.assert_allclose(table.hf_ms2, [800] * 5 + [np.nan], rtol=0.08)
    assert table.n_rmssd.iloc[-1] <= 1
    assert table.beat_coverage.iloc[-1] < 0.13
    assert "one of label, hour, recording, phase, visit, windows, not 'day'" in get_cli_error(
        "summarize", phased_lab, "--by", "day"
    )


def test_variability_and_change_can_be_recomputed_from_the_other_tables(lab):
    row = pulsegate.summarize_dataset(lab, rest="sit").set_index(["wearer", "task"]).loc["loose", "=talk"]
    beats = pulsegate.detect_beats(lab / "loose").query("367 <= time_s < 500")[1:]
    differences_ms = beats.interval_ms.where(beats.status == "ok").diff()
    assert row.rmssd_ms == pytest.approx(np.sqrt((differences_ms**2).mean()))
    windows = pulsegate.measure_windows(lab / "loose")
    talk_bpm, rest_bpm = (
        windows.query(query).heart_rate_bpm.mean() for query in ("start_s >= 367 and end_s <= 500", "end_s <= 200")
    )
    assert (row.heart_rate_bpm, row.change_heart_rate_bpm) == pytest.approx((talk_bpm, talk_bpm - rest_bpm))


@pytest.mark.parametrize("source", ["", "ann/e4.zip"])
def test_hours_follow_the_clock_and_need_no_labels(tmp_path, source):
    write_e4(
        select_signals(synthetic_recording(180)[0], "bvp", "eda"), tmp_path / "ann" / "e4.zip"
    )  # from 22:13:20 UTC
    result = run_cli("summarize", tmp_path / source, "--by", "hour", "--timezone", "Asia/Kathmandu")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table.hour.tolist() == ["2023-11-15T03:00+05:45", "2023-11-15T04:00+05:45"]
    assert table.duration_s.tolist() == [100, 80]
    assert set(table.wearer) == {"e4" if source else "ann"}


def test_an_unusable_rest_costs_only_that_subjects_states(tmp_path):
    recording = synthetic_recording(360)[0]
    off_wrist = replace_segment(replace_segment(recording, "eda", 0, 0, 120), "bvp", 0, 0, 120)
    for name, signals in (("ann", off_wrist), ("ben", recording)):
        write_e4(signals, tmp_path / name / "e4.zip")
        write_labels(tmp_path / name, [(0, 120, "sit"), (180, 360, "talk")])
    with pytest.warns(PulsegateWarning, match="ann has measures and no states: the rest period 0:120"):
        talks = pulsegate.summarize_dataset(tmp_path, rest="sit").query("task == 'talk'")
    assert talks.p_stress.isna().tolist() == talks.change_heart_rate_bpm.isna().tolist() == [True, False]
    assert talks.heart_rate_bpm.notna().all()
