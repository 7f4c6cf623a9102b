"""Load a data set from `host`. The public layouts are in `pulsegate_model`, which is reached through an entry point."""

from contextlib import suppress
from pathlib import Path

from pulsegate.core.errors import PulsegateError
from pulsegate.core.files import PathLike
from pulsegate.core.plugins import get_entry_points
from pulsegate.core.progress import track_progress
from pulsegate.readers import read
from pulsegate.readers.label_sheets import read_label_sheet
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import get_stem, list_files
from pulsegate.readers.study.dataset import Dataset, Session, UnknownLayoutError, group_by_subject
from pulsegate.readers.study.sheets import SHEET_SUFFIXES
from pulsegate.readers.study.signal_store import SignalStore
from pulsegate.readers.study.source import get_natural_sort_key


def open_dataset(path: PathLike, read_options: ReadOptions | None = None, needs_labels: bool = True) -> Dataset:
    """Unless `needs_labels`, `path` may also be one recording, or a directory of recordings without a label sheet."""
    path = Path(path)
    if needs_labels or path.suffix.lower() not in SHEET_SUFFIXES or is_label_sheet(path):
        with suppress(*(() if needs_labels else (UnknownLayoutError,))):
            dataset: Dataset = get_entry_points("datasets")["load"].load()(path, read_options)
            return dataset
    paths, store = _list_unlabelled_recordings(path), SignalStore()
    with track_progress(paths, len(paths), "Reading") as items:
        sessions = [(name, Session(store.store_recording(read(item, read_options)), ())) for name, item in items]
    return Dataset(path.resolve().name, group_by_subject(sessions))


def is_label_sheet(path: Path) -> bool:
    if path.is_file() and path.suffix.lower() in SHEET_SUFFIXES:
        with suppress(PulsegateError):
            return bool(read_label_sheet(path))
    return False


def _list_unlabelled_recordings(root: Path) -> list[tuple[str, Path]]:
    """Each subject's name and recording: the zip files at any depth, or else the subdirectories, or else `root`."""
    files = [Path(str(file)) for file in list_files(root)] if root.is_dir() else []
    paths = {file for file in files if file.suffix.lower() == ".zip"} or {file.parent for file in files} - {root}
    ordered = sorted(paths, key=lambda path: get_natural_sort_key(str(path)))
    named = [(root / path.relative_to(root).parts[0], path) for path in ordered] or [(root.resolve(), root)]
    return [(entry.name if entry.is_dir() else get_stem(entry), path) for entry, path in named]
