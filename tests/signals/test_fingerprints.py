"""A copy of a recording is recognized however it was altered, and unrelated recordings never match."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, Recording, Signal, load_model, predict, read
from pulsegate.signals.fingerprints import FingerprintIndex, compute_digest, compute_fingerprint, describe_fingerprints
from pulsegate.signals.resample import resample_signal
from pulsegate.synthetic import synthetic_recording

RECORDINGS = [synthetic_recording(seed=seed)[0] for seed in range(8)]
CARD = json.loads(json.dumps(describe_fingerprints([compute_fingerprint(RECORDINGS[3])])))


def build_index(recordings):
    return FingerprintIndex([compute_fingerprint(recording) for recording in recordings])


def map_values(signal, function):
    return replace(signal, values=function(signal.values))


ALTERATIONS = {
    "last second removed": lambda signal: signal.slice(0, 1079),
    "first sample removed": lambda signal: Signal(signal.values[1:], signal.rate_hz),
    "four minutes": lambda signal: Signal(signal.slice(401.3, 641.3).values, signal.rate_hz),
    "rounded": lambda signal: map_values(signal, lambda values: values.round(0 if values.min() < 0 else 2)),
    "scaled and shifted": lambda signal: map_values(signal, lambda values: 0.37 * values + 1000),
    "inverted": lambda signal: map_values(signal, np.negative),
    "resampled": lambda signal: resample_signal(signal, signal.rate_hz * 1.5625),
    "with gaps": lambda signal: map_values(
        signal, lambda v: np.where(np.arange(len(v)) % (len(v) // 4) < 9, np.nan, v)
    ),
}


@pytest.mark.parametrize("signal_name", ["bvp", "eda"])
@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_an_altered_copy_matches_its_original_alone(signal_name, alteration):
    copy = Recording("copy", {signal_name: ALTERATIONS[alteration](RECORDINGS[3].signals[signal_name])})
    assert build_index(RECORDINGS).find_matches(copy) == [3]
    assert build_index([copy]).find_matches(RECORDINGS[3]) == [0]


def test_flat_periodic_missing_and_short_signals_match_only_their_exact_copies():
    times_s, random = np.arange(64 * 600) / 64, np.random.default_rng(0)
    samples = [np.sin(2 * np.pi * 1.17 * times_s) + random.normal(0, 0.01, len(times_s)) for _ in range(2)]
    samples += [np.full(len(times_s), level) for level in (0.1, 0.3, np.nan)] + [times_s, 2 * times_s, times_s[:3], []]
    recordings = [Recording("", {"bvp": Signal(v, 64), "eda": Signal(v[::10], 6.4)}) for v in samples]
    index = build_index(recordings)
    assert [index.find_matches(recording) for recording in recordings] == [[i] for i in range(len(recordings))]


def test_signals_that_are_flat_but_for_a_few_steps_do_not_match():
    steps = [Signal(np.repeat([1, 2 + index, 1.5, 7], 700 + index), 4) for index in range(8)]
    recordings = [Recording("", {"eda": signal}) for signal in steps]
    index = build_index(recordings)
    assert [index.find_matches(recording) for recording in recordings] == [[i] for i in range(len(recordings))]


@pytest.mark.slow
def test_no_two_real_recordings_match(data_directory):
    patterns = ("wesad/S*", "stress-predict/S*", "campanella/s*", "noneeg/s*", "galaxyppg/p*", "welltory/r*")
    patterns += ("exam-stress/*/*", "nurse-shifts/*/*", "cycling/*.zip", "mitdb/*.hea")
    recordings = [read(path) for pattern in patterns for path in sorted(data_directory.glob(pattern))]
    index = build_index(recordings)
    assert len(recordings) > 140
    assert [index.find_matches(recording) for recording in recordings] == [[i] for i in range(len(recordings))]


def test_predict_warns_of_a_trimmed_training_recording():
    model = replace(load_model("siamese"), card=CARD)
    with pytest.warns(PulsegateWarning, match="was trained on this recording"):
        predict(RECORDINGS[3].slice(0, 200), model)


def test_a_card_with_digests_alone_recognizes_an_exact_copy():
    index = FingerprintIndex.from_card({"training_recordings": [compute_digest(RECORDINGS[3])]})
    assert [index.find_matches(recording) for recording in RECORDINGS[2:4]] == [[], [0]]


def test_stored_bits_keep_their_meaning():
    """Existing model cards hold bits of this scheme."""
    assert describe_fingerprints([compute_fingerprint(synthetic_recording(80)[0])])["training_segments"] == [
        {"bvp": "ZznO5jznjnnGMw==", "eda": "eYmM4w=="}
    ]


def test_a_damaged_card_is_named():
    with pytest.raises(PulsegateError, match="damaged training fingerprints"):
        FingerprintIndex.from_card({"training_segments": [7]})
