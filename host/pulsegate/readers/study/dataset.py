"""What every data set is read into, whatever its layout."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from pulsegate.core.errors import PulsegateError, sanitize_text, wrap_errors
from pulsegate.readers.label_sheets import Trial
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import REST_S


class UnknownLayoutError(PulsegateError):
    """The path has neither label sheets nor the layout of a public data set."""


class UnusableTrialError(PulsegateError):
    """A trial lacks samples or ratings in the data set as it is published, so every run leaves it out."""


class Failure(str):
    """An entry of `Dataset.skipped` for a recording that failed, and that another run may have used."""


@dataclass(frozen=True, eq=False)
class Session:
    """One recording and its trials, in order of time."""

    recording: Recording
    trials: tuple[Trial, ...]


@dataclass(frozen=True, eq=False)
class Subject:
    """One person, with their sessions in order of time."""

    name: str
    sessions: tuple[Session, ...]

    @property
    def trials(self) -> list[Trial]:
        return [trial for session in self.sessions for trial in session.trials]

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return tuple(session.recording for session in self.sessions)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    subjects: tuple[Subject, ...]
    credit: str = ""  # empty for a user's own study
    terms: str = ""
    skipped: tuple[str, ...] = ()  # each unusable trial, with the reason
    states_by_label: Mapping[str, str] = field(default_factory=dict)  # for labels that are not names of states
    rest_label: str | None = None
    rest_s: float = REST_S

    @property
    def trials(self) -> list[Trial]:
        return [trial for subject in self.subjects for trial in subject.trials]

    @property
    def has_failures(self) -> bool:
        return any(isinstance(entry, Failure) for entry in self.skipped)

    @cached_property
    def sheet_columns(self) -> list[str]:
        """The names of the label sheets' other columns, such as phase."""
        return list(dict.fromkeys(name for trial in self.trials for name in trial.columns))


def describe_subjects(datasets: Iterable[Dataset]) -> str:
    """A line for each data set, which shows the user how its layout was interpreted."""
    lines = []
    for dataset in datasets:
        names = [
            subject.name + f" ({len(subject.sessions)} recordings)" * (len(subject.sessions) > 1)
            for subject in dataset.subjects
        ]
        lines.append(sanitize_text(f"Subjects of {dataset.name} ({len(names)}): {', '.join(names)}"))
    return "\n".join(lines)


def name_sheet_columns(names: Iterable[str], reserved_names: Collection[str]) -> dict[str, str]:
    """The output column for each of a sheet's own columns. One that would clash gets the prefix `sheet_`."""
    return {name: f"sheet_{name}" if name in reserved_names else name for name in names}


@contextmanager
def skip_on_error(trial_name: str, skipped: list[str], is_expected: bool = False) -> Iterator[None]:
    """Append an error in the block to `skipped`, and continue after the block.

    The entry is a `Failure`, unless `is_expected` or the error is an `UnusableTrialError`.
    """
    try:
        with wrap_errors(trial_name):
            try:
                yield
            except UnusableTrialError:
                is_expected = True
                raise
    except PulsegateError as error:
        skipped.append(str(error) if is_expected else Failure(error))


def group_by_subject(named_sessions: Iterable[tuple[str, Session]]) -> tuple[Subject, ...]:
    """Group pairs of a subject's name and a session."""
    sessions_by_name: dict[str, list[Session]] = {}
    for name, session in named_sessions:
        sessions_by_name.setdefault(name, []).append(session)
    return tuple(
        Subject(name, tuple(sorted(sessions, key=lambda session: session.recording.start_unix_s or 0)))
        for name, sessions in sessions_by_name.items()
    )
