"""Reading: every format by length, beside its library, and CSV as different programs save it, beside pandas.

With --quick, 24 hours is left out.
"""

from timing import PULSEGATE, get_data_directory, print_table, run_command, time_runners

# isort: split
import csv
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import fastavro
import numpy as np
import pandas as pd
import pyxdf
import wfdb
from recording_writers import WRITERS
from recordings import LENGTHS_S, build_frame, build_long_recording

import pulsegate

E4_FILES = ("BVP.csv", "EDA.csv", "TEMP.csv", "ACC.csv", "HR.csv")  # those that pulsegate reads


def read_e4_with_pandas(export: Path) -> object:
    directory = zipfile.Path(export) if export.suffix == ".zip" else export
    files = [directory / name for name in E4_FILES]
    return [pd.read_csv(file.open("rb"), header=None, skiprows=2) for file in files if file.exists()]


def read_with_loadtxt(directory: Path) -> object:
    return [np.loadtxt(path, delimiter=",", skiprows=2) for path in directory.iterdir()]


def read_with_fastavro(directory: Path) -> None:
    for path in directory.rglob("*.avro"):
        with path.open("rb") as file:
            list(fastavro.reader(file))


def read_with_edfio(path: Path) -> object:
    edf = edfio.read_edf(path)
    return [signal.data for signal in edf.signals], edf.annotations, edf.is_continuous


LIBRARIES: dict[tuple[str, str], Callable[[Path], object]] = {
    ("E4 zip", "pandas"): read_e4_with_pandas,
    ("E4 directory", "loadtxt"): read_with_loadtxt,
    ("CSV for each signal", "pandas"): lambda directory: list(map(pd.read_csv, directory.iterdir())),
    ("CSV, one file", "pandas"): pd.read_csv,
    ("EmbracePlus Avro", "fastavro"): read_with_fastavro,
    ("EDF", "edfio"): read_with_edfio,
    ("WFDB", "wfdb"): partial(wfdb.read_record, layout="expanded"),
    ("XDF", "pyxdf"): partial(pyxdf.load_xdf, dejitter_timestamps=False),
}


def time_against_library(path: Path, library: Callable[[Path], object], rounds: int) -> tuple[float, float]:
    """The milliseconds of `pulsegate.read`, and of the library alone."""
    pulsegate_s, library_s = time_runners(
        {"pulsegate": partial(pulsegate.read, path), "library": partial(library, path)}, rounds
    ).values()
    return 1e3 * pulsegate_s, 1e3 * library_s


def benchmark_formats(scratch_directory: Path) -> None:
    functions = {name: [name, library] for name, library in LIBRARIES}
    commands = {name: [name] for name, _ in LIBRARIES}
    for seconds in LENGTHS_S.values():
        recording = build_long_recording(seconds)
        for (name, _), library in LIBRARIES.items():
            with tempfile.TemporaryDirectory(dir=scratch_directory) as directory:
                path = WRITERS[name](recording, Path(directory, "recording"))
                pulsegate_ms, library_ms = time_against_library(path, library, rounds=2 if seconds > 7200 else 7)
                functions[name].append(
                    f"{pulsegate_ms:,.{1 if pulsegate_ms < 10 else 0}f} ms, {pulsegate_ms / library_ms:.1f}x"
                )
                commands[name].append(str(run_command([PULSEGATE, "inspect", path], rounds=2)))
    print("`pulsegate.read`: processor time, and as a multiple of the library's, which only parses\n")
    print_table(("", "Library", *LENGTHS_S), list(functions.values()))
    print("`pulsegate inspect`, start-up included: wall time and peak memory\n")
    print_table(("", *LENGTHS_S), list(commands.values()))


def benchmark_csv_variants(scratch_directory: Path) -> None:
    recording = build_long_recording(LENGTHS_S["2 hours"])
    frame = build_frame(recording)
    main_columns = frame[["time", "bvp", "eda"]]
    moments = pd.to_datetime(main_columns["time"], unit="s", utc=True)
    dates = {"parse_dates": ["time"], "date_format": "ISO8601"}
    european = {"sep": ";", "decimal": ","}
    # The table, how it is written, and what pandas must be told to read it.
    cases: dict[str, tuple[pd.DataFrame, dict[str, Any], dict[str, Any]]] = {
        "Time, BVP and EDA": (main_columns, {}, {}),
        "With temperature and motion": (frame, {}, {}),
        "With a column of labels": (
            main_columns.assign(label=np.where(main_columns.index // 50_000 % 2, "stress", "rest")),
            {},
            {},
        ),
        "Semicolons, decimal commas, CRLF": (main_columns, european | {"lineterminator": "\r\n"}, european),
        "Jittered timestamps": (build_frame(recording, jitter_s=0.01)[["time", "bvp", "eda"]], {}, {}),
        "17 digits": (main_columns.assign(bvp=main_columns["bvp"] / 700, eda=main_columns["eda"] / 7), {}, {}),
        "Exponents": (main_columns, {"float_format": "%.18e"}, {}),
        "Every cell quoted": (main_columns, {"quoting": csv.QUOTE_ALL}, {}),
        "ISO dates": (main_columns.assign(time=moments), {}, dates),
    }
    times = {
        "WESAD's S10, a real E4 zip": time_against_library(
            get_data_directory() / "wesad/S10/S10_E4_Data.zip", read_e4_with_pandas, 7
        )
    }
    for name, (table, write_options, read_options) in cases.items():
        table.to_csv(scratch_directory / "table.csv", index=False, **write_options)
        times[name] = time_against_library(
            scratch_directory / "table.csv", partial(pd.read_csv, **read_options), rounds=5
        )
    print("Two hours as CSV, with every cell filled: processor time\n")
    print_table(
        ("", "pulsegate.read ms", "pandas.read_csv ms", "multiple of pandas"),
        [
            (name, f"{pulsegate_ms:,.0f}", f"{library_ms:,.0f}", f"{pulsegate_ms / library_ms:.1f}")
            for name, (pulsegate_ms, library_ms) in times.items()
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        benchmark_formats(Path(temporary))
        benchmark_csv_variants(Path(temporary))
