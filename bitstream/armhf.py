"""Run a recording through a 32-bit ARM Python under qemu, and compare its states with this machine's.

`make armhf` runs this. The engine's integers are the same everywhere, but the floats before them may differ.
"""

import csv
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import click

from pulsegate.models.model import list_shipped_models
from pulsegate.writers.rows import UNKNOWN
from pulsegate_sim.build_csim import NATIVE_DIRECTORY, builder

MIN_AGREEMENT = 0.99
CLI = ("-c", "from pulsegate.cli.main import main; main()")
SELF_TEST = (
    "from pulsegate.diagnostics.selftest import check_engine; from pulsegate.engine import open_engine; "
    "print(check_engine(open_engine('csim')))"
)
# An index type that is safe on 64 bits may be rejected on 32, so these run too.
OTHER_COMMANDS = ("measure --window 120", "measure --beats", "measure --scrs", "predict --explain --personalize self")


def install_package(root: Path, site: Path) -> None:
    """Copy the package to `site`, with its C simulation compiled for ARM."""
    shutil.rmtree(site, ignore_errors=True)
    for package in (Path("host/pulsegate"), Path("sim/pulsegate_sim")):
        shutil.copytree(package, site / package.name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    (site / "pulsegate.dist-info").mkdir()
    (site / "pulsegate.dist-info" / "METADATA").write_text("Name: pulsegate\n")
    (site / "pulsegate.dist-info" / "entry_points.txt").write_text(
        distribution("pulsegate").read_text("entry_points.txt") or ""
    )
    builder.emit_c_code(str(site / "_csim.cpp"))
    headers = [f"-I{directory}" for directory in ("kernel", NATIVE_DIRECTORY, next(root.glob("usr/include/python3*")))]
    sources = [str(site / "_csim.cpp"), str(NATIVE_DIRECTORY / "csim.cpp")]
    compiler = ["arm-linux-gnueabihf-g++", "-std=c++17", "-O3", "-shared", "-fPIC", "-idirafter", f"{root}/usr/include"]
    subprocess.run([*compiler, *headers, *sources, "-o", site / "pulsegate_sim" / "_csim.so"], check=True)


def build_arm_python_command(root: Path, site: Path) -> list[str]:
    # The extracted packages were not configured, so BLAS and LAPACK are not on the default library path.
    libraries = ":".join(f"{root}/usr/lib/arm-linux-gnueabihf/{name}" for name in ("blas", "lapack"))
    variables = {"LD_LIBRARY_PATH": libraries, "PYTHONHOME": root / "usr", "PYTHONPATH": site}
    settings = [word for name, value in variables.items() for word in ("-E", f"{name}={value}")]
    return ["qemu-arm", "-cpu", "cortex-a9", "-L", str(root), *settings, str(root / "usr/bin/python3")]


def capture_output(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise click.ClickException(f"{command[0]} failed:\n{result.stderr}")
    return result.stdout


def predict_states(python: list[str], *arguments: str) -> list[str]:
    return [row["state"] for row in csv.DictReader(capture_output(*python, *CLI, "predict", *arguments).splitlines())]


@click.command()
@click.argument("recording", type=click.Path(exists=True))
@click.option("--root", type=click.Path(exists=True, path_type=Path), required=True, help="Debian's armhf packages.")
@click.option("--directory", type=click.Path(path_type=Path), required=True, help="For the ARM build of the package.")
def main(recording: str, root: Path, directory: Path) -> None:
    install_package(root.resolve(), directory.resolve())
    python = build_arm_python_command(root.resolve(), directory.resolve())
    click.echo(f"self-test: {int(capture_output(*python, '-c', SELF_TEST))} known values match")
    agreements = []
    for path in dict.fromkeys(list_shipped_models().values()):
        arguments = recording, "--model", str(path), "--backend", "csim"
        pairs = list(zip(predict_states([sys.executable], *arguments), predict_states(python, *arguments), strict=True))
        # Windows that neither side classifies would agree trivially.
        equal = [expected == actual for expected, actual in pairs if (expected, actual) != (UNKNOWN, UNKNOWN)]
        agreements.append(sum(equal) / max(len(equal), 1))
        click.echo(f"{path.stem}: {sum(equal)} of {len(equal)} states are equal ({agreements[-1]:.1%})")
    for command in OTHER_COMMANDS:
        expected, actual = (
            capture_output(*one, *CLI, *command.split(), recording).count("\n") for one in ([sys.executable], python)
        )
        click.echo(f"{command}: {actual} lines, and {expected} on this machine")
        if abs(actual - expected) > (1 - MIN_AGREEMENT) * expected:
            raise click.ClickException(f"{command} gives {actual} lines on ARM, expected {expected}")
    if min(agreements) < MIN_AGREEMENT:
        raise click.ClickException(f"under {MIN_AGREEMENT:.0%} of the states on ARM equal this machine's")


if __name__ == "__main__":
    main()
