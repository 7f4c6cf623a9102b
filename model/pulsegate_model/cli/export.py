"""`pulsegate export`"""

from pathlib import Path

import click

from pulsegate.core.errors import PulsegateError
from pulsegate_model.cli.options import require_workstation

_DIRECTORY = click.Path(path_type=Path)


@click.command("export")
@click.argument("model")
@click.option(
    "--engine", type=_DIRECTORY, metavar="DIR", help="Write the engine's Verilog, a C driver and a testbench."
)
@click.option("--small", is_flag=True, help="With --engine: the small build, with a quarter of the memory.")
@click.option("--hls4ml", type=_DIRECTORY, metavar="DIR", help="Write an hls4ml project, checked by its C simulation.")
def run_export(model: str, engine: Path | None, small: bool, hls4ml: Path | None) -> None:
    """Write a model's network for another FPGA design, into a new or empty directory."""
    from pulsegate.models.model import load_model

    directory = engine or hls4ml
    if directory is None or (engine and hls4ml):
        raise click.UsageError("give either --engine DIR or --hls4ml DIR")
    if small and not engine:
        raise click.UsageError("--small needs --engine DIR")
    if directory.exists() and not (directory.is_dir() and not any(directory.iterdir())):
        raise PulsegateError(f"{directory} exists: expected a new or empty directory")
    loaded = load_model(model)
    if engine:
        from pulsegate_sim.export import export_engine

        export_engine(loaded, directory, "small" if small else "default")
        click.echo(f"Wrote {directory}. Start with its README.md.")
        return

    with require_workstation("hls4ml"):
        from pulsegate_model.keras.export.project import CHECKED_EXAMPLES, export_project

    checks = export_project(loaded, directory)
    click.echo(f"Wrote {directory}. The error of its C simulation on {CHECKED_EXAMPLES} synthetic examples:")
    for check in checks:
        click.echo(
            f"  {check.output}: {check.against_keras:.2%} against Keras, {check.against_engine:.2%} against the engine"
        )
