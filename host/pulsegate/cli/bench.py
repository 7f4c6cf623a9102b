"""`pulsegate bench latency` and `pulsegate bench power`"""

import dataclasses
import json
import time
from pathlib import Path

import click

from pulsegate.cli import options
from pulsegate.cli.outputs import OutputKind, check_output
from pulsegate.writers.plots import check_plot_suffix

FILE = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
engine_only_option = click.option(
    "--engine-only", is_flag=True, help="Repeat only the transfer and the kernel, on integers that are ready."
)


@click.group("bench")
def run_bench() -> None:
    """Measure latency or power on any backend."""


@run_bench.command("latency")
@options.model
@options.backend
@click.option("--windows", type=click.IntRange(1, 1_000_000), default=300, show_default=True, help="How many to time.")
@engine_only_option
@json_option
@click.option("--plot", type=FILE, help="Also draw the times, in a .png, .svg or .pdf file.")
@options.overwrite
def run_latency(
    model: str, backend: str | None, windows: int, engine_only: bool, as_json: bool, plot: Path | None, overwrite: bool
) -> None:
    """Time each stage for one window, and count each layer's cycles and MACs."""
    check_plot_suffix(plot)
    check_output(plot, OutputKind.LATENCY_PLOT, overwrite, [model])
    from pulsegate.bench.display import latency_table, plot_latency
    from pulsegate.bench.latency import measure_latency
    from pulsegate.core.extras import import_optional
    from pulsegate.models.model import load_model

    if plot:
        import_optional("matplotlib", "plot")  # before the measuring, which may take minutes
    result = measure_latency(load_model(model), backend, windows, engine_only)
    click.echo(json.dumps({"model": model, **result.to_json()}, indent=1) if as_json else latency_table(result))
    if plot:
        plot_latency(result, plot)


@run_bench.command("power")
@options.model
@options.backend
@click.option("--rail", metavar="NAME", help="Read one of the board's rails, such as 12V on a ZCU104.")
@click.option("--hwmon", type=FILE, help="Read a Linux sensor, such as /sys/class/hwmon/hwmon0/power1_input.")
@click.option("--save-run", type=FILE, help="Only work and idle, while an external meter logs, and save when.")
@options.overwrite
@click.option("--log", type=FILE, help="That meter's CSV log. Needs --run.")
@click.option("--run", type=FILE, help="The file from --save-run.")
@click.option("--seconds", type=click.IntRange(1, 3600), default=10, show_default=True, help="For each of 5 phases.")
@engine_only_option
@json_option
def run_power(
    model: str,
    backend: str | None,
    rail: str | None,
    hwmon: Path | None,
    save_run: Path | None,
    overwrite: bool,
    log: Path | None,
    run: Path | None,
    seconds: int,
    engine_only: bool,
    as_json: bool,
) -> None:
    """Measure idle power, active power and energy per inference. It never estimates, so it needs a source."""
    if sum(source is not None for source in (rail, hwmon, save_run, log)) != 1:
        raise click.ClickException(
            "power is measured, never estimated, so name one source: --rail, --hwmon, "
            "or for an external meter --save-run and afterwards --log"
        )
    if (log is None) != (run is None):
        raise click.ClickException("--log and --run go together: the run is the file that --save-run wrote")
    check_output(save_run, OutputKind.POWER_RUN, overwrite, [model])
    from pulsegate.bench import sensors, workload
    from pulsegate.bench.display import format_power_table
    from pulsegate.bench.meter import read_meter_log
    from pulsegate.bench.power import ACTIVE_PHASES, PowerRun, measure_power, run_phases, summarize_power
    from pulsegate.engine import open_engine
    from pulsegate.models.model import load_model

    if log and run:
        saved = PowerRun.read(run)
        result = summarize_power(saved, read_meter_log(log, saved))
    else:
        sensor = sensors.open_hwmon_sensor(hwmon) if hwmon else None if rail is None else sensors.open_rail_sensor(rail)
        with open_engine(backend) as engine:
            infer = workload.build_inference(load_model(model), engine, engine_only)
            load = f"{model} on {engine.name}, {'the engine alone' if engine_only else 'from window to row'}"
            click.echo(f"Idling and working in turn for {len(ACTIVE_PHASES) * seconds} s", err=True)
            if save_run:
                run_phases(infer, load, seconds, time.monotonic()).save(save_run)
                click.echo(f"Stop the meter, then: pulsegate bench power --run {save_run} --log METER.csv", err=True)
                return
            assert sensor
            result = measure_power(infer, load, seconds, str(hwmon or f"the rail {rail}"), sensor)
    click.echo(json.dumps(dataclasses.asdict(result), indent=1) if as_json else format_power_table(result))
