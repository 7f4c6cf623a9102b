"""The shipped `default` with one signal, and personalized."""

from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate import PulsegateError, predict
from pulsegate.synthetic import synthetic_recording
from support.cli import get_cli_error, parse_rows, run_cli
from support.e4 import write_e4
from support.studies import write_study

pytestmark = pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")


@pytest.fixture(scope="module")
def recording():
    return synthetic_recording(720)[0]


@pytest.fixture(scope="module")
def export(recording, tmp_path_factory):
    return write_e4(recording, tmp_path_factory.mktemp("subject") / "export.zip")


def keep_signals(recording, *names):
    return replace(recording, signals={name: recording.signals[name] for name in names})


def get_column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("signal", ["bvp", "eda"])
def test_one_signal_gives_states_and_is_named(recording, signal):
    rows = predict(keep_signals(recording, signal))
    assert set(get_column(rows, "signals_used")) == {signal}
    p_stress = np.array(get_column(rows, "p_stress"))
    assert p_stress[-10:].min() > p_stress[5:20].max()


@pytest.mark.parametrize(("damaged", "remaining"), [("bvp", "eda"), ("eda", "bvp")])
@pytest.mark.parametrize("value", [np.nan, 0])
def test_an_unusable_signal_costs_only_its_own_evidence(recording, damaged, remaining, value):
    signal = recording.signals[damaged]
    values = signal.values.copy()
    values[signal.find_index(200) : signal.find_index(300)] = value
    rows = predict(replace(recording, signals={**recording.signals, damaged: replace(signal, values=values)}))
    by_end = {row["end_s"]: row for row in rows}
    alone = {row["end_s"]: row for row in predict(keep_signals(recording, remaining, "acc", "temp"))}
    assert by_end[270] == alone[270]
    assert (by_end[270]["quality"], by_end[270]["signals_used"]) == ("ok", remaining)
    assert by_end[195]["signals_used"] == by_end[510]["signals_used"] == "bvp+eda"


def test_a_row_without_a_state_names_no_signal(recording):
    signals = {name: replace(signal, values=0 * signal.values) for name, signal in recording.signals.items()}
    rows = predict(replace(recording, signals=signals))
    assert {(row["state"], row["signals_used"]) for row in rows} == {("unknown", None)}


def test_a_watch_needs_no_options(data_directory, tmp_path):
    watch = data_directory / "galaxyppg/p02"
    rows = parse_rows(run_cli("predict", watch))
    assert get_column(rows, "signals_used").count("bvp") > 0.6 * len(rows)
    assert parse_rows(run_cli("live", watch, "--speed", "inf", "--no-page")) == rows
    assert run_cli("report", watch, "-o", tmp_path / "watch.html").exit_code == 0


def test_self_is_the_recording_itself_and_changes_the_probabilities(recording, export):
    personalized = predict(recording, personalize="self")
    assert personalized == predict(recording, personalize=recording) == predict(recording, personalize=export)
    assert get_column(personalized, "p_stress") != get_column(predict(recording), "p_stress")
    assert get_column(personalized, "state")[-10:] == ["stress"] * 10
    assert "stress" not in get_column(personalized, "state")[:20]


def test_with_another_reference_rows_stay_causal(recording):
    reference = synthetic_recording(720, seed=1)[0]
    truncated = predict(recording.slice(0, 450), personalize=reference)
    assert truncated == predict(recording, personalize=reference)[: len(truncated)]


def test_a_signal_that_the_reference_lacks_falls_back_to_the_plain_model(recording):
    assert predict(recording, personalize=keep_signals(recording, "bvp")) == predict(recording)


def test_personalizing_a_calm_recording_invents_no_stress(data_directory):
    calm = pulsegate.read(data_directory / "wesad/S2").slice(1852, 2950)
    states = [row["state"] for row in predict(calm, personalize="self") if row["quality"] == "ok"]
    assert len(states) > 60
    assert states.count("stress") <= 0.1 * len(states)


def test_a_short_reference_is_rejected_with_its_length(recording):
    with pytest.raises(PulsegateError, match=r"lasts 200 s and has 12 usable windows, and a reference needs 19"):
        predict(recording, personalize=recording.slice(0, 200))


@pytest.mark.slow
def test_every_command_that_gives_states_personalizes(recording, export, tmp_path):
    expected = [f"{value:.4f}" for value in get_column(predict(recording, personalize="self"), "p_stress")]
    for arguments in (["predict"], ["live", "--speed", "inf", "--no-page"]):
        assert get_column(parse_rows(run_cli(*arguments, export, "--personalize", "self")), "p_stress") == expected
    assert run_cli("report", export, "--personalize", "self", "-o", tmp_path / "report.html").exit_code == 0
    assert "personalized on self" in (tmp_path / "report.html").read_text()
    assert run_cli("demo", export, "--personalize", "self").stdout != run_cli("demo", export).stdout
    study = write_study(tmp_path / "study", 1, 720)
    plain, personalized = (parse_rows(run_cli("summarize", study, *more)) for more in ([], ["--personalize", "self"]))
    assert get_column(plain, "p_stress") != get_column(personalized, "p_stress")
    assert get_column(plain, "heart_rate_bpm") == get_column(personalized, "heart_rate_bpm")


def test_what_cannot_be_personalized_is_rejected(export):
    assert "looks ahead" in get_cli_error("live", "-", "--personalize", "self", "--no-page")
    assert "cannot be personalized" in get_cli_error("predict", export, "--personalize", "self", "--model", "siamese")
    assert "input" in get_cli_error("predict", "other.zip", "--personalize", export, "-o", export, "--overwrite")
