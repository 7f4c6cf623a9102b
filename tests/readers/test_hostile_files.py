"""Small files that claim to be huge, and seeded damage to good ones."""

import gzip
import io
import random
import struct
import warnings
import zipfile

import fastavro
import numpy as np
import pandas as pd
import pytest

from pulsegate import PulsegateError, PulsegateWarning, predict, read
from pulsegate.core import limits
from pulsegate.synthetic import synthetic_recording
from support.cli import run_limited
from support.e4 import write_files
from support.formats import WRITERS, build_avro_record, format_csv, write_avro
from support.xdf import encode_chunk, encode_xdf_file, encode_xdf_stream

RECORDING = synthetic_recording(32)[0]
FUZZ_ROUND_COUNT = 50
E4_HEADER = b"1700000000.0\n64.0\n"


def write_zip_bomb(directory):
    return write_files({"BVP.csv": E4_HEADER + b"0\n" * 20_000_000}, directory / "r.zip")


def write_zip_with_a_false_size(directory):
    path = write_files({"BVP.csv": E4_HEADER + b"0\n" * 100}, directory / "r.zip")
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 2**32 - 2)
    path.write_bytes(content)
    return path


def write_bzip2_member(directory):
    with zipfile.ZipFile(directory / "r.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("BVP.csv", E4_HEADER)
    return directory / "r.zip"


def build_writer(name, content):
    return lambda directory: write_files({name: content()}, directory) / name


def write_sparse_file(directory):
    with (directory / "r.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    return directory / "r.csv"


def write_avro_chunks_apart(directory):
    record = build_avro_record(RECORDING, 0, 32)
    write_avro(record, directory / "a.avro")
    record["rawData"]["bvp"]["timestampStart"] += 13 * 86_400 * 10**6
    write_avro(record, directory / "b.avro")
    return directory


def write_avro_array_of_nothing(directory):
    schema = {
        "type": "record",
        "name": "r",
        "fields": [{"name": "rawData", "type": {"type": "array", "items": "null"}}],
    }
    with (directory / "r.avro").open("wb") as file:
        fastavro.writer(file, schema, [{"rawData": [None]}])
    return directory / "r.avro"


def write_avro_record_of_nothing(directory):
    """Each level holds the one below it twice, which makes 2**60 fields of no bytes."""
    schema, name = "null", "null"
    for level in range(60):
        fields = [{"name": "a", "type": schema}, {"name": "b", "type": name}]
        schema, name = {"type": "record", "name": f"r{level}", "fields": fields}, f"r{level}"
    with (directory / "r.avro").open("wb") as file:
        fastavro.writer(file, schema, [], sync_marker=bytes(range(16)))
        file.write(b"\x02\x00" + bytes(range(16)))  # one record, of no bytes
    return directory / "r.avro"


def encode_xdf_with_many_channels():
    stream = encode_xdf_stream(1, "a long name to shorten", "PPG", [0, 1], [0, 1], 64)
    return (
        encode_xdf_file(stream).replace(b"a long name to shorten", b"shorter name ").replace(b"t>1<", b"t>1000000000<")
    )


def encode_short_stream(stream_id, **timing):
    return encode_xdf_stream(stream_id, "band", "PPG", np.arange(64) / 64, np.arange(64), 64, **timing)


def write_wfdb_of_many_samples(directory):
    return (
        write_files({"r.hea": "r 1 360 400000000\nr.dat 16 200 16 0 0 0 0 ECG\n", "r.dat": b"00"}, directory) / "r.hea"
    )


OVERSIZED = {
    "zip bomb": (write_zip_bomb, "200 times its size"),
    "false size in a zip": (write_zip_with_a_false_size, "200 times its size"),
    "odd name": (lambda directory: write_files({"//a/BVP.csv": ""}, directory / "r.zip"), "malformed"),
    "bzip2": (write_bzip2_member, "other than deflate"),
    "gzip bomb": (
        build_writer("r.csv.gz", lambda: gzip.compress(b"bvp\n") + gzip.compress(b"0\n" * 10**6) * 2000),
        "200 times",
    ),
    "sparse": (write_sparse_file, "over the limit of 8,000 MB"),
    "one line": (build_writer("r.csv", lambda: b"1," * 10**6), "a line of over"),
    "a year": (build_writer("r.csv", lambda: "time,bvp\n0,1\n0.02,2\n0.04,3\n31e6,4\n"), "over the limit of 14 days"),
    "all gap": (
        build_writer(
            "r.csv",
            lambda: "time,bvp\n" + "".join(f"{n / 256},1\n" for n in [*range(99), *range(256_000_000, 256_000_099)]),
        ),
        "gaps",
    ),
    "avro gap": (write_avro_chunks_apart, "at the gaps"),
    "avro nulls": (write_avro_array_of_nothing, "not EmbracePlus"),
    "avro fields": (write_avro_record_of_nothing, "over 100,000 fields"),
    "xdf": (build_writer("r.xdf", encode_xdf_with_many_channels), "expected 1 to 2048"),
    "xdf streams": (
        build_writer("r.xdf", lambda: encode_xdf_file(*map(encode_short_stream, range(257)))),
        "256 streams",
    ),
    "xdf resets": (
        build_writer("r.xdf", lambda: encode_xdf_file(encode_short_stream(1, offsets=[(-n, n) for n in range(102)]))),
        "restarts over 100",
    ),
    "long line": (build_writer("r.csv", lambda: format_csv(RECORDING) + "0" * 70_000 + "\n"), "a line of over 65,536"),
    "wfdb": (write_wfdb_of_many_samples, "200 times its size"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", OVERSIZED)
def test_a_small_file_that_claims_to_be_huge_is_rejected_under_a_cap_on_memory_and_time(tmp_path, case):
    write, message = OVERSIZED[case]
    result = run_limited("inspect", write(tmp_path), DATA=600 * 10**6, CPU=20)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "ending",
    [struct.pack("<BQH", 8, 7 * 10**9, 3), encode_chunk(3, struct.pack("<IBI", 1, 4, 4 * 10**9))],
    ids=["length", "count"],
)
def test_an_xdf_chunk_that_claims_to_be_huge_is_skipped_under_the_same_cap(tmp_path, ending):
    path = write_files({"r.xdf": encode_xdf_file(encode_short_stream(1)) + ending}, tmp_path) / "r.xdf"
    result = run_limited("inspect", path, DATA=600 * 10**6, CPU=20)
    assert (result.returncode, result.stderr.count("\n")) == (0, 1)
    assert "1.0 s" in result.stderr


@pytest.mark.parametrize("row_index", [0, 5, 30_000])
def test_the_limit_on_a_line_is_exact_wherever_the_line_is(tmp_path, row_index):
    def read_with_line_of(character_count):
        lines = ["eda,note", *["1.5,"] * 40_000]
        lines[row_index] = lines[row_index].ljust(character_count, "x")
        return read(write_files({"r.csv": "\n".join(lines) + "\n"}, tmp_path) / "r.csv", rates_hz={"eda": 4})

    assert len(read_with_line_of(limits.LINE_CHARACTERS).signals["eda"].values) == 40_000
    with pytest.raises(PulsegateError, match="a line of over 65,536"):
        read_with_line_of(limits.LINE_CHARACTERS + 1)


@pytest.mark.slow
def test_a_model_that_unpacks_to_too_much_is_rejected(tmp_path):
    path = write_files({"model.json": b" " * 30_000_000}, tmp_path / "m.zip")
    assert "200 times its size" in run_limited("inspect", path, DATA=600 * 10**6, CPU=20).stderr


INSERTS = [b"\n", b",", b";", b".", b"-", b'"', b"\0", b"\xff", b"9" * 12, b"e99", b"nan", b"inf", b":", b" "]


def corrupt_bytes(content, rng):
    """Half of the changes fall in the first bytes, where the headers are."""
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 3])):
        index = rng.randrange(min(len(content), rng.choice([40, 1200, 10**9, 10**9])) or 1)
        match rng.randrange(5):
            case 0:
                content[index : index + 1] = [rng.randrange(256)]
            case 1:
                content[index:index] = rng.choice(INSERTS)
            case 2:
                insert = rng.choice(INSERTS)
                content[index : index + len(insert)] = insert
            case 3:
                del content[index : index + rng.choice([1, 7, 1000])]
            case 4:
                del content[index:]
    return content


