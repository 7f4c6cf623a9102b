"""The rule for output files, in every command that writes one."""

import shutil
import signal
import subprocess
import zipfile
from functools import partial
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from pulsegate import PulsegateError, load_model
from pulsegate.bench.power import PowerRun
from pulsegate.cli.outputs import OutputKind, check_output
from pulsegate.models.model import get_model_path
from pulsegate.synthetic import synthetic_recording
from pulsegate.writers.plots import EVALUATION_CREATOR, LATENCY_CREATOR, save_figure
from support.cli import PULSEGATE, get_cli_error, run_cli, run_limited
from support.e4 import write_e4
from support.formats import write_wfdb
from support.live import wait_until
from support.studies import write_study

RECORDING, _ = synthetic_recording(120)
QUICK_RECIPE = "--recipe early-fusion:tree"
# Each command, and the name of its output.
WRITERS = {
    "predict": ("predict ann.zip -o", "out.csv"),
    "live": ("live ann.zip --speed inf --no-page -o", "out.csv"),
    "report": ("report ann.zip -o", "out.html"),
    "summarize": ("summarize sheet.csv -o", "out.csv"),
    "train": (f"train sheet.csv {QUICK_RECIPE} -o", "out.pgm"),
    "import": ("import net.keras --calibration x.npy -o", "out.pgm"),
    "evaluate --rows": (f"evaluate sheet.csv {QUICK_RECIPE} --jobs 1 --rows", "out.csv"),
    "evaluate --plot": (f"evaluate sheet.csv {QUICK_RECIPE} --jobs 1 --plot", "out.pdf"),
    "bench --plot": ("bench latency --windows 1 --plot", "out.png"),
    "bench --save-run": ("bench power --seconds 1 --save-run", "out.json"),
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_e4(RECORDING, tmp_path / "ann.zip")


@pytest.fixture
def sheet():
    rows = []
    for seed, name in enumerate(("ann", "ben", "cy")):
        write_e4(synthetic_recording(240, seed=seed)[0], Path(f"{name}.zip"))
        rows += [f"{name},{name}.zip,0,120,neutral\n", f"{name},{name}.zip,120,240,stress\n"]
    Path("sheet.csv").write_text("wearer,recording,start_s,end_s,label\n" + "".join(rows))


def assert_rejected(arguments, output, cause):
    """The command fails with `cause` and changes no file."""
    expected = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    result = run_cli(*arguments.split(), output)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == expected


@pytest.mark.parametrize("writer", WRITERS)
def test_an_unrelated_file_is_rejected_before_any_input_is_read(writer):
    arguments, name = WRITERS[writer]
    Path("ann.zip").unlink()
    Path(name).write_text("my notes")
    assert_rejected(arguments, name, "--overwrite")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_read_only_file_is_rejected_even_with_overwrite(writer):
    arguments, name = WRITERS[writer]
    Path(name).touch(0o444)
    assert_rejected(f"{arguments} {name}", "--overwrite", "read-only")


@pytest.mark.slow
@pytest.mark.usefixtures("sheet")
@pytest.mark.parametrize("writer", sorted(WRITERS.keys() - {"live", "import", "bench --save-run"}))
def test_overwrite_replaces_an_unrelated_file_and_a_second_run_replaces_its_own_output(writer):
    arguments, name = WRITERS[writer]
    Path(name).write_text("my notes")
    for flags in (["--overwrite"], []):
        previous_inode = Path(name).stat().st_ino
        result = run_cli(*arguments.split(), name, *flags)
        assert result.exit_code == 0, result.stderr
        assert Path(name).stat().st_ino != previous_inode
    assert sum(kind.matches_file(Path(name)) for kind in OutputKind) == 1


@pytest.mark.parametrize("writer", ["predict", "live"])
def test_an_empty_file_is_replaced(writer):
    arguments, name = WRITERS[writer]
    Path(name).touch()
    assert run_cli(*arguments.split(), name).exit_code == 0
    assert len(Path(name).read_text().splitlines()) == 1 + 7


def test_a_forgotten_output_name_does_not_replace_the_first_recording():
    write_e4(RECORDING, Path("ben.zip"))
    assert_rejected("predict -o ann.zip", "ben.zip", "ann.zip exists and is not a table of predictions")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("start_s,end_s,state,note\n0,30,calm,sat down\n", OutputKind.PREDICTIONS),
        ("start_s,end_s,heart_rate_bpm\n", OutputKind.PREDICTIONS),
        ("recording,start_s,end_s,state,p_neutral\n", OutputKind.MEASUREMENTS),
        ("wearer,task,start_s,end_s,label\n", OutputKind.SUMMARY),
        ("<!doctype html><title>My page</title>", OutputKind.REPORT),
        ('{"load": 1}', OutputKind.POWER_RUN),
    ],
)
def test_a_similar_file_is_not_of_the_same_kind(content, kind):
    Path("out").write_text(content)
    with pytest.raises(PulsegateError, match="--overwrite"):
        check_output(Path("out"), kind, False)


