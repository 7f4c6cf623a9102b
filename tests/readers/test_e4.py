import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, read
from pulsegate.synthetic import synthetic_recording
from support.e4 import format_e4_files, write_files

RECORDING = synthetic_recording(400)[0]
FILES = format_e4_files(RECORDING)


def edit_files(change):
    return {name: change(text) for name, text in FILES.items()}


def replace_dates(text):
    return text.replace("1700000000.000000", "2023-11-14 22:13:20").replace("1700000360.00", "2023-11-14 22:19:20")


VARIANTS = {
    "as exported": FILES,
    "dates": edit_files(replace_dates),
    "in a directory, with resource forks": {f"a/b/{name}": text for name, text in FILES.items()}
    | {"__MACOSX/a/BVP.csv": b"\0\5", "a/b/._BVP.csv": b"\0\5"},
    "renamed": {f"S02_{name}".replace(".", " (1)."): text for name, text in FILES.items()},
    "UTF-16": FILES | {"EDA.csv": FILES["EDA.csv"].encode("utf-16")},
    "a dot for a directory": {f"./{name}": text for name, text in FILES.items()},
    "backslashes": {f"a\\{name}": text for name, text in FILES.items()},
    "other case": {name.swapcase(): text for name, text in FILES.items()},
    "tags named after the subject": {name.replace("tags", "tags_S02"): text for name, text in FILES.items()},
    "empty IBI": FILES | {"IBI.csv": ""},
    "Windows": edit_files(lambda text: "\ufeff" + text.replace("\n", "\r\n")),
    "old Mac": edit_files(lambda text: text.replace("\n", "\r")),
    "decimal commas": edit_files(lambda text: text.replace(",", ";").replace(".", ",")),
    "quoted": edit_files(lambda text: re.sub(r"[-\d.]+", r'"\g<0>"', text)),
    "padded": edit_files(lambda text: text.replace("\n", ",,\n")),
    "a title and empty rows around": edit_files(lambda text: f"Session 1\n\n{text}\n\n"),
    "no last line end": edit_files(str.rstrip),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", ["export", "export.ZIP.zip"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_an_export_as_it_was_saved(tmp_path, variant, container):
    recording = read(write_files(VARIANTS[variant], tmp_path / container))
    assert (recording.start_unix_s, recording.tags_s) == (1_700_000_000, (360,))
    assert recording.signals.keys() == RECORDING.signals.keys()
    for name, signal in RECORDING.signals.items():
        np.testing.assert_array_equal(recording.signals[name].values, signal.values)
        assert recording.signals[name].rate_hz == signal.rate_hz


def test_bvp_and_eda_alone_are_enough_and_empty_tags_mean_none(tmp_path):
    recording = read(write_files({"BVP.csv": FILES["BVP.csv"], "EDA.csv": FILES["EDA.csv"], "tags.csv": ""}, tmp_path))
    assert (list(recording.signals), recording.tags_s) == (["bvp", "eda"], ())


def test_each_file_has_its_own_start(tmp_path):
    files = FILES | {"HR.csv": "1700000010.000000\n1.000000\n70.00\n71.00\n"}
    heart_rate = read(write_files(files, tmp_path)).signals["hr"]
    assert (heart_rate.start_s, heart_rate.values.tolist()) == (10, [70, 71])


def test_the_first_temperatures_may_be_out_of_range(tmp_path):
    files = FILES | {"TEMP.csv": FILES["TEMP.csv"].replace("4.000000\n", "4.000000\n" + "382.18\n" * 4)}
    assert "temp" in read(write_files(files, tmp_path)).signals


def test_a_damaged_optional_signal_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(PulsegateWarning, match="left out: TEMP.csv: the file is empty"):
        assert "temp" not in read(write_files(FILES | {"TEMP.csv": ""}, tmp_path)).signals


def replace_line(name, number, text):
    lines = FILES[name].split("\n")
    lines[number - 1] = text
    return FILES | {name: "\n".join(lines)}


def test_a_lost_sample_keeps_its_index(tmp_path):
    bvp = read(write_files(replace_line("BVP.csv", 13, "nan"), tmp_path)).signals["bvp"].values
    assert np.flatnonzero(bvp != RECORDING.signals["bvp"].values).tolist() == [10]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (FILES | {"BVP.csv": ""}, "BVP.csv: the file is empty"),
        (FILES | {"EDA.csv": "1700000000.0\n4.0\n"}, "EDA.csv: no samples"),
        (FILES | {"old/BVP.csv": FILES["BVP.csv"]}, "more than one recording"),
        (FILES | {"EDA.csv": FILES["EDA.csv"].encode("utf-16-le")}, "not UTF-8"),
        (replace_line("EDA.csv", 1, "yesterday"), "EDA.csv: line 1 should be the start"),
        (replace_line("EDA.csv", 1, "1.7E+09"), "lost its last digits"),
        (replace_line("EDA.csv", 1, "1700009000"), "cover different times"),
        (replace_line("BVP.csv", 2, "0"), "0 Hz is not plausible"),
        (replace_line("BVP.csv", 20_000, "4.5x"), "BVP.csv: line 20000: '4.5x' is not a number"),
        (replace_line("BVP.csv", 500, ""), "BVP.csv: line 500 is empty"),
        (replace_line("BVP.csv", 500, "1;2"), "line 500 has 2 cells"),
    ],
)
def test_an_error_names_its_cause(tmp_path, files, message):
    with pytest.raises(PulsegateError, match=message):
        read(write_files(files, tmp_path))


def test_a_truncated_file_keeps_its_complete_rows(tmp_path):
    lines = FILES["BVP.csv"].split("\n")
    with pytest.warns(PulsegateWarning, match="BVP.csv is cut off; its samples from 20.0 s on are lost"):
        recording = read(write_files(FILES | {"BVP.csv": "\n".join(lines[:1283])[:-1]}, tmp_path))
    np.testing.assert_array_equal(recording.signals["bvp"].values, RECORDING.signals["bvp"].values[:1280])


@pytest.mark.parametrize("second_start", ["1700000500.000000", "2023-11-14 22:21:40"])
def test_concatenated_exports_keep_the_gap_between_them(tmp_path, second_start):
    files = {name: text + text.replace("1700000000.000000", second_start) for name, text in FILES.items()}
    signals = read(write_files(files, tmp_path)).signals
    for name, signal in RECORDING.signals.items():
        np.testing.assert_array_equal(signals[name].get_segment(500, 900), signal.values)
        assert np.isnan(signals[name].get_segment(400, 500)).all()


def test_reading_an_export_does_not_import_pandas(tmp_path):
    script = "import sys, pulsegate; pulsegate.read(sys.argv[1]); assert not {'pandas', 'pyxdf'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, write_files(FILES, tmp_path / "r.zip")], check=True)


def test_real_exports_equal_a_plain_parse(data_directory):
    for path, directory in (
        (data_directory / "wesad/S2/S2_E4_Data.zip", ""),
        (data_directory / "cycling/S13.zip", "S13/"),
    ):
        recording = read(path)
        with zipfile.ZipFile(path) as archive:
            for name, scale in (("bvp", 1), ("eda", 1), ("acc", 64)):
                expected = np.loadtxt(archive.open(f"{directory}{name.upper()}.csv"), delimiter=",", skiprows=2)
                np.testing.assert_array_equal(recording.signals[name].values * scale, expected.astype(np.float32))
    assert (recording.start_unix_s, recording.tags_s[0]) == (1_361_801_956, 219)
