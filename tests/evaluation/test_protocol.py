"""The rules of evaluation: nothing leaks, the rest is never scored, unknown is an error, and runs resume."""

from dataclasses import replace
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

from pulsegate.core.errors import PulsegateError, PulsegateWarning
from pulsegate.core.parallel import Workers
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets.study import open_study
from pulsegate_model.evaluation.folds import cross_validate
from pulsegate_model.evaluation.results import compute_results
from pulsegate_model.evaluation.splits import make_split
from pulsegate_model.recipes.base import Fitted
from pulsegate_model.training import cache
from support.e4 import write_e4
from support.studies import Levels, Memorizer, write_labels, write_study


def build_split(study, spec):
    return make_split(spec, study, np.ones(len(study.windows), bool), 0)


def run_evaluation(study, spec="wearer", recipe=None):
    predictions = cross_validate(study, recipe or Memorizer(), build_split(study, spec), 0, None, Workers(), "test")
    return {(result["task"], result["rest"]): result for result in compute_results(study, predictions)}


@pytest.fixture
def trained_on(monkeypatch):
    """All that each call of `fit` was given."""
    calls, fit = [], Memorizer.fit
    monkeypatch.setattr(Memorizer, "fit", lambda self, *given: calls.append(given[:2]) or fit(self, *given))
    return calls


@pytest.mark.slow
def test_a_test_subjects_data_cannot_change_what_is_trained(own_copy, trained_on):
    run_evaluation(open_study([own_copy], rest="neutral"))
    recording, _ = synthetic_recording(900, seed=99)
    write_e4(recording, own_copy / "P2" / "e4.zip")
    write_labels(own_copy / "P2", [(0, 200, "stress"), (200, 600, "neutral"), (600, 900, "stress")])
    run_evaluation(open_study([own_copy], rest="neutral"))
    before, after = ([joblib.hash(call) for call in calls] for calls in (trained_on[:4], trained_on[4:]))
    assert [one == other for one, other in zip(before, after, strict=True)] == [False, True, False, False]


@pytest.mark.slow
def test_shuffled_labels_give_chance(own_copy):
    assert run_evaluation(open_study([own_copy]))["all", False]["accuracy"] > 0.9
    random = np.random.default_rng(0)
    shuffled = []
    for _ in range(6):  # one shuffle of so few windows scatters by four points
        for subject in sorted(own_copy.iterdir()):
            labels = random.permutation(["neutral", "stress", "meditation"] * 12)
            write_labels(subject, [(30 * i, 30 * i + 30, label) for i, label in enumerate(labels)])
        study = open_study([own_copy])
        shuffled.append(run_evaluation(study)["all", False])
    assert np.mean([result["accuracy"] for result in shuffled]) == pytest.approx(1 / 3, abs=0.05)
    assert np.mean([result["auroc"] for result in shuffled]) == pytest.approx(0.5, abs=0.05)
    assert run_evaluation(study, "pair")["all", False]["accuracy"] == 1  # which is what a leak looks like


def test_the_quick_split_tests_every_window_and_trains_on_half_of_the_other_subjects_windows(study_dir):
    study = open_study([study_dir])
    split, windows = build_split(study, "quick"), study.windows
    assert (len(split.folds), split.unseen_subjects) == (3, True)
    assert (sum(fold.test.astype(int) for fold in split.folds) == 1).all()
    for fold in split.folds:
        assert set(windows.subject[fold.train]) == set(windows.subject) - set(windows.subject[fold.test])
        assert fold.train.sum() == pytest.approx((~fold.test).sum() / 2, rel=0.05)


@pytest.mark.parametrize("spec", ["wearer", "wearer:2", "window", "window:3"])
def test_every_window_is_tested_once_and_never_trained_on_in_that_fold(study_dir, spec):
    study = open_study([study_dir])
    split, subject = build_split(study, spec), study.windows.subject
    assert (sum(fold.test.astype(int) for fold in split.folds) == 1).all()
    for fold in split.folds:
        assert (fold.train != fold.test).all()
        assert set(subject[fold.train]).isdisjoint(subject[fold.test]) == split.unseen_subjects == ("wearer" in spec)


