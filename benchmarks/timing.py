"""What the benchmarks share: one thread, a timer for functions and for commands, and a table."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Set on import, which must come before NumPy's. Commands that a benchmark starts inherit them.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
    os.environ[_variable] = "1"

PULSEGATE = str(Path(sys.executable).with_name("pulsegate"))
QUICK = "--quick" in sys.argv  # leave out the largest sizes


def get_data_directory() -> Path:
    if not os.environ.get("PULSEGATE_DATA"):
        sys.exit("Set PULSEGATE_DATA to the directory of real recordings.")
    return Path(os.environ["PULSEGATE_DATA"])


def time_runners(runners: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """The least processor time of each function, in seconds. They alternate, so load affects all alike."""
    best = dict.fromkeys(runners, float("inf"))
    for _ in range(rounds):
        for name, run in runners.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - start)
    return best


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s, {self.peak_mb:.0f} MB"


def run_command(command: Sequence[str | Path], rounds: int = 3) -> Cost:
    """The cost of a command's quickest run, start-up included. Its standard output is thrown away."""
    # Linux counts the memory of whatever starts a process towards that process's peak, so a bare Python starts it.
    launch = [sys.executable, "-S", __file__, *map(str, command)]
    costs = []
    for _ in range(rounds):
        result = subprocess.run(launch, capture_output=True, text=True, check=False)
        if result.returncode:
            sys.exit(f"{' '.join(launch[3:])} failed:\n{result.stderr}")
        costs.append(Cost(*json.loads(result.stdout)))
    return min(costs, key=lambda cost: cost.wall_s)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, with the first column to the left and the others to the right."""
    from pulsegate.writers.tables import format_table  # the launcher runs this file without site-packages

    print(format_table([header, *rows], markdown=True), end="\n\n", flush=True)


def _launch_command(command: list[str]) -> int:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    print(json.dumps([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6]))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_launch_command(sys.argv[1:]))
