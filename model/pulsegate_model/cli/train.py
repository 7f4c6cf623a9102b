"""`pulsegate train`"""

from pathlib import Path
from typing import Any

import click

from pulsegate.cli import options as shared
from pulsegate.cli.outputs import OutputKind, check_output, protect_complete_outputs
from pulsegate.core.errors import issue_warning
from pulsegate_model.cli import options


@click.command("train")
@options.add_study_options
@click.option("--recipe", default="default", show_default=True, metavar="NAME[:VARIANT]", help=options.RECIPES)
@options.base_model
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="The model file.")
@shared.overwrite
@shared.scheduler
@shared.add_read_options
def run_train(
    recipe: str, base: str | None, seed: int, output: Path, overwrite: bool, scheduler: str | None, **study_options: Any
) -> None:
    """Train a model on one or several data sets."""
    check_output(output, OutputKind.MODEL, overwrite, [*study_options["paths"], base])
    with options.require_workstation("classic" if recipe.partition(":")[0] in options.CLASSIC_RECIPES else "train"):
        from pulsegate.readers.study.dataset import describe_subjects
        from pulsegate_model.interface import train

        studies: list[Any] = []
        model = train(
            recipe=recipe, base=base, seed=seed, scheduler=scheduler, on_study=studies.append, **study_options
        )
    (study,) = studies
    click.echo(describe_subjects(study.datasets), err=True)
    sources = ", ".join(
        f"{data['windows']:,} windows of {data['wearers']} subjects in {data['name']}"
        for data in model.card["training_data"]
    )
    with protect_complete_outputs() as choose_destination:
        destination = choose_destination(output, study.has_failures)
        model.save(destination)
        click.echo(f"Wrote {destination}: {', '.join(model.classes)}, from {sources}", err=True)
        _report_fit(**model.card["training_fit"])


def _report_fit(accuracy: float, majority_accuracy: float, auroc: float | None) -> None:
    auroc_text = "" if auroc is None else f", AUROC {auroc:.3f}"
    click.echo(
        f"Fit to the training data: accuracy {accuracy:.1%} (majority class {majority_accuracy:.1%}){auroc_text}. "
        "For new subjects, run pulsegate evaluate.",
        err=True,
    )
    if accuracy <= majority_accuracy or (auroc is not None and auroc <= 0.5):
        issue_warning("the model is no better than the majority class even on its own training data")
