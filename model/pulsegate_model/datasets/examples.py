"""Labelled windows, as recipes and splits see them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.models.frontends import Arrays

_COLUMNS = ("allowed", "study", "subject", "session", "ends_s", "after_rest")


@dataclass(frozen=True, eq=False)
class Examples:
    """Every array has one row per window."""

    classes: tuple[str, ...]
    allowed: np.ndarray  # bool (windows, classes): a partial label such as "not stress" allows several classes
    study: np.ndarray  # the data set's name
    subject: np.ndarray  # "data set/subject"
    session: np.ndarray  # the recording's index in `Study.recordings`
    ends_s: np.ndarray
    after_rest: np.ndarray  # bool: the subject has a rest period, earlier in this recording or in another
    inputs: Arrays = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ends_s)

    def __getitem__(self, rows: np.ndarray) -> Examples:
        """The windows that a mask or an array of indices picks."""
        inputs = {name: values[rows] for name, values in self.inputs.items()}
        return replace(self, inputs=inputs, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    @property
    def labels(self) -> np.ndarray:
        """Each window's index in `classes`, or -1 where its label is partial."""
        return np.where(self.allowed.sum(axis=1) == 1, self.allowed.argmax(axis=1), -1)

    def drop_partial_labels(self) -> Examples:
        """Without the windows whose label is partial, for a recipe that cannot learn from them."""
        exact = self[self.labels >= 0]
        if len(exact) < len(self) and len(set(exact.labels)) < 2:
            raise PulsegateError(
                "this recipe cannot learn from labels such as 'not stress', and the others give fewer than two "
                "classes; try --target stress"
            )
        return exact

    def find_indices(self, subset: Examples) -> np.ndarray:
        """The index of each window of `subset`. This object must be sorted by session and time."""
        return np.searchsorted(self.session * 2**32 + self.ends_s, subset.session * 2**32 + subset.ends_s)


def concatenate_examples(parts: Sequence[Examples]) -> Examples:
    """The windows of all parts, in order."""
    inputs = {name: np.concatenate([part.inputs[name] for part in parts]) for name in parts[0].inputs}
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return Examples(parts[0].classes, inputs=inputs, **columns)
