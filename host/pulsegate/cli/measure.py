"""`pulsegate measure`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from pulsegate.cli import options
from pulsegate.cli.batch import write_recording_rows
from pulsegate.cli.outputs import OutputKind, check_output
from pulsegate.core.errors import PulsegateError

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions


@click.command("measure")
@click.argument("recordings", metavar="RECORDING...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--window",
    "window_s",
    type=click.IntRange(10, 86_400),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="The length of each window.",
)
@options.step
@click.option("--beats", is_flag=True, help="A row for each heartbeat, rejected ones included.")
@click.option("--scrs", is_flag=True, help="A row for each skin conductance response, rejected ones included.")
@options.output
@options.overwrite
@options.jobs
@options.add_read_options
def run_measure(
    recordings: tuple[Path, ...],
    window_s: int,
    step_s: int,
    beats: bool,
    scrs: bool,
    output: Path | None,
    overwrite: bool,
    jobs: int,
    read_options: ReadOptions,
) -> None:
    """Give measures of the heart, respiration, skin and movement for each window, with no model."""
    from pulsegate import measurement

    sources = map(click.get_current_context().get_parameter_source, ("window_s", "step_s"))
    if beats + scrs + (ParameterSource.COMMANDLINE in sources) > 1:
        raise PulsegateError("--beats, --scrs and --window or --step each give another table; choose one")
    list_rows = partial(measurement.list_window_rows, window_s=window_s, step_s=step_s)
    kind, columns = OutputKind.MEASUREMENTS, list(measurement.WINDOW_COLUMNS)
    if beats:
        list_rows, kind, columns = partial(measurement.list_beat_rows), OutputKind.BEATS, list(measurement.BEAT_COLUMNS)
    elif scrs:
        list_rows, kind, columns = partial(measurement.list_scr_rows), OutputKind.SCRS, list(measurement.SCR_COLUMNS)
    check_output(output, kind, overwrite, recordings)
    write_recording_rows(partial(list_rows, read_options=read_options), recordings, columns, output, jobs)
