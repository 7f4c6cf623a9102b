"""Read a recording in any supported format.

A format is a module with `is_recognized(files)` and `read_recording(name, files, read_options)`, listed in `_FORMATS`.
"""

import dataclasses
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.core.archives import open_archive
from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers import arrays, biopac, csv_reader, e4, edf, embraceplus, wfdb, xdf
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, get_only_file, get_suffix, list_files
from pulsegate.signals.recording import Recording
from pulsegate.signals.timestamps import find_zone

_FORMATS = (embraceplus, edf, xdf, biopac, wfdb, e4, csv_reader)  # the first that matches the files reads them


def read(source: Any, read_options: ReadOptions | None = None, **options: Any) -> Recording:
    """Read a file, a directory, a zip, a list of files, a dict of arrays or a pandas frame.

    `options` are the fields of `ReadOptions`: `read(arrays, rates_hz={"bvp": 64, "eda": 4})`.
    """
    read_options = dataclasses.replace(read_options or ReadOptions(), **options)
    find_zone(read_options.timezone)  # a misspelled zone is an error whether or not this format needs one
    if hasattr(source, "items"):
        with wrap_errors("the arrays"):
            return arrays.read_recording("the arrays", source, read_options)
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources or not all(isinstance(one, str | os.PathLike | zipfile.Path) for one in sources):
        raise PulsegateError("samples need the names of their signals, as in read({'bvp': bvp, 'eda': eda}, ...)")
    paths = [one if isinstance(one, zipfile.Path) else wfdb.get_header_path(Path(one)) for one in sources]
    name = str(paths[0] if len(paths) == 1 else paths[0].parent)
    with wrap_errors(name):
        for path in paths:
            if not path.exists():
                raise PulsegateError(f"{path}: no such file or directory")
        files = [file for path in paths for file in (list_files(path) if path.is_dir() else [path])]
        return _read_files(name, files, read_options)


def _read_files(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    if any(get_suffix(file) == ".zip" and isinstance(file, Path) for file in files) and not e4.is_recognized(files):
        path = Path(str(get_only_file(files, ".zip")))
        if path.stat().st_size == 0:
            raise PulsegateError("the file is empty")
        try:
            archive = open_archive(path)
        except zipfile.BadZipFile:
            raise PulsegateError("the file is not a zip archive, or is cut off") from None
        with archive:
            return _read_files(name, list_files(zipfile.Path(archive)), read_options)
    for reader in _FORMATS:
        if reader.is_recognized(files):
            with np.errstate(invalid="ignore"):  # a binary file may hold a signaling NaN, which is a gap like any NaN
                return reader.read_recording(name, files, read_options)
    raise PulsegateError(
        f"no recording in a supported format (found: {', '.join(file.name for file in files[:10]) or 'no files'}); "
        "expected an E4 export, or .csv, .tsv, .txt, .log, .avro, .edf, .bdf, .xdf, .acq or .hea"
    )
