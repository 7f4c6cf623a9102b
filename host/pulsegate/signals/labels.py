"""Labelled spans of a recording: the label of each window, and the period that serves as the rest."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.signals.windows import REST_S, WINDOW_S

Period = tuple[float, float]  # start and end, in seconds

STATES = ("neutral", "stress", "amusement", "meditation")
NOT = "not "  # "not stress" is a partial label: any class but stress

_NEGATED_STATE = re.compile(f"no[nt]?[-_ ]?({'|'.join(STATES)})")


@dataclass(frozen=True)
class Span:
    """A labelled segment, in seconds from the start of its recording."""

    start_s: float
    end_s: float
    label: str

    def __str__(self) -> str:
        return f"{self.label!r} ({self.start_s:.0f} to {self.end_s:.0f} s)"


def normalize_label(text: str) -> str:
    """`text` in lower case and Unicode's compatibility form, with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def get_name_key(name: str) -> str:
    """A key that is equal for all spellings of a subject's name or of a label, such as `Zoë` and `zoë.`."""
    return normalize_label(name).rstrip(".")


def normalize_negation(label: str) -> str:
    """`non_stress`, `non-stress`, `not_stress` and `no stress` all mean `not stress`. `no-go` stays as it is."""
    match = _NEGATED_STATE.fullmatch(label)
    return NOT + match[1] if match else label


def label_windows(spans: Sequence[Span], ends_s: np.ndarray) -> np.ndarray:
    """The label that covers more than half of each window, or "" where none does."""
    names = sorted({span.label for span in spans})
    covered_s = np.zeros((1 + len(names), len(ends_s)))
    covered_s[0] = WINDOW_S / 2  # the coverage that a label must exceed
    for span in spans:
        overlap_s = np.minimum(ends_s, span.end_s) - np.maximum(ends_s - WINDOW_S, span.start_s)
        covered_s[1 + names.index(span.label)] += np.maximum(overlap_s, 0)
    return np.array(["", *names])[covered_s.argmax(axis=0)]


def find_rest_period(
    spans: Iterable[Span], labels: Collection[str], duration_s: float, max_length_s: float = REST_S
) -> Period | None:
    """The first `max_length_s` of the first span with one of `labels`, clipped to the recording.

    This is the only definition of a labelled rest: every command reaches it.
    """
    keys = {get_name_key(label) for label in labels}
    matches = (span for span in spans if get_name_key(span.label) in keys)
    first = min(matches, key=lambda span: span.start_s, default=None)
    if first is None:
        return None
    return max(first.start_s, 0), min(first.end_s, first.start_s + max_length_s, duration_s)


def find_rest_span(spans: Sequence[Span], label: str, duration_s: float) -> Period:
    """The period that `--rest LABEL` stands for in one recording."""
    if period := find_rest_period(spans, [label], duration_s):
        return period
    raise PulsegateError(describe_missing_rest(label, spans))


def describe_missing_rest(label: str, spans: Iterable[Span]) -> str:
    labels = ", ".join(sorted({span.label for span in spans})) or "none"
    return f"no span labelled {label!r} for the rest (labels: {labels})"
