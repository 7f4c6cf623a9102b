"""Select features by their mutual information with the class. A selector maps (windows, features) to column indices.

Information is counted over ten equal-frequency bins. scikit-learn's default estimate looks at nearest neighbors, which
here are the overlapping windows of the same subject, so it rewards features that identify subjects.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.stats import rankdata
from sklearn.feature_selection import SelectKBest, VarianceThreshold

from pulsegate.core.errors import PulsegateError
from pulsegate.features.statistics import compute_entropy, compute_histogram

_BIN_COUNT = 10
_DUPLICATE_CORRELATION = 0.9
_MIN_VARIANCE = 0.002  # of ranks from 0 to 1: a feature with one value in 99% of the windows falls below it


class Selector(Protocol):
    def __call__(self, features: np.ndarray, labels: np.ndarray) -> list[int]: ...


@dataclass(frozen=True)
class InformationThreshold:
    """The features that have at least `min_fraction` of the best one's information, without duplicates."""

    min_fraction: float

    def __call__(self, features: np.ndarray, labels: np.ndarray) -> list[int]:
        scores = compute_relevance(features, labels)
        return [
            column
            for column in find_distinct_columns(features, labels)
            if scores[column] >= self.min_fraction * scores.max()
        ]


@dataclass(frozen=True)
class KBest:
    """The `count` most informative features, without duplicates."""

    count: int

    def __call__(self, features: np.ndarray, labels: np.ndarray) -> list[int]:
        columns = np.array(find_distinct_columns(features, labels))
        selector = SelectKBest(compute_relevance, k=min(self.count, len(columns)))
        selector.fit(compute_ranks(features[:, columns]), labels)
        return columns[selector.get_support()].tolist()


@dataclass(frozen=True)
class Mrmr:
    """Minimum redundancy, maximum relevance, in its difference form (Peng, Long and Ding 2005). Best first."""

    count: int

    def __call__(self, features: np.ndarray, labels: np.ndarray) -> list[int]:
        bins, scores = compute_bins(features), compute_relevance(features, labels)
        candidates = find_varying_columns(features)
        selected: list[int] = []
        redundancy = np.zeros(len(scores))
        while candidates and len(selected) < self.count:
            merits = scores - redundancy / max(len(selected), 1)
            selected.append(candidates.pop(merits[candidates].argmax()))
            redundancy += compute_mutual_information(bins, bins[:, selected[-1]])
        return selected


def compute_ranks(features: np.ndarray) -> np.ndarray:
    """Each column's ranks, between 0 and 1. A missing value gets the median, as it does in the learners."""
    ranks = rankdata(features, axis=0, nan_policy="omit") - 0.5
    return np.nan_to_num(ranks / np.maximum(np.isfinite(features).sum(axis=0), 1), nan=0.5)


def compute_bins(features: np.ndarray) -> np.ndarray:
    return (compute_ranks(features) * _BIN_COUNT).astype(int)


def compute_mutual_information(bins: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """In bits, for each column of `bins` with `targets`. sklearn.metrics.mutual_info_score takes one pair at a time."""
    value_count = targets.max() + 1
    joint = compute_histogram(bins.T * value_count + targets, _BIN_COUNT * value_count)
    return (
        compute_entropy(compute_histogram(bins.T, _BIN_COUNT))
        + compute_entropy(np.bincount(targets))
        - compute_entropy(joint)
    )


def compute_relevance(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.maximum(compute_mutual_information(compute_bins(features), labels), 0)


def find_varying_columns(features: np.ndarray) -> list[int]:
    """The columns that pass the variance filter."""
    try:
        return VarianceThreshold(_MIN_VARIANCE).fit(compute_ranks(features)).get_support(indices=True).tolist()
    except ValueError:
        raise PulsegateError("no feature varies from one training window to another") from None


def find_distinct_columns(features: np.ndarray, labels: np.ndarray) -> list[int]:
    """The varying columns, most informative first, without those that rank the windows as an earlier one does."""
    columns = np.array(find_varying_columns(features))
    correlations = np.abs(np.atleast_2d(np.corrcoef(compute_ranks(features[:, columns]).T)))
    kept: list[int] = []
    for index in np.argsort(-compute_relevance(features[:, columns], labels), kind="stable"):
        if not (correlations[index, kept] > _DUPLICATE_CORRELATION).any():
            kept.append(index)
    return columns[kept].tolist()
