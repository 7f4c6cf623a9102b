"""One or several data sets, cut into labelled windows for one target."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import numpy as np

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.files import PathLike
from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.study.dataset import Dataset, Session, Subject
from pulsegate.readers.study.rests import Rest, find_later_rest, find_rest, require_rest
from pulsegate.readers.study.signal_store import select_signals
from pulsegate.signals.fingerprints import Fingerprint
from pulsegate.signals.labels import Span, get_name_key, label_windows
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import WINDOW_S, get_window_ends
from pulsegate.writers.rows import UNKNOWN
from pulsegate_model.datasets import load_dataset
from pulsegate_model.datasets.examples import Examples, concatenate_examples
from pulsegate_model.datasets.identities import Identities, find_identities, get_subject_id
from pulsegate_model.datasets.targets import Target, choose_target


@dataclass(frozen=True, eq=False)
class LabeledRecording:
    recording: Recording  # with the chosen signals only
    windows: Examples  # without inputs
    rest: Rest | None
    later_rest: Rest | None  # for a control: drift since the rest reveals the elapsed time
    clock_s: float  # from the subject's first label to the start of this recording
    unused_acc: Recording | None  # with only the accelerometer, if the choice of signals left it out
    fingerprint: Fingerprint
    trials: tuple[Trial, ...]
    references: tuple[Recording, ...] = ()  # to personalize on, if requested: all the subject's recordings

    @cached_property
    def digest(self) -> str:
        return str(
            joblib.hash((self.recording, self.windows, self.rest, self.later_rest, self.unused_acc, self.references))
        )


@dataclass(frozen=True, eq=False)
class Study:
    datasets: tuple[Dataset, ...]
    recordings: tuple[LabeledRecording, ...]  # indexed by `Examples.session`
    signals: frozenset[str]  # those that every data set has
    persons: Mapping[str, str]  # subjects who may be one person map to the same value
    skipped: tuple[str, ...]  # unusable trials and duplicate recordings, each with the reason

    @property
    def has_failures(self) -> bool:
        return any(dataset.has_failures for dataset in self.datasets)

    @cached_property
    def windows(self) -> Examples:
        return concatenate_examples([labeled.windows for labeled in self.recordings])


def open_study(
    paths: Sequence[PathLike],
    signals: Sequence[str] = (),
    target: str = "states",
    classes: str | None = None,
    rest: str | None = None,
    read_options: ReadOptions | None = None,
    model_classes: tuple[str, ...] | None = None,
    personalize: bool = False,
) -> Study:
    """Load data sets and label their windows. The arguments are the options of `train` and `evaluate`.

    `model_classes` are those of an existing model, in which the labels are then expressed.
    """
    sources = {name.partition("=")[0]: name.rpartition("=")[2] for name in signals}
    datasets = tuple(_make_names_unique([load_dataset(path, read_options, set(sources.values())) for path in paths]))
    chosen_target = choose_target(datasets, target, classes)
    common_signals = _list_common_signals(datasets, sources)
    if model_classes:
        chosen_target = _adopt_model_classes(chosen_target, datasets, model_classes)
    identities = find_identities(datasets)
    recordings: list[LabeledRecording] = []
    for dataset in datasets:
        previous_count = len(recordings)
        for subject in dataset.subjects:
            recordings += _label_subject(dataset, subject, chosen_target, sources, rest, identities, len(recordings))
        has_originals = any(s not in identities.duplicates for subject in dataset.subjects for s in subject.sessions)
        if has_originals and len(recordings) == previous_count:
            raise PulsegateError(f"{dataset.name}: no window of {WINDOW_S} s has a label for --target {target}")
    if not personalize:
        recordings = [replace(labeled, references=()) for labeled in recordings]
    skipped = [f"{dataset.name}: {reason}" for dataset in datasets for reason in dataset.skipped]
    skipped += identities.duplicates.values()
    return Study(datasets, tuple(recordings), common_signals, identities.persons, tuple(skipped))


def _make_names_unique(datasets: Sequence[Dataset]) -> Iterator[Dataset]:
    counts: Counter[str] = Counter()
    for dataset in datasets:
        counts[dataset.name] += 1
        yield replace(dataset, name=f"{dataset.name} ({counts[dataset.name]})") if counts[dataset.name] > 1 else dataset


def _list_common_signals(datasets: Sequence[Dataset], sources: Mapping[str, str]) -> frozenset[str]:
    """The signals that every data set has. A data set may lack some of `sources`, if another has them."""
    name_sets = [
        {name for s in d.subjects for session in s.sessions for name in session.recording.signals} for d in datasets
    ]
    nowhere = [source for source in sources.values() if not any(source in names for names in name_sets)]
    for dataset, names in zip(datasets, name_sets, strict=True):
        if missing := nowhere or (list(sources.values()) if names.isdisjoint(sources.values()) else []):
            raise PulsegateError(f"{dataset.name} has no {', '.join(missing)} (signals: {', '.join(sorted(names))})")
    common = set.intersection(*name_sets)
    return frozenset([name for name, source in sources.items() if source in common] if sources else common)


def _adopt_model_classes(target: Target, datasets: Sequence[Dataset], classes: tuple[str, ...]) -> Target:
    target = replace(target, classes=classes)
    distinct_labels = {target.get_label(dataset, trial) for dataset in datasets for trial in dataset.trials}
    labels = np.array(sorted(filter(None, distinct_labels)))
    if len(unmatched_labels := labels[~target.mask_allowed_classes(labels).any(axis=1)]):
        raise PulsegateError(
            f"the model's classes are {', '.join(classes)}, and the labels also have {', '.join(unmatched_labels)}; "
            "match them with --classes or --target"
        )
    return target


def _label_subject(
    dataset: Dataset,
    subject: Subject,
    target: Target,
    sources: Mapping[str, str],
    rest_label: str | None,
    identities: Identities,
    next_index: int,
) -> Iterator[LabeledRecording]:
    """`next_index` is the index in `Study.recordings` of the first recording that this yields."""
    originals = subject.sessions
    sessions = tuple(replace(session, recording=_choose_signals(session.recording, sources)) for session in originals)
    subject = replace(subject, sessions=sessions)
    rest_labels = _list_rest_labels(dataset, target, rest_label)
    for session, original, clock_s in zip(sessions, originals, _compute_clock_offsets(sessions), strict=True):
        if original in identities.duplicates:
            continue
        spans = [Span(t.start_s, t.end_s, label) for t in session.trials if (label := target.get_label(dataset, t))]
        ends_s = get_window_ends(original.recording.duration_s)
        allowed = target.mask_allowed_classes(label_windows(spans, ends_s))
        ends_s, allowed = ends_s[allowed.any(axis=1)], allowed[allowed.any(axis=1)]
        if len(ends_s) == 0:
            if spans:
                issue_warning(
                    f"{dataset.name}: {session.recording.name} is too short for a labelled window of {WINDOW_S} s"
                )
            continue
        rest = find_rest(subject, session, rest_labels, dataset.rest_s)
        if rest_label:
            require_rest(subject, rest, rest_label)
        windows = Examples(
            target.classes,
            allowed,
            study=np.full(len(ends_s), dataset.name),
            subject=np.full(len(ends_s), get_subject_id(dataset, subject)),
            session=np.full(len(ends_s), next_index),
            ends_s=ends_s,
            after_rest=rest.mask_later_windows(session.recording, ends_s) if rest else np.zeros(len(ends_s), bool),
        )
        is_acc_unused = "acc" in original.recording.signals and "acc" not in session.recording.signals
        unused_acc = select_signals(original.recording, {"acc": "acc"}) if is_acc_unused else None
        later_rest = find_later_rest(session, rest_labels, rest) if rest else None
        fingerprint = identities.fingerprints[original]
        yield LabeledRecording(
            session.recording,
            windows,
            rest,
            later_rest,
            clock_s,
            unused_acc,
            fingerprint,
            session.trials,
            subject.recordings,
        )
        next_index += 1


def _choose_signals(recording: Recording, sources: Mapping[str, str]) -> Recording:
    chosen = select_signals(recording, sources)
    for name, signal in chosen.signals.items():
        if name != sources[name] and (signal.values.ndim > 1) != (name == "acc"):
            raise PulsegateError(f"--signals: {sources[name]} cannot replace {name}, since their channel counts differ")
    return chosen if sources else recording


def _list_rest_labels(dataset: Dataset, target: Target, requested: str | None) -> set[str]:
    """`requested` is a label, or else a class that labels are grouped into."""
    if not requested:
        return {dataset.rest_label or "neutral"}
    labels = {trial.label for trial in dataset.trials if get_name_key(trial.label) == get_name_key(requested)}
    return labels or {trial.label for trial in dataset.trials if target.get_label(dataset, trial) == requested}


def _compute_clock_offsets(sessions: Sequence[Session]) -> np.ndarray:
    """The start of each recording in seconds from the first label, with the recordings concatenated."""
    starts_s = np.cumsum([0.0] + [session.recording.duration_s for session in sessions[:-1]])
    return starts_s - min((trial.start_s for trial in sessions[0].trials), default=0.0)


def check_learnable(windows: Examples, min_subjects: int, is_adaptation: bool = False) -> None:
    """Reject labels from which a model would learn a subject's identity, or nothing."""
    subjects = np.unique(windows.subject)
    if len(subjects) < min_subjects:
        raise PulsegateError(
            f"too few subjects: found {len(subjects)} ({', '.join(subjects)}), expected at least {min_subjects}"
        )
    if is_adaptation:  # only stress against the other classes is learned
        is_stress = windows.allowed[:, windows.classes.index("stress")]
        windows = replace(windows, classes=("not_stress", "stress"), allowed=np.column_stack([~is_stress, is_stress]))
    if len(windows.classes) < 2:
        raise PulsegateError(f"the labels give only the class {windows.classes[0]}; for ratings, give --target valence")
    if UNKNOWN in windows.classes:
        raise PulsegateError(f"{UNKNOWN!r} is the state of a window that cannot be judged; leave it out with --classes")
    for index, name in enumerate(windows.classes):
        class_subjects = np.unique(windows.subject[windows.labels == index])
        if len(class_subjects) < 2:
            prefix = f"only {class_subjects[0]} has" if len(class_subjects) else "no subject has a window of"
            raise PulsegateError(
                f"{prefix} the class {name}, and learning a class takes two subjects; see --classes and --target"
            )
