from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate.core.errors import PulsegateError
from pulsegate.models.baselines import summarize_rest
from pulsegate.models.frontends import default_features
from pulsegate.models.frontends.default import FrontEnd
from pulsegate.models.frontends.default_features import FEATURE_GROUPS
from pulsegate.signals.windows import get_window_ends
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.datasets.examples import Examples, concatenate_examples
from pulsegate_model.recipes.default.augmentation import EXACT_STUDY_WEIGHT, Augmenter
from pulsegate_model.recipes.registry import build_recipe


def compute_features(recording, ends_s):
    usable = dict.fromkeys(default_features.SIGNALS, np.ones(len(ends_s), bool))
    return default_features.compute_features(recording, ends_s, usable)


@pytest.fixture(scope="module")
def wrist_recording(data_directory):
    return pulsegate.read(data_directory / "wesad/S5/S5_E4_Data.zip")


@pytest.mark.slow
def test_features_have_the_same_bits_from_a_rolling_buffer(wrist_recording):
    ends_s = np.arange(30, 7000, 97)
    alone = [compute_features(wrist_recording.slice(end - 174, end), np.array([end]))[0] for end in ends_s]
    np.testing.assert_array_equal(alone, compute_features(wrist_recording, ends_s))


def test_features_do_not_depend_on_the_time_of_the_window(wrist_recording):
    later = replace(
        wrist_recording,
        signals={name: replace(s, offset_s=s.offset_s + 86_401) for name, s in wrist_recording.signals.items()},
    )
    ends_s = np.arange(1000, 2000, 97)
    np.testing.assert_array_equal(compute_features(later, ends_s + 86_401), compute_features(wrist_recording, ends_s))


def test_the_device_scale_affects_only_the_bvp_amplitude(wrist_recording):
    bvp, ends_s = wrist_recording.signals["bvp"], np.arange(1000, 3000, 97)
    amplified = replace(
        wrist_recording, signals={**wrist_recording.signals, "bvp": replace(bvp, values=bvp.values * 1024)}
    )
    expected = compute_features(wrist_recording, ends_s) + np.log(1024) * (FEATURE_GROUPS == "size")
    np.testing.assert_allclose(compute_features(amplified, ends_s), expected, atol=1e-4)


def predict_after_corrupted_history(fill_value):
    recording, _ = synthetic_recording(300)
    for name in ("bvp", "eda"):
        signal = recording.signals[name]
        signal.values[signal.find_index(100) : signal.find_index(270)] = fill_value
    return pulsegate.predict(recording, rest=(0, 90))[-1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fill_value", [np.nan, np.inf, 0.0])
def test_a_corrupted_history_still_gives_probabilities(fill_value):
    last = predict_after_corrupted_history(fill_value)
    assert last["quality"] == "ok" and 0 < last["p_stress"] < 1


@pytest.mark.filterwarnings("error")
def test_a_history_near_the_float_limit_invalidates_the_eda_without_overflow():
    last = predict_after_corrupted_history(3e38)
    assert "eda" not in (last["signals_used"] or "")
    assert last["state"] == "unknown" or 0 < last["p_stress"] < 1


@pytest.mark.parametrize(
    "scales", [((0.0,), (1.0,)), ((np.nan,) * len(FEATURE_GROUPS),) * 2, ((0.0,) * len(FEATURE_GROUPS),) * 2]
)
def test_damaged_scales_are_rejected(scales):
    with pytest.raises(PulsegateError, match="finite centres and positive spreads"):
        FrontEnd(("bvp", "eda"), *scales, scales[1])


def test_the_shipped_model_names_its_data_and_their_terms():
    card = pulsegate.load_model("default").card
    terms = {data["name"]: data["terms"] for data in card["training_data"]}
    assert set(terms) == {"WESAD", "Stress-Predict", "CogWear", "campanella", "noneeg", "galaxyppg"}
    assert all(terms.values()) and "non-commercial" in terms["WESAD"]
    assert "not a medical device" in card["notice"]


def create_examples(classes, subject, study="own", partial=False):
    """A subject whose three states are named by `classes`. With `partial`, the calm two are not distinguished."""
    recording, _ = synthetic_recording(seed=subject)
    ends_s = get_window_ends(recording.duration_s)
    allowed = np.eye(3, dtype=bool)[(ends_s - 15) // 360]
    if partial:
        allowed[~allowed[:, 1]] = True, False, True
    front_end = build_recipe("default", ()).front_end
    inputs = front_end.compute_batch(recording, ends_s, summarize_rest(front_end, recording, 0, 120)).inputs
    study, subject, session = (np.full(len(ends_s), value) for value in (study, f"P{subject}", subject))
    return Examples(classes, allowed, study, subject, session, ends_s, ends_s >= 150, inputs)


def test_studies_are_drawn_by_their_weight_and_not_their_size():
    classes = ("calm", "stress", "meditation")
    examples = concatenate_examples(
        [create_examples(classes, 0), *(create_examples(classes, i, "other", partial=True) for i in (1, 2, 3))]
    )
    ones = (1.0,) * len(FEATURE_GROUPS)
    augmenter = Augmenter(examples, FrontEnd(("bvp", "eda"), ones, ones, ones), np.random.default_rng(0))
    is_partial = augmenter.draw_examples(4000)["allowed"].sum(axis=1) == 2
    assert is_partial.mean() == pytest.approx(1 / (1 + EXACT_STUDY_WEIGHT) / 2, abs=0.02)


@pytest.mark.slow
def test_own_classes_are_learnt_and_a_rest_that_training_lacked_is_ignored():
    classes = ("reading", "exam", "yoga")
    examples = concatenate_examples([create_examples(classes, subject) for subject in range(3)])
    examples = replace(examples, after_rest=np.zeros(len(examples), dtype=bool))
    model = build_recipe("default", ["bvp", "eda"]).fit(examples, 0, lambda _: None).model
    recording, _ = synthetic_recording(seed=9)
    rows = pulsegate.predict(recording, model)
    assert np.mean([row["state"] == classes[(row["end_s"] - 15) // 360] for row in rows]) > 0.85
    with pytest.warns(pulsegate.PulsegateWarning, match="uses no rest"):
        assert pulsegate.predict(recording, model, rest=(0, 300)) == rows
    with pytest.raises(PulsegateError, match="cannot be personalized"):
        pulsegate.predict(recording, model, personalize="self")
