import gzip
import re
import zipfile
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, read
from pulsegate.readers import table
from pulsegate.synthetic import synthetic_recording
from support.e4 import write_files
from support.formats import format_csv

RECORDING = synthetic_recording(40)[0]
BVP, EDA = RECORDING.signals["bvp"].values, RECORDING.signals["eda"].values
CLEAN = format_csv(RECORDING)
START = RECORDING.start_unix_s


def read_text(tmp_path, text, **options):
    return read(write_files({"r.csv": text}, tmp_path) / "r.csv", **options)


def replace_times(format_time, header="time"):
    return re.sub(r"(?m)^[\d.]+", lambda time: format_time(float(time[0])), CLEAN).replace("time", header)


def replace_dates(pattern, hours=0):
    zone = timezone(timedelta(hours=hours))
    return replace_times(lambda time: format(datetime.fromtimestamp(time, zone), pattern))


def edit_rows(change):
    header, *lines = CLEAN.splitlines()
    return "\n".join([header, *change(lines)]) + "\n"


PAST_MIDNIGHT = replace_times(
    lambda time: f"{datetime(2023, 1, 1, 23, 59, 45) + timedelta(seconds=time - START):%X.%f}"
)
VARIANTS = {
    "clean": (CLEAN, START),
    "semicolons and decimal commas": (CLEAN.replace(",", ";").replace(".", ","), START),
    "quoted decimal commas": (re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN), START),
    "tabs": (CLEAN.replace(",", "\t"), START),
    "spaces after commas": (CLEAN.replace(",", ", "), START),
    "Windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"), START),
    "other names": (CLEAN.replace("time,bvp,eda", "Timestamp,PPG_raw,GSR (µS)"), START),
    "title rows": ("sep=,\nEDA\nExported, at some time,\n,,\n" + CLEAN, START),
    "empty rows": (CLEAN.replace("0\n", "0\n,,\n\n"), START),
    "a row of dashes": (edit_rows(lambda lines: ["-,-,-", *lines]), START),
    "other columns": (CLEAN.replace("\n", ',"sitting, still"\n'), START),
    "a column of labels": (CLEAN.replace("\n", ",rest\n"), START),
    "from R": (re.sub(r"(?m)^(?=.)", '"1",', CLEAN.replace(",\n", ",NA\n")), START),
    "every cell quoted": (re.sub(r"(?m)(?<![^,\n])[^,\n]+", r'"\g<0>"', CLEAN), START),
    "a delimiter after each row": (edit_rows(lambda lines: [f"{line}," for line in lines]), START),
    "an empty line after each row": (CLEAN.replace("\n", "\r\r\n"), START),
    "newest first": (edit_rows(reversed), START),
    "a row twice": (edit_rows(lambda lines: lines[:33] + lines[32:]), START),
    "each row twice": (edit_rows(lambda lines: [line for line in lines for _ in range(2)]), START),
    "each packet twice": (edit_rows(lambda lines: np.repeat(np.reshape(lines, (-1, 16)), 2, axis=0).flat), START),
    "two files that overlap": (edit_rows(lambda lines: [*lines[:2000], "time,bvp,eda", *lines[1000:]]), START),
    "two files in the wrong order": (edit_rows(lambda lines: lines[1280:] + lines[:1280]), START),
    "a stray timestamp": (CLEAN.replace(f"{START + 10.5:.6f}", "0"), START),
    "a stray first timestamp": (CLEAN.replace(f"{START:.6f}", "0"), START),
    "a row of units": (CLEAN.replace("time,bvp,eda", "time,bvp,gsr\ns,mV,uS"), START),
    "spaces between cells": (CLEAN.replace(",\n", ",nan\n").replace(",", " ").replace("time", "# time"), START),
    "a second time column": (
        re.sub(r"(?m)^[\d.]+", lambda time: f"{float(time[0]) - START},{time[0]}", CLEAN).replace(
            "time", "time,unix_timestamp"
        ),
        START,
    ),
    "zeros after a power loss": (CLEAN + "\0" * 500, START),
    "a counter that overflows": (
        replace_times(lambda time: f"{(1e6 * (time - START) - 2e7) % 2**32:.0f}", "micros"),
        None,
    ),
    "serial dates": (replace_times(lambda time: f"{25569 + time / 86400:.10f}"), None),
    "fractions of a day": (replace_times(lambda time: f"{time % 86400 / 86400:.10f}"), None),
    "another epoch": (replace_times(lambda time: f"{1e9 * (time - 946_684_800):.0f}"), None),
    ".NET ticks": (replace_times(lambda time: f"{round(time * 1e7) + 621_355_968_000_000_000}"), None),
    "unpadded milliseconds": (replace_times(lambda time: f"10:20:{int(time - START)}:{int(time % 1 * 1000)}"), None),
    "unpadded milliseconds in a number": (replace_times(lambda time: f"{int(time)}.{int(time % 1 * 1000)}"), START),
    "names of months": (replace_dates("%d %b %Y %H:%M:%S.%f UTC"), START),
    "exponents": (replace_times(lambda time: f"{time:.18e}"), START),
    "seconds": (replace_times(lambda time: f"{time - START}"), None),
    "rounded milliseconds": (replace_times(lambda time: f"{1000 * (time - START):.0f}", "time_ms"), None),
    "Unix milliseconds": (replace_times(lambda time: f"{1000 * time:.0f}"), START),
    "Unix nanoseconds": (replace_times(lambda time: f"{1e9 * time:.0f}"), START),
    "dates with a zone": (replace_dates("%Y-%m-%dT%H:%M:%S.%f%z", hours=2), START),
    "dates with none": (replace_dates("%d.%m.%Y %H:%M:%S.%f"), None),
    "American dates": (replace_dates("%m/%d/%Y %I:%M:%S.%f %p UTC"), START),
    "elapsed hours, minutes and seconds": (replace_times(lambda time: f"{timedelta(seconds=time - START)}"), None),
    "times of day, past midnight": (PAST_MIDNIGHT, None),
    "the same, newest first": ("time,bvp,eda\n" + "".join(PAST_MIDNIGHT.splitlines(keepends=True)[:0:-1]), None),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parser", ["pandas", "loadtxt", "csv module"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_it_was_saved(tmp_path, monkeypatch, variant, parser):
    monkeypatch.setattr(table, "_HAS_COMPILED_LOADTXT", parser != "csv module")
    if parser == "pandas":
        monkeypatch.setattr(table, "_LONG_BLOCK_CHARACTERS", 20_000)
    text, start_unix_s = VARIANTS[variant]
    recording = read_text(tmp_path, text)
    assert recording.start_unix_s == start_unix_s
    for name, rate_hz, values in (("bvp", 64, BVP), ("eda", 4, EDA)):
        assert (recording.signals[name].rate_hz, recording.signals[name].start_s) == (rate_hz, 0)
        np.testing.assert_array_equal(recording.signals[name].values, values)


