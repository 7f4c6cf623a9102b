"""The layout of a user's own study: one label sheet for all subjects, or sheets in subdirectories."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.core.progress import track_progress
from pulsegate.readers import read
from pulsegate.readers.label_sheets import LABELS_FILE, LABELS_FILES, LabelSheet, Rows, read_label_sheet
from pulsegate.readers.sources import get_suffix
from pulsegate.readers.study.dataset import Dataset, Failure, Session, Subject, group_by_subject
from pulsegate.readers.study.source import DatasetSource
from pulsegate.readers.study.subject_directories import infer_subjects
from pulsegate.signals.labels import get_name_key
from pulsegate.signals.recording import MAIN_SIGNALS

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
SHEET_PATTERN = f"(?:{'|'.join(map(re.escape, LABELS_FILES))})"


def is_recognized(source: DatasetSource) -> bool:
    is_sheet = source.root.is_file() and get_suffix(source.root) in SHEET_SUFFIXES
    return is_sheet or bool(source.match_files(SHEET_PATTERN))


def read_dataset(source: DatasetSource) -> Dataset:
    subjects, skipped = read_subjects(source)
    directory = Path(str(source.root)).absolute()
    return Dataset((directory if directory.is_dir() else directory.parent).resolve().name, subjects, skipped=skipped)


def read_subjects(source: DatasetSource) -> tuple[tuple[Subject, ...], tuple[str, ...]]:
    """The subjects, and the directories that were skipped. A fault in a sheet is an error: the user can correct it."""
    root = source.root
    if not isinstance(root, Path):
        raise PulsegateError("a study with its own labels is read from a directory; unpack the archive first")
    paths = [root] if root.is_file() else _list_sheets(source)
    is_single_sheet = any(root in (path, path.parent) for path in paths)
    if is_single_sheet and len(paths) > 1:
        raise PulsegateError("the directory and its subdirectories both have label sheets; keep one kind, or name one")
    sheets = [read_label_sheet(path) for path in paths]
    if is_single_sheet and not sheets[0].has_subjects:
        raise PulsegateError(
            f"{paths[0]}: the sheet of a whole study needs a column 'wearer', 'subject' or 'participant'"
        )
    directories = {sheet.path: sheet.path.parent.relative_to(root) for sheet in sheets if not sheet.has_subjects}
    subjects_by_directory = infer_subjects(directories.values()) if directories else {}

    spellings: dict[str, str] = {}  # p01 and P01 are one person, who must not be on both sides of a split
    sessions = []
    default_subjects = {path: subjects_by_directory[directory] for path, directory in directories.items()}
    entries = [entry for sheet in sheets for entry in _list_entries(sheet, default_subjects.get(sheet.path, ""))]
    with track_progress(entries, len(entries), "Reading") as items:
        for sheet, name, path, rows in items:
            session = _read_session(sheet, name, path, rows, source)
            sessions.append((spellings.setdefault(get_name_key(name), name), session))
    if is_single_sheet:
        return group_by_subject(sessions), ()
    return group_by_subject(sessions), tuple(_describe_unlabelled_directories(source, root, paths))


def _describe_unlabelled_directories(source: DatasetSource, root: Path, sheet_paths: list[Path]) -> Iterator[str]:
    """Each top directory without a sheet. One that holds a recording is a lost subject, unlike one of figures."""
    directories = {Path(str(file)).parent for file in source.files} - {root}
    names = {directory.relative_to(root).parts[0] for directory in directories}
    for name in sorted(names - {path.relative_to(root).parts[0] for path in sheet_paths}):
        reason = f"{name}: {LABELS_FILE} is missing"
        is_subject = any(_is_recording(path, source) for path in directories if path.is_relative_to(root / name))
        yield Failure(reason) if is_subject else reason


def _is_recording(directory: Path, source: DatasetSource) -> bool:
    with suppress(PulsegateError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return not read(directory, source.read_options).signals.keys().isdisjoint(MAIN_SIGNALS)
    return False


def _list_sheets(source: DatasetSource) -> list[Path]:
    """One sheet for each directory. As in `find_labels`, labels.csv takes precedence over labels.xlsx."""
    paths = [Path(str(file)) for file, _ in source.match_files(SHEET_PATTERN)]
    return list({path.parent: path for path in reversed(paths)}.values())[::-1]


def _list_entries(sheet: LabelSheet, default_subject: str) -> list[tuple[LabelSheet, str, Path, Rows]]:
    """Each recording's sheet, subject, path and rows. `default_subject` is for a sheet without a subject column."""
    subjects: dict[Path, str] = {}
    rows_by_path: dict[Path, dict[int, Mapping[str, str]]] = {}
    for (subject, file_name), rows in sheet.group_rows().items():
        with wrap_errors(str(sheet.path)), wrap_errors(f"line {min(rows)}"):
            if not (name := subject or default_subject):
                raise PulsegateError("the subject cell is empty")
            path = sheet.locate_recording(subject, file_name)
            if subjects.setdefault(path, name) != name:
                raise PulsegateError(f"{path} is given to both {subjects[path]} and {name}")
        rows_by_path.setdefault(path, {}).update(rows)
    return [(sheet, subjects[path], path, rows) for path, rows in rows_by_path.items()]


def _read_session(sheet: LabelSheet, subject: str, path: Path, rows: Rows, source: DatasetSource) -> Session:
    with wrap_errors(str(sheet.path)):
        with wrap_errors(f"line {min(rows)}"):
            recording = source.signal_store.store_recording(read(path, source.read_options))
        with wrap_errors(f"subject {subject}"):
            return Session(recording, tuple(sheet.parse_trials(rows, recording, source.read_options.timezone)))
