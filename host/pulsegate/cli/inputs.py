"""List the files that a command's arguments make it read, so that no output replaces one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pulsegate.core.errors import PulsegateError
from pulsegate.core.files import PathLike
from pulsegate.models.model import get_model_path
from pulsegate.readers.label_sheets import LABELS_FILES, read_label_sheet
from pulsegate.readers.sources import get_suffix, list_files
from pulsegate.readers.wfdb import get_header_path

_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")


def list_input_files(arguments: Iterable[PathLike], skip_directory_content: bool) -> set[Path]:
    """The files that reading `arguments` may open. `skip_directory_content` keeps only a directory's label sheets.

    An unreadable input contributes what can be listed of it. Its reader reports the error later.
    """
    paths = {Path("/dev/stdin") if argument == "-" else get_model_path(argument) for argument in arguments}
    files = {file for path in paths for file in _iter_files(path, skip_directory_content)}
    sheets = [
        file for file in files if _is_labels_file(file) or (file in paths and get_suffix(file) in _SHEET_SUFFIXES)
    ]
    for recording in {recording for sheet in sheets for recording in _iter_named_recordings(sheet)}:
        files.update(_iter_files(recording, skip_directory_content))
    # Label sheets and BIDS sidecars apply to the recordings in and below their directory.
    for directory in {directory for file in files for directory in file.absolute().parents}:
        with suppress(OSError):
            files.update(
                file for file in directory.iterdir() if _is_labels_file(file) or file.name.endswith("physio.json")
            )
    return files


def _is_labels_file(path: Path) -> bool:
    return path.name.lower() in LABELS_FILES


def _iter_files(path: Path, skip_directory_content: bool) -> Iterator[Path]:
    yield path
    with suppress(PulsegateError, OSError):
        if path.is_dir():
            files = (Path(str(file)) for file in list_files(path))
            yield from filter(_is_labels_file, files) if skip_directory_content else files
        elif (header := get_header_path(path)).suffix.lower() == ".hea":
            yield header
            # Each line of a WFDB header begins with the name of a signal file.
            yield from (
                header.parent / name for name in re.findall(r"(?m)^[\w.-]+", header.read_text(errors="replace"))
            )


def _iter_named_recordings(sheet_path: Path) -> Iterator[Path]:
    with suppress(PulsegateError, OSError):
        if sheet_path.is_file():  # reading a pipe would consume it
            sheet = read_label_sheet(sheet_path)
            for subject, file_name in sheet.group_rows():
                with suppress(PulsegateError):
                    yield sheet.locate_recording(subject, file_name)
