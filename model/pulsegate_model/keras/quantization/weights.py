"""Float weights as int8 weights and a rescale."""

import numpy as np
from scipy import linalg

from pulsegate.engine import formats
from pulsegate.engine.layers import Rescale, require_valid

# The maximum sum of one output's absolute weights, if full-scale inputs are never to overflow its accumulator.
WEIGHT_SUM_MAX = formats.ACCUMULATOR_MAX // -formats.INT16_MIN
RATIO_MAX = formats.MULTIPLIER_MAX / 2**formats.SHIFT_MIN
_DAMPING = 0.01


def choose_multipliers(ratios: np.ndarray, layer: str) -> tuple[np.ndarray, int]:
    """The smallest multipliers, and their shared shift, for which multiplier / 2**shift is at least each ratio."""
    require_valid(
        ratios.max() <= RATIO_MAX,
        f"{layer}: the inputs are too large for its activation (a rescale ratio of {ratios.max():.3g}, over "
        f"{RATIO_MAX:.3g}); "
        "normalize them first",
    )
    spare_bits = np.log2(RATIO_MAX / max(ratios.max(), np.finfo(np.float32).tiny))
    shift = min(formats.SHIFT_MIN + int(spare_bits), formats.SHIFT_MAX)
    return np.clip(np.ceil(ratios * 2.0**shift), 1, formats.MULTIPLIER_MAX).astype(np.int32), shift


def compute_min_steps(matrix: np.ndarray) -> np.ndarray:
    """For each column, the finest step at which its weights fit int8 and cannot overflow the accumulator."""
    sizes = np.abs(matrix)
    max_weight_sum = max(WEIGHT_SUM_MAX - len(matrix), WEIGHT_SUM_MAX // 2)  # rounding may add to each weight
    return np.maximum(sizes.max(axis=0) / formats.WEIGHT_MAX, sizes.sum(axis=0) / max_weight_sum)


def quantize_matrix(matrix: np.ndarray, bias: np.ndarray, terms: np.ndarray, layer: str) -> tuple[np.ndarray, Rescale]:
    """Integers that compute `terms @ matrix + bias`.

    All is in integer steps: `terms` (groups, examples, rows) are typical inputs for equal groups of columns, and the
    result is the layer's output. The multiplier is rounded first and the weights' step follows from it, so the
    rescale itself adds no error.
    """
    multiplier, shift = choose_multipliers(compute_min_steps(matrix), layer)
    steps = multiplier / 2.0**shift
    weights = np.hstack(list(map(_round_with_feedback, np.hsplit(matrix / steps, len(terms)), terms, strict=True)))
    errors = np.hsplit(matrix - weights * steps, len(terms))
    # The bias compensates for the mean rounding error.
    corrected = np.rint(
        bias + np.hstack(list(map(np.matmul, terms.mean(axis=1, dtype=np.float64), errors, strict=True)))
    )
    require_valid(
        np.abs(corrected).max() <= formats.BIAS_MAX,
        f"{layer}: a bias of {np.abs(corrected).max():,.0f} output steps exceeds {formats.BIAS_MAX:,}",
    )
    return weights, Rescale(multiplier, corrected.astype(np.int32), shift)


def _round_with_feedback(exact: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Round row by row, and compensate for each error in the remaining rows, as far as their inputs correlate.

    Adjacent samples of a signal correlate strongly, so this removes most of the error of plain rounding. The method
    is that of Frantar et al., "GPTQ" (2022). Weights that are exactly zero stay so.
    """
    centered = terms - terms.mean(axis=0, dtype=np.float64)
    covariance = centered.T @ centered / len(terms)
    # With few examples for many rows the covariance is noisy: more damping approaches plain rounding.
    damping = (_DAMPING + len(exact) / len(terms) / 10) * covariance.diagonal().mean() + 1
    cholesky_factor = linalg.cholesky(linalg.inv(covariance + damping * np.eye(len(exact))))
    cholesky_factor /= cholesky_factor.diagonal()[:, None].copy()
    errors, rounded = np.zeros_like(exact), np.zeros(exact.shape, np.int8)
    for row, original in enumerate(exact):
        corrected_row = original - cholesky_factor[:row, row] @ errors[:row]
        rounded[row] = np.clip(np.rint(corrected_row), -formats.WEIGHT_MAX, formats.WEIGHT_MAX) * (original != 0)
        errors[row] = corrected_row - rounded[row]
    return rounded
