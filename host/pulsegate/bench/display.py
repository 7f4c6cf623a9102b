"""The benchmarks' results as tables and as a plot."""

from pathlib import Path

from pulsegate.bench.latency import LatencyResult, get_clock_mhz
from pulsegate.bench.power import PowerResult
from pulsegate.engine.runtime import Profile
from pulsegate.writers.plots import LATENCY_CREATOR, save_figure
from pulsegate.writers.tables import format_fields, format_table


def latency_table(latency: LatencyResult) -> str:
    stages = [
        (stage, *(f"{value:,.0f}" for value in stage_statistics.values()))
        for stage, stage_statistics in latency.compute_statistics().items()
    ]
    layers = [
        (layer.name, layer.kind, f"{layer.cycles:,}", f"{layer.macs:,}", f"{layer.lane_use:.0%}" if layer.macs else "-")
        for layer in latency.all_inputs.layers
    ]
    lines = [
        f"{len(latency.times_us['total'])} windows, one at a time, on the {latency.backend} backend",
        format_table([("stage", "median µs", "99th µs", "worst µs"), *stages]),
        f"The kernel's time is {latency.kernel_time}.",
        "",
        format_table([("layer", "kind", "cycles", "MACs", "lane use"), *layers], text_column_count=2),
        "",
    ]
    clock_mhz = get_clock_mhz(latency.backend)
    if latency.against_rest:
        lines += [
            _format_cost("A pair", latency.all_inputs, clock_mhz),
            _format_cost("One window against a stored rest", latency.against_rest, clock_mhz),
        ]
    else:
        lines.append(_format_cost("One window", latency.all_inputs, clock_mhz))
    return "\n".join(lines)


def _format_cost(label: str, profile: Profile, clock_mhz: int) -> str:
    return (
        f"{label}: {profile.cycles:,} cycles from first word in to last word out "
        f"({profile.cycles / clock_mhz:.1f} µs at {clock_mhz} MHz), {profile.macs:,} MACs"
    )


def plot_latency(latency: LatencyResult, path: Path) -> None:
    """Every window's time in each stage, with the three statistics of the table marked. The suffix names the format."""
    from matplotlib.figure import Figure  # an extra, which the tables do not need

    statistics = {
        stage: stage_statistics
        for stage, stage_statistics in latency.compute_statistics().items()
        if stage_statistics["worst_us"] > 0
    }
    figure = Figure(figsize=(8, 3.6), constrained_layout=True)
    axes = figure.subplots()
    for row_index, stage in enumerate(statistics):
        times = latency.times_us[stage]
        axes.plot(times, [row_index] * len(times), "|", color="0.6", alpha=0.25, markersize=16)
    for key, label, style in (
        ("median_us", "median", "o"),
        ("p99_us", "99th percentile", "D"),
        ("worst_us", "worst", "x"),
    ):
        axes.plot(
            [stage_statistics[key] for stage_statistics in statistics.values()],
            range(len(statistics)),
            style,
            label=label,
        )
    axes.set(xscale="log", xlabel="µs for one window", yticks=range(len(statistics)), yticklabels=list(statistics))
    axes.set_title(f"Latency on {latency.backend}. The kernel's time is {latency.kernel_time}.", fontsize=10)
    axes.invert_yaxis()
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    save_figure(figure, path, LATENCY_CREATOR, dpi=120)


def format_power_table(power: PowerResult) -> str:
    added = power.added_energy_per_inference_j
    lines = {
        "source": power.source,
        "load": power.load,
        "idle": f"{power.idle_w:.3f} W (its phases differ by {power.idle_spread_w:.3f} W)",
        "active": f"{power.active_w:.3f} W at {power.inferences_per_s:,.1f} inferences a second",
        "energy per inference": f"{power.energy_per_inference_j * 1e3:.4g} mJ",
        "of which above idle": "too little to tell from the idle phases" if added is None else f"{added * 1e3:.4g} mJ",
    }
    return format_fields(lines.items())