def test_a_fraction_of_windows_is_one_fold(study_dir):
    (fold,) = build_split(open_study([study_dir]), "window:15%").folds
    assert fold.test.mean() == pytest.approx(0.15, abs=0.005)


@pytest.mark.parametrize("spec", ["wearer:1", "wearer:5", "window:0%", "window:100%", "study", "loso"])
def test_impossible_splits_are_rejected(study_dir, spec):
    with pytest.raises(PulsegateError, match=r"cannot be split|is not one of|needs a second study"):
        build_split(open_study([study_dir]), spec)


def test_a_study_is_left_out_whole_and_one_that_is_only_trained_on_is_never_tested(study_dir, tmp_path):
    other = write_study(tmp_path / "other", 1, first_seed=10)
    (other / "P1").rename(other / "Q1")
    study = open_study([study_dir, other])
    windows = study.windows
    folds = make_split("study", study, np.ones(len(windows), bool), 0).folds
    assert [(set(windows.study[fold.train]), set(windows.study[fold.test])) for fold in folds] == [
        ({"other"}, {"lab"}),
        ({"lab"}, {"other"}),
    ]
    for spec in ("wearer", "wearer:2", "window"):
        for fold in make_split(spec, study, windows.study == "lab", 0).folds:
            assert fold.train[windows.study == "other"].all()


@pytest.mark.slow
def test_the_rest_is_never_scored_and_one_model_serves_every_task(study_dir, trained_on):
    results = run_evaluation(open_study([study_dir], rest="neutral"))
    assert len(trained_on) == 4
    # Of each subject's 71 windows, two straddle a change evenly, and 20 start within the first five minutes.
    assert results["all", False]["windows"] == 4 * 69
    assert results["all", True]["windows"] == 4 * 49
    assert results["stress", True]["windows"] == 4 * (49 - 23)
    # Little neutral is left after the rest, and the majority is that of the windows which are scored.
    assert results["all", True]["controls"]["majority"]["accuracy"] == pytest.approx(23 / 49, abs=1e-6)


@pytest.mark.slow
def test_a_later_break_serves_as_the_control_rest_and_is_not_scored_either(own_copy):
    for subject in own_copy.iterdir():
        write_labels(subject, [(0, 360, "neutral"), (360, 700, "stress"), (900, 1080, "meditation")])
    study = open_study([own_copy], rest="neutral")
    assert (study.recordings[0].later_rest.start_s, study.recordings[0].later_rest.end_s) == (700, 900)
    result = run_evaluation(study)["all", True]
    assert result["controls"]["later_rest"]["windows"] == result["windows"] - 4  # 675 to 705 s reaches into the break


@pytest.mark.slow
def test_unknown_counts_as_an_error_and_so_does_a_rest_that_predict_would_reject(own_copy):
    recording, _ = synthetic_recording(seed=1)
    recording.signals["eda"].values[: 4 * 360] = 0
    write_e4(recording, own_copy / "P1" / "e4.zip")
    with pytest.warns(PulsegateWarning, match="lab/P1 is trained on without a rest"):
        results = run_evaluation(open_study([own_copy], rest="neutral"))
    alone, rested = (results["all", rest]["per_wearer"]["lab/P1"] for rest in (False, True))
    assert alone["windows"] == 69
    assert alone["unknown"] >= 23 / 69 - 1e-6
    assert alone["accuracy"] <= 1 - alone["unknown"] + 1e-6
    assert (rested["windows"], rested["unknown"], rested["accuracy"]) == (49, 1, 0)


@pytest.mark.slow
def test_the_motion_gate_is_reported_beside_a_result_that_left_the_accelerometer_out(own_copy):
    recording, _ = synthetic_recording(seed=1)
    acc = recording.signals["acc"].values
    acc[:, 0] += 0.7 * np.sin(2 * np.pi * 1.3 * np.arange(len(acc)) / 32)
    write_e4(recording, own_copy / "P1" / "e4.zip")
    without = run_evaluation(open_study([own_copy], ["bvp", "eda"]))["all", False]
    assert without["unknown"] == 0
    assert without["with_motion_gate"]["unknown"] > 0.15
    with pytest.warns(PulsegateWarning, match=r"no usable labelled window \(motion\)"):
        gated = run_evaluation(open_study([own_copy]))["all", False]
    assert gated["unknown"] == without["with_motion_gate"]["unknown"]


