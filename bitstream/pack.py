"""Put everything that a PYNQ board needs into one archive. `make pack` runs this."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from pulsegate.core.errors import PulsegateError
from pulsegate.core.files import write_atomically
from pulsegate.engine.backends.pynq import design
from pulsegate.engine.backends.pynq.overlay_files import check_overlay_files

PROJECT = Path(__file__).resolve().parents[1]
DIRECTORY = click.Path(file_okay=False, path_type=Path)


def build_sdist(directory: Path, wheels: list[Path]) -> Path:
    """Source, not a wheel, since the C simulation has to be compiled for the board's processor."""
    script = "import sys, setuptools.build_meta as backend; backend.build_sdist(sys.argv[1])"
    for wheel in wheels:  # to build with the setuptools that the board will use
        shutil.unpack_archive(wheel, directory / "tools", "zip")
    environment = {**os.environ, "PYTHONPATH": str(directory / "tools")}
    process = subprocess.run(
        [sys.executable, "-c", script, directory], cwd=PROJECT, env=environment, capture_output=True, text=True
    )
    if process.returncode != 0:
        raise click.ClickException(f"cannot build the source archive:\n{process.stderr}")
    return next(directory.glob("*.tar.gz"))


@click.command()
@click.option("--board", type=click.Choice(list(design.BOARDS), case_sensitive=False), default=design.DEFAULT_BOARD)
@click.option("--overlays", type=DIRECTORY, required=True, help="The --directory of build.py.")
@click.option("--wheels", type=DIRECTORY, required=True, help="What install.sh needs from PyPI.")
@click.option("--directory", type=DIRECTORY, required=True, help="The output directory.")
def main(board: str, overlays: Path, wheels: Path, directory: Path) -> None:
    bitfile = overlays / board / f"{design.OVERLAY_NAME}.bit"
    try:
        check_overlay_files(bitfile)
    except PulsegateError as error:
        raise click.ClickException(str(error)) from error
    name, wheel_files = f"pulsegate-{board}", sorted(wheels.resolve().glob("*.whl"))
    directory.mkdir(parents=True, exist_ok=True)
    archive_path = directory / f"{name}.tar.gz"
    with (
        TemporaryDirectory() as work_directory,
        write_atomically(archive_path, "wb") as file,
        tarfile.open(mode="w:gz", fileobj=file) as tar,
    ):
        overlay = bitfile, bitfile.with_suffix(".hwh")
        extra_files = PROJECT / "bitstream" / "install.sh", PROJECT / "notebooks" / "pulsegate.ipynb"
        for path in (build_sdist(Path(work_directory), wheel_files), *overlay, *extra_files):
            tar.add(path, f"{name}/{path.name}")
        for path in wheel_files:
            tar.add(path, f"{name}/wheels/{path.name}")
    click.echo(f"Wrote {archive_path}. Copy it to the board, unpack it, and run its install.sh after `sudo -i`.")


if __name__ == "__main__":
    main()
