"""`pulsegate summarize`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli import options as shared
from pulsegate.cli.outputs import OutputKind, check_output, protect_complete_outputs
from pulsegate.writers.table_files import open_table
from pulsegate_model.cli import options

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions


@click.command("summarize")
@click.argument("dataset", type=click.Path(path_type=Path))
@shared.by
@shared.model
@shared.backend
@options.rest
@options.personalize
@shared.step
@shared.output
@shared.overwrite
@shared.add_read_options
def run_summarize(
    dataset: Path,
    by: tuple[str, ...],
    model: str,
    backend: str | None,
    rest: str | None,
    personalize: str | None,
    step_s: int,
    output: Path | None,
    overwrite: bool,
    read_options: ReadOptions,
) -> None:
    """Give one row for each subject and task, phase or hour, for R or pandas."""
    from pulsegate.readers.study.dataset import describe_subjects
    from pulsegate.summary import LABEL, open_summary

    check_output(output, OutputKind.SUMMARY, overwrite, [dataset, model])
    summary = open_summary(dataset, by or LABEL, model, rest, step_s, personalize, backend, read_options)
    rows = summary.rows
    click.echo(describe_subjects([summary.dataset]), err=True)
    with (
        protect_complete_outputs() as choose_destination,
        open_table(output and choose_destination(output, summary.dataset.has_failures), summary.columns) as writer,
    ):
        writer.write(rows)
