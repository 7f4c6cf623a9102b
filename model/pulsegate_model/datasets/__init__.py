"""Read a data set: a user's own study, or a public one as it is downloaded.

A layout is a module here with `is_recognized(source)` and `read_dataset(source)`, listed in `LAYOUTS`.
"""

import zipfile
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from pulsegate.core.archives import open_archive
from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.core.files import PathLike
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, list_files
from pulsegate.readers.study import sheets
from pulsegate.readers.study.dataset import Dataset, UnknownLayoutError
from pulsegate.readers.study.source import DatasetSource
from pulsegate_model.datasets import amigos, cogwear, cozie, deap, emognition, stress_predict, wesad

# The first that recognizes the files reads them.
LAYOUTS = (wesad, stress_predict, cogwear, emognition, amigos, deap, cozie, sheets)


def load_dataset(path: PathLike, read_options: ReadOptions | None = None, signals: Collection[str] = ()) -> Dataset:
    """Read a directory, a zip of one, or a study's sheet. `signals` requests those of a second device."""
    path = Path(path)
    if not path.exists():
        raise PulsegateError(f"{path}: no such file or directory")
    with wrap_errors(str(path)), ExitStack() as stack:
        root: File = zipfile.Path(stack.enter_context(open_archive(path))) if path.suffix.lower() == ".zip" else path
        source = DatasetSource(
            root, list_files(root) if root.is_dir() else [root], read_options or ReadOptions(), signals
        )
        layout = next((layout for layout in LAYOUTS if layout.is_recognized(source)), None)
        if layout is None:
            raise UnknownLayoutError(
                f"{path}: found no labels.csv or labels.xlsx, and no layout of a supported public data set"
            )
        dataset: Dataset = layout.read_dataset(source)
    for trial in dataset.skipped:
        issue_warning(f"{dataset.name}: left out {trial}")
    if dataset.skipped:
        issue_warning(f"{dataset.name}: {len(dataset.skipped)} left out in all, and {len(dataset.trials)} trials kept")
    if not dataset.subjects:
        raise PulsegateError(f"{path}: no trial is usable")
    return dataset
