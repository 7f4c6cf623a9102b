"""Run a recipe's front end over a study, once for all folds."""

from dataclasses import replace
from functools import partial

import joblib
import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.parallel import Workers
from pulsegate.models.baselines import summarize_rest
from pulsegate.models.frontends import FrontEnd
from pulsegate.prediction import iterate_batches
from pulsegate_model.datasets.examples import Examples, concatenate_examples
from pulsegate_model.datasets.study import LabeledRecording, Study
from pulsegate_model.training.cache import Job, run_cached


def prepare_examples(study: Study, front_end: FrontEnd, workers: Workers | None = None) -> Examples:
    """The study's windows of good quality, with their inputs."""
    accepted = front_end.signals + front_end.optional_signals
    if all(set(accepted).isdisjoint(labeled.recording.signals) for labeled in study.recordings):
        raise PulsegateError(f"the recipe needs {' or '.join(accepted)}, which no recording has")
    jobs = [
        Job(joblib.hash((front_end, labeled.digest)), partial(tuple, (front_end, labeled)))
        for labeled in study.recordings
    ]
    prepared = run_cached(_prepare_recording, jobs, workers or Workers(), "inputs")
    for _, messages in prepared:
        for message in messages:
            issue_warning(message)
    usable = [examples for examples, _ in prepared if len(examples)]
    if not usable:
        raise PulsegateError("no labelled window is of good enough quality to train on")
    return concatenate_examples(usable)


def _prepare_recording(front_end: FrontEnd, labeled: LabeledRecording) -> tuple[Examples, list[str]]:
    windows, rest, messages = labeled.windows, None, []
    if labeled.rest:
        try:
            rest = summarize_rest(front_end, labeled.rest.recording, labeled.rest.start_s, labeled.rest.end_s)
        except PulsegateError as error:
            messages.append(f"{windows.subject[0]} is trained on without a rest: {error}")
            windows = replace(windows, after_rest=np.zeros(len(windows), dtype=bool))
    batches = list(iterate_batches(front_end, labeled.recording, windows.ends_s, rest))
    usable_inputs = [batch.inputs for batch in batches if batch.usable.any()]
    if not usable_inputs:
        quality_flags = ", ".join(np.unique(np.concatenate([batch.quality for batch in batches])))
        messages.append(f"{windows.study[0]}: {labeled.recording.name} has no usable labelled window ({quality_flags})")
    names = usable_inputs[0] if usable_inputs else ()
    inputs = {name: np.concatenate([part[name] for part in usable_inputs]) for name in names}
    return replace(windows[np.concatenate([batch.usable for batch in batches])], inputs=inputs), messages
