"""The rule for output files, which every command applies before it starts work.

An existing file is replaced only if it is empty or an earlier output of the same kind. `--overwrite` lifts that, but
never for an input or a read-only file. A run in which recordings failed writes beside an earlier file.
"""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import click

from pulsegate.core.errors import PulsegateError, issue_warning
from pulsegate.core.files import PathLike, check_writable, is_standard_output
from pulsegate.writers.plots import EVALUATION_CREATOR, LATENCY_CREATOR
from pulsegate.writers.workbooks import import_openpyxl, is_workbook, read_own_header

_SIGNATURE_BYTES = 65_536  # read from each end of an existing file
_PARTIAL_STEM = re.compile(r".*\.partial(-\d+)?")


def _build_plot_signature(creator: str) -> bytes:
    name = re.escape(creator.encode())
    png = rb"\x89PNG.*tEXtCreator\0" + name
    svg = rb"<\?xml[^>]*>\s*<!DOCTYPE svg.*<dc:title>" + name + b"<"
    # The comment after the version is matplotlib's. A document that only embeds the plot has another.
    pdf = rb"%PDF-[\d.]+\n%\xac\xdc \xab\xba.*/Creator \(" + name + rb"\)"
    return b"|".join([png, svg, pdf])


class OutputKind(Enum):
    """A description for messages, and a pattern that matches such a file from its first byte."""

    PREDICTIONS = "a table of predictions", rb"(recording,)?start_s,end_s,state,p_"
    MEASUREMENTS = "a table of measurements", rb"(recording,)?start_s,end_s,heart_rate_bpm"
    BEATS = "a table of beats", rb"(recording,)?time_s,interval_ms,source,status,"
    SCRS = "a table of skin conductance responses", rb"(recording,)?onset_s,peak_s,amplitude_us,rise_time_s,"
    SUMMARY = "a summary table", rb"wearer,[^\n]*,spans,duration_s,"
    EVALUATION_ROWS = "a table of held-out predictions", rb"recipe,wearer,recording,label,"
    REPORT = "a report", rb"<!doctype html>.*pulsegate report</title>"
    MODEL = "a model file", rb"PK\x03\x04.{6}\0\0\x21\0.{16}model\.json"  # the first member, dated 1980-01-01
    POWER_RUN = "a power run", rb'\{\s*"load": [^\n]*\s*"phases":'
    LATENCY_PLOT = "a latency plot", _build_plot_signature(LATENCY_CREATOR)
    EVALUATION_PLOT = "an evaluation plot", _build_plot_signature(EVALUATION_CREATOR)
    LOG = "a live log", rb'\{"type": "row"'  # a log in CSV is a table of predictions
    DEMO_INPUT = "an unchanged demo input", rb"(?!)"  # it looks like a user's own file, so `demo` compares all bytes

    def __init__(self, description: str, signature: bytes) -> None:
        self.description = description
        self.signature = signature

    def matches_file(self, path: Path) -> bool:
        if is_workbook(path) and (header := read_own_header(path)):
            return re.match(self.signature, ",".join(map(str, header)).encode()) is not None
        with path.open("rb") as file:
            head = file.read(_SIGNATURE_BYTES)
            file.seek(max(len(head), path.stat().st_size - _SIGNATURE_BYTES))
            return re.match(self.signature, head + file.read(), re.DOTALL) is not None


def check_output(
    output: Path | None, kind: OutputKind, overwrite: bool, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Raise unless `output` may be written.

    `inputs` are the command's arguments that name something to read: recordings, data sets, label sheets, models (by
    name too) and "-" for standard input.
    """
    if output is None:
        return
    if is_standard_output(output):
        if kind is OutputKind.MODEL or kind is OutputKind.POWER_RUN:
            raise PulsegateError(f"{kind.description} cannot be written to standard output; name a file")
        return
    if output.is_file():
        _reject_inputs(output, inputs)
    check_writable(output)
    if is_workbook(output):
        if kind is OutputKind.LOG:
            raise PulsegateError(f"{output}: a live log is written row by row, which .xlsx does not allow; use .csv")
        import_openpyxl()
    if overwrite or not output.is_file() or output.stat().st_size == 0:
        return
    if kind is OutputKind.LOG:  # unlike the other kinds, a log cannot be computed again
        raise PulsegateError(f"{output} exists already; choose another name, or pass --overwrite")
    if not kind.matches_file(output):
        raise PulsegateError(
            f"{output} exists and is not {kind.description} from pulsegate; choose another name, or pass --overwrite"
        )


@contextmanager
def protect_complete_outputs() -> Iterator[Callable[[Path, bool], Path]]:
    """Yield `choose_destination(output, has_failures)`, which gives an unused name if `output` must be kept.

    After the block, each such name is reported, and the exit status is 1.
    """
    partial_paths: dict[Path, Path] = {}

    def choose_destination(output: Path, has_failures: bool) -> Path:
        if has_failures and (partial_path := _find_partial_path(output)):
            partial_paths[output] = partial_path
        return partial_paths.get(output, output)

    yield choose_destination
    for output, partial_path in partial_paths.items():
        issue_warning(
            f"some recordings failed, so {output} is unchanged, and the output for the others is in {partial_path}"
        )
    if partial_paths:
        raise click.exceptions.Exit(1)


def _find_partial_path(output: Path) -> Path | None:
    """An unused name beside `output`, such as rows.partial.csv, or None if `output` has no complete content."""
    if is_standard_output(output) or not output.is_file() or output.stat().st_size == 0:
        return None
    if _PARTIAL_STEM.fullmatch(output.stem):
        return None
    target = output.resolve() if output.is_symlink() else output  # the temporary file is on the target's file system
    infixes = itertools.chain(["partial"], (f"partial-{number}" for number in itertools.count(2)))
    candidates = (target.with_name(f"{target.stem}.{infix}{output.suffix}") for infix in infixes)
    return next(path for path in candidates if not (path.exists() or path.is_symlink()))


def _reject_inputs(output: Path, inputs: Iterable[PathLike | None]) -> None:
    from pulsegate.cli.inputs import list_input_files  # imports NumPy, which --help does without

    # Earlier outputs may lie in an input directory. Any other file there may be part of the input.
    is_replaceable = output.stat().st_size == 0 or any(kind.matches_file(output) for kind in OutputKind)
    for path in list_input_files(filter(None, inputs), skip_directory_content=is_replaceable):
        if os.path.exists(path) and path.samefile(output):  # noqa: PTH110 (Path.exists raises on a denied directory)
            alias = "" if path.absolute() == output.absolute() else f" (as {path})"
            raise PulsegateError(f"{output} is also an input{alias}, and would be lost; choose another name")
