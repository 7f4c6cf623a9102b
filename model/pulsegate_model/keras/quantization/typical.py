"""Statistics of each input channel, from which test inputs can be synthesized without the training data."""

from collections.abc import Mapping

import numpy as np

from pulsegate.engine.layers import Shape


def describe_input(values: np.ndarray) -> dict[str, list[float]]:
    """Each channel's mean, and its std between examples and within one. `values` is (examples, steps, channels)."""
    levels = values.mean(axis=1, dtype=np.float64)
    stds = {"between": levels.std(axis=0), "within": (values - levels[:, None]).std(axis=(0, 1))}
    return {name: [float(f"{x:.7g}") for x in row] for name, row in {"mean": levels.mean(axis=0), **stds}.items()}


def synthesize_input(
    description: Mapping[str, list[float]], shape: Shape, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Noise with the means and stds from `describe_input`."""
    levels = rng.normal(description["mean"], description["between"], (count, 1, shape[1]))
    return rng.normal(levels, description["within"], (count, *shape)).astype(np.float32)
