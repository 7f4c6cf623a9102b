"""The one reader of label sheets: `labels.csv` or `labels.xlsx`, for one recording or for a whole study."""

import io
import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers.label_times import is_inside_recording, resolve_periods
from pulsegate.readers.sheet import Sheet
from pulsegate.readers.sources import LABELS_FILE, get_stem, get_suffix, open_file
from pulsegate.readers.workbook import convert_worksheets
from pulsegate.signals.labels import Period, Span, find_rest_span, get_name_key, normalize_label
from pulsegate.signals.recording import Recording

LABELS_FILES = (LABELS_FILE, "labels.xlsx")

_RATINGS = ("valence", "arousal")
_REQUIRED_COLUMNS = {
    "start": ("start_s", "start", "start_time", "begin"),
    "end": ("end_s", "end", "end_time", "stop"),
    "label": ("label", "state", "class"),
}
_OPTIONAL_COLUMNS = {
    "subject": [f"{name}{suffix}" for name in ("wearer", "subject", "participant") for suffix in ("", "_id")],
    "recording": ["recording", "file", "filename"],
    **{name: [name] for name in _RATINGS},
}
_OTHER_PREFIX = "other:"  # of the key of a column that is not interpreted
_MAX_SHEET_DEPTH = 3  # study/labels.csv may name study/ann/monday/export.zip

Rows = Mapping[int, Mapping[str, str]]  # by line number, each row's cells by column key


@dataclass(frozen=True)
class Trial(Span):
    """A labelled span with the subject's ratings, such as valence and arousal from 1 to 9."""

    ratings: Mapping[str, float] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # the sheet's other cells, such as phase


@dataclass(frozen=True)
class LabelSheet:
    """Times stay text until `parse_trials`, because their meaning depends on the recording."""

    path: Path
    rows: Rows
    parse_number: Callable[[str], float]

    @property
    def has_subjects(self) -> bool:
        return any(cells.get("subject") for cells in self.rows.values())

    @property
    def names_recordings(self) -> bool:
        return self.has_subjects or any(cells.get("recording") for cells in self.rows.values())

    def group_rows(self) -> Mapping[tuple[str, str], Rows]:
        """The rows by their subject and recording cells, either of which may be empty."""
        groups: dict[tuple[str, str], dict[int, Mapping[str, str]]] = {}
        for line_number, cells in self.rows.items():
            groups.setdefault((cells.get("subject", ""), cells.get("recording", "")), {})[line_number] = cells
        return groups

    def locate_recording(self, subject: str, file_name: str, directory: Path | None = None) -> Path:
        """The path that a row's subject and recording cells name, relative to `directory` (the sheet's own).

        A file is in the subject's directory or beside the sheet. With no `file_name`, the recording is the directory
        or file named after the subject, or else the directory of a sheet that has one subject.
        """
        directory, file_name = directory or self.path.parent, file_name.replace("\\", "/")
        entries = [path for path in directory.iterdir() if subject and _has_name(path, subject)]
        if file_name:
            candidates = [*(path / file_name for path in entries), directory / file_name]
        elif len(entries) > 1:
            raise PulsegateError(f"{len(entries)} entries of {directory} are named {subject}; add a recording column")
        elif not entries and len({cells.get("subject") for cells in self.rows.values()}) == 1:
            candidates = [directory]
        else:
            candidates = entries or [directory / subject]
        for path in candidates:
            if path.exists():
                return path
        raise PulsegateError(f"there is no recording at {' or '.join(map(str, candidates))}")

    def select_rows(self, recording_path: Path, directory: Path | None = None) -> Rows:
        """The rows that belong to the recording at `recording_path`. `directory` is as for `locate_recording`."""
        if not self.names_recordings:
            return self.rows
        rows_by_path: dict[Path, dict[int, Mapping[str, str]]] = {}
        for (subject, file_name), rows in self.group_rows().items():
            with suppress(PulsegateError):  # another subject's missing file does not concern this recording
                path = self.locate_recording(subject, file_name, directory).resolve()
                rows_by_path.setdefault(path, {}).update(rows)
        recording_path = recording_path.resolve()
        if recording_path in rows_by_path:
            return rows_by_path[recording_path]
        # A file and the directory that holds no other recording are two names for one recording.
        aliases = [
            path
            for path in rows_by_path
            if _is_only_entry(path, recording_path) or _is_only_entry(recording_path, path)
        ]
        return rows_by_path[aliases[0]] if len(aliases) == 1 else {}

    def parse_trials(self, rows: Rows, recording: Recording, timezone: str | None) -> list[Trial]:
        """The validated trials of one recording's `rows`, in order of time, with labels in lower case."""
        for line_number, cells in rows.items():
            if empty_keys := [key for key in _REQUIRED_COLUMNS if not cells[key]]:
                raise PulsegateError(f"line {line_number}: the {empty_keys[0]} cell is empty")
        time_cells = {line_number: (cells["start"], cells["end"]) for line_number, cells in rows.items()}
        periods = resolve_periods(time_cells, self.parse_number, recording, timezone)
        trials = []
        for (line_number, cells), period in zip(rows.items(), periods, strict=True):
            label = normalize_label(cells["label"])
            with wrap_errors(f"line {line_number}"):
                ratings = {name: self.parse_number(cells[name]) for name in _RATINGS if name in cells}
            ratings = {name: value for name, value in ratings.items() if math.isfinite(value)}
            others = {key.removeprefix(_OTHER_PREFIX): cells[key] for key in cells if key.startswith(_OTHER_PREFIX)}
            trials.append(Trial(*period, label, ratings, others))
        validate_spans(trials, recording)
        return sorted(trials, key=lambda trial: trial.start_s)


