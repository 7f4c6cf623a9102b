"""The stacked LSTM-GRU: embedding, LSTM, hidden layer, GRU, flatten and dense, trained on SMOTE-Tomek's classes.

The paper's two-class models end in two sigmoids. Here every model ends in logits for the host's softmax, so that its
probabilities sum to one.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE

import keras
from keras import layers
from pulsegate.models.frontends.lstm_gru import FrontEnd
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.keras.conversion import quantize_model
from pulsegate_model.keras.training import (
    compute_classification_metrics,
    compute_float_logits,
    seed_training,
    train_network,
)
from pulsegate_model.recipes.base import Fitted, Progress, build_fitted

UNITS = 32
DROPOUT, RECURRENT_DROPOUT, L2 = 0.5, 0.1, 0.001
EPOCHS, PATIENCE, BATCH_SIZE = 100, 5, 64
LEARNING_RATE = 0.005  # the paper gives none; Keras's default would need thousands more steps than a study has
VALIDATION_FRACTION = 0.25  # the paper's 20 of 60 + 20
SMOTE_NEIGHBORS = 5
MIN_STD = 0.01  # a channel that hardly varied in training must not dominate the others when it does


def build_network(shape: tuple[int, ...], class_count: int) -> keras.Model:
    """From a standardized sequence to logits. The input is continuous, so its embedding is a linear layer."""
    dense = partial(layers.Dense, kernel_regularizer=keras.regularizers.L2(L2))
    recurrent = {
        "return_sequences": True,
        "recurrent_dropout": RECURRENT_DROPOUT,
        "kernel_regularizer": keras.regularizers.L2(L2),
    }
    sequence = keras.Input(shape, name="sequence")
    x = layers.LSTM(UNITS, name="lstm", **recurrent)(dense(UNITS, name="embedding")(sequence))
    x = dense(UNITS, "tanh", name="hidden")(layers.Dropout(DROPOUT)(x))
    x = layers.Dropout(DROPOUT)(layers.GRU(UNITS, name="gru", **recurrent)(x))
    return keras.Model(sequence, {"logits": dense(class_count, name="output")(layers.Flatten(name="flatten")(x))})


def select_validation(examples: Examples, by_subject: bool, rng: np.random.Generator) -> np.ndarray:
    """A mask of the training windows that decide when to stop. A single subject is split by window."""
    subjects = np.unique(examples.subject, return_inverse=True)[1]
    groups = subjects if by_subject and subjects.any() else np.arange(len(examples))
    group_count = groups.max() + 1
    return np.isin(groups, rng.choice(group_count, math.ceil(VALIDATION_FRACTION * group_count), replace=False))


def balance_classes(sequences: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """SMOTE-Tomek. A class with a single window has no neighbor to interpolate with, and is unchanged."""
    counts = np.bincount(labels)
    target_counts = {label: counts.max() for label, count in enumerate(counts) if 1 < count < counts.max()}
    neighbor_count = min(SMOTE_NEIGHBORS, int(counts[list(target_counts)].min(initial=len(labels))) - 1)
    smote = SMOTE(sampling_strategy=target_counts, k_neighbors=neighbor_count, random_state=seed)
    if np.count_nonzero(counts) > 1:
        flat, labels = SMOTETomek(smote=smote).fit_resample(sequences.reshape(len(sequences), -1), labels)
        sequences = flat.reshape(-1, *sequences.shape[1:])
    return {"sequence": sequences, "labels": labels}


def fit_model(
    examples: Examples, front_end: FrontEnd, stops_on_subjects: bool, seed: int, progress: Progress
) -> Fitted:
    rng = seed_training(seed)
    sequences, labels = examples.inputs["sequence"], examples.labels
    means, stds = sequences.mean(axis=(0, 1), dtype=np.float64), sequences.std(axis=(0, 1), dtype=np.float64)
    front_end = replace(front_end, means=tuple(means.tolist()), spreads=tuple(stds.clip(MIN_STD).tolist()))
    standardized = front_end.standardize_sequences(sequences)["sequence"]
    is_validation = select_validation(examples, stops_on_subjects, rng)
    balanced = balance_classes(standardized[~is_validation], labels[~is_validation], seed)
    network = build_network(sequences.shape[1:], len(examples.classes))

    def compute_objective(batch: dict[str, Any], training: bool) -> dict[str, Any]:
        return compute_classification_metrics(network(batch["sequence"], training=training)["logits"], batch["labels"])

    curves = train_network(
        network,
        compute_objective,
        lambda: balanced,
        optimizer=keras.optimizers.Adamax(LEARNING_RATE),
        epochs=EPOCHS,
        batch_size=BATCH_SIZE,
        rng=rng,
        progress=progress,
        validation={"sequence": standardized[is_validation], "labels": labels[is_validation]},
        patience=PATIENCE,
    )
    model = quantize_model(network, examples.classes, front_end, {"sequence": standardized})
    return build_fitted(
        model, curves, lambda inputs: compute_float_logits(network, front_end.standardize_sequences(inputs["sequence"]))
    )