@pytest.mark.slow
def test_float_predictions_are_scored_on_the_same_windows(study_dir, monkeypatch):
    fit = Memorizer.fit

    def fit_correct_only_with_rest(self, *given) -> Fitted:
        return replace(fit(self, *given), float_probabilities=lambda test, rest: test.allowed == rest)

    monkeypatch.setattr(Memorizer, "fit", fit_correct_only_with_rest)
    results = run_evaluation(open_study([study_dir], rest="neutral"))
    assert [results["all", rest]["float"]["accuracy"] for rest in (False, True)] == [0, 1]
    assert results["all", True]["float"]["windows"] == results["all", True]["windows"]


@pytest.mark.slow
def test_on_wesad_the_controls_show_that_the_clock_beats_the_signals(data_directory):
    results = run_evaluation(open_study([data_directory / "wesad"], ["bvp", "eda"]), "wearer:3")
    assert [results[task, False]["windows"] for task in ("stress", "three", "four")] == [2206, 2206, 2998]
    assert results["stress", False]["controls"]["majority"]["accuracy"] == pytest.approx(1544 / 2206, abs=1e-6)
    assert results["stress", False]["controls"]["clock"]["accuracy"] > 0.95 > results["stress", False]["accuracy"]
    assert results["four", False]["controls"]["no_neutral"]["windows"] == 2998 - 1173
    assert set(results["four", True]["controls"]) == {"majority", "clock", "no_neutral", "later_rest"}


@pytest.mark.slow
def test_an_interrupted_run_resumes_with_the_folds_that_are_left(study_dir, trained_on, monkeypatch):
    study, fit = open_study([study_dir]), Memorizer.fit

    def fit_or_interrupt(self, *given):
        if len(trained_on) == 3:
            raise KeyboardInterrupt
        return fit(self, *given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Memorizer, "fit", fit_or_interrupt)
        run_evaluation(study)
    resumed = run_evaluation(open_study([study_dir]))
    assert len(trained_on) == 4
    for path in cache.get_results_directory().rglob("*.pkl"):
        path.write_bytes(path.read_bytes()[:100])  # a damaged result is computed again
    assert run_evaluation(study) == resumed
    assert len(trained_on) == 8


@pytest.mark.slow
def test_inputs_are_prepared_once_for_all_folds_and_splits(study_dir, monkeypatch):
    calls, inputs = [], Levels.compute_inputs
    monkeypatch.setattr(Levels, "compute_inputs", lambda self, *given: calls.append(1) or inputs(self, *given))
    study = open_study([study_dir])
    run_evaluation(study)
    run_evaluation(study, "wearer:2")
    assert len(calls) == 4 + 2 * 2 * 4  # once to train; and in each split, once with the rest and once without


@pytest.mark.slow
def test_a_rebuilt_kernel_or_an_upgraded_library_makes_the_folds_run_again(study_dir, trained_on, monkeypatch):
    study, read_bytes = open_study([study_dir]), cache.Path.read_bytes
    run_evaluation(study, "wearer:2")
    monkeypatch.setattr(cache.Path, "read_bytes", lambda path: read_bytes(path) + b"#" * path.match("_csim.*"))
    run_evaluation(study, "wearer:2")
    assert len(trained_on) == 4
    monkeypatch.setattr(cache, "distributions", lambda name: [SimpleNamespace(version="99")])
    run_evaluation(study, "wearer:2")
    assert len(trained_on) == 6


@pytest.mark.slow
def test_the_cache_stays_within_its_size(study_dir, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 30_000)
    run_evaluation(open_study([study_dir]))
    assert 0 < sum(path.stat().st_size for path in cache.get_results_directory().rglob("*.pkl")) <= 30_000
