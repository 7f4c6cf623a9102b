"""`pulsegate predict`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli import options
from pulsegate.cli.batch import write_recording_rows
from pulsegate.cli.outputs import OutputKind, check_output

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions


@click.command("predict")
@click.argument("recordings", metavar="RECORDING...", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.model
@options.backend
@options.rest
@options.personalize
@click.option("--explain", is_flag=True, help="Add the quantities that moved each row most, or why it is unknown.")
@options.step
@options.output
@options.overwrite
@options.jobs
@options.scheduler
@options.add_read_options
def run_predict(
    recordings: tuple[Path, ...],
    model: str,
    backend: str | None,
    rest: options.Rest | None,
    personalize: str | None,
    explain: bool,
    step_s: int,
    output: Path | None,
    overwrite: bool,
    jobs: int,
    scheduler: str | None,
    read_options: ReadOptions,
) -> None:
    """Give a state for each 30 s window of recordings, as CSV.

    Of several recordings, one that cannot be used is reported, the others are finished, and the exit status is 1.
    """
    from pulsegate.engine import is_hardware_backend, keep_backends_open
    from pulsegate.models.model import load_model
    from pulsegate.prediction import get_front_end, list_row_columns, predict

    check_output(output, OutputKind.PREDICTIONS, overwrite, [*recordings, model, personalize])
    loaded_model = load_model(model)
    get_front_end(loaded_model)
    predict_rows = partial(
        predict,
        model=loaded_model,
        backend=backend,
        rest=rest,
        step_s=step_s,
        personalize=personalize,
        read_options=read_options,
        explain=explain,
    )
    columns = list_row_columns(loaded_model, rest is not None, explain)
    if is_hardware_backend(backend):
        jobs = 1  # only one process can open the board
    with keep_backends_open():
        if len(recordings) > 1 and not scheduler:
            with loaded_model.classifier.open(backend):
                pass  # a fault of the model or the backend is reported once, not for each recording
        write_recording_rows(predict_rows, recordings, columns, output, jobs, scheduler)
