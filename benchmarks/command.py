"""The whole `pulsegate predict` command, start-up included, against a plain PyEMD and Keras script.

With --quick, 24 hours is left out.
"""

from timing import PULSEGATE, get_data_directory, print_table, run_command

# isort: split
import sys
import tempfile
from pathlib import Path

from recording_writers import write_e4
from recordings import LENGTHS_S, build_long_recording

MODELS = ("default", "siamese")


def compare_commands(export: Path, rounds: int) -> list[str]:
    script = run_command([sys.executable, Path(__file__).with_name("plain_script.py"), export], rounds)
    costs = [run_command([PULSEGATE, "predict", export, "--model", model], 2 * rounds + 1) for model in MODELS]
    return [*(f"{cost}, {script.wall_s / cost.wall_s:.0f}x" for cost in costs), str(script)]


def main(scratch: Path) -> None:
    rows = [["WESAD's S2, 131 minutes", *compare_commands(get_data_directory() / "wesad/S2/S2_E4_Data.zip", rounds=2)]]
    for name, seconds in LENGTHS_S.items():
        rows.append(
            [name, *compare_commands(write_e4(build_long_recording(seconds), scratch / f"{seconds}.zip"), rounds=1)]
        )
    print("On one thread, the quickest run: wall time, peak memory, and times the script's speed\n")
    print_table(("", *(f"predict --model {model}" for model in MODELS), "PyEMD and Keras script"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