def _has_name(path: Path, name: str) -> bool:
    return get_name_key(name) in (get_name_key(path.name), get_name_key(get_stem(path)) if path.is_file() else None)


def _is_only_entry(path: Path, directory: Path) -> bool:
    """Whether `path` is the only file of its type, or the only subdirectory, directly in `directory`."""
    if path.parent != directory:
        return False
    siblings = (entry for entry in directory.iterdir() if entry.name.lower() not in LABELS_FILES)
    return [entry for entry in siblings if entry.suffix == path.suffix and not entry.name.startswith(".")] == [path]


def read_label_sheet(path: Path) -> LabelSheet:
    with wrap_errors(str(path)), open_file(path) as file:
        is_workbook = get_suffix(path) == ".xlsx"
        sheet = _open_worksheet(path) if is_workbook else Sheet(file, _REQUIRED_COLUMNS, _OPTIONAL_COLUMNS)
        interpreted_indices = {index for key, index in sheet.columns.items() if key not in _RATINGS}
        for index, title in enumerate(sheet.header):
            if index not in interpreted_indices and title.strip():
                sheet.columns.setdefault(_OTHER_PREFIX + normalize_label(title), index)
        if not (rows := dict(sheet.iter_records())):
            raise PulsegateError("the sheet has a header and no data rows")
    for column in ("subject", "label") & sheet.columns.keys():
        # A slip in one cell must not create another subject or class, so the most common spelling stands for all.
        counts = Counter(cells[column] for cells in rows.values())
        spellings = sorted(counts, key=lambda text: (-counts[text], len(text.encode())))
        spellings_by_key = {get_name_key(text): text for text in reversed(spellings)}
        for cells in rows.values():
            cells[column] = spellings_by_key[get_name_key(cells[column])]
    return LabelSheet(path, rows, sheet.parse_number)


def _open_worksheet(path: Path) -> Sheet:
    """The one worksheet that has the required columns."""
    sheets, errors = {}, []
    for title, table in convert_worksheets(path).items():
        try:
            sheets[title] = Sheet(io.BytesIO(table), _REQUIRED_COLUMNS, _OPTIONAL_COLUMNS)
        except PulsegateError as error:
            errors.append(f"worksheet {title!r}: {error}")
    if not sheets:
        raise PulsegateError("; ".join(errors))
    if len(sheets) > 1:
        raise PulsegateError(f"expected one worksheet of labels, found {len(sheets)}: {', '.join(sheets)}")
    return sheets.popitem()[1]


def read_labels(path: Path, recording: Recording, timezone: str | None = None) -> list[Span]:
    """The spans that the sheet at `path` gives `recording`, whose name is the path that it was read from."""
    sheet, recording_path = read_label_sheet(path), Path(recording.name)
    with wrap_errors(str(path)):
        directories, real_path = [path.parent], recording_path.resolve()
        if path.parent.resolve() not in (real_path, *real_path.parents):  # a sheet that is kept apart from its study
            directories += real_path.parents[:2]
        for directory in directories:
            if rows := sheet.select_rows(recording_path, directory):
                return [Span(t.start_s, t.end_s, t.label) for t in sheet.parse_trials(rows, recording, timezone)]
        names = dict.fromkeys(file_name or subject for subject, file_name in sheet.group_rows())
        raise PulsegateError(f"no row names {recording.name} (the rows name {', '.join(list(names)[:10])})")


def validate_spans(spans: Sequence[Span], recording: Recording) -> None:
    """Reject spans that overlap, or that extend beyond the recording by more than a window."""
    ordered = sorted(spans, key=lambda span: span.start_s)
    for span in ordered:
        if not is_inside_recording(span.start_s, span.end_s, recording):
            raise PulsegateError(f"{span} lies outside {recording.name}, which lasts {recording.duration_s:.0f} s")
    for earlier, later in itertools.pairwise(ordered):
        if later.start_s < earlier.end_s - 1e-3:
            raise PulsegateError(f"{earlier} overlaps {later}")


def find_labels(recording_path: Path) -> Path | None:
    """The label sheet in a recording's directory or beside it, or else one further up whose rows name it.

    `labels.csv` takes precedence over a `labels.xlsx` in the same directory.
    """
    directories = (recording_path, *recording_path.absolute().parents[:_MAX_SHEET_DEPTH])
    for depth, directory in enumerate(directories):
        with suppress(OSError):  # a file, or a directory that may not be listed
            for path in sorted(path for path in directory.iterdir() if path.name.lower() in LABELS_FILES):
                if depth <= 1 or _names_recording(path, recording_path):
                    return path
    return None


def _names_recording(sheet_path: Path, recording_path: Path) -> bool:
    try:
        sheet = read_label_sheet(sheet_path)
    except PulsegateError:
        return False  # this far from the recording, it may be any other table
    return sheet.names_recordings and bool(sheet.select_rows(recording_path))


def resolve_rest(
    rest: Period | str | None, recording_path: Path, recording: Recording, timezone: str | None = None
) -> Period | None:
    """The period that `--rest` stands for."""
    if not isinstance(rest, str):
        return rest
    path = find_labels(recording_path)
    if path is None:
        raise PulsegateError(f"--rest {rest} needs a {LABELS_FILE} beside {recording_path}; or give --rest START:END")
    spans = read_labels(path, recording, timezone)
    with wrap_errors(recording.name):
        return find_rest_span(spans, rest, recording.duration_s)
