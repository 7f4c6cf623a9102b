"""Small Keras models with random weights, whose biases and batch statistics matter."""

import numpy as np

import keras


def randomize_weights(model, seed=0):
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        if "variance" in weight.name:
            weight.assign(rng.uniform(0.3, 3, weight.shape))
        elif "kernel" in weight.name:
            fan_in = weight.shape[0] if "depthwise" in weight.path else np.prod(weight.shape[:-1])
            weight.assign(rng.normal(0, fan_in**-0.5, weight.shape))
        elif weight.dtype == "float32":
            weight.assign(rng.normal(0, 0.7, weight.shape))
    return model


def draw_examples(model, count, seed):
    rng = np.random.default_rng(seed)
    return {tensor.name: rng.normal(0.3, 1, (count, *tensor.shape[1:])).astype("f") for tensor in model.inputs}


def build_sequential(*stack, shape=(21, 3)):
    return randomize_weights(keras.Sequential([keras.Input(shape, name="x"), *stack]))


def build_two_input_model(join, shapes=((10, 4), (10, 4))):
    inputs = [keras.Input(shape, name=name) for name, shape in zip("ab", shapes, strict=True)]
    return randomize_weights(keras.Model(inputs, join(*inputs)))
