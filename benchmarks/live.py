"""How long `pulsegate live` takes from a window's last sample to its row, and how its memory holds over a day.

The command runs as a process of its own and is timed from outside, so the pipes and the parsing count.
With --quick, the day is left out.
"""

from timing import PULSEGATE, QUICK, print_table

# isort: split
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pulsegate.signals.windows import MEMORY_S, WINDOW_S
from pulsegate.synthetic import synthetic_recording

TIMED_ROW_COUNT = 150
LOOP_S = 1080
RECORDING = synthetic_recording(LOOP_S)[0]
E4 = {"bvp": 64, "eda": 4, "temp": 4, "acc": 32}
SENDERS = {
    "pulse 64 Hz, skin 4 Hz": {"bvp": 64, "eda": 4},
    "all four signals of an E4": E4,
    "pulse 100 Hz, skin 10 Hz": {"bvp": 100, "eda": 10},
}


def iterate_lines_by_second(rates_hz: dict[str, int], seconds: int) -> Iterator[list[str]]:
    """Yield the lines of each second in turn, timestamped in whole milliseconds. The recording loops."""
    loop: list[list[tuple[int, str]]] = [[] for _ in range(LOOP_S)]
    for name, rate_hz in rates_hz.items():
        signal, indices = RECORDING.signals[name], np.arange(LOOP_S * rate_hz)
        channels = signal.values.reshape(len(signal.values), -1).T
        values = [
            np.interp(indices * signal.rate_hz / rate_hz, np.arange(len(axis)), axis).tolist() for axis in channels
        ]
        for index, *sample in zip(indices.tolist(), *values, strict=True):
            text = ",".join(f"{value:.4f}" for value in sample)
            loop[index // rate_hz].append((round(index % rate_hz * 1000 / rate_hz), f",{name},{text}\n"))
    for second in range(seconds):
        yield [f"{second * 1000 + ms}{text}" for ms, text in sorted(loop[second % LOOP_S])]


def start_live(*options: str) -> subprocess.Popen[str]:
    command = [PULSEGATE, "live", "-", "--unit", "time=ms", "--port", "0", *options]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def poll_page(link: str, done: threading.Event) -> None:
    """Request the view as often as an open page does."""
    while not done.wait(0.5):
        urllib.request.urlopen(f"{link}view").read()


def measure_latencies_ms(model: str, rates_hz: dict[str, int]) -> np.ndarray:
    """Time the rows that have three minutes of history, while a page is open."""
    times_s, done = [], threading.Event()
    with start_live("--model", model, "--step", "1") as process:
        assert process.stdin and process.stdout and process.stderr
        page = threading.Thread(target=poll_page, args=(process.stderr.readline().split()[-1], done))
        page.start()
        process.stdout.readline()
        for second, lines in enumerate(iterate_lines_by_second(rates_hz, MEMORY_S + 10 + TIMED_ROW_COUNT), start=1):
            print(*lines[:-1], sep="", end="", file=process.stdin, flush=True)
            time.sleep(0.03 if second > MEMORY_S else 0)  # a real sender's earlier samples are parsed long before
            sent_at = time.perf_counter()
            print(lines[-1], end="", file=process.stdin, flush=True)
            if second >= WINDOW_S:
                row = process.stdout.readline()
                times_s.append(time.perf_counter() - sent_at)
                assert f",{second}," in row and ",ok," in row, row
        done.set()
        page.join()
    return 1000 * np.array(times_s[-TIMED_ROW_COUNT:])


def measure_memory(hours: int) -> list[list[str]]:
    """Pipe lines in as fast as they are consumed, and sample the process's resident memory."""
    table, started_at = [], time.perf_counter()
    with start_live("--step", "60", "-o", "/dev/null") as process:
        assert process.stdin
        for second, lines in enumerate(iterate_lines_by_second({"bvp": 64, "eda": 4}, hours * 3600), start=1):
            process.stdin.write("".join(lines))
            if second in (3600, hours * 1800, hours * 3600):
                status = Path(f"/proc/{process.pid}/status").read_text()
                resident_mb = int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6
                table.append([f"{second / 3600:g}", f"{time.perf_counter() - started_at:.1f}", f"{resident_mb:.1f}"])
    assert process.returncode == 0
    return table


def main() -> None:
    table = []
    for model in ("default", "siamese"):
        for sender, rates_hz in SENDERS.items():
            percentiles = np.percentile(measure_latencies_ms(model, rates_hz), [50, 95, 100])
            table.append([f"{model}: {sender}", *(f"{percentile:.1f}" for percentile in percentiles)])
    print_table(["Last sample to row, ms", "median", "95%", "worst"], table)
    if not QUICK:
        print_table(["Hours of lines", "Wall time, s", "Resident memory, MB"], measure_memory(hours=24))


if __name__ == "__main__":
    main()
