"""A seeded training loop for small Keras models.

`Model.fit` spends more time between batches than in them on networks this small, and cannot draw fresh examples for
each epoch. Here a whole epoch is one call into TensorFlow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

import keras
from pulsegate.core.errors import PulsegateError
from pulsegate.models.frontends import Arrays

Objective = Callable[[dict[str, Any], bool], dict[str, Any]]
Curves = dict[str, list[float]]

_PREDICTION_BATCH_SIZE = 512


def seed_training(seed: int) -> np.random.Generator:
    """Call before building a model: its weights, layer names and training then follow from the seed alone."""
    keras.backend.clear_session(free_memory=False)  # a full garbage collection takes a sixth of a small fold's time
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()
    return np.random.default_rng(seed)


def train_network(
    model: keras.Model,
    objective: Objective,
    draw_epoch: Callable[[], Arrays],
    *,
    optimizer: keras.Optimizer,
    epochs: int,
    batch_size: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
    validation: Arrays | None = None,
    patience: int | None = None,
) -> Curves:
    """Train `model` in place, and return each metric by epoch.

    `objective(batch, training)` runs the model on a batch of tensors and returns mean metrics by name. Its "loss",
    plus the model's regularizers, is minimized. `draw_epoch()` gives an epoch's examples by name, which are shuffled
    here. `progress` receives the completed fraction. With `patience`, training stops after that many epochs
    without a lower validation loss, and the best epoch's weights are kept.
    """
    optimizer.build(model.trainable_variables)

    def run_step(batch: dict[str, Any]) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            metrics = objective(batch, True)
            loss = metrics["loss"] + sum(model.losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return metrics

    validate = tf.function(lambda examples: objective(examples, False), autograph=False)
    run_epoch = None
    curves: Curves = {}
    best_epoch, best_weights = 0, None
    for epoch in range(epochs):
        examples = draw_epoch()
        example_count = len(next(iter(examples.values())))
        size = min(batch_size, example_count)
        run_epoch = run_epoch or _trace_epoch(run_step, examples, size)
        batches = rng.permutation(example_count)[: example_count - example_count % size].reshape(-1, size)
        metrics = run_epoch(examples, batches)
        if validation is not None:
            metrics |= {f"validation_{name}": value for name, value in validate(validation).items()}
        for name, value in metrics.items():
            curves.setdefault(name, []).append(float(value))
        if not np.isfinite(curves["loss"][-1]):
            raise PulsegateError(f"training failed: the loss of epoch {epoch + 1} is not finite")
        progress((epoch + 1) / epochs)
        if patience is not None:
            if np.argmin(curves["validation_loss"]) == epoch:
                best_epoch, best_weights = epoch, model.get_weights()
            elif epoch - best_epoch >= patience:
                break
    if best_weights is not None:
        model.set_weights(best_weights)
    return curves


def _trace_epoch(run_step: Callable[[dict[str, Any]], dict[str, Any]], template: Arrays, batch_size: int) -> Any:
    """A graph that takes one step for each row of `batches`, and returns the mean metrics. It is traced once."""

    def build_spec(row_count: int | None) -> dict[str, Any]:
        return {name: tf.TensorSpec((row_count, *values.shape[1:]), values.dtype) for name, values in template.items()}

    traced_step = tf.function(run_step, autograph=False).get_concrete_function(build_spec(batch_size))
    metric_types = {name: value.dtype for name, value in traced_step.structured_outputs.items()}

    @tf.function(input_signature=[build_spec(None), tf.TensorSpec((None, batch_size), tf.int64)], autograph=False)
    def run_epoch(examples: dict[str, Any], batches: Any) -> dict[str, Any]:
        def run_batch(rows: Any) -> Any:
            return traced_step({name: tf.gather(values, rows) for name, values in examples.items()})

        metrics = tf.map_fn(run_batch, batches, fn_output_signature=metric_types, parallel_iterations=1)
        return {name: tf.reduce_mean(values) for name, values in metrics.items()}

    return run_epoch


def compute_classification_metrics(logits: Any, labels: Any) -> dict[str, Any]:
    """Mean cross-entropy and accuracy, for an objective."""
    return {
        "loss": keras.ops.mean(keras.ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)),
        "accuracy": keras.ops.mean(keras.metrics.sparse_categorical_accuracy(labels, logits)),
    }


def compute_float_logits(model: keras.Model, inputs: Arrays, output: str = "logits") -> np.ndarray:
    """One output of the float model, whose outputs are a dict, for inputs by name."""
    names, example_count = [tensor.name for tensor in model.inputs], len(next(iter(inputs.values())))
    batches = (
        [inputs[name][start : start + _PREDICTION_BATCH_SIZE] for name in names]
        for start in range(0, example_count, _PREDICTION_BATCH_SIZE)
    )
    return np.concatenate([model(keras.tree.pack_sequence_as(model.input, batch))[output] for batch in batches])