def test_a_saved_power_run_is_recognized():
    PowerRun("default on csim", ()).save(Path("run.json"))
    assert OutputKind.POWER_RUN.matches_file(Path("run.json"))


def test_only_a_pulsegate_model_is_a_model_file():
    with zipfile.ZipFile("other.zip", "w") as archive:
        archive.writestr("model.json", "{}")
    paths = [get_model_path("default"), Path("other.zip"), Path("ann.zip")]
    assert [OutputKind.MODEL.matches_file(path) for path in paths] == [True, False, False]


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_is_recognized_by_its_creator(suffix):
    path, kinds = Path(f"plot{suffix}"), (OutputKind.LATENCY_PLOT, OutputKind.EVALUATION_PLOT)
    for creator, expected in ((LATENCY_CREATOR, [1, 0]), (EVALUATION_CREATOR, [0, 1]), ("another program", [0, 0])):
        save_figure(Figure((1, 1)), path, creator, dpi=10)
        assert [kind.matches_file(path) for kind in kinds] == expected


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("predict ann.zip", "ann.zip"),
        ("predict ann.zip", "labels.csv"),
        ("predict e4", "e4/BVP.csv"),
        ("predict linked", "ann.zip"),
        ("predict ann.zip --model m.pgm", "m.pgm"),
        ("live e4 --no-page", "e4/BVP.csv"),
        ("live e4 --no-page", "labels.csv"),
        ("report ann.zip --labels x.npy", "x.npy"),
        ("summarize linked", "ann.zip"),
        ("train e4", "e4/EDA.csv"),
        ("import m.pgm --calibration x.npy", "m.pgm"),
        ("import m.pgm --calibration x.npy", "x.npy"),
    ],
)
@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_never_replaced_under_any_name(arguments, name, create_link):
    write_e4(RECORDING, Path("e4"))
    Path("labels.csv").write_text("start_s,end_s,label\n0,100,calm\n")
    Path("m.pgm").write_bytes(get_model_path("default").read_bytes())
    Path("x.npy").write_text("data")
    Path("linked").mkdir()
    Path("linked/session.zip").symlink_to("../ann.zip")
    create_link(Path("alias.html"), name)
    for output in ["alias.html"] if arguments.startswith("report") else ["alias.html", name]:
        assert_rejected(f"{arguments} --overwrite -o", output, "also an input")


@pytest.mark.usefixtures("sheet")
@pytest.mark.parametrize("writer", ["summarize", "train", "evaluate --rows"])
def test_a_sheet_and_the_recordings_that_it_names_are_inputs(writer):
    for name in ("sheet.csv", "ben.zip"):
        assert_rejected(WRITERS[writer][0], name, "also an input")
        assert_rejected(f"{WRITERS[writer][0]} {name}", "--overwrite", "also an input")


def test_a_sheet_in_a_study_protects_a_recording_outside_the_study():
    Path("study/ann").mkdir(parents=True)
    Path("study/ann/labels.csv").write_text("recording,start_s,end_s,label\n../../ann.zip,0,100,calm\n")
    assert_rejected("summarize study --overwrite -o", "ann.zip", "also an input")


def test_a_shipped_model_is_an_input_by_its_name():
    with pytest.raises(PulsegateError, match="also an input"):
        check_output(get_model_path("siamese"), OutputKind.PREDICTIONS, True, ["siamese"])


def test_the_samples_of_a_wfdb_record_are_an_input():
    header = write_wfdb(RECORDING, Path("record"))
    assert_rejected(f"predict {header} --overwrite -o", header.with_suffix(".dat"), "also an input")


def test_a_bids_sidecar_is_an_input():
    Path("task-rest_physio.json").write_text('{"SamplingFrequency": 64}')
    assert_rejected("predict sub-01/task-rest_physio.tsv.gz --overwrite -o", "task-rest_physio.json", "also an input")


def test_predictions_that_serve_as_labels_are_an_input():
    Path("labels.csv").write_text(run_cli("predict", "ann.zip", "--step", 30).stdout)
    assert_rejected("predict ann.zip -o", "labels.csv", "also an input")


def test_earlier_rows_in_the_directory_of_a_recording_are_replaced():
    write_e4(RECORDING, Path("e4"))
    for step_s, row_count in ((15, 7), (30, 4)):
        run_cli("predict", "e4", "--step", step_s, "-o", "e4/rows.csv")
        assert len(Path("e4/rows.csv").read_text().splitlines()) == 1 + row_count


def test_the_two_outputs_of_evaluate_must_differ():
    assert "both name" in get_cli_error("evaluate", "study", "--rows", "a.png", "--plot", "./a.png")


