"""Write a recording in each format that pulsegate reads. A writer takes a path without a suffix and returns its own."""

from datetime import UTC, datetime

import numpy as np

from support.e4 import write_e4, write_files
from support.xdf import encode_xdf_file, encode_xdf_stream

LABELS = {"bvp": "BVP", "eda": "EDA", "temp": "TEMP"}
UNITS = {"bvp": "", "eda": "uS", "temp": "degC"}
DIGITS = {"bvp": "%.2f", "eda": "%.6f", "temp": "%.2f"}


def get_timestamps(signal, origin_s=0.0):
    return origin_s + signal.start_s + np.arange(len(signal.values)) / signal.rate_hz


def _format_lines(template, *columns):
    return template * len(columns[0]) % tuple(np.column_stack(columns).ravel().tolist())


def write_csv_per_signal(recording, path):
    """As CogWear has them."""
    files = {
        f"empatica_{name}.csv": f"{name},time\n"
        + _format_lines(f"{DIGITS[name]},%.6f\n", signal.values, get_timestamps(signal, recording.start_unix_s))
        for name, signal in recording.signals.items()
        if name in LABELS
    }
    return write_files(files, path)


def format_csv(recording):
    """One row for each BVP sample. EDA fills every sixteenth."""
    bvp, eda = recording.signals["bvp"], recording.signals["eda"]
    rows = np.column_stack([get_timestamps(bvp, recording.start_unix_s), bvp.values]).reshape(len(eda.values), 32)
    return "time,bvp,eda\n" + _format_lines(
        "%.6f,%.2f,%.6f\n" + "%.6f,%.2f,\n" * 15, rows[:, :2], eda.values, rows[:, 2:]
    )


def write_csv(recording, path):
    path.with_suffix(".csv").write_text(format_csv(recording))
    return path.with_suffix(".csv")


def write_edf(recording, path, units=UNITS):
    import edfio

    start = datetime.fromtimestamp(recording.start_unix_s, UTC)
    signals = [
        edfio.EdfSignal(signal.values.astype(float), signal.rate_hz, label=LABELS[name], physical_dimension=units[name])
        for name, signal in recording.signals.items()
        if name in LABELS
    ]
    tags = [edfio.EdfAnnotation(tag, None, "button") for tag in recording.tags_s]
    edf = edfio.Edf(
        signals, recording=edfio.Recording(startdate=start.date()), starttime=start.time(), annotations=tags
    )
    edf.write(path.with_suffix(".edf"))
    return path.with_suffix(".edf")


def write_wfdb(recording, path):
    """Format 32, with sixteen BVP samples and one of EDA in each frame."""
    bvp, eda = recording.signals["bvp"].values, recording.signals["eda"].values
    frames = np.column_stack([bvp.reshape(-1, 16) * 100.0, eda.astype(float) * 1e6])
    np.rint(frames).astype("<i4").tofile(path.with_suffix(".dat"))
    start = datetime.fromtimestamp(recording.start_unix_s, UTC)
    path.with_suffix(".hea").write_text(
        f"{path.name} 2 4 {len(eda)} {start:%H:%M:%S %d/%m/%Y}\n"
        f"{path.name}.dat 32x16 100/NU 32 0 0 0 0 PLETH\n{path.name}.dat 32 1000000/uS 32 0 0 0 0 EDA\n"
    )
    return path.with_suffix(".hea")


def write_xdf(recording, path):
    streams = [
        encode_xdf_stream(
            number, f"wrist {number}", name.upper(), get_timestamps(signal, 5000.0), signal.values, signal.rate_hz
        )
        for number, (name, signal) in enumerate(recording.signals.items(), start=1)
    ]
    path.with_suffix(".xdf").write_bytes(encode_xdf_file(*streams))
    return path.with_suffix(".xdf")


def _infer_avro_schema(value, name="chunk"):
    if isinstance(value, dict):
        fields = [{"name": key, "type": _infer_avro_schema(member, f"{name}_{key}")} for key, member in value.items()]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": _infer_avro_schema(value[0] if value else 0)}
    return {int: "long", float: "float", str: "string", type(None): "null"}[type(value)]


def write_avro(record, path, codec="deflate"):
    import fastavro

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        fastavro.writer(file, _infer_avro_schema(record), [record], codec=codec)
    return path


def build_avro_record(recording, start_s, end_s, minor_version=5):
    """Each version of the schema gets its own fields for acceleration right, and the other's wrong."""
    part = recording.slice(start_s, end_s)

    def build_sensor(name, **fields):
        signal = part.signals[name]
        start_us = round((recording.start_unix_s + signal.start_s) * 1e6)
        return {
            "timestampStart": start_us,
            "samplingFrequency": signal.rate_hz,
            **(fields or {"values": signal.values.tolist()}),
        }

    span_g, factor = (16, 1.0) if minor_version < 5 else (4, 1 / 2048)
    imu = {"physicalMin": -span_g, "physicalMax": span_g, "digitalMin": -32768, "digitalMax": 32768}
    x, y, z = np.rint(part.signals["acc"].values.T * 2048).astype(int).tolist()
    tags = [round((recording.start_unix_s + tag) * 1e6) for tag in recording.tags_s if start_s <= tag < end_s]
    return {
        "schemaVersion": {"major": 6, "minor": minor_version, "patch": 0},
        "deviceSn": "A1",
        "rawData": {
            "accelerometer": build_sensor("acc", imuParams=imu | {"conversionFactor": factor}, x=x, y=y, z=z),
            "gyroscope": {"timestampStart": 0, "samplingFrequency": 0.0, "x": [], "y": [], "z": []},
            "bvp": build_sensor("bvp"),
            "eda": build_sensor("eda"),
            "temperature": build_sensor("temp"),
            "tags": {"tagsTimeMicros": tags},
        },
    }


def write_embraceplus(recording, path, chunk_s=1800):
    for start_s in range(0, int(recording.duration_s), chunk_s):
        write_avro(build_avro_record(recording, start_s, start_s + chunk_s), path / f"raw_data/v6/1-1-1_{start_s}.avro")
    return path


WRITERS = {
    "E4 zip": lambda recording, path: write_e4(recording, path.with_suffix(".zip")),
    "E4 directory": write_e4,
    "CSV, one file": write_csv,
    "CSV for each signal": write_csv_per_signal,
    "EmbracePlus Avro": write_embraceplus,
    "EDF": write_edf,
    "WFDB": write_wfdb,
    "XDF": write_xdf,
}
