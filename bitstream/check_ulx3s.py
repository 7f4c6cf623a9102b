"""Simulate the ULX3S build's netlist, and unpack its bitstream. `make check-bitstream BOARD=ulx3s` runs this."""

import re
import shutil
from pathlib import Path
from unittest.mock import patch

import click

from pulsegate.core.errors import PulsegateError
from pulsegate.diagnostics.selftest import check_engine, create_test_inputs
from pulsegate.engine import open_engine, reference
from pulsegate.engine.backends.serial import driver
from pulsegate.engine.runtime import Engine
from pulsegate.models.model import load_model
from pulsegate_sim.rtl import TOP as ENGINE_MODULE
from pulsegate_sim.rtl import RtlSimulation, build_simulator, generate_verilog
from pulsegate_sim.tools import find_tool, run_tool
from pulsegate_sim.virtual.ulx3s import KERNEL_FLAGS, TOP, PinSimulation, VirtualSerialPort, build_pin_simulator

PIN_MODEL = "lstm-gru"  # its load uses most of the request FIFO, and its windows are short
ROUTING_ARC = re.compile(r"arc: .*[HV]0\d[NSEWLRTB]\d")  # a wire's name has its axis, its length and its direction


def read_cell_models() -> str:
    """Yosys's models, and ours for the two cells that it declares without behavior."""
    directory = Path(find_tool("yosys")).resolve().parents[1] / "share" / "yosys" / "ecp5"
    models = [(directory / name).read_text() for name in ("common_sim.vh", "ccu2c_sim.vh")]
    own_models = Path(__file__).with_name("ecp5_cells.v").read_text()
    # The primitives have a port for each bit, so A[[2]] in that file stands for `A1, A0`.
    expanded = re.sub(
        r"(\w+)\[\[(\d+)\]\]", lambda bus: ", ".join(f"{bus[1]}{bit}" for bit in range(int(bus[2]))[::-1]), own_models
    )
    return "\n".join(["`define NO_INCLUDES", *models, expanded])


def extract_netlists(work_directory: Path) -> tuple[str, str]:
    """The engine's netlist and the top level's, from the file that nextpnr read."""
    unset_contents = " ".join(f"-unset INITVAL_{row:02X}" for row in range(64))
    commands = ["read_json netlist.json", f"setparam {unset_contents} t:DP16KD", "splitnets", "opt_clean -purge"]
    for module in (ENGINE_MODULE, TOP):
        commands += [f"select {module}", f"write_verilog -noattr -selected {module}.v"]
    run_tool("yosys", "-q", "-p", "; ".join(commands), directory=work_directory)
    return (work_directory / f"{ENGINE_MODULE}.v").read_text(), (work_directory / f"{TOP}.v").read_text()


def check_engine_netlist(verilog: str, work_directory: Path) -> int:
    """Run the self-test at the engine's streams. At the pins it would take a hundred times as many clocks."""
    library = build_simulator(verilog, work_directory / "engine_netlist.so", optimize="-O0")
    with Engine(RtlSimulation(library), "netlist") as engine:
        return check_engine(engine)


def check_link_netlist(verilog: str, work_directory: Path) -> None:
    """Run one model through the netlist of everything around the engine, at the pins."""
    library = build_pin_simulator(verilog + generate_verilog(KERNEL_FLAGS), work_directory / "link_netlist.so")
    network = load_model(PIN_MODEL).network
    inputs = create_test_inputs(network)
    with (
        VirtualSerialPort(PinSimulation(library, baud_error=0.02)) as port,
        patch.object(driver, "monotonic", port.get_idle_time_s),
        open_engine(f"serial:{port.path}") as engine,
    ):
        engine.load_network(network)
        outputs = engine.run(inputs)
    for name, expected in reference.run(network, inputs).items():
        if (outputs[name] != expected).any():
            raise PulsegateError(f"{name} of {PIN_MODEL} at the pins: expected {expected}, got {outputs[name]}")


def check_bitstream(bitfile: Path, work_directory: Path) -> int:
    """Unpack the bitstream, which verifies its CRCs, and compare its routing with nextpnr's."""
    shutil.copyfile(bitfile, work_directory / "checked.bit")
    run_tool("yowasp-ecpunpack", "checked.bit", "unpacked.config", directory=work_directory)
    expected, actual = (read_arcs(work_directory / name) for name in ("design.config", "unpacked.config"))
    if different := expected ^ actual:
        raise PulsegateError(
            f"{bitfile} differs from design.config in {len(different)} routing arcs, such as {min(different)}"
        )
    return len(expected)


def read_arcs(path: Path) -> set[tuple[str, str]]:
    """The arcs to and from general routing wires. Some arcs within a slice or DSP set no bit, so cannot be unpacked."""
    tiles = re.findall(r"^\.tile (\S+)\n((?:.+\n)*)", path.read_text(), re.MULTILINE)
    return {(tile, line) for tile, lines in tiles for line in lines.splitlines() if ROUTING_ARC.match(line)}


@click.command()
@click.option("--directory", type=click.Path(exists=True, path_type=Path), required=True, help="That of ulx3s.py.")
def main(directory: Path) -> None:
    work_directory = directory.resolve() / "work"
    try:
        cells, (engine_netlist, top_netlist) = read_cell_models(), extract_netlists(work_directory)
        value_count = check_engine_netlist(cells + engine_netlist, work_directory)
        click.echo(f"The engine's netlist passes the self-test: {value_count} known values match")
        check_link_netlist(cells + top_netlist, work_directory)
        click.echo(f"The serial link's netlist, around the engine's RTL, runs {PIN_MODEL} at the pins")
        arc_count = check_bitstream(directory / "pulsegate.bit", work_directory)
        click.echo(f"The bitstream unpacks, and has all {arc_count:,} routing arcs")
    except (PulsegateError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