def test_a_gzip_file(tmp_path):
    (tmp_path / "r.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    np.testing.assert_array_equal(read(tmp_path / "r.csv.gz").signals["bvp"].values, BVP)


@pytest.mark.parametrize("container", ["directory", "r.zip"])
def test_text_files_in_a_directory_or_zip(tmp_path, container):
    files = {
        "bvp.txt": format_column("bvp", BVP),
        "eda.txt": format_column("eda", EDA),
        "labels.csv": "start,end,label\n",
    }
    signals = read(write_files(files, tmp_path / container), rates_hz={"bvp": 64, "eda": 4}).signals
    np.testing.assert_array_equal(signals["bvp"].values, BVP)
    np.testing.assert_array_equal(signals["eda"].values, EDA)


def test_notes_beside_a_csv_file_are_not_read(tmp_path):
    directory = write_files({"r.csv": CLEAN, "notes.txt": "Größe".encode("latin-1")}, tmp_path)
    np.testing.assert_array_equal(read(directory).signals["bvp"].values, BVP)


def test_the_timezone_option_dates_local_times(tmp_path):
    assert (
        read_text(tmp_path, replace_dates("%Y-%m-%d %H:%M:%S.%f", hours=1), timezone="Europe/Berlin").start_unix_s
        == START
    )


def test_columns_by_the_users_names(tmp_path):
    text = CLEAN.replace("time,bvp,eda", "clock,Green LED,A0 [nS]")
    recording = read_text(tmp_path, text, columns={"time": "clock", "bvp": "green led", "eda": "A0"})
    np.testing.assert_array_equal(recording.signals["bvp"].values, BVP)
    np.testing.assert_allclose(recording.signals["eda"].values, EDA / 1000, rtol=1e-6)


def format_column(name, values):
    return f"{name}\n" + "".join(f"{value:.9g}\n" for value in values)


@pytest.mark.parametrize(
    ("label", "values", "options"),
    [
        ("EDA [S]", EDA * 1e-6, {}),
        ("eda_mS", EDA * 1e-3, {}),
        ("Skin resistance (kΩ)", 1e3 / EDA, {}),
        ("GSR (MOhm)", 1 / EDA, {}),
        ("gsr", 1e6 / EDA, {"units": {"GSR": "ohms"}}),
    ],
)
def test_units_are_converted(tmp_path, label, values, options):
    eda = read_text(tmp_path, format_column(label, values), rates_hz={"eda": 4}, **options).signals["eda"]
    np.testing.assert_allclose(eda.values, EDA, rtol=1e-6)


def test_one_column_of_three_decimals_is_not_taken_for_thousands(tmp_path):
    assert read_text(tmp_path, "eda\n1.250\n1.375\n", rates_hz={"eda": 4}).signals["eda"].values.tolist() == [
        1.25,
        1.375,
    ]


def test_an_inverted_pulse_on_an_offset_loses_no_digit(tmp_path):
    text = format_column("ppg", 100_000 - BVP.astype(float).round(2))
    bvp = read_text(tmp_path, text, rates_hz={"*": 64}, invert_pulse=True).signals["bvp"]
    np.testing.assert_array_equal(bvp.values, BVP)


def test_a_unit_that_is_assumed_draws_a_warning(tmp_path):
    with pytest.warns(PulsegateWarning, match="has no unit and is read as µS"):
        read_text(tmp_path, CLEAN.replace("eda", "gsr"))


def test_files_named_after_their_signals(tmp_path):
    files = {
        "left_ppg.csv": "time,value\n" + "".join(f"{7 + step / 20},{step}\n" for step in range(100)),
        "acc.csv": "time,x (m/s²),y (m/s²),z (m/s²)\n" + "".join(f"{8 + step / 10},0,0,9.80665\n" for step in range(9)),
        "labels.csv": "start_s,end_s,label\n",
        "notes.csv": "who,what\n",
    }
    signals = read(write_files(files, tmp_path)).signals
    assert (signals["bvp"].rate_hz, signals["bvp"].values[99]) == (20, 99)
    assert (signals["acc"].start_s, signals["acc"].values[0].tolist()) == (1, [0, 0, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_column("bvp", BVP), "no timestamps and no rate; specify the rate with --rate bvp=HZ"),
        (replace_times(lambda time: f"{1000 * (time - START)}"), "0.064 Hz is not plausible.*--unit time=ms"),
        (replace_times(lambda time: f"{time:.5E}"), "lost digits in a spreadsheet"),
        (replace_times(lambda time: f"{time // 30 * 30}"), "resolution of 30 s.*lost digits"),
        (replace_times(lambda time: f"{(time - START) % 20}"), "time steps back.*joined sessions"),
        (CLEAN.replace("eda", "eda (S)"), "not plausible; specify its unit"),
        (CLEAN.replace("eda", "eda (volts)"), "'volts' is not a unit of eda"),
        (CLEAN.replace("eda", "resistance"), "--unit eda=UNIT"),
        (CLEAN.replace("bvp,eda", "ppg,pleth"), "bvp could be 'ppg' in r or 'pleth' in r"),
        (CLEAN.replace("bvp,eda", "a,b"), r"found: time, a, b\); choose with --column"),
        (replace_times(lambda time: f"{1e9 * (time - START)}"), "--unit time=ns"),
        (format_column("bvp", BVP) * 2, "line 2562 repeats the header"),
        (CLEAN.replace(".", ","), "line 2 has 6 cells, and the header has 3"),
        (replace_dates("%d/%m/%Y %H:%M:%S.%f").replace("14/11", "04/11"), "order of day and month"),
        (CLEAN[:-12] + "\n", "line 2561 has 1 cells"),
        (CLEAN + "Total,1,2\n", "line 2562: 'Total' is not a number"),
        (CLEAN.replace(f"{START + 1:.6f},", ","), "line 66 has samples and no timestamp"),
    ],
    ids=range(17),
)
def test_an_ambiguous_table_is_rejected(tmp_path, text, message):
    with pytest.raises(PulsegateError, match=message):
        read_text(tmp_path, text)


