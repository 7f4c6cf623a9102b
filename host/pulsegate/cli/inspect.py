"""`pulsegate inspect`."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli import options

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions


@click.command("inspect")
@click.argument("source", metavar="RECORDING|MODEL")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with a model's whole card.")
@options.add_read_options
def run_inspect(source: str, as_json: bool, read_options: ReadOptions) -> None:
    """Show what a recording or a model holds."""
    from pulsegate.diagnostics.model_info import describe_model, format_model
    from pulsegate.diagnostics.recording_info import describe_recording, format_recording
    from pulsegate.models.model import load_model

    if _is_model(source):
        metadata, format_text = describe_model(load_model(source)), format_model
    else:
        metadata, format_text = describe_recording(Path(source), read_options), format_recording
    click.echo(json.dumps(metadata, indent=2) if as_json else format_text(metadata))


def _is_model(source: str) -> bool:
    from pulsegate.models.model import MANIFEST, list_shipped_models

    if source in list_shipped_models() or source.endswith(".pgm"):
        return True
    try:
        with zipfile.ZipFile(source) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False  # the recording reader reports the cause
