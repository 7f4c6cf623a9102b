"""Build the overlay with Vivado. `make bitstream` runs this."""

import os
import shutil
import subprocess
from pathlib import Path

import click
import numpy as np

from pulsegate.diagnostics.selftest import check_engine
from pulsegate.engine.backends.pynq import design
from pulsegate.engine.backends.pynq.overlay_files import write_overlay_files
from pulsegate.engine.protocol import WORD, Words
from pulsegate.engine.runtime import Engine
from pulsegate_sim.csim import CSimulation

SCRIPTS = Path(__file__).resolve().parent
KERNEL = SCRIPTS.parent / "kernel"
MAX_JOBS = 4  # each of Vivado's jobs takes about 3 GB of memory


def format_tcl_settings(target: design.BoardSpec, engine_source: str) -> str:
    """The design's description as Tcl variables."""
    settings = {
        "part": target.part,
        "board_part": target.board_part,
        "processor_vlnv": target.family.vlnv,
        "processor_core": target.family.core,
        "control_port": target.family.control_port,
        "design_name": design.DESIGN_NAME,
        "processor_cell": design.PROCESSOR_CELL,
        "dma_cell": design.DMA_CELL,
        "engine_cell": design.ENGINE_CELL,
        "engine_module": design.ENGINE_MODULE,
        "engine_source": engine_source,
        "clock_mhz": design.CLOCK_MHZ,
        "dma_vlnv": design.DMA_VLNV,
        "dma_parameters": " ".join(f"{name} {value}" for name, value in design.DMA_PARAMETERS.items()),
        "dma_address": f"0x{target.family.dma_address:08X}",
        "dma_address_range": f"0x{design.DMA_ADDRESS_RANGE:08X}",
        "jobs": min(os.cpu_count() or 1, MAX_JOBS),
    }
    return "".join(f"set {name} {{{value}}}\n" for name, value in settings.items())


class RecordingSimulation(CSimulation):
    """Records each request and its reply as a line of hexadecimal words."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        reply = super().exchange_words(request, reply_words)
        self.lines += [" ".join(f"{word:x}" for word in words.tolist()) + "\n" for words in (request, reply)]
        return reply


def build_vitis_vectors() -> str:
    """A malformed request, and then the self-test, which checks the recorded replies against the NumPy reference."""
    simulation = RecordingSimulation()
    simulation.exchange_words(np.zeros(3, WORD), 1)
    check_engine(Engine(simulation, "csim"))
    return "".join(simulation.lines)


def run_vendor_tool(work_directory: Path, tool: str, *arguments: str | Path) -> None:
    if subprocess.run([tool, *arguments], cwd=work_directory, stdin=subprocess.DEVNULL).returncode != 0:
        raise click.ClickException(
            f"{tool} failed, so no overlay was written; its log and reports are in {work_directory}"
        )


@click.command()
@click.option("--board", type=click.Choice(list(design.BOARDS), case_sensitive=False), default=design.DEFAULT_BOARD)
@click.option("--verilog", type=click.Path(exists=True, path_type=Path), help="The engine. Without it, use Vitis HLS.")
@click.option("--directory", type=click.Path(path_type=Path), required=True, help="The output goes to DIRECTORY/BOARD.")
def main(board: str, verilog: Path | None, directory: Path) -> None:
    output_directory = directory.resolve() / board
    work_directory = output_directory / "work"
    if any(" " in str(path) for path in (work_directory, SCRIPTS)):
        raise click.ClickException("AMD's tools fail on paths with spaces: move the clone to a path without one")
    shutil.rmtree(work_directory, ignore_errors=True)
    work_directory.mkdir(parents=True)
    (work_directory / "settings.tcl").write_text(
        format_tcl_settings(design.BOARDS[board], "verilog" if verilog else "vitis")
    )

    if verilog:
        shutil.copyfile(verilog, work_directory / f"{design.ENGINE_MODULE}.v")
    else:
        shutil.copytree(KERNEL, work_directory / "kernel")
        (work_directory / "vectors.txt").write_text(build_vitis_vectors())
        run_vendor_tool(work_directory, "vitis_hls", "-f", SCRIPTS / "vitis_hls.tcl")
    run_vendor_tool(
        work_directory, "vivado", "-mode", "batch", "-nojournal", "-notrace", "-source", SCRIPTS / "vivado.tcl"
    )

    vivado_output, bitfile = work_directory / "out", output_directory / f"{design.OVERLAY_NAME}.bit"
    write_overlay_files(
        bitfile, (vivado_output / "design.bit").read_bytes(), (vivado_output / "design.hwh").read_bytes()
    )
    for report in vivado_output.glob("*.rpt"):
        shutil.copy(report, output_directory)
    click.echo(f"Wrote {bitfile}, its .hwh and the reports beside it. Next: make pack BOARD={board}")


if __name__ == "__main__":
    main()