def test_saving_from_python_keeps_a_read_only_file():
    Path("m.pgm").touch(0o444)
    with pytest.raises(PulsegateError, match="read-only"):
        load_model().save("m.pgm")


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_run_with_a_failed_recording_writes_beside_the_earlier_file(flags):
    run_cli("predict", "ann.zip", "ann.zip", "-o", "rows.csv")
    complete = Path("rows.csv").read_text()
    for name in ("rows.partial.csv", "rows.partial-2.csv"):
        result = run_cli("predict", "ann.zip", "missing.zip", "-o", "rows.csv", *flags)
        assert result.exit_code == 1
        assert f"rows.csv is unchanged, and the output for the others is in {name}" in result.stderr
        assert Path(name).read_text().splitlines() == complete.splitlines()[: 1 + 7]
    assert Path("rows.csv").read_text() == complete


@pytest.mark.slow
def test_a_summary_that_lost_a_subject_is_written_beside_the_earlier_one():
    study = write_study(Path("study"), subjects=2, seconds=360)
    run_cli("summarize", study, "-o", "summary.csv")
    complete = Path("summary.csv").read_text()
    (study / "P2/labels.csv").unlink()
    assert "summary.csv is unchanged" in run_cli("summarize", study, "-o", "summary.csv").stderr
    assert Path("summary.csv").read_text() == complete
    assert Path("summary.partial.csv").read_text().splitlines() == [
        line for line in complete.splitlines() if not line.startswith("P2,")
    ]
    assert "unchanged" not in run_cli("summarize", study, "-o", "summary.partial.csv").stderr


STUDY_WRITERS = [
    ("summarize study -o", "out.xlsx"),
    ("report study -o", "out.html"),
    (f"train study {QUICK_RECIPE} -o", "out.pgm"),
    (f"evaluate study {QUICK_RECIPE} --jobs 1 --rows", "out.csv"),
    (f"evaluate study {QUICK_RECIPE} --jobs 1 --plot", "out.svg"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("arguments", "name"), STUDY_WRITERS)
def test_a_study_keeps_its_earlier_output_after_a_failure_but_not_after_a_deliberate_omission(arguments, name):
    study, output = write_study(Path("study"), subjects=4, seconds=480), Path(name)
    shutil.copytree(study / "P1", study / "P5")  # a duplicate
    (study / "results").mkdir()
    run_cli("measure", "ann.zip", "-o", study / "results/measures.csv")
    run_cli(*arguments.split(), output)
    previous_inode = output.stat().st_ino
    assert run_cli(*arguments.split(), output).exit_code == 0
    assert output.stat().st_ino != previous_inode

    complete, partial_path = output.read_bytes(), output.with_stem("out.partial")
    (study / "P2/labels.csv").unlink()
    result = run_cli(*arguments.split(), output)
    assert result.exit_code == 1
    assert result.stderr.endswith(f"{output} is unchanged, and the output for the others is in {partial_path}\n")
    assert output.read_bytes() == complete
    (kind,) = (kind for kind in OutputKind if kind.matches_file(output))
    assert kind.matches_file(partial_path)


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_file_unchanged():
    Path("rows.csv").write_text("earlier")
    result = run_limited("predict", "ann.zip", "-o", "rows.csv", "--overwrite", FSIZE=300)
    assert (result.returncode, result.stderr) == (1, "Error: cannot write rows.csv: File too large\n")
    assert {path.name for path in Path().iterdir()} == {"ann.zip", "rows.csv"}
    assert Path("rows.csv").read_text() == "earlier"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_full_disk_leaves_no_half_row_in_a_live_log(flags):
    arguments = ["live", "ann.zip", "--speed", "inf", "--no-page", *flags]
    expected_lines = run_cli(*arguments).stdout.splitlines(keepends=True)[:3]
    result = run_limited(*arguments, "-o", "log", FSIZE=len("".join(expected_lines)) + 20)
    assert (result.returncode, result.stderr) == (1, "Error: cannot write log: File too large\n")
    assert Path("log").read_text() == "".join(expected_lines)


def count_running_processes(session_id):
    count = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session, *_ = path.read_text().rpartition(")")[2].split()
        except OSError:  # the process has exited
            continue
        count += int(session) == session_id and state != "Z"
    return count


@pytest.mark.slow
@pytest.mark.parametrize(("signal_number", "job_count"), [(signal.SIGTERM, 2), (signal.SIGHUP, 1)])
def test_a_signal_leaves_no_temporary_file_and_no_worker(signal_number, job_count):
    command = [PULSEGATE, "predict", *["ann.zip"] * 5000, "--jobs", str(job_count), "-o", "rows.csv"]
    restore_default = partial(signal.signal, signal_number, signal.SIG_DFL)  # the tests may run under nohup
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=restore_default
    ) as process:
        wait_until(lambda: any(Path().glob(".rows.csv.*.part")))
        assert count_running_processes(process.pid) >= job_count
        process.send_signal(signal_number)
        assert process.wait(60) == 128 + signal_number
        wait_until(lambda: count_running_processes(process.pid) == 0, timeout_s=10)
        assert process.stderr.read() == b""
    assert [path.name for path in Path().iterdir()] == ["ann.zip"]