def test_lost_rows_and_empty_cells_are_gaps_and_nothing_moves(tmp_path):
    text = edit_rows(lambda lines: lines[:640] + lines[1280:]).replace(
        f"{START + 30:.6f},{BVP[1920]:.2f}", f"{START + 30},"
    )
    expected = BVP.copy()
    expected[640:1280] = expected[1920] = np.nan
    np.testing.assert_array_equal(read_text(tmp_path, text).signals["bvp"].values, expected)


def test_empty_cells_at_the_start_do_not_move_the_clock(tmp_path):
    recording = read_text(
        tmp_path, edit_rows(lambda lines: [f"{START - 20 + row / 64},," for row in range(1280)] + lines)
    )
    assert (recording.start_unix_s, recording.signals["bvp"].start_s) == (START - 20, 20)


@pytest.mark.parametrize("lost_character_count", [2, 5, 12, 20])
def test_a_truncated_table_keeps_its_complete_rows(tmp_path, lost_character_count):
    text = CLEAN[: CLEAN.index(f"{START + 30 + 1 / 64:.6f}") - lost_character_count]
    with pytest.warns(PulsegateWarning, match="r.csv is cut off; its samples from 30.0 s on are lost"):
        signals = read_text(tmp_path, text).signals
    np.testing.assert_array_equal(signals["bvp"].values, BVP[:1920])
    np.testing.assert_array_equal(signals["eda"].values, EDA[:120])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (format_column("", BVP), {"rates_hz": {"bvp": 64}}),
        (CLEAN.partition("\n")[2], {"columns": {"time": "1", "bvp": "2", "eda": "3"}, "units": {"eda": "uS"}}),
    ],
    ids=["one column", "numbered columns"],
)
def test_a_table_with_no_header(tmp_path, text, options):
    with pytest.raises(PulsegateError, match=r"found: 1.*--column bvp=NAME.*--rate HZ"):
        read_text(tmp_path, text)
    np.testing.assert_array_equal(read_text(tmp_path, text, **options).signals["bvp"].values, BVP)


