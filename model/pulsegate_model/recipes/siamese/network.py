"""The Siamese network: shared convolutional branches, an emotion head and a similarity head.

The paper gives the shapes but not the kernel sizes; these fit its shapes and its parameter count. It leaves open what
the distance is taken over, and here it is per element, which leaves a sequence for the LSTM. The paper
pairs any two windows. Here half of the pairs come from one subject, because in use the partner is their own rest.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import keras
from keras import layers, ops
from pulsegate.models.frontends.siamese import FrontEnd
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.keras.conversion import quantize_model
from pulsegate_model.keras.training import (
    compute_classification_metrics,
    compute_float_logits,
    seed_training,
    train_network,
)
from pulsegate_model.recipes.base import Fitted, Progress, build_fitted

SHAPES = {"eda": (120, 1), "bvp": (1920, 3)}
UNITS = 14
EMOTION_WEIGHT = 2  # against 1 for the similarity
DROPOUT = 0.1
BATCH_SIZE = 64
LEARNING_RATE = 0.01
MIN_STEPS = 200  # a small study needs more epochs to learn anything


@dataclass(frozen=True)
class Siamese:
    """The network's three parts. Features are a list of the EDA branch's (9, 14) and the BVP branch's (12, 14)."""

    branches: keras.Model
    emotion: keras.Model
    similarity: keras.Model

    def build_single(self) -> keras.Model:
        """The emotion head for one window."""
        window = _build_inputs()
        return keras.Model(window, {"logits": self.emotion(self.branches(window))})

    def build_pair(self) -> keras.Model:
        """The whole network, for a window and a window of rest."""
        current, rest = _build_inputs(), _build_inputs("rest_")
        features, rest_features = self.branches(current), self.branches(rest)
        outputs = {
            "logits": self.emotion(features),
            "rest_logits": self.emotion(rest_features),
            "similarity": self.similarity(features + rest_features),
        }
        return keras.Model(current + rest, outputs)


def build_network(class_count: int) -> Siamese:
    eda, bvp = window = _build_inputs()
    eda = _apply_conv_block(eda, "eda", layers.Conv1D(UNITS, 12, name="eda_conv"), pool=12)
    bvp = _apply_conv_block(bvp, "bvp1", layers.Conv1D(16, 16, strides=8, padding="same", name="bvp1_conv"), pool=4)
    bvp = _apply_conv_block(bvp, "bvp2", layers.Conv1D(UNITS, 8, padding="same", name="bvp2_conv"), pool=5)
    branches = keras.Model(window, [layers.Dropout(DROPOUT)(eda), layers.Dropout(DROPOUT)(bvp)])

    first, second = ([keras.Input(tensor.shape[1:]) for tensor in branches.outputs] for _ in range(2))
    fused = layers.Add(name="emotion_add")([layers.ZeroPadding1D((1, 2), name="eda_pad")(first[0]), first[1]])
    logits = layers.Dense(class_count, name="emotion")(layers.Flatten(name="emotion_flatten")(fused))

    summaries = [
        layers.LSTM(UNITS, name=f"{signal}_lstm")(abs(layers.Subtract(name=f"{signal}_distance")([left, right])))
        for signal, left, right in zip(SHAPES, first, second, strict=True)
    ]
    hidden = layers.Dense(UNITS, "sigmoid", name="similarity_hidden")(layers.Add(name="similarity_add")(summaries))
    similarity_logit = layers.Dense(1, name="similarity")(hidden)  # the host applies the sigmoid
    return Siamese(branches, keras.Model(first, logits), keras.Model(first + second, similarity_logit))


def _build_inputs(prefix: str = "") -> list[Any]:
    return [keras.Input(shape, name=prefix + signal) for signal, shape in SHAPES.items()]


def _apply_conv_block(x: Any, name: str, conv: keras.Layer, pool: int) -> Any:
    # The default momentum of 0.99 would leave the running statistics far behind in a training this short.
    x = layers.ReLU()(layers.BatchNormalization(momentum=0.9, name=f"{name}_norm")(conv(x)))
    return layers.MaxPooling1D(pool, name=f"{name}_pool")(x)


def draw_pairs(subjects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every window once, as (pairs, 2), with a random partner from the same subject as far as the numbers are even."""
    order = np.lexsort((rng.random(len(subjects)), subjects))
    return np.resize(order, (math.ceil(len(order) / 2), 2))


def _flatten_pairs(pairs: Any) -> Any:
    return ops.reshape(pairs, (-1, *pairs.shape[2:]))


def fit_model(
    examples: Examples,
    front_end: FrontEnd,
    seed: int,
    progress: Progress,
    *,
    trains_on_pairs: bool,
    min_epochs: int,
    shifts_bvp: bool,
) -> Fitted:
    rng, shifts = seed_training(seed), keras.random.SeedGenerator(seed % 2**31)
    parts = build_network(len(examples.classes))
    pair, single = parts.build_pair(), parts.build_single()
    windows = {signal: examples.inputs[signal] for signal in SHAPES}

    def compute_objective(batch: dict[str, Any], training: bool) -> dict[str, Any]:
        eda, bvp, labels = (_flatten_pairs(batch[name]) for name in (*SHAPES, "labels"))
        if shifts_bvp:
            # Without this augmentation, a delay of a few samples changes the prediction of a strided network.
            # ops.roll takes no tensor as its shift.
            length = bvp.shape[1]
            shift = keras.random.randint((), 0, length, seed=shifts)
            bvp = ops.take(bvp, (ops.arange(length) - shift) % length, axis=1)
        features = parts.branches([eda, bvp], training=training)
        metrics = compute_classification_metrics(parts.emotion(features), labels)
        metrics["loss"] *= EMOTION_WEIGHT
        if trains_on_pairs:
            # Each window is compared with the one before it, which is alternately of the same subject and of any.
            # So the branches run once for two pairs.
            similarity_logit = parts.similarity(features + [ops.roll(feature, 1, axis=0) for feature in features])[:, 0]
            is_same_class = ops.cast(labels == ops.roll(labels, 1, axis=0), "float32")
            metrics["loss"] += ops.mean(ops.binary_crossentropy(is_same_class, similarity_logit, from_logits=True))
            metrics["similarity_accuracy"] = keras.metrics.binary_accuracy(
                is_same_class, similarity_logit, threshold=0.0
            )
        return metrics

    def draw_epoch() -> dict[str, np.ndarray]:
        pairs = draw_pairs(examples.subject, rng)
        return {name: values[pairs] for name, values in {**windows, "labels": examples.labels}.items()}

    batch_count = max(len(examples) // BATCH_SIZE, 1)
    epochs = max(min_epochs, math.ceil(MIN_STEPS / batch_count))
    curves = train_network(
        pair if trains_on_pairs else single,
        compute_objective,
        draw_epoch,
        optimizer=keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(LEARNING_RATE, epochs * batch_count)),
        epochs=epochs,
        batch_size=BATCH_SIZE // 2,
        rng=rng,
        progress=progress,
    )
    if trains_on_pairs:
        partners = rng.permutation(len(examples))
        rest = {f"rest_{signal}": values[partners] for signal, values in windows.items()}
        model = quantize_model(pair, examples.classes, front_end, windows | rest, held=rest)
    else:  # an untrained similarity head would only mislead
        model = quantize_model(single, examples.classes, front_end, windows)
    return build_fitted(model, curves, partial(compute_float_logits, single))
