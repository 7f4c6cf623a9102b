"""The JSON sidecars of BIDS physiological recordings."""

import json
from pathlib import Path
from typing import Any

from pulsegate.core import limits
from pulsegate.core.errors import wrap_errors
from pulsegate.readers.sources import File, get_stem, get_suffix, open_file

_MAX_DEPTH = 4  # dataset/subject/session/datatype


def is_physio_file(file: File) -> bool:
    return get_suffix(file) == ".tsv" and get_stem(file).split("_")[-1] == "physio"


def read_sidecar(file: File) -> dict[str, Any]:
    """The metadata of a file. By BIDS's inheritance principle, a sidecar with fewer entities may lie further up."""
    entities = set(get_stem(file).split("_"))
    metadata: dict[str, Any] = {}
    directory: Any = file.absolute().parent if isinstance(file, Path) else file.parent
    for _ in range(_MAX_DEPTH):
        entries = {entry.name: entry for entry in directory.iterdir()}
        for name in sorted(entries, key=len, reverse=True):
            if name.endswith("physio.json") and set(name.removesuffix(".json").split("_")) <= entities:
                with wrap_errors(name), open_file(entries[name]) as stream:
                    metadata = json.loads(stream.read(limits.MANIFEST_BYTES)) | metadata
        is_top = "dataset_description.json" in entries or getattr(directory, "at", None) == ""
        if is_top or metadata.keys() >= {"Columns", "SamplingFrequency"}:
            break
        directory = directory.parent
    return metadata