def write_csv_with_dates(recording, path):
    frame = pd.read_csv(io.StringIO(format_csv(recording))).assign(note="sitting, still")
    frame.assign(time=pd.to_datetime(frame["time"], unit="s", utc=True)).to_csv(path.with_suffix(".csv"), index=False)
    return path.with_suffix(".csv")


def write_bare_avro(recording, path):
    """Without compression, damage reaches the records."""
    return write_avro(build_avro_record(recording, 0, recording.duration_s), path.with_suffix(".avro"), codec="null")


FUZZED = WRITERS | {"CSV with dates and quotes": write_csv_with_dates, "Avro, not compressed": write_bare_avro}


@pytest.mark.slow
@pytest.mark.parametrize("format", FUZZED)
def test_a_fuzzed_recording_gives_rows_or_one_line(tmp_path, format):
    path, rng, rejection_count = FUZZED[format](RECORDING, tmp_path / "r"), random.Random(0), 0
    assert [row["quality"] for row in predict(read(path), "siamese")] == ["ok"]
    originals = {file: file.read_bytes() for file in sorted(tmp_path.rglob("*")) if file.is_file()}
    for _ in range(FUZZ_ROUND_COUNT):
        target_file = rng.choice(list(originals))
        target_file.write_bytes(corrupt_bytes(originals[target_file], rng))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                rows = predict(read(path), "siamese")
                assert all(row["state"] == "unknown" or 0 <= row["p_stress"] <= 1 for row in rows)
            except PulsegateError:
                rejection_count += 1
        assert {warning.category for warning in caught} <= {PulsegateWarning, UserWarning}, caught[-1].message
        target_file.write_bytes(originals[target_file])
    # A checksum covers all of a zip or of compressed Avro, so nearly any damage to those is an error.
    assert 0 < rejection_count < FUZZ_ROUND_COUNT + (format in ("E4 zip", "EmbracePlus Avro"))