@pytest.mark.parametrize("timezone_name", ["Europe/Berlin", None])
@pytest.mark.parametrize("change", ["2024-03-31T01:00Z", "2024-10-27T01:00Z"], ids=["spring", "autumn"])
def test_local_times_run_through_daylight_saving(tmp_path, change, timezone_name):
    start_s, zone = datetime.fromisoformat(change).timestamp() - 20, ZoneInfo("Europe/Berlin")
    text = replace_times(lambda time: f"{datetime.fromtimestamp(time - START + start_s, zone):%F %T.%f}")
    recording = read_text(tmp_path, text, timezone=timezone_name)
    assert recording.start_unix_s == (start_s if timezone_name else None)
    np.testing.assert_array_equal(recording.signals["bvp"].values, BVP)


def test_files_with_times_of_day_may_start_on_either_side_of_midnight(tmp_path):
    files = {
        "eda.csv": "time,eda\n23:59:59,1\n0:00:00,2\n0:00:01,3\n",
        "temp.csv": "time,temp\n0:00:00,30\n0:00:01,31\n",
    }
    assert read(write_files(files, tmp_path)).signals["temp"].start_s == 1


def test_a_truncated_gzip_file_keeps_its_complete_rows(tmp_path):
    content = gzip.compress(CLEAN.encode())
    with pytest.warns(PulsegateWarning, match=r"cut off; its samples from 3\d\.\d s on"):
        values = read(write_files({"r.csv.gz": content[:-1000]}, tmp_path) / "r.csv.gz").signals["bvp"].values
    np.testing.assert_array_equal(values, BVP[: len(values)])


def test_a_date_column_dates_times_of_day(tmp_path):
    text = replace_dates("%Y-%m-%d,%H:%M:%S.%f").replace("time", "date,time")
    assert read_text(tmp_path, text, timezone="UTC").start_unix_s == START


def test_integers_with_no_header_are_not_taken_for_decimal_commas(tmp_path):
    text = "".join(f"{1_700_000_000_000 + 40 * index},{index % 7}\n" for index in range(200))
    bvp = read(write_files({"ppg.csv": text}, tmp_path)).signals["bvp"]
    assert (bvp.rate_hz, bvp.values[:3].tolist()) == (25, [0, 1, 2])


def test_each_sensor_may_have_rows_of_its_own(tmp_path):
    text = re.sub(r"(?m)^([\d.]+),([-\d.]+),([\d.]+)$", r"\1,\2,\n\1,,\3", CLEAN)
    signals = read_text(tmp_path, text).signals
    np.testing.assert_array_equal(signals["bvp"].values, BVP)
    np.testing.assert_array_equal(signals["eda"].values, EDA)


def test_a_table_of_many_blocks(tmp_path):
    recording = synthetic_recording(2400)[0]
    actual = read_text(tmp_path, format_csv(recording))
    for name in ("bvp", "eda"):
        np.testing.assert_equal(vars(actual.signals[name]), vars(recording.signals[name]))


def test_cogwear_with_either_watch(data_directory):
    with zipfile.ZipFile(data_directory / "cogwear.zip") as archive:
        directory = zipfile.Path(archive, "pilot/2/baseline/")
        with pytest.warns(PulsegateWarning, match="took 'bvp' in empatica_bvp"):
            e4 = read(directory).signals["bvp"]
        samsung = read(directory, columns={"bvp": "samsung_bvp"}).signals["bvp"]
    assert (e4.rate_hz, samsung.rate_hz) == (64, 25)

    def estimate_heart_rate(bvp):
        spectrum = np.abs(np.fft.rfft(np.diff(bvp.get_segment(60, 120))))
        return 50 + np.convolve(spectrum, np.ones(5), "same")[50:120].argmax()

    assert estimate_heart_rate(samsung) == pytest.approx(estimate_heart_rate(e4), abs=4)
