"""Two recipes on files laid out as their papers' data sets, from real signals that play faster when arousal is high."""

import numpy as np
import pytest
from scipy import io, signal

from support.eda import generate_scr_train
from support.studies import run_json

SAMPLES = 63 * 128

pytestmark = pytest.mark.slow


def resample_trial(samples, rate_hz, start_s, aroused):
    """63 s at 128 Hz."""
    segment = samples[start_s * rate_hz :][: (80 if aroused else 63) * rate_hz]
    return signal.resample(segment, SAMPLES)


@pytest.mark.parametrize("recipe", ["early-fusion", "early-fusion:heart"])
def test_early_fusion_on_amigos(mitdb, tmp_path, recipe):
    rng = np.random.default_rng(0)
    for subject in range(3):
        data, ratings = np.empty((2, 1, 8), dtype=object)
        for trial in range(8):
            data[0, trial] = rng.normal(5, 0.1 + 0.1 * (trial % 2), (SAMPLES, 17))
            data[0, trial][:, 14] = resample_trial(mitdb["100"][0][:, 0], 360, 70 * (8 * subject + trial), trial % 2)
            eda = generate_scr_train(63, interval_s=8 if trial % 2 else 20)
            data[0, trial][:, 16] = np.interp(np.arange(SAMPLES) / 128, np.arange(len(eda)) / 4, eda)
            ratings[0, trial] = np.array([[2 + 6 * (trial % 2), 5, *[1] * 10]])
        content = {"joined_data": data, "labels_selfassessment": ratings}
        io.savemat(tmp_path / f"Data_Preprocessed_P0{subject + 1}.mat", content)
    result = run_json("evaluate", tmp_path, "--recipe", recipe, "--target", "arousal:4.5")
    assert result["unknown"] == 0
    assert result["accuracy"] > 0.85


@pytest.mark.parametrize("signals", ["resp,bvp,temp", "resp"])
def test_decision_fusion_on_deap(data_directory, tmp_path, signals):
    _, resp, pleth, *_ = np.loadtxt(data_directory / "bidmc_01_Signals.csv.gz", delimiter=",", skiprows=1).T
    rng = np.random.default_rng(0)
    for subject in range(3):
        data = 30 + rng.normal(0, 0.1, (8, 40, SAMPLES)).astype(np.float32)
        for trial in range(8):
            start_s = 130 * subject + 5 * trial
            data[trial, 37:39] = [resample_trial(samples, 125, start_s, trial % 2) for samples in (resp, pleth)]
        ratings = [[5, 4.5 if trial % 2 else 4.49, 5, 5] for trial in range(8)]
        io.savemat(tmp_path / f"s0{subject + 1}.mat", {"data": data, "labels": ratings})
    result = run_json(
        "evaluate", tmp_path, "--recipe", "decision-fusion:logistic", "--target", "arousal:4.5", "--signals", signals
    )
    assert result["unknown"] == 0
    assert result["accuracy"] > 0.8
