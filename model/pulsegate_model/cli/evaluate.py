"""`pulsegate evaluate`"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import click

from pulsegate.cli import options as shared
from pulsegate.cli.outputs import OutputKind, check_output, protect_complete_outputs
from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import require_extra
from pulsegate.writers.plots import check_plot_suffix
from pulsegate.writers.table_files import open_table
from pulsegate_model.cli import options

_FILE = click.Path(path_type=Path)


@click.command("evaluate")
@options.add_study_options
@click.option(
    "--recipe",
    "recipes",
    multiple=True,
    metavar="NAME[:VARIANT]",
    help=f"{options.RECIPES} Give several to compare them.",
)
@click.option("--model", metavar="NAME|FILE", help="Test this model as it is, and train nothing.")
@options.base_model
@options.personalize
@click.option("--task", metavar="stress|three|four", help="The task to report in full.  [default: all classes]")
@click.option(
    "--split",
    metavar="SPLIT",
    help="wearer, wearer:FOLDS or study; as in the papers, window[:FOLDS], window:15% or pair.  [default: wearer]",
)
@click.option("--quick", is_flag=True, help="Use three folds of subjects, and train on every second window.")
@click.option(
    "--also-train", multiple=True, type=_FILE, metavar="DATASET", help="Train on this too, and never test it."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores as fractions.")
@click.option("--rows", type=_FILE, metavar="FILE", help="Write the held-out predictions: .csv or .xlsx.")
@click.option("--plot", type=_FILE, metavar="FILE", help="Draw the results: .png, .svg or .pdf.")
@shared.overwrite
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes to use.  [default: one per core]")
@shared.scheduler
@shared.backend
@shared.add_read_options
def run_evaluate(as_json: bool, rows: Path | None, plot: Path | None, overwrite: bool, **settings: Any) -> None:
    """Score recipes or a model on subjects that they have not seen."""
    check_plot_suffix(plot)
    if rows and plot and rows.resolve() == plot.resolve():
        raise PulsegateError(f"--rows and --plot both name {rows}; choose two files")
    inputs = [*settings["paths"], *settings["also_train"], settings["model"], settings["base"]]
    check_output(rows, OutputKind.EVALUATION_ROWS, overwrite, inputs)
    check_output(plot, OutputKind.EVALUATION_PLOT, overwrite, inputs)
    with options.require_workstation("evaluate"):
        from pulsegate_model.evaluation.rows import list_rows
        from pulsegate_model.interface import evaluate

    report = evaluate(**settings, log=partial(click.echo, err=True))
    click.echo(json.dumps(report.scores, indent=1) if as_json else repr(report))
    with protect_complete_outputs() as choose_destination:
        if rows:
            table, columns = list_rows(report.study, report.evaluations, report.with_rest)
            with open_table(choose_destination(rows, report.study.has_failures), columns) as writer:
                writer.write(table)
        if plot:
            with require_extra("plot"):
                from pulsegate_model.evaluation.plots import save_plot
            save_plot(choose_destination(plot, report.study.has_failures), report.evaluations, report.list_results())
