"""Every command, public function and backend, as the input grows: to 24 hours, and to ten times WESAD.

With --quick, the largest size of each is left out.
"""

from timing import PULSEGATE, QUICK, Cost, get_data_directory, print_table, run_command, time_runners

# isort: split
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from recording_writers import write_e4
from recordings import LENGTHS_S, build_frame, build_long_recording
from scipy.interpolate import make_interp_spline

import pulsegate
from pulsegate.signals.resample import STANDARD_RATES_HZ
from pulsegate.signals.windows import WINDOW_S, get_window_ends

# In each command, IN stands for the input and OUT for a scratch path.
RECORDING_COMMANDS = (
    "inspect IN",
    "predict IN",
    "predict IN --rest 0:60",
    "predict IN --personalize self",
    "predict IN --explain",
    "predict IN --step 1",
    "predict IN -o OUT.xlsx",
    "predict IN --model siamese",
    "predict IN --model lstm-gru",
    "predict IN --backend virtual",
    "predict IN --backend rtl",
    "measure IN",
    "measure IN --window 300",
    "measure IN --beats",
    "measure IN --scrs",
    "demo IN",
    "report IN -o OUT.html",
    "live IN --speed inf --no-page",
)
NEEDS_FIVE_MINUTES = ("predict IN --personalize self", "measure IN --window 300")
STUDY_COMMANDS = (
    "summarize IN",
    "report IN -o OUT.html",
    "evaluate IN --model default --jobs 1",
    "evaluate IN --quick --jobs 1",
    "train IN -o OUT",
    "train IN --from default -o OUT",
)
STUDY_CALLS = (
    "pulsegate.summarize_dataset(IN)",
    "pulsegate_model.evaluate(IN, quick=True, jobs=1)",
    "pulsegate_model.train(IN)",
)
OTHER_COMMANDS = (
    "--help",
    "demo",
    "inspect default",
    "doctor",
    "bench latency",
    "export default --engine OUT",
    "export siamese --hls4ml OUT",
)
STUDY_COPIES = (1,) if QUICK else (1, 10)


def measure_command(command: str, *inputs: Path, rounds: int = 1) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        words = command.replace("OUT", str(Path(scratch, "out"))).split()
        return run_command(
            [PULSEGATE, *(part for word in words for part in (inputs if word == "IN" else [word]))], rounds
        )


def measure_call(call: str, path: Path) -> Cost:
    script = f"import sys, {call.partition('.')[0]}; {call.replace('IN', 'sys.argv[1]')}"
    return run_command([sys.executable, "-c", script, path], rounds=1)


