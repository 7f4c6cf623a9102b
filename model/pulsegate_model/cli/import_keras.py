"""`pulsegate import`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from pulsegate.cli import options
from pulsegate.cli.outputs import OutputKind, check_output
from pulsegate.core.errors import issue_warning
from pulsegate_model.cli.options import require_workstation

_FILE = click.Path(path_type=Path)
_MIN_AGREEMENT, _MAX_ERROR = 0.99, 0.05
_MAX_CHANNEL_ERROR = 0.2
_MIN_EXAMPLES = 20


@click.command("import")
@click.argument("source", metavar="MODEL.keras", type=_FILE)
@click.option(
    "--calibration",
    required=True,
    type=_FILE,
    metavar="X.npy",
    help="Typical inputs, a few hundred or more. For several inputs, an .npz file with an array for each by name.",
)
@click.option(
    "--held-out",
    type=_FILE,
    metavar="X.npy",
    help="Other inputs, on which the error is measured. By default, a fifth of the calibration is held out.",
)
@click.option("-o", "--output", required=True, type=_FILE, metavar="MODEL", help="The model file.")
@options.overwrite
def run_import(source: Path, calibration: Path, held_out: Path | None, output: Path, overwrite: bool) -> None:
    """Quantize your own Keras network for the engine."""
    check_output(output, OutputKind.MODEL, overwrite, [source, calibration, held_out])
    with require_workstation("train"):
        from pulsegate_model.keras.importing import import_keras

        model = import_keras(source, calibration, held_out)
    model.save(output)
    click.echo(f"Wrote {output}: {model.card['parameters']:,} parameters, {model.network.macs:,} MACs an example")
    _print_fidelity(model.card["quantisation"])


def _print_fidelity(report: Mapping[str, Any]) -> None:
    examples = f"{report['examples']:,} {'held-out' if report['held_out'] else 'calibration'} examples"
    click.echo(f"Agreement with float on {examples} (errors are relative to Keras's deviation from its mean):")
    if report["examples"] < _MIN_EXAMPLES:
        issue_warning(
            f"{examples} are too few to measure the error; give {5 * _MIN_EXAMPLES} or more calibration examples"
        )
    for name, output in report["outputs"].items():
        # Where Keras makes one decision for all examples, as in a regression, any model would agree with it.
        agreement = f"{output['agreement']:.2%} of decisions, " if output["decisions_vary"] else ""
        note = "; these are logits, so apply the softmax yourself" if output["softmax_left_out"] else ""
        click.echo(
            f"  {name}: {agreement}relative error {output['relative_error']:.2%} "
            f"({output['worst_channel_error']:.2%} in the worst channel), "
            f"largest error {output['largest_error']:.3g}{note}"
        )
        if (
            output["agreement"] < _MIN_AGREEMENT
            or output["relative_error"] > _MAX_ERROR
            or output["worst_channel_error"] > _MAX_CHANNEL_ERROR
        ):
            issue_warning(
                f"{name} deviates from float; the usual causes are input or output channels of very different "
                "sizes, and inputs beyond the calibration's range"
            )
    saturated = [f"{layer} {fraction:.3%}" for layer, fraction in report["saturation"].items() if fraction]
    click.echo(f"Saturated values: {', '.join(saturated) or 'none'}")
