"""The baselines that windows are compared with: a rest period, and a reference for personalization."""

from collections.abc import Iterable, Iterator

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.features import quality
from pulsegate.features.bvp_segment import share_bvp_segment
from pulsegate.models.frontends import Arrays, FrontEnd, default
from pulsegate.models.frontends.default_features import mask_present_signals
from pulsegate.signals.recording import Recording
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import STEP_S, WINDOW_S, get_window_ends, split_batches

MIN_REFERENCE_S = 300
_MIN_REFERENCE_WINDOWS = (MIN_REFERENCE_S - WINDOW_S) // STEP_S + 1
_MIN_REST_WINDOWS = 5  # usable ones; a rest of under ten windows needs half of them


def summarize_rest(front_end: FrontEnd, recording: Recording, start_s: float, end_s: float) -> Arrays:
    """The front end's summary of a rest period. No sample outside the period affects it."""
    period = f"the rest period {start_s:g}:{end_s:g}"
    if end_s < start_s:
        raise PulsegateError(f"{period} ends before it starts")
    if not end_s - start_s >= WINDOW_S:
        raise PulsegateError(f"{period} is shorter than one window of {WINDOW_S} s")
    if start_s < 0 or end_s > recording.duration_s + 1:
        raise PulsegateError(f"{period} lies outside {recording.name}, which lasts {recording.duration_s:.0f} s")
    resting = resample_to_standard_rates(recording.slice(start_s, end_s))
    first_s = int(np.ceil(start_s))
    ends_s = first_s + get_window_ends(end_s - first_s)
    resting = share_bvp_segment(resting, ends_s)
    quality_flags = front_end.assess_quality(resting, ends_s) if len(ends_s) else np.array(["gap"])
    is_usable = quality_flags == quality.OK
    usable_count, min_count = int(is_usable.sum()), min(_MIN_REST_WINDOWS, (len(quality_flags) + 1) // 2)
    if usable_count < min_count:
        count = f"only {usable_count} of {len(ends_s)} windows usable" if usable_count else "no usable window"
        reasons = ", ".join(np.unique(quality_flags[~is_usable]))
        raise PulsegateError(f"{period} of {recording.name} has {count} ({reasons}); a baseline needs {min_count}")
    return front_end.summarize_rest(resting, ends_s[is_usable])


def require_personalization(front_end: FrontEnd) -> default.FrontEnd:
    if not (isinstance(front_end, default.FrontEnd) and front_end.has_heads):
        raise PulsegateError(
            "this model cannot be personalized: that needs the recipe `default` of version 0.2 or later, "
            "trained with a class named stress"
        )
    return front_end


def summarize_reference(front_end: FrontEnd, references: Iterable[tuple[Recording, np.ndarray]]) -> Arrays:
    """The front end's summary of one subject's recordings, each with the ends of the windows to use."""
    front_end, references = require_personalization(front_end), list(references)
    parts = [part for recording, ends_s in references for part in _iterate_usable(front_end, recording, ends_s)]
    if (usable_count := sum(map(len, parts))) < _MIN_REFERENCE_WINDOWS:
        names = ", ".join(recording.name for recording, _ in references)
        duration_s = sum(recording.duration_s for recording, _ in references)
        raise PulsegateError(
            f"{names} is too short to personalize on: it lasts {duration_s:.0f} s and has {usable_count} usable "
            f"windows, and a reference needs {_MIN_REFERENCE_WINDOWS} ({MIN_REFERENCE_S} s)"
        )
    return front_end.summarize_reference(np.vstack(parts))


def _iterate_usable(front_end: default.FrontEnd, recording: Recording, ends_s: np.ndarray) -> Iterator[np.ndarray]:
    recording = resample_to_standard_rates(recording)
    for batch_ends_s in split_batches(ends_s):
        features = front_end.compute_raw_features(share_bvp_segment(recording, batch_ends_s), batch_ends_s)
        yield features[mask_present_signals(features).any(axis=1)]
