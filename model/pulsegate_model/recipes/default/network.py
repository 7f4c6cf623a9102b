"""The default network: a hidden layer that separates all states, plus linear heads for the logit of stress.

The two are trained apart and their logits are mixed. The heads generalize better to a new study, and joint training
would favor the hidden layer, which fits the training studies better.
"""

from dataclasses import replace
from typing import Any

import numpy as np

import keras
from keras import layers, ops
from pulsegate.features import statistics
from pulsegate.models.classifiers import compute_softmax
from pulsegate.models.frontends import Arrays
from pulsegate.models.frontends.default import BROAD_BLOCKS, HEADS, FrontEnd
from pulsegate.models.frontends.default_features import SIGNALS, mask_present_signals
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.keras.conversion import quantize_model
from pulsegate_model.keras.training import Curves, compute_float_logits, seed_training, train_network
from pulsegate_model.recipes.base import Fitted, Progress
from pulsegate_model.recipes.default.augmentation import Augmenter, hide_signals
from pulsegate_model.recipes.default.heads import MIN_STD, Heads, compute_subject_stds, fit_heads, personalize_examples

HIDDEN_UNITS = 64
# The heads' weight in the logit of stress. A model of one study is mostly used in that study's setting.
HEAD_WEIGHT, SINGLE_STUDY_HEAD_WEIGHT = 0.85, 0.25
# Added to the heads that have no baseline. Without it, the balanced accuracy in a left-out study is a point lower,
# because more stress is missed than calm is mistaken.
NEW_STUDY_LOG_ODDS = 0.3
EPOCHS, BATCH_SIZE = 16, 96
MIN_BATCHES, MAX_BATCHES = 12, 50  # in an epoch, which otherwise draws each window about twice
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.1
DROPOUT = 0.3
LABEL_SMOOTHING = 0.1
ANCHORING = 0.1
_MAX_LOG_ODDS = 16.0  # of a head

CARD = {
    "reads": "The last three minutes of pulse, skin conductance or both, and their change from a baseline if given.",
    "limits": "It measures arousal, which heat, caffeine, illness, standing up and recent exercise raise too.",
}


def fit_model(examples: Examples, seed: int, progress: Progress) -> Fitted:
    rng = seed_training(seed)
    front_end = _fit_front_end(examples)
    inputs = create_inputs(examples, front_end)
    broad = _build_broad_branch(inputs["broad"].shape[1], len(examples.classes))
    curves = _train_broad_branch(broad, examples, front_end, rng, progress)
    logits = broad(inputs["broad"])
    if front_end.has_heads:
        heads, weight = fit_heads(examples, front_end), SINGLE_STUDY_HEAD_WEIGHT
        if len(set(examples.study)) > 1:
            heads.biases[[baseline == "none" for baseline, _ in HEADS]] += NEW_STUDY_LOG_ODDS
            weight = HEAD_WEIGHT
        is_stress = np.array(examples.classes) == "stress"
        logits = layers.Rescaling((1 - weight * is_stress).tolist(), name="broad_weight")(logits)
        logits = add_heads(logits, inputs, heads, weight * is_stress)
    return convert_network(keras.Model(list(inputs.values()), {"logits": logits}), examples, front_end, curves, rng)


def create_inputs(examples: Examples, front_end: FrontEnd) -> dict[str, Any]:
    encoded = front_end.encode_inputs(examples.inputs["features"][:1], examples.inputs["changes"][:1])
    return {name: keras.Input(values.shape[1:], name=name) for name, values in encoded.items()}


def add_heads(logits: Any, inputs: dict[str, Any], heads: Heads, class_weights: np.ndarray, prefix: str = "") -> Any:
    """`logits` plus the selected head's log odds times `class_weights`.

    The engine has no multiplexer, so a gate lifts the selected head above zero and pushes the others below it, where
    the ReLU removes them.
    """

    def apply_dense(name: str, tensor: Any, kernel: np.ndarray, bias: np.ndarray) -> Any:
        layer = layers.Dense(len(bias), name=prefix + name)
        output = layer(tensor)
        layer.set_weights([kernel, bias])
        return output

    count = len(HEADS)
    log_odds = apply_dense("heads", inputs["narrow"], heads.weights, heads.biases)
    gate = apply_dense("gate", inputs["head"], 2 * _MAX_LOG_ODDS * np.eye(count), np.full(count, -_MAX_LOG_ODDS))
    selected = layers.ReLU(name=f"{prefix}selected")(layers.Add(name=f"{prefix}gated")([log_odds, gate]))
    term = apply_dense("head_logits", selected, np.outer(np.ones(count), class_weights), -_MAX_LOG_ODDS * class_weights)
    return layers.Add(name=f"{prefix}mix")([logits, term])


