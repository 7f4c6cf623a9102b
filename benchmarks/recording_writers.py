"""Write a recording in each benchmarked format. A writer takes a path without a suffix, and returns the one to read."""

import shutil
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import edfio
import fastavro
import numpy as np
import pandas as pd

from pulsegate import Recording, Signal

_DECIMAL_COUNTS = {"bvp": 2, "eda": 6, "temp": 2}
_AVRO_SENSORS = {"bvp": "bvp", "eda": "eda", "temp": "temperature", "acc": "accelerometer"}
_AVRO_CHUNK_S = 1800
_AVRO_TYPES = {int: "long", float: "float"}


def _list_timestamps(signal: Signal, origin_s: float | None) -> np.ndarray:
    return (origin_s or 0) + signal.start_s + np.arange(len(signal.values)) / signal.rate_hz


def _build_series(recording: Recording) -> dict[str, pd.Series]:
    series = {}
    for name, decimal_count in _DECIMAL_COUNTS.items():
        signal = recording.signals[name]
        index = pd.Index(_list_timestamps(signal, recording.start_unix_s), name="time")
        series[name] = pd.Series(signal.values.astype(np.float64).round(decimal_count), index, name=name)
    return series


def write_e4(recording: Recording, path: Path) -> Path:
    """A zip if `path` ends in .zip, and otherwise a directory."""
    directory = path.with_name(f"{path.stem}-files") if path.suffix == ".zip" else path
    directory.mkdir(parents=True)
    for name, signal in recording.signals.items():
        cell_formats = ["%d"] * 3 if name == "acc" else [f"%.{_DECIMAL_COUNTS.get(name, 2)}f"]
        header = [(recording.start_unix_s or 0) + signal.start_s, signal.rate_hz]
        text = "".join(", ".join([f"{value:.6f}"] * len(cell_formats)) + "\n" for value in header)
        values = (signal.values * (64 if name == "acc" else 1)).ravel().tolist()
        text += (",".join(cell_formats) + "\n") * len(signal.values) % tuple(values)
        (directory / f"{name.upper()}.csv").write_text(text)
    if directory != path:
        shutil.make_archive(str(path.with_suffix("")), "zip", directory)
        shutil.rmtree(directory)
    return path


def write_csv(recording: Recording, path: Path) -> Path:
    """A row for each BVP sample. EDA fills every sixteenth."""
    series = _build_series(recording)
    pd.DataFrame({name: series[name] for name in ("bvp", "eda")}).to_csv(path.with_suffix(".csv"))
    return path.with_suffix(".csv")


def write_csv_per_signal(recording: Recording, path: Path) -> Path:
    path.mkdir()
    for name, series in _build_series(recording).items():
        series.to_csv(path / f"wrist_{name}.csv")
    return path


def _infer_avro_schema(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        fields = [{"name": key, "type": _infer_avro_schema(member, f"{name}_{key}")} for key, member in value.items()]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": _AVRO_TYPES[type(value[0])]}
    return _AVRO_TYPES[type(value)]


def write_embraceplus(recording: Recording, path: Path) -> Path:
    path.mkdir()
    for start_s in range(0, int(recording.duration_s), _AVRO_CHUNK_S):
        sensors = {}
        for name, signal in recording.slice(start_s, start_s + _AVRO_CHUNK_S).signals.items():
            start_us = round(1e6 * ((recording.start_unix_s or 0) + start_s))
            sensor: dict[str, Any] = {"timestampStart": start_us, "samplingFrequency": signal.rate_hz}
            if name == "acc":
                sensor |= dict(zip("xyz", np.rint(2048 * signal.values.T).astype(int).tolist(), strict=True))
                sensor["imuParams"] = {"conversionFactor": 1 / 2048}
            else:
                sensor["values"] = signal.values.tolist()
            sensors[_AVRO_SENSORS[name]] = sensor
        record = {"schemaVersion": {"major": 6, "minor": 5, "patch": 0}, "rawData": sensors}
        with (path / f"{start_s}.avro").open("wb") as file:
            fastavro.writer(file, _infer_avro_schema(record, "chunk"), [record], codec="deflate")
    return path


def write_edf(recording: Recording, path: Path) -> Path:
    signals = [
        edfio.EdfSignal(series.to_numpy(), recording.signals[name].rate_hz, label=name)
        for name, series in _build_series(recording).items()
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(0, None, "start")]).write(path.with_suffix(".edf"))
    return path.with_suffix(".edf")


def write_wfdb(recording: Recording, path: Path) -> Path:
    """Format 32, with sixteen BVP samples and one EDA sample in each frame."""
    series = _build_series(recording)
    frames = np.column_stack([100 * series["bvp"].to_numpy().reshape(-1, 16), 1e6 * series["eda"]])
    np.rint(frames).astype("<i4").tofile(path.with_suffix(".dat"))
    signal_lines = f"{path.name}.dat 32x16 100/NU 32 0 0 0 0 PLETH\n{path.name}.dat 32 1000000/uS 32 0 0 0 0 EDA\n"
    path.with_suffix(".hea").write_text(f"{path.name} 2 4 {len(frames)}\n{signal_lines}")
    return path.with_suffix(".hea")


def write_xdf(recording: Recording, path: Path) -> Path:
    """As LabRecorder writes it: for each stream, a chunk of samples twice a second and a clock offset every five."""
    chunks = []  # the time of writing, the tag, the stream's ID and the content
    for stream_id, (name, signal) in enumerate(recording.signals.items()):
        values = signal.values.reshape(len(signal.values), -1)
        fields = {"name": name, "channel_count": values.shape[1], "nominal_srate": signal.rate_hz}
        xml = "".join(f"<{key}>{value}</{key}>" for key, value in (fields | {"channel_format": "float32"}).items())
        chunks.append((0.0, 2, stream_id, f"<info>{xml}</info>".encode()))
        samples = np.empty(len(values), [("size", "u1"), ("time", "<f8"), ("values", "<f4", values.shape[1:])])
        samples["size"], samples["time"], samples["values"] = 8, _list_timestamps(signal, 5000), values
        for index, part in enumerate(samples.reshape(-1, round(signal.rate_hz / 2))):
            chunks.append((part["time"][0], 3, stream_id, bytes([1, len(part)]) + part.tobytes()))
            if index % 10 == 0:
                chunks.append((part["time"][0], 4, stream_id, struct.pack("<dd", part["time"][0], 0)))
    with path.with_suffix(".xdf").open("wb") as file:
        file.write(b"XDF:")
        for _, tag, stream_id, content in sorted(chunks):
            file.write(struct.pack("<BIHI", 4, len(content) + 6, tag, stream_id) + content)
    return path.with_suffix(".xdf")


WRITERS: dict[str, Callable[[Recording, Path], Path]] = {
    "E4 zip": lambda recording, path: write_e4(recording, path.with_suffix(".zip")),
    "E4 directory": write_e4,
    "CSV, one file": write_csv,
    "CSV for each signal": write_csv_per_signal,
    "EmbracePlus Avro": write_embraceplus,
    "EDF": write_edf,
    "WFDB": write_wfdb,
    "XDF": write_xdf,
}