def measure_without_cache(measure: Callable[[str, Path], Cost], command: str, path: Path) -> Cost:
    """`train` and `evaluate` would otherwise reuse an earlier run's work."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, XDG_CACHE_HOME=cache):
        return measure(command, path)


def format_costs(command: str, paths: Sequence[Path]) -> list[str]:
    skipped_count = int(command in NEEDS_FIVE_MINUTES)
    return ["–"] * skipped_count + [str(measure_command(command, path)) for path in paths[skipped_count:]]


def benchmark_by_length(scratch: Path) -> None:
    exports = [write_e4(build_long_recording(seconds), scratch / f"{seconds}.zip") for seconds in LENGTHS_S.values()]
    measure_command("predict IN --backend rtl", exports[0])  # the first use builds the simulator
    classic = scratch / "stacking.pgm"
    measure_without_cache(measure_command, f"train IN --recipe stacking -o {classic}", get_data_directory() / "wesad")
    logs = [scratch / f"{seconds}.csv" for seconds in LENGTHS_S.values()]
    for seconds, log in zip(LENGTHS_S.values(), logs, strict=True):
        build_frame(build_long_recording(seconds), jitter_s=0.01).to_csv(log, index=False)
    cases = [(command, command, exports) for command in RECORDING_COMMANDS]
    cases += [
        ("predict IN, with a `stacking` model", f"predict IN --model {classic}", exports),
        ("predict, on a CSV with uneven times", "predict IN", logs),
    ]
    print("Commands on Stress-Predict's recordings, joined end to end as an E4 zip: wall time and peak memory\n")
    print_table(
        ("pulsegate", *LENGTHS_S),
        [(name, *format_costs(command, paths)) for name, command, paths in cases],
    )
    columns = [time_functions(export) for export in exports]
    print("Functions on the same recordings: processor time, best of 2\n")
    print_table(
        ("pulsegate.", *LENGTHS_S),
        [(name, *(f"{1e3 * seconds[name]:,.1f} ms" for seconds in columns)) for name in columns[0]],
    )


def time_functions(export: Path) -> dict[str, float]:
    recording, model = pulsegate.read(export), pulsegate.load_model()
    windows = recording.signals["bvp"].windows(get_window_ends(recording.duration_s), WINDOW_S)
    inputs = {name: np.zeros((len(windows), *model.network.shapes[name]), np.float32) for name in model.network.inputs}
    functions: dict[str, Callable[[], object]] = {
        "read": partial(pulsegate.read, export),
        "read, of a pandas frame": partial(pulsegate.read, build_frame(recording)),
        "load_model": pulsegate.load_model,
        "predict": partial(pulsegate.predict, recording, model),
        "measure_windows": partial(pulsegate.measure_windows, recording),
        "detect_beats": partial(pulsegate.detect_beats, recording),
        "detect_scrs": partial(pulsegate.detect_scrs, recording),
        "plot_recording": lambda: pulsegate.plot_recording(recording).savefig(export.with_suffix(".png")),
        "Model.run, of every window": partial(model.run, inputs),
        "Model.save": partial(model.save, export.with_suffix(".pgm")),
        "emd, of every window": partial(pulsegate.emd, windows),
    }
    return time_runners(functions, rounds=2)


def write_wesad_copies(directory: Path, copies: int) -> Path:
    """Each copy is slowed by 5% more than the last, so that it is neither a cached input nor a duplicate."""
    for export in sorted((get_data_directory() / "wesad").glob("*/*.zip")):
        original = pulsegate.read(export)
        for copy in range(copies):
            signals = {name: slow_signal(original.signals[name], 1 + 0.05 * copy) for name in STANDARD_RATES_HZ}
            subject = directory / f"{export.parent.name}-{copy}"
            subject.mkdir(parents=True)
            write_e4(replace(original, signals=signals), subject / "e4.zip")
            shutil.copyfile(export.parent / "labels.csv", subject / "labels.csv")
    return directory


def slow_signal(signal: pulsegate.Signal, factor: float) -> pulsegate.Signal:
    """As many samples as `signal` has, with time running `factor` times slower."""
    indices = np.arange(len(signal.values))
    return replace(signal, values=make_interp_spline(indices, signal.values, k=1)(indices / factor))


def benchmark_by_study_size(scratch: Path) -> None:
    studies = [write_wesad_copies(scratch / f"wesad-{copies}", copies) for copies in STUDY_COPIES]
    rows = [("predict IN...", *(str(measure_command("predict IN", *study.glob("*/e4.zip"))) for study in studies))]
    for measure, commands in ((measure_command, STUDY_COMMANDS), (measure_call, STUDY_CALLS)):
        for command in commands:
            rows.append((command, *(str(measure_without_cache(measure, command, study)) for study in studies)))
    print("Commands on copies of WESAD, in one process and with an empty cache: wall time and peak memory\n")
    print_table(("pulsegate", *(f"{15 * copies} subjects" for copies in STUDY_COPIES)), rows)


def benchmark_other_commands(scratch: Path) -> None:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"  # keeps its start-up notes out of the tables
    from plain_script import build_network

    model, random = build_network(), np.random.default_rng(0)
    model.save(scratch / "own.keras")
    np.savez(
        scratch / "own.npz",
        allow_pickle=False,
        **{tensor.name: random.normal(size=(256, *tensor.shape[1:])) for tensor in model.inputs},
    )
    imported = measure_command(f"import IN --calibration {scratch / 'own.npz'} -o OUT", scratch / "own.keras")
    rows = [
        (command, str(measure_command(command, rounds=10 if command == "--help" else 1))) for command in OTHER_COMMANDS
    ]
    print("The other commands. `bench power` is left out, since it runs for as long as it is told to\n")
    print_table(("pulsegate", "wall time and peak memory"), [*rows, ("import, of 256 examples", str(imported))])


if __name__ == "__main__":
    warnings.simplefilter("ignore", pulsegate.PulsegateWarning)
    with tempfile.TemporaryDirectory() as temporary:
        benchmark_by_length(Path(temporary))
        benchmark_other_commands(Path(temporary))
        benchmark_by_study_size(Path(temporary))