def convert_network(
    network: keras.Model, examples: Examples, front_end: FrontEnd, curves: Curves, rng: np.random.Generator
) -> Fitted:
    """Quantize the network, with calibration examples for every head."""
    features, changes = hide_signals(examples.inputs["features"], rng), examples.inputs["changes"]
    missing, draws = np.float32("nan"), rng.random((len(examples), 1))
    calibration = front_end.encode_inputs(
        features,
        np.where((draws < 0.5) & ~np.isnan(features), changes, missing),
        np.where((draws > 0.75) & ~np.isnan(features), personalize_examples(examples, front_end), missing),
    )
    model = quantize_model(network, examples.classes, front_end, calibration)

    def compute_probabilities(subset: Examples, with_rest: bool) -> np.ndarray:
        changes = np.where(with_rest, subset.inputs["changes"], missing)
        inputs = front_end.encode_inputs(subset.inputs["features"], changes)
        return compute_softmax(compute_float_logits(network, inputs))

    return Fitted(replace(model, card={**CARD, **model.card}), curves, compute_probabilities)


def _fit_front_end(examples: Examples) -> FrontEnd:
    features = examples.inputs["features"]
    centers, stds = np.nan_to_num([statistics.compute_mean(features.T), statistics.compute_std(features.T)])
    baselines = {"none": True, "rest": examples.after_rest.any(), "personal": "stress" in examples.classes}
    return FrontEnd(
        optional_signals=tuple(np.array(SIGNALS)[mask_present_signals(features).any(axis=0)].tolist()),
        centers=tuple(centers.tolist()),
        stds=tuple(np.maximum(stds, MIN_STD).tolist()),
        subject_stds=tuple(compute_subject_stds(examples).tolist()),
        baselines=tuple(name for name, is_trained in baselines.items() if is_trained),
    )


def _build_broad_branch(channel_count: int, class_count: int) -> keras.Model:
    features = keras.Input((channel_count,))
    hidden = layers.Dense(HIDDEN_UNITS, "relu", name="broad_hidden")
    logits = layers.Dense(class_count, name="broad_logits")(layers.Dropout(DROPOUT)(hidden(features)))
    # The weights of the changes start at zero, so that they grow only where a rest helps.
    hidden.kernel.assign(hidden.kernel * 0.5 * (np.arange(channel_count) < len(BROAD_BLOCKS["plain"]))[:, None])
    return keras.Model(features, logits)


def _train_broad_branch(
    branch: keras.Model, examples: Examples, front_end: FrontEnd, rng: np.random.Generator, progress: Progress
) -> Curves:
    augmenter, is_calm = Augmenter(examples, front_end, rng), np.array(examples.classes) != "stress"
    batch_count = min(max(2 * len(examples) // BATCH_SIZE, MIN_BATCHES), MAX_BATCHES)
    step_count = EPOCHS * batch_count
    schedule = keras.optimizers.schedules.CosineDecay(
        LEARNING_RATE / 25, step_count - step_count // 7, warmup_target=LEARNING_RATE, warmup_steps=step_count // 7
    )

    def compute_objective(batch: dict[str, Any], training: bool) -> dict[str, Any]:
        return _compute_metrics(branch(batch["broad"], training=training), batch["allowed"], is_calm)

    def draw_epoch() -> Arrays:
        return augmenter.draw_examples(batch_count * BATCH_SIZE)

    return train_network(
        branch,
        compute_objective,
        draw_epoch,
        optimizer=keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY),
        epochs=EPOCHS,
        batch_size=BATCH_SIZE,
        rng=rng,
        progress=progress,
    )


def _compute_metrics(logits: Any, allowed: Any, is_calm: np.ndarray) -> dict[str, Any]:
    """The loss is for the classes that a label allows, taken together."""
    log_p = ops.log_softmax(logits)
    allowed_log_p = ops.where(allowed, log_p, -1e9)
    fit_loss = -(1 - LABEL_SMOOTHING) * ops.logsumexp(allowed_log_p, axis=1) - LABEL_SMOOTHING * ops.mean(log_p, axis=1)
    # With the calm classes anchored at zero, the logit of stress is its log odds, and can be mixed with a head's.
    anchor = ops.logsumexp(ops.where(is_calm, logits, -1e9), axis=1)
    is_correct = ops.max(allowed_log_p, axis=1) == ops.max(log_p, axis=1)
    return {"loss": ops.mean(fit_loss + ANCHORING * anchor**2), "accuracy": ops.mean(ops.cast(is_correct, "float32"))}
