"""Decide whether the argument of `report` is a study or one recording."""

import warnings
from contextlib import suppress
from pathlib import Path

from pulsegate.core.errors import PulsegateError
from pulsegate.readers.label_sheets import LABELS_FILES, read_label_sheet
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import list_files
from pulsegate.readers.study.loading import is_label_sheet, open_dataset


def has_study_labels(path: Path) -> bool:
    """Whether `path` is a label sheet, or a directory whose sheets describe several recordings."""
    if not path.is_dir():
        return is_label_sheet(path)
    sheets = [Path(str(file)) for file in list_files(path) if file.name.lower() in LABELS_FILES]
    if len({sheet.parent for sheet in sheets}) > 1:
        return True
    return any(is_label_sheet(sheet) and _names_several_recordings(sheet) for sheet in sheets)


def is_public_dataset(path: Path, read_options: ReadOptions) -> bool:
    """Whether `path` loads as a data set of several subjects. That reads all of it, so ask only as a last resort."""
    with suppress(PulsegateError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return len(open_dataset(path, read_options).subjects) > 1
    return False


def _names_several_recordings(sheet_path: Path) -> bool:
    """A copy of a whole study's sheet may lie beside one recording, so the recordings must exist."""
    sheet, paths = read_label_sheet(sheet_path), set()
    for subject, file_name in sheet.group_rows():
        with suppress(PulsegateError):
            paths.add(sheet.locate_recording(subject, file_name))
    return len(paths) > 1
