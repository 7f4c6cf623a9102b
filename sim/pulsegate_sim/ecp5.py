"""The settings of Yosys and nextpnr that `make synth` and the ULX3S build share."""

# ABC assumes 300 ps for a wire by default. Routed wires take three times that, so it would make control logic too deep.
WIRE_DELAY_PS = 1000
NEXTPNR_OPTIONS = (
    *("--placer", "static"),  # the default placer leaves multipliers and block RAM far from their registers
    "--tmg-ripup",
    "--timing-allow-fail",  # the caller checks the report
    *("--json", "netlist.json", "--report", "timing.json", "--log", "nextpnr.log", "--quiet"),
)


def format_synthesis_script(top: str, first_step: str = "begin") -> str:
    """synth_ecp5 from `first_step` on, with our own call of ABC. It writes netlist.json."""
    synthesis = f"synth_ecp5 -nowidelut -top {top}"
    return (
        f"{synthesis} -run {first_step}:map_luts; abc9 -maxlut 4 -W {WIRE_DELAY_PS}; clean; "
        f"{synthesis} -run map_cells: -json netlist.json"
    )
